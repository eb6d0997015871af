"""The exchange of arrays with numpy, CuPy, PyTorch and any other producer of DLPack.

The producer of a GPU array is given the context's stream, and makes it wait for all pending work on the array. The
library waits for that stream before it returns, so results are complete for any stream.
"""

import sys
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from . import _core
from ._arguments import check_finite

# Values of DLDeviceType.
CPU = 1
CUDA = 2
CUDA_HOST = 3
CUDA_MANAGED = 13


class DLPackArray(Protocol):
    """An array of numpy, CuPy, PyTorch or any other library that implements DLPack."""

    def __dlpack__(self) -> Any: ...

    def __dlpack_device__(self) -> tuple[Any, int]: ...


@dataclass
class ImportedArray:
    array: Any  # in C order
    view: _core.ArrayView
    is_on_gpu: bool
    library: ModuleType | None  # of the caller's array, if that is CuPy or PyTorch


def find_library(array: object) -> ModuleType | None:
    for name, type_name in (("cupy", "ndarray"), ("torch", "Tensor")):
        if name in sys.modules and isinstance(array, getattr(sys.modules[name], type_name)):
            return sys.modules[name]
    return None


def view_array(array: Any, stream: int | None = None) -> _core.ArrayView:
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # a producer older than DLPack 1.0
        capsule = array.__dlpack__(stream=stream)
    return _core.ArrayView(capsule)


def import_array(array: Any, context: _core.Context, shape: tuple[int | None, ...], name: str) -> ImportedArray:
    """None in `shape` stands for any positive length. A host array is checked for NaN here; a GPU array is not."""
    if not hasattr(array, "__dlpack_device__"):
        raise TypeError(f"`{name}` must be an array that supports DLPack, but is a {type(array).__name__}")
    library = find_library(array)
    if library is not None:
        array = array.resolve_conj().contiguous() if library.__name__ == "torch" else library.ascontiguousarray(array)
    device_type, ordinal = array.__dlpack_device__()
    is_on_gpu = device_type in (CUDA, CUDA_MANAGED)
    if not is_on_gpu and device_type not in (CPU, CUDA_HOST):
        raise ValueError(f"`{name}` is on a device of DLPack type {int(device_type)}, but must be on a CPU or CUDA GPU")
    if is_on_gpu and ordinal != context.device_ordinal:
        processor = context.describe_processor()
        raise ValueError(f"`{name}` is on GPU {ordinal}, but the context computes on {processor}")

    if not is_on_gpu:
        array = array if isinstance(array, np.ndarray) else np.from_dlpack(array)
        if array.dtype != np.complex128:
            raise TypeError(f"`{name}` has the dtype {array.dtype}, but must have complex128")
        array = np.require(array, requirements=["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
    view = view_array(array, context.cuda_stream if is_on_gpu else None)
    if not view.is_complex128:
        raise TypeError(f"`{name}` has the dtype {getattr(array, 'dtype', 'unknown')}, but must have complex128")
    actual = tuple(view.shape)
    if len(actual) != len(shape) or 0 in actual or any(m not in (None, n) for m, n in zip(shape, actual, strict=True)):
        expected = ", ".join("n" if length is None else str(length) for length in shape)
        raise ValueError(f"`{name}` has the shape {actual}, but must have ({expected})")
    if not view.is_in_c_order:
        raise ValueError(f"`{name}` must be contiguous in C order")
    if not is_on_gpu:
        check_finite(array, name)
    return ImportedArray(array, view, is_on_gpu, library)


def can_allocate_like(imported: ImportedArray) -> bool:
    return imported.library is not None or not imported.is_on_gpu


def allocate_like(imported: ImportedArray, context: _core.Context) -> tuple[Any, _core.ArrayView]:
    """An uninitialised array of the caller's library, or of numpy, on the same device."""
    if imported.is_on_gpu and imported.library is not None:
        array = imported.library.empty_like(imported.array)
        return array, view_array(array, context.cuda_stream)
    array = np.empty_like(imported.array)
    return array if imported.library is None else imported.library.from_numpy(array), view_array(array)
