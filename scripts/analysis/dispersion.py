"""The energy at each class of equivalent momenta, and the fit e(E) = e(m) + c^2 k(p), for equal quark masses.

    form        e(E)              k(p)
    continuum   E^2               sum_k p_k^2
    lattice     4 sinh^2(E / 2)   sum_k 4 sin^2(p_k / 2)

E is in units of 1 / a_t and p in units of 1 / a_s, so 1 / c is the anisotropy xi = a_s / a_t that the hadron sees.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from analysis.channels import Layout
from analysis.correlator_fits import fit_energy
from analysis.ensemble import Ensemble
from analysis.estimators import Estimate, Quantity, derive_quantity, estimate_quantity
from analysis.extraction import MassPair
from analysis.fit_models import LinearModel
from analysis.least_squares import Quality, estimate_sampling, fit_model
from analysis.momenta import MomentumClass
from analysis.window_scan import AveragedFit, Window


@dataclass(frozen=True)
class DispersionForm:
    transform_energy: Callable[[Any], Any]
    restore_energy: Callable[[Any], Any]
    transform_component: Callable[[float], float]
    energy_label: str
    momentum_label: str

    def transform_momentum(self, momentum_class: MomentumClass) -> float:
        return float(sum(map(self.transform_component, momentum_class.components)))


FORMS = {
    "continuum": DispersionForm(np.square, np.sqrt, np.square, "E^2", "p^2"),
    "lattice": DispersionForm(
        lambda energy: 4 * np.sinh(energy / 2) ** 2,
        lambda value: 2 * np.arcsinh(np.sqrt(value) / 2),
        lambda component: 4 * np.sin(component / 2) ** 2,
        "4 sinh^2(E/2)",
        "sum 4 sin^2(p/2)",
    ),
}


@dataclass(frozen=True)
class Dispersion:
    masses: MassPair
    energies: dict[MomentumClass, AveragedFit | None]
    quality: Quality | None = None
    results: dict[str, Quantity] = field(default_factory=dict)  # rest_energy, speed and xi, if the fit succeeded
    estimates: dict[str, Estimate] = field(default_factory=dict)


def transform_energies(
    energies: dict[MomentumClass, AveragedFit | None], form: DispersionForm
) -> dict[MomentumClass, Quantity]:
    """Returns e(E) for the momenta that have a fit."""
    return {key: derive_quantity(form.transform_energy, fit.results["energy"]) for key, fit in energies.items() if fit}


def fit_relation(
    ensemble: Ensemble, masses: MassPair, energies: dict[MomentumClass, AveragedFit | None], form: DispersionForm
) -> Dispersion:
    points = transform_energies(energies, form)
    if len({key.momentum_squared for key in points}) < 2:
        return Dispersion(masses, energies)
    samples = np.stack([point.samples for point in points.values()], axis=1)
    fit = fit_model(
        LinearModel(np.array([[1, form.transform_momentum(key)] for key in points])),
        samples,
        estimate_sampling(samples, ensemble.positions),
        np.array([point.systematic_error for point in points.values()]),
    )
    if fit is None or min(parameter.value for parameter in fit.parameters) <= 0:
        return Dispersion(masses, energies)
    intercept, slope = fit.parameters
    results = {
        "rest_energy": derive_quantity(form.restore_energy, intercept),
        "speed": derive_quantity(np.sqrt, slope),
        "xi": derive_quantity(lambda value: value**-0.5, slope),
    }
    estimates = {name: estimate_quantity(result, ensemble.positions) for name, result in results.items()}
    return Dispersion(masses, energies, fit.quality, results, estimates)


def fit_dispersions(
    ensemble: Ensemble, name: str, window: Window | None, state_counts: tuple[int, ...], form: DispersionForm
) -> list[Dispersion]:
    samples = ensemble.get_samples(Layout.MOMENTA, name)
    dispersions = []
    for m, masses in enumerate(ensemble.setup.list_degenerate_pairs(name)):
        energies = {
            momentum_class: fit_energy(ensemble, name, samples[:, index, m], window, state_counts)
            for index, momentum_class in enumerate(ensemble.setup.find_momentum_classes(name))
        }
        dispersions.append(fit_relation(ensemble, masses, energies, form))
    return dispersions
