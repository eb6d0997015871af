"""The correlators that are analysed, as a forward and a backward estimate of the same function of the distance t.

    channel                 forward             backward
    pion, vector, density   C(t)                C(T - t)
    axial                   C(t)                -C(T - t)
    nucleon                 C_+(t)              b C_-(T - t), with b = -1 for antiperiodic time and +1 otherwise

`axial` and `density` are the two sides of the PCAC relation, which holds only between local operators, so they take the
point sink. `symmetric_pion` takes the sink that equals the source, and normalises the decay constant.

With a twisted mass, g_k mixes with g_k g5 and the parity projectors with each other. The vector then takes g_k g_t, and
the nucleon the trace with g_t, C_+ - C_-. Both are independent of the twist angle.

A propagator has the norm sqrt(pion(t)) and half the relative solver error of its pion. The bound on a correlator's
solver error is the product of the norms of its propagators times the sum of their relative errors.

Averaged over noise and gauge orbits, a z2 or wall source is a sum of point sources over all sites y of its slice. At
momentum p the terms carry exp(-i p y), which sums to zero unless p = 0. A z2 nucleon is odd in the noise, so it
vanishes at every p. A wall nucleon at rest keeps the terms with three quarks from one site.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import TypeAlias

import numpy as np

from analysis import BoolArray, FloatArray
from analysis.action import Action

HADRONS = ("pion", "vector", "nucleon")
PCAC_CHANNELS = ("axial", "density")
PION_INDEX, VECTOR_INDICES, TENSOR_INDICES, TIME_INDEX = 15, [1, 2, 4], [9, 10, 12], 3


class Layout(Enum):
    """The axes of a Channel between direction and t. PAIRS and MOMENTA average directions and equivalent momenta."""

    MASSES = "mass"  # equal masses, at the selected momentum
    PAIRS = "pair of masses"  # at the class of the selected momentum
    MOMENTA = "momentum class, mass"  # equal masses


ChannelKey: TypeAlias = tuple[Layout, str]


@dataclass(frozen=True)
class Channel:
    """Both arrays have the axes (direction, ..., t), after any axis over samples. Bounds broadcast over momenta."""

    values: FloatArray
    error_bounds: FloatArray

    def transform(self, function: Callable[[FloatArray], FloatArray]) -> Channel:
        return Channel(function(self.values), function(self.error_bounds))


@dataclass(frozen=True)
class SolverError:
    """Of the pion at rest at one sink. Both arrays have the axes (mass, t)."""

    pion: FloatArray
    relative_error: FloatArray

    def compute_bound(self, first_quark_count: int) -> FloatArray:
        """For `first_quark_count` propagators of the first mass and one of the second: (mass, mass, 1, t)."""
        norm, error = np.sqrt(self.pion), self.relative_error / 2
        bound: FloatArray = norm[:, None] ** first_quark_count * norm * (first_quark_count * error[:, None] + error)
        return bound[:, :, None]


def get_quark_number(name: str) -> int:
    return 3 if name == "nucleon" else 0


def get_nucleon_reflection_sign(action: Action) -> int:
    return -1 if action.fermion_t_boundary == "anti-periodic" else 1


def get_backward_sign(name: str, action: Action) -> int:
    """Returns the s for which a state contributes exp(-E t) + s exp(-E (T - t)) to the channel."""
    if action.has_time_boundaries:
        return 0
    if name == "nucleon":
        return -get_nucleon_reflection_sign(action) if action.has_twisted_mass else 0
    return -1 if name == "axial" else 1


def reflect_time(values: FloatArray) -> FloatArray:
    """t -> T - t"""
    return np.concatenate([values[..., :1], values[..., :0:-1]], axis=-1)


def make_channel(forward: FloatArray, backward: FloatArray, error_bound: FloatArray) -> Channel:
    """The result has the axes (direction, mass, mass, momentum, t)."""
    return Channel(np.stack([forward, reflect_time(backward)]), np.stack([error_bound, reflect_time(error_bound)]))


def make_pion_channel(mesons: FloatArray, error: SolverError) -> Channel:
    """Here and below, the first argument is the real part of a dataset at one sink."""
    pion = mesons[:, :, PION_INDEX]
    return make_channel(pion, pion, error.compute_bound(1))


def make_vector_channel(mesons: FloatArray, error: SolverError, action: Action) -> Channel:
    vector = mesons[:, :, TENSOR_INDICES if action.has_twisted_mass else VECTOR_INDICES].mean(axis=2)
    return make_channel(vector, vector, error.compute_bound(1))


def make_axial_channel(axial: FloatArray, error: SolverError) -> Channel:
    current = axial[:, :, TIME_INDEX]
    return make_channel(current, -current, error.compute_bound(1))


def make_nucleon_channel(nucleon: FloatArray, error: SolverError, action: Action) -> Channel:
    positive, negative = nucleon[:, :, 0], nucleon[:, :, 1]
    if action.has_twisted_mass:
        positive, negative = positive - negative, negative - positive
    backward = get_nucleon_reflection_sign(action) * negative
    backward[..., 0] = positive[..., 0]  # the contact term has no backward counterpart
    return make_channel(positive, backward, error.compute_bound(2))


def find_vanishing_channels(source_shape: str, at_rest: bool) -> tuple[str, ...]:
    """Returns the channels whose expectation value is zero."""
    if source_shape in ("z2", "wall") and not at_rest:
        return HADRONS + PCAC_CHANNELS
    return ("nucleon",) if source_shape == "z2" else ()


def find_unresolved_slices(samples: Channel) -> BoolArray:
    """Returns a mask (..., t) of the slices whose mean over axis 0 is below its mean error bound, in either direction
    or in their average. A cut on single configurations would bias a noisy correlator."""
    mean, bound = samples.values.mean(axis=0), samples.error_bounds.mean(axis=0)
    mask: BoolArray = (abs(mean) < bound).any(axis=0) | (abs(mean.sum(axis=0)) < bound.sum(axis=0))
    return mask
