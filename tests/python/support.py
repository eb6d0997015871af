"""Synthetic result files with known masses and autocorrelation, and paths in the checkout."""

import subprocess
import sys
import zlib
from pathlib import Path

import h5py
import numpy as np
from scipy.signal import lfilter

ROOT_DIRECTORY = Path(__file__).resolve().parents[2]
TIME_EXTENT = 16
PION_MASS, VECTOR_MASS, NUCLEON_MASS, PCAC_MASS = 0.4, 0.6, 0.9, 0.05
PNG_SIGNATURE = b"\x89PNG"


def run_script(name, *arguments, script_directory=ROOT_DIRECTORY / "scripts", interpreter_flags=()):
    command = [sys.executable, "-B", *interpreter_flags, script_directory / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def generate_ar1(count, tau_int, seed):
    """Returns a stationary chain of unit variance with rho(n) = a^n, for which tau_int = (1 + a) / 2 (1 - a)."""
    a = (2 * tau_int - 1) / (2 * tau_int + 1)
    noise = np.random.default_rng(seed).normal(size=count)
    noise[1:] *= np.sqrt(1 - a**2)
    return lfilter([1], [1, -a], noise)


def write_dataset(file, name, values):
    if name in file:
        del file[name]
    file[name] = values
    file[name].attrs["checksum"] = zlib.crc32(np.ascontiguousarray(values))


def write_result_file(
    directory,
    index,
    datasets,
    *,
    name=None,
    source="point:0,0,0,0",
    sinks=("point",),
    seed=1,
    tol=1e-10,
    **attributes,
):
    """Writes `datasets` for the gauge field `index`, and returns the path."""
    name = name or f"cfg.{index}"
    random = np.random.default_rng(index)
    path = Path(directory, name.replace("/", "_"), source.replace(":", "_").replace(",", "_") + ".h5")
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        defaults = {
            "invert_format_version": 1,
            "parameters": f"gauge = files\nseed = {seed}\nkappa = {datasets['kappa']}\ntol = {tol}\n",
            "lattice": [4, 4, 4, datasets["pion"].shape[-1]],
            "fermion_t_boundary": "anti-periodic",
            "tol": tol,
            "source": source,
            "sinks": list(sinks),
            "configuration": Path(name).name,
            "gauge_origin": f"read from {name}",
            "gauge_checksum": index,
            "plaquette": random.normal(0.557, 0.005),
            "link_trace": random.normal(0, 0.004),
        }
        file.attrs.update(defaults | attributes)
        for dataset_name, values in datasets.items():
            write_dataset(file, dataset_name, values)
    return path


def write_result(
    directory,
    index,
    *,
    amplitude=1.0,
    pion=None,
    error_bound=None,
    sinks=("point",),
    momenta=((0, 0, 0),),
    kappas=(0.15,),
    time_extent=TIME_EXTENT,
    **options,
):
    """Writes single-state correlators for the gauge field `index`, and returns the path.

    The squared pion mass and the PCAC mass are linear in 1 / kappa. They have their nominal values at kappa 0.15, and
    vanish at 0.16. Each unit of momentum adds 0.1 to the energies.
    """
    t = np.arange(time_extent)
    shape = (len(sinks), len(kappas), len(kappas))
    mesons, axial, nucleon = (np.zeros((*shape, count, len(momenta), len(t)), complex) for count in (16, 4, 2))
    pions = np.zeros((len(kappas), len(t)))

    def compute_meson(energy, sign=1):
        return amplitude * (np.exp(-energy * t) + sign * np.exp(-energy * (time_extent - t)))

    for m, kappa in enumerate(kappas):
        quark_mass_ratio = (1 / kappa - 1 / 0.16) / (1 / 0.15 - 1 / 0.16)
        mass = PION_MASS * np.sqrt(quark_mass_ratio)
        pions[m] = compute_meson(mass) if pion is None else pion
        for p, momentum in enumerate(momenta):
            shift = 0.1 * np.abs(momentum).sum()
            mesons[:, m, m, 15, p] = compute_meson(mass + shift) if shift else pions[m]
            mesons[:, m, m, [1, 2, 4], p] = compute_meson(VECTOR_MASS + shift)
            axial[:, m, m, 3, p] = -2 * PCAC_MASS * quark_mass_ratio / np.sinh(mass) * compute_meson(mass, -1)
            nucleon[:, m, m, 0, p] = amplitude * np.exp(-(NUCLEON_MASS + shift) * t)
            nucleon[:, m, m, 1, p] = -amplitude * np.exp(-(NUCLEON_MASS + shift) * (time_extent - t))

    datasets = {"mesons": mesons, "axial_pseudoscalar": axial, "nucleon": nucleon, "pion": pions}
    datasets |= {"kappa": np.array(kappas), "momenta": np.array(momenta)}
    if error_bound is not None:
        datasets["error_bound"] = np.broadcast_to(error_bound, (len(sinks), *pions.shape))
        datasets["relative_error"] = np.maximum(error_bound / pions, 1e-15)
    return write_result_file(directory, index, datasets, sinks=sinks, **options)


def write_ensemble(directory, count=3, first_index=0, **options):
    """The amplitudes are 1, 1.01, 1.02, ... for index 0, 1, 2, ..."""
    indices = range(first_index, first_index + count)
    return [write_result(directory, index, amplitude=1 + 0.01 * index, **options) for index in indices]


def get_fitted(summary, name, result=None, member="mean"):
    """Returns a member of the estimate `result` for each pair of masses. The default is the channel's main result."""
    result = result or {"pcac": "mass", "decay_constant": "value"}.get(name, "energy")
    return {tuple(item["masses"]): item["fit"][result][member] for item in summary["fits"][name]}


def get_pion_amplitude(summary, member="mean"):
    """Returns the mean or the error of the amplitudes that were passed to write_result."""
    return summary["correlator"]["pion"][member][0][0] / (1 + np.exp(-PION_MASS * TIME_EXTENT))
