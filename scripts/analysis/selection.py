"""Sources, sinks and momenta. They are compared by value, so gauss:1:2 equals gauss:1.0:2, and z2:0 equals z2:0:0."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from analysis import AnalysisError

Momentum: TypeAlias = tuple[int, ...]

# Of a full source: X,Y,Z,T, or T, or T and HIT.
COORDINATE_COUNTS = {"point": 4, "gauss": 4, "wall": 1, "z2": 2}


@dataclass(frozen=True)
class Source:
    """A source or sink. Without `coordinates` it stands for all sources of its kind."""

    shape: str
    smearing: tuple[float, int] | None = None
    coordinates: tuple[int, ...] = ()

    @property
    def kind(self) -> str:
        """The name without coordinates. Sources of one kind are averaged."""
        return f"{self.shape}:{self.smearing[0]}:{self.smearing[1]}" if self.smearing else self.shape

    @property
    def time_slice(self) -> int:
        """Of a source with coordinates."""
        return self.coordinates[3 if self.shape in ("point", "gauss") else 0]

    def get_matching_sink(self) -> Source:
        """Returns the sink with the same hadron operator. For z2 noise that is the point."""
        return Source("point" if self.shape == "z2" else self.shape, self.smearing)

    def includes(self, other: Source) -> bool:
        return (
            self.shape == other.shape
            and self.smearing in (None, other.smearing)
            and self.coordinates in ((), other.coordinates)
        )


@dataclass(frozen=True)
class Selection:
    """The values of --source, --sink, --momentum and --layout. None selects the default."""

    source: Source | None = None
    sink: Source | None = None
    momentum: Momentum | None = None
    layout: str | None = None

    def includes(self, source: Source) -> bool:
        return self.source is None or self.source.includes(source)


def parse_source(text: str) -> Source:
    """Parses a source, a sink, or the stem of a result file, where _ is the separator. Raises ValueError."""
    shape, *numbers = re.split(r"\s*[:,_]\s*", text.strip().lower())
    smearing = None
    if shape == "gauss" and numbers:
        *numbers, width, steps = numbers
        smearing = (float(width), int(steps))
    if shape == "z2" and len(numbers) == 1:
        numbers.append("0")
    if shape not in COORDINATE_COUNTS or len(numbers) not in (0, COORDINATE_COUNTS[shape]):
        raise ValueError(f"'{text}' is not a source")
    return Source(shape, smearing, tuple(map(int, numbers)))


def parse_stored_source(text: str, position: Sequence[int]) -> Source:
    """Parses the attribute `source` of a result. `position` replaces a random one."""
    shape, *fields = text.split(":")
    if fields[:1] != ["random"]:
        return parse_source(text)
    if shape == "z2":
        return parse_source(":".join([shape, str(position[3]), *fields[1:]]))
    return parse_source(":".join([shape, *map(str, position), *(fields[-2:] if shape == "gauss" else [])]))


def may_hold_source(path: Path, selection: Selection) -> bool:
    """Returns False if the file is named after a source that `selection` excludes, or after a user's own."""
    name = path.stem.partition("+")[0]
    if name.startswith("file_"):
        return False
    try:
        if "_random" in name:
            source = parse_stored_source(name.replace("_", ":"), (0, 0, 0, 0))
            return selection.source is None or replace(selection.source, coordinates=()).includes(source)
        return selection.includes(parse_source(name))
    except ValueError:
        return True


def parse_momentum(text: str) -> Momentum:
    """Parses PX,PY,PZ, with optional brackets. Raises ValueError."""
    px, py, pz = map(int, text.strip(" []()").split(","))
    return px, py, pz


def format_momentum(momentum: Momentum) -> str:
    return ",".join(map(str, momentum))


def is_at_rest(momentum: Momentum, lattice: tuple[int, ...]) -> bool:
    """Momenta are defined modulo the spatial extents."""
    return all(component % extent == 0 for component, extent in zip(momentum, lattice[:3], strict=True))


def find_sink_index(requested: Source | None, sinks: list[Source]) -> int:
    """The default is the first sink."""
    indices = [index for index, sink in enumerate(sinks) if requested is None or requested.includes(sink)]
    if requested is not None and len({sinks[index] for index in indices}) != 1:
        raise AnalysisError(f"--sink must be one of {', '.join(sink.kind for sink in sinks)}")
    return indices[0]


def find_momentum_index(requested: Momentum | None, momenta: list[Momentum], lattice: tuple[int, ...]) -> int:
    """The default is zero momentum if it is stored, and otherwise the first."""
    if requested is None:
        return next((index for index, momentum in enumerate(momenta) if is_at_rest(momentum, lattice)), 0)
    if requested not in momenta:
        raise AnalysisError(f"--momentum must be one of {' '.join(map(format_momentum, momenta))}")
    return momenta.index(requested)
