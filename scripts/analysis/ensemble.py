"""Converts output directories to Monte Carlo samples: one per gauge field or bin, in the order of the Markov chains.

Raises AnalysisError for results whose average would be wrong: different actions, parameters or kinds of source,
plaquettes of several ensembles, or failed solves, whose omission biases the mean because exceptional fields fail first.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from analysis import AnalysisError, FloatArray
from analysis.chains import Chain, compute_positions, find_chains
from analysis.channels import (
    Channel,
    ChannelKey,
    Layout,
    find_unresolved_slices,
    find_vanishing_channels,
    get_backward_sign,
)
from analysis.extraction import Setup
from analysis.fields import Field, group_by_field
from analysis.layouts import get_task, select_layout
from analysis.plaquettes import find_ensemble_boundaries
from analysis.result_files import Result, read_results
from analysis.selection import Selection, Source, format_momentum, may_hold_source
from analysis.time_axis import TimeAxis, make_time_axis


@dataclass(frozen=True)
class Ensemble:
    setup: Setup  # of the first result; the others differ in the source's position at most
    time_axis: TimeAxis
    configuration_count: int
    measurement_count: int
    chains: list[Chain]
    positions: list[list[int]]  # of each chain's samples
    channels: dict[ChannelKey, Channel]  # with a leading axis over the samples of all chains
    failed_tasks: list[Path]
    notes: list[str]

    @property
    def kappas(self) -> FloatArray:
        return np.array(self.setup.kappas)

    def list_channels(self, layout: Layout) -> list[str]:
        return [name for channel_layout, name in self.channels if channel_layout is layout]

    def get_samples(self, layout: Layout, name: str) -> FloatArray:
        """Returns the mean over directions as (sample, ..., t), with NaN on slices below the solver's error bound."""
        # At maximal twist the axial correlator is zero, and its error matters only relative to the density.
        reference = "density" if name == "axial" and self.setup.action.has_twisted_mass else name
        mask = find_unresolved_slices(self.channels[layout, reference])
        if get_backward_sign(name, self.setup.action) < 0:  # zero by antisymmetry, whatever the solver's error
            mask[..., [0, self.time_axis.extent // 2]] = False
        return np.where(mask, np.nan, self.channels[layout, name].values.mean(axis=1))

    def format_masses(self, *indices: int) -> str:
        """Returns 'kappa 0.15' or 'kappa 0.15 0.155', followed by mu if any mass is twisted."""
        action, indices = self.setup.action, tuple(dict.fromkeys(indices))
        label = "kappa " + " ".join(f"{self.kappas[index]:.6g}" for index in indices)
        if action.has_twisted_mass:
            label += ", mu " + " ".join(f"{action.mu[index]:.6g}" for index in indices)
        return label


def list_files(directories: list[Path], extension: str, selection: Selection) -> list[Path]:
    paths = {path.resolve(): path for directory in directories for path in directory.glob(f"*/[!.]*.{extension}")}
    return sorted(path for path in paths.values() if may_hold_source(path, selection))


def find_failed_tasks(directories: list[Path], selection: Selection, finished: list[Path]) -> list[Path]:
    """A record of failure is stale if its task is among the `finished` results."""
    tasks = set(map(get_task, finished))
    return [path for path in list_files(directories, "failed", selection) if get_task(path) not in tasks]


def describe_failed_tasks(paths: list[Path]) -> str:
    return "".join(f"\n  {path}: {' '.join(path.read_text(errors='replace').split())}" for path in paths)


def check_equality(subject: str, values_by_path: dict[Path, dict[str, Any]]) -> None:
    first_path, first = next(iter(values_by_path.items()))
    for path, values in values_by_path.items():
        for key in sorted((first.keys() | values.keys()) - {"seed", "sink", "save-propagator"}):
            if first.get(key) != values.get(key):
                raise AnalysisError(
                    f"the results have different {subject}: {first_path} has {key} = {first.get(key)}, "
                    f"but {path} has {key} = {values.get(key)}"
                )


def check_compatibility(results: list[Result]) -> None:
    check_equality("parameters", {result.path: result.parameters for result in results})
    check_equality("actions", {result.path: vars(result.setup.action) for result in results})
    if len(kinds := {result.setup.source.kind for result in results}) > 1:
        raise AnalysisError(f"choose --source among {', '.join(sorted(kinds))}")
    sinks = {result.path: {"sink": " ".join(sink.kind for sink in result.setup.sinks)} for result in results}
    check_equality("parameters", sinks)


def check_plaquettes(fields: list[Field], allow_mixed: bool) -> list[str]:
    """Returns the notes to print. `fields` is in ascending order of plaquette."""
    first = fields[0].results[0]
    if first.parameters["gauge"].startswith("quenched"):  # beta is among the parameters, which are equal
        return []
    plaquettes = np.array([field.plaquette for field in fields])
    boundaries = find_ensemble_boundaries(plaquettes, math.prod(first.setup.lattice))
    if not boundaries:
        return []
    message = "the plaquettes are not those of one ensemble:"
    for start, stop in itertools.pairwise([0, *boundaries, len(fields)]):
        message += f"\n  plaquette {plaquettes[start:stop].mean():.6f}, {stop - start} of {len(fields)} configurations"
        if not allow_mixed:
            paths = sorted(result.path for field in fields[start:stop] for result in field.results)
            message += "".join(f"\n    {path}" for path in paths)
    if not allow_mixed:
        raise AnalysisError(f"{message}\nanalyse each group separately, or pass --allow-mixed-ensembles")
    return [message]


def select_channels(result: Result) -> tuple[list[ChannelKey], list[str]]:
    """Returns the channels to analyse, and a note on each omission."""
    setup = result.setup
    vanishing = find_vanishing_channels(setup.source.shape, setup.at_rest)
    keys = [(layout, name) for layout, name in result.channels if name not in vanishing]
    if not keys:
        raise AnalysisError(
            f"every channel of a {setup.source.shape} source has expectation value zero at momentum "
            f"{format_momentum(setup.momentum)}; use momentum 0,0,0, or a point or gauss source"
        )
    notes = [f"{name} omitted: its expectation value is zero for a {setup.source.shape} source" for name in vanishing]
    if setup.at_rest and (Layout.MASSES, "axial") not in keys:
        notes.append("PCAC mass omitted: the results have no point sink")
    if "nucleon" not in vanishing and (Layout.MASSES, "nucleon") not in keys:
        notes.append("nucleon plateau omitted: it needs each twisted mass with both signs, as in --mu 0.01 -0.01")
    return keys, notes


def average_bins(fields: list[Field], key: ChannelKey, bin_size: int, time_axis: TimeAxis) -> Channel:
    """Averages the sources of each field, and then the fields of each bin."""
    slice_count = time_axis.max_distance + 1 if time_axis.has_boundaries else None
    channels = [[result.channels[key] for result in field.get_measurements()] for field in fields]

    def compute_bin_means(get_array: Callable[[Channel], FloatArray]) -> FloatArray:
        means = np.array([sum(get_array(item)[..., :slice_count] for item in row) / len(row) for row in channels])
        return np.array(means.reshape(-1, bin_size, *means.shape[1:]).mean(axis=1))

    return Channel(compute_bin_means(lambda item: item.values), compute_bin_means(lambda item: item.error_bounds))


def truncate_chains(chains: list[Chain], bin_size: int) -> list[Chain]:
    """Drops the incomplete last bin of each chain."""
    lengths = [len(chain.fields) // bin_size * bin_size for chain in chains]
    return [
        Chain(chain.fields[:length], chain.trajectories[:length], chain.labels[:length])
        for chain, length in zip(chains, lengths, strict=True)
        if length
    ]


def load_ensemble(
    directories: list[Path],
    selection: Selection,
    bin_size: int,
    ignore_failed: bool,
    allow_mixed: bool,
    time_margin: int | None,
) -> Ensemble:
    for directory in directories:
        if not directory.is_dir():
            raise AnalysisError(f"{directory} is not a directory")
    paths = select_layout(list_files(directories, "h5", selection), selection.layout)
    results = read_results(paths, selection)
    if not results:
        failures = describe_failed_tasks(find_failed_tasks(directories, selection, paths))
        raise AnalysisError(f"there are no such results in {', '.join(map(str, directories))}{failures}")
    check_compatibility(results)
    first = results[0]
    setup = first.setup
    keys, notes = select_channels(first)
    ranges = {result.setup.source_range for result in results}
    time_axis = make_time_axis(setup.action, setup.lattice[3], ranges, time_margin)

    source = Source(setup.source.shape, setup.source.smearing, selection.source.coordinates if selection.source else ())
    if failed_tasks := find_failed_tasks(directories, replace(selection, source=source), paths):
        failures = f"{len(failed_tasks)} of {len(failed_tasks) + len(results)} tasks failed"
        failures += f", and an average without them may be biased:{describe_failed_tasks(failed_tasks)}"
        if not ignore_failed:
            raise AnalysisError(f"{failures}\nrerun invert to complete them, or pass --ignore-failed")
        notes.append(failures)

    all_fields = group_by_field(results)
    notes += check_plaquettes(all_fields, allow_mixed)
    if repeat_count := len(results) - sum(len(field.get_measurements()) for field in all_fields):
        notes.append(f"{repeat_count} of {len(results)} results repeat a gauge field and source, which count once")

    chains = truncate_chains(find_chains(all_fields), bin_size)
    fields = [field for chain in chains for field in chain.fields]
    if len(fields) < 2 * bin_size:
        raise AnalysisError(
            f"errors need two bins, but there are {len(all_fields)} configurations in bins of {bin_size}"
        )
    if remainder := len(all_fields) - len(fields):
        notes.append(f"--bin {bin_size} leaves out {remainder} of {len(all_fields)} configurations")
    return Ensemble(
        setup=setup,
        time_axis=time_axis,
        configuration_count=len(fields),
        measurement_count=sum(len(field.get_measurements()) for field in fields),
        chains=chains,
        positions=compute_positions([chain.trajectories[::bin_size] for chain in chains]),
        channels={key: average_bins(fields, key, bin_size, time_axis) for key in keys},
        failed_tasks=failed_tasks,
        notes=notes,
    )
