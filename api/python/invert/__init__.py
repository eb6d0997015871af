"""Wilson and clover propagators, sources and contractions, on GPUs and CPUs, alone or under mpirun.

    with invert.Context() as context:
        gauge = context.load_gauge("cfg.1000.lime")
        solver = invert.Solver(invert.WilsonOperator(gauge, mass=0.1, csw=1.17))
        propagator = solver.solve(gauge.lattice.create_point_source((0, 0, 0, 0)))
        pion = invert.contract_mesons(propagator, propagator)

Coordinates and extents are in the order x y z t. An array is this rank's block, of complex128, with the shape
(rhs, t, z, y, x, 4, 3), in the DeGrand-Rossi basis. All ranks must make the same collective calls in the same order.
"""

from . import _core
from .context import Context
from .contractions import (
    Baryon,
    contract_baryon,
    contract_bilinears,
    contract_currents,
    contract_mesons,
    create_baryon_sequential_source,
    create_meson_sequential_source,
)
from .errors import CollectiveError, ConvergenceError, PerformanceWarning, RankError, UsageError
from .field import Field, concatenate
from .gamma import CHARGE_CONJUGATION, GAMMA, GAMMA5, IDENTITY, create_gamma
from .gauge import GaugeField
from .lattice import Lattice
from .solver import Solver, SolveReport, WilsonOperator
from .tasks import get_result_path, run_tasks

__version__: str = _core.VERSION
__all__ = [
    "CHARGE_CONJUGATION",
    "GAMMA",
    "GAMMA5",
    "IDENTITY",
    "Baryon",
    "CollectiveError",
    "Context",
    "ConvergenceError",
    "Field",
    "GaugeField",
    "Lattice",
    "PerformanceWarning",
    "RankError",
    "SolveReport",
    "Solver",
    "UsageError",
    "WilsonOperator",
    "concatenate",
    "contract_baryon",
    "contract_bilinears",
    "contract_currents",
    "contract_mesons",
    "create_baryon_sequential_source",
    "create_gamma",
    "create_meson_sequential_source",
    "get_result_path",
    "run_tasks",
]
