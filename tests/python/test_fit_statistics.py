"""Errors and p-values of the fits, on many independent ensembles of one correlator."""

import numpy as np
import pyerrors
import pytest
from pytest import approx

from analysis.correlator_fits import STATE_COUNTS, Correlator, are_energies_resolved, make_exponential_problem
from analysis.window_scan import find_signal_range, fit_fixed_window, scan_windows
from synthetic_theory import generate_noise

EXTENT, ENERGY = 32, 0.4
TIMES = np.arange(EXTENT // 2 + 1)


def generate_samples(count, seed, tau_int=0.5, gap=None):
    energies = [ENERGY, ENERGY + gap] if gap else [ENERGY]
    mean = sum(np.exp(-energy * TIMES) + np.exp(-energy * (EXTENT - TIMES)) for energy in energies)
    return mean * (1 + 0.1 * generate_noise(count, len(TIMES), tau_int, seed))


def fit_samples(samples, window=None):
    def derive_results(parameters, state_count):
        return {"energy": parameters[0]} if are_energies_resolved(parameters[:state_count]) else None

    problem = make_exponential_problem([Correlator(samples, 1)], EXTENT, STATE_COUNTS, derive_results)
    positions = [list(range(len(samples)))]
    if window:
        return fit_fixed_window(problem, window, positions)
    return scan_windows(problem, find_signal_range(samples, (1, TIMES[-1])), False, positions)


def compute_pulls(fits):
    return np.array([(fit.estimate.mean - ENERGY) / fit.estimate.error for fit in fits])


@pytest.mark.parametrize(("count", "tau_int"), [(32, 0.5), (600, 3)])
def test_errors_and_p_values_are_calibrated(count, tau_int):
    """With 32 samples the uncorrected pulls have a width of 1.6, and with tau_int 3 chi^2 is six times too large."""
    fits = [fit_samples(generate_samples(count, seed, tau_int), (4, 16)) for seed in range(150)]
    assert compute_pulls(fits).std() == approx(1, abs=0.2)
    assert np.mean([fit.best.quality.p_value for fit in fits]) == approx(0.5, abs=0.08)


def test_scan_is_unbiased_by_excited_state_without_plateau():
    pulls = compute_pulls([fit_samples(generate_samples(200, seed, gap=0.3)) for seed in range(20)])
    assert abs(pulls.mean()) < 0.6
    assert 0.5 < pulls.std() < 1.3


def test_p_value_rejects_window_with_excited_state():
    assert fit_samples(generate_samples(200, 0, gap=0.3), (1, 16)).best.quality.p_value < 1e-6


def test_fit_agrees_with_pyerrors():
    samples = generate_samples(5000, 1)
    data = [pyerrors.Obs([column], ["ensemble"]) for column in samples.T[4:13]]
    for observable in data:
        observable.gamma_method(S=0)

    def compute_model(parameters, t):
        return parameters[1] * (np.e ** (-parameters[0] * t) + np.e ** (-parameters[0] * (EXTENT - t)))

    expected = pyerrors.least_squares(
        TIMES[4:13], data, compute_model, correlated_fit=True, silent=True, initial_guess=[ENERGY, 1], method="Powell"
    )
    expected.gamma_method()
    fit = fit_samples(samples, (4, 12))
    assert fit.estimate.mean == approx(expected[0].value, abs=0.01 * expected[0].dvalue)
    assert fit.estimate.error == approx(expected[0].dvalue, rel=0.01)
    assert (fit.best.quality.chi2, fit.best.quality.dof) == (approx(expected.chisquare, rel=0.05), expected.dof)


def test_few_samples_give_uncorrelated_fit_of_later_half():
    fit = fit_samples(generate_samples(10, 2))
    assert (fit.best.window, fit.best.quality.correlated) == ((8, 16), False)
    assert np.isnan(fit.best.quality.p_value)
    assert abs(fit.estimate.mean - ENERGY) < 3 * fit.estimate.error < 0.05


def test_scan_ends_with_signal():
    samples = generate_samples(100, 3)
    noise = np.random.default_rng(3).normal(size=samples[:, 11:].shape)
    samples[:, 11:] += noise - noise.mean(axis=0)
    assert {entry.window[1] for entry in fit_samples(samples).scan} == {10}
    assert fit_samples(samples - samples.mean(axis=0)) is None
