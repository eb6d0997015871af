"""The CG and BiCGStab tables of benchmark.py: the time of a 12-column point source, beside QUDA and Grid."""

import argparse
import math
import re
import shlex
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmark_runs import WILSON, format_lattice, prepare_gauge_field, run_invert, select_median
from environment import require_packages

CLOVER = "--kappa 0.133 --clover-csw 1.769"
DOUBLE = "--prec-sloppy double"
SMALL, MEDIUM, LARGE = (8, 8, 8, 8), (16, 16, 16, 16), (32, 32, 32, 64)


@dataclass(frozen=True)
class Case:
    name: str
    lattice: tuple[int, ...]
    rhs_count: int | None  # right-hand sides solved together; None for the default
    flags: str
    quda_time: float | None = None  # QUDA 9521952 on an H100 80GB HBM3 with its best settings, in the unit of the row
    rank_count: int = 1
    method: str = "cg"

    @property
    def is_per_propagator(self) -> bool:
        """Whether the row is in milliseconds per propagator, rather than microseconds per iteration and column."""
        return self.method == "bicgstab"

    @property
    def label(self) -> str:
        columns = f", {self.rhs_count} column{'s' if self.rhs_count > 1 else ''}" if self.rhs_count else ""
        return f"{self.name}, {format_lattice(self.lattice)}{columns}"


CASES = {
    "cuda": [
        Case("CG", SMALL, 1, WILSON, 68.6),
        Case("CG", SMALL, 12, WILSON, 15.4),
        Case("CG", MEDIUM, 1, WILSON, 72.5),
        Case("CG", MEDIUM, 12, WILSON, 29.0),
        Case("CG", LARGE, 1, WILSON, 815),
        Case("CG", LARGE, 12, WILSON, 672),
        Case("double CG", LARGE, 1, f"{WILSON} {DOUBLE}", 2843),
        Case("clover CG", MEDIUM, 1, CLOVER, 89.3),
        Case("clover CG", MEDIUM, 12, CLOVER, 38.0),
        Case("clover CG", LARGE, 1, CLOVER, 1117),
        Case("CG, partition 15, direct", SMALL, 1, f"{WILSON} --partition 15", 385),
        Case("CG, partition 15, direct", MEDIUM, 1, f"{WILSON} --partition 15", 586),
        Case("CG, partition 15, direct", LARGE, 1, f"{WILSON} --partition 15", 5208),
        Case("CG, partition 15, p2p", SMALL, 1, f"{WILSON} --partition 15 --comm p2p", 385),
        Case("CG, partition 15, p2p", MEDIUM, 1, f"{WILSON} --partition 15 --comm p2p", 586),
        Case("whole propagator in ms", MEDIUM, None, WILSON, 115, method="bicgstab"),
        Case("whole propagator in ms", LARGE, None, WILSON, 3480, method="bicgstab"),
    ],
    "shared-gpu": [
        Case(f"CG, two ranks, {comm}", lattice, 1, f"{WILSON} --comm {comm}", rank_count=2)
        for lattice in (SMALL, MEDIUM)
        for comm in ("direct", "p2p", "rma")
    ],
    "cpu": [
        Case("CG", SMALL, 1, WILSON),
        Case("CG", SMALL, 12, WILSON),
        Case("CG", MEDIUM, 1, WILSON),
        Case("CG", MEDIUM, 12, WILSON),
        Case("double CG", MEDIUM, 1, f"{WILSON} {DOUBLE}"),
    ],
}


@dataclass
class Row:
    case: str
    iterations: float  # per column
    time: float
    peer_time: float | None
    share_of_bandwidth: float | None


def compute_min_bytes(case: Case, precision: str, batch_size: int) -> float:
    """Per iteration and column, without reuse between kernels: four Dslash with 12-real links, and vector updates."""
    real_bytes, scale_bytes = {"half": (2, 4), "single": (4, 0), "double": (8, 0)}[precision]
    matrix_bytes = 8 * 12 * real_bytes + (2 * (36 * real_bytes + scale_bytes) if CLOVER in case.flags else 0)
    spinor_count = 10 if case.is_per_propagator else 13
    return (
        math.prod(case.lattice) / 2 * (4 * matrix_bytes / batch_size + spinor_count * (24 * real_bytes + scale_bytes))
    )


def time_grid_library(case: Case, field: Path, arguments: argparse.Namespace) -> float:
    """Grid's fastest time on the same field, with threads or with ranks."""
    import h5py  # only this comparison needs it

    kind = "double" if DOUBLE in case.flags else "mixed"
    times: list[float] = []
    with tempfile.NamedTemporaryFile() as links, h5py.File(field) as file:
        file["gauge"][...].tofile(links.name)
        lattice = ".".join(map(str, case.lattice))
        for rank_count in (1, arguments.cores):
            command = shlex.split(arguments.launcher) + [str(rank_count)] if rank_count > 1 else []
            command += [arguments.grid_timing, links.name, WILSON.split()[1], "--grid", lattice, "--dslash-unroll"]
            command += ["--mpi", f"1.1.1.{rank_count}", "--threads", str(arguments.cores // rank_count)]
            output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            times += map(float, re.findall(rf"GRID {kind} .* (\S+) us/iter", output))
    if not times:
        raise ValueError(f"{arguments.grid_timing} printed no line 'GRID {kind} ... TIME us/iter'")
    return min(times)


def measure_case(case: Case, arguments: argparse.Namespace) -> Row:
    field = prepare_gauge_field(case.lattice, arguments)
    flags = case.flags.split() + (["--nsrc-tile", str(case.rhs_count)] if case.rhs_count else [])
    solves, grid_times = [], []
    for _ in range(arguments.repeats):  # interleaved, so that changes in system load affect both programs
        report = run_invert(field, case.method, flags, arguments, case.rank_count)
        solves.append(report["configurations"][0]["solves"][0])
        if arguments.grid_timing:
            grid_times.append(time_grid_library(case, field, arguments))
    solve = select_median(solves, lambda solve: solve["seconds"])
    us = solve["us_per_iteration"]["total"]
    gb_per_second = 1e-3 * compute_min_bytes(case, solve["prec_sloppy"], report["nsrc_tile"]) / us
    return Row(
        case.label,
        sum(solve["iterations"]) / len(solve["iterations"]),
        1e3 * solve["seconds"] if case.is_per_propagator else us,
        statistics.median_low(grid_times) if grid_times else case.quda_time,
        gb_per_second / arguments.bandwidth if arguments.bandwidth else None,
    )


def require_table_packages(arguments: argparse.Namespace) -> None:
    if arguments.grid_timing:
        require_packages("h5py")


def list_column_titles(arguments: argparse.Namespace) -> list[str]:
    return ["case", "iterations", "invert", "Grid" if arguments.table == "cpu" else "QUDA", "ratio", "of the bandwidth"]


def format_cells(row: Row) -> list[str]:
    comparison = [f"{row.peer_time:.5g}", f"{row.peer_time / row.time:.2f}"] if row.peer_time else ["", ""]
    bandwidth_fraction = f"{row.share_of_bandwidth:.0%}" if row.share_of_bandwidth else ""
    return [row.case, f"{row.iterations:.0f}", f"{row.time:.4g}", *comparison, bandwidth_fraction]
