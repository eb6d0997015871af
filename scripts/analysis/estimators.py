"""Means and derived quantities as pyerrors observables. None stands for a quantity that is undefined.

Errors are propagated linearly and estimated by the Gamma method (U. Wolff, hep-lat/0306017):
error^2 = 2 tau_int variance / N, with tau_int = 1/2 + sum_{n=1..W} rho(n) and an automatic window W. If no chain has
MIN_CHAIN_LENGTH samples, tau_int = 1/2 is assumed, which gives the standard error of the mean.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyerrors
from pyerrors import Obs
from scipy.optimize import brentq

from analysis import FloatArray

MIN_CHAIN_LENGTH = 5
WINDOW_FACTOR = 2.0  # Wolff's S
COMPLEX_STEP = 1e-20
MIN_ENERGY = 1e-7


@dataclass(frozen=True)
class Estimate:
    mean: float = math.nan
    error: float = math.nan
    tau_int: float = math.nan  # in units of the median spacing of the samples
    systematic_error: float = 0.0  # the part of `error`, in quadrature, that is not statistical


@dataclass(frozen=True)
class Quantity:
    """A function of ensemble means. Each sample is its value plus its linear response to that sample's fluctuation."""

    samples: FloatArray
    systematic_error: float = 0.0

    @property
    def value(self) -> float:
        return float(self.samples.mean())


def make_observable(samples: FloatArray, positions: list[list[int]]) -> Obs:
    """`samples` holds all chains in turn, and `positions` the Markov time of each chain's samples.

    Fluctuations are taken about the mean of all chains. About each chain's own mean, pyerrors' default, they would lack
    the scatter between replicas. Passing `means` also admits chains of any length.
    """
    mean = float(samples.mean())
    deltas = np.split(samples - mean, np.cumsum([len(chain) for chain in positions[:-1]], dtype=int))
    names = [f"ensemble|r{index}" for index in range(len(positions))]
    indices = [range(len(chain)) if chain[-1] == len(chain) - 1 else chain for chain in positions]
    return Obs(deltas, names, idl=indices, means=[0.0] * len(names)) + mean


def compute_estimate(observable: Obs | None) -> Estimate:
    if observable is None:
        return Estimate()
    scale = abs(float(observable.value)) or 1.0  # the square of a correlator's tail can underflow
    scaled = observable / scale
    has_autocorrelation = max(observable.shape.values()) >= MIN_CHAIN_LENGTH
    scaled.gamma_method(S=WINDOW_FACTOR if has_autocorrelation else 0)
    tau_int = float(scaled.e_tauint["ensemble"]) if has_autocorrelation else math.nan
    return Estimate(float(observable.value), scale * float(scaled.dvalue), tau_int)


def estimate_quantity(quantity: Quantity, positions: list[list[int]]) -> Estimate:
    if not math.isfinite(quantity.value):
        return Estimate()
    estimate = compute_estimate(make_observable(quantity.samples, positions))
    error = math.hypot(estimate.error, quantity.systematic_error)
    return replace(estimate, error=error, systematic_error=quantity.systematic_error)


def derive_quantity(function: Callable[..., Any], *arguments: Quantity) -> Quantity:
    """`function` must be analytic, since it is differentiated by complex steps. Systematic errors are independent."""
    values = np.array([argument.value for argument in arguments])
    steps = COMPLEX_STEP * np.where(values == 0, 1, abs(values))
    gradient = np.imag(function(*(values[:, None] + 1j * np.diag(steps)))) / steps
    deltas = gradient @ [argument.samples - value for argument, value in zip(arguments, values, strict=True)]
    systematic_error = math.hypot(*(gradient * [argument.systematic_error for argument in arguments]))
    return Quantity(function(*values) + deltas, systematic_error)


def combine_linearly(coefficients: FloatArray, observables: Sequence[Obs]) -> Obs:
    return pyerrors.derived_observable(lambda x, **_: x @ coefficients, observables, man_grad=coefficients)


def compute_log_ratio(current: Obs | None, following: Obs | None) -> Obs | None:
    """log C(t) / C(t + 1), the effective mass of exp(-m t)."""
    if current is None or following is None or np.sign(current.value) * np.sign(following.value) <= 0:
        return None
    gradient = [1 / current.value, -1 / following.value]
    return pyerrors.derived_observable(lambda x, **_: np.log(x[0] / x[1]), [current, following], man_grad=gradient)


def compute_effective_energy(log_ratio: Obs | None, distance: int, backward_sign: int) -> Obs | None:
    """Solves log f(E d) - log f(E (d - 1)) = log_ratio for E, where d = `distance` = T/2 - t.

    f is cosh, exp or sinh for a `backward_sign` of 1, 0 or -1.
    """
    if log_ratio is None or backward_sign == 0:
        return log_ratio
    if backward_sign < 0 and distance == 1:
        return None

    def compute_backward_factor(exponent: float) -> float:
        return 1 + math.exp(-2 * exponent) if backward_sign > 0 else -math.expm1(-2 * exponent)

    def compute_residual(energy: float) -> float:
        ratio = compute_backward_factor(energy * distance) / compute_backward_factor(energy * (distance - 1))
        return float(energy + math.log(ratio) - log_ratio.value)

    if compute_residual(MIN_ENERGY) >= 0:
        return None
    energy = brentq(compute_residual, MIN_ENERGY, log_ratio.value + 1, xtol=1e-15)
    outer, inner = (d * math.tanh(energy * d) ** backward_sign for d in (distance, distance - 1))
    return energy + (log_ratio - log_ratio.value) / (outer - inner)


def fit_plateau(times: list[int], observables: list[Obs], errors: list[float]) -> tuple[Obs | None, Obs | None]:
    """Returns the mean and the slope in t, both weighted by 1 / error^2. Their errors include the correlation in t."""
    if not times:
        return None, None
    weights = 1 / np.maximum(errors, 1e-15) ** 2
    weights /= weights.sum()
    mean = combine_linearly(weights, observables)
    if len(times) == 1:
        return mean, None
    offsets = np.array(times) - weights @ times
    return mean, combine_linearly(weights * offsets / (weights @ offsets**2), observables)


def compute_critical_kappa(kappas: FloatArray, values: Sequence[Obs | None]) -> Obs | None:
    """Returns the zero of the least-squares line through `values` against 1 / kappa."""
    if any(value is None for value in values):
        return None
    center = float(np.mean(1 / kappas))
    offsets = 1 / kappas - center
    slope = combine_linearly(offsets / (offsets @ offsets), values)
    mean = combine_linearly(np.full(len(kappas), 1 / len(kappas)), values)
    return 1 / (center - mean / slope) if slope.value else None
