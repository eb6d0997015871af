"""Reduces the datasets of one result to the channels that are analysed, in each Layout."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from analysis import FloatArray
from analysis.action import Action
from analysis.channels import (
    HADRONS,
    PION_INDEX,
    Channel,
    ChannelKey,
    Layout,
    SolverError,
    find_vanishing_channels,
    get_quark_number,
    make_axial_channel,
    make_nucleon_channel,
    make_pion_channel,
    make_vector_channel,
)
from analysis.momenta import MomentumClass, group_momenta
from analysis.selection import Momentum, Source, is_at_rest
from analysis.time_axis import SourceRange

ERROR_BOUND_PER_TOLERANCE = 1e4  # relative to the pion, for files without the dataset error_bound

MassPair: TypeAlias = tuple[int, int]  # indices; for the nucleon those of u and of d


@dataclass(frozen=True)
class Setup:
    """What the datasets of a result hold, and which sink and momentum are selected."""

    action: Action
    kappas: tuple[float, ...]
    lattice: tuple[int, ...]
    tolerance: float
    source: Source
    source_range: SourceRange
    sinks: tuple[Source, ...]
    sink: Source
    momenta: tuple[Momentum, ...]
    momentum: Momentum

    @property
    def at_rest(self) -> bool:
        return is_at_rest(self.momentum, self.lattice)

    def list_degenerate_pairs(self, name: str) -> list[MassPair]:
        """For each mass that has one, returns the pair of equal masses. A twisted nucleon takes mu and -mu."""
        quarks = list(zip(self.kappas, self.action.mu, strict=True))
        if name != "nucleon":
            return [(m, m) for m in range(len(quarks))]
        return [
            (m, quarks.index((kappa, -mu)) if mu else m)
            for m, (kappa, mu) in enumerate(quarks)
            if (kappa, -mu) in quarks
        ]

    def list_mass_pairs(self, name: str) -> list[MassPair]:
        """Degenerate pairs come first. The order within a pair matters only for the nucleon."""
        is_nucleon, indices = name == "nucleon", range(len(self.kappas))
        pairs = itertools.permutations(indices, 2) if is_nucleon else itertools.combinations(indices, 2)
        allowed = [pair for pair in pairs if self.action.is_flavour_pair(*pair, is_nucleon)]
        return list(dict.fromkeys(self.list_degenerate_pairs(name) + allowed))

    def get_quantity_name(self, name: str) -> str:
        """Returns 'mass' if channel `name` is at rest, and otherwise 'energy'. Theta gives a nucleon momentum."""
        return "energy" if any(self.find_selected_class(name).components) else "mass"

    def describe_result(self, name: str) -> str:
        return "decay constant" if name == "decay_constant" else f"{name} {self.get_quantity_name(name)}"

    def find_selected_class(self, name: str) -> MomentumClass:
        return next(item for item in self.find_momentum_classes(name) if self.momentum in item.momenta)

    def find_momentum_classes(self, name: str) -> tuple[MomentumClass, ...]:
        """Omits the momenta at which channel `name` vanishes, except the selected one."""
        momenta = self.momenta
        if name in find_vanishing_channels(self.source.shape, at_rest=False):
            momenta = (self.momentum,)
        return group_momenta(momenta, self.lattice, self.action.theta, get_quark_number(name))


def read_solver_error(datasets: dict[str, Any], sink_index: int, tolerance: float) -> SolverError:
    if "error_bound" in datasets:
        relative_error = datasets["relative_error"]
        pion = np.zeros_like(relative_error)
        np.divide(datasets["error_bound"][sink_index], relative_error, out=pion, where=relative_error != 0)
        return SolverError(pion, relative_error)
    pion = datasets["pion"]
    for index in np.flatnonzero(~datasets["momenta"].any(axis=1)):
        pion = np.einsum("mmt->mt", datasets["mesons"][sink_index, :, :, PION_INDEX, index].real)
    return SolverError(pion, np.full(pion.shape, ERROR_BOUND_PER_TOLERANCE * tolerance))


def make_channels(datasets: dict[str, Any], setup: Setup) -> dict[str, Channel]:
    """The channels have the axes (direction, mass, mass, momentum, t)."""

    def read_at_sink(name: str, sink: Source) -> tuple[FloatArray, SolverError]:
        index = setup.sinks.index(sink)
        return datasets[name][index].real, read_solver_error(datasets, index, setup.tolerance)

    channels = {
        "pion": make_pion_channel(*read_at_sink("mesons", setup.sink)),
        "vector": make_vector_channel(*read_at_sink("mesons", setup.sink), setup.action),
        "nucleon": make_nucleon_channel(*read_at_sink("nucleon", setup.sink), setup.action),
    }
    if (point := Source("point")) in setup.sinks:
        channels["axial"] = make_axial_channel(*read_at_sink("axial_pseudoscalar", point))
        channels["density"] = make_pion_channel(*read_at_sink("mesons", point))
        if (sink := setup.source.get_matching_sink()) in setup.sinks:
            channels["symmetric_pion"] = make_pion_channel(*read_at_sink("mesons", sink))
    return channels


def average_momenta(channel: Channel, classes: tuple[MomentumClass, ...], setup: Setup) -> Channel:
    """Averages the directions and the momenta of each class. The result has the axes (1, mass, mass, class, t)."""
    weights = np.array([[(momentum in item.momenta) for momentum in setup.momenta] for item in classes], float)
    averaged = channel.transform(lambda array: array[..., : setup.source_range.max_distance + 1].mean(axis=0)[None])
    return Channel(weights / weights.sum(axis=1, keepdims=True) @ averaged.values, averaged.error_bounds)


def select_momentum(channel: Channel, index: int) -> Channel:
    return Channel(channel.values[:, :, :, index].copy(), channel.error_bounds[:, :, :, 0])


def select_pairs(channel: Channel, pairs: list[MassPair]) -> Channel:
    """(direction, mass, mass, ..., t) -> (direction, ..., pair, t)"""
    first, second = zip(*pairs, strict=True)
    return channel.transform(lambda array: array[:, first, second].swapaxes(1, -2))


def reduce_channel(name: str, channel: Channel, setup: Setup) -> dict[Layout, Channel]:
    source_range = setup.source_range
    if setup.action.has_time_boundaries:
        channel = channel.transform(lambda array: array[source_range.directions, ..., : source_range.max_distance + 1])
    classes = setup.find_momentum_classes(name)
    averaged = average_momenta(channel, classes, setup)
    layouts = {}
    degenerate_pairs = setup.list_degenerate_pairs(name)
    if name != "symmetric_pion" and len(degenerate_pairs) == len(setup.kappas):
        momentum_index = setup.momenta.index(setup.momentum)
        layouts[Layout.MASSES] = select_pairs(select_momentum(channel, momentum_index), degenerate_pairs)
        if name in HADRONS and len(classes) > 1:
            layouts[Layout.MOMENTA] = select_pairs(averaged, degenerate_pairs)
    if (name in HADRONS or setup.at_rest) and (pairs := setup.list_mass_pairs(name)):
        selected = select_momentum(averaged, classes.index(setup.find_selected_class(name)))
        if name != "nucleon":  # charge conjugation exchanges the masses
            selected = selected.transform(lambda array: (array + array.swapaxes(1, 2)) / 2)
        layouts[Layout.PAIRS] = select_pairs(selected, pairs)
    return layouts


def extract_channels(datasets: dict[str, Any], setup: Setup) -> dict[ChannelKey, Channel]:
    """Raises ValueError for a correlator that is not finite."""
    channels = {}
    for name, channel in make_channels(datasets, setup).items():
        for layout, reduced in reduce_channel(name, channel, setup).items():
            if not np.isfinite(reduced.values).all() or np.isnan(reduced.error_bounds).any():
                raise ValueError(f"the {name} correlator is not finite")
            channels[layout, name] = reduced
    return channels
