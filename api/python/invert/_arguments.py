"""Conversions of arguments to the types of _core. Each raises a TypeError or ValueError that names the argument."""

import math
import numbers
import os
from collections.abc import Collection, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core

T = TypeVar("T")
ComplexArray = NDArray[np.complex128]
PathLike = str | os.PathLike[str]

INT32_RANGE = range(-(2**31) + 1, 2**31)


def check_type(value: object, expected: type[T], name: str) -> T:
    if not isinstance(value, expected):
        raise TypeError(f"`{name}` must be a {expected.__name__}, but is a {type(value).__name__}")
    return value


def check_keyword(value: str, keywords: Collection[str], name: str) -> str:
    if check_type(value, str, name) not in keywords:
        raise ValueError(f"`{name}` is {value!r}, but must be one of {', '.join(keywords)}")
    return value


def to_integer(value: object, name: str, allowed: range = INT32_RANGE) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"`{name}` must be an integer, but is a {type(value).__name__}")
    if int(value) not in allowed:
        raise ValueError(f"`{name}` is {value}, but must be from {allowed.start} to {allowed.stop - 1}")
    return int(value)


def to_seed(value: object) -> int:
    return to_integer(value, "seed", range(2**64))


def to_real(value: object, name: str) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"`{name}` must be a real number, but is a {type(value).__name__}")
    if not math.isfinite(value):
        raise ValueError(f"`{name}` is {value}, but must be finite")
    return float(value)


def to_integers(values: object, name: str, length: int | None = None) -> list[int]:
    if not isinstance(values, Collection) or isinstance(values, str):
        raise TypeError(f"`{name}` must be a sequence of integers, but is a {type(values).__name__}")
    if length is not None and len(values) != length:
        raise ValueError(f"`{name}` has {len(values)} elements, but must have {length}")
    return [to_integer(value, name) for value in values]


def to_optional_coordinates(values: object, name: str) -> list[int] | None:
    return None if values is None else to_integers(values, name, 4)


def to_path(path: PathLike) -> str:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"`path` must be a str or a path, but is a {type(path).__name__}")
    return os.fspath(path)


def check_finite(array: NDArray[np.generic], name: str) -> None:
    is_finite = np.isfinite(array)
    if not is_finite.all():
        index = tuple(int(i) for i in np.unravel_index(np.argmin(is_finite), array.shape))
        raise ValueError(f"`{name}` holds a NaN or an infinity, first at index {index}")


def to_numeric_array(values: object, name: str, kinds: str = "biufc") -> NDArray[np.generic]:
    """`kinds` lists the allowed numpy.dtype.kind."""
    array = np.asarray(values)
    if array.dtype.kind not in kinds:
        expected = "numbers" if "c" in kinds else "real numbers" if "f" in kinds else "integers"
        raise TypeError(f"`{name}` must hold {expected}, but has the dtype {array.dtype}")
    return array


def to_spin_matrices(values: object, name: str) -> tuple[list[list[complex]], tuple[int, ...]]:
    """The entries of each matrix, and the shape without the last two axes."""
    array = to_numeric_array(values, name)
    if array.shape[-2:] != (4, 4) or array.size == 0:
        raise ValueError(f"`{name}` has the shape {array.shape}, but must hold one or more 4 x 4 matrices")
    check_finite(array, name)
    return array.astype(np.complex128).reshape(-1, 16).tolist(), array.shape[:-2]


def to_spin_matrix(values: object, name: str) -> list[complex]:
    matrices, shape = to_spin_matrices(values, name)
    if shape:
        raise ValueError(f"`{name}` has the shape {(*shape, 4, 4)}, but must have (4, 4)")
    return matrices[0]


def to_parameters(values: Mapping[str, object]) -> _core.ParameterSet:
    """A value of None selects the default. api/named_parameters.cpp has the names."""
    converted: dict[str, list[float] | str] = {}
    for name, value in values.items():
        if isinstance(value, str):
            converted[name] = value
        elif value is not None:
            converted[name] = to_numeric_array(value, name, "biuf").astype(float).ravel().tolist()
    return _core.ParameterSet(converted)
