"""Tests whether plaquettes come from one ensemble.

At weak coupling the gauge action is a sum of 24 V Gaussian modes, so the plaquette P of a field with V sites has the
standard deviation sigma_0 = (1 - P) / sqrt(12 V). Near the crossover it is up to twice that. Unlike a sample variance,
this scale is known for two fields and does not shrink with autocorrelation.

The N sorted plaquettes are divided into clusters by binary segmentation, each cut minimising the variance within
clusters. Adjacent clusters are different ensembles if their means differ by more than (6 + 10 / N) max(sigma_0, s),
where s is the pooled standard deviation within clusters.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from analysis import FloatArray

MAX_CUT_COUNT = 4
FIELDS_PER_CUT = 6  # so that s keeps enough degrees of freedom


def find_best_cut(plaquettes: FloatArray, start: int, stop: int) -> tuple[float, int]:
    """Returns the largest reduction of the sum of squares by one cut of plaquettes[start:stop], and its index."""
    cluster = plaquettes[start:stop]
    sizes = np.arange(1, len(cluster))
    reductions = np.cumsum(cluster - cluster.mean())[:-1] ** 2 * len(cluster) / (sizes * sizes[::-1])
    return float(reductions.max()), start + 1 + int(reductions.argmax())


def find_largest_gap(plaquettes: FloatArray, lower: float, upper: float) -> int:
    """Returns the index after the largest gap between the values `lower` and `upper`."""
    return 1 + int(np.diff(plaquettes.clip(lower, upper)).argmax())


def find_ensemble_boundaries(plaquettes: FloatArray, volume: int) -> list[int]:
    """Returns the indices in the ascending `plaquettes` at which another ensemble starts."""
    count = len(plaquettes)
    expected_deviation = abs(1 - plaquettes.mean()) / math.sqrt(12 * volume)
    cuts: list[int] = []
    boundaries: list[int] = []
    for _ in range(min(count - 1, MAX_CUT_COUNT, max(2, count // FIELDS_PER_CUT))):
        ranges = [(start, stop) for start, stop in itertools.pairwise([0, *cuts, count]) if stop - start > 1]
        cuts = sorted([*cuts, max(find_best_cut(plaquettes, *limits) for limits in ranges)[1]])
        clusters = np.split(plaquettes, cuts)
        variance = sum(len(cluster) * cluster.var() for cluster in clusters) / max(1, count - len(clusters))
        threshold = (6 + 10 / count) * max(expected_deviation, math.sqrt(variance))
        means = [float(cluster.mean()) for cluster in clusters]
        significant = [
            find_largest_gap(plaquettes, lower, upper)
            for lower, upper in itertools.pairwise(means)
            if upper - lower > threshold
        ]
        boundaries = max(boundaries, significant, key=len)
    return boundaries
