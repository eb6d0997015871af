"""Fits of hadron energies and of the PCAC mass."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from analysis import BoolArray, FloatArray
from analysis.axial_current import compute_pcac_samples
from analysis.channels import Layout, get_backward_sign
from analysis.ensemble import Ensemble
from analysis.estimators import Estimate, Quantity, estimate_quantity
from analysis.extraction import MassPair
from analysis.fit_models import ExponentialModel, LinearModel
from analysis.window_scan import (
    ANY_WINDOW,
    AveragedFit,
    FitProblem,
    Window,
    find_signal_range,
    fit_fixed_window,
    scan_windows,
)

STATE_COUNTS = (1, 2)
MIN_GAP_TO_ERROR = 2
FIRST_DERIVATIVE_SLICE = 2  # on slice 1, a derivative includes the contact term


@dataclass(frozen=True)
class PairFit:
    masses: MassPair
    fit: AveragedFit | None
    effective_values: list[Estimate] = field(default_factory=list)  # over t, for the PCAC mass and the decay constant


@dataclass(frozen=True)
class Correlator:
    samples: FloatArray  # (sample, t)
    backward_sign: int
    fixed_slice: int | None = None  # if set, every window takes only this slice


def make_exponential_problem(
    correlators: list[Correlator],
    extent: int,
    state_counts: tuple[int, ...],
    derive_results: Callable[[list[Quantity], int], dict[str, Quantity] | None],
) -> FitProblem:
    points = [
        (index, t, item.backward_sign, t if item.fixed_slice is None else ANY_WINDOW)
        for index, item in enumerate(correlators)
        for t in (range(item.samples.shape[1]) if item.fixed_slice is None else [item.fixed_slice])
        if item.backward_sign >= 0 or 2 * t != extent  # otherwise zero by antisymmetry
    ]
    indices, times, signs, window_times = np.array(points).T

    def make_model(mask: BoolArray, state_count: int) -> ExponentialModel:
        return ExponentialModel(times[mask], indices[mask], signs[mask], extent, len(correlators), state_count)

    samples = np.stack([correlators[index].samples[:, t] for index, t, *_ in points], axis=1)
    return FitProblem(samples, window_times, state_counts, make_model, derive_results)


def are_energies_resolved(energies: list[Quantity]) -> bool:
    """Tests that the lowest energy and each gap exceed MIN_GAP_TO_ERROR standard errors."""
    gaps = np.diff([energy.samples for energy in energies], axis=0, prepend=0)
    return bool(np.all(gaps.mean(axis=1) > MIN_GAP_TO_ERROR * gaps.std(axis=1) / np.sqrt(gaps.shape[1] - 1)))


def fit_problem(
    ensemble: Ensemble, problem: FitProblem, window: Window | None, signal: Correlator, first_slice: int
) -> AveragedFit | None:
    """Without `window`, scans the slices from `first_slice` on where `signal` is significant."""
    if window:
        return fit_fixed_window(problem, window, ensemble.positions)
    signal_range = find_signal_range(signal.samples, (first_slice, ensemble.time_axis.max_bulk_distance))
    return scan_windows(problem, signal_range, signal.backward_sign == 0, ensemble.positions)


def fit_energy(
    ensemble: Ensemble, name: str, samples: FloatArray, window: Window | None, state_counts: tuple[int, ...]
) -> AveragedFit | None:
    def derive_results(parameters: list[Quantity], state_count: int) -> dict[str, Quantity] | None:
        if not are_energies_resolved(parameters[:state_count]):
            return None
        results = {"energy": parameters[0], "amplitude": parameters[state_count]}
        if state_count > 1:
            results |= {"excited_energy": parameters[1], "excited_amplitude": parameters[state_count + 1]}
        return results

    correlator = Correlator(samples, get_backward_sign(name, ensemble.setup.action))
    problem = make_exponential_problem([correlator], ensemble.time_axis.extent, state_counts, derive_results)
    return fit_problem(ensemble, problem, window, correlator, first_slice=1)


def fit_hadron_pairs(
    ensemble: Ensemble, name: str, window: Window | None, state_counts: tuple[int, ...]
) -> list[PairFit]:
    samples = ensemble.get_samples(Layout.PAIRS, name)
    return [
        PairFit(pair, fit_energy(ensemble, name, samples[:, index], window, state_counts))
        for index, pair in enumerate(ensemble.setup.list_mass_pairs(name))
    ]


def fit_pcac_pairs(ensemble: Ensemble, window: Window | None, c_a: float) -> list[PairFit]:
    """For unequal masses the result is the mean of the two quarks' masses."""
    density = ensemble.get_samples(Layout.PAIRS, "density")
    masses = compute_pcac_samples(ensemble.get_samples(Layout.PAIRS, "axial"), density, c_a, is_cyclic=False)
    fits = []
    for index, pair in enumerate(ensemble.setup.list_mass_pairs("pion")):
        samples = masses[:, index]
        problem = FitProblem(
            samples,
            np.arange(samples.shape[1]),
            (1,),
            lambda mask, _: LinearModel(np.ones((mask.sum(), 1))),
            lambda parameters, _: {"mass": parameters[0]},
        )
        signal = Correlator(density[:, index], get_backward_sign("density", ensemble.setup.action))
        curve = [estimate_quantity(Quantity(column), ensemble.positions) for column in samples.T]
        fits.append(PairFit(pair, fit_problem(ensemble, problem, window, signal, FIRST_DERIVATIVE_SLICE), curve))
    return fits
