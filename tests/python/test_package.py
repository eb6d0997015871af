"""The installed CMake and pkg-config packages, used by the examples from outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


def run_command(*command):
    environment = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def list_toolchain_definitions(build_directory):
    """The compilers and flags of `build_directory`, since a sanitized library needs a sanitized client."""
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (build_directory / "CMakeCache.txt").read_text(), re.MULTILINE))
    build_type = cache["CMAKE_BUILD_TYPE"].upper()
    names = ["CMAKE_BUILD_TYPE", "CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER"]
    names += [f"CMAKE_{kind}_FLAGS{suffix}" for kind in ("CXX", "EXE_LINKER") for suffix in ("", f"_{build_type}")]
    return [f"-D{name}={cache[name]}" for name in names if name in cache]


@pytest.fixture(scope="module")
def install_prefix(invert_program, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run_command("cmake", "--install", invert_program.parent, "--prefix", prefix)
    return prefix


@pytest.fixture(scope="module")
def example_build_directory(invert_program, install_prefix, tmp_path_factory):
    source_directory = tmp_path_factory.mktemp("client") / "solve_source"
    shutil.copytree(install_prefix / "share/invert/examples/solve_source", source_directory)
    build_directory = source_directory / "build"
    definitions = [f"-DCMAKE_PREFIX_PATH={install_prefix}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    # The package must raise the standard to C++20, and need no later one.
    definitions += ["-DCMAKE_CXX_STANDARD=17", *list_toolchain_definitions(invert_program.parent)]
    run_command("cmake", "-S", source_directory, "-B", build_directory, *definitions)
    run_command("cmake", "--build", build_directory)
    return build_directory


def test_the_example_has_at_most_30_lines():
    assert len((ROOT / "examples/solve_source/solve_source.cpp").read_text().splitlines()) <= 30


def test_only_public_headers_are_installed(install_prefix):
    header_directory = install_prefix / "include/invert"
    assert (header_directory / "api/invert.hpp").is_file()
    assert not (header_directory / "api/implementation.hpp").exists()
    assert not (header_directory / "lattice/field.hpp").exists()


def test_a_client_inherits_no_warning_flags_or_source_paths(example_build_directory):
    compile_commands = (example_build_directory / "compile_commands.json").read_text()
    assert not re.search(rf"-Wshadow|-DINVERT_|(-I|-isystem ){re.escape(str(ROOT))} ", compile_commands)


def test_the_example_solves_on_one_and_two_ranks(invert_program, run_invert, example_build_directory):
    run_invert("--lattice 4 4 4 8 --beta 6.0 --save-gauge gauge.h5")
    launcher = invert_program.parent / "test_mpirun"
    norms = []
    for rank_count in (1, 2):
        output = run_command(launcher, "-n", str(rank_count), example_build_directory / "solve_source", "gauge.h5")
        [(iterations, residual, norm)] = re.findall(r"iterations (\d+) residual (\S+) norm (\S+)", output)
        assert int(iterations) > 0
        assert 0 < float(residual) <= 1e-10
        norms.append(float(norm))
    assert norms[0] > 0
    assert norms[1] == pytest.approx(norms[0], rel=1e-8)


def compute_free_propagator_at_source(mass, extent):
    """A diagonal element of M^-1 on unit links with antiperiodic time, as a sum over momenta."""
    angles = np.meshgrid(*(2 * np.pi * (np.arange(n) + 0.5 * (mu == 3)) / n for mu, n in enumerate(extent)))
    diagonal = mass + np.sum(1 - np.cos(angles), axis=0)
    return np.mean(diagonal / (diagonal**2 + np.sum(np.sin(angles) ** 2, axis=0)))


@pytest.mark.parametrize("tool", ["cmake", "pkg-config"])
def test_the_c_example_solves_on_one_and_two_ranks(invert_program, install_prefix, tool):
    if "-DCMAKE_BUILD_TYPE=Sanitize" in list_toolchain_definitions(invert_program.parent):
        pytest.skip("the sanitizers' runtime is linked only into C++ clients")
    if not (install_prefix / "include/invert.h").exists():
        pytest.skip("the build has INVERT_C_LIBRARY=OFF")
    source_directory = install_prefix / "share/invert/examples/solve_in_c"
    if tool == "cmake":
        run_command("cmake", "-S", source_directory, "-B", ".", f"-DCMAKE_PREFIX_PATH={install_prefix}")
        run_command("cmake", "--build", ".")
    else:
        [package_file] = install_prefix.glob("**/pkgconfig/invert.pc")
        flags = shlex.split(run_command("pkg-config", "--cflags", "--libs", package_file))
        run_command(
            "gcc", "-std=c2x", "-Wall", "-Werror", source_directory / "solve_in_c.c", *flags, "-o", "solve_in_c"
        )
        run_command("gcc", "-std=c99", "-pedantic-errors", "-fsyntax-only", install_prefix / "include/invert.h", *flags)
    for rank_count in (1, 2):
        output = run_command(invert_program.parent / "test_mpirun", "-n", str(rank_count), "./solve_in_c")
        [(residual, value)] = re.findall(r"residual (\S+) x\(0\) (\S+)", output)
        assert 0 < float(residual) <= 1e-12
        assert float(value) == pytest.approx(compute_free_propagator_at_source(0.1, (4, 4, 4, 8)), abs=1e-11)
