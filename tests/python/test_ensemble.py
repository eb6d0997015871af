"""Which results are averaged: selection, repeated fields, failed tasks, mixed ensembles and damaged files."""

import h5py
import numpy as np
import pytest
from pytest import approx

from analysis.plaquettes import find_ensemble_boundaries
from support import generate_ar1, get_pion_amplitude, write_ensemble, write_result

VOLUME = 4**3 * 16
# Mean and standard deviation on 4^3x16, by beta.
PLAQUETTES = {5.7: (0.559, 0.006), 6.0: (0.595, 0.004), 6.4: (0.631, 0.0033)}


@pytest.mark.parametrize("count", [2, 3, 5, 12, 100, 2000])
@pytest.mark.parametrize("tau_int", [0.5, 20])
def test_accepts_single_ensemble(count, tau_int):
    mean, deviation = PLAQUETTES[5.7]
    chains = (mean + deviation * generate_ar1(count, tau_int, seed) for seed in range(100))
    assert [chain for chain in chains if find_ensemble_boundaries(np.sort(chain), VOLUME)] == []


@pytest.mark.parametrize("counts", [(1, 0, 1), (6, 0, 6), (11, 0, 1), (1, 0, 11), (500, 0, 1), (20, 20, 20)])
def test_finds_boundaries_between_ensembles(counts):
    random = np.random.default_rng(1)
    groups = [random.normal(*moments, count) for moments, count in zip(PLAQUETTES.values(), counts, strict=True)]
    expected = sorted(set(np.cumsum(counts[:-1])))
    assert find_ensemble_boundaries(np.sort(np.concatenate(groups)), VOLUME) == expected


def test_rejects_plaquette_outlier_unless_overridden(run_analysis):
    write_ensemble("out", 5)
    path = write_result("out", 5, plaquette=0.631)
    assert f"1 of 6 configurations\n    {path}\n" in run_analysis("out", 1).stderr
    assert run_analysis("out --allow-mixed-ensembles").summary["configuration_count"] == 6


def test_rejects_different_parameters(run_analysis):
    write_ensemble("a")
    write_ensemble("b", first_index=3, tol=1e-8)
    assert "has tol = 1e-08" in run_analysis("a b", 1).stderr


def test_rejects_missing_directory(run_analysis):
    write_ensemble("a")
    assert "b is not a directory" in run_analysis("a b", 1).stderr


def test_selects_sources_by_value(run_analysis):
    for source in ("gauss:0,0,0,0:1.0:2", "gauss:0,0,0,8:1.0:2", "gauss:0,0,0,0:2.5:9", "z2:0", "z2:0:1"):
        write_ensemble("[1]", 2, source=source)
    for source, expected in {"gauss:1:2": 4, "gauss:0,0,0,8:1.00:2": 2, "Z2": 4, "z2:0:0": 2}.items():
        assert run_analysis(f"[1] --source {source}").summary["measurement_count"] == expected
    assert "choose --source among gauss:1.0:2, gauss:2.5:9, z2" in run_analysis("[1]", 1).stderr


@pytest.mark.parametrize(
    "option", ["--source gauss:1", "--sink smeared", "--momentum 1,0", "--bin 0", "--ca nan", "--za 0", "--states 3"]
)
def test_rejects_invalid_option_value(run_analysis, capsys, option):
    with pytest.raises(SystemExit, match="2"):
        run_analysis(f"out {option}")
    assert option.split()[0] in capsys.readouterr().err.splitlines()[-1]


def test_rejects_failed_tasks_of_selected_source_only(run_analysis):
    paths = write_ensemble("out", 4, source="z2:0")
    paths[0].with_suffix(".failed").write_text("stale\n")
    paths[1].with_name("point_0_0_0_0.failed").write_text("another kind\n")
    assert run_analysis("out").summary["failed_tasks"] == []

    failed = paths[2].with_name("z2_8.failed")
    failed.write_text("iteration limit\n")
    assert run_analysis("out --source z2:0").summary["failed_tasks"] == []
    assert f"{failed}: iteration limit" in run_analysis("out", 1).stderr
    run = run_analysis("out --ignore-failed")
    assert run.summary["failed_tasks"] == [str(failed)]
    assert str(failed) in run.stdout
    assert "another kind" in run_analysis("out --source point", 1).stderr


@pytest.mark.parametrize(("source", "expected_count"), [("point:0,0,0,0", 3), ("wall:0", 3), ("z2:0", 6)])
def test_seeds_are_distinct_measurements_only_for_noise(run_analysis, source, expected_count):
    for index in range(3):
        write_result("seed1", index, source=source)
        write_result("seed2", index, source=source, seed=2, amplitude=2 if source == "z2:0" else 1)
    summary = run_analysis("seed1 seed2 ./seed1").summary
    assert (summary["configuration_count"], summary["measurement_count"]) == (3, expected_count)
    assert get_pion_amplitude(summary) == approx(1.5 if source == "z2:0" else 1)


def test_counts_gauge_transformed_copy_once(run_analysis):
    write_ensemble("out")
    write_result("out", 0, name="landau.0", gauge_checksum=99, link_trace=0.86)
    assert run_analysis("out").summary["chains"] == [["cfg.0", "cfg.1", "cfg.2"]]


def test_keeps_distinct_fields_with_equal_plaquettes(run_analysis):
    write_ensemble("out", plaquette=0.557)
    assert run_analysis("out").summary["configuration_count"] == 3


def test_names_every_damaged_file(run_analysis):
    paths = write_ensemble("out", 5)
    with h5py.File(paths[0], "r+") as file:
        file["nucleon"][...] = 0
    paths[1].write_bytes(paths[1].read_bytes()[:1000])
    write_result("out", 2, amplitude=np.nan)
    lines = run_analysis("out", 1).stderr.splitlines()
    assert len(lines) == 4
    assert f"{paths[0]}: damaged: checksum mismatch in dataset nucleon" in lines[0]
    assert f"{paths[1]}: damaged" in lines[1]
    assert f"{paths[2]}: damaged: the pion correlator is not finite" in lines[2]


def test_rejects_newer_format_version(run_analysis):
    write_ensemble("out", invert_format_version=2)
    assert "needs a newer version" in run_analysis("out", 1).stderr
