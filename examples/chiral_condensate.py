"""The bare chiral condensate tr M^-1 / V of one gauge field, from diluted Z4 noise:

    python chiral_condensate.py cfg.1000.lime --mass 0.1 --csw 1.17 --hits 8

Dilution in spin, colour and parity removes the largest off-diagonal terms from the variance. --exact also dilutes every
site, which leaves no noise at all and takes 12 V solves.
"""

import argparse

import numpy as np

import invert

parser = argparse.ArgumentParser()
parser.add_argument("configuration")
parser.add_argument("--mass", type=float, required=True)
parser.add_argument("--csw", type=float, required=True)
parser.add_argument("--hits", type=int, default=8)
parser.add_argument("--exact", action="store_true")
parser.add_argument("--target", default="auto")
options = parser.parse_args()


def estimate_condensate(noise: invert.Field, parity: bool, interlace: tuple[int, ...]) -> float:
    trace = 0.0
    for sources in noise.dilute(spin=True, colour=True, parity=parity, interlace=interlace):
        trace += sources.compute_inner_products(solver.solve(sources)).sum().real
    return trace / float(np.prod(lattice.extent))


with invert.Context(target=options.target) as context:
    gauge = context.load_gauge(options.configuration)
    lattice = gauge.lattice
    operator = invert.WilsonOperator(gauge, mass=options.mass, csw=options.csw)
    solver = invert.Solver(operator, workload_rhs_count=24 * options.hits)
    seed = gauge.compute_checksum()
    hits = (lattice.create_noise(seed, "z4", first_hit=hit) for hit in range(options.hits))
    estimates = [estimate_condensate(noise, True, (1, 1, 1, 1)) for noise in hits]
    lines = [f"stochastic {np.mean(estimates):.10f} +- {np.std(estimates, ddof=1) / np.sqrt(options.hits):.10f}"]
    if options.exact:
        lines.append(f"exact {estimate_condensate(lattice.create_noise(seed), False, lattice.extent):.10f}")
    if context.rank == 0:
        print(*lines, sep="\n")
