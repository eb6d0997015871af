#!/usr/bin/env python3
"""Times a point propagator in the program, in Python and in C, and the share of solves in the axial-charge example.

    PYTHONPATH=build/python python scripts/benchmark_bindings.py GAUGE_FILE --mass -0.2 --csw 1.769 --target cuda

It runs on one rank. The C rows need mpi4py, and those of GPU arrays CuPy. Every time is the median over --repeats,
and includes copies and allocations, but not the first solve, which builds the operator.
"""

import argparse
import ctypes
import importlib.util
import json
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import invert

METHOD = "bicgstab"


def time_program(arguments: argparse.Namespace) -> float:
    """The `seconds` of its report. It solves on two copies of the field, and the first warms it up."""
    with tempfile.TemporaryDirectory() as directory:
        copies = [Path(directory) / f"gauge{index}" for index in range(2)]
        for copy in copies:
            copy.symlink_to(arguments.gauge.resolve())
        report = Path(directory) / "report.json"
        command = [arguments.build / "invert", "--load-gauge", *copies, "--source", "point:0,0,0,0", "--report", report]
        command += ["--mass", str(arguments.mass), "--dslash-type", "clover", "--clover-csw", str(arguments.csw)]
        command += ["--inv-type", METHOD, "--target", arguments.target, "--verbosity", "silent"]
        subprocess.run(command, check=True, env=os.environ)  # without the variables that MPI_Init has set
        return float(json.loads(report.read_text())["configurations"][-1]["solves"][0]["seconds"])


def time_call(context: invert.Context, call: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    call()
    context.synchronize()
    return time.perf_counter() - start_time


def create_c_solver(arguments: argparse.Namespace, extent: tuple[int, ...]) -> Callable[[int, int], None]:
    """Returns a function of the addresses of a source and a solution."""
    library = ctypes.CDLL(arguments.build / "api/libinvert.so")
    library.invert_get_error_message.restype = ctypes.c_char_p

    def call(name: str, *values: object) -> None:
        if library[f"invert_{name}"](*values) != 0:
            raise RuntimeError(library.invert_get_error_message().decode())

    parameters, lattice, gauge, solver = (ctypes.c_void_p() for _ in range(4))
    call("create_parameters", ctypes.byref(parameters))
    for name in ("mass", "csw"):
        call("set_number", parameters, name.encode(), ctypes.c_double(vars(arguments)[name]))
    for name, text in (("target", arguments.target), ("method", METHOD)):
        call("set_string", parameters, name.encode(), text.encode())
    world = ctypes.c_void_p(importlib.import_module("mpi4py.MPI").COMM_WORLD.handle)
    call("create_lattice", world, (ctypes.c_int * 4)(*extent), None, None, parameters, ctypes.byref(lattice))
    call("load_gauge", lattice, bytes(arguments.gauge), None, ctypes.byref(gauge))
    call("create_solver", gauge, parameters, ctypes.byref(solver))
    return lambda source, solution: call("solve", solver, 12, ctypes.c_void_p(source), ctypes.c_void_p(solution), None)


def time_propagators(arguments: argparse.Namespace) -> dict[str, float]:
    with invert.Context(target=arguments.target) as context:
        gauge = context.load_gauge(arguments.gauge)
        operator = invert.WilsonOperator(gauge, mass=arguments.mass, csw=arguments.csw)
        solver = invert.Solver(operator, method="bicgstab")
        field = gauge.lattice.create_point_source((0, 0, 0, 0))
        arrays: dict[str, Any] = {"host array": field.to_numpy()}
        if context.device is not None and importlib.util.find_spec("cupy"):
            arrays["device array"] = importlib.import_module("cupy").from_dlpack(field)
        calls: dict[str, Callable[[], object]] = {"Python, field": partial(solver.solve, field)}
        calls |= {f"Python, {name}": partial(solver.solve, array) for name, array in arrays.items()}
        solutions = {name: array.copy() for name, array in arrays.items()}
        if importlib.util.find_spec("mpi4py"):
            solve_in_c = create_c_solver(arguments, gauge.lattice.extent)
            for name in arrays:
                addresses = [
                    a.ctypes.data if name == "host array" else a.data.ptr for a in (arrays[name], solutions[name])
                ]
                calls[f"C, {name}"] = partial(solve_in_c, *addresses)
        for call in calls.values():
            call()
        timers = {"program": partial(time_program, arguments)}
        timers |= {name: partial(time_call, context, call) for name, call in calls.items()}
        rounds = [{name: timer() for name, timer in timers.items()} for _ in range(arguments.repeats)]
        return {name: statistics.median(times[name] for times in rounds) for name in timers}


def measure_solve_share(arguments: argparse.Namespace) -> float:
    """Of the example's time from its start to its exit, without the start of the interpreter and of MPI."""
    solve_seconds = []
    solve = invert.Solver.solve

    def solve_and_record(solver: invert.Solver, b: invert.Field) -> invert.Field:
        start_time = time.perf_counter()
        solution = solve(solver, b)
        solve_seconds.append(time.perf_counter() - start_time)
        return solution

    with tempfile.TemporaryDirectory() as directory, mock.patch.object(invert.Solver, "solve", solve_and_record):
        flags = ["--masses", str(arguments.mass), str(arguments.mass), "--csw", str(arguments.csw)]
        flags += ["--sink-time", str(arguments.sink_time)]
        sys.argv[1:] = [str(arguments.gauge), *flags, "--target", arguments.target, "--output", directory]
        start_time = time.perf_counter()
        try:
            runpy.run_path(str(Path(__file__).parents[1] / "examples/axial_charge.py"))
        except SystemExit as exit_request:
            if exit_request.code != 0:
                raise
        return sum(solve_seconds) / (time.perf_counter() - start_time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gauge", type=Path)
    parser.add_argument("--mass", type=float, required=True)
    parser.add_argument("--csw", type=float, required=True)
    parser.add_argument("--target", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--sink-time", type=int, default=4, help="of the example")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build directory")
    arguments = parser.parse_args()
    seconds = time_propagators(arguments)
    for name, value in seconds.items():
        print(f"{name:22}{1e3 * value:10.2f} ms{value / seconds['program']:8.3f}")
    print(f"axial_charge.py spends {measure_solve_share(arguments):.1%} of its time in solves")


if __name__ == "__main__":
    main()
