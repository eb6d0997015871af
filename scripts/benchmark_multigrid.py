"""The multigrid tables of benchmark.py: seconds for the set-up and for 12-column point-source propagators."""

import argparse
import math
from dataclasses import dataclass
from typing import Any

from benchmark_runs import WILSON, format_lattice, prepare_gauge_field, run_invert, select_median

LIGHT_WILSON = "--kappa 0.1566"
SMEARED_CLOVER = "--clover-csw 1.11 --link-smearing stout:0.1:6"
LIGHT_CLOVER = f"--mass 0.004 {SMEARED_CLOVER}"
TWO_MASS_CLOVER = f"--mass 0.004 0.01 {SMEARED_CLOVER}"
SMALL, LARGE, HUGE = (16, 16, 16, 32), (32, 32, 32, 64), (48, 48, 48, 96)


@dataclass(frozen=True)
class Case:
    name: str
    lattice: tuple[int, ...]
    flags: str  # the row describes the last of its masses
    method: str = "mg"
    has_second_source: bool = True

    @property
    def label(self) -> str:
        return f"{self.name}, {format_lattice(self.lattice)}"


CASES = {
    "cuda-mg": [
        Case("light Wilson", LARGE, LIGHT_WILSON),
        Case("light clover", LARGE, LIGHT_CLOVER),
        Case("Wilson", LARGE, WILSON),
        Case("Wilson, one propagator, default settings", LARGE, WILSON, method="auto", has_second_source=False),
        Case("another mass, clover", LARGE, TWO_MASS_CLOVER, has_second_source=False),
        Case("light clover, partition 15, direct", LARGE, f"{LIGHT_CLOVER} --partition 15"),
        Case("light clover, default settings", HUGE, LIGHT_CLOVER, method="auto"),
    ],
    "cpu-mg": [
        Case("light Wilson", SMALL, LIGHT_WILSON),
        Case("light clover", SMALL, LIGHT_CLOVER),
    ],
}


@dataclass
class Row:
    case: str
    method: str
    iterations: float  # per column of the last propagator
    setup_seconds: float
    first_seconds: float  # of the set-up and the first propagator
    further_seconds: float | None
    further_ns_per_site: float | None
    other_seconds: float  # the stage `setup` of the configuration: clover term, links and memory
    level_shares: list[float]  # of the last propagator's time


def require_table_packages(_arguments: argparse.Namespace) -> None:
    """These tables need only the standard library."""


def make_row(case: Case, report: dict[str, Any]) -> Row:
    configuration = report["configurations"][0]
    first, last = configuration["solves"][-2 if case.has_second_source else -1], configuration["solves"][-1]
    further_seconds = last.get("setup_seconds", 0) + last["seconds"] if case.has_second_source else None
    return Row(
        case.label,
        last["inv_type"],
        sum(last["iterations"]) / len(last["iterations"]),
        first.get("setup_seconds", 0),
        first.get("setup_seconds", 0) + first["seconds"],
        further_seconds,
        1e9 * further_seconds / math.prod(case.lattice) if further_seconds else None,
        configuration["seconds"]["setup"],
        [level["seconds"] / last["seconds"] for level in last.get("levels", [])],
    )


def measure_case(case: Case, arguments: argparse.Namespace) -> Row:
    """Returns the run with the median total time."""
    field = prepare_gauge_field(case.lattice, arguments)
    flags = [*case.flags.split(), "--source", "point:0,0,0,0"]
    if case.has_second_source:
        flags.append("point:" + ",".join(str(extent // 2) for extent in case.lattice))
    rows = [make_row(case, run_invert(field, case.method, flags, arguments)) for _ in range(arguments.repeats)]
    return select_median(rows, lambda row: row.first_seconds + (row.further_seconds or 0))


def list_column_titles(_arguments: argparse.Namespace) -> list[str]:
    times = ["set-up, s", "set-up and first, s", "each further, s", "ns per site", "links and memory, s"]
    return ["case", "method", "iterations", *times, "share of each level"]


def format_cells(row: Row) -> list[str]:
    times = [row.setup_seconds, row.first_seconds, row.further_seconds, row.further_ns_per_site, row.other_seconds]
    shares = ", ".join(f"{share:.0%}" for share in row.level_shares)
    return [row.case, row.method, f"{row.iterations:.0f}", *(f"{time:.4g}" if time else "" for time in times), shares]
