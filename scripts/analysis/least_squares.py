"""One correlated or uncorrelated fit to the means of Monte Carlo samples.

The covariance of the means is 2 tau_int Gamma(0) / N, with one tau_int for all points. Separate estimates would add
noise that the inverse of a strongly correlated matrix amplifies. It only scales chi^2: the errors of the parameters
come from their own samples, by the Gamma method.

The covariance is itself estimated, from n = N 4 tau_int / (4 tau_int^2 + 1) effectively independent samples if the
autocorrelation is exponential. With d degrees of freedom, this has two effects on a correlated fit:

  - chi^2 follows Hotelling's T^2 distribution, which gives the p-value;
  - the weights adapt to the noise, so the propagated variance of a parameter is too small. It is multiplied by
    (n - 1) (n - 2) / ((n - d - 1) (n - d - 2)), which is exact for a linear model and Gaussian samples.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from analysis import FloatArray
from analysis.estimators import MIN_CHAIN_LENGTH, WINDOW_FACTOR, Quantity, make_observable
from analysis.fit_models import Model, solve_least_squares

MAX_TAU_INT_POINTS = 8
MIN_RELATIVE_ERROR = 1e-14
MIN_CORRELATION_EIGENVALUE = 1e-11


@dataclass(frozen=True)
class Sampling:
    sample_count: int
    tau_int: float

    @property
    def effective_count(self) -> float:
        return self.sample_count * 4 * self.tau_int / (4 * self.tau_int**2 + 1)

    def supports_correlated_fit(self, point_count: int) -> bool:
        return self.effective_count > 2 * point_count + 1


@dataclass(frozen=True)
class Quality:
    chi2: float
    dof: int
    p_value: float  # NaN for an uncorrelated fit, and without degrees of freedom
    correlated: bool


@dataclass(frozen=True)
class Fit:
    parameters: list[Quantity]
    quality: Quality


def compute_deltas(samples: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Returns the fluctuations of each column in units of its scale, and the scales. Their squares cannot underflow."""
    scales = abs(samples).max(axis=0)
    scales[scales == 0] = 1
    return (samples - samples.mean(axis=0)) / scales, scales


def estimate_sampling(samples: FloatArray, positions: list[list[int]]) -> Sampling:
    """Pools the autocorrelation of the orthogonalised last columns, without the common mode that a fit absorbs."""
    point_count = min(MAX_TAU_INT_POINTS, len(samples) // 4, samples.shape[1])
    if point_count < 2 or max(map(len, positions)) < MIN_CHAIN_LENGTH:
        return Sampling(len(samples), 0.5)
    modes = np.linalg.qr(compute_deltas(samples[:, -point_count:])[0])[0].T[1:]
    observable = make_observable(modes.ravel(), positions * len(modes))
    observable.gamma_method(S=WINDOW_FACTOR)
    window = observable.e_windowsize["ensemble"]
    # Subtracting each mode's own mean biases the sum by 2 W / N, where pyerrors would take the pooled N.
    tau_int = (0.5 + observable.e_rho["ensemble"][1 : window + 1].sum()) * (1 + 2 * window / len(samples))
    return Sampling(len(samples), max(0.5, float(tau_int)))


def compute_whitening(
    samples: FloatArray, systematic_errors: FloatArray, sampling: Sampling
) -> tuple[FloatArray, FloatArray | None]:
    """Returns the errors of the means, and a W for which W^T W is their inverse covariance, if that is reliable."""
    deltas, scales = compute_deltas(samples)
    covariance = deltas.T @ deltas * 2 * sampling.tau_int / (len(samples) * (len(samples) - 1))
    covariance += np.diag((systematic_errors / scales) ** 2)
    errors = np.sqrt(np.maximum(covariance.diagonal(), MIN_RELATIVE_ERROR**2))
    if errors.min() > MIN_RELATIVE_ERROR and sampling.supports_correlated_fit(len(errors)):
        eigenvalues, eigenvectors = np.linalg.eigh(covariance / np.outer(errors, errors))
        if eigenvalues[0] > MIN_CORRELATION_EIGENVALUE:
            return errors * scales, (eigenvectors / np.sqrt(eigenvalues)).T / (errors * scales)
    return errors * scales, None


def fit_model(
    model: Model, samples: FloatArray, sampling: Sampling, systematic_errors: FloatArray | None = None
) -> Fit | None:
    """`samples` has the axes (sample, point). Returns None if the data do not determine every parameter."""
    dof = samples.shape[1] - model.parameter_count
    if dof < 0:
        return None
    if systematic_errors is None:
        systematic_errors = np.zeros(samples.shape[1])
    means = samples.mean(axis=0)
    errors, whitening = compute_whitening(samples, systematic_errors, sampling)
    is_correlated = whitening is not None
    if whitening is None:
        whitening = np.diag(1 / errors)
    if (minimum := model.find_minimum(means, errors, whitening)) is None:
        return None

    chi2 = float(np.sum((whitening @ (means - minimum.prediction)) ** 2))
    gradients = solve_least_squares(whitening @ minimum.jacobian, whitening)  # of each parameter, over the means
    if not np.allclose((gradients * minimum.jacobian.T).sum(axis=1), 1):  # the Jacobian's rank is deficient
        return None
    deltas = gradients @ (samples - means).T
    p_value = math.nan
    if is_correlated and dof > 0:
        count = sampling.effective_count
        p_value = float(fdtrc(dof, count - dof, chi2 * (count - dof) / (dof * (count - 1))))
        deltas *= math.sqrt((count - 1) * (count - 2) / ((count - dof - 1) * (count - dof - 2)))
    parameters = [
        Quantity(value + row, math.hypot(*(gradient * systematic_errors)))
        for value, row, gradient in zip(minimum.parameters, deltas, gradients, strict=True)
    ]
    return Fit(parameters, Quality(chi2, dof, p_value, is_correlated))
