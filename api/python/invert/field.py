"""Spinor fields in the memory of the context's CPU or GPU."""

import numbers
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._arguments import (
    ComplexArray,
    check_finite,
    check_type,
    to_integer,
    to_integers,
    to_numeric_array,
    to_spin_matrix,
)
from ._arrays import CPU, CUDA, view_array
from .errors import UsageError

if TYPE_CHECKING:
    from .lattice import Lattice


class Field:
    """An immutable spinor field in double precision, with any number of right-hand sides. A Lattice creates it.

    A propagator has twelve right-hand sides, numbered 3 spin + colour of its source. The operators are local:

        a + b, a - b, -a
        c * a, a / c       for a number, or an array with one for each right-hand side
        gamma @ a          for a 4 x 4 matrix, on the spin of each site
        a @ gamma          on the source spin of a propagator
        a[i], a[i:j]       a field of some right-hand sides

    numpy.from_dlpack, cupy.from_dlpack and torch.from_dlpack copy this rank's block, on the field's device.

    Attributes:
        lattice: The owner.
        shape: Of this rank's block as an array: (rhs, t, z, y, x, 4, 3).
    """

    __array_ufunc__ = None  # numpy's operators then defer to those of this class

    def __init__(self, lattice: "Lattice", native: _core.SpinorField) -> None:
        self.lattice = lattice
        self.shape = (native.rhs_count, *lattice.local_extent[::-1], 4, 3)
        self._native = native
        lattice.context._fields.add(self)

    def __repr__(self) -> str:
        return f"Field(rhs_count={len(self)}, extent={self.lattice.extent}, grid={self.lattice.grid})"

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: int | slice) -> "Field":
        if not isinstance(index, numbers.Integral | int | slice):
            raise TypeError(f"the index of a Field must be an integer or a slice, but is a {type(index).__name__}")
        if not isinstance(index, slice) and not -len(self) <= index < len(self):
            raise IndexError(f"the index {index} is out of range for {len(self)} right-hand sides")
        selected = range(len(self))[index] if isinstance(index, slice) else [index % len(self)]
        result = self.lattice.create_zero_field(len(selected))
        for position, rhs in enumerate(selected):
            result._native.copy_rhs(position, self._get_native(), int(rhs), 1)
        return result

    def __add__(self, other: "Field") -> "Field":
        return self._combine((1, self), (1, other))

    def __sub__(self, other: "Field") -> "Field":
        return self._combine((1, self), (-1, other))

    def __neg__(self) -> "Field":
        return self._combine((-1, self))

    def __mul__(self, factor: ArrayLike) -> "Field":
        return self._combine((self._to_factors(factor), self))

    __rmul__ = __mul__

    def __truediv__(self, divisor: ArrayLike) -> "Field":
        divisors = self._to_factors(divisor)
        if not divisors.all():
            raise ZeroDivisionError("a Field is divided by zero")
        return self._combine((1 / divisors, self))

    def __matmul__(self, matrix: ArrayLike) -> "Field":
        return Field(self.lattice, self._get_native().multiply_source_spin(to_spin_matrix(matrix, "matrix")))

    def __rmatmul__(self, matrix: ArrayLike) -> "Field":
        return Field(self.lattice, self._get_native().multiply_spin(to_spin_matrix(matrix, "matrix")))

    def __dlpack_device__(self) -> tuple[int, int]:
        device = self.lattice.context.device
        return (CPU, 0) if device is None else (CUDA, device)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports a copy, which is complete for any `stream`, and may outlive the context."""
        if copy is not None and not copy:
            raise BufferError("a Field has its own layout in memory, and cannot be exported without a copy")
        if dl_device is None or tuple(dl_device) == self.__dlpack_device__():
            array = self._get_native().export()
        elif dl_device[0] == CPU:
            array = self.to_numpy()
        else:
            raise BufferError(f"a Field on the device {self.__dlpack_device__()} cannot be exported to {dl_device}")
        return array.__dlpack__() if max_version is None else array.__dlpack__(max_version=max_version)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is not None and not copy:
            raise ValueError("a Field has its own layout in memory, and cannot become an array without a copy")
        return np.asarray(self.to_numpy(), dtype)

    def to_numpy(self) -> ComplexArray:
        """Copies this rank's block to the host. Local."""
        array = np.empty(self.shape, np.complex128)
        self._get_native().download(view_array(array))
        return array

    def gather(self) -> ComplexArray:
        """Returns the whole field on every rank, which needs the host memory for it. Collective."""
        context = self.lattice.context
        with context._enter_call("Field.gather") as agree:
            array = np.zeros((len(self), *self.lattice.extent[::-1], 4, 3), np.complex128)
            array[:, *self.lattice.local_slices] = self.to_numpy()
            agree(self)
            context._ranks.native.sum_in_place(view_array(array))
        return array

    def compute_inner_products(self, other: "Field") -> ComplexArray:
        """The sum of conj(self) other over all sites, for each right-hand side. Collective."""
        with self.lattice.context._enter_call("Field.compute_inner_products") as agree:
            native = get_native_field(other, self.lattice, "other", len(self))
            agree(self)
            return np.array(self._native.compute_inner_products(native))

    def compute_norms(self) -> NDArray[np.float64]:
        """The 2-norm over all sites, for each right-hand side. Collective."""
        norms: NDArray[np.float64] = np.sqrt(self.compute_inner_products(self).real)
        return norms

    def multiply_plane_wave(self, momentum: Sequence[int], origin: Sequence[int] = (0, 0, 0, 0)) -> "Field":
        """Returns exp(i p (x - origin)) times the field. `momentum` is in units of 2 pi / extent. Local."""
        arguments = to_integers(momentum, "momentum", 3), to_integers(origin, "origin", 4)
        return Field(self.lattice, self._get_native().multiply_plane_wave(*arguments))

    def select_time_slice(self, time: int) -> "Field":
        """Returns the field on the global `time`, and zero elsewhere. Local."""
        return Field(self.lattice, self._get_native().select_time_slice(to_integer(time, "time")))

    def dilute(
        self,
        *,
        spin: bool = False,
        colour: bool = False,
        parity: bool = False,
        interlace: Sequence[int] = (1, 1, 1, 1),
        batch_size: int = 12,
    ) -> Iterator["Field"]:
        """Splits a field of one right-hand side into disjoint partitions, whose sum it is. Local.

        Yields them `batch_size` at a time, as the right-hand sides of a field. From the fastest to the slowest, they
        count the colour, the spin, the parity, and x, y, z and t modulo `interlace`.

        Args:
            spin: Separates the four spins.
            colour: Separates the three colours.
            parity: Separates the even from the odd sites of each sublattice that `interlace` leaves.
            interlace: (1, 1, 1, T) is full time dilution.
            batch_size: The most right-hand sides of one field.
        """
        get_native_field(self, self.lattice, "self", 1)
        dilution = _core.Dilution(bool(spin), bool(colour), bool(parity), to_integers(interlace, "interlace", 4))
        count = _core.count_partitions(self.lattice._native, dilution)
        step = to_integer(batch_size, "batch_size", range(1, 2**31))
        return (
            Field(self.lattice, _core.dilute(self._get_native(), dilution, first, min(step, count - first)))
            for first in range(0, count, step)
        )

    def _get_native(self) -> _core.SpinorField:
        self.lattice.context._get_native()
        return self._native

    def _check_finite(self, name: str) -> None:
        """Only within a collective call."""
        is_finite = np.isfinite(self._native.compute_inner_products(self._native))
        if not is_finite.all():
            raise UsageError(f"`{name}` holds a NaN or an infinity, in right-hand side {np.argmin(is_finite)}")

    def _to_factors(self, factor: ArrayLike) -> ComplexArray:
        if isinstance(factor, Field):
            raise TypeError("two Fields cannot be multiplied or divided; use a contraction")
        factors = to_numeric_array(factor, "factor")
        if factors.shape not in ((), (len(self),)):
            raise ValueError(f"`factor` has the shape {factors.shape}, but must be a number or have ({len(self)},)")
        check_finite(factors, "factor")
        return factors.astype(np.complex128)

    def _combine(self, *terms: tuple[ArrayLike, "Field"]) -> "Field":
        result = self.lattice.create_zero_field(len(self))
        for factor, field in terms:
            factors = np.full(len(self), factor, np.complex128).tolist()
            result._native.add(factors, get_native_field(field, self.lattice, "other", len(self)))
        return result


def get_native_field(field: object, lattice: "Lattice", name: str, rhs_count: int | None = None) -> _core.SpinorField:
    field = check_type(field, Field, name)
    if field.lattice is not lattice:
        other = "another context" if field.lattice.context is not lattice.context else field.lattice
        raise ValueError(f"`{name}` belongs to {other}, but must be on {lattice}")
    if rhs_count not in (None, len(field)):
        raise ValueError(f"`{name}` has {len(field)} right-hand sides, but must have {rhs_count}")
    return field._get_native()


def concatenate(fields: Sequence[Field]) -> Field:
    """Returns one field with the right-hand sides of all `fields`. Local."""
    if not fields:
        raise ValueError("`fields` is empty")
    lattice = check_type(fields[0], Field, "fields").lattice
    natives = [get_native_field(field, lattice, "fields") for field in fields]
    result = lattice.create_zero_field(sum(native.rhs_count for native in natives))
    first = 0
    for native in natives:
        result._native.copy_rhs(first, native, 0, native.rhs_count)
        first += native.rhs_count
    return result
