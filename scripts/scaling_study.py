"""Reads and validates the study file of scaling.py. docs/scaling.md describes its keys."""

from __future__ import annotations

import difflib
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

BACK_ENDS = ("direct", "p2p", "rma", "qmp", "nccl", "nvshmem")


@dataclass
class Study:
    grids: list[list[int]]
    lattice: list[int] | None = None  # strong scaling
    dim: list[int] | None = None  # weak scaling
    comms: list[str] = field(default_factory=lambda: ["direct", "p2p", "rma"])
    iterations: int = 500
    flags: list[str | float] = field(default_factory=lambda: ["--nsrc", "1"])


def is_positive_integer(value: object) -> bool:
    return type(value) is int and value > 0


def is_list(value: object, is_element: Callable[[Any], bool], min_length: int = 1) -> bool:
    return isinstance(value, list) and len(value) >= min_length and all(map(is_element, value))


def is_extent(value: Any) -> bool:
    return is_list(value, is_positive_integer) and len(value) == 4


# For each key, its validator and the description of a valid value.
SCHEMA: dict[str, tuple[Callable[[Any], bool], str]] = {
    "grids": (lambda value: is_list(value, is_extent), "a list of grids such as [[1, 1, 1, 1], [2, 1, 1, 1]]"),
    "lattice": (is_extent, "a list of four positive integers"),
    "dim": (is_extent, "a list of four positive integers"),
    "comms": (
        lambda value: is_list(value, lambda name: str(name).lower() in BACK_ENDS),
        f"a list of back ends among {', '.join(BACK_ENDS)}",
    ),
    "iterations": (is_positive_integer, "a positive integer"),
    "flags": (
        lambda value: is_list(value, lambda argument: type(argument) in (str, int, float), min_length=0),
        'a list of arguments such as ["--nsrc", "1"]',
    ),
}


def read_study(path: Path) -> Study:
    """Raises OSError, or a ValueError of one line that names the key."""
    values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    for key, value in values.items():
        if key not in SCHEMA:
            nearest = difflib.get_close_matches(key.lower(), SCHEMA, n=1, cutoff=0)[0]
            raise ValueError(f"unknown key {key!r}; did you mean '{nearest}'? The keys are {', '.join(SCHEMA)}")
        is_valid, description = SCHEMA[key]
        if not is_valid(value):
            raise ValueError(f"key '{key}' must be {description}, but is {value!r}")
    if "grids" not in values:
        raise ValueError(f"missing key 'grids': {SCHEMA['grids'][1]}")
    if ("lattice" in values) == ("dim" in values):
        raise ValueError("give either the key 'lattice', for strong scaling, or 'dim', for weak scaling")
    return Study(**values)
