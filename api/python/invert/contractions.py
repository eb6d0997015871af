"""Correlators with arbitrary spin structures, and sequential sources.

A correlator is sum_x exp(-i p (x - origin)) density(x), with t counted from the origin. Its axes are those of the spin
matrices before their last two, then those of `momenta` before its last, then t. So one matrix and one momentum give the
shape (T,). Momenta are in units of 2 pi / extent. Contractions are collective, and return the same array on all ranks;
sequential sources are local.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arguments import (
    ComplexArray,
    check_type,
    to_integer,
    to_integers,
    to_numeric_array,
    to_real,
    to_spin_matrices,
    to_spin_matrix,
)
from .field import Field, get_native_field
from .gamma import GAMMA5
from .lattice import Lattice

PROPAGATOR_RHS_COUNT = 12


@dataclass(frozen=True, eq=False)
class Baryon:
    """The spin structure of the density of three propagators S1, S2 and S3:

        eps_abc eps_a'b'c' G_ij conj(H_i'j') P_k'k S2^bb'_jj'
            (direct_weight S1^aa'_ii' S3^cc'_kk' - exchange_weight S1^ac'_ik' S3^ca'_ki')

    The defaults give the program's nucleon of positive parity, for the quarks (u, d, u).

    Attributes:
        sink_diquark: G. The default is C g5.
        source_diquark: H. The default is G.
        projector: P. The default is (1 + g_t) / 2.
        direct_weight: As above.
        exchange_weight: As above; zero for three different flavours.
        antiperiodic: Negates the global times before the origin, which antiperiodic quarks reach across the boundary.
    """

    sink_diquark: ArrayLike | None = None
    source_diquark: ArrayLike | None = None
    projector: ArrayLike | None = None
    direct_weight: float = 1.0
    exchange_weight: float = 1.0
    antiperiodic: bool = True


def _to_native_baryon(baryon: Baryon | None) -> _core.Baryon:
    baryon = Baryon() if baryon is None else check_type(baryon, Baryon, "baryon")

    def convert_matrix(name: str) -> list[complex] | None:
        return None if getattr(baryon, name) is None else to_spin_matrix(getattr(baryon, name), name)

    return _core.Baryon(
        convert_matrix("sink_diquark"),
        convert_matrix("source_diquark"),
        convert_matrix("projector"),
        to_real(baryon.direct_weight, "direct_weight"),
        to_real(baryon.exchange_weight, "exchange_weight"),
        bool(baryon.antiperiodic),
    )


class _Projection:
    def __init__(self, momenta: ArrayLike, origin: Sequence[int]) -> None:
        array = to_numeric_array(momenta, "momenta", "iu")
        if array.shape[-1:] != (3,) or array.size == 0:
            raise ValueError(f"`momenta` has the shape {array.shape}, but must hold one or more triples")
        self.shape = array.shape[:-1]
        self.arguments = to_integers(origin, "origin", 4), [to_integers(p, "momenta") for p in array.reshape(-1, 3)]
        self.native = _core.Projection(*self.arguments)

    def reshape(self, values: ComplexArray, spin_shape: tuple[int, ...] = ()) -> ComplexArray:
        return np.reshape(values, (*spin_shape, *self.shape, -1))


def _to_sink(time: int, momentum: Sequence[int], origin: Sequence[int]) -> _core.SequentialSink:
    return _core.SequentialSink(
        to_integer(time, "sink_time"), to_integers(momentum, "sink_momentum", 3), to_integers(origin, "origin", 4)
    )


def _get_propagator(field: Field, lattice: Lattice, name: str) -> _core.SpinorField:
    return get_native_field(field, lattice, name, PROPAGATOR_RHS_COUNT)


def _get_quark_lattice(quarks: Sequence[Field]) -> Lattice:
    if not isinstance(quarks, Sequence) or len(quarks) != 3:
        raise TypeError("`quarks` must be a sequence of three propagators")
    return check_type(quarks[0], Field, "quarks").lattice


def contract_bilinears(
    left: Field,
    gammas: ArrayLike,
    right: Field,
    *,
    momenta: ArrayLike = (0, 0, 0),
    origin: Sequence[int] = (0, 0, 0, 0),
) -> ComplexArray:
    """The density left^+ gamma right, summed over the right-hand sides. For noise and its solution, a quark loop."""
    lattice = check_type(left, Field, "left").lattice
    with lattice.context._enter_call("contract_bilinears") as agree:
        matrices, spin_shape = to_spin_matrices(gammas, "gammas")
        native = get_native_field(right, lattice, "right", len(left))
        projection = _Projection(momenta, origin)
        agree(left, matrices, *projection.arguments)
        values = _core.contract_bilinears(left._native, matrices, native, projection.native)
    return projection.reshape(values, spin_shape)


def contract_mesons(
    first: Field,
    second: Field,
    sinks: ArrayLike = GAMMA5,
    source: ArrayLike = GAMMA5,
    *,
    momenta: ArrayLike = (0, 0, 0),
    origin: Sequence[int] = (0, 0, 0, 0),
) -> ComplexArray:
    """The density tr[sink first source^+ g5 second^+ g5] of two propagators. The default is the pion."""
    lattice = check_type(first, Field, "first").lattice
    with lattice.context._enter_call("contract_mesons") as agree:
        propagators = _get_propagator(first, lattice, "first"), _get_propagator(second, lattice, "second")
        matrices, spin_shape = to_spin_matrices(sinks, "sinks")
        source_matrix = to_spin_matrix(source, "source")
        projection = _Projection(momenta, origin)
        agree(lattice, matrices, source_matrix, *projection.arguments)
        values = _core.contract_mesons(*propagators, matrices, source_matrix, projection.native)
    return projection.reshape(values, spin_shape)


def contract_baryon(
    quarks: Sequence[Field],
    baryon: Baryon | None = None,
    *,
    momenta: ArrayLike = (0, 0, 0),
    origin: Sequence[int] = (0, 0, 0, 0),
) -> ComplexArray:
    """The density that `baryon` defines for three propagators. The default is the nucleon of the quarks (u, d, u)."""
    lattice = _get_quark_lattice(quarks)
    with lattice.context._enter_call("contract_baryon") as agree:
        propagators = [_get_propagator(quark, lattice, "quarks") for quark in quarks]
        native = _to_native_baryon(baryon)
        projection = _Projection(momenta, origin)
        agree(lattice, *projection.arguments)
        values = _core.contract_baryon(propagators, native, projection.native)
    return projection.reshape(values)


def contract_currents(
    sequential: Field,
    currents: ArrayLike,
    propagator: Field,
    *,
    momenta: ArrayLike = (0, 0, 0),
    origin: Sequence[int] = (0, 0, 0, 0),
) -> ComplexArray:
    """The three-point density tr[current propagator g5 sequential^+ g5], with t the time of the current.

    `sequential` solves a sequential source. The result is that source's two-point function, with its quark S(y, 0)
    replaced by S(y, x) current propagator(x, 0). For a non-local current, pass a shifted `propagator` or `sequential`.
    With a twisted mass, solve the sequential source at the opposite mu.
    """
    lattice = check_type(sequential, Field, "sequential").lattice
    with lattice.context._enter_call("contract_currents") as agree:
        left = _get_propagator(sequential, lattice, "sequential")
        right = _get_propagator(propagator, lattice, "propagator")
        matrices, spin_shape = to_spin_matrices(currents, "currents")
        projection = _Projection(momenta, origin)
        agree(lattice, matrices, *projection.arguments)
        values = _core.contract_currents(left, matrices, right, projection.native)
    return projection.reshape(values, spin_shape)


def create_meson_sequential_source(
    spectator: Field,
    sink_time: int,
    sink: ArrayLike = GAMMA5,
    source: ArrayLike = GAMMA5,
    *,
    sink_momentum: Sequence[int] = (0, 0, 0),
    origin: Sequence[int] = (0, 0, 0, 0),
) -> Field:
    """The source for a current in the first quark of contract_mesons(first, spectator, sink, source).

    `sink_time` is global. For a smeared sink, smear `spectator` before and the result after.
    """
    lattice = check_type(spectator, Field, "spectator").lattice
    native = _core.make_meson_sequential_source(
        _get_propagator(spectator, lattice, "spectator"),
        to_spin_matrix(sink, "sink"),
        to_spin_matrix(source, "source"),
        _to_sink(sink_time, sink_momentum, origin),
    )
    return Field(lattice, native)


def create_baryon_sequential_source(
    quarks: Sequence[Field],
    lines: Sequence[int],
    sink_time: int,
    baryon: Baryon | None = None,
    *,
    sink_momentum: Sequence[int] = (0, 0, 0),
    origin: Sequence[int] = (0, 0, 0, 0),
) -> Field:
    """The source for a current in those quarks of contract_baryon(quarks, baryon) whose index is in `lines`.

    For a proton (u, d, u), `lines` is (0, 2) for the u current and (1,) for the d current. `sink_time` is global. For a
    smeared sink, smear `quarks` before and the result after.
    """
    lattice = _get_quark_lattice(quarks)
    native = _core.make_baryon_sequential_source(
        [_get_propagator(quark, lattice, "quarks") for quark in quarks],
        _to_native_baryon(baryon),
        to_integers(lines, "lines"),
        _to_sink(sink_time, sink_momentum, origin),
    )
    return Field(lattice, native)
