"""The analysis of results that invert wrote."""

import json
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from pytest import approx

from support import PNG_SIGNATURE, ROOT_DIRECTORY, get_fitted, run_script

GENERATE = "--lattice 4 4 4 8 --sweeps 95 --skip 5 --configs 3"
FREE_FIELDS = "--lattice 2 2 2 48 --beta 1e5 --sweeps 1 --configs 2 --output out"


@pytest.fixture(scope="module")
def gauge_directory(run_invert, tmp_path_factory):
    directory = tmp_path_factory.mktemp("gauge")
    for beta in (5.7, 6.4):
        run_invert(f"{GENERATE} --beta {beta} --save-gauge 'b{beta}_{{}}.h5'", directory)
    return directory


@pytest.fixture
def released_results():
    return shutil.copytree(ROOT_DIRECTORY / "tests/format_1/results", Path("results"))


def test_finds_free_masses_and_standard_error(run_invert, run_analysis):
    """At beta 1e5 the links are free, so a hadron consists of quarks of energy log(1 + m)."""
    run_invert(
        "--lattice 2 2 2 48 --beta 1e5 --sweeps 1 --configs 3 --mass 0.3 0.4 --source wall:0 --output out "
        "--report report.json"
    )
    summary = run_analysis("out --window 8 12").summary
    energies = np.log([1.3, 1.4])
    for name, quark_count in (("pion", 2), ("vector", 2), ("nucleon", 3)):
        assert summary["mass"][name]["mean"] == approx(quark_count * energies, abs=1e-3)
    assert summary["mass"]["pcac"]["mean"] == approx(np.sinh(2 * energies) / 2, abs=1e-3)

    configurations = json.loads(Path("report.json").read_text())["configurations"]
    values = [configuration["solves"][0]["pion"][24] for configuration in configurations]
    assert summary["correlator"]["pion"]["error"][0][24] == approx(np.std(values, ddof=1) / np.sqrt(3), rel=1e-6, abs=0)
    assert "--sink must be one of point" in run_analysis("out --sink gauss:1.0:2", 1).stderr


@pytest.mark.parametrize(
    "options", ["--source point:1,0,0,5", "--source gauss:0,0,0,0:0.5:2 --mass-normalization kappa"]
)
def test_finds_free_decay_constants_of_unequal_masses(run_invert, run_analysis, options):
    """Free quarks at rest have the propagator (1 + g_t) / 2 (1 + m)^-(t + 1) / V_3."""
    run_invert(f"{FREE_FIELDS} --mass 0.3 0.4 {options}")
    summary = run_analysis("out --window 10 14").summary
    products = {(0, 0): 1.3 * 1.3, (1, 1): 1.4 * 1.4, (0, 1): 1.3 * 1.4}
    assert get_fitted(summary, "pion") == approx({pair: np.log(item) for pair, item in products.items()}, rel=2e-3)
    assert get_fitted(summary, "nucleon")[1, 0] == approx(np.log(1.4**2 * 1.3), rel=2e-3)
    expected = {pair: np.sqrt(2 / np.log(item) * 6 / (8 * item)) for pair, item in products.items()}
    assert get_fitted(summary, "decay_constant") == approx(expected, rel=5e-3)


@pytest.mark.parametrize(("boundary", "source_slice"), [("dirichlet", 0), ("dirichlet", 30), ("open", 46)])
def test_finds_free_masses_between_boundaries(run_invert, run_analysis, boundary, source_slice):
    run_invert(f"{FREE_FIELDS} --mass 0.3 --fermion-t-boundary {boundary} --source point:0,0,0,{source_slice}")
    summary = run_analysis("out").summary
    energy = np.log(1.3)
    expected = {"pion": 2 * energy, "vector": 2 * energy, "nucleon": 3 * energy, "pcac": np.sinh(2 * energy) / 2}
    assert {name: get_fitted(summary, name)[0, 0] for name in expected} == approx(expected, rel=2e-3)
    assert get_fitted(summary, "nucleon", "amplitude")[0, 0] > 0
    assert get_fitted(summary, "decay_constant")[0, 0] == approx(np.sqrt(6 / (8 * 1.3**2 * energy)), rel=5e-3)


