"""Contractions against numpy, and sequential sources against the explicit insertion of a current."""

import h5py
import numpy as np
import pytest

import invert
import reference
from reference import assert_close

MOMENTA = [(0, 0, 0), (1, -2, 3)]
ORIGIN = (1, 4, 2, 5)
PROJECTION = {"momenta": MOMENTA, "origin": ORIGIN}


def test_bilinears(draw_field):
    (left, left_array), (right, right_array) = draw_field(1, 5), draw_field(2, 5)
    gammas = reference.draw_complex(3, 3, 4, 4)
    densities = np.einsum("r...ia,gij,r...ja->g...", left_array.conj(), gammas, right_array)
    expected = [reference.project(density, MOMENTA, ORIGIN) for density in densities]
    assert_close(invert.contract_bilinears(left, gammas, right, **PROJECTION), expected)
    assert_close(invert.contract_bilinears(left, gammas[0], right, origin=ORIGIN), expected[0][0])


def test_mesons(draw_field):
    (first, first_array), (second, second_array) = draw_field(1, 12), draw_field(2, 12)
    sink, source = reference.draw_complex(3, 2, 4, 4)
    expected = reference.project(
        reference.compute_meson_density(first_array, second_array, sink, source), MOMENTA, ORIGIN
    )
    assert_close(invert.contract_mesons(first, second, sink, source, **PROJECTION), expected)
    assert_close(invert.contract_mesons(first, first), (abs(first_array) ** 2).sum(axis=(0, 2, 3, 4, 5, 6)))


@pytest.mark.parametrize("antiperiodic", [False, True])
def test_baryons(draw_field, antiperiodic):
    quarks, arrays = zip(*(draw_field(seed, 12) for seed in range(3)), strict=True)
    structure = (*reference.draw_complex(3, 3, 4, 4), 0.7, -1.9)
    density = reference.compute_baryon_density(arrays, *structure)
    density[: ORIGIN[3]] *= -1 if antiperiodic else 1
    correlator = invert.contract_baryon(quarks, invert.Baryon(*structure, antiperiodic), **PROJECTION)
    assert_close(correlator, reference.project(density, MOMENTA, ORIGIN))


@pytest.mark.parametrize("lines", ["meson", (0,), (1,), (2,), (0, 2)], ids=str)
def test_a_sequential_source_equals_an_insertion(gauge, draw_field, lines):
    """The identity holds for any fields in place of the propagators."""
    solver = invert.Solver(invert.WilsonOperator(gauge, mass=1.0, csw=1.0), tol=1e-12)
    quarks = [draw_field(seed, 12)[0] for seed in range(3)]
    current, *matrices = reference.draw_complex(4, 4, 4, 4)
    sink_time, current_time, sink_momentum, transfer = 2, 7, (1, 0, -1), np.array([0, 2, 1])
    baryon = invert.Baryon(*matrices, 0.7, -1.9)

    inserted = solver.solve(
        (current @ quarks[0]).multiply_plane_wave(-transfer, ORIGIN).select_time_slice(current_time)
    )
    at_sink = {"momenta": sink_momentum, "origin": ORIGIN}
    sink = {"sink_momentum": sink_momentum, "origin": ORIGIN}
    if lines == "meson":
        expected = invert.contract_mesons(inserted, quarks[1], *matrices[:2], **at_sink)
        source = invert.create_meson_sequential_source(quarks[1], sink_time, *matrices[:2], **sink)
    else:
        replaced = ([*quarks[:line], inserted, *quarks[line + 1 :]] for line in lines)
        expected = sum(invert.contract_baryon(propagators, baryon, **at_sink) for propagators in replaced)
        source = invert.create_baryon_sequential_source(quarks, lines, sink_time, baryon, **sink)
    three_point = invert.contract_currents(solver.solve(source), current, quarks[0], momenta=transfer, origin=ORIGIN)
    assert_close(three_point[current_time - ORIGIN[3]], expected[sink_time - ORIGIN[3]], 1e-8)


def test_the_proton_source_of_lalibe(context, samples):
    """lalibe's source has the opposite sign, and so has its contraction with a current."""
    gauge = context.load_gauge(samples / "chroma_weak_field.lime")
    solver = invert.Solver(invert.WilsonOperator(gauge, mass=0.1, csw=1.17), tol=1e-12)
    source = gauge.create_gaussian_source((0, 0, 0, 0), 2.0, 5)
    up = solver.solve(source)
    solver.set_mass(0.2)
    upper = (invert.IDENTITY + invert.GAMMA[3]) / 2
    proton = invert.Baryon(
        invert.CHARGE_CONJUGATION @ invert.GAMMA5 @ upper / np.sqrt(2),
        projector=upper @ (invert.IDENTITY - 1j * invert.GAMMA[0] @ invert.GAMMA[1]) / 2,
    )
    sequential = invert.create_baryon_sequential_source((up, solver.solve(source), up), (0, 2), 5, proton)
    with h5py.File(samples / "lalibe_test_seqsource.h5", locking=False) as file:
        expected = file["PS_proton_UU_up_up_x0y0z0t0_tsnk_5"][()]
    assert_close(-reference.to_matrices(sequential.gather()), expected, 1e-8)
