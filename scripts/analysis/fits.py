"""All fits of an ensemble, with a note on everything that limits them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from analysis import AnalysisError
from analysis.channels import HADRONS, Layout
from analysis.correlator_fits import STATE_COUNTS, PairFit, fit_hadron_pairs, fit_pcac_pairs
from analysis.decay_constant import find_omission_reason, fit_decay_constants
from analysis.dispersion import FORMS, Dispersion, fit_dispersions
from analysis.ensemble import Ensemble
from analysis.estimators import Estimate, Quantity, estimate_quantity
from analysis.window_scan import Window

MIN_P_VALUE = 0.01


@dataclass(frozen=True)
class FitOptions:
    """The members are named after the options of analyse.py."""

    window: Window | None
    fit_window: Window | None
    states: int | None
    dispersion: str
    ca: float
    za: float
    xi: float | None


@dataclass
class Fits:
    options: FitOptions
    pairs: dict[str, list[PairFit]] = field(default_factory=dict)  # hadrons, "pcac" and "decay_constant"
    dispersions: dict[str, list[Dispersion]] = field(default_factory=dict)
    xi: Estimate = Estimate()
    notes: list[str] = field(default_factory=list)


def find_anisotropy(ensemble: Ensemble, fits: Fits) -> Quantity | None:
    """Returns a_s / a_t: from --xi, or 1 for an isotropic action, or from the lightest pion's dispersion relation."""
    if fits.options.xi or ensemble.setup.action.anisotropy == 1:
        return Quantity(np.full(sum(map(len, ensemble.positions)), fits.options.xi or 1.0))
    results = [item.results for item in fits.dispersions.get("pion", []) if item.results]
    return min(results, key=lambda result: result["rest_energy"].value)["xi"] if results else None


def describe_quality(fits: Fits) -> list[str]:
    averages = [item.fit for row in fits.pairs.values() for item in row]
    averages += [fit for row in fits.dispersions.values() for item in row for fit in item.energies.values()]
    qualities = [fit.best.quality if fit else None for fit in averages]
    qualities += [item.quality for row in fits.dispersions.values() for item in row]
    counts = {
        "have no result: the signal is too short or too noisy to determine their parameters": qualities.count(None),
        "are uncorrelated and have no p-value: the samples are too few or too degenerate for a covariance matrix": sum(
            not quality.correlated for quality in qualities if quality
        ),
        f"have a p-value below {MIN_P_VALUE}, so their model does not describe the data": sum(
            quality.p_value < MIN_P_VALUE for quality in qualities if quality
        ),
    }
    return [f"{count} of {len(qualities)} fits {text}" for text, count in counts.items() if count]


def compute_fits(ensemble: Ensemble, options: FitOptions) -> Fits:
    max_distance = ensemble.time_axis.max_distance
    if options.fit_window and not 0 <= options.fit_window[0] < options.fit_window[1] <= max_distance:
        raise AnalysisError(f"--fit-window must lie within 0 {max_distance}, and have at least two slices")
    # The effective mass on the last slice of --window uses the correlator on the next.
    ground_state_window = (options.window[0], options.window[1] + 1) if options.window else None
    hadron_window = options.fit_window or ground_state_window
    state_counts = (options.states,) if options.states else STATE_COUNTS

    fits = Fits(options)
    names = ensemble.list_channels(Layout.PAIRS)
    for name in (name for name in HADRONS if name in names):
        fits.pairs[name] = fit_hadron_pairs(ensemble, name, hadron_window, state_counts)
    for name in ensemble.list_channels(Layout.MOMENTA):
        fits.dispersions[name] = fit_dispersions(ensemble, name, hadron_window, state_counts, FORMS[options.dispersion])
    if xi := find_anisotropy(ensemble, fits):
        fits.xi = estimate_quantity(xi, ensemble.positions)
    if "axial" in names:
        fits.pairs["pcac"] = fit_pcac_pairs(ensemble, options.window, options.ca)
    if ensemble.setup.at_rest:
        if reason := find_omission_reason(ensemble, xi):
            fits.notes.append(f"decay constant omitted: {reason}")
        elif xi:
            fits.pairs["decay_constant"] = fit_decay_constants(
                ensemble, ground_state_window, options.ca, options.za, xi
            )
    fits.notes += describe_quality(fits)
    return fits
