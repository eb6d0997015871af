"""The gauge fields and the runs of invert that the tables of benchmark.py share."""

import argparse
import json
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

WILSON = "--kappa 0.155"
Run = TypeVar("Run")


def format_lattice(lattice: tuple[int, ...]) -> str:
    x, y, z, t = lattice
    return f"{x}^4" if x == y == z == t else f"{x}^3x{t}" if x == y == z else f"{x}x{y}x{z}x{t}"


def select_median(runs: list[Run], get_seconds: Callable[[Run], float]) -> Run:
    """Of an even number of runs, returns the faster of the middle two."""
    return sorted(runs, key=get_seconds)[(len(runs) - 1) // 2]


def get_target(arguments: argparse.Namespace) -> str:
    return "cpu" if arguments.table.startswith("cpu") else "cuda"


def prepare_gauge_field(lattice: tuple[int, ...], arguments: argparse.Namespace) -> Path:
    """Returns the path of the quenched beta = 6.0 field of this size, and generates it if it is missing."""
    path: Path = arguments.fields / f"b6.0_{'x'.join(map(str, lattice))}.h5"
    if not path.exists():
        command = [arguments.invert, "--lattice", *map(str, lattice), "--beta", "6.0", "--save-gauge", path]
        subprocess.run([*command, "--target", get_target(arguments), "--verbosity", "silent"], check=True)
    return path


def run_invert(
    field: Path, method: str, flags: list[str], arguments: argparse.Namespace, rank_count: int = 1
) -> dict[str, Any]:
    """Returns the JSON report of one run. An --inv-type in --flags replaces `method`."""
    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory) / "report.json"
        command = shlex.split(arguments.launcher) + [str(rank_count)] if rank_count > 1 else []
        command += [arguments.invert, "--load-gauge", str(field), *flags, *shlex.split(arguments.flags)]
        command += [] if "--inv-type" in arguments.flags else ["--inv-type", method]
        command += ["--target", get_target(arguments)]
        subprocess.run([*command, "--report", report, "--verbosity", "silent"], check=True)
        content: dict[str, Any] = json.loads(report.read_text())
    return content
