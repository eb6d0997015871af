"""The distances from the source that the time boundary allows.

With periodic or antiperiodic time, forward and backward propagation are averaged up to T/2. With Dirichlet or open
boundaries they are not equivalent. A source then contributes only the direction away from the nearer boundary, up to
the last slice with quarks: T - 1 or 0 for Dirichlet boundaries, and T - 2 or 1 for open ones.
"""

from __future__ import annotations

from dataclasses import dataclass

from analysis import AnalysisError
from analysis.action import Action

FORWARD, BACKWARD = 0, 1


@dataclass(frozen=True)
class SourceRange:
    directions: tuple[int, ...]
    max_distance: int
    boundary_distance: int  # to the last slice with quarks in the opposite direction; 0 without boundaries


@dataclass(frozen=True)
class TimeAxis:
    extent: int
    has_boundaries: bool
    max_distance: int  # that every source covers
    margin: int  # the number of slices at a boundary that default windows exclude
    boundary_distances: tuple[int, ...]  # the distinct values among the sources, ascending

    @property
    def max_bulk_distance(self) -> int:
        return self.max_distance - self.margin


def find_source_range(action: Action, extent: int, source_slice: int) -> SourceRange:
    if not action.has_time_boundaries:
        return SourceRange((FORWARD, BACKWARD), extent // 2, 0)
    first = 1 if action.fermion_t_boundary == "open" else 0
    forward, backward = extent - 1 - first - source_slice, source_slice - first
    if min(forward, backward) < 0:
        raise AnalysisError(
            f"the source is on slice {source_slice}, outside the slices {first} to {extent - 1 - first}"
        )
    if source_slice <= extent // 2:
        return SourceRange((FORWARD,), forward, backward)
    return SourceRange((BACKWARD,), backward, forward)


def make_time_axis(action: Action, extent: int, ranges: set[SourceRange], margin: int | None) -> TimeAxis:
    """`margin` is the value of --time-margin."""
    max_distance = min(item.max_distance for item in ranges)
    if max_distance < 1:
        raise AnalysisError("a source has no slice with quarks after it; choose another --source")
    if margin is None:
        margin = min(extent // 4, max_distance // 2) if action.has_time_boundaries else 0
    elif not action.has_time_boundaries:
        raise AnalysisError(
            f"--time-margin needs dirichlet or open boundaries, but time is {action.fermion_t_boundary}"
        )
    elif not 0 <= margin < max_distance:
        raise AnalysisError(f"--time-margin must lie within 0 {max_distance - 1}")
    distances = tuple(sorted({item.boundary_distance for item in ranges}))
    return TimeAxis(extent, action.has_time_boundaries, max_distance, margin, distances)
