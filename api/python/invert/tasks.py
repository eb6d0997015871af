"""The restartable loop of a production script, with the rules and exit codes of the program.

parameters.txt    what all results of the output directory have in common
NAME.h5           a finished task
NAME.failed       why a task has failed
"""

import json
import os
import re
import signal
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arguments import PathLike, check_type, to_numeric_array, to_path, to_real
from .context import EXIT_TASKS_REMAIN, Context
from .errors import CollectiveError, TaskCancelled

Task = TypeVar("Task", bound=PathLike)

EXIT_DONE = 0
EXIT_FAILED = 1
TIME_SAFETY_FACTOR = 1.1  # on the longest task so far
MAX_NAME_LENGTH = 200


def get_result_path(output_directory: PathLike, task: PathLike) -> Path:
    """The file in which run_tasks stores the result of `task`.

    A task that is no plain file name, such as a path, gets its last component and a hash of the whole.
    """
    name = os.path.normpath(to_path(task))
    stem = re.sub(r"[^\w.+-]|^\.", "_", os.path.basename(name), flags=re.ASCII)[:MAX_NAME_LENGTH]
    if stem != name:
        stem += f"-{zlib.crc32(os.fsencode(name)):08x}"
    return Path(output_directory) / f"{stem}.h5"


def _format_parameters(parameters: Mapping[str, Any]) -> str:
    def convert(value: object) -> object:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, complex | os.PathLike):
            return str(value)
        raise TypeError(f"`parameters` holds a {type(value).__name__}, but must hold numbers, text and lists")

    return "".join(
        f"{name} = {json.dumps(value, sort_keys=True, default=convert)}\n" for name, value in sorted(parameters.items())
    )


class _ResultStore:
    """Only store() is collective; the other methods are for rank 0."""

    def __init__(self, context: Context, directory: PathLike, parameters: str) -> None:
        self._context = context
        self._directory = Path(directory)
        self._manifest = self._directory / "parameters.txt"
        self._parameters = parameters

    def prepare(self) -> None:
        self._directory.mkdir(parents=True, exist_ok=True)
        _core.check_writable(str(self._manifest))
        if self._manifest.exists():
            self._check_parameters(self._manifest.read_text(), self._directory)

    def is_finished(self, task: PathLike) -> bool:
        path = get_result_path(self._directory, task)
        if not path.exists():
            return False
        try:
            parameters = _core.read_result_text(str(path), "parameters")
        except RuntimeError as error:
            raise RuntimeError(f"{path} is damaged: {error}; move it away to have it computed again") from None
        self._check_parameters(parameters, path)
        return True

    def has_failed(self, task: PathLike) -> bool:
        return self._get_failure_path(task).exists()

    def record_failure(self, task: PathLike, message: str) -> None:
        _core.write_text(str(self._get_failure_path(task)), f"{message}\n", overwrites=True)

    def store(self, task: PathLike, result: _core.ResultBuilder) -> None:
        ranks = self._context._ranks
        ranks.run_on_root("run_tasks", self._create_manifest)
        with self._context._enter_call("run_tasks") as agree:
            result.add_text("task", to_path(task))
            result.add_text("parameters", self._parameters)
            agree(to_path(task))
            result.write(self._context._native, str(get_result_path(self._directory, task)))
        ranks.run_on_root("run_tasks", lambda: self._get_failure_path(task).unlink(missing_ok=True))

    def _get_failure_path(self, task: PathLike) -> Path:
        return get_result_path(self._directory, task).with_suffix(".failed")

    def _create_manifest(self) -> None:
        """The first result fixes the parameters, so a job that fails on a mistake does not reserve the directory."""
        try:
            if not self._manifest.exists():
                _core.write_text(str(self._manifest), self._parameters, overwrites=False)
        except RuntimeError:
            if not self._manifest.exists():  # otherwise another job has created it
                raise
        self._check_parameters(self._manifest.read_text(), self._directory)

    def _check_parameters(self, stored: str, location: Path) -> None:
        if stored != self._parameters:
            old, new = set(stored.splitlines()), set(self._parameters.splitlines())
            raise RuntimeError(
                f"{location} has results of other parameters: {sorted(old - new)}, but this run has "
                f"{sorted(new - old)}; use another output directory"
            )


class _ShutdownPolicy:
    """SIGUSR1 is deferred until a file is written, since only then may the job exit with EXIT_TASKS_REMAIN."""

    def __init__(self, deadline: float) -> None:
        self.has_written_file = False
        self._deadline = deadline
        self._is_signalled = False

    def should_stop(self, task_seconds: float = 0) -> bool:
        return (self._is_signalled and self.has_written_file) or time.monotonic() + task_seconds >= self._deadline

    @contextmanager
    def install(self, context: Context) -> Iterator[None]:
        def handle_signal(*_: object) -> None:
            self._is_signalled = True

        is_main_thread = threading.current_thread() is threading.main_thread()
        previous_handler = signal.signal(signal.SIGUSR1, handle_signal) if is_main_thread else None
        previous_request, context._should_stop = context._should_stop, self.should_stop
        try:
            yield
        finally:
            context._should_stop = previous_request
            if previous_handler is not None:
                # The default action would kill a job that is about to exit with its code.
                signal.signal(
                    signal.SIGUSR1, signal.SIG_IGN if previous_handler == signal.SIG_DFL else previous_handler
                )


