"""Groups the stored momenta of a hadron into classes of equal energy.

The integer n_k stands for the momentum (2 pi n_k + q theta_k) / L_k, where q is the number of quarks minus that of
antiquarks. Momenta are equivalent if they agree up to the signs and the order of these components, modulo 2 pi.
"""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from dataclasses import dataclass

from analysis.selection import Momentum

COMPARED_DIGITS = 12


@dataclass(frozen=True)
class MomentumClass:
    momenta: tuple[Momentum, ...]
    components: tuple[float, ...]  # absolute values in ascending order, in units of 1 / a_s

    @property
    def momentum_squared(self) -> float:
        return sum(component**2 for component in self.components)


@functools.cache
def group_momenta(
    momenta: tuple[Momentum, ...], lattice: tuple[int, ...], theta: tuple[float, ...], quark_number: int
) -> tuple[MomentumClass, ...]:
    """Returns the classes in ascending order of p^2."""
    members = defaultdict(list)
    for momentum in momenta:
        components = (
            math.remainder((math.tau * n + quark_number * angle) / extent, math.tau)
            for n, angle, extent in zip(momentum, theta, lattice[:3], strict=True)
        )
        members[tuple(sorted(round(abs(component), COMPARED_DIGITS) for component in components))].append(momentum)
    classes = [MomentumClass(tuple(group), components) for components, group in members.items()]
    return tuple(sorted(classes, key=lambda item: item.momentum_squared))
