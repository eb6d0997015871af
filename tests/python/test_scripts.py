"""Study files, tables and usage errors of scaling.py and benchmark.py, and how the scripts find their packages."""

import json
import os
import shutil
import subprocess
import tomllib
import venv
from pathlib import Path

import pytest

import benchmark_multigrid
from analysis.channels import find_vanishing_channels
from analysis.selection import parse_source
from scaling_study import read_study
from support import ROOT_DIRECTORY, run_script

VALID_STUDY = "lattice = [8, 8, 8, 8]\ngrids = [[1, 1, 1, 1]]\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (VALID_STUDY + "iteration = 5", "unknown key 'iteration'; did you mean 'iterations'?"),
        (VALID_STUDY.replace("grids", "Gridsize"), "did you mean 'grids'?"),
        (VALID_STUDY + "iterations = '5'", "key 'iterations' must be a positive integer"),
        (VALID_STUDY + "iterations = true", "key 'iterations' must be a positive integer"),
        (VALID_STUDY + "comms = ['driect']", "key 'comms' must be a list of back ends among direct"),
        (VALID_STUDY + "flags = '--nsrc 1'", "key 'flags' must be a list"),
        (VALID_STUDY + "dim = [4, 4, 4, 4]", "either the key 'lattice'"),
        (VALID_STUDY + "iterations: 5", "line 3"),
        ("lattice = [8, 8, 8, 8]", "missing key 'grids'"),
        ("lattice = [8, 8, 8, 8]\ngrids = [1, 1, 1, 1]", "key 'grids' must be a list of grids"),
        ("grids = [[1, 1, 1, 1]]", "either the key 'lattice'"),
    ],
)
def test_invalid_study_is_one_line_usage_error(text, expected):
    Path("study.toml").write_text(text)
    process = run_script("scaling.py", "study.toml", "--output", "out")
    assert (process.returncode, process.stderr.count("\n")) == (2, 1)
    assert expected in process.stderr
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("--launcher=srun -n {ranks} -N {hosts}", "{hosts} in --launcher requires --ranks-per-host"),
        ("--ranks-per-host=0", "--ranks-per-host must be positive, but is 0"),
    ],
)
def test_scaling_rejects_invalid_ranks_per_host(option, expected):
    Path("study.toml").write_text(VALID_STUDY)
    process = run_script("scaling.py", "study.toml", "--output", "out", option)
    assert process.returncode == 2 and expected in process.stderr


def test_bind_rank_rejects_local_rank_without_list_entry():
    command = [ROOT_DIRECTORY / "scripts/bind_rank.sh", "true"]
    process = subprocess.run(command, env=os.environ | {"SLURM_LOCALID": "4"}, capture_output=True, text=True)
    assert process.returncode == 2 and "the list gpus has no entry for local rank 4" in process.stderr


@pytest.mark.parametrize("extent", [8, 16])
def test_reads_shipped_study_with_bom_and_crlf(extent):
    text = (ROOT_DIRECTORY / f"inputs/scaling_{extent}.toml").read_text()
    Path("study.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert read_study(Path("study.toml")).lattice == [extent] * 4


@pytest.mark.parametrize(
    ("option", "expected_exit_code", "expected"),
    [
        ("--only=(", 2, "is not a regular expression"),
        ("--only=GC", 2, "matches none of"),
        ("--repeats=0", 2, "--repeats must be positive"),
        ("--invert=./missing", 1, "./missing"),
    ],
)
def test_benchmark_reports_invalid_option_without_traceback(option, expected_exit_code, expected):
    process = run_script("benchmark.py", "cpu", option)
    assert process.returncode == expected_exit_code
    assert expected in process.stderr and "Traceback" not in process.stderr


@pytest.mark.parametrize(("table", "expected_flags"), [("cpu", "--inv-type cg"), ("cpu-mg", "--inv-type mg")])
def test_benchmark_states_the_method(table, expected_flags):
    Path("invert").write_text('#!/bin/sh\necho "$@" >>commands\ncase "$*" in *--report*) exit 1; esac\n')
    Path("invert").chmod(0o755)
    assert run_script("benchmark.py", table, "--invert=./invert").returncode == 1
    assert expected_flags in Path("commands").read_text()


def test_multigrid_row_describes_first_and_further_propagator(run_invert):
    run_invert("--lattice 4 4 4 8 --inv-type mg --source point:0,0,0,0 point:2,2,2,4 --report report.json")
    report = json.loads(Path("report.json").read_text())
    first, second = report["configurations"][0]["solves"]
    row = benchmark_multigrid.make_row(benchmark_multigrid.Case("small", (4, 4, 4, 8), ""), report)
    assert row.first_seconds == first["setup_seconds"] + first["seconds"]
    assert row.further_seconds == second["seconds"]
    assert sum(row.level_shares) == pytest.approx(1)
    assert benchmark_multigrid.format_cells(row)[:2] == ["small, 4^3x8", "mg"]


def test_clover_benchmark_smears_the_links(run_invert):
    run_invert(f"--lattice 4 4 4 4 --unit-gauge {benchmark_multigrid.LIGHT_CLOVER} --report report.json")
    assert json.loads(Path("report.json").read_text())["link_smearing"] == "stout:0.1:6"


def test_production_input_requests_no_vanishing_channel():
    values = tomllib.loads((ROOT_DIRECTORY / "inputs/production.toml").read_text())
    vanishing = {
        find_vanishing_channels(parse_source(source).shape, at_rest=not any(momentum))
        for source in values["source"]
        for momentum in values["momentum"]
    }
    assert vanishing == {()}


def test_installed_script_names_pip_command_for_missing_packages():
    directory = shutil.copytree(ROOT_DIRECTORY / "scripts", Path("share/invert/scripts").resolve())
    process = run_script("analyse.py", "results", script_directory=directory, interpreter_flags=["-S"])
    assert (process.returncode, process.stderr.count("\n")) == (1, 1)
    assert "pyerrors" in process.stderr and f"pip install -r {directory}/requirements.txt" in process.stderr


def test_script_restarts_in_virtual_environment_of_checkout():
    """The calling interpreter has all packages, so the error shows that the script ran in the empty environment."""
    directory = shutil.copytree(ROOT_DIRECTORY / "scripts", Path("scripts"))
    Path("CMakeLists.txt").touch()
    venv.create("build/venv", symlinks=True)
    process = run_script("analyse.py", "results", script_directory=directory)
    assert process.returncode == 1
    assert "missing Python packages" in process.stderr and "install_python_packages.sh" in process.stderr
