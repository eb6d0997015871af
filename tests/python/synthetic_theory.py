"""Noisy results of a model theory whose energies, quark masses and decay constants are known, for any action.

The correlators are sums over states in the coordinates of the lattice, and are then stored as invert stores them.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from support import generate_ar1, write_result_file

EXCITATION_GAP = 0.7
SMEARED_OVERLAP = 0.3  # of a smeared operator, relative to the point
TIME_CORRELATION_LENGTH = 4


def generate_noise(count, extent, tau_int, seed):
    """Returns (count, extent) values of unit variance, correlated along both axes."""
    times = np.arange(extent)
    mixing = np.linalg.cholesky(np.exp(-abs(times[:, None] - times) / TIME_CORRELATION_LENGTH))
    return (mixing @ [generate_ar1(count, tau_int, [*np.atleast_1d(seed), t]) for t in times]).T


@dataclass(frozen=True)
class Theory:
    """Energies, masses and decay constants are in units of 1 / a_t."""

    pcac_masses: tuple = (0.04,)
    mu: tuple | None = None
    lattice: tuple = (16, 16, 16, 32)
    boundary: str = "anti-periodic"
    momenta: tuple = ((0, 0, 0),)
    theta: tuple = (0, 0, 0)
    xi: float = 1
    c_a: float = 0
    z_a: float = 1
    mass_normalization: str = "mass"
    excited_overlap: float = 0

    @property
    def kappas(self):
        return 1 / (2 * np.array(self.pcac_masses) + 1 / 0.16)

    def get_quark_mass(self, *quarks):
        """Returns the mean over `quarks` of Z_A m + i mu."""
        return np.mean([self.z_a * self.pcac_masses[q] + 1j * (self.mu[q] if self.mu else 0) for q in quarks])

    def get_mass(self, name, *quarks):
        mass = np.mean([abs(self.get_quark_mass(quark)) for quark in quarks])
        return {"pion": 2 * np.sqrt(mass), "vector": 0.5 + 2 * mass, "nucleon": 0.7 + 3 * mass}[name]

    def get_decay_constant(self, *quarks):
        return 0.06 + 0.3 * abs(self.get_quark_mass(*quarks))

    def get_expected(self, name, pairs):
        """Returns the mass or decay constant for each pair of mass indices. A nucleon has the first twice."""
        if name == "pcac":
            return {pair: np.mean([self.pcac_masses[quark] for quark in pair]) for pair in pairs}
        if name == "decay_constant":
            return {pair: self.get_decay_constant(*pair) for pair in pairs}
        return {pair: self.get_mass(name, *pair, *pair[: name == "nucleon"]) for pair in pairs}

    def get_energy(self, name, quarks, momentum):
        phases = 2 * np.pi * np.array(momentum) + (3 * np.array(self.theta) if name == "nucleon" else 0)
        return np.hypot(self.get_mass(name, *quarks), np.linalg.norm(phases / self.lattice[:3]) / self.xi)

    def propagate(self, energy, source_slice, forward=1, backward=1):
        """Returns one state's contribution over the slices of the lattice, with an amplitude for each direction."""
        extent = self.lattice[3]
        distances = np.arange(extent) - source_slice
        if self.boundary in ("periodic", "anti-periodic"):
            ahead = distances % extent
            return forward * np.exp(-energy * ahead) + backward * np.exp(-energy * (extent - ahead))
        first = int(self.boundary == "open")
        depths = np.minimum(np.arange(extent), np.arange(extent)[::-1]) + 1 - first
        overlaps = -np.expm1(-2 * energy * depths)  # zero on the slices without quarks
        amplitudes = np.where(distances >= 0, forward, backward) * overlaps * overlaps[source_slice]
        return amplitudes * np.exp(-energy * abs(distances))

    def compute_mesons(self, quarks, momentum, source_slice, source_overlap, sink_overlap):
        """Returns the pion, the vector, and the unimproved axial correlator."""
        mass = self.get_quark_mass(*quarks)
        rest_energy = self.get_mass("pion", *quarks)
        # The Ward identities relate the matrix elements of the density and of the currents.
        density_element = self.get_decay_constant(*quarks) * rest_energy * np.sinh(rest_energy) / (rest_energy**2 / 2)
        pion = vector = axial = 0
        for gap, overlap in ((0, 1), (EXCITATION_GAP, self.excited_overlap)):
            energy = self.get_energy("pion", quarks, momentum) + gap
            amplitude = self.xi**3 * source_overlap * overlap * density_element**2 / (2 * energy)
            pion += sink_overlap * amplitude * self.propagate(energy, source_slice)
            current = -2 * mass.real / self.z_a / np.sinh(energy) + self.c_a * np.sinh(energy)
            axial += amplitude * self.propagate(energy, source_slice, current, -current)
            vector += overlap * self.propagate(self.get_energy("vector", quarks, momentum) + gap, source_slice)
        return pion, vector, axial

    def compute_nucleon(self, quarks, momentum, source_slice):
        """Returns both parity projections, with the sign of the boundary removed."""
        cosine = np.cos(np.angle(self.get_quark_mass(quarks[0])))
        sign = -1 if self.boundary == "anti-periodic" else 1
        energy = self.get_energy("nucleon", quarks, momentum)
        if self.mu and self.mu[quarks[0]] * self.mu[quarks[2]] > 0:  # the diquark has the other parity
            energy += EXCITATION_GAP
        return [
            sum(
                overlap
                * self.propagate(energy + gap, source_slice, (cosine + parity) / 2, sign * (cosine - parity) / 2)
                for gap, overlap in ((0, 1), (EXCITATION_GAP, self.excited_overlap))
            )
            for parity in (1, -1)
        ]

    def compute_datasets(self, shape, source_slice, sinks):
        """Returns the expectation values."""
        count, extent = len(self.pcac_masses), self.lattice[3]
        mesons, axial, nucleon = (
            np.zeros((len(sinks), count, count, channel_count, len(self.momenta), extent), complex)
            for channel_count in (16, 4, 2)
        )
        source_overlap = {"gauss": SMEARED_OVERLAP, "z2": np.prod(self.lattice[:3])}.get(shape, 1)
        for s, i, j, p in itertools.product(*map(range, (len(sinks), count, count, len(self.momenta)))):
            sink_overlap = 1 if sinks[s] == "point" else SMEARED_OVERLAP
            pion, vector, current = self.compute_mesons(
                (i, j), self.momenta[p], source_slice, source_overlap, sink_overlap
            )
            scale = 1 / (4 * self.kappas[i] * self.kappas[j]) if self.mass_normalization == "kappa" else 1
            mesons[s, i, j, 15, p], axial[s, i, j, 3, p] = scale * pion, scale * current
            mesons[s, i, j, [9, 10, 12], p] = -vector
            mesons[s, i, j, [1, 2, 4], p] = vector * np.cos(np.angle(self.get_quark_mass(i, j))) ** 2
            nucleon[s, i, j, :, p] = self.compute_nucleon((i, i, j), self.momenta[p], source_slice)
        datasets = {"mesons": mesons, "axial_pseudoscalar": axial, "nucleon": nucleon}
        return {name: np.roll(values, -source_slice, axis=-1) for name, values in datasets.items()}

    def write_ensemble(
        self,
        directory,
        count,
        *,
        noise=1e-8,
        common_variance=0.5,
        source="point:0,0,0,0",
        sinks=("point",),
        seed=0,
        **options,
    ):
        """Of the relative `noise`, the fraction `common_variance` is shared by all correlators."""
        shape, coordinates = source.split(":")[:2]
        means = self.compute_datasets(shape, int(coordinates.split(",")[-1]), sinks)
        common_noise = np.sqrt(common_variance) * generate_noise(count, self.lattice[3], 0.5, seed)
        random = np.random.default_rng([seed, count])
        attributes = {"lattice": self.lattice, "fermion_t_boundary": self.boundary}
        attributes |= {"mass_normalization": self.mass_normalization, "theta": self.theta, "mu": self.mu or 0}
        for index in range(count):
            datasets = {
                name: mean
                * (1 + noise * (common_noise[index] + random.normal(0, np.sqrt(1 - common_variance), mean.shape)))
                for name, mean in means.items()
            }
            pions = np.einsum("smmt->smt", datasets["mesons"][:, :, :, 15, 0].real)
            datasets |= {"kappa": self.kappas, "momenta": np.array(self.momenta), "pion": pions[0]}
            datasets |= {"relative_error": np.where(pions[0] > 0, 1e-9, 0), "error_bound": 1e-9 * pions}
            write_result_file(directory, index, datasets, source=source, sinks=sinks, **attributes | options)
