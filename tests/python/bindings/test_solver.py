"""Operators and solves, against numpy."""

import resource

import numpy as np
import pytest

import invert
import reference
from reference import assert_close


@pytest.mark.parametrize(
    ("options", "time_factor", "scale"),
    [({}, -1, 1), ({"time_boundary": "periodic"}, 1, 1), ({"normalization": "kappa"}, -1, 1 / 4.1)],
)
def test_operator(gauge, links, draw_field, options, time_factor, scale):
    (a, array), (b, _) = draw_field(1, 2), draw_field(2, 2)
    operator = invert.WilsonOperator(gauge, mass=0.1, csw=1.2, **options)
    assert_close(operator.apply(a).gather(), scale * reference.apply_operator(links, array, 0.1, 1.2, time_factor))
    assert_close(operator.apply_adjoint(b).compute_inner_products(a), b.compute_inner_products(operator.apply(a)))


@pytest.mark.parametrize(
    "options",
    [
        {"mu": 0.3, "normalization": "kappa"},
        {"anisotropy": 2.0, "nu": 0.9, "csw_t": 0.7, "theta": (0.5, 0, -1)},
        {"time_boundary": "dirichlet"},
        {"time_boundary": "open", "boundary_cf": 1.2, "mu": 0.1},
    ],
    ids=lambda options: "-".join(options),
)
def test_further_actions(gauge, draw_field, options):
    (a, array), (b, _) = draw_field(1, 2), draw_field(2, 2)
    solver = invert.Solver(invert.WilsonOperator(gauge, mass=0.5, csw=1.2, **options))
    operator = solver.operator
    assert_close(operator.apply(solver.solve(a)).gather(), array, 1e-8)
    assert_close(operator.apply_adjoint(b).compute_inner_products(a), b.compute_inner_products(operator.apply(a)))
    for name in options:
        if name != "time_boundary" or "boundary_cf" not in options:
            others = {key: value for key, value in options.items() if key != name}
            difference = operator.apply(a) - invert.WilsonOperator(gauge, mass=0.5, csw=1.2, **others).apply(a)
            assert (difference.compute_norms() > 1e-3 * a.compute_norms()).all()


def test_set_mass_changes_the_twisted_mass_alone(gauge, links, draw_field):
    b, array = draw_field(1, 1)
    solver = invert.Solver(invert.WilsonOperator(gauge, mass=0.5, csw=1.2, mu=0.3))
    solver.solve(b)
    solver.set_mass(mu=-0.2)
    x = solver.solve(b).gather()
    twist = -0.2j * reference.multiply_spin(reference.GAMMA5, x)
    assert_close(reference.apply_operator(links, x, 0.5, 1.2) + twist, array, 1e-8)


@pytest.mark.parametrize("method", ["auto", "cg"])
def test_fields_and_arrays_give_the_same_solution(lattice, gauge, links, draw_field, method):
    field, array = draw_field(1, 13)
    operator = invert.WilsonOperator(gauge, mass=0.1, csw=1.2)
    solver = invert.Solver(operator, tol=1e-11, method=method)
    solution = solver.solve(field)
    assert_close(reference.apply_operator(links, solution.gather(), 0.1, 1.2), array, 1e-9)
    residuals = (field - operator.apply(solution)).compute_norms() / field.compute_norms()
    assert_close(solver.report.residuals, residuals, 1e-3)
    assert max(solver.report.residuals) <= 1e-11

    b = np.asfortranarray(array[:, *lattice.local_slices])
    b.flags.writeable = False
    x = solver.solve(b)
    assert type(x) is np.ndarray
    assert np.array_equal(x, solution.to_numpy())
    assert_close(operator.apply(x), b, 1e-9)


def test_the_multigrid_setup_is_kept(context):
    lattice = context.create_lattice((4, 4, 8, 8))
    gauge = lattice.create_gauge(reference.draw_links(1, lattice.extent)[lattice.local_slices])
    options = {"mg_levels": 2, "mg_blocks": [(2, 2, 2, 2)], "mg_vector_counts": [4]}
    solver = invert.Solver(invert.WilsonOperator(gauge, mass=0.1, csw=1.0), method="mg", **options)
    b = lattice.create_noise(1)
    solver.solve(b)
    assert solver.report.method == "mg"
    assert solver.report.setup_seconds > 0
    solver.solve(2 * b)
    assert solver.report.setup_seconds == 0
    solver.set_mass(0.3)
    residual = b - invert.WilsonOperator(gauge, kappa=1 / 8.6, csw=1.0).apply(solver.solve(b))
    assert residual.compute_norms() < 1e-9 * b.compute_norms()


def test_operators_follow_the_heatbath(lattice, draw_field):
    gauge = lattice.create_unit_gauge()
    solver = invert.Solver(invert.WilsonOperator(gauge, mass=0.5))
    b, array = draw_field(1, 1)
    free = solver.operator.apply(b)
    gauge.run_heatbath(6.0, seed=1, sweep_count=2)
    assert (free - solver.operator.apply(b)).compute_norms() > 0.1 * b.compute_norms()
    assert_close(invert.WilsonOperator(gauge, mass=0.5).apply(solver.solve(b)).gather(), array, 1e-8)


def test_a_missed_tolerance_raises(gauge, draw_field):
    solver = invert.Solver(invert.WilsonOperator(gauge, mass=0.1), max_iterations=2)
    with pytest.raises(invert.ConvergenceError, match="2 of 2 right-hand sides .*max_iterations") as raised:
        solver.solve(draw_field(1, 2)[0])
    assert min(raised.value.report.residuals) > 1e-10


def read_resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * resource.getpagesize()


def test_memory_is_flat(context):
    """A field has 48 kB, so 1000 solves that each leaked one would add 48 MB."""
    lattice = context.create_lattice((4, 4, 4, 4))
    gauge = lattice.create_random_gauge(1)
    operator = invert.WilsonOperator(gauge, mass=4.0)
    solve_count = 1000 if context.rank_count == 1 else 100
    resident_bytes = []
    for index in range(solve_count + 50):
        if index % 10 == 0:
            solver = invert.Solver(operator, tol=1e-3)
        b = lattice.create_noise(1, first_hit=index)
        solver.solve(b if index % 2 else b.to_numpy())
        resident_bytes.append(read_resident_bytes())
    assert resident_bytes[-1] - resident_bytes[50] < 2**20
