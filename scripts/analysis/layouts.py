"""Selects one result for each task of a campaign that has grown, whose files differ in masses, sinks or momenta."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from analysis import AnalysisError
from analysis.result_files import read_results
from analysis.selection import Selection, format_momentum

FIRST_LAYOUT = "first"


@dataclass(frozen=True)
class Axes:
    masses: tuple[tuple[float, float], ...]  # kappa and mu
    sinks: tuple[str, ...]
    momenta: tuple[str, ...]

    def includes(self, other: Axes) -> bool:
        return all(set(values) <= set(vars(self)[name]) for name, values in vars(other).items())

    def __str__(self) -> str:
        masses = " ".join(f"{kappa:.6g}" + (f" (mu {mu:.6g})" if mu else "") for kappa, mu in self.masses)
        return f"kappa {masses}, sink {' '.join(self.sinks)}, momentum {' '.join(self.momenta)}"


def get_task(path: Path) -> Path:
    """Returns `path` without its layout and extension."""
    return path.resolve().with_name(path.stem.partition("+")[0])


def get_layout_name(path: Path) -> str:
    return path.stem.partition("+")[2] or FIRST_LAYOUT


def read_axes(path: Path) -> Axes:
    setup = read_results([path], Selection())[0].setup
    return Axes(
        tuple((float(f"{kappa:.14g}"), mu) for kappa, mu in zip(setup.kappas, setup.action.mu, strict=True)),
        tuple(sink.kind for sink in setup.sinks),
        tuple(map(format_momentum, setup.momenta)),
    )


def select_layout(paths: list[Path], requested: str | None) -> list[Path]:
    """By default, selects the axes that include all others, if every task has them, so that none is left out."""
    if requested is None and all(get_layout_name(path) == FIRST_LAYOUT for path in paths):
        return paths
    groups = defaultdict(list)
    for path in paths:
        groups[path.parent.parent, get_layout_name(path)].append(path)
    tasks_by_axes: dict[Axes, dict[Path, Path]] = defaultdict(dict)
    names: dict[str, Axes] = {}
    for (_, name), group in groups.items():
        axes = read_axes(group[0])
        tasks_by_axes[axes] |= {get_task(path): path for path in group}
        names.setdefault(name, axes)

    task_count = len(set(map(get_task, paths)))
    for axes, tasks in tasks_by_axes.items():
        is_default = len(tasks) == task_count and all(map(axes.includes, tasks_by_axes))
        if is_default if requested is None else names.get(requested) == axes:
            return sorted(tasks.values())
    choices = "".join(
        f"\n  {name}: {axes}; {len(tasks_by_axes[axes])} of {task_count} tasks" for name, axes in sorted(names.items())
    )
    raise AnalysisError(f"the results differ in their masses, sinks or momenta; choose --layout among{choices}")
