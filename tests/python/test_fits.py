"""Unequal masses, dispersion, decay constants and improved PCAC masses, on synthetic results with known answers."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from analysis.momenta import group_momenta
from support import PNG_SIGNATURE, get_fitted, write_ensemble
from synthetic_theory import EXCITATION_GAP, Theory

MOMENTA = ((0, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 1))
SMEARED = {"source": "gauss:0,0,0,3:2.0:8", "sinks": ("point", "gauss:2.0:8")}


def test_default_fits_recover_every_pair_of_masses_from_noisy_data(run_analysis):
    theory = Theory(pcac_masses=(0.02, 0.05), momenta=MOMENTA[:3], excited_overlap=1, lattice=(16, 16, 16, 24))
    theory.write_ensemble("out", 60, noise=0.03, **SMEARED)
    run = run_analysis("out --plot figure.png")
    assert set(run.summary["fits"]) == {"pion", "vector", "nucleon", "pcac", "decay_constant"}
    for name, row in run.summary["fits"].items():
        pairs = [(0, 0), (1, 1), (0, 1), (1, 0)][: 4 if name == "nucleon" else 3]
        means, errors = (get_fitted(run.summary, name, member=member) for member in ("mean", "error"))
        for pair, expected in theory.get_expected(name, pairs).items():
            assert abs(means[pair] - expected) < 3.5 * errors[pair] < 0.03 * expected, (name, pair)
        assert all(item["fit"]["correlated"] and item["fit"]["p_value"] > 0.001 for item in row)
    speed = run.summary["dispersion"]["pion"][0]["fit"]["speed"]
    assert abs(speed["mean"] - 1) < 3 * speed["error"] < 0.03
    for suffix in ("", "_fits", "_quark_pairs", "_dispersion", "_pcac", "_decay_constant"):
        assert Path(f"figure{suffix}.png").read_bytes().startswith(PNG_SIGNATURE)
        assert f"plot: figure{suffix}.png" in run.stdout


def test_two_state_fit_recovers_excited_state(run_analysis):
    theory = Theory(excited_overlap=1)
    theory.write_ensemble("out", 3)
    summary = run_analysis("out --states 2 --fit-window 2 14").summary
    for name in ("pion", "vector", "nucleon"):
        fit, mass = summary["fits"][name][0]["fit"], theory.get_mass(name, 0)
        assert (fit["energy"]["mean"], fit["excited_energy"]["mean"]) == approx((mass, mass + EXCITATION_GAP), rel=1e-5)
        assert (fit["window"], fit["states"], fit["dof"]) == ([2, 14], 2, 9)


def test_two_state_fit_of_single_state_has_no_result(run_analysis):
    Theory().write_ensemble("out", 40, noise=0.01)
    run = run_analysis("out --states 2 --fit-window 2 14")
    assert run.summary["fits"]["pion"][0]["fit"] is None
    assert "fits have no result" in run.stdout


@pytest.mark.parametrize(
    ("theory", "options"),
    [
        (Theory(pcac_masses=(0.02, 0.05), mass_normalization="kappa"), {}),
        (Theory(boundary="periodic"), SMEARED),
        (Theory(lattice=(8, 12, 16, 32)), {"source": "z2:5"}),
    ],
)
def test_decay_constant_is_independent_of_source_and_normalization(run_analysis, theory, options):
    theory.write_ensemble("out", 2, **options)
    fitted = get_fitted(run_analysis("out").summary, "decay_constant")
    assert fitted == approx(theory.get_expected("decay_constant", {(0, 0), *fitted}), rel=1e-5)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"source": "wall:0"}, "a wall source has no matching sink"),
        (SMEARED | {"sinks": ("point",)}, "it needs the point and the gauss:2.0:8 sink"),
        ({"anisotropy": 3.0}, "it needs the renormalised anisotropy"),
    ],
)
def test_omits_decay_constant_that_cannot_be_normalized(run_analysis, options, expected):
    write_ensemble("out", **options)
    run = run_analysis("out")
    assert "decay_constant" not in run.summary["fits"]
    assert f"decay constant omitted: {expected}" in run.stdout


def test_improves_and_renormalizes_axial_current(run_analysis):
    theory = Theory(c_a=-0.08, z_a=0.75)
    theory.write_ensemble("out", 2)
    energy = theory.get_mass("pion", 0)
    unimproved = run_analysis("out").summary
    assert get_fitted(unimproved, "pcac")[0, 0] == approx(0.04 + 0.08 * np.sinh(energy) ** 2 / 2)
    summary = run_analysis("out --ca -8e-2 --za 0.75").summary
    expected = 0.04 + 0.08 * (np.cosh(energy) - 1) ** 2 / 2  # the two second derivatives differ at this order
    assert (get_fitted(summary, "pcac")[0, 0], summary["mass"]["pcac"]["mean"][0]) == approx((expected, expected))
    assert get_fitted(summary, "decay_constant")[0, 0] == approx(theory.get_decay_constant(0))


@pytest.mark.parametrize(
    ("lattice", "theta", "expected"),
    [
        ((8, 8, 8), (0, 0, 0), [[(1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 7, 0)], [(0, 0, 2)]]),
        ((8, 8, 16), (0, 0, 0), [[(0, 0, 1)], [(1, 0, 0), (-1, 0, 0), (0, 0, 2)]]),
        ((8, 8, 8), (0.5, 0, 0), [[(-1, 0, 0)], [(0, 1, 0), (0, 0, -1)], [(1, 0, 0)]]),
        ((8, 8, 8), (0, 0, 0), [[(2, 2, 1)], [(3, 0, 0)]]),
    ],
)
def test_groups_momenta_by_symmetry(lattice, theta, expected):
    momenta = tuple(momentum for group in expected for momentum in group)
    assert sorted(list(item.momenta) for item in group_momenta(momenta, lattice, theta, 3)) == sorted(expected)


def test_averaging_equivalent_momenta_reduces_error(run_analysis):
    errors = []
    for index, momenta in enumerate([((1, 0, 0),), ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, 0, 1))]):
        Theory(momenta=momenta).write_ensemble(f"out{index}", 60, noise=0.05, common_variance=0)
        pion = run_analysis(f"out{index} --window 2 12").summary["fits"]["pion"][0]
        assert len(pion["momenta"]) == len(momenta)
        errors.append(pion["fit"]["energy"]["error"])
    assert errors[1] / errors[0] == approx(0.5, abs=0.15)


def test_dispersion_gives_anisotropy_for_decay_constant(run_analysis):
    theory = Theory(xi=3.5, momenta=MOMENTA, lattice=(8, 8, 12, 32))
    theory.write_ensemble("out", 2, anisotropy=4.3, nu=1.265)
    summary = run_analysis("out").summary
    for name, (item,) in summary["dispersion"].items():
        assert [len(energy["momenta"]) for energy in item["energies"]] == [1, 2, 1]
        fitted = [item["fit"][key]["mean"] for key in ("rest_energy", "speed", "xi")]
        assert fitted == approx([theory.get_mass(name, 0), 1 / 3.5, 3.5], rel=1e-5)
    assert (len(summary["dispersion"]), summary["xi"]["mean"]) == (3, approx(3.5, rel=1e-5))
    expected = theory.get_decay_constant(0)
    assert get_fitted(summary, "decay_constant")[0, 0] == approx(expected, rel=1e-5)
    assert get_fitted(run_analysis("out --xi 14").summary, "decay_constant")[0, 0] == approx(expected / 8, rel=1e-5)


def test_lattice_dispersion_describes_free_boson(run_analysis):
    class FreeBoson(Theory):
        def get_energy(self, name, quarks, momentum):
            kinetic = np.sum(1 - np.cos(2 * np.pi * np.array(momentum) / self.lattice[:3]))
            return np.arccosh(np.cosh(self.get_mass(name, *quarks)) + kinetic)

    FreeBoson(momenta=MOMENTA, lattice=(8, 8, 8, 32)).write_ensemble("out", 2)
    fit = run_analysis("out --dispersion lattice").summary["dispersion"]["pion"][0]["fit"]
    assert (fit["rest_energy"]["mean"], fit["speed"]["mean"]) == approx((0.4, 1), rel=1e-5)
    assert run_analysis("out").summary["dispersion"]["pion"][0]["fit"]["speed"]["mean"] < 0.97


@pytest.mark.parametrize("option", ["--fit-window 3 9", "--fit-window 4 4", "--time-margin 2"])
def test_rejects_option_that_does_not_fit_results(run_analysis, option):
    write_ensemble("out")
    assert option.split()[0] in run_analysis(f"out {option}", 1).stderr
