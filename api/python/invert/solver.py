"""The Wilson(-clover) operator M, and the solver of M x = b."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from . import _core
from ._arguments import check_type, to_parameters
from ._arrays import DLPackArray, ImportedArray, allocate_like, can_allocate_like
from .errors import CollectiveError, ConvergenceError, raise_if_cancelled
from .field import Field, get_native_field
from .gauge import GaugeField
from .lattice import Lattice

Spinors = TypeVar("Spinors", bound=DLPackArray)


def _import_operand(lattice: Lattice, operand: object, name: str) -> tuple[Field | ImportedArray, int]:
    """Also returns the number of right-hand sides."""
    if isinstance(operand, Field):
        get_native_field(operand, lattice, name)
        return operand, len(operand)
    imported = lattice._import_spinors(operand, name)
    return imported, imported.view.shape[0]


def _export_like(result: Field, operand: Field | ImportedArray) -> Any:
    if isinstance(operand, Field) or not can_allocate_like(operand):
        return result
    array, view = allocate_like(operand, result.lattice.context._native)
    result._native.download(view)
    return array


class WilsonOperator:
    """The operator of docs/conventions.md, which is Chroma's. Creating and applying it are collective.

    Its methods take a Field or an array, and return the same kind on the same device. A GPU array of a library other
    than CuPy and PyTorch gives a Field.

    Args:
        gauge: The links of the hops and of the clover term.
        mass: The bare mass.
        kappa: 1 / (8 + 2 mass), in place of `mass`.
        csw: The clover coefficient.
        mu: The twisted mass.
        anisotropy: The bare xi, which divides the spatial hops and the spatial clover term.
        nu: Multiplies the spatial hops.
        csw_t: The clover coefficient of the planes that contain time. The default is `csw`.
        theta: Each link in x, y or z is multiplied by exp(i theta / extent).
        time_boundary: The default is "open" if the time links of the last slice are zero, and else "antiperiodic".
        boundary_cf: With open boundaries, adds boundary_cf - 1 to the diagonal at t = 1 and T - 2.
        normalization: "kappa" multiplies the operator by 2 kappa.

    Attributes:
        gauge: As given.
        kappa: As given, or of `mass`.
    """

    def __init__(
        self,
        gauge: GaugeField,
        mass: float | None = None,
        csw: float = 0.0,
        *,
        kappa: float | None = None,
        mu: float = 0.0,
        anisotropy: float = 1.0,
        nu: float = 1.0,
        csw_t: float | None = None,
        theta: Sequence[float] = (0.0, 0.0, 0.0),
        time_boundary: Literal["antiperiodic", "periodic", "dirichlet", "open"] | None = None,
        boundary_cf: float = 1.0,
        normalization: Literal["mass", "kappa"] = "mass",
    ) -> None:
        self.gauge = check_type(gauge, GaugeField, "gauge")
        self._parameters: dict[str, Any] = {
            "mass": mass,
            "kappa": kappa,
            "csw": csw,
            "mu": mu,
            "anisotropy": anisotropy,
            "nu": nu,
            "csw_t": csw_t,
            "theta": theta,
            "time_boundary": time_boundary,
            "boundary_cf": boundary_cf,
            "normalization": normalization,
        }
        context = gauge.lattice.context
        with context._enter_call("WilsonOperator") as agree:
            if mass is None and kappa is None:
                raise TypeError("a WilsonOperator needs `mass` or `kappa`")
            parameters = to_parameters(self._parameters)
            agree(self)
            self.kappa = parameters.kappa
            self._native = context._ranks.register(self, _core.WilsonOperator(gauge._native, parameters))

    def __repr__(self) -> str:
        parameters = "".join(f", {name}={value!r}" for name, value in self._parameters.items() if value is not None)
        return f"WilsonOperator({self.gauge}{parameters})"

    def apply(self, x: Spinors) -> Spinors:
        """Returns M x."""
        result: Spinors = self._apply(x, is_adjoint=False)
        return result

    def apply_adjoint(self, x: Spinors) -> Spinors:
        """Returns M^+ x."""
        result: Spinors = self._apply(x, is_adjoint=True)
        return result

    def _apply(self, x: object, is_adjoint: bool) -> Any:
        lattice = self.gauge.lattice
        with lattice.context._enter_call("WilsonOperator.apply") as agree:
            operand, rhs_count = _import_operand(lattice, x, "x")
            agree(self, rhs_count, is_adjoint, isinstance(operand, Field))
            field = operand if isinstance(operand, Field) else lattice._upload(operand, "x")
            apply = self._native.apply_adjoint if is_adjoint else self._native.apply
            result = Field(lattice, apply(field._native))
        return _export_like(result, operand)


@dataclass(frozen=True)
class SolveReport:
    """What one call of Solver.solve has done.

    Attributes:
        method: The one selected: "cg", "bicgstab" or "mg".
        iterations: For each right-hand side.
        residuals: The true |b - M x| / |b| of each right-hand side.
        seconds: Of the whole solve on this rank.
        setup_seconds: The part of that in which a multigrid set-up was made or updated.
    """

    method: str
    iterations: tuple[int, ...]
    residuals: tuple[float, ...]
    seconds: float
    setup_seconds: float


class Solver:
    """Solves M x = b with the program's defaults and convergence checks. All methods are collective.

    It keeps its workspace and any multigrid set-up for all solves, also at other masses. None selects a tuned default.

    Args:
        operator: M.
        tol: On the true |b - M x| / |b|. The default is 1e-10, or 1e-5 in single precision.
        method: "auto" takes what finishes the workload first, set-up included.
        max_iterations: For each right-hand side.
        precision: Of the solution.
        sloppy_precision: Of the iterations.
        reliable_delta: The decrease of the residual between reliable updates.
        batch_size: The number of right-hand sides that are solved together.
        mg_levels: The number of multigrid levels.
        mg_blocks: The extents of the aggregates of each level.
        mg_vector_counts: The number of test vectors of each level.
        workload_masses: The further masses that will be solved, over which a multigrid set-up pays off.
        workload_rhs_count: The right-hand sides that will be solved at each mass. The default is those so far.

    Attributes:
        operator: As given, or as set_mass has replaced it.
        report: Of the last solve.
    """

    def __init__(
        self,
        operator: WilsonOperator,
        tol: float | None = None,
        *,
        method: Literal["auto", "cg", "bicgstab", "mg"] = "auto",
        max_iterations: int | None = None,
        precision: Literal["double", "single"] = "double",
        sloppy_precision: Literal["double", "single", "half"] | None = None,
        reliable_delta: float | None = None,
        batch_size: int | None = None,
        mg_levels: int | None = None,
        mg_blocks: Sequence[Sequence[int]] | None = None,
        mg_vector_counts: Sequence[int] | None = None,
        workload_masses: Sequence[float] | None = None,
        workload_rhs_count: int | None = None,
    ) -> None:
        options = {
            "tol": tol,
            "method": method,
            "max_iterations": max_iterations,
            "precision": precision,
            "sloppy_precision": sloppy_precision,
            "reliable_delta": reliable_delta,
            "batch_size": batch_size,
            "mg_levels": mg_levels,
            "mg_blocks": mg_blocks,
            "mg_vector_counts": mg_vector_counts,
            "workload_masses": workload_masses,
            "workload_rhs_count": workload_rhs_count,
        }
        self.operator = check_type(operator, WilsonOperator, "operator")
        self.report: SolveReport | None = None
        context = operator.gauge.lattice.context
        with context._enter_call("Solver") as agree:
            parameters = to_parameters(options)
            agree(operator, options)
            self._native = context._ranks.register(self, _core.Solver(operator._native, parameters))

    def set_mass(self, mass: float | None = None, *, kappa: float | None = None, mu: float | None = None) -> None:
        """Replaces the operator by that of another `mass` or `kappa`, or `mu`, and keeps any multigrid set-up."""
        parameters = dict(self.operator._parameters)
        if mass is not None or kappa is not None:
            parameters.update(mass=mass, kappa=kappa)
        if mu is not None:
            parameters.update(mu=mu)
        self.operator = WilsonOperator(self.operator.gauge, **parameters)
        self._native.set_mass(self.operator._native)

    def solve(self, b: Spinors, *, refine_to_rounding: bool = False) -> Spinors:
        """Returns x, as the same kind of object as WilsonOperator.apply would. Ctrl-C interrupts it.

        Args:
            b: A Field, or an array of the shape (rhs, t, z, y, x, 4, 3).
            refine_to_rounding: After convergence, refines each time slice as far as double precision allows.

        Raises:
            ConvergenceError: A right-hand side has missed the tolerance.
        """
        lattice = self.operator.gauge.lattice
        context = lattice.context
        solution: Any
        with context._enter_call("Solver.solve") as agree:
            source, rhs_count = _import_operand(lattice, b, "b")
            is_array = isinstance(source, ImportedArray) and can_allocate_like(source)
            options = context._should_stop, bool(refine_to_rounding)
            agree(self.operator, rhs_count, options[1], isinstance(source, Field), is_array)
            start_time = time.perf_counter()
            if isinstance(source, ImportedArray) and is_array:  # batch by batch, without two whole fields
                solution, view = allocate_like(source, context._native)
                try:
                    outcome = self._native.solve_array(lattice._native, source.view, view, *options)
                except CollectiveError:
                    if context.device is not None:
                        lattice._upload(source, "b")  # names a NaN in a GPU array, which nothing has checked yet
                    raise
            else:
                field = source if isinstance(source, Field) else lattice._upload(source, "b")
                solution = lattice.create_zero_field(rhs_count)
                outcome = self._native.solve_field(field._native, solution._native, *options)
        self._check_outcome(outcome, time.perf_counter() - start_time)
        result: Spinors = solution if is_array else _export_like(solution, source)
        return result

    def _check_outcome(self, outcome: _core.SolveOutcome, seconds: float) -> None:
        self.report = SolveReport(
            outcome.method, tuple(outcome.iterations), tuple(outcome.residuals), seconds, outcome.setup_seconds
        )
        raise_if_cancelled(outcome)
        if outcome.failure:
            error = ConvergenceError(outcome.failure)
            error.report = self.report
            raise error
