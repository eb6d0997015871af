#!/usr/bin/env python3
"""Measure a table of docs/performance.md: CG and BiCGStab beside QUDA and Grid, or multigrid propagators."""

import argparse
import json
import re
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import benchmark_krylov
import benchmark_multigrid
from environment import get_default_program
from json_files import parse_json_output_path

TABLE_MODULES = {table: module for module in (benchmark_krylov, benchmark_multigrid) for table in module.CASES}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "table", choices=TABLE_MODULES, help="the -mg tables are of multigrid; start MPS for shared-gpu"
    )
    parser.add_argument("--invert", default=str(get_default_program()))
    parser.add_argument("--flags", default="", help="more flags for invert")
    parser.add_argument("--fields", type=Path, default=Path("build/fields"), help="the directory of the gauge fields")
    parser.add_argument("--only", default="", metavar="REGEX", help="measure the cases whose label matches")
    parser.add_argument("--repeats", type=int, default=3, help="solves per case, of which the median counts")
    parser.add_argument("--bandwidth", type=float, metavar="GB/S", help="of the memory; 3000 on an H100")
    parser.add_argument("--json", type=parse_json_output_path, help="also write the table here")
    parser.add_argument("--grid-timing", help="a program that times Grid's CG; see docs/performance.md")
    parser.add_argument("--cores", type=int, default=2, help="for Grid; give invert the same with OMP_NUM_THREADS")
    parser.add_argument("--launcher", default="mpirun -n", help="followed by the number of ranks")
    arguments = parser.parse_args()
    for flag in ("repeats", "cores", "bandwidth"):
        if (value := getattr(arguments, flag)) is not None and not value > 0:
            parser.error(f"--{flag} must be positive, but is {value}")
    cases = TABLE_MODULES[arguments.table].CASES[arguments.table]
    try:
        arguments.cases = [case for case in cases if re.search(arguments.only, case.label)]
    except re.error as error:
        parser.error(f"--only {arguments.only!r} is not a regular expression: {error}")
    if not arguments.cases:
        labels = "; ".join(case.label for case in cases)
        parser.error(f"--only {arguments.only!r} matches none of: {labels}")
    if arguments.grid_timing and arguments.table != "cpu":
        parser.error("Grid is the peer of the cpu table")
    if arguments.bandwidth and arguments.table in benchmark_multigrid.CASES:
        parser.error("--bandwidth does not apply to a multigrid table")
    return arguments


def print_table_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    arguments = parse_arguments()
    module = TABLE_MODULES[arguments.table]
    module.require_table_packages(arguments)
    arguments.fields.mkdir(parents=True, exist_ok=True)
    titles = module.list_column_titles(arguments)
    print_table_row(titles)
    print("|---" * len(titles) + "|")
    rows = []
    for case in arguments.cases:
        rows.append(module.measure_case(case, arguments))
        print_table_row(module.format_cells(rows[-1]))
    if arguments.json:
        arguments.json.write_text(json.dumps([asdict(row) for row in rows], indent=1) + "\n")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"benchmark.py: {error}")
