"""The CMake logic that selects compilers, run with a mock nvcc in script mode."""

import subprocess
from pathlib import Path

import pytest

MODULE_DIRECTORY = Path(__file__).parents[2] / "cmake"

MOCK_NVCC = """#!/bin/sh
case "$*" in
--version) echo "Cuda compilation tools, release {version}, V{version}.1" ;;
*{accepted_compiler}*) ;;
*) echo "host_config.h: error: unsupported GNU version" >&2; exit 1 ;;
esac
"""


def run_module(directory, module, **variables):
    script = directory / "script.cmake"
    script.write_text(
        "cmake_minimum_required(VERSION 4.4)\n"
        "macro(enable_language)\nendmacro()\nmacro(find_package)\nendmacro()\n"
        f"include({MODULE_DIRECTORY / module})\n"
    )
    definitions = [f"-D{name}={value}" for name, value in variables.items()]
    command = ["cmake", f"-DCMAKE_PROGRAM_PATH={directory}", *definitions, "-P", script]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    return result.returncode, " ".join((result.stdout + result.stderr).split())


@pytest.fixture
def configure_cuda(tmp_path, monkeypatch):
    for variable in ("CUDACXX", "CUDAHOSTCXX", "CUDAARCHS", "NVCC_CCBIN"):
        monkeypatch.delenv(variable, raising=False)

    def configure(version="13.0", accepted_compiler="g++-14", **variables):
        for name in ("nvcc", "g++-16", "g++-14"):
            (tmp_path / name).write_text(MOCK_NVCC.format(version=version, accepted_compiler=accepted_compiler))
            (tmp_path / name).chmod(0o755)
        return run_module(tmp_path, "cuda.cmake", INVERT_CUDA="ON", CMAKE_CXX_COMPILER=tmp_path / "g++-16", **variables)

    return configure


def test_selects_host_compiler_that_nvcc_accepts(configure_cuda, tmp_path):
    exit_code, output = configure_cuda()
    assert exit_code == 0
    assert f"CUDA target: ON (host compiler {tmp_path}/g++-14" in output


def test_rejects_nvcc_without_host_compiler(configure_cuda):
    for exit_code, output in (
        configure_cuda(accepted_compiler="none-of-them"),
        configure_cuda(CMAKE_CUDA_HOST_COMPILER="g++-16"),
    ):
        assert exit_code != 0
        assert "set -DCMAKE_CUDA_HOST_COMPILER" in output
        assert "unsupported GNU version" in output


def test_rejects_nvcc_below_minimum_version(configure_cuda):
    exit_code, output = configure_cuda(version="11.8")
    assert exit_code != 0
    assert "needs CUDA 12.5 or later" in output


def test_default_architectures_include_blackwell_if_supported(configure_cuda):
    assert "architectures 80-real;90-real;100-real;120)" in configure_cuda()[1]
    assert "architectures 80-real;90)" in configure_cuda(version="12.6")[1]


@pytest.mark.parametrize(("version", "is_accepted"), [("12.2.0", False), ("13.3.0", True), ("16.2.0", True)])
def test_gcc_must_support_cxx23(tmp_path, version, is_accepted):
    exit_code, output = run_module(
        tmp_path, "compiler.cmake", CMAKE_CXX_COMPILER_ID="GNU", CMAKE_CXX_COMPILER_VERSION=version
    )
    assert (exit_code == 0) == is_accepted
    assert ("needs C++23: GCC 16" in output) != is_accepted
