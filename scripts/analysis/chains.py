"""Orders gauge fields along their Markov chains, from the names that the results record.

A field's label is its gauge file's path, or its seed and sweep count. Labels that differ only in their numbers form a
series. The number with the most distinct values is the trajectory number; one in the file name takes precedence over
one in a directory. Fields that agree in all other numbers form a stream, unless trajectory numbers repeat: then the
output directory and the gauge directory distinguish the streams. Streams with overlapping trajectory ranges are
replicas, and others are segments of one chain. Fields that fit no series form one chain in the natural order of their
labels.
"""

from __future__ import annotations

import itertools
import os
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import PurePath
from typing import TypeVar

import numpy as np

from analysis.fields import Field
from analysis.result_files import Result

T = TypeVar("T")

NUMBER = re.compile(r"\d+")
CRC32_POLYNOMIAL = 0xEDB88320
MAX_GAP = 200  # in units of the median spacing; bounds the length of the arrays that pyerrors fills


@dataclass(frozen=True)
class Chain:
    fields: list[Field]
    trajectories: list[int]
    labels: list[str]


@dataclass(frozen=True)
class LabeledField:
    field: Field
    result: Result
    label: str
    numbers: tuple[int, ...]


def group_by(items: Iterable[T], get_key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[get_key(item)].append(item)
    return list(groups.values())


def get_label(result: Result) -> str:
    if result.gauge_origin.startswith("read from "):
        return str(PurePath(result.gauge_origin.removeprefix("read from ")))
    return f"seed {result.parameters['seed']}/{result.configuration}"


def get_series_key(label: str) -> str:
    return NUMBER.sub("0", label)


def get_directory_key(result: Result) -> Hashable:
    """Identifies the output directory and the gauge directory, which a relative gauge_origin does not.

    A result's directory ends in the CRC-32 of GAUGE_DIRECTORY/NAME. Running the CRC backwards over NAME leaves that of
    the gauge directory.
    """
    state = 0
    if match := re.fullmatch(r".*-([0-9a-f]{8})", result.path.parent.name):
        state = int(match[1], 16) ^ 0xFFFFFFFF
        for byte in reversed(os.fsencode(result.configuration)):
            for _ in range(8):
                state = (state ^ CRC32_POLYNOMIAL) << 1 | 1 if state >> 31 else state << 1
            state ^= byte
    return result.path.parent.parent, state


def label_fields(fields: list[Field]) -> list[LabeledField]:
    """A field with several labels takes that of the largest series, so that copies do not split a chain."""
    keys = {result.path: get_series_key(get_label(result)) for field in fields for result in field.results}
    sizes = Counter(key for field in fields for key in {keys[result.path] for result in field.results})
    labeled = []
    for field in fields:
        result = min(field.results, key=lambda result: (-sizes[keys[result.path]], keys[result.path], result.path))
        label = get_label(result)
        labeled.append(LabeledField(field, result, label, tuple(map(int, NUMBER.findall(label))) or (0,)))
    return sorted(labeled, key=lambda item: (NUMBER.sub(lambda m: m[0].zfill(20), item.label), item.result.path))


def find_trajectory_column(series: list[LabeledField]) -> int:
    """Returns the index of the trajectory number among the numbers of a label."""
    name_start = len(NUMBER.findall(os.path.dirname(series[0].label)))
    counts = [len(set(column)) for column in zip(*(item.numbers for item in series), strict=True)]
    return max(range(len(counts)), key=lambda index: (index >= name_start and counts[index] > 1, counts[index], index))


def make_chain(items: list[LabeledField], trajectories: Iterable[int]) -> Chain:
    return Chain([item.field for item in items], list(trajectories), [item.label for item in items])


def split_series(series: list[LabeledField]) -> list[Chain]:
    column = find_trajectory_column(series)
    series = sorted(series, key=lambda item: item.numbers[column])
    streams = []
    for stream in group_by(series, lambda item: item.numbers[:column] + item.numbers[column + 1 :]):
        has_repetitions = len({item.numbers for item in stream}) < len(stream)
        streams += group_by(stream, lambda item: get_directory_key(item.result)) if has_repetitions else [stream]
    ranges = sorted((stream[0].numbers[column], stream[-1].numbers[column]) for stream in streams)
    if all(previous[1] < following[0] for previous, following in itertools.pairwise(ranges)):
        streams = [series]
    return [make_chain(stream, (item.numbers[column] for item in stream)) for stream in streams]


def find_chains(fields: list[Field]) -> list[Chain]:
    all_series = group_by(label_fields(fields), lambda item: get_series_key(item.label))
    chains = [chain for series in all_series if len(series) > 1 for chain in split_series(series)]
    if unnumbered := [series[0] for series in all_series if len(series) == 1]:
        chains.append(make_chain(unnumbered, range(len(unnumbered))))
    return chains


def compute_positions(trajectories: list[list[int]]) -> list[list[int]]:
    """Converts each chain's trajectory numbers to multiples of the median spacing, keeping the gaps.

    In units of the smallest spacing, one off-grid field would leave most lags empty, and the Gamma method would end its
    summation window at the first of them.
    """
    spacings = [[b - a for a, b in itertools.pairwise(chain)] for chain in trajectories]
    unit = max(1, statistics.median_low([spacing for chain in spacings for spacing in chain] or [1]))
    steps = [[min(MAX_GAP, max(1, round(spacing / unit))) for spacing in chain] for chain in spacings]
    return [np.cumsum([0, *chain]).tolist() for chain in steps]
