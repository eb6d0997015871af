"""Keeps the ranks of a context in step, so that no exception and no order of garbage collection hangs a job.

Every collective call starts with an *agreement*: one allreduce, on a communicator of its own, of a hash of the call and
of whether its arguments are valid. If the ranks differ, all of them raise, and none enters the library. A rank that
leaves the context takes part in agreements until all have left, so the others raise at their next call. If it leaves
with an exception and they do not arrive within FAILURE_TIMEOUT, it aborts the job.

The destructors of gauge fields, operators and solvers are collective. A registry therefore owns these objects, and
destroys each in the first agreement after all ranks have dropped its wrapper.
"""

import json
import sys
import traceback
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, TypeVar

from . import _core
from .errors import CollectiveError, RankError, UsageError

T = TypeVar("T")

FAILURE_TIMEOUT = 10.0  # seconds
CLOSE_CALL = "Context.close()"


class RankState(NamedTuple):
    call: str
    error_type: str = ""  # empty if the rank has not failed
    error_message: str = ""


def make_state(call: str, error: BaseException | None) -> RankState:
    if error is None:
        return RankState(call)
    return RankState(call, "ValueError" if isinstance(error, UsageError) else type(error).__name__, str(error))


def abort_job(exit_code: int) -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):  # it is None, broken or closed
            stream.flush()
    _core.abort_job(exit_code)


def make_peer_error(states: list[RankState]) -> Exception:
    """An invalid argument has the same exception type on all ranks, so that one `except` clause serves them all."""
    for rank, state in enumerate(states):
        if state.error_type:
            argument_errors = {} if state.call == CLOSE_CALL else {"TypeError": TypeError, "ValueError": ValueError}
            error_class = argument_errors.get(state.error_type, RankError)
            return error_class(f"rank {rank} raised {state.error_type}: {state.error_message}")
    rank, state = next((rank, state) for rank, state in enumerate(states) if state.call != states[0].call)
    return RankError(f"rank 0 called {states[0].call}, but rank {rank} called {state.call}")


class RankGroup:
    def __init__(self, fortran_handle: int | None) -> None:
        self.native = _core.Ranks.duplicate(fortran_handle)
        self.rank = self.native.rank
        self.size = self.native.size
        self._registry: list[tuple[weakref.ref[object], object]] = []  # in the order of creation

    def register(self, wrapper: object, native: T) -> T:
        """All ranks must register the same objects in the same order."""
        self._registry.append((weakref.ref(wrapper), native))
        return native

    @contextmanager
    def enter_call(self, name: str) -> Iterator[Callable[..., None]]:
        """The body validates its arguments, passes those that all ranks share to the yielded function, and only then
        calls the library."""
        has_agreed = is_in_library = False

        def agree(*arguments: object) -> None:
            nonlocal has_agreed, is_in_library
            has_agreed = True
            if self.size > 1 and (states := self._exchange(RankState(f"{name}({', '.join(map(repr, arguments))})"))):
                raise make_peer_error(states)
            self._destroy_unreferenced()
            is_in_library = True

        try:
            yield agree
        except Exception as error:
            if self.size > 1 and not has_agreed:
                self._exchange(make_state(name, error))
            elif self.size > 1 and is_in_library and not isinstance(error, UsageError | CollectiveError):
                self._abort(error)  # the other ranks may be waiting within the library
            raise

    def gather(self, value: T) -> list[T]:
        """`value` must survive JSON. Only within a call."""
        return [json.loads(text) for text in self.native.gather(json.dumps(value))]

    def run_on_root(self, name: str, work: Callable[[], T]) -> T:
        """Returns the result of `work` on all ranks, or raises its OSError or RuntimeError as a CollectiveError."""
        with self.enter_call(name) as agree:
            agree()
            outcome: dict[str, object] = {}
            try:
                outcome["result"] = work() if self.rank == 0 else None
            except (OSError, RuntimeError) as error:
                outcome["error"] = str(error)
            outcome = self.gather(outcome)[0]
            if "error" in outcome:
                raise CollectiveError(outcome["error"])
            return outcome["result"]  # type: ignore[return-value]

    def leave(self, error: BaseException | None) -> None:
        """Returns once all ranks have called it, and destroys the registered objects."""
        while self.size > 1 and not _core.is_mpi_finalized():
            states = self._exchange(make_state(CLOSE_CALL, error), fatal_error=error)
            if all(state.call == CLOSE_CALL for state in states):
                break
        while self._registry:
            _core.destroy(self._registry.pop()[1])

    def _exchange(self, state: RankState, fatal_error: BaseException | None = None) -> list[RankState]:
        """Returns no states if all ranks make the same call and none has failed. With `fatal_error`, aborts the job
        unless they arrive in time."""
        checksum = zlib.crc32(state.call.encode(errors="replace"))
        timeout = None if fatal_error is None else FAILURE_TIMEOUT
        minima = self.native.compute_minima([checksum, -checksum, int(not state.error_type)], timeout)
        if minima is None:
            self._abort(fatal_error)
        if minima == [checksum, -checksum, 1]:
            return []
        return [RankState(*fields) for fields in self.gather(state)]

    def _destroy_unreferenced(self) -> None:
        flags = [int(wrapper() is None) for wrapper, _ in self._registry]
        if self.size > 1 and flags:
            flags = self.native.compute_minima(flags, None) or []
        for index in reversed(range(len(flags))):
            if flags[index]:
                _core.destroy(self._registry.pop(index)[1])

    def _abort(self, error: BaseException | None) -> None:
        traceback.print_exception(error)
        print(f"invert: rank {self.rank} has failed without the other ranks, and aborts the job", file=sys.stderr)
        abort_job(error.code if isinstance(error, SystemExit) and isinstance(error.code, int) else 1)
