"""The figure of the spectrum: one column per channel, with |C(t)| above and the effective mass below."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.ensemble import Ensemble
from analysis.estimators import Estimate
from analysis.spectrum import Spectrum


def draw_estimates(axes: Axes, positions: Iterable[float], estimates: list[Estimate], **style: Any) -> None:
    means, errors = [point.mean for point in estimates], [point.error for point in estimates]
    axes.errorbar(list(positions), means, errors, linestyle="none", **style)


def draw_band(axes: Axes, limits: tuple[float, float], estimate: Estimate, color: str) -> None:
    band = estimate.mean - estimate.error, estimate.mean + estimate.error
    axes.fill_between(limits, *band, color=color, alpha=0.3, linewidth=0)


def draw_points(axes: Axes, estimates: list[Estimate], color: str, label: str) -> None:
    """Omits the contact term at t = 0."""
    draw_estimates(axes, range(1, len(estimates)), estimates[1:], marker=".", color=color, label=label)


def draw_channel(upper: Axes, lower: Axes, ensemble: Ensemble, spectrum: Spectrum, name: str) -> None:
    has_points = False
    for m in range(len(ensemble.kappas)):
        curve, mass = spectrum.effective_masses[name][m], spectrum.masses[name][m]
        correlator = spectrum.correlators["axial" if name == "pcac" else name][m][: len(curve)]
        has_points |= any(abs(point.mean) > 0 for point in correlator[1:])
        color, label = f"C{m}", ensemble.format_masses(m)
        draw_points(upper, [Estimate(abs(point.mean), point.error) for point in correlator], color, label)
        draw_points(lower, curve, color, label)
        draw_band(lower, spectrum.window, mass, color)
    upper.set(title="axial-pseudoscalar" if name == "pcac" else name, ylabel="|C(t)|")
    if has_points:
        upper.set_yscale("log")
    quantity = f"effective {ensemble.setup.get_quantity_name(name)}"
    lower.set(xlabel="t", ylabel="PCAC mass" if name == "pcac" else quantity)
    masses = [mass for mass in spectrum.masses[name] if math.isfinite(mass.mean)]
    limits = [0, *(1.6 * mass.mean + sign * 5 * mass.error for mass in masses for sign in (-1, 1))]
    if any(limits):
        lower.set_ylim(min(limits), max(limits))


def draw_spectrum(figure: Figure, ensemble: Ensemble, spectrum: Spectrum) -> None:
    columns = figure.subplots(2, len(spectrum.masses), squeeze=False).T
    for (upper, lower), name in zip(columns, spectrum.masses, strict=True):
        draw_channel(upper, lower, ensemble, spectrum, name)
    figure.axes[0].legend()


def save_figure(draw: Callable[[Figure], None], title: str, path: Path) -> None:
    figure = Figure(figsize=(13, 6.5), layout="constrained")
    figure.suptitle(title)
    draw(figure)
    figure.savefig(path, dpi=90)
