"""The Context, which owns all other objects, and the start and the end of MPI."""

import atexit
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, Self

from . import _core
from ._arguments import PathLike, to_integers, to_optional_coordinates, to_parameters, to_path
from ._arrays import DLPackArray
from ._ranks import RankGroup, abort_job
from .errors import CollectiveError, PerformanceWarning
from .gauge import GaugeField
from .lattice import Lattice

if TYPE_CHECKING:
    from .field import Field

EXIT_TASKS_REMAIN = 3

_open_contexts: list["Context"] = []
_mpi_sessions: list[_core.MpiSession] = []  # one, if this package has initialised MPI


def _find_fortran_handle(comm: Any) -> int | None:
    """Also initialises MPI, unless that has happened."""
    if comm is None:
        if not _core.is_mpi_initialized():
            _mpi_sessions.append(_core.MpiSession())
        return None
    mpi4py = sys.modules.get("mpi4py.MPI")
    if mpi4py is None or not isinstance(comm, mpi4py.Intracomm):
        raise TypeError(f"`comm` must be an intracommunicator of mpi4py, but is a {type(comm).__name__}")
    if not _core.is_mpi_initialized():
        raise ValueError("`comm` is unusable: MPI is not initialised, or mpi4py uses another MPI library than invert")
    return int(comm.py2f())


@atexit.register
def _shut_down() -> None:
    # After an uncaught exception, whose traceback is already printed, other ranks may be waiting anywhere.
    if hasattr(sys, "last_value") and _core.count_world_ranks() > 1:
        abort_job(1)
    while _open_contexts:
        _open_contexts[-1].close()
    while _mpi_sessions:
        _core.destroy(_mpi_sessions.pop())


class Context:
    """The ranks of a job, and the CPU or GPU of each. Creating and closing one are collective.

    It initialises MPI if mpi4py has not. Closing it, also at the end of a `with` block or of the script, frees all its
    fields and solvers. Only the thread that has created it may use it.

    Args:
        comm: An mpi4py communicator. The default is all ranks.
        target: "auto" is the CPU, unless `device` is given.
        backend: The transport of halos and sums, as --comm names it.
        device: The GPU of this rank. The default is its rank on the host, modulo the number of GPUs.
        gpu_buffers: Passes device memory to a CUDA-aware MPI.
    """

    def __init__(
        self,
        comm: Any = None,
        target: Literal["auto", "cpu", "cuda"] = "auto",
        backend: str | None = None,
        *,
        device: int | None = None,
        gpu_buffers: bool = False,
    ) -> None:
        self._start_time = time.monotonic()
        self._thread = threading.get_ident()
        self._lattices: dict[tuple[int, ...], Lattice] = {}
        self._fields: weakref.WeakSet[Field] = weakref.WeakSet()
        self._should_stop: Callable[[], bool] = lambda: False
        self._is_closed = False
        self._ranks = RankGroup(_find_fortran_handle(comm))
        with self._ranks.enter_call("Context") as agree:
            parameters = {"target": target, "backend": backend, "device": device, "gpu_buffers": gpu_buffers}
            self._parameters = to_parameters(parameters)
            agree(target, backend, gpu_buffers)
            self._native = _core.Context(self._ranks.native, self._parameters)
        _open_contexts.append(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, error_type: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        is_orderly_exit = isinstance(error, SystemExit) and error.code in (None, 0, EXIT_TASKS_REMAIN)
        self._close(None if is_orderly_exit else error)

    def close(self) -> None:
        """Frees everything that was created from this context. Closing it again does nothing."""
        self._close(None)

    @property
    def rank(self) -> int:
        """The number of this process in the communicator."""
        return self._ranks.rank

    @property
    def rank_count(self) -> int:
        """The size of the communicator."""
        return self._ranks.size

    @property
    def device(self) -> int | None:
        """The number of this rank's GPU, or None on a CPU."""
        native = self._get_native()
        return native.device_ordinal if native.is_gpu else None

    def synchronize(self) -> None:
        """Waits for the work on this rank's device. Only timings need it. Local."""
        self._get_native().synchronize()

    def create_lattice(self, extent: Sequence[int], grid: Sequence[int] | None = None) -> Lattice:
        """Returns the lattice of this global `extent`, which is the same object for the same extent and grid.

        `grid` counts the ranks in each direction, and by default has the least surface. Local extents must be even.
        """
        with self._enter_call("create_lattice") as agree:
            arguments = to_integers(extent, "extent", 4), None, to_optional_coordinates(grid, "grid")
            agree(*arguments)
            return self._find_lattice(_core.decompose(*arguments, self.rank_count))

    def load_gauge(
        self, path: PathLike, *, grid: Sequence[int] | None = None, ignore_checksum: bool = False
    ) -> GaugeField:
        """Lattice.load_gauge, on the lattice of the extent that the file states."""
        with self._enter_call("load_gauge") as agree:
            path = to_path(path)
            agree(path)
            try:
                extent = _core.read_gauge_extent(self._native, path)
            except CollectiveError as error:
                raise CollectiveError(f"cannot load {path}: {error}") from None
        return self.create_lattice(extent, grid).load_gauge(path, ignore_checksum=ignore_checksum)

    def create_gauge(self, links: DLPackArray, *, grid: Sequence[int] | None = None) -> GaugeField:
        """Lattice.create_gauge, on the lattice whose blocks have the extent of `links`.

        The default `grid` divides only the time, and the blocks then follow in the order of the ranks.
        """
        with self._enter_call("create_gauge") as agree:
            if not hasattr(links, "shape"):
                raise TypeError(f"`links` must be an array, but is a {type(links).__name__}")
            if len(links.shape) != 7:
                raise ValueError(f"`links` has the shape {tuple(links.shape)}, but must have (t, z, y, x, 4, 3, 3)")
            local_extent = to_integers(links.shape[:4], "links.shape")[::-1]
            grid = to_optional_coordinates(grid, "grid") or [1, 1, 1, self.rank_count]
            agree(local_extent, grid)
            lattice = self._find_lattice(_core.decompose(None, local_extent, grid, self.rank_count))
        return lattice.create_gauge(links)

    def _get_native(self) -> _core.Context:
        if self._is_closed:
            raise ValueError("the context is closed")
        if threading.get_ident() != self._thread:
            raise RuntimeError("a context and its objects may be used only by the thread that has created it")
        return self._native

    def _enter_call(self, name: str) -> AbstractContextManager[Callable[..., None]]:
        self._get_native()
        return self._ranks.enter_call(name)

    def _find_lattice(self, decomposition: _core.Decomposition) -> Lattice:
        key = (*decomposition.extent, *decomposition.grid)
        if key not in self._lattices:
            native = _core.Lattice(self._native, decomposition, self._parameters)
            self._lattices[key] = Lattice(self, native, decomposition)
            for message in native.get_warnings() if self.rank == 0 else []:
                warnings.warn(message, PerformanceWarning, stacklevel=3)
        return self._lattices[key]

    def _close(self, error: BaseException | None) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        _open_contexts.remove(self)
        for field in list(self._fields):
            _core.destroy(field._native)
        self._ranks.leave(error)
        for lattice in self._lattices.values():
            _core.destroy(lattice._native)
        _core.destroy(self._native)
        _core.destroy(self._ranks.native)
