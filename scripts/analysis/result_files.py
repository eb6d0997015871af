"""Reads result files, and verifies the checksum of every dataset except the propagators.

On a damaged file libhdf5 can loop forever or crash. Files are therefore read in worker processes under a CPU-time
limit, which a slow file system cannot trigger. After any error the remaining files are read one at a time, so that a
worker's termination identifies the file.
"""

from __future__ import annotations

import contextlib
import functools
import multiprocessing
import os
import resource
import signal
import zlib
from collections import deque
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from analysis import AnalysisError, FloatArray
from analysis.action import read_action
from analysis.channels import Channel, ChannelKey
from analysis.extraction import Setup, extract_channels
from analysis.selection import (
    Selection,
    Source,
    find_momentum_index,
    find_sink_index,
    parse_source,
    parse_stored_source,
)
from analysis.time_axis import find_source_range

FORMAT_VERSION = 1
CPU_TIMEOUT_SECONDS = 2.0  # an intact file takes about 0.01
MIN_BYTES_PER_SECOND = 20e6
MAX_WORKER_COUNT = 16
FILES_PER_TASK = 8


@dataclass(frozen=True)
class Result:
    """One configuration and source, at the selected sink and momentum."""

    path: Path
    parameters: dict[str, str]
    setup: Setup
    configuration: str
    gauge_origin: str
    gauge_checksum: int
    plaquette: float
    link_trace: float
    pion_at_rest: FloatArray
    channels: dict[ChannelKey, Channel]


def set_cpu_timeout(byte_count: int = 0) -> None:
    """On expiry, SIGPROF terminates this process."""
    signal.setitimer(signal.ITIMER_PROF, CPU_TIMEOUT_SECONDS + byte_count / MIN_BYTES_PER_SECOND)


def initialize_worker() -> None:
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def read_datasets(file: h5py.File) -> dict[str, Any]:
    """Uses h5py's low-level interface, since the high-level one takes longer than reading a typical dataset."""
    datasets = {}
    for name in file.id:
        dataset = h5py.h5o.open(file.id, name)
        if not isinstance(dataset, h5py.h5d.DatasetID):
            continue
        checksum = np.zeros((), np.int64)
        h5py.h5a.open(dataset, b"checksum").read(checksum)
        set_cpu_timeout(dataset.get_storage_size())
        values = datasets[name.decode()] = np.empty(dataset.shape, dataset.dtype)
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, values)
        if zlib.crc32(values.data) != checksum:
            raise ValueError(f"checksum mismatch in dataset {name.decode()}")
    return datasets


def read_source(attributes: dict[str, Any]) -> Source:
    return parse_stored_source(attributes["source"], attributes.get("source_position", ()))


def read_setup(attributes: dict[str, Any], datasets: dict[str, Any], selection: Selection) -> Setup:
    action = read_action(attributes, len(datasets["kappa"]))
    lattice = tuple(attributes["lattice"].tolist())
    source = read_source(attributes)
    sinks = [parse_source(name) for name in attributes["sinks"]]
    momenta = [tuple(momentum) for momentum in datasets["momenta"].tolist()]
    return Setup(
        action=action,
        kappas=tuple(datasets["kappa"].tolist()),
        lattice=lattice,
        tolerance=float(attributes["tol"]),
        source=source,
        source_range=find_source_range(action, lattice[3], source.time_slice),
        sinks=tuple(sinks),
        sink=sinks[find_sink_index(selection.sink, sinks)],
        momenta=tuple(momenta),
        momentum=momenta[find_momentum_index(selection.momentum, momenta, lattice)],
    )


def read_result(path: Path, selection: Selection) -> Result | None:
    """Runs in the worker. Returns None for a source that is not selected."""
    set_cpu_timeout()
    with h5py.File(path, "r", locking=False) as file:  # committed files never change, and flock may be unsupported
        attributes = dict(file.attrs)
        if (version := attributes["invert_format_version"]) > FORMAT_VERSION:
            raise AnalysisError(f"format version {version} needs a newer version of this script")
        if not selection.includes(read_source(attributes)):
            return None
        datasets = read_datasets(file)
    setup = read_setup(attributes, datasets, selection)
    return Result(
        path=path,
        parameters=dict(line.split(" = ", 1) for line in attributes["parameters"].splitlines()),
        setup=setup,
        configuration=attributes["configuration"],
        gauge_origin=attributes["gauge_origin"],
        gauge_checksum=int(attributes["gauge_checksum"]),
        plaquette=float(attributes["plaquette"]),
        link_trace=float(attributes["link_trace"]),
        pion_at_rest=datasets["pion"],
        channels=extract_channels(datasets, setup),
    )


def create_executor(worker_count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(worker_count, multiprocessing.get_context("fork"), initialize_worker)


def read_in_parallel(paths: list[Path], selection: Selection) -> list[Result | None]:
    """Returns the results of a prefix of `paths`, which ends at or before the first file that cannot be read."""
    results: list[Result | None] = []
    worker_count = min(MAX_WORKER_COUNT, len(os.sched_getaffinity(0)), 1 + len(paths) // FILES_PER_TASK)
    with create_executor(worker_count) as executor, contextlib.suppress(Exception):
        read = functools.partial(read_result, selection=selection)
        results.extend(executor.map(read, paths, chunksize=FILES_PER_TASK))
    return results


def read_results(paths: list[Path], selection: Selection) -> list[Result]:
    """Raises an AnalysisError that names every damaged file."""
    results, errors = read_in_parallel(paths, selection), []
    pending = deque(paths[len(results) :])
    while pending:  # a new worker after each error, which may have corrupted the library's state
        with create_executor(1) as executor:
            try:
                while pending:
                    path = pending.popleft()
                    results.append(executor.submit(read_result, path, selection).result())
            except (AnalysisError, PermissionError) as error:
                raise AnalysisError(f"{path}: {error}") from error
            except BrokenExecutor:
                errors.append(f"{path}: damaged: the HDF5 library crashed or exceeded its CPU-time limit")
            except Exception as error:  # h5py maps the library's errors to most built-in exception types
                errors.append(f"{path}: damaged: {error}")
    if errors:
        raise AnalysisError("\n".join([*errors, "remove each damaged result and rerun invert to compute it again"]))
    return [result for result in results if result]
