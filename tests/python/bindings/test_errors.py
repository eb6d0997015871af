"""Bad arguments, on all ranks or on one, and the lifetime of objects."""

import gc
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import invert


@pytest.fixture(scope="module")
def solver(gauge):
    return invert.Solver(invert.WilsonOperator(gauge, mass=0.5))


def set_nan(array):
    array[0, 1, 0, 1, 0, 2, 1] = np.nan
    return array


@pytest.mark.parametrize(
    ("corrupt", "error_type", "message"),
    [
        (lambda array: array[0], ValueError, r"has the shape \(.*\), but must have \(n, .*4, 3\)"),
        (lambda array: array[:0], ValueError, r"has the shape \(0, "),
        (lambda array: array.swapaxes(-1, -2), ValueError, r"has the shape \(.*3, 4\)"),
        (lambda array: array.astype(np.complex64), TypeError, "has the dtype complex64, but must have complex128"),
        (lambda array: array.astype(">c16"), TypeError, "has the dtype >c16"),
        (lambda array: array.real, TypeError, "has the dtype float64"),
        (lambda array: array.tolist(), TypeError, "but is a list"),
        (set_nan, ValueError, r"holds a NaN or an infinity, first at index \(0, 1, 0, 1, 0, 2, 1\)"),
    ],
)
def test_a_bad_array_on_the_last_rank_raises_on_all(context, lattice, solver, corrupt, error_type, message):
    array = lattice.create_noise(1).to_numpy()
    operand = corrupt(array.copy()) if context.rank == context.rank_count - 1 else array
    for function in (solver.solve, solver.operator.apply, lattice.create_field):
        with pytest.raises(error_type, match=message):
            function(operand)
    assert np.linalg.norm(solver.solve(array)) > 0


@pytest.mark.parametrize(
    ("statement", "error_type", "message"),
    [
        ("invert.WilsonOperator(gauge)", TypeError, "needs `mass` or `kappa`"),
        ("invert.WilsonOperator(gauge, 0.1, kappa=0.1)", ValueError, "exclude each other"),
        ("invert.WilsonOperator(gauge, np.nan)", ValueError, "`mass` is nan, but must be finite"),
        ("invert.WilsonOperator(gauge, -5)", ValueError, "`mass` is -5, but must be above -4"),
        ("invert.WilsonOperator(gauge, 'light')", ValueError, "`mass` is 'light', but must be numeric"),
        ("invert.WilsonOperator(gauge, 0.1j)", TypeError, "`mass` must hold real numbers"),
        ("invert.WilsonOperator(field, 0.1)", TypeError, "`gauge` must be a GaugeField"),
        ("invert.Solver(solver.operator, tol=2)", ValueError, "`tol` is 2"),
        ("invert.Solver(solver.operator, method='gmres')", ValueError, "one of auto, cg, bicgstab, mg"),
        ("invert.Solver(solver.operator, batch_size=1.5)", ValueError, "`batch_size` is 1.5"),
        ("invert.Context(target='tpu')", ValueError, "`target` is 'tpu'"),
        ("invert.Context(comm=0)", TypeError, "`comm` must be an intracommunicator"),
        ("context.create_lattice((4, 4, 4))", ValueError, "`extent` has 3 elements"),
        ("context.create_lattice((4, 4, 4, 7))", ValueError, "7"),
        ("context.create_gauge(np.zeros((4, 3, 3), complex))", ValueError, "`links` has the shape"),
        ("lattice.create_gauge(2 * gauge.to_numpy())", invert.CollectiveError, r"SU\(3\)"),
        ("lattice.create_point_source((0, 0, 0, 8))", ValueError, "outside the lattice"),
        ("lattice.create_noise(-1)", ValueError, "`seed` is -1"),
        ("lattice.create_noise(1, 'z3')", ValueError, "`kind` is 'z3'"),
        ("lattice.create_zero_field(0)", ValueError, "`rhs_count` is 0"),
        ("gauge.smear('stout')", ValueError, "stout"),
        ("gauge.smear_quarks(field, 9.0, 2)", ValueError, "amplifies"),
        ("gauge.shift(field, 4)", ValueError, "`mu` is 4"),
        ("field + field[0]", ValueError, "has 1 right-hand sides, but must have 12"),
        ("field + context.create_lattice((4, 4, 4, 4)).create_zero_field(12)", ValueError, "must be on Lattice"),
        ("field * np.inf", ValueError, "`factor` holds a NaN or an infinity"),
        ("field[12]", IndexError, "out of range"),
        ("np.eye(3) @ field", ValueError, r"has the shape \(3, 3\)"),
        ("field.dilute(spin=True)", ValueError, "has 12 right-hand sides, but must have 1"),
        ("field[0].dilute(interlace=(1, 1, 1, 9))", ValueError, "`interlace` is 9 in t"),
        ("invert.contract_mesons(field, field, momenta=(0.5, 0, 0))", TypeError, "`momenta` must hold integers"),
        ("invert.contract_mesons(field * 1e200, field * 1e200)", invert.CollectiveError, "NaN or an infinity"),
        ("invert.create_meson_sequential_source(field, 8)", ValueError, "`sink_time` is 8"),
        ("invert.create_baryon_sequential_source([field] * 3, [3], 1)", ValueError, "`lines`"),
    ],
)
def test_a_bad_argument_is_named(context, lattice, gauge, solver, statement, error_type, message):
    field = lattice.create_wall_source(0)
    with pytest.raises(error_type, match=message):
        eval(statement, globals(), locals())
    assert field.compute_norms().min() > 0


