"""Correlators, effective masses and plateaus of an ensemble, with a note on everything that limits them.

A slice whose mean is below its solver error bound enters no quantity. A mass is the weighted mean of the effective
masses that are defined in the window. A slope is reported if Student's t test rejects a constant at the level of three
sigma.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from pyerrors import Obs
from scipy.stats import t as student_t

from analysis import AnalysisError, FloatArray
from analysis.axial_current import compute_pcac_samples
from analysis.channels import HADRONS, Layout, get_backward_sign
from analysis.ensemble import Ensemble
from analysis.estimators import (
    MIN_CHAIN_LENGTH,
    Estimate,
    compute_critical_kappa,
    compute_effective_energy,
    compute_estimate,
    compute_log_ratio,
    fit_plateau,
    make_observable,
)

SLOPE_P_VALUE = 0.0027
MIN_SAMPLES_PER_TAU_INT = 50


@dataclass
class Spectrum:
    """Each dictionary maps a channel to a list over kappa, and then over t. Away from rest, masses are energies."""

    window: tuple[int, int]
    correlators: dict[str, list[list[Estimate]]] = field(default_factory=dict)
    unresolved_slices: dict[str, list[list[int]]] = field(default_factory=dict)
    effective_masses: dict[str, list[list[Estimate]]] = field(default_factory=dict)
    masses: dict[str, list[Estimate]] = field(default_factory=dict)
    slopes: dict[str, list[Estimate]] = field(default_factory=dict)
    critical_kappas: dict[str, Estimate] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def format_ranges(times: list[int]) -> str:
    """[1, 2, 3, 7] -> '1-3, 7'"""
    runs = np.split(times, np.flatnonzero(np.diff(times) > 1) + 1)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)


def make_observables(samples: FloatArray, ensemble: Ensemble) -> list[Obs | None]:
    """`samples` has the axes (sample, t), and NaN on undefined slices."""
    return [None if np.isnan(column[0]) else make_observable(column, ensemble.positions) for column in samples.T]


def add_correlator(spectrum: Spectrum, ensemble: Ensemble, name: str, samples: FloatArray) -> list[list[Obs | None]]:
    correlators = [make_observables(samples[:, m], ensemble) for m in range(len(ensemble.kappas))]
    spectrum.correlators[name] = [list(map(compute_estimate, row)) for row in correlators]
    spectrum.unresolved_slices[name] = [np.flatnonzero(row).tolist() for row in np.isnan(samples[0])]
    for m, times in enumerate(spectrum.unresolved_slices[name]):
        if times:
            spectrum.notes.append(
                f"{name}, {ensemble.format_masses(m)}: t = {format_ranges(times)} left out, "
                "below the solver's error bound"
            )
    return correlators


def compute_effective_masses(ensemble: Ensemble, name: str, correlator: list[Obs | None]) -> list[Obs | None]:
    """For one kappa, at 0 <= t < max_distance."""
    axis, backward_sign = ensemble.time_axis, get_backward_sign(name, ensemble.setup.action)
    return [
        compute_effective_energy(compute_log_ratio(*correlator[t : t + 2]), axis.extent // 2 - t, backward_sign)
        for t in range(axis.max_distance)
    ]


def add_plateau(spectrum: Spectrum, ensemble: Ensemble, name: str, m: int, curve: list[Obs | None]) -> Obs | None:
    estimates = list(map(compute_estimate, curve))
    window = range(spectrum.window[0], spectrum.window[1] + 1)
    times = [t for t in window if curve[t] is not None]
    mean, slope_observable = fit_plateau(times, [curve[t] for t in times], [estimates[t].error for t in times])
    slope = compute_estimate(slope_observable)
    spectrum.effective_masses.setdefault(name, []).append(estimates)
    spectrum.masses.setdefault(name, []).append(compute_estimate(mean))
    spectrum.slopes.setdefault(name, []).append(slope)

    prefix = f"{name}, {ensemble.format_masses(m)}: the effective {ensemble.setup.get_quantity_name(name)}"
    if undefined := [t for t in window if curve[t] is None]:
        spectrum.notes.append(f"{prefix} is undefined (NaN) at t = {format_ranges(undefined)} in the window")
    degrees_of_freedom = sum(map(len, ensemble.positions)) - 1
    if abs(slope.mean) > student_t.isf(SLOPE_P_VALUE / 2, degrees_of_freedom) * slope.error:
        spectrum.notes.append(
            f"{prefix} has a slope of {slope.mean:.2g} +- {slope.error:.2g} per slice in the window; "
            f"choose {'another' if ensemble.time_axis.has_boundaries else 'a later'} --window"
        )
    return mean


def describe_autocorrelation(spectrum: Spectrum, ensemble: Ensemble) -> list[str]:
    lengths = [len(chain) for chain in ensemble.positions]
    if max(lengths) < MIN_CHAIN_LENGTH:
        return [
            f"autocorrelation could not be estimated from fewer than {MIN_CHAIN_LENGTH} samples in a chain; "
            f"the errors assume {sum(lengths)} independent samples"
        ]
    taus = [mass.tau_int for row in spectrum.masses.values() for mass in row if math.isfinite(mass.tau_int)]
    if taus and sum(lengths) < MIN_SAMPLES_PER_TAU_INT * max(taus):
        return [
            f"{sum(lengths)} samples are fewer than {MIN_SAMPLES_PER_TAU_INT} tau_int (up to {max(taus):.1f}), "
            "so tau_int and the errors may be underestimated"
        ]
    return []


def compute_spectrum(ensemble: Ensemble, window: tuple[int, int] | None, c_a: float) -> Spectrum:
    setup, axis = ensemble.setup, ensemble.time_axis
    spectrum = Spectrum(window or (axis.max_bulk_distance // 2, axis.max_bulk_distance - 1))
    if not 0 <= spectrum.window[0] <= spectrum.window[1] < axis.max_distance:
        raise AnalysisError(f"--window must lie within 0 {axis.max_distance - 1}")
    samples = {name: ensemble.get_samples(Layout.MASSES, name) for name in ensemble.list_channels(Layout.MASSES)}
    correlators = {name: add_correlator(spectrum, ensemble, name, values) for name, values in samples.items()}

    curves = {
        name: [compute_effective_masses(ensemble, name, row) for row in correlators[name]]
        for name in HADRONS
        if name in correlators
    }
    if setup.at_rest and "axial" in samples:
        pcac = compute_pcac_samples(samples["axial"], samples["density"], c_a, is_cyclic=not axis.has_boundaries)
        curves["pcac"] = [make_observables(row[:, : axis.max_distance], ensemble) for row in pcac.swapaxes(0, 1)]
    masses = {
        name: [add_plateau(spectrum, ensemble, name, m, curve) for m, curve in enumerate(rows)]
        for name, rows in curves.items()
    }

    if setup.at_rest and len(set(ensemble.kappas)) > 1:
        # A twisted mass keeps the pion massive at the critical kappa.
        exponents = {"pcac": 1} if setup.action.has_twisted_mass else {"pion": 2, "pcac": 1}
        for name, exponent in exponents.items():
            if name in masses:
                values = [None if mass is None else mass**exponent for mass in masses[name]]
                spectrum.critical_kappas[name] = compute_estimate(compute_critical_kappa(ensemble.kappas, values))
    spectrum.notes += describe_autocorrelation(spectrum, ensemble)
    return spectrum
