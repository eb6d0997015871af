"""The C library, called through ctypes, and communicators of mpi4py."""

import ctypes
from pathlib import Path

import numpy as np
import pytest

import invert
import reference
from reference import assert_close

SUCCESS, ERROR_ARGUMENT, ERROR_FAILED, ERROR_NOT_CONVERGED, ERROR_LOCAL = range(5)
LIBRARY_PATH = Path(invert.__file__).parents[2] / "api/libinvert.so"


class Report(ctypes.Structure):
    _fields_ = [("iterations", ctypes.c_int), ("residual", ctypes.c_double)]


class Library:
    def __init__(self):
        self.functions = ctypes.CDLL(LIBRARY_PATH)
        self.functions.invert_get_error_message.restype = ctypes.c_char_p
        self.handles = []

    def call(self, name, *arguments, expected=SUCCESS, message=""):
        converters = {
            float: ctypes.c_double,
            str: str.encode,
            tuple: lambda values: (ctypes.c_int * 4)(*values),
            np.ndarray: lambda array: array.ctypes.data_as(ctypes.c_void_p),
        }
        status = self.functions[f"invert_{name}"](*(converters.get(type(x), lambda x: x)(x) for x in arguments))
        error_message = self.functions.invert_get_error_message().decode()
        assert status == expected, error_message
        assert message in error_message

    def create(self, name, *arguments, **expectations):
        handle = ctypes.c_void_p(1)
        self.call(name, *arguments, ctypes.byref(handle), **expectations)
        assert (handle.value is None) == bool(expectations)
        self.handles.append((name.split("_")[1], handle))
        return handle

    def create_parameters(self, **values):
        parameters = self.create("create_parameters")
        for name, value in values.items():
            self.call("set_string" if isinstance(value, str) else "set_number", parameters, name, value)
        return parameters


@pytest.fixture
def mpi(context):
    return pytest.importorskip("mpi4py.MPI")


@pytest.fixture
def library(mpi):
    if not LIBRARY_PATH.exists():
        pytest.skip("the build has INVERT_C_LIBRARY=OFF")
    library = Library()
    yield library
    for kind, handle in library.handles:  # each owner before its dependants, which keep it alive
        library.functions[f"invert_destroy_{kind}"](handle)


@pytest.fixture
def c_lattice(library, mpi, target, links):
    """On a grid whose positions are in an order of the caller's own. Also returns this rank's slices."""
    extent, comm = links.shape[3::-1], mpi.COMM_WORLD
    grid = (2, 1, 1, 2) if comm.size == 4 else (1, 1, 1, comm.size)
    position = tuple(int(x) for x in np.unravel_index((comm.rank + 1) % comm.size, grid))
    parameters = library.create_parameters(target=target)
    lattice = library.create("create_lattice", ctypes.c_void_p(comm.handle), extent, grid, position, parameters)
    origin, block = np.zeros((2, 4), np.intc)
    library.call("get_block", lattice, origin, block)
    assert np.array_equal(block * grid, extent)
    assert np.array_equal(origin, block * position)
    return lattice, tuple(slice(x, x + n) for x, n in zip(origin, block, strict=True))[::-1]


def test_solve_and_apply(library, c_lattice, links):
    lattice, slices = c_lattice
    gauge = library.create("create_gauge", lattice, reference.draw_links(2, links.shape[3::-1])[slices].copy())
    solver = library.create("create_solver", gauge, library.create_parameters(mass=0.5, csw=1.2, tol=1e-12))
    library.call("set_links", gauge, links[slices].copy())
    library.call("set_mass", solver, 0.2, 0.0)
    x = reference.draw_complex(1, 2, *links.shape[:4], 4, 3)
    b = reference.apply_operator(links, x, 0.2, 1.2)[:, *slices].copy()
    result, report = np.empty_like(b), Report()
    library.call("apply", solver, 2, x[:, *slices].copy(), result)
    assert_close(result, b)
    library.call("solve", solver, 2, b, result, ctypes.byref(report))
    assert_close(result, x[:, *slices], 1e-9)
    assert report.iterations > 0
    assert 0 < report.residual <= 1e-12


def test_device_arrays(context, library, c_lattice, links):
    if context.device is None:
        pytest.skip("needs a GPU")
    cupy = pytest.importorskip("cupy")
    lattice, slices = c_lattice
    gauge = library.create("create_gauge", lattice, links[slices].copy())
    solver = library.create("create_solver", gauge, library.create_parameters(mass=0.5))
    b = reference.draw_complex(1, 2, *links.shape[:4], 4, 3)[:, *slices].copy()
    x, device_b, device_x = np.empty_like(b), cupy.asarray(b), cupy.zeros(b.shape, complex)
    cupy.cuda.Device().synchronize()
    library.call("solve", solver, 2, b, x, None)
    library.call("solve", solver, 2, ctypes.c_void_p(device_b.data.ptr), ctypes.c_void_p(device_x.data.ptr), None)
    assert np.array_equal(device_x.get(), x)


