"""The functions that are fitted. Each finds the parameters that minimise |whitening (data - prediction)|^2."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.optimize import leastsq

from analysis import FloatArray, IntArray

ENERGY_TOLERANCE = 1e-10
MAX_EVALUATION_COUNT = 100
INITIAL_GAP = 0.5  # between two states, in units of 1 / a_t
MIN_INITIAL_ENERGY = 0.01
MAX_GAP = 5.0  # a state above it contributes to one slice only, which does not determine its energy
MIN_COLUMN_SCALE = 1e-280


@dataclass(frozen=True)
class Minimum:
    parameters: FloatArray
    prediction: FloatArray
    jacobian: FloatArray  # (point, parameter)


class Model(Protocol):
    @property
    def parameter_count(self) -> int: ...

    def find_minimum(self, data: FloatArray, errors: FloatArray, whitening: FloatArray) -> Minimum | None:
        """Returns None if the minimisation does not converge."""


def solve_least_squares(matrix: FloatArray, right_sides: FloatArray) -> FloatArray:
    """Scales the columns of `matrix` first, since amplitudes differ by many orders of magnitude."""
    scales = np.maximum(abs(matrix).max(axis=0), MIN_COLUMN_SCALE)
    return np.array((np.linalg.lstsq(matrix / scales, right_sides)[0].T / scales).T)


def compute_state_shape(energy: Any, times: Any, extent: int, backward_signs: Any) -> Any:
    """exp(-E t) + s exp(-E (T - t)), for scalars or arrays."""
    return np.exp(-energy * times) + backward_signs * np.exp(-energy * (extent - times))


@dataclass(frozen=True)
class LinearModel:
    design: FloatArray  # (point, parameter)

    @property
    def parameter_count(self) -> int:
        return int(self.design.shape[1])

    def find_minimum(self, data: FloatArray, errors: FloatArray, whitening: FloatArray) -> Minimum:
        parameters = solve_least_squares(whitening @ self.design, whitening @ data)
        return Minimum(parameters, self.design @ parameters, self.design)


@dataclass(frozen=True)
class ExponentialModel:
    """A sum over states of A compute_state_shape(E), with energies common to all correlators.

    The parameters are the energies in ascending order, and then each correlator's amplitudes. The search is over the
    energies only, with the amplitudes as linear solutions. The arrays have one entry per point.
    """

    times: IntArray
    correlator_indices: IntArray
    backward_signs: IntArray
    extent: int
    correlator_count: int
    state_count: int

    @property
    def parameter_count(self) -> int:
        return self.state_count * (1 + self.correlator_count)

    def make_design(self, energies: FloatArray) -> FloatArray:
        design = np.zeros((len(self.times), self.correlator_count, self.state_count))
        shapes = compute_state_shape(energies, self.times[:, None], self.extent, self.backward_signs[:, None])
        design[np.arange(len(self.times)), self.correlator_indices] = shapes
        return design.reshape(len(self.times), -1)

    def guess_gaps(self, data: FloatArray) -> FloatArray:
        """Returns the lowest energy and the gaps above it, from the later half of the longest correlator."""
        points = np.flatnonzero(self.correlator_indices == np.bincount(self.correlator_indices).argmax())
        first, last = points[(len(points) - 1) // 2], points[-1]
        logarithms = np.log(np.maximum(abs(data[[first, last]]), np.finfo(float).tiny))
        energy = (logarithms[0] - logarithms[1]) / max(1, self.times[last] - self.times[first])
        return np.array([max(energy, MIN_INITIAL_ENERGY), *[INITIAL_GAP] * (self.state_count - 1)])

    def minimize_gaps(self, gaps: FloatArray, data: FloatArray, whitening: FloatArray) -> tuple[FloatArray, bool]:
        """Returns the gaps at the minimum, and whether the search converged."""
        whitened_data = whitening @ data

        def compute_residuals(trial_gaps: FloatArray) -> FloatArray:
            design = whitening @ self.make_design(abs(trial_gaps).cumsum())
            return design @ solve_least_squares(design, whitened_data) - whitened_data

        options = {"ftol": ENERGY_TOLERANCE, "xtol": ENERGY_TOLERANCE, "maxfev": MAX_EVALUATION_COUNT, "factor": 0.5}
        gaps, *_, status = leastsq(compute_residuals, gaps, full_output=True, **options)
        return abs(gaps), status in (1, 2, 3, 4)

    def find_minimum(self, data: FloatArray, errors: FloatArray, whitening: FloatArray) -> Minimum | None:
        # Away from its minimum a correlated chi^2 is flat, so the search starts at the uncorrelated one.
        gaps, _ = self.minimize_gaps(self.guess_gaps(data), data, np.diag(1 / errors))
        gaps[1:] = np.minimum(gaps[1:], MAX_GAP / 2)
        gaps, has_converged = self.minimize_gaps(gaps, data, whitening)
        if not has_converged or (gaps[1:] > MAX_GAP).any():
            return None
        energies = gaps.cumsum()
        linear = LinearModel(self.make_design(energies)).find_minimum(data, errors, whitening)
        amplitudes = linear.parameters.reshape(self.correlator_count, -1)[self.correlator_indices]
        times, signs = self.times[:, None], self.backward_signs[:, None]
        slopes = -times * np.exp(-energies * times)
        slopes -= signs * (self.extent - times) * np.exp(-energies * (self.extent - times))
        jacobian = np.hstack([amplitudes * slopes, linear.jacobian])
        return Minimum(np.concatenate([energies, linear.parameters]), linear.prediction, jacobian)
