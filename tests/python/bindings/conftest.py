"""Tests of the Python package and the C library, in one MPI job of one or four ranks. Each rank runs every test."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

import invert
import reference

EXTENT = (4, 6, 4, 8)


def create_context(target):
    try:
        return invert.Context(target=target)
    except invert.CollectiveError as error:
        if "a GPU was asked for" not in str(error):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def target(request):
    return request.param


@pytest.fixture(scope="session")
def context(target):
    with create_context(target) as context:
        yield context


@pytest.fixture
def temporary_context(target):
    with create_context(target) as context:
        yield context


@pytest.fixture(scope="session", params=[(2, 1, 1, 2), (1, 1, 2, 2)], ids=["grid_xt", "grid_zt"])
def lattice(request, context):
    if context.rank_count == 4:
        return context.create_lattice(EXTENT, request.param)
    if request.param[0] == 1:
        pytest.skip("a second grid needs four ranks")
    return context.create_lattice(EXTENT)


@pytest.fixture(scope="session")
def links():
    return reference.draw_links(1, EXTENT)


@pytest.fixture(scope="session")
def gauge(lattice, links):
    return lattice.create_gauge(links[lattice.local_slices])


@pytest.fixture(scope="session")
def draw_field(lattice):
    """Returns a Field and its global array."""

    def draw(seed, rhs_count):
        array = reference.draw_complex(seed, rhs_count, *EXTENT[::-1], 4, 3)
        return lattice.create_field(array[:, *lattice.local_slices]), array

    return draw


@pytest.fixture
def shared_directory(context):
    """The same on all ranks."""
    path = Path(context._ranks.run_on_root("mkdtemp", tempfile.mkdtemp))
    yield path
    context._ranks.run_on_root("rmtree", lambda: shutil.rmtree(path))


@pytest.fixture(scope="session")
def samples():
    if not os.environ.get("INVERT_SAMPLES"):
        pytest.skip("INVERT_SAMPLES does not name the directory of the samples")
    return Path(os.environ["INVERT_SAMPLES"])
