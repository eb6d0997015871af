"""Fits in a given window of time slices, or in many windows whose results are averaged.

A scan ends at the last slice with a signal, and tries each first slice and each number of states. A fit has the weight
exp(dof - chi^2 / 2), from Akaike's information criterion with one parameter for each omitted point. The weighted
standard deviation of the results is the systematic error. If the later half of the slices cannot be fitted with
correlations, there is no measure of quality to scan by, and the result is an uncorrelated fit to that half.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from analysis import BoolArray, FloatArray, IntArray
from analysis.estimators import Estimate, Quantity, estimate_quantity
from analysis.fit_models import Model
from analysis.least_squares import Quality, Sampling, compute_deltas, estimate_sampling, fit_model

MIN_SIGNAL_TO_NOISE = 3
MIN_NOISY_RUN_LENGTH = 4
MAX_FIRST_SLICE_COUNT = 24
LAST_SLICE_FRACTIONS = (1, 7 / 8, 3 / 4, 5 / 8)
MAX_FAILURE_COUNT = 2
ANY_WINDOW = -1  # as the time of a point

Window: TypeAlias = tuple[int, int]


@dataclass(frozen=True)
class FitProblem:
    samples: FloatArray  # (sample, point), with NaN for a point that is undefined
    times: IntArray  # of each point
    state_counts: tuple[int, ...]  # that a scan tries; a fixed window takes the first
    make_model: Callable[[BoolArray, int], Model]  # for a mask of points and a state count
    # Maps the parameters and the state count to named results, or to None to reject the fit.
    derive_results: Callable[[list[Quantity], int], dict[str, Quantity] | None]

    def select_points(self, window: Window) -> BoolArray:
        is_inside = (window[0] <= self.times) & (self.times <= window[1]) | (self.times == ANY_WINDOW)
        return np.array(is_inside & np.isfinite(self.samples[0]))


@dataclass(frozen=True)
class WindowFit:
    window: Window
    state_count: int
    quality: Quality
    results: dict[str, Quantity]


@dataclass(frozen=True)
class ScanEntry:
    window: Window
    state_count: int
    quality: Quality
    weight: float
    estimate: Estimate


@dataclass(frozen=True)
class AveragedFit:
    results: dict[str, Quantity]
    estimates: dict[str, Estimate]
    scan: list[ScanEntry]

    @property
    def estimate(self) -> Estimate:
        """Of the first result, which is also the one that `scan` records."""
        return next(iter(self.estimates.values()))

    @property
    def best(self) -> ScanEntry:
        return max(self.scan, key=lambda entry: entry.weight)


def find_signal_range(samples: FloatArray, limits: Window) -> Window | None:
    """Returns the longest run of slices within `limits` whose means have one sign and MIN_SIGNAL_TO_NOISE errors.

    An amplitude that fluctuates on all slices together leaves the energy measurable, so the run continues while the
    ratio of consecutive slices is that precise. A run that noise ends within MIN_NOISY_RUN_LENGTH slices is no signal:
    a fit could not tell its excited states from the ground state.
    """
    deltas, scales = compute_deltas(samples)
    means, errors = samples.mean(axis=0) / scales, deltas.std(axis=0, ddof=1) / math.sqrt(len(samples))
    signs = np.where(abs(means) > MIN_SIGNAL_TO_NOISE * errors, np.sign(means), 0)
    times = np.arange(limits[0], limits[1] + 1)
    runs = [run for run in np.split(times, np.flatnonzero(np.diff(signs[times])) + 1) if run.size and signs[run[0]]]
    longest = max(runs, key=len, default=None)
    if longest is None:
        return None
    first, last = int(longest[0]), int(longest[-1])
    while last < limits[1] and means[last + 1] * means[last] > 0:
        ratio_deltas = deltas[:, last + 1] / means[last + 1] - deltas[:, last] / means[last]
        if not MIN_SIGNAL_TO_NOISE * ratio_deltas.std(ddof=1) < math.sqrt(len(samples)):
            break
        last += 1
    is_ended_by_noise = last < limits[1] and abs(means[last + 1]) <= MIN_SIGNAL_TO_NOISE * errors[last + 1]
    return None if is_ended_by_noise and last - limits[0] < MIN_NOISY_RUN_LENGTH else (first, last)


def fit_window(problem: FitProblem, window: Window, state_count: int, sampling: Sampling) -> WindowFit | None:
    points = problem.select_points(window)
    fit = fit_model(problem.make_model(points, state_count), problem.samples[:, points], sampling)
    results = problem.derive_results(fit.parameters, state_count) if fit else None
    if fit is None or results is None:
        return None
    times = problem.times[points & (problem.times != ANY_WINDOW)]
    return WindowFit((int(times.min()), int(times.max())), state_count, fit.quality, results)


def compute_weights(fits: list[WindowFit], sampling: Sampling) -> FloatArray:
    if len(fits) == 1:
        return np.ones(1)
    chi2, dof = np.array([(fit.quality.chi2, fit.quality.dof) for fit in fits]).T
    count = sampling.effective_count
    # The likelihood ratio with Bartlett's correction, which follows the chi^2 distribution although T^2 does not.
    exponents = dof - (count - 1 - dof / 2) * np.log1p(chi2 / (count - 1)) / 2
    weights = np.exp(exponents - exponents.max())
    return np.array(weights / weights.sum())


def average_quantities(quantities: list[Quantity], weights: FloatArray) -> Quantity:
    samples = weights @ [quantity.samples for quantity in quantities]
    values, systematic_errors = np.array([(item.value, item.systematic_error) for item in quantities]).T
    return Quantity(samples, math.hypot(*(np.sqrt(weights) * (values - weights @ values)), weights @ systematic_errors))


def average_fits(fits: list[WindowFit], sampling: Sampling, positions: list[list[int]]) -> AveragedFit | None:
    if not fits:
        return None
    weights = compute_weights(fits, sampling)
    names = [name for name in fits[0].results if all(name in fit.results for fit in fits)]
    results = {name: average_quantities([fit.results[name] for fit in fits], weights) for name in names}
    scan = [
        ScanEntry(
            fit.window,
            fit.state_count,
            fit.quality,
            float(weight),
            estimate_quantity(next(iter(fit.results.values())), positions),
        )
        for fit, weight in zip(fits, weights, strict=True)
    ]
    return AveragedFit(results, {name: estimate_quantity(item, positions) for name, item in results.items()}, scan)


def list_windows(signal_range: Window, varies_last_slice: bool) -> list[list[Window]]:
    """Returns one list for each last slice, in ascending order of the first."""
    start, end = signal_range
    fractions = LAST_SLICE_FRACTIONS if varies_last_slice else LAST_SLICE_FRACTIONS[:1]
    last_slices = sorted({start + round(fraction * (end - start)) for fraction in fractions}, reverse=True)
    stride = math.ceil((end - start + 1) / MAX_FIRST_SLICE_COUNT)
    return [[(first, last) for first in range(start, last, stride)] for last in last_slices]


def fit_windows(problem: FitProblem, windows: list[Window], state_count: int, sampling: Sampling) -> list[WindowFit]:
    """Returns the fits that have a p-value. Once an excited state is lost in the noise, later windows are skipped."""
    fits, failure_count = [], 0
    for window in windows:
        if fit := fit_window(problem, window, state_count, sampling):
            fits.append(fit)
        elif state_count > 1 and (failure_count := failure_count + 1) == MAX_FAILURE_COUNT:
            break
    return [fit for fit in fits if math.isfinite(fit.quality.p_value)]


def fit_fixed_window(problem: FitProblem, window: Window, positions: list[list[int]]) -> AveragedFit | None:
    sampling = estimate_sampling(problem.samples[:, problem.select_points(window)], positions)
    fit = fit_window(problem, window, problem.state_counts[0], sampling)
    return average_fits([fit] if fit else [], sampling, positions)


def scan_windows(
    problem: FitProblem, signal_range: Window | None, varies_last_slice: bool, positions: list[list[int]]
) -> AveragedFit | None:
    """`varies_last_slice` is for models that neglect a contribution which grows with t."""
    if signal_range is None:
        return None
    later_half = (max(signal_range[0], signal_range[1] // 2), signal_range[1])
    sampling = estimate_sampling(problem.samples[:, problem.select_points(signal_range)], positions)

    def is_correlated(window: Window) -> bool:
        return sampling.supports_correlated_fit(int(problem.select_points(window).sum()))

    fits = [
        fit
        for windows in (list_windows(signal_range, varies_last_slice) if is_correlated(later_half) else [])
        for state_count in problem.state_counts
        for fit in fit_windows(problem, list(filter(is_correlated, windows)), state_count, sampling)
    ]
    return average_fits(fits, sampling, positions) or fit_fixed_window(problem, later_half, positions)
