"""The fermion action of a result. An attribute that a file lacks has the default of its flag."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis import AnalysisError

BOUNDARIES = ("anti-periodic", "periodic", "dirichlet", "open")


@dataclass(frozen=True)
class Action:
    """The members are named after the attributes of a result file."""

    fermion_t_boundary: str
    boundary_cf: float
    mass_normalization: str
    csw: float
    clover_csw_t: float
    anisotropy: float
    nu: float
    mu: tuple[float, ...]  # one for each mass
    theta: tuple[float, ...]
    link_smearing: str
    source_link_smearing: str
    gauge_fix: str

    @property
    def has_time_boundaries(self) -> bool:
        return self.fermion_t_boundary in ("dirichlet", "open")

    @property
    def has_twisted_mass(self) -> bool:
        return any(self.mu)

    def is_flavour_pair(self, first: int, second: int, is_nucleon: bool) -> bool:
        """Tests whether the interpolators of two masses are independent of the twist angle.

        The stored mesons have the flavours mu_1 and -mu_2, and the nucleons mu_1 and mu_2. With two flavours of one
        sign, the twist turns the pion into a scalar, and the nucleon's diquark into one of the other parity.
        """
        product = self.mu[first] * self.mu[second]
        return product < 0 or self.mu[first] == self.mu[second] == 0 if is_nucleon else product >= 0


def read_action(attributes: dict[str, Any], mass_count: int) -> Action:
    if (boundary := attributes["fermion_t_boundary"]) not in BOUNDARIES:
        raise AnalysisError(f"fermion_t_boundary is '{boundary}'; this script supports {', '.join(BOUNDARIES)}")
    csw = float(attributes.get("csw", 0))
    return Action(
        fermion_t_boundary=boundary,
        boundary_cf=float(attributes.get("boundary_cf", 1)),
        mass_normalization=attributes.get("mass_normalization", "mass"),
        csw=csw,
        clover_csw_t=float(attributes.get("clover_csw_t", csw)),
        anisotropy=float(attributes.get("anisotropy", 1)),
        nu=float(attributes.get("nu", 1)),
        mu=tuple(map(float, np.broadcast_to(attributes.get("mu", 0), mass_count))),
        theta=tuple(map(float, np.broadcast_to(attributes.get("theta", 0), 3))),
        link_smearing=attributes.get("link_smearing", "none"),
        source_link_smearing=attributes.get("source_link_smearing", "none"),
        gauge_fix=attributes.get("gauge_fix", "none"),
    )
