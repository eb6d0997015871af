"""The pseudoscalar decay constant a_t f, in the convention in which the pion has 130 MeV.

One joint fit gives the energy E and the amplitudes of the improved axial correlator (A), of the pion with a point sink
(P), and of the pion whose sink equals its source (S). With n the normalisation below,

    axial part     -Z_A n sqrt(2 / E) A / sqrt(S)
    twisted part   |mu_1 + mu_2| n sqrt(2 / E) P / (sqrt(S) sinh E)

They are f cos and f sin of the twist angle, so f is their sum in quadrature. n is the product of xi^(-3/2), of
sqrt(4 kappa_1 kappa_2) in kappa normalisation, and of 1 / sqrt(V_3) for a z2 source, which sums V_3 point sources.

A boundary near the source changes the source's overlap with the pion. S then comes from the mirror image of the
source's slice, where the sink's overlap is changed by the same factor.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from analysis import FloatArray
from analysis.axial_current import improve_current
from analysis.channels import Layout, get_backward_sign
from analysis.correlator_fits import (
    FIRST_DERIVATIVE_SLICE,
    STATE_COUNTS,
    Correlator,
    PairFit,
    are_energies_resolved,
    fit_problem,
    make_exponential_problem,
)
from analysis.ensemble import Ensemble
from analysis.estimators import Estimate, Quantity, derive_quantity, estimate_quantity
from analysis.extraction import MassPair
from analysis.fit_models import compute_state_shape
from analysis.time_axis import TimeAxis
from analysis.window_scan import Window


def is_near_boundary(axis: TimeAxis) -> bool:
    return axis.boundary_distances[0] < axis.margin


def find_omission_reason(ensemble: Ensemble, xi: Quantity | None) -> str | None:
    """Returns why the decay constant cannot be computed, or None."""
    axis = ensemble.time_axis
    if "symmetric_pion" not in ensemble.list_channels(Layout.PAIRS):
        sinks = dict.fromkeys(["point", ensemble.setup.source.get_matching_sink().kind])
        if "wall" in sinks:
            return "a wall source has no matching sink; use a point, gauss or z2 source"
        return f"it needs the {' and the '.join(sinks)} sink"
    if xi is None:
        return "it needs the renormalised anisotropy; pass --xi, or store momenta for the pion's dispersion relation"
    if is_near_boundary(axis) and len(axis.boundary_distances) > 1:
        return "sources near a boundary must all have the same distance from it; choose one with --source"
    return None


def compute_normalization(ensemble: Ensemble, pair: MassPair) -> float:
    """Returns n without the factor from xi."""
    setup = ensemble.setup
    factor = (
        4 * ensemble.kappas[pair[0]] * ensemble.kappas[pair[1]] if setup.action.mass_normalization == "kappa" else 1
    )
    return math.sqrt(factor / (math.prod(setup.lattice[:3]) if setup.source.shape == "z2" else 1))


def list_correlators(ensemble: Ensemble, samples: dict[str, FloatArray], c_a: float) -> list[Correlator]:
    """Returns those of S and A, and that of P if a twisted mass needs it and it differs from that of S."""
    setup, axis = ensemble.setup, ensemble.time_axis
    sign = get_backward_sign("density", setup.action)
    mirror_slice = axis.max_distance - axis.boundary_distances[0] if is_near_boundary(axis) else None
    correlators = [
        Correlator(samples["symmetric_pion"], sign, mirror_slice),
        Correlator(
            improve_current(samples["axial"], samples["density"], c_a), get_backward_sign("axial", setup.action)
        ),
    ]
    if setup.action.has_twisted_mass and (setup.source.smearing or mirror_slice is not None):
        correlators.append(Correlator(samples["density"], sign))
    return correlators


def compute_parts(parameters: list[Quantity], normalization: float, z_a: float, mu_sum: float) -> dict[str, Quantity]:
    """`parameters` are E, S, A and optionally P, with S > 0. The results lack the factor from xi."""
    energy, symmetric, axial = parameters[:3]
    point = parameters[3] if len(parameters) > 3 else symmetric

    def convert_amplitude(e: Any, s: Any, amplitude: Any) -> Any:
        return normalization * np.sqrt(2 / e) * amplitude / np.sqrt(s)

    axial_part = derive_quantity(lambda e, s, a: -z_a * convert_amplitude(e, s, a), energy, symmetric, axial)
    twisted_part = derive_quantity(
        lambda e, s, p: abs(mu_sum) * convert_amplitude(e, s, p) / np.sinh(e), energy, symmetric, point
    )
    total = derive_quantity(lambda a, b: np.sqrt(a**2 + b**2), axial_part, twisted_part)
    return {"value": total, "axial_part": axial_part, "twisted_part": twisted_part}


def compute_effective_amplitude(correlator: Correlator, t: int, extent: int, energy: Quantity) -> Quantity | None:
    """Returns the amplitude of a single state of `energy` that has the correlator's value on slice `t`."""
    t = t if correlator.fixed_slice is None else correlator.fixed_slice
    sign, value = correlator.backward_sign, Quantity(correlator.samples[:, t])
    if math.isnan(value.value) or compute_state_shape(energy.value, t, extent, sign) == 0:
        return None
    return derive_quantity(lambda c, e: c / compute_state_shape(e, t, extent, sign), value, energy)


def fit_pair(
    ensemble: Ensemble,
    pair: MassPair,
    samples: dict[str, FloatArray],
    window: Window | None,
    c_a: float,
    z_a: float,
    xi: Quantity,
) -> PairFit:
    action, extent = ensemble.setup.action, ensemble.time_axis.extent
    correlators = list_correlators(ensemble, samples, c_a)
    normalization, mu_sum = compute_normalization(ensemble, pair), action.mu[pair[0]] + action.mu[pair[1]]

    def derive_results(parameters: list[Quantity], state_count: int) -> dict[str, Quantity] | None:
        ground_state = parameters[::state_count]
        if ground_state[1].value <= 0 or not are_energies_resolved(parameters[:state_count]):
            return None
        parts = compute_parts(ground_state, normalization, z_a, mu_sum)
        results = {name: derive_quantity(lambda f, x: f * x**-1.5, part, xi) for name, part in parts.items()}
        return results | {"energy": parameters[0]}

    def estimate_effective_value(t: int, energy: Quantity) -> Estimate:
        amplitudes = [compute_effective_amplitude(item, t, extent, energy) for item in correlators]
        defined = [amplitude for amplitude in amplitudes if amplitude]
        results = derive_results([energy, *defined], 1) if len(defined) == len(amplitudes) else None
        return estimate_quantity(results["value"], ensemble.positions) if results else Estimate()

    problem = make_exponential_problem(correlators, extent, STATE_COUNTS, derive_results)
    signal = replace(correlators[0], samples=samples["density"])
    if (fit := fit_problem(ensemble, problem, window, signal, FIRST_DERIVATIVE_SLICE)) is None:
        return PairFit(pair, None)
    energy = Quantity(fit.results["energy"].samples)
    return PairFit(pair, fit, [estimate_effective_value(t, energy) for t in range(signal.samples.shape[1])])


def fit_decay_constants(
    ensemble: Ensemble, window: Window | None, c_a: float, z_a: float, xi: Quantity
) -> list[PairFit]:
    samples = {name: ensemble.get_samples(Layout.PAIRS, name) for name in ("symmetric_pion", "axial", "density")}
    return [
        fit_pair(ensemble, pair, {name: item[:, index] for name, item in samples.items()}, window, c_a, z_a, xi)
        for index, pair in enumerate(ensemble.setup.list_mass_pairs("pion"))
    ]
