"""The order in which the source directories may include each other."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = ["runtime", "comms", "lattice", "dirac", "solver", "measure", "io", "api", "app"]
SOURCE_SUFFIXES = {".hpp", ".cpp", ".h", ".cuh", ".cu"}
# Every other solver, operator, field or executor derives from one of these, or holds one.
INTERNAL_HEADERS = {
    "solver/solver.hpp",
    "solver/krylov/method.hpp",
    "lattice/linear_operator.hpp",
    "lattice/field.hpp",
    "lattice/context.hpp",
    "lattice/executor/executor.hpp",
    "dirac/gauge/gauge_field.hpp",
    "api/implementation.hpp",
}


def list_sources(directory):
    sources = [
        path.relative_to(ROOT).as_posix() for path in (ROOT / directory).rglob("*") if path.suffix in SOURCE_SUFFIXES
    ]
    assert sources, f"{directory} has no source files"
    return sorted(sources)


def list_includes(source):
    """The files of the project that `source` includes directly, relative to ROOT."""
    path = ROOT / source
    names = re.findall(r'^\s*#\s*include\s*["<]([^">]+)[">]', path.read_text(), re.MULTILINE)
    candidates = [directory / name for name in names for directory in (path.parent, ROOT)]
    return {file.resolve().relative_to(ROOT.resolve()).as_posix() for file in candidates if file.is_file()}


def list_transitive_includes(source):
    headers = set()
    pending = list_includes(source)
    while pending:
        header = pending.pop()
        headers.add(header)
        pending |= list_includes(header) - headers
    return headers


@pytest.mark.parametrize("directory", LAYERS)
def test_a_directory_includes_no_later_one(directory):
    allowed_directories = LAYERS[: LAYERS.index(directory) + 1]
    violations = [
        f"{source} includes {header}"
        for source in list_sources(directory)
        for header in list_includes(source)
        if header.split("/")[0] not in allowed_directories
    ]
    assert violations == []


def test_the_program_includes_no_solver_operator_field_or_executor():
    assert list_transitive_includes("api/solver.cpp") >= INTERNAL_HEADERS, "INTERNAL_HEADERS is out of date"
    violations = [
        f"{source} includes {header}"
        for source in list_sources("app")
        for header in list_transitive_includes(source) & INTERNAL_HEADERS
    ]
    assert violations == []
