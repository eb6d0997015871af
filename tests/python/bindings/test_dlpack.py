"""Arrays of CuPy, PyTorch and other producers of DLPack."""

from contextlib import nullcontext

import numpy as np
import pytest

import invert
from reference import assert_close


class OpaqueArray:
    """Has nothing but the protocol, in its form before DLPack 1.0."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.fixture(scope="module")
def solver(gauge):
    return invert.Solver(invert.WilsonOperator(gauge, mass=0.5, csw=1.0))


@pytest.fixture(params=["cupy", "torch"])
def library(request, context):
    if context.device is None:
        pytest.skip("needs a GPU")
    library = pytest.importorskip(request.param)
    if request.param == "torch" and not library.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return library


def copy_to_host(array):
    return array.get() if hasattr(array, "get") else array.cpu().numpy()


def test_any_host_producer_gives_a_numpy_array(lattice, solver):
    b = lattice.create_noise(1)
    assert np.array_equal(solver.solve(OpaqueArray(b.to_numpy())), solver.solve(b).to_numpy())


def test_a_torch_tensor_on_the_host_gives_one(lattice, solver):
    torch = pytest.importorskip("torch")
    b = lattice.create_noise(1).to_numpy()
    x = solver.solve(torch.from_numpy(b).conj())
    assert np.array_equal(x.numpy(), solver.solve(b.conj()))


def test_gpu_arrays_stay_on_the_gpu(context, lattice, solver, library):
    field = lattice.create_noise(1, hit_count=3)
    b = library.from_dlpack(field)
    x = solver.solve(b)
    assert type(x) is type(b)
    assert tuple(x.__dlpack_device__()) == (2, context.device)
    assert np.array_equal(copy_to_host(x), solver.solve(field).to_numpy())
    assert_close(copy_to_host(solver.operator.apply(x)), field.to_numpy(), 1e-8)
    assert np.array_equal(lattice.create_field(b[::2].conj()).to_numpy(), field.to_numpy()[::2].conj())
    assert isinstance(solver.solve(OpaqueArray(b)), invert.Field)


@pytest.mark.parametrize("uses_side_stream", [False, True])
def test_pending_writes_of_the_producer_are_awaited(lattice, library, uses_side_stream):
    field = lattice.create_noise(1)
    select_stream = library.cuda.stream if library.__name__ == "torch" else lambda stream: stream
    stream = library.cuda.Stream() if library.__name__ == "torch" else library.cuda.Stream(non_blocking=True)
    with select_stream(stream) if uses_side_stream else nullcontext():
        b = library.from_dlpack(field)
        b *= 1  # compiles the kernel
        ballast = library.tile(b.reshape(-1), (2**25 // int(np.prod(b.shape)),))
        for _ in range(200):  # keeps the stream busy for tens of milliseconds
            ballast *= 1
        b *= 2
        copy = lattice.create_field(b)
    assert np.array_equal(copy.to_numpy(), 2 * field.to_numpy())


def test_bad_gpu_arrays(lattice, solver, library):
    b = library.from_dlpack(lattice.create_noise(1, hit_count=2))
    with pytest.raises(TypeError, match="float64, but must have complex128"):
        solver.solve(b.real)
    b[1, 0, 0, 0, 0, 0, 0] = float("nan")
    with pytest.raises(ValueError, match="`b` holds a NaN or an infinity, in right-hand side 1"):
        solver.solve(b)
    with invert.Context(target="cpu") as host, pytest.raises(ValueError, match="is on GPU"):
        host.create_lattice(lattice.extent, lattice.grid).create_field(b)
