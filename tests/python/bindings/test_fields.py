"""Field algebra, sources, smearing and shifts, against numpy."""

import itertools

import numpy as np
import pytest

import invert
import reference
from reference import assert_close


def test_gamma_matrices():
    assert np.array_equal(invert.GAMMA, reference.GAMMA)
    assert np.array_equal(invert.GAMMA5, reference.GAMMA5)
    assert np.array_equal(invert.create_gamma(13), reference.GAMMA[0] @ reference.GAMMA[2] @ reference.GAMMA[3])
    with pytest.raises(ValueError, match="16, but must be from 0 to 15"):
        invert.create_gamma(16)


def test_arrays_round_trip(lattice, gauge, links, draw_field):
    field, array = draw_field(1, 5)
    assert np.array_equal(field.gather(), array)
    assert np.array_equal(np.asarray(field), array[:, *lattice.local_slices])
    assert np.array_equal(np.from_dlpack(field, device="cpu"), field.to_numpy())
    assert np.array_equal(gauge.to_numpy(), links[lattice.local_slices])
    with pytest.raises(BufferError, match="without a copy"):
        np.from_dlpack(field, copy=False)


def test_arithmetic_with_more_right_hand_sides_than_a_batch(draw_field):
    (a, a_array), (b, b_array) = draw_field(1, 67), draw_field(2, 67)
    factors = reference.draw_complex(3, 67)
    expected = factors.reshape(-1, 1, 1, 1, 1, 1, 1) * a_array - b_array / 2j + 3 * a_array
    assert_close((factors * a - b / 2j + -a * np.float64(-3)).gather(), expected)
    assert_close(a.compute_inner_products(b), np.einsum("rtzyxia,rtzyxia->r", a_array.conj(), b_array))
    assert_close(a.compute_norms(), np.linalg.norm(a_array.reshape(67, -1), axis=1))


def test_right_hand_sides_and_time_slices(draw_field):
    field, array = draw_field(1, 5)
    assert np.array_equal(invert.concatenate([field[-1], field[:4:2]]).gather(), array[[4, 0, 2]])
    assert len(list(field)) == 5
    assert np.array_equal(field.select_time_slice(5).gather(), array * (np.arange(8) == 5).reshape(8, 1, 1, 1, 1, 1))


def test_spin_matrices(draw_field):
    field, array = draw_field(1, 12)
    left, right = reference.draw_complex(2, 2, 4, 4)
    expected = np.einsum("ij,...jkab,kl->...ilab", left, reference.to_matrices(array), right)
    assert_close(reference.to_matrices((left @ field @ right).gather()), expected)
    assert_close((left @ field[:5]).gather(), reference.multiply_spin(left, array[:5]))
    with pytest.raises(ValueError, match="has 5 right-hand sides, but must have 12"):
        field[:5] @ right


def test_point_wall_and_z2_sources(lattice):
    def to_source(amplitudes):
        return np.einsum("tzyx,ria->rtzyxia", amplitudes, np.eye(12).reshape(12, 4, 3))

    point, wall = np.zeros((2, *lattice.extent[::-1]), complex)
    point[6, 2, 5, 3] = 1
    wall[5] = reference.make_plane_wave(lattice.extent, (1, -2, 0))
    assert np.array_equal(lattice.create_point_source((3, 5, 2, 6)).gather(), to_source(point))
    assert_close(lattice.create_wall_source(5, (1, -2, 0)).gather(), to_source(wall))
    z2 = lattice.create_z2_source(5, seed=7).gather()
    assert np.array_equal(z2, to_source(z2[0, ..., 0, 0]))
    assert set(z2[0, 5, ..., 0, 0].flat) == {1, -1}
    assert not np.array_equal(z2, lattice.create_z2_source(5, seed=7, hit=1).gather())


@pytest.mark.parametrize(("kind", "second_moment", "fourth_moment"), [("z2", 1, 1), ("z4", 0, 1), ("gaussian", 0, 2)])
def test_noise_has_its_moments_on_any_grid(context, lattice, kind, second_moment, fourth_moment):
    noise = lattice.create_noise(3, kind, hit_count=4).gather()
    moments = [noise, abs(noise) ** 2, noise**2, abs(noise) ** 4 / 5, noise[0].conj() * noise[1]]
    expected = [0, 1, second_moment, fourth_moment / 5, 0]
    assert [moment.mean() for moment in moments] == pytest.approx(expected, abs=5 / np.sqrt(noise[0].size))
    other = context.create_lattice(lattice.extent, (1, 1, 1, context.rank_count))
    assert np.array_equal(other.create_noise(3, kind, first_hit=2).gather(), noise[2:3])


