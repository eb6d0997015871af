#!/usr/bin/env python3
"""Run a strong or weak scaling study over back ends and process grids, and sweep each back end alone.

Writes scaling.csv, sweep.csv, model.csv and scaling.png. docs/scaling.md describes the study file.
"""

from __future__ import annotations

import argparse
import csv
import json
import math
import shlex
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from environment import get_default_program, require_packages
from scaling_model import fit_cluster_model, predict_iteration
from scaling_records import Prediction, SweepPoint, Timing
from scaling_study import BACK_ENDS, Study, read_study

MODEL_GPU_COUNTS = [2**n for n in range(1, 11)]


class JobRunner:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.failure_count = 0

    def count_hosts(self, rank_count: int) -> int:
        return math.ceil(rank_count / int(self.arguments.ranks_per_host or rank_count))

    def run_job(self, rank_count: int, flags: list[Any], min_host_count: int = 1) -> dict[str, Any] | None:
        """Returns the JSON report of one job, or None if it fails."""
        host_count = max(min_host_count, self.count_hosts(rank_count))
        launcher = shlex.split(
            self.arguments.launcher.replace("{ranks}", str(rank_count)).replace("{hosts}", str(host_count))
        )
        command = [*launcher, str(self.arguments.invert), *map(str, flags), *shlex.split(self.arguments.flags)]
        print(shlex.join(command), flush=True)
        # The report goes to the output directory, which the host of rank 0 can also access.
        with tempfile.TemporaryDirectory(dir=self.arguments.output) as directory:
            path = Path(directory).resolve() / "report.json"
            if subprocess.run([*command, "--verbosity", "silent", "--report", path], check=False).returncode != 0:
                self.failure_count += 1
                return None
            report: dict[str, Any] = json.loads(path.read_text())
        return report


def time_process_grid(runner: JobRunner, study: Study, comm: str, grid: list[int]) -> Timing | None:
    size = ["--lattice", *study.lattice] if study.lattice else ["--dim", *(study.dim or [])]
    flags = [*size, "--gridsize", *grid, "--comm", comm, "--benchmark", study.iterations, *study.flags]
    report = runner.run_job(math.prod(grid), flags)
    if report is None:
        return None
    solve = report["configurations"][0]["solves"][0]
    return Timing(
        comm=comm,
        lattice="x".join(map(str, report["lattice"])),
        grid="x".join(map(str, grid)),
        ranks=math.prod(grid),
        **{f"{part}_us": time for part, time in solve["us_per_iteration"].items()},
        halo_gb_per_second=solve["halo_gb_per_second"],
        gflops=solve["gflops"],
    )


def run_sweep(runner: JobRunner, comm: str, rank_count: int, min_host_count: int = 1) -> list[SweepPoint]:
    report = runner.run_job(rank_count, ["--dim", 2, 2, 2, 2, "--comm", comm, "--comm-sweep"], min_host_count)
    if report is None:
        return []
    host_count = len({rank["host"] for rank in report["placement"]})
    return [
        SweepPoint(comm, kind, point["bytes"], point["us"], host_count)
        for kind, points in report["comm_sweep"].items()
        for point in points
    ]


def run_sweeps(runner: JobRunner, study: Study, comm: str) -> list[SweepPoint]:
    """If the study spans hosts and the first sweep does not, a second one has one rank on each of two hosts."""
    rank_count = runner.arguments.sweep_ranks
    points = run_sweep(runner, comm, rank_count)
    spans_hosts = "{hosts}" in runner.arguments.launcher and runner.count_hosts(max(map(math.prod, study.grids))) > 1
    if spans_hosts and runner.count_hosts(rank_count) == 1:
        points += run_sweep(runner, comm, 2, min_host_count=2)
    return points


def add_efficiency(timings: list[Timing]) -> None:
    """Sets each efficiency: flops per rank, relative to the fastest job with the fewest ranks."""
    base = min(timings, key=lambda timing: (timing.ranks, -timing.gflops))
    for timing in timings:
        timing.efficiency = (timing.gflops / timing.ranks) / (base.gflops / base.ranks)


def write_csv(path: Path, rows: list[Timing] | list[SweepPoint] | list[Prediction]) -> None:
    if rows:
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, asdict(rows[0]))
            writer.writeheader()
            writer.writerows(asdict(row) for row in rows)


def parse_arguments() -> tuple[argparse.Namespace, Study]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", type=Path, help="such as inputs/scaling_8.toml")
    parser.add_argument("--output", type=Path, required=True, help="a new or empty directory for the results")
    parser.add_argument("--launcher", default="mpirun -n {ranks}", help="default: '%(default)s'")
    parser.add_argument("--ranks-per-host", type=int, help="{hosts} in --launcher is {ranks} over this, rounded up")
    parser.add_argument("--invert", type=Path, default=get_default_program())
    parser.add_argument("--comms", nargs="+", type=str.lower, choices=BACK_ENDS, help="replaces the study's back ends")
    parser.add_argument("--max-ranks", type=int, help="skip larger grids")
    parser.add_argument("--sweep-ranks", type=int, default=2, help="ranks of the sweep (default: 2)")
    parser.add_argument("--flags", default="", help="more flags for every job, such as --flags='--target cpu'")
    parser.add_argument("--hardware", default="", help="the plot's label")
    arguments = parser.parse_args()
    if "{ranks}" not in arguments.launcher:
        parser.error("--launcher must contain {ranks}")
    if "{hosts}" in arguments.launcher and arguments.ranks_per_host is None:
        parser.error("{hosts} in --launcher requires --ranks-per-host")
    if arguments.ranks_per_host is not None and arguments.ranks_per_host < 1:
        parser.error(f"--ranks-per-host must be positive, but is {arguments.ranks_per_host}")
    if arguments.output.exists() and (not arguments.output.is_dir() or any(arguments.output.iterdir())):
        parser.error(f"--output {arguments.output} is not a new or empty directory")
    try:
        study = read_study(arguments.study)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {arguments.study}: {error}\n")
    if arguments.max_ranks:
        study.grids = [grid for grid in study.grids if math.prod(grid) <= arguments.max_ranks]
    if not study.grids:
        parser.error(f"--max-ranks {arguments.max_ranks} excludes every grid of {arguments.study}")
    study.comms = arguments.comms or study.comms
    return arguments, study


def main() -> int:
    arguments, study = parse_arguments()
    require_packages("matplotlib")
    from scaling_plots import save_figure

    arguments.output.mkdir(parents=True, exist_ok=True)
    runner = JobRunner(arguments)

    timings: list[Timing] = []
    points: list[SweepPoint] = []
    predictions: list[Prediction] = []
    for comm in study.comms:
        for grid in study.grids:
            if timing := time_process_grid(runner, study, comm, grid):
                timings.append(timing)
                add_efficiency(timings)
                write_csv(arguments.output / "scaling.csv", timings)
        if comm_points := run_sweeps(runner, study, comm):
            points += comm_points
            write_csv(arguments.output / "sweep.csv", points)
            cluster = fit_cluster_model(comm_points, arguments.ranks_per_host or 1)
            predictions += [predict_iteration(cluster, study.lattice, study.dim, count) for count in MODEL_GPU_COUNTS]
    write_csv(arguments.output / "model.csv", [row for row in predictions if row.grid])
    if timings:
        save_figure(timings, points, arguments.hardware, arguments.output / "scaling.png")
    return 1 if runner.failure_count or not timings else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, ValueError) as error:
        sys.exit(f"scaling.py: {error}")
