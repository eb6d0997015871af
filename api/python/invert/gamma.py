"""The gamma matrices of DeGrand and Rossi, as read-only numpy arrays.

GAMMA[mu] is that of direction x, y, z or t. GAMMA5 is their product, diag(1, 1, -1, -1). CHARGE_CONJUGATION is g_y g_t.
"""

import numpy as np

from . import _core
from ._arguments import ComplexArray, to_integer


def create_gamma(n: int) -> ComplexArray:
    """g_x^n0 g_y^n1 g_z^n2 g_t^n3 for the bits of `n`, as the program and Chroma number the 16 mesons."""
    return np.array(_core.make_gamma(to_integer(n, "n"))).reshape(4, 4)


def _freeze(array: ComplexArray) -> ComplexArray:
    array.flags.writeable = False
    return array


IDENTITY = _freeze(create_gamma(0))
GAMMA = _freeze(np.array([create_gamma(1 << mu) for mu in range(4)]))
GAMMA5 = _freeze(create_gamma(0b1111))
CHARGE_CONJUGATION = _freeze(create_gamma(0b1010))
