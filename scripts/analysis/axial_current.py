"""The improved axial current A + c_A a_t dP/dt at rest, and the PCAC mass.

All arrays have the axes (sample, ..., t), and NaN on undefined slices. The first derivative is the symmetric
difference, and the second that of nearest neighbours.
"""

from __future__ import annotations

import numpy as np

from analysis import FloatArray


def get_neighbours(values: FloatArray, is_cyclic: bool) -> tuple[FloatArray, FloatArray]:
    """Returns the values at t - 1 and at t + 1. Unless `is_cyclic`, those beyond the ends are NaN."""
    previous, following = np.roll(values, 1, axis=-1), np.roll(values, -1, axis=-1)
    if not is_cyclic:
        previous[..., 0] = following[..., -1] = np.nan
    return previous, following


def differentiate(values: FloatArray, is_cyclic: bool) -> FloatArray:
    previous, following = get_neighbours(values, is_cyclic)
    return (following - previous) / 2


def improve_current(axial: FloatArray, density: FloatArray, c_a: float) -> FloatArray:
    return axial + c_a * differentiate(density, is_cyclic=False) if c_a else axial


def compute_pcac_samples(axial: FloatArray, density: FloatArray, c_a: float, is_cyclic: bool) -> FloatArray:
    """Returns (dC_AP/dt + c_a d^2C_PP/dt^2) / 2 C_PP as the samples of a Quantity for each slice."""
    divergence = differentiate(axial, is_cyclic)
    if c_a:
        previous, following = get_neighbours(density, is_cyclic)
        divergence = divergence + c_a * (previous - 2 * density + following)
    denominator = 2 * density.mean(axis=0)
    denominator[denominator == 0] = np.nan
    mass = divergence.mean(axis=0) / denominator
    return np.array(mass + (divergence - 2 * mass * density) / denominator)
