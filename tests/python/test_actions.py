"""The analysis of boundaries, twisted masses and twisted phases, on synthetic results with known answers."""

import numpy as np
import pytest
from pytest import approx

from support import get_fitted, write_ensemble
from synthetic_theory import Theory

LONG_LATTICE = (16, 16, 16, 64)
NAMES = ("pion", "vector", "nucleon", "pcac", "decay_constant")


def assert_fits_match(summary, theory, names=NAMES, tolerance=1e-4):
    for name in names:
        fitted = get_fitted(summary, name)
        assert fitted and fitted == approx(theory.get_expected(name, fitted), rel=tolerance), name


@pytest.mark.parametrize(
    ("boundary", "source_slice", "max_distance"),
    [
        ("open", 1, 61),
        ("open", 62, 61),
        ("open", 32, 30),
        ("open", 40, 39),
        ("dirichlet", 0, 63),
        ("dirichlet", 58, 58),
    ],
)
def test_follows_distance_from_source_between_boundaries(run_analysis, boundary, source_slice, max_distance):
    theory = Theory(boundary=boundary, lattice=LONG_LATTICE)
    theory.write_ensemble("out", 2, source=f"point:0,0,0,{source_slice}")
    summary = run_analysis("out").summary
    assert_fits_match(summary, theory)
    for name, mass in summary["mass"].items():
        assert mass["mean"] == approx([*theory.get_expected(name, [(0, 0)]).values()], rel=1e-4)
    nucleon = summary["correlator"]["nucleon"]["mean"][0]
    assert len(nucleon) == max_distance + 1
    assert min(nucleon[: max_distance // 2]) > 0
    assert summary["unresolved_slices"]["pion"] == [[]]


def test_scan_excludes_slices_that_boundary_distorts(run_analysis):
    theory = Theory(boundary="open", pcac_masses=(0.01,))
    theory.write_ensemble("out", 60, noise=0.01, source="point:0,0,0,1")
    fit = run_analysis("out").summary["fits"]["pion"][0]["fit"]
    assert abs(fit["energy"]["mean"] - 0.2) < 3 * fit["energy"]["error"] < 4e-3
    assert fit["window"][1] < 21


def test_averages_sources_over_their_common_distances(run_analysis):
    theory = Theory(boundary="open", lattice=LONG_LATTICE)
    for source_slice in (1, 50):
        theory.write_ensemble("out", 2, source=f"point:0,0,0,{source_slice}")
    run = run_analysis("out --time-margin 20")
    assert_fits_match(run.summary, theory, NAMES[:-1])
    assert (run.summary["measurement_count"], run.summary["window"]) == (4, [14, 28])
    assert "decay constant omitted: sources near a boundary must all have the same distance" in run.stdout
    assert "--window must lie within 0 48" in run_analysis("out --window 10 49", 1).stderr
    assert "--time-margin must lie within 0 48" in run_analysis("out --time-margin 49", 1).stderr


def test_rejects_source_on_slice_without_quarks(run_analysis):
    write_ensemble("out", fermion_t_boundary="open")
    assert "the source is on slice 0, outside the slices 1 to 14" in run_analysis("out", 1).stderr


def test_rejects_unknown_boundary(run_analysis):
    write_ensemble("out", fermion_t_boundary="schroedinger")
    assert "fermion_t_boundary is 'schroedinger'" in run_analysis("out", 1).stderr


@pytest.mark.parametrize(
    ("pcac_mass", "boundary", "options"),
    [
        (0, "anti-periodic", {}),
        (0.02, "periodic", {"source": "gauss:0,0,0,0:2.0:8", "sinks": ("point", "gauss:2.0:8")}),
        (-0.01, "open", {"source": "point:0,0,0,2"}),
    ],
)
def test_twisted_mass_results_are_independent_of_twist_angle(run_analysis, pcac_mass, boundary, options):
    theory = Theory(pcac_masses=(pcac_mass,) * 2, mu=(0.04, -0.04), boundary=boundary, lattice=LONG_LATTICE)
    theory.write_ensemble("out", 2, **options)
    summary = run_analysis("out").summary
    assert_fits_match(summary, theory, ("pion", "vector", "nucleon", "decay_constant"))
    assert (list(get_fitted(summary, "pion")), list(get_fitted(summary, "nucleon"))) == (
        [(0, 0), (1, 1)],
        [(0, 1), (1, 0)],
    )
    assert summary["mass"]["nucleon"]["mean"] == approx([theory.get_mass("nucleon", 0)] * 2, rel=1e-4)
    axial, twisted = (get_fitted(summary, "decay_constant", part)[0, 0] for part in ("axial_part", "twisted_part"))
    assert axial / twisted == approx(pcac_mass / 0.04, abs=1e-4)


def test_twisted_mass_of_one_sign_has_no_nucleon_and_no_critical_kappa_from_pion(run_analysis):
    Theory(pcac_masses=(-0.01, 0.02), mu=(0.04, 0.04)).write_ensemble("out", 2)
    run = run_analysis("out")
    assert "nucleon" not in run.summary["mass"] | run.summary["fits"]
    assert "it needs each twisted mass with both signs" in run.stdout
    assert {name: item["mean"] for name, item in run.summary["critical_kappa"].items()} == {"pcac": approx(0.16)}


def test_theta_gives_momentum_to_nucleon_only(run_analysis):
    theory = Theory(theta=(1.0, 0, 0), momenta=((0, 0, 0), (1, 0, 0), (-1, 0, 0)))
    theory.write_ensemble("out", 2)
    run = run_analysis("out")
    assert "nucleon energy" in run.stdout and "nucleon mass" not in run.stdout and "pion mass" in run.stdout
    assert get_fitted(run.summary, "nucleon")[0, 0] == approx(np.hypot(theory.get_mass("nucleon", 0), 3 / 16))
    for name, class_count in (("pion", 2), ("nucleon", 3)):
        (item,) = run.summary["dispersion"][name]
        assert len(item["energies"]) == class_count
        fitted = (item["fit"]["rest_energy"]["mean"], item["fit"]["speed"]["mean"])
        assert fitted == approx((theory.get_mass(name, 0), 1), rel=1e-5)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("fermion_t_boundary", "dirichlet"),
        ("boundary_cf", 0.9),
        ("mass_normalization", "kappa"),
        ("anisotropy", 2.0),
        ("nu", 0.9),
        ("clover_csw_t", 1.0),
        ("mu", [0.01]),
        ("theta", [0, 0.5, 0]),
        ("gauge_fix", "coulomb"),
        ("link_smearing", "stout:0.1:1"),
    ],
)
def test_rejects_different_actions(run_analysis, name, value):
    write_ensemble("a", 1)
    write_ensemble("b", 1, first_index=1, **{name: value})
    stderr = run_analysis("a b", 1).stderr
    assert "different actions" in stderr and f"has {name} = " in stderr


def test_absent_attributes_equal_their_defaults(run_analysis):
    write_ensemble("a", 1, csw=1.2)
    defaults = {"anisotropy": 1.0, "nu": 1.0, "clover_csw_t": 1.2, "mu": [0.0], "theta": [0.0] * 3, "gauge_fix": "none"}
    write_ensemble("b", 1, first_index=1, csw=1.2, boundary_cf=1.0, **defaults)
    summary = run_analysis("a b").summary
    assert (summary["configuration_count"], summary["action"]["clover_csw_t"]) == (2, 1.2)