def test_finds_free_twisted_masses(run_invert, run_analysis):
    """The Ward identity of the vector current makes the decay constant that of untwisted quarks, up to O(a^2)."""
    run_invert(f"{FREE_FIELDS} --mass 0 0 --mu 0.25 -0.25 --fermion-t-boundary dirichlet --source point:0,0,0,0")
    summary = run_analysis("out").summary
    energy = np.arccosh(1 + 0.25**2 / 2)
    expected = {"pion": 2 * energy, "vector": 2 * energy, "nucleon": 3 * energy}
    assert {name: summary["mass"][name]["mean"][0] for name in expected} == approx(expected, rel=2e-3)
    assert get_fitted(summary, "decay_constant")[0, 0] == approx(np.sqrt(6 / (8 * energy)), rel=0.05)


def test_nucleon_is_independent_of_time_boundary(run_invert, run_analysis, gauge_directory):
    correlators = []
    for boundary in ("periodic", "anti-periodic"):
        options = f"--mass 0.3 --source point:0,0,0,6 --fermion-t-boundary {boundary} --output {boundary}"
        run_invert(f"--load-gauge '{gauge_directory}/b5.7_*' {options}")
        correlators.append(run_analysis(boundary).summary["correlator"]["nucleon"]["mean"][0][:3])
    assert min(correlators[0]) > 0
    assert correlators[0] == approx(correlators[1], rel=0.01)


def test_rejects_two_couplings(run_invert, run_analysis, gauge_directory):
    run_invert(f"--load-gauge '{gauge_directory}/*.h5' --mass 0.3 --output out")
    stderr = run_analysis("out", 1).stderr
    assert re.findall(r"out/b(\d\.\d)_", stderr) == ["5.7"] * 3 + ["6.4"] * 3


def test_names_failed_solve(run_invert, run_analysis, gauge_directory):
    run_invert(f"--load-gauge '{gauge_directory}/b5.7_10*' --mass 0.3 --output out")
    run_invert(f"--load-gauge '{gauge_directory}/b5.7_*' --mass 0.3 --output out --niter 2", expected_exit_code=1)
    assert re.search(r"1 of 3 tasks failed.*\n +out/b5.7_95.*\.failed", run_analysis("out", 1).stderr)
    assert run_analysis("out --ignore-failed").summary["configuration_count"] == 2


def test_counts_single_precision_copy_once(run_invert, run_analysis, gauge_directory):
    with h5py.File(gauge_directory / "b5.7_95.h5") as original, h5py.File("single.h5", "w") as copy:
        copy["gauge"] = original["gauge"][...].astype(np.complex64)
    run_invert(f"--load-gauge '{gauge_directory}/b5.7_*' single.h5 --mass 0.3 --source point:0,0,0,0 z2:0 --output out")
    for source, expected_count in (("point", 3), ("z2", 4)):
        summary = run_analysis(f"out --source {source}").summary
        assert (summary["configuration_count"], summary["measurement_count"]) == (3, expected_count)


def test_separates_replicas_with_equal_relative_paths(run_invert, run_analysis):
    for seed in (1, 2):
        Path(f"replica{seed}").mkdir()
        run_invert(f"{GENERATE} --beta 5.7 --seed {seed} --save-gauge 'cfg{{}}.h5'", f"replica{seed}")
        run_invert("--load-gauge 'cfg*.h5' --mass 0.3 --output ../out", f"replica{seed}")
    assert run_analysis("out").summary["chains"] == [["cfg95.h5", "cfg100.h5", "cfg105.h5"]] * 2


def test_script_analyses_format_version_1(released_results):
    process = run_script("analyse.py", released_results, "--source", "gauss:1:2")
    assert process.returncode == 0, process.stderr
    assert "2 configurations" in process.stdout and "autocorrelation could not be estimated" in process.stdout
    assert (released_results / "correlators.png").read_bytes().startswith(PNG_SIGNATURE)


def test_reports_file_on_which_hdf5_hangs(released_results):
    path = min(released_results.glob("*/*.h5"))
    contents = bytearray(path.read_bytes())
    contents[7 * 512 : 8 * 512] = bytes(512)
    path.write_bytes(contents)
    process = run_script("analyse.py", released_results)
    assert process.returncode == 1
    assert re.findall(r"(\S+): damaged", process.stderr) == [str(path)]
