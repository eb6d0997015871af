"""The figures of the fits. Unequal masses have open markers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.channels import HADRONS
from analysis.dispersion import FORMS, Dispersion, DispersionForm, transform_energies
from analysis.ensemble import Ensemble
from analysis.estimators import Estimate, derive_quantity, estimate_quantity
from analysis.extraction import MassPair
from analysis.fits import MIN_P_VALUE, Fits
from analysis.plots import draw_band, draw_estimates
from analysis.window_scan import AveragedFit

LIMIT_IN_ERRORS = 8
LIMIT_FRACTION = 0.1
STATE_MARKERS = {1: "o", 2: "^"}
MARKER_OFFSET = 0.15  # between the masses of one slice


def get_pair_style(ensemble: Ensemble, masses: MassPair, index: int) -> dict[str, Any]:
    style = {"color": f"C{index}", "label": ensemble.format_masses(*masses), "marker": "o", "markersize": 4}
    return style if masses[0] == masses[1] else style | {"markerfacecolor": "white"}


def limit_to_results(axes: Axes, estimates: list[Estimate], fraction: float) -> None:
    """Keeps contact terms and noise from setting the vertical range."""
    margins = [max(LIMIT_IN_ERRORS * item.error, fraction * abs(item.mean)) for item in estimates]
    if any(margins):
        means = np.array([item.mean for item in estimates])
        axes.set_ylim(min(means - margins), max(means + margins))


def add_legend(figure: Figure) -> None:
    """Lists the entries of the first axes."""
    if (entries := figure.axes[0].get_legend_handles_labels())[0]:
        figure.legend(*entries, loc="outside right center", fontsize="small")


def draw_scan(upper: Axes, lower: Axes, fit: AveragedFit, index: int, style: dict[str, Any]) -> None:
    entries = [entry for entry in fit.scan if entry.window[1] == fit.best.window[1]]
    first_slices = [entry.window[0] for entry in entries]
    draw_band(
        upper, (min(first_slices) - 0.5, max(first_slices) + 0.5), Estimate(0, fit.estimate.error), style["color"]
    )
    for state_count, marker in STATE_MARKERS.items():
        if selected := [entry for entry in entries if entry.state_count == state_count]:
            times = [entry.window[0] + MARKER_OFFSET * index for entry in selected]
            shifts = [Estimate(entry.estimate.mean - fit.estimate.mean, entry.estimate.error) for entry in selected]
            state_style: dict[str, Any] = style | {"marker": marker, "label": f"{style['label']}, {state_count}-state"}
            draw_estimates(upper, times, shifts, **state_style)
            lower.plot(times, [entry.quality.p_value for entry in selected], linewidth=0.5, **state_style)


def draw_scans(figure: Figure, ensemble: Ensemble, fits: Fits) -> None:
    """For equal masses: the energy and the p-value against the first slice, at the last slice of the best window."""
    names = [name for name in HADRONS if name in fits.pairs]
    columns = figure.subplots(2, len(names), squeeze=False, sharex="col", height_ratios=(2, 1)).T
    for (upper, lower), name in zip(columns, names, strict=True):
        bands = []
        for index, item in enumerate(fits.pairs[name][: len(ensemble.kappas)]):
            if (fit := item.fit) is None:
                continue
            style = get_pair_style(ensemble, item.masses, index)
            bands.append(Estimate(0, fit.estimate.error))
            draw_scan(upper, lower, fit, index, style)
        limit_to_results(upper, bands, 0)
        upper.set(title=ensemble.setup.describe_result(name), ylabel="fit - result")
        lower.axhline(MIN_P_VALUE, color="grey", linestyle=":")
        lower.set(xlabel="first slice of the fit", ylabel="p-value", ylim=(-0.05, 1.05))
    add_legend(figure)


def draw_quark_pairs(figure: Figure, ensemble: Ensemble, fits: Fits) -> None:
    """Each result against the mean bare mass of its quarks: 1 / (2 kappa) - 4, or |mu| if all kappas are equal."""
    action = ensemble.setup.action
    varies_mu = action.has_twisted_mass and len(set(ensemble.kappas)) == 1
    bare_masses = np.abs(action.mu) if varies_mu else 0.5 / ensemble.kappas - 4
    for axes, (name, row) in zip(
        figure.subplots(1, len(fits.pairs), squeeze=False)[0], fits.pairs.items(), strict=True
    ):
        for index, item in enumerate(row):
            if item.fit is None:
                continue
            quarks = [item.masses[0], *item.masses] if name == "nucleon" else list(item.masses)
            estimate = item.fit.estimate
            if name == "pion":
                estimate = estimate_quantity(derive_quantity(np.square, item.fit.results["energy"]), ensemble.positions)
            style = get_pair_style(ensemble, item.masses, index)
            if name == "nucleon" and index >= len(ensemble.kappas):  # the legend lists the pairs of the mesons
                style["color"] = "grey"
            draw_estimates(axes, [bare_masses[quarks].mean()], [estimate], **style)
        title = ensemble.setup.describe_result(name) + (" squared" if name == "pion" else "")
        axes.set(title=title, xlabel="mean |mu|" if varies_mu else "mean bare quark mass")
        axes.locator_params(axis="x", nbins=4)
    add_legend(figure)


def draw_dispersion(upper: Axes, lower: Axes, ensemble: Ensemble, item: Dispersion, form: DispersionForm) -> None:
    points = transform_energies(item.energies, form)
    momenta = np.array([form.transform_momentum(key) for key in points])
    estimates = [estimate_quantity(point, ensemble.positions) for point in points.values()]
    index = item.masses[0]
    style = get_pair_style(ensemble, item.masses, index)
    draw_estimates(upper, momenta, estimates, **style)
    if item.results:
        intercept, slope = form.transform_energy(item.results["rest_energy"].value), item.results["speed"].value ** 2
        upper.plot(
            [0, momenta.max()], [intercept, intercept + slope * momenta.max()], color=style["color"], linewidth=1
        )
        residuals = [
            Estimate(estimate.mean - intercept - slope * momentum, estimate.error)
            for momentum, estimate in zip(momenta, estimates, strict=True)
        ]
        draw_estimates(lower, momenta + 0.01 * index * momenta.max(), residuals, **style)


def draw_dispersions(figure: Figure, ensemble: Ensemble, fits: Fits) -> None:
    form = FORMS[fits.options.dispersion]
    columns = figure.subplots(2, len(fits.dispersions), squeeze=False, sharex="col", height_ratios=(2, 1)).T
    for (upper, lower), (name, row) in zip(columns, fits.dispersions.items(), strict=True):
        for item in row:
            draw_dispersion(upper, lower, ensemble, item, form)
        upper.set(title=name, ylabel=form.energy_label)
        lower.axhline(0, color="grey", linewidth=1)
        lower.set(xlabel=form.momentum_label, ylabel="data - fit")
    add_legend(figure)


def draw_plateaus(figure: Figure, ensemble: Ensemble, fits: Fits, name: str) -> None:
    axes = figure.subplots()
    for index, item in enumerate(fits.pairs[name]):
        style = get_pair_style(ensemble, item.masses, index)
        draw_estimates(axes, range(1, len(item.effective_values)), item.effective_values[1:], **style)
        if item.fit:
            draw_band(axes, item.fit.best.window, item.fit.estimate, style["color"])
    limit_to_results(axes, [item.fit.estimate for item in fits.pairs[name] if item.fit], LIMIT_FRACTION)
    coefficients = f"c_A = {fits.options.ca:g}" + (f", Z_A = {fits.options.za:g}" if name == "decay_constant" else "")
    axes.set(title=coefficients, xlabel="t", ylabel=f"effective {ensemble.setup.describe_result(name)}")
    add_legend(figure)


def list_figures(ensemble: Ensemble, fits: Fits) -> dict[str, Callable[[Figure], None]]:
    """Maps the suffix of each figure's file name to the function that draws it."""
    functions: dict[str, Callable[..., None]] = {"fits": draw_scans}
    if len(ensemble.kappas) > 1:
        functions["quark_pairs"] = draw_quark_pairs
    if fits.dispersions:
        functions["dispersion"] = draw_dispersions
    for name in fits.pairs.keys() - set(HADRONS):
        functions[name] = functools.partial(draw_plateaus, name=name)
    return {name: functools.partial(draw, ensemble=ensemble, fits=fits) for name, draw in sorted(functions.items())}
