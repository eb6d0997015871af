"""A lattice divided among the ranks, from which fields and sources are created."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from . import _core
from ._arguments import PathLike, check_keyword, to_integer, to_integers, to_parameters, to_path, to_seed
from ._arrays import DLPackArray, ImportedArray, import_array
from .errors import CollectiveError
from .field import Field
from .gauge import GaugeField

if TYPE_CHECKING:
    from .context import Context


class Lattice:
    """Comes from Context.create_lattice or from a gauge field. Sources are local calls, and the same on any grid.

    Attributes:
        context: The owner.
        extent: Of the whole lattice, in the order x y z t, as are the next three.
        grid: The number of ranks in each direction.
        local_extent: Of this rank's block.
        origin: The global coordinates of this rank's first site.
        local_slices: Selects this rank's block from the axes (t, z, y, x) of a global array.
    """

    def __init__(self, context: "Context", native: _core.Lattice, decomposition: _core.Decomposition) -> None:
        self.context = context
        self.extent = tuple(decomposition.extent)
        self.grid = tuple(decomposition.grid)
        self.local_extent = tuple(decomposition.local_extent)
        self.origin = tuple(native.origin)
        self.local_slices = tuple(slice(x, x + n) for x, n in zip(self.origin, self.local_extent, strict=True))[::-1]
        self._native = native

    def __repr__(self) -> str:
        return f"Lattice(extent={self.extent}, grid={self.grid})"

    def load_gauge(self, path: PathLike, *, ignore_checksum: bool = False) -> GaugeField:
        """Reads a file of any supported format, and verifies all that its header states. Collective."""
        with self.context._enter_call("load_gauge") as agree:
            path = to_path(path)
            parameters = to_parameters({"ignore_checksum": ignore_checksum})
            agree(self, path, ignore_checksum)
            gauge = self._allocate_gauge(path)
            try:
                gauge._native.load(path, parameters)
            except CollectiveError as error:
                raise CollectiveError(f"cannot load {path}: {error}") from None
        return gauge

    def create_gauge(self, links: DLPackArray) -> GaugeField:
        """Copies this rank's links, without any boundary sign, from host memory. Collective.

        They have the shape (t, z, y, x, direction, row, column), with the directions in the order x y z t.
        """
        with self.context._enter_call("create_gauge") as agree:
            imported = import_array(links, self.context._native, (*self.local_extent[::-1], 4, 3, 3), "links")
            if imported.is_on_gpu:
                raise ValueError("`links` is on the GPU, but must be in host memory, where links are validated")
            agree(self)
            gauge = self._allocate_gauge("an array")
            gauge._native.set_links(imported.view)
        return gauge

    def create_unit_gauge(self) -> GaugeField:
        """The free field. Collective."""
        with self.context._enter_call("create_unit_gauge") as agree:
            agree(self)
            gauge = self._allocate_gauge("unit links")
            gauge._native.set_unit()
        return gauge

    def create_random_gauge(self, seed: int) -> GaugeField:
        """Links drawn uniformly from SU(3). Collective."""
        with self.context._enter_call("create_random_gauge") as agree:
            seed = to_seed(seed)
            agree(self, seed)
            gauge = self._allocate_gauge(f"random links, seed {seed}")
            gauge._native.set_random(seed)
        return gauge

    def create_field(self, array: DLPackArray) -> Field:
        """Copies this rank's block of the shape (rhs, t, z, y, x, 4, 3), from the host or the GPU. Collective."""
        with self.context._enter_call("create_field") as agree:
            imported = self._import_spinors(array, "array")
            agree(self, imported.view.shape[0])
            return self._upload(imported, "array")

    def create_zero_field(self, rhs_count: int = 1) -> Field:
        """A field of zeros."""
        return Field(self, _core.SpinorField(self._get_native(), to_integer(rhs_count, "rhs_count")))

    def create_point_source(self, position: Sequence[int]) -> Field:
        """The twelve unit spinors, numbered 3 spin + colour, at the global `position`."""
        return self._create_source(_core.SourceKind.point, to_integers(position, "position", 4))

    def create_wall_source(self, time: int, momentum: Sequence[int] = (0, 0, 0)) -> Field:
        """The twelve unit spinors times exp(i p x) on one time slice. `momentum` is in units of 2 pi / extent."""
        momentum = to_integers(momentum, "momentum", 3)
        wall = self._create_source(_core.SourceKind.wall, [0, 0, 0, to_integer(time, "time")])
        return wall.multiply_plane_wave(momentum) if any(momentum) else wall

    def create_z2_source(self, time: int, seed: int, hit: int = 0) -> Field:
        """The twelve unit spinors times one random sign for each site of a time slice.

        It is the program's source z2:TIME:HIT if `seed` is --seed xor GaugeField.compute_checksum().
        """
        position = [0, 0, 0, to_integer(time, "time")]
        return self._create_source(_core.SourceKind.z2, position, to_seed(seed), to_integer(hit, "hit", range(2**31)))

    def create_noise(
        self, seed: int, kind: Literal["z2", "z4", "gaussian"] = "z4", *, first_hit: int = 0, hit_count: int = 1
    ) -> Field:
        """Independent noise of variance 1 in every component, with one right-hand side for each hit.

        It depends only on `seed`, the hit and the global site. Seed each gauge field with its own checksum.
        """
        native_kind = _core.NoiseKind[check_keyword(kind, _core.NoiseKind.__members__, "kind")]
        hits = to_integer(first_hit, "first_hit"), to_integer(hit_count, "hit_count")
        return Field(self, _core.make_noise(self._get_native(), native_kind, to_seed(seed), *hits))

    def _get_native(self) -> _core.Lattice:
        self.context._get_native()
        return self._native

    def _allocate_gauge(self, description: str) -> GaugeField:
        return GaugeField(self, _core.GaugeField(self._native), description)

    def _create_source(self, kind: _core.SourceKind, position: list[int], seed: int = 0, hit: int = 0) -> Field:
        return Field(self, _core.make_source(self._get_native(), kind, position, seed, hit))

    def _import_spinors(self, array: object, name: str) -> ImportedArray:
        return import_array(array, self.context._native, (None, *self.local_extent[::-1], 4, 3), name)

    def _upload(self, imported: ImportedArray, name: str) -> Field:
        """Only within a collective call."""
        field = self.create_zero_field(imported.view.shape[0])
        field._native.upload(imported.view)
        if self.context._native.is_gpu:
            field._check_finite(name)
        return field