def test_different_calls_raise_on_all_ranks(context, lattice, gauge, solver):
    if context.rank_count == 1:
        pytest.skip("needs several ranks")
    with pytest.raises(
        invert.RankError, match="rank 0 called GaugeField.measure_plaquette.*rank 1 called Field.gather"
    ):
        lattice.create_noise(1).gather() if context.rank == 1 else gauge.measure_plaquette()
    with pytest.raises(invert.RankError, match="mass=0.0.*mass=1.0"):
        invert.WilsonOperator(gauge, mass=float(context.rank))
    assert 0 < gauge.measure_plaquette() < 1


def test_ranks_may_drop_objects_in_any_order(temporary_context):
    context = temporary_context
    lattice = context.create_lattice((4, 4, 4, 8))
    b = lattice.create_noise(1)
    solvers = [invert.Solver(invert.WilsonOperator(lattice.create_random_gauge(seed), mass=1.0)) for seed in range(4)]
    for solver in solvers:
        solver.solve(b)
        solver.cycle = solver
    del solver
    assert len(context._ranks._registry) == 12
    while solvers:
        del solvers[context.rank % len(solvers)]
        gc.collect()
        assert b.compute_norms() > 0
    assert context._ranks._registry == []


def test_objects_of_a_closed_context_raise(temporary_context):
    lattice = temporary_context.create_lattice((4, 4, 4, 8))
    gauge, field = lattice.create_unit_gauge(), lattice.create_noise(1, "z2")
    solver = invert.Solver(invert.WilsonOperator(gauge, mass=1.0))
    exported = np.from_dlpack(field, device="cpu")
    temporary_context.close()
    assert (abs(exported) == 1).all()
    for use in (field.to_numpy, gauge.to_numpy, lattice.create_zero_field, lambda: -field, lambda: solver.solve(field)):
        with pytest.raises(ValueError, match="the context is closed"):
            use()


def test_another_thread_is_rejected(gauge):
    with ThreadPoolExecutor(1) as executor, pytest.raises(RuntimeError, match="only by the thread"):
        executor.submit(gauge.measure_plaquette).result()


def test_an_interrupt_of_one_rank_stops_the_solve_on_all(context, lattice, solver, monkeypatch):
    b = lattice.create_noise(1)
    with monkeypatch.context() as patch:
        if context.rank == context.rank_count - 1:
            patch.setattr(context, "_should_stop", lambda: signal.default_int_handler(signal.SIGINT, None))
        with pytest.raises(KeyboardInterrupt):
            solver.solve(b)
    assert (b - solver.operator.apply(solver.solve(b))).compute_norms() < 1e-9 * b.compute_norms()
