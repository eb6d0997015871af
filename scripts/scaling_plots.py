"""The plot of a scaling study: the time split, the efficiency, and the sweep."""

from __future__ import annotations

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scaling_records import SweepPoint, Timing

PART_COLOURS = {"calc": "#4477aa", "allreduce": "#ccbb44", "comm": "#ee6677"}


def draw_bars(axes: Axes, timings: list[Timing]) -> None:
    comms = list(dict.fromkeys(timing.comm for timing in timings))
    grids = list(dict.fromkeys(timing.grid for timing in timings))
    positions = [grids.index(timing.grid) * (len(comms) + 1) + comms.index(timing.comm) for timing in timings]
    bottoms = [0.0] * len(timings)
    for part, colour in PART_COLOURS.items():
        heights = [getattr(timing, f"{part}_us") for timing in timings]
        axes.bar(positions, heights, bottom=bottoms, color=colour, label=part)
        bottoms = [a + b for a, b in zip(bottoms, heights, strict=True)]
    axes.set_xticks(positions, [f"{timing.comm} {timing.grid}" for timing in timings], rotation=90, fontsize=8)
    axes.set_ylabel("µs per iteration and column")
    axes.legend()


def draw_efficiency(axes: Axes, timings: list[Timing]) -> None:
    for comm in dict.fromkeys(timing.comm for timing in timings):
        series = sorted((timing.ranks, timing.efficiency) for timing in timings if timing.comm == comm)
        axes.plot(*zip(*series, strict=True), marker="o", label=comm)
    axes.set_xscale("log", base=2)
    axes.set(xlabel="ranks", ylabel="parallel efficiency", ylim=(0, None))
    axes.legend()


def draw_sweep(axes: Axes, points: list[SweepPoint]) -> None:
    for index, (comm, hosts) in enumerate(dict.fromkeys((point.comm, point.hosts) for point in points)):
        sweep = [point for point in points if (point.comm, point.hosts) == (comm, hosts)]
        for kind, style in (("exchange", "-"), ("sum", "x:")):
            if series := [(point.bytes, point.us) for point in sweep if point.kind == kind]:
                label = f"{comm} {kind}{', between hosts' if hosts > 1 else ''}"
                axes.loglog(*zip(*series, strict=True), style, color=f"C{index}", label=label)
    axes.set(xlabel="bytes per message", ylabel="µs")
    if points:
        axes.legend(fontsize=8)


def save_figure(timings: list[Timing], points: list[SweepPoint], hardware: str, path: Path) -> None:
    figure = Figure(figsize=(14, 4.5), layout="constrained")
    draw_bars(figure.add_subplot(1, 4, (1, 2)), timings)
    draw_efficiency(figure.add_subplot(1, 4, 3), timings)
    draw_sweep(figure.add_subplot(1, 4, 4), points)
    lattices = " to ".join(dict.fromkeys([timings[0].lattice, timings[-1].lattice]))
    figure.suptitle(f"Lattice {lattices}. {hardware}", parse_math=False)
    figure.savefig(path, dpi=90)
