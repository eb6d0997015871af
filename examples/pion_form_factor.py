"""The pion's electromagnetic form factor on one gauge field:

    python pion_form_factor.py cfg.1000.lime --mass 0.1 --csw 1.17 --sink-time 4

The pion leaves the source with the momentum -q, absorbs q from the current at time t, and arrives at rest. The current
is the conserved one of Wilson quarks, so F(0) = 1 needs no renormalisation.
"""

import argparse

import numpy as np

import invert
from invert import GAMMA, IDENTITY

parser = argparse.ArgumentParser()
parser.add_argument("configuration")
parser.add_argument("--mass", type=float, required=True)
parser.add_argument("--csw", type=float, required=True)
parser.add_argument("--sink-time", type=int, required=True)
parser.add_argument("--target", default="auto")
options = parser.parse_args()
momenta = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (1, 1, 1)])

with invert.Context(target=options.target) as context:
    gauge = context.load_gauge(options.configuration)
    solver = invert.Solver(invert.WilsonOperator(gauge, mass=options.mass, csw=options.csw))
    propagator = solver.solve(gauge.lattice.create_point_source((0, 0, 0, 0)))
    sequential = solver.solve(invert.create_meson_sequential_source(propagator, options.sink_time))
    two_point = invert.contract_mesons(propagator, propagator, momenta=-momenta).real

    # J(x) = [q^bar(x + t) (1 + g_t) U^+ q(x) - q^bar(x) (1 - g_t) U q(x + t)] / 2, on the link from t to t + 1.
    forward = invert.contract_currents(gauge.shift(sequential, 3), IDENTITY + GAMMA[3], propagator, momenta=-momenta)
    backward = invert.contract_currents(sequential, IDENTITY - GAMMA[3], gauge.shift(propagator, 3), momenta=-momenta)
    three_point = (forward - backward).real / 2

    # The charge steps by the two-point function at the sink, also where the pion wraps around the lattice.
    charge = (three_point[0, 0] - three_point[0, -1]) / two_point[0, options.sink_time]
    # This ratio cancels the overlaps and the exponentials, and tends to F(q^2) (E + m) / 2m.
    on_links = np.sqrt(abs(two_point * np.roll(two_point, -1, axis=1)))
    ratios = (three_point / three_point[0] * on_links[0] / on_links)[:, : options.sink_time]
    if context.rank == 0:
        print(f"charge {charge:.10f}")
        for q, ratio in zip(momenta, ratios, strict=True):
            print("q", *q, "F (E + m) / 2m:", *(f"{value:.8f}" for value in ratio))
