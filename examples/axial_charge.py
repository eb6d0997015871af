"""The proton's axial charge from sequential sources, as a restartable job:

    mpirun -n 4 python axial_charge.py cfg.*.lime --masses 0.1 0.1 --csw 1.17 --sink-time 5 --output results

Each result has the correlators of the currents A3 and V4 in the u and the d quark. The ratio A3 / V4 of u - d has a
plateau at g_A Z_V / Z_A between the source and the sink.
"""

import argparse
import sys

import numpy as np
from numpy.typing import ArrayLike

import invert
from invert import CHARGE_CONJUGATION, GAMMA, GAMMA5, IDENTITY

parser = argparse.ArgumentParser()
parser.add_argument("configurations", nargs="+")
parser.add_argument("--masses", type=float, nargs=2, required=True, help="of the u and the d quark")
parser.add_argument("--sequential-mass", type=float, help="of the quark after the current, if it differs")
parser.add_argument("--csw", type=float, required=True)
parser.add_argument("--sink-time", type=int, required=True)
parser.add_argument("--output", required=True)
parser.add_argument("--time-limit", type=float)
parser.add_argument("--target", default="auto")
options = parser.parse_args()

# A proton of the upper spin components, with its spin along z.
UPPER = (IDENTITY + GAMMA[3]) / 2
PROTON = invert.Baryon(
    sink_diquark=CHARGE_CONJUGATION @ GAMMA5 @ UPPER / np.sqrt(2),
    projector=UPPER @ (IDENTITY - 1j * GAMMA[0] @ GAMMA[1]) / 2,
)


def measure(path: str) -> dict[str, ArrayLike]:
    gauge = context.load_gauge(path)
    operator = invert.WilsonOperator(gauge, mass=options.masses[0], csw=options.csw)
    solver = invert.Solver(operator, tol=1e-12, workload_masses=options.masses, workload_rhs_count=24)
    source = gauge.create_gaussian_source((0, 0, 0, 0), width=2.0, steps=5)
    propagators = {}
    for mass in dict.fromkeys(options.masses):
        solver.set_mass(mass)
        propagators[mass] = solver.solve(source)
    quarks = up, down, _ = [propagators[options.masses[flavour]] for flavour in (0, 1, 0)]

    result: dict[str, ArrayLike] = {"two_point": invert.contract_baryon(quarks, PROTON)}
    for name, lines, quark, mass in zip("ud", [(0, 2), (1,)], [up, down], options.masses, strict=True):
        solver.set_mass(mass if options.sequential_mass is None else options.sequential_mass)
        sequential = solver.solve(invert.create_baryon_sequential_source(quarks, lines, options.sink_time, PROTON))
        currents = invert.contract_currents(sequential, [GAMMA[2] @ GAMMA5, GAMMA[3]], quark)
        result[f"A3_{name}"], result[f"V4_{name}"] = currents
    axial, vector = np.subtract(result["A3_u"], result["A3_d"]), np.subtract(result["V4_u"], result["V4_d"])
    if context.rank == 0:
        print(path, "A3 / V4:", (axial.imag / vector.real)[1 : options.sink_time])
    return result


with invert.Context(target=options.target) as context:
    physics = {name: vars(options)[name] for name in ("masses", "sequential_mass", "csw", "sink_time")}
    arguments = context, options.configurations, measure, options.output
    sys.exit(invert.run_tasks(*arguments, parameters=physics, time_limit=options.time_limit))
