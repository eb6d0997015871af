"""The printed table and the JSON file. docs/analysis.md defines the fields; an undefined number is n/a or null."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from analysis.channels import PCAC_CHANNELS
from analysis.ensemble import Ensemble
from analysis.estimators import Estimate
from analysis.fit_report import format_fit_tables, make_fit_summary
from analysis.fits import Fits
from analysis.formatting import format_estimate, format_title, serialize_number
from analysis.spectrum import Spectrum

MAX_PRINTED_CHAINS = 8


def list_notes(ensemble: Ensemble, spectrum: Spectrum, fits: Fits) -> list[str]:
    return ensemble.notes + spectrum.notes + fits.notes


def format_table(ensemble: Ensemble, spectrum: Spectrum, fits: Fits) -> str:
    setup = ensemble.setup
    first, last = spectrum.window
    lines = [f"{format_title(ensemble)}; {'masses' if setup.at_rest else 'energies'} from t = {first} to {last}"]
    headers = [setup.describe_result(name).removesuffix(" mass") for name in spectrum.masses]
    parameters = {"kappa": list(ensemble.kappas)} | (
        {"mu": list(setup.action.mu)} if setup.action.has_twisted_mass else {}
    )
    lines.append("".join(f"{name:10}" for name in parameters) + "".join(f"{header:>20}" for header in headers))
    for m in range(len(ensemble.kappas)):
        lines.append(
            "".join(f"{values[m]:<10.6g}" for values in parameters.values())
            + "".join(f" {format_estimate(row[m], 4):>19}" for row in spectrum.masses.values())
        )
    for name, estimate in spectrum.critical_kappas.items():
        lines.append(f"critical kappa from the {name} mass: {format_estimate(estimate, 5)}")
    taus = {name: np.fmax.reduce([mass.tau_int for mass in row]) for name, row in spectrum.masses.items()}
    if cells := [f"{name} {tau:.1f}" for name, tau in taus.items() if math.isfinite(tau)]:
        lines.append(f"autocorrelation, as the largest tau_int in samples: {', '.join(cells)}")
    lines += format_fit_tables(ensemble, fits)
    for chain in ensemble.chains[:MAX_PRINTED_CHAINS]:
        lines.append(f"chain of {len(chain.fields)}: {chain.labels[0]} to {chain.labels[-1]}")
    if len(ensemble.chains) > MAX_PRINTED_CHAINS:
        lines.append(f"and {len(ensemble.chains) - MAX_PRINTED_CHAINS} more chains")
    return "\n".join(lines + [f"note: {note}" for note in list_notes(ensemble, spectrum, fits)])


def extract_member(estimates: Estimate | list[Any], member: str) -> Any:
    if isinstance(estimates, list):
        return [extract_member(estimate, member) for estimate in estimates]
    return serialize_number(getattr(estimates, member))


def serialize_estimates(channels: dict[str, Any]) -> dict[str, Any]:
    return {
        name: {member: extract_member(estimates, member) for member in ("mean", "error", "tau_int")}
        for name, estimates in channels.items()
    }


def make_summary(ensemble: Ensemble, spectrum: Spectrum, fits: Fits) -> dict[str, Any]:
    setup = ensemble.setup
    estimates: dict[str, dict[str, Any]] = {
        "mass": dict(spectrum.masses),
        "effective_mass": dict(spectrum.effective_masses),
        "correlator": dict(spectrum.correlators),
        "slope": dict(spectrum.slopes),
    }
    if spectrum.critical_kappas:
        estimates["critical_kappa"] = dict(spectrum.critical_kappas)
    if setup.at_rest and "pcac" not in spectrum.masses:  # without a point sink these fields hold null
        for key, channels in estimates.items():
            undefined = np.full(np.shape(channels["pion"]), Estimate()).tolist()
            channels |= dict.fromkeys(PCAC_CHANNELS if key == "correlator" else ["pcac"], undefined)
    return {
        "kappa": ensemble.kappas.tolist(),
        "window": spectrum.window,
        "source": setup.source.kind,
        "sink": setup.sink.kind,
        "momentum": setup.momentum,
        "action": asdict(setup.action),
        "quantity": "mass" if setup.at_rest else "energy",
        "configuration_count": ensemble.configuration_count,
        "measurement_count": ensemble.measurement_count,
        "chains": [chain.labels for chain in ensemble.chains],
        **{key: serialize_estimates(channels) for key, channels in estimates.items()},
        **make_fit_summary(ensemble, fits),
        "unresolved_slices": spectrum.unresolved_slices,
        "failed_tasks": list(map(str, ensemble.failed_tasks)),
        "notes": list_notes(ensemble, spectrum, fits),
    }
