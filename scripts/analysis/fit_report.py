"""The tables and the JSON fields of the fits."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import Any

from analysis.channels import HADRONS
from analysis.correlator_fits import PairFit
from analysis.dispersion import FORMS, Dispersion
from analysis.ensemble import Ensemble
from analysis.estimators import Estimate
from analysis.fits import Fits
from analysis.formatting import format_columns, format_estimate, serialize_record
from analysis.least_squares import Quality
from analysis.momenta import MomentumClass
from analysis.window_scan import AveragedFit

DIGITS = 5
QUALITY_HEADERS = ["chi^2/dof", "p"]


def format_quality(quality: Quality) -> list[str]:
    return [f"{quality.chi2:.1f}/{quality.dof}", f"{quality.p_value:.2f}" if math.isfinite(quality.p_value) else "n/a"]


def format_pair_row(ensemble: Ensemble, name: str, item: PairFit) -> list[str]:
    row = [ensemble.setup.describe_result(name), ensemble.format_masses(*item.masses)]
    if item.fit is None:
        return [*row, "n/a"]
    best = item.fit.best
    row += [
        format_estimate(item.fit.estimate, DIGITS),
        f"{best.window[0]}-{best.window[1]}",
        str(best.state_count),
        *format_quality(best.quality),
    ]
    if excited := item.fit.estimates.get("excited_energy"):
        row.append(format_estimate(excited, DIGITS))
    return row


def format_dispersion_row(ensemble: Ensemble, name: str, item: Dispersion, speed_name: str) -> list[str]:
    row = [name, ensemble.format_masses(*item.masses)]
    if item.quality is None:
        return [*row, "n/a"]
    estimates = [format_estimate(item.estimates[key], DIGITS) for key in ("rest_energy", speed_name)]
    return [*row, *estimates, *format_quality(item.quality)]


def format_fit_tables(ensemble: Ensemble, fits: Fits) -> list[str]:
    options, is_isotropic = fits.options, ensemble.setup.action.anisotropy == 1
    title = "fits"
    if "pcac" in fits.pairs:
        title += f" with c_A = {options.ca:g} and Z_A = {options.za:g}"
    if not is_isotropic or options.xi:
        title += f"; in units of 1 / a_t, with xi = {format_estimate(fits.xi, 3)}"
    headers = ["", "quarks", "value", "t", "states", *QUALITY_HEADERS] + (
        ["excited state"] if options.states == 2 else []
    )
    rows = [format_pair_row(ensemble, name, item) for name, row in fits.pairs.items() for item in row]
    lines = ["", title, *format_columns([headers, *rows])]
    if fits.dispersions:
        form = FORMS[options.dispersion]
        speed_name, speed_header = ("speed", "c") if is_isotropic else ("xi", "xi = 1 / c")
        rows = [
            format_dispersion_row(ensemble, name, item, speed_name)
            for name, row in fits.dispersions.items()
            for item in row
        ]
        lines += ["", f"dispersion relation: {form.energy_label} is linear in {form.momentum_label}, with slope c^2"]
        lines += format_columns([["", "quarks", "E(0)", speed_header, *QUALITY_HEADERS], *rows])
    return [*lines, ""]


def serialize_estimates(estimates: dict[str, Estimate]) -> dict[str, Any]:
    return {name: serialize_record(estimate) for name, estimate in estimates.items()}


def serialize_fit(fit: AveragedFit | None) -> dict[str, Any] | None:
    if fit is None:
        return None
    scan = [
        {
            "window": entry.window,
            "states": entry.state_count,
            "weight": entry.weight,
            "estimate": serialize_record(entry.estimate),
        }
        | serialize_record(entry.quality)
        for entry in fit.scan
    ]
    return (
        serialize_estimates(fit.estimates)
        | serialize_record(fit.best.quality)
        | {"window": fit.best.window, "states": fit.best.state_count, "scan": scan}
    )


def serialize_momenta(momentum_class: MomentumClass) -> dict[str, Any]:
    return {"momenta": momentum_class.momenta, "momentum_squared": momentum_class.momentum_squared}


def serialize_pair(ensemble: Ensemble, name: str, item: PairFit) -> dict[str, Any]:
    record = {"masses": item.masses, **serialize_momenta(ensemble.setup.find_selected_class(name))}
    if name not in HADRONS:
        record["effective"] = list(map(serialize_record, item.effective_values))
    return record | {"fit": serialize_fit(item.fit)}


def serialize_dispersion(item: Dispersion) -> dict[str, Any]:
    return {
        "masses": item.masses,
        "energies": [serialize_momenta(key) | {"fit": serialize_fit(fit)} for key, fit in item.energies.items()],
        "fit": serialize_estimates(item.estimates) | serialize_record(item.quality) if item.quality else None,
    }


def make_fit_summary(ensemble: Ensemble, fits: Fits) -> dict[str, Any]:
    return {
        "fit_options": asdict(fits.options),
        "fits": {name: [serialize_pair(ensemble, name, item) for item in row] for name, row in fits.pairs.items()},
        "dispersion": {name: list(map(serialize_dispersion, row)) for name, row in fits.dispersions.items()},
        "xi": serialize_record(fits.xi),
    }
