"""Numbers as text and as JSON. An undefined number is n/a or null."""

from __future__ import annotations

import itertools
import math
from typing import Any

from analysis.ensemble import Ensemble
from analysis.estimators import Estimate
from analysis.selection import format_momentum


def format_title(ensemble: Ensemble) -> str:
    setup = ensemble.setup
    title = f"{ensemble.configuration_count} configurations, source {setup.source.kind}, sink {setup.sink.kind}"
    if setup.action.has_time_boundaries:
        title += f", {setup.action.fermion_t_boundary} boundaries"
    return title if setup.at_rest else f"{title}, momentum {format_momentum(setup.momentum)}"


def format_estimate(estimate: Estimate, digits: int) -> str:
    return f"{estimate.mean:.{digits}f} +- {estimate.error:.{digits}f}" if math.isfinite(estimate.mean) else "n/a"


def format_columns(rows: list[list[str]]) -> list[str]:
    """Aligns the cells on the left. A row may lack its last cells."""
    widths = [max(map(len, column)) for column in itertools.zip_longest(*rows, fillvalue="")]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def serialize_number(value: float) -> float | None:
    return value if math.isfinite(value) else None


def serialize_record(record: Any) -> dict[str, Any]:
    """`record` is a dataclass of numbers."""
    return {name: serialize_number(value) for name, value in vars(record).items()}
