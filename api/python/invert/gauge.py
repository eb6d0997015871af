"""SU(3) gauge fields, and the operations on quarks that need their links."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from . import _core
from ._arguments import (
    ComplexArray,
    PathLike,
    check_type,
    to_integer,
    to_integers,
    to_parameters,
    to_path,
    to_real,
    to_seed,
)
from ._arrays import view_array
from .errors import raise_if_cancelled
from .field import Field, get_native_field

if TYPE_CHECKING:
    from .lattice import Lattice


class GaugeField:
    """Links in double precision, without any boundary sign. A Context or a Lattice creates them.

    All methods but to_numpy are collective.

    Attributes:
        lattice: The owner.
    """

    def __init__(self, lattice: "Lattice", native: _core.GaugeField, description: str) -> None:
        self.lattice = lattice
        self._description = description
        self._native = lattice.context._ranks.register(self, native)

    def __repr__(self) -> str:
        return f"GaugeField({self._description!r}, extent={self.lattice.extent}, grid={self.lattice.grid})"

    def to_numpy(self) -> ComplexArray:
        """Copies this rank's links to the host, with the shape (t, z, y, x, direction, row, column)."""
        self.lattice.context._get_native()
        links = np.empty((*self.lattice.local_extent[::-1], 4, 3, 3), np.complex128)
        self._native.download_links(view_array(links))
        return links

    def save(self, path: PathLike) -> None:
        """Writes the program's HDF5 format atomically. It never replaces a file."""
        with self.lattice.context._enter_call("GaugeField.save") as agree:
            path = to_path(path)
            agree(self, path)
            self._native.save(path, self._description)

    def measure_plaquette(self) -> float:
        """The mean of Re tr / 3."""
        with self.lattice.context._enter_call("GaugeField.measure_plaquette") as agree:
            agree(self)
            return self._native.measure_plaquette()

    def compute_checksum(self) -> int:
        """The 64-bit checksum that the program reports, which is the same on any grid."""
        with self.lattice.context._enter_call("GaugeField.compute_checksum") as agree:
            agree(self)
            return self._native.compute_checksum()

    def smear(self, specification: str) -> "GaugeField":
        """Returns smeared links.

        `specification` is stout:RHO:STEPS or ape:FACTOR:STEPS, either optionally with :spatial appended, or
        hyp:A1:A2:A3:STEPS or hex:A1:A2:A3:STEPS.
        """
        with self.lattice.context._enter_call("GaugeField.smear") as agree:
            agree(self, check_type(specification, str, "specification"))
            return GaugeField(self.lattice, self._native.smear(specification), f"{self._description}, {specification}")

    def fix_gauge(
        self, kind: Literal["coulomb", "landau"], *, tol: float | None = None, max_sweeps: int | None = None
    ) -> "GaugeField":
        """Returns the links in Coulomb or Landau gauge. Ctrl-C interrupts it.

        `tol` bounds the mean of tr[(div A)^2] / 3, by default to 1e-14. A CollectiveError is raised if `max_sweeps`, by
        default 100000, do not reach it.
        """
        context = self.lattice.context
        with context._enter_call("GaugeField.fix_gauge") as agree:
            check_type(kind, str, "kind")
            parameters = to_parameters({"gauge_fix": kind, "gauge_fix_tol": tol, "gauge_fix_max_sweeps": max_sweeps})
            agree(self, kind, tol, max_sweeps)
            fixed = GaugeField(self.lattice, self._native.clone(), f"{self._description}, {kind} gauge")
            cancellation = _core.fix_gauge(fixed._native, parameters, context._should_stop)
        raise_if_cancelled(cancellation)
        return fixed

    def run_heatbath(self, beta: float, seed: int, sweep_count: int, *, first_sweep: int = 0) -> None:
        """Updates the links in place under the Wilson action. Operators and solvers on them follow the change.

        The random numbers depend on `seed` and on the number of the sweep, so continue a chain with `first_sweep`.
        """
        with self.lattice.context._enter_call("GaugeField.run_heatbath") as agree:
            beta, seed = to_real(beta, "beta"), to_seed(seed)
            first_sweep = to_integer(first_sweep, "first_sweep", range(2**30))
            sweeps = range(first_sweep, first_sweep + to_integer(sweep_count, "sweep_count", range(2**30)))
            agree(self, beta, seed, sweeps)
            for sweep in sweeps:
                self._native.run_heatbath_sweep(beta, seed, sweep)
        self._description = f"heatbath, beta {beta}, seed {seed}, sweep {sweeps.stop}"

    def smear_quarks(self, field: Field, width: float, steps: int, *, times: Sequence[int] | None = None) -> Field:
        """Returns (1 + width^2 / (4 steps) Laplacian)^steps field, with the covariant spatial Laplacian.

        If `times` is given, only those global time slices are smeared, and the others are copied.
        """
        with self.lattice.context._enter_call("GaugeField.smear_quarks") as agree:
            native = get_native_field(field, self.lattice, "field")
            times = to_integers(range(self.lattice.extent[3]) if times is None else times, "times")
            arguments = to_real(width, "width"), to_integer(steps, "steps"), times
            agree(self, field, *arguments)
            return Field(self.lattice, _core.smear_quarks(self._native, native, *arguments))

    def create_gaussian_source(self, position: Sequence[int], width: float, steps: int) -> Field:
        """The point source at `position`, smeared by smear_quarks."""
        return self.smear_quarks(self.lattice.create_point_source(position), width, steps, times=[position[3]])

    def shift(self, field: Field, mu: int, step: int = 1, *, time_boundary_factor: float = -1) -> Field:
        """Returns U_mu(x) field(x + mu) for a `step` of 1, and U_mu(x - mu)^+ field(x - mu) for -1.

        `mu` is from 0 to 3 for x y z t. Space is periodic. A step across the time boundary is multiplied by
        `time_boundary_factor`: -1 for antiperiodic quarks, 1 for periodic ones, and 0 for Dirichlet boundaries.
        """
        with self.lattice.context._enter_call("GaugeField.shift") as agree:
            native = get_native_field(field, self.lattice, "field")
            factor = to_real(time_boundary_factor, "time_boundary_factor")
            arguments = to_integer(mu, "mu"), to_integer(step, "step"), factor if mu == 3 else 1.0
            agree(self, field, *arguments)
            return Field(self.lattice, _core.shift(self._native, native, *arguments))
