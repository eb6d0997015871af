"""Masses, momenta, channels and error bounds, on synthetic results with known answers."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from support import (
    NUCLEON_MASS,
    PCAC_MASS,
    PION_MASS,
    PNG_SIGNATURE,
    TIME_EXTENT,
    VECTOR_MASS,
    write_ensemble,
    write_result,
)

TIMES = np.arange(TIME_EXTENT)


def compute_cosh(mass):
    return np.cosh(mass * (TIMES - TIME_EXTENT / 2))


def test_recovers_masses_and_critical_kappa_at_rest_by_default(run_analysis):
    write_ensemble("out", kappas=(0.15, 0.155), momenta=((1, 0, 0), (0, 0, 0)))
    summary = run_analysis("out").summary
    masses = {name: estimate["mean"][0] for name, estimate in summary["mass"].items()}
    assert masses == approx({"pion": PION_MASS, "vector": VECTOR_MASS, "nucleon": NUCLEON_MASS, "pcac": PCAC_MASS})
    assert [summary["critical_kappa"][name]["mean"] for name in ("pion", "pcac")] == approx([0.16, 0.16])
    assert (summary["quantity"], summary["window"], summary["kappa"]) == ("mass", [4, 7], [0.15, 0.155])


@pytest.mark.parametrize("option", ["", "--momentum -1,0,0", "--momentum=-1,0,0", "--mom '-1, 0, +0'"])
def test_reports_energies_at_nonzero_momentum(run_analysis, option):
    write_ensemble("out", kappas=(0.15, 0.155), momenta=((-1, 0, 0), (1, 1, 0)))
    run = run_analysis(f"out {option}")
    assert "momentum -1,0,0; energies" in run.stdout
    assert not any(term in run.stdout for term in ("mass", "pcac", "critical"))
    assert run.summary["mass"]["pion"]["mean"][0] == approx(PION_MASS + 0.1)
    assert (run.summary["quantity"], run.summary["momentum"]) == ("energy", [-1, 0, 0])
    assert "pcac" not in run.summary["mass"] and "critical_kappa" not in run.summary


@pytest.mark.parametrize(
    ("source", "expected"),
    [("z2:0", {"pion", "vector", "pcac"}), ("wall:0", {"pion", "vector", "nucleon", "pcac"})],
)
def test_omits_channels_with_zero_expectation(run_analysis, source, expected):
    write_ensemble("out", source=source, momenta=((1, 0, 0), (0, 0, 0)))
    summary = run_analysis("out").summary
    assert set(summary["mass"]) == set(summary["effective_mass"]) == expected
    assert ("nucleon" in summary["correlator"]) == ("nucleon" in expected)
    assert "expectation value zero at momentum 1,0,0" in run_analysis("out --momentum 1,0,0", 1).stderr


def test_pcac_fields_are_null_without_point_sink(run_analysis):
    write_ensemble("out", sinks=("gauss:1.0:2",), kappas=(0.15, 0.155))
    summary = run_analysis("out --sink gauss:1:2").summary
    assert summary["mass"]["pion"]["mean"][0] == approx(PION_MASS)
    assert summary["mass"]["pcac"]["mean"] == [None, None]
    assert summary["critical_kappa"]["pcac"]["mean"] is None
    assert summary["correlator"]["axial"]["error"] == [[None] * TIME_EXTENT] * 2


def test_excludes_slices_below_stored_error_bound(run_analysis):
    pion = compute_cosh(PION_MASS)
    pion[7:10] = [0.3, 0.2, 0.1]
    write_ensemble("out", pion=pion, error_bound=np.where(abs(TIMES - 8) <= 1, 0.5, 0))
    run = run_analysis("out")
    assert run.summary["unresolved_slices"]["pion"] == [[7, 8, 9]]
    assert run.summary["correlator"]["pion"]["mean"][0][6:9] == [approx(pion[6]), None, None]
    assert run.summary["mass"]["pion"]["mean"] == approx([PION_MASS])
    assert "pion, kappa 0.15: t = 7-9 left out" in run.stdout


def test_derives_error_bounds_from_tolerance(run_analysis):
    write_ensemble("out", tol=3e-5)
    unresolved = run_analysis("out --plot out.png").summary["unresolved_slices"]
    pion, vector = (2 * np.exp(-mass * TIME_EXTENT / 2) * compute_cosh(mass) for mass in (PION_MASS, VECTOR_MASS))
    assert unresolved["pion"] == [[]]
    assert unresolved["vector"] == [TIMES[vector < 0.3 * pion].tolist()] == [[6, 7, 8, 9, 10]]
    assert unresolved["nucleon"] == [TIMES[np.exp(-NUCLEON_MASS * TIMES) < 1.5 * 0.3 * pion**1.5].tolist()]
    assert Path("out.png").read_bytes().startswith(PNG_SIGNATURE)


def test_compares_error_bound_with_mean_not_with_single_configurations(run_analysis):
    for index, amplitude in enumerate([0.01, 1, 1.99]):
        write_result("out", index, pion=amplitude * compute_cosh(PION_MASS), error_bound=0.5)
    summary = run_analysis("out").summary
    assert summary["correlator"]["pion"]["mean"][0] == approx(compute_cosh(PION_MASS))


def test_reports_no_mass_if_every_slice_is_unresolved(run_analysis):
    write_ensemble("out", error_bound=1e3, kappas=(0.15, 0.155))
    run = run_analysis("out --plot out.png")
    assert run.summary["mass"]["pion"]["mean"] == [None, None]
    assert "critical kappa from the pion mass: n/a" in run.stdout


def test_reports_undefined_effective_mass_in_window(run_analysis):
    write_ensemble("out", pion=np.where(abs(TIMES - 8) == 3, 1e-3, compute_cosh(PION_MASS)))
    run = run_analysis("out --window 5 7")
    assert "pion, kappa 0.15: the effective mass is undefined (NaN) at t = 5 in the window" in run.stdout
    assert run.summary["mass"]["pion"]["mean"] == approx([PION_MASS])


@pytest.mark.parametrize("excited_amplitude", [0, 0.05])
def test_reports_slope_only_for_excited_state(run_analysis, excited_amplitude):
    random = np.random.default_rng(1)
    for index in range(20):
        pion = compute_cosh(PION_MASS) + excited_amplitude * compute_cosh(1.2)
        write_result("out", index, pion=pion * random.normal(1, 0.002, TIME_EXTENT))
    stdout = run_analysis("out").stdout
    assert ("pion, kappa 0.15: the effective mass has a slope" in stdout) == (excited_amplitude > 0)
    assert "vector, kappa" not in stdout


def test_mass_error_is_standard_error_of_fluctuating_masses(run_analysis):
    masses = PION_MASS + 1e-5 * np.array([-1, 0.5, 2, -1.5])
    for index, mass in enumerate(masses):
        write_result("out", index, pion=compute_cosh(mass))
    summary = run_analysis("out").summary
    assert summary["mass"]["pion"]["error"] == approx([masses.std(ddof=1) / 2], rel=1e-3)


def test_rejects_window_outside_half_lattice(run_analysis):
    write_ensemble("out")
    assert "--window must lie within 0 7" in run_analysis("out --window 4 8", 1).stderr


def test_json_output_does_not_replace_another_file(run_analysis, tmp_path):
    write_ensemble("out")
    (tmp_path / "cfg.2").write_bytes(b"\x89HDF")
    with pytest.raises(SystemExit, match="2"):
        run_analysis("out --json cfg.2")
    assert (tmp_path / "cfg.2").read_bytes() == b"\x89HDF"
