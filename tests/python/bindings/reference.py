"""The operator, smearing and contractions in numpy, on global arrays and from the formulas of the manual.

Spinors have the axes (rhs, t, z, y, x, spin, colour), and links (t, z, y, x, mu, row, column).
"""

import itertools

import numpy as np

PAULI = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
UPPER_BLOCKS = [1j * PAULI[0], -1j * PAULI[1], 1j * PAULI[2], np.eye(2)]
GAMMA = np.array([np.block([[0 * block, block], [block.conj().T, 0 * block]]) for block in UPPER_BLOCKS])
GAMMA5 = np.diag([1.0, 1, -1, -1])
EPSILON = np.fromfunction(lambda a, b, c: (a - b) * (b - c) * (c - a) / 2, (3, 3, 3))


def draw_complex(seed, *shape):
    generator = np.random.default_rng(seed)
    return generator.normal(size=shape) + 1j * generator.normal(size=shape)


def draw_links(seed, extent, roughness=0.3):
    unitary, triangular = np.linalg.qr(np.eye(3) + roughness * draw_complex(seed, *extent[::-1], 4, 3, 3))
    unitary = unitary * np.sign(np.einsum("...ii->...i", triangular).real)[..., None, :]
    return unitary / np.linalg.det(unitary)[..., None, None] ** (1 / 3)


def dagger(matrices):
    return matrices.conj().swapaxes(-1, -2)


def multiply_spin(matrix, spinors):
    return np.einsum("ij,...ja->...ia", matrix, spinors)


def multiply_colour(matrices, spinors):
    return np.einsum("...ab,r...ib->r...ia", matrices, spinors)


def shift(links, spinors, mu, step, time_factor=-1):
    u = links[..., mu, :, :].copy()
    if mu == 3:
        u[-1] *= time_factor
    if step == 1:
        return multiply_colour(u, np.roll(spinors, -1, 4 - mu))
    return np.roll(multiply_colour(dagger(u), spinors), 1, 4 - mu)


def multiply_path(links, steps):
    """The product of the links along `steps`, which are pairs (mu, sign), for every starting site."""
    product = np.eye(3)
    offset = np.zeros(4, int)
    for mu, sign in steps:
        offset[mu] += min(sign, 0)
        u = np.roll(links[..., mu, :, :], -offset[::-1], (0, 1, 2, 3))
        offset[mu] += max(sign, 0)
        product = product @ (u if sign > 0 else dagger(u))
    return product


def apply_operator(links, spinors, mass, csw, time_factor=-1):
    result = (4 + mass) * spinors
    for mu, step in itertools.product(range(4), (1, -1)):
        result = result - multiply_spin(np.eye(4) - step * GAMMA[mu], shift(links, spinors, mu, step, time_factor)) / 2
    for mu, nu in itertools.combinations(range(4), 2):
        loop = [(mu, 1), (nu, 1), (mu, -1), (nu, -1)]
        leaves = sum(multiply_path(links, loop[first:] + loop[:first]) for first in range(4))
        result = result - csw / 16 * multiply_spin(
            GAMMA[mu] @ GAMMA[nu], multiply_colour(leaves - dagger(leaves), spinors)
        )
    return result


def smear(links, spinors, width, steps):
    for _ in range(steps):
        neighbours = sum(shift(links, spinors, mu, step) for mu in range(3) for step in (1, -1))
        spinors = spinors + width**2 / (4 * steps) * (neighbours - 6 * spinors)
    return spinors


def make_plane_wave(extent, momentum, origin=(0, 0, 0, 0)):
    """exp(i p (x - origin)), with the axes (z, y, x)."""
    coordinates = np.indices(extent[2::-1])[::-1]
    return np.exp(2j * np.pi * sum(momentum[mu] * (coordinates[mu] - origin[mu]) / extent[mu] for mu in range(3)))


def project(density, momenta, origin):
    waves = np.array([make_plane_wave(density.shape[::-1], momentum, origin) for momentum in momenta])
    return np.roll(np.einsum("pzyx,tzyx->pt", waves.conj(), density), -origin[3], axis=1)


def to_matrices(propagator):
    """The axes (t, z, y, x, sink spin, source spin, sink colour, source colour)."""
    return propagator.reshape(4, 3, *propagator.shape[1:]).transpose(2, 3, 4, 5, 6, 0, 7, 1)


def compute_meson_density(first, second, sink, source):
    operands = GAMMA5 @ sink, to_matrices(first), dagger(source) @ GAMMA5, to_matrices(second).conj()
    return np.einsum("ij,...jkab,kl,...ilab->...", *operands, optimize=True)


def compute_baryon_density(quarks, sink_diquark, source_diquark, projector, direct_weight, exchange_weight):
    first, second, third = map(to_matrices, quarks)
    second = np.einsum("ij,IJ,...jJbB->...iIbB", sink_diquark, source_diquark.conj(), second, optimize=True)
    third = np.einsum("Kk,...kNcC->...KNcC", projector, third)
    second = np.einsum("abc,ABC,...iIbB->...iIacAC", EPSILON, EPSILON, second, optimize=True)
    direct = np.einsum("...iIacAC,...iIaA,...KKcC->...", second, first, third, optimize=True)
    exchange = np.einsum("...iIacAC,...iKaC,...KIcA->...", second, first, third, optimize=True)
    return direct_weight * direct - exchange_weight * exchange


def assert_close(actual, expected, tolerance=1e-12):
    """Relative to the largest element of `expected`, which must not be zero. A NaN fails."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() < tolerance * np.abs(expected).max()