@pytest.mark.parametrize(("spin", "colour", "parity"), list(itertools.product([False, True], repeat=3)))
def test_dilution(lattice, draw_field, spin, colour, parity):
    field, array = draw_field(1, 1)
    t, z, y, x, s, c = np.indices(array.shape[1:])
    index = (t % 2) * 3 + y % 3
    index = 2 * index + (x + y // 3 + z + t // 2) % 2 if parity else index
    index = 4 * index + s if spin else index
    index = 3 * index + c if colour else index
    batches = list(field.dilute(spin=spin, colour=colour, parity=parity, interlace=(1, 3, 1, 2), batch_size=5))
    assert len(batches[0]) == 5
    expected = [array[0] * (index == partition) for partition in range(index.max() + 1)]
    assert np.array_equal(invert.concatenate(batches).gather(), expected)


def test_quark_smearing(lattice, gauge, links, draw_field):
    field, array = draw_field(1, 14)
    expected = reference.smear(links, array, 1.5, 3)
    assert_close(gauge.smear_quarks(field, 1.5, 3).gather(), expected)
    array[:, [1, 6]] = expected[:, [1, 6]]
    assert_close(gauge.smear_quarks(field, 1.5, 3, times=[6, 1]).gather(), array)
    point = lattice.create_point_source((1, 2, 3, 5)).gather()
    assert_close(gauge.create_gaussian_source((1, 2, 3, 5), 1.5, 3).gather(), reference.smear(links, point, 1.5, 3))


@pytest.mark.parametrize(("mu", "step"), list(itertools.product(range(4), (1, -1))))
def test_covariant_shift(gauge, links, draw_field, mu, step):
    field, array = draw_field(1, 3)
    assert_close(gauge.shift(field, mu, step).gather(), reference.shift(links, array, mu, step))
    assert_close(
        gauge.shift(field, mu, step, time_boundary_factor=0).gather(), reference.shift(links, array, mu, step, 0)
    )


@pytest.mark.parametrize(("kind", "direction_count"), [("coulomb", 3), ("landau", 4)])
def test_gauge_fixing(context, links, kind, direction_count):
    gauge = context.create_gauge(np.split(links, context.rank_count)[context.rank])
    fixed = gauge.fix_gauge(kind)
    assert_close(fixed.measure_plaquette(), gauge.measure_plaquette())
    assert np.array_equal(gauge.to_numpy(), links[gauge.lattice.local_slices])
    potential = fixed.to_numpy() - reference.dagger(fixed.to_numpy())
    potential -= np.einsum("...ii,ab->...ab", potential, np.eye(3) / 3)
    divergence = sum(
        potential[..., mu, :, :] - np.roll(potential[..., mu, :, :], 1, 3 - mu) for mu in range(direction_count)
    )
    assert np.abs(divergence[1:]).max() < 1e-5  # the first slice needs the links of another rank
    with pytest.raises(invert.CollectiveError, match="sweep"):
        gauge.fix_gauge(kind, max_sweeps=2)


def test_gauge_files(context, lattice, gauge, shared_directory):
    smeared = gauge.smear("stout:0.1:1")
    assert gauge.measure_plaquette() < smeared.measure_plaquette() < 1
    smeared.save(shared_directory / "gauge.h5")
    loaded = context.load_gauge(shared_directory / "gauge.h5", grid=lattice.grid)
    assert loaded.lattice is lattice
    assert np.array_equal(loaded.to_numpy(), smeared.to_numpy())
    assert loaded.compute_checksum() == smeared.compute_checksum() != gauge.compute_checksum()
    with pytest.raises(invert.CollectiveError, match="gauge.h5"):
        gauge.save(shared_directory / "gauge.h5")
    with pytest.raises(invert.CollectiveError, match="cannot load .*absent"):
        context.load_gauge(shared_directory / "absent")


def test_the_default_grid_of_an_array_divides_the_time(context, links):
    gauge = context.create_gauge(np.split(links, context.rank_count)[context.rank])
    assert np.array_equal(gauge.to_numpy(), links[gauge.lattice.local_slices])
    plaquettes = [
        np.einsum("...ii", reference.multiply_path(links, [(mu, 1), (nu, 1), (mu, -1), (nu, -1)])).real / 3
        for mu, nu in itertools.combinations(range(4), 2)
    ]
    assert_close(gauge.measure_plaquette(), np.mean(plaquettes))