def test_loading_and_smearing(context, library, c_lattice, links, shared_directory):
    lattice = context.create_lattice(links.shape[3::-1])
    expected = lattice.create_gauge(links[lattice.local_slices])
    expected.save(shared_directory / "gauge.h5")
    gauge = library.create("load_gauge", c_lattice[0], str(shared_directory / "gauge.h5"), None)
    plaquette = np.zeros(1)
    library.call("measure_plaquette", library.create("smear_gauge", gauge, "stout:0.1:2"), plaquette)
    assert_close(plaquette[0], expected.smear("stout:0.1:2").measure_plaquette())


def test_gauge_fixing(library, c_lattice, links):
    lattice, slices = c_lattice
    gauge = library.create("create_gauge", lattice, links[slices].copy())
    result = np.empty_like(links[slices], order="C")
    library.call("get_links", gauge, result)
    assert np.array_equal(result, links[slices])
    library.call("fix_gauge", gauge, library.create_parameters(gauge_fix="landau", gauge_fix_tol=1e-6))
    library.call("get_links", gauge, result)
    assert np.einsum("...ii", result).real.mean() > np.einsum("...ii", links[slices]).real.mean()


def test_error_codes(library, mpi, c_lattice, links):
    lattice, slices = c_lattice
    world, null = ctypes.c_void_p(mpi.COMM_WORLD.handle), ctypes.c_void_p(mpi.COMM_NULL.handle)
    grid = (1, 1, 1, mpi.COMM_WORLD.size)
    library.create("create_lattice", null, (4, 4, 4, 8), None, None, None, expected=ERROR_ARGUMENT, message="NULL")
    library.create("create_lattice", world, (4, 4, 4, 7), None, None, None, expected=ERROR_ARGUMENT, message="7")
    library.create("create_lattice", world, (4, 4, 4, 8), grid, grid, None, expected=ERROR_ARGUMENT, message="position")
    library.create("create_gauge", None, links, expected=ERROR_LOCAL, message="`lattice` is NULL")
    library.create("create_gauge", lattice, 2 * links[slices], expected=ERROR_FAILED, message="SU(3)")
    library.create("load_gauge", lattice, "absent.lime", None, expected=ERROR_FAILED, message="absent.lime")

    gauge = library.create("create_gauge", lattice, links[slices].copy())
    library.create("create_solver", gauge, None, expected=ERROR_ARGUMENT, message="`mass`")
    parameters = library.create_parameters(mass=0.1, max_iterations=2.0)
    library.call("set_number", parameters, "mas", 0.1, expected=ERROR_ARGUMENT, message="no parameter `mas`")
    library.call("set_string", parameters, "method", "gmres", expected=ERROR_ARGUMENT, message="'gmres'")
    solver = library.create("create_solver", gauge, parameters)
    b, x = np.ones((2, *links[slices].shape[:4], 4, 3), complex)
    library.call("solve", solver, 1, b, x, None, expected=ERROR_NOT_CONVERGED, message="max_iterations")
    library.call("solve", solver, 0, b, x, None, expected=ERROR_ARGUMENT, message="`rhs_count` is 0")
    source = None if mpi.COMM_WORLD.rank == 0 else b
    library.call("solve", solver, 1, source, x, None, expected=ERROR_ARGUMENT, message="`source` is NULL")
    library.call("solve", solver, 1, np.nan * b, x, None, expected=ERROR_FAILED, message="NaN")


def test_a_context_on_part_of_the_ranks(context, mpi, target):
    def measure(context, seed):
        lattice = context.create_lattice((4, 4, 4, 8))
        solver = invert.Solver(invert.WilsonOperator(lattice.create_random_gauge(seed), mass=1.0))
        return solver.solve(lattice.create_noise(seed)).gather()

    expected = [measure(context, seed) for seed in range(2)]
    colour = mpi.COMM_WORLD.rank % 2
    comm = mpi.COMM_WORLD.Split(colour)
    with invert.Context(comm, target, "p2p") as part:
        assert (part.rank, part.rank_count) == (comm.rank, comm.size)
        assert_close(measure(part, colour), expected[colour], 1e-8)
    comm.Free()
