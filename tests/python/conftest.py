"""Fixtures that run invert and the analysis in a temporary working directory."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from analysis import command_line, plots


@dataclass
class AnalysisRun:
    stdout: str
    stderr: str
    summary: dict | None


@pytest.fixture(autouse=True)
def change_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def invert_program(pytestconfig):
    if not os.environ.get("INVERT_PROGRAM"):
        pytest.skip("INVERT_PROGRAM does not name the invert binary")
    return pytestconfig.invocation_params.dir / os.environ["INVERT_PROGRAM"]


@pytest.fixture(scope="session")
def run_invert(invert_program):
    def run_program(arguments, directory=".", expected_exit_code=0):
        command = [invert_program, *shlex.split(arguments), "--target", "cpu"]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        process = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True, timeout=120)
        assert process.returncode == expected_exit_code, process.stderr

    return run_program


@pytest.fixture
def run_analysis(capsys, monkeypatch):
    """Runs analyse.py in this process. The figure takes most of the time, so it is drawn only for --plot."""

    def run_main(arguments, expected_exit_code=0):
        summary_path = Path("summary.json")
        summary_path.unlink(missing_ok=True)
        with monkeypatch.context() as patch:
            if "--plot" not in arguments:
                patch.setattr(plots, "save_figure", lambda *_: None)
            exit_code = command_line.main([*shlex.split(arguments), "--json", str(summary_path)])
        stdout, stderr = capsys.readouterr()
        assert exit_code == expected_exit_code, stderr
        return AnalysisRun(stdout, stderr, json.loads(summary_path.read_text()) if exit_code == 0 else None)

    return run_main