def _build_result(context: Context, datasets: Mapping[str, ArrayLike]) -> _core.ResultBuilder:
    with context._enter_call("run_tasks") as agree:
        if not isinstance(datasets, Mapping):
            raise TypeError(f"`measure` must return a dict of arrays, but returned a {type(datasets).__name__}")
        result = _core.ResultBuilder()
        non_finite_names = []
        for name, values in datasets.items():
            if check_type(name, str, "name") in ("", ".") or "/" in name:
                raise ValueError(f"`measure` returned the name {name!r}, which is empty or an HDF5 path")
            array = to_numeric_array(values, name)
            if not np.isfinite(array).all():
                non_finite_names.append(name)
            if array.dtype.kind == "c":
                result.add_complexes(name, array.shape, array.astype(np.complex128).ravel())
            elif array.dtype.kind == "f":
                result.add_reals(name, array.shape, array.astype(np.float64).ravel())
            else:
                result.add_integers(name, array.shape, array.astype(np.int64).ravel())
        agree()
        if names := context._ranks.gather(non_finite_names)[0]:
            raise CollectiveError(f"the dataset {names[0]} holds a NaN or an infinity")
    return result


def _is_true_on_any_rank(context: Context, condition: bool) -> bool:
    with context._enter_call("run_tasks") as agree:
        agree()
        return any(context._ranks.gather(condition))


def run_tasks(
    context: Context,
    tasks: Iterable[Task],
    measure: Callable[[Task], Mapping[str, ArrayLike]],
    output_directory: PathLike,
    *,
    parameters: Mapping[str, Any] | None = None,
    time_limit: float | None = None,
) -> int:
    """Calls `measure` for each task that has no result yet, and stores what it returns on rank 0. Collective.

    A result is complete or absent after any kill. A task that raises a CollectiveError, as a bad gauge file or a failed
    solve does, or that returns a NaN, is recorded and skipped; a later run retries it after all others. Any other
    exception ends the loop. SIGUSR1 stops it like the time limit, once a first file is written.

    Args:
        context: The one that `measure` uses.
        tasks: Distinct names or paths, the same on all ranks.
        measure: Returns the datasets of one HDF5 file, by name.
        output_directory: Any number of jobs may share it.
        parameters: All that the results depend on. A directory with results of other parameters is rejected.
        time_limit: Seconds since `context` was created. No task is started that is unlikely to finish, and a solve is
            cancelled at the limit.

    Returns:
        The code for sys.exit: 0 if all tasks are finished; 3 if the loop has stopped early and has added a file, so
        that the job should be submitted again; and otherwise 1.
    """
    with check_type(context, Context, "context")._enter_call("run_tasks") as agree:
        if isinstance(tasks, str):
            raise TypeError("`tasks` must be a sequence of names or paths, but is one str")
        tasks = list(tasks)
        if len({get_result_path("", task) for task in tasks}) != len(tasks):
            raise ValueError("`tasks` lists a task twice")
        parameter_text = _format_parameters(parameters or {})
        limit = float("inf") if time_limit is None else to_real(time_limit, "time_limit")
        agree([to_path(task) for task in tasks], to_path(output_directory), parameter_text)
    store = _ResultStore(context, output_directory, parameter_text)
    policy = _ShutdownPolicy(context._start_time + limit)
    run_on_root = partial(context._ranks.run_on_root, "run_tasks")

    def report(message: str) -> None:
        if context.rank == 0:
            print(f"invert: {message}", file=sys.stderr, flush=True)

    run_on_root(store.prepare)
    failed_before = run_on_root(lambda: [store.has_failed(task) for task in tasks])
    exit_code = EXIT_DONE
    max_task_seconds = 0.0
    with policy.install(context):
        for task, is_retry in sorted(zip(tasks, failed_before, strict=True), key=lambda pair: pair[1]):
            try:
                if run_on_root(partial(store.is_finished, task)):
                    continue
                if _is_true_on_any_rank(context, policy.should_stop(TIME_SAFETY_FACTOR * max_task_seconds)):
                    raise TaskCancelled
                start_time = time.monotonic()
                result = _build_result(context, measure(task))
            except TaskCancelled:
                report(f"stopped at {to_path(task)} by the time limit or SIGUSR1; tasks remain")
                return EXIT_TASKS_REMAIN if policy.has_written_file else EXIT_FAILED
            except CollectiveError as error:
                report(f"{to_path(task)}: {error}")
                run_on_root(partial(store.record_failure, task, str(error)))
                policy.has_written_file |= not is_retry
                exit_code = EXIT_FAILED
                continue
            store.store(task, result)  # a write error would recur for every task, so it ends the loop
            policy.has_written_file = True
            max_task_seconds = max(max_task_seconds, time.monotonic() - start_time)
    return exit_code
