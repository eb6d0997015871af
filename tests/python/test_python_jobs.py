"""Scripts that use the Python package, as processes: the examples, failures under mpirun, and signals.

tests/python/bindings has the tests that run within one job.
"""

import os
import re
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
PRELUDE = """
import invert, sys, time
def prepare_solve(context):
    lattice = context.create_lattice((4, 4, 4, 8))
    operator = invert.WilsonOperator(lattice.create_random_gauge(1), mass=0.5)
    return invert.Solver(operator), lattice.create_noise(1)
invert._ranks.FAILURE_TIMEOUT = 2
"""


@pytest.fixture(scope="module")
def start_python(invert_program):
    package_directory = invert_program.parent / "python"
    if not list(package_directory.glob("invert/_core.*.so")):
        pytest.skip("the build has INVERT_PYTHON=OFF")
    variables = {"PYTHONPATH": str(package_directory), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

    def start(*arguments, rank_count=1):
        launcher = [invert_program.parent / "test_mpirun", "-n", str(rank_count)] if rank_count > 1 else []
        command = [*launcher, sys.executable, "-B", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=os.environ | variables, text=True, **pipes)

    return start


def wait_for_output(process, expected_exit_code=0):
    try:
        stdout, stderr = process.communicate(timeout=200)
    finally:
        process.terminate()
    assert process.returncode == expected_exit_code, stdout + stderr
    return stdout + stderr


@pytest.fixture(scope="module")
def run_python(start_python):
    def run(*arguments, rank_count=1, expected_exit_code=0):
        return wait_for_output(start_python(*arguments, rank_count=rank_count), expected_exit_code)

    return run


@pytest.fixture(scope="module")
def gauge_path(run_invert, tmp_path_factory):
    path = tmp_path_factory.mktemp("gauge") / "gauge.h5"
    run_invert(f"--lattice 4 4 4 8 --beta 6.0 --save-gauge {path}")
    return path


def make_script(body):
    return "-c", PRELUDE + textwrap.dedent(body)


def assert_close(actual, expected, tolerance):
    assert np.abs(actual - expected).max() < tolerance * np.abs(expected).max()


def test_the_stub_of_the_extension_is_current(run_python):
    run_python("-m", "nanobind.stubgen", "-m", "invert._core", "-o", "_core.pyi")
    assert Path("_core.pyi").read_text() == (ROOT / "api/python/invert/_core.pyi").read_text()


def test_every_public_name_has_a_docstring(run_python):
    script = """
        objects = [getattr(invert, name) for name in invert.__all__ if not name.isupper()]
        members = [m for o in objects if isinstance(o, type) for n, m in vars(o).items() if not n.startswith("_")]
        objects += [member for member in members if callable(member) or isinstance(member, property)]
        print(len(objects) > 50, [o for o in objects if not o.__doc__])
    """
    assert run_python(*make_script(script)) == "True []\n"


def test_correlators_equal_those_of_the_program(run_invert, run_python, gauge_path):
    source = "gauss:1,0,2,5:1.5:4"
    run_invert(
        f"--load-gauge {gauge_path} --mass 0.2 --clover-csw 1.1 --dslash-type clover --source {source} --output out"
    )
    script = f"""
        import numpy as np
        context = invert.Context()
        gauge = context.load_gauge("{gauge_path}")
        source = gauge.create_gaussian_source((1, 0, 2, 5), 1.5, 4)
        quark = invert.Solver(invert.WilsonOperator(gauge, mass=0.2, csw=1.1)).solve(source)
        gammas = map(invert.create_gamma, range(16))
        mesons = [invert.contract_mesons(quark, quark, gamma, gamma, origin=(1, 0, 2, 5)) for gamma in gammas]
        np.savez("python.npz", mesons=mesons, nucleon=invert.contract_baryon([quark] * 3, origin=(1, 0, 2, 5)))
    """
    run_python(*make_script(script))
    [result_path] = Path("out").glob("*/*.h5")
    with h5py.File(result_path) as program, np.load("python.npz") as python:
        assert_close(python["mesons"], program["mesons"][0, 0, 0, :, 0], 1e-12)
        assert_close(python["nucleon"], program["nucleon"][0, 0, 0, 0, 0], 1e-12)


@pytest.mark.parametrize("rank_count", [1, 2])
def test_the_axial_charge_example_reproduces_lalibe(run_python, rank_count):
    if not os.environ.get("INVERT_SAMPLES"):
        pytest.skip("INVERT_SAMPLES does not name the directory of the samples")
    samples = Path(os.environ["INVERT_SAMPLES"])
    flags = ["--masses", 0.1, 0.2, "--sequential-mass", 0.5, "--csw", 1.17, "--sink-time", 5, "--output", "out"]
    run_python(EXAMPLES / "axial_charge.py", samples / "chroma_weak_field.lime", *flags, rank_count=rank_count)
    [result_path] = Path("out").glob("*.h5")
    with h5py.File(result_path) as result, h5py.File(samples / "lalibe_3ptfn.h5", locking=False) as sample:
        currents = sample["proton_UU_up_up_t0_0_tsep_5_sink_mom_px0_py0_pz0"]
        for name in ("A3", "V4"):
            # The sample's own sums over space are in single precision.
            expected = currents[f"{name}/x0_y0_z0_t0/4D_correlator/local_current"][()].sum(axis=(1, 2, 3)) @ [1, 1j]
            assert np.abs(result[f"{name}_u"][()] / expected - 1).max() < 1e-8


def test_the_axial_charge_example_resumes(run_python, gauge_path):
    command = [EXAMPLES / "axial_charge.py", gauge_path, "--masses", 0.5, 0.5, "--csw", 1, "--sink-time", 3]
    assert "tasks remain" in run_python(*command, "--output", "out", "--time-limit", 0, expected_exit_code=1)
    assert "A3 / V4" in run_python(*command, "--output", "out")
    assert "A3 / V4" not in run_python(*command, "--output", "out")


def test_the_form_factor_example_conserves_the_charge(run_python, gauge_path):
    output = run_python(
        EXAMPLES / "pion_form_factor.py", gauge_path, "--mass", 0.2, "--csw", 1, "--sink-time", 4, rank_count=2
    )
    assert float(re.search(r"charge (\S+)", output)[1]) == pytest.approx(1, abs=1e-8)
    ratios = np.array([line.split() for line in re.findall(r"2m: (.*)", output)], float)
    assert ratios.shape == (4, 4)
    assert np.isfinite(ratios).all()
    assert 0 < ratios[1, 1] < 1


def test_the_condensate_example_agrees_with_the_exact_trace(run_invert, run_python):
    run_invert("--lattice 4 2 2 4 --beta 6.0 --save-gauge gauge.h5")
    output = run_python(
        EXAMPLES / "chiral_condensate.py", "gauge.h5", "--mass", 0.2, "--csw", 1, "--hits", 20, "--exact"
    )
    mean, error, exact = map(float, re.search(r"stochastic (\S+) \+- (\S+)\nexact (\S+)", output).groups())
    script = f"""
        import numpy as np
        sys.path.append("{ROOT}/tests/python/bindings")
        import reference
        links = invert.Context().load_gauge("gauge.h5").to_numpy()
        matrix = reference.apply_operator(links, np.eye(768).reshape(768, 4, 2, 2, 4, 4, 3), 0.2, 1)
        print("dense", np.trace(np.linalg.inv(matrix.reshape(768, 768))).real / 64)
    """
    dense = float(re.search(r"dense (\S+)", run_python(*make_script(script)))[1])
    assert exact == pytest.approx(dense, rel=1e-8)
    assert abs(mean - dense) < 4 * error < 0.02 * dense


FAILURES = {
    "in a with block": """
        with invert.Context() as context:
            solver, b = prepare_solve(context)
            if context.rank == 1:
                raise KeyError("the cause")
            solver.solve(b)
    """,
    "without a with block": """
        context = invert.Context()
        solver, b = prepare_solve(context)
        if context.rank == 0:
            raise KeyError("the cause")
        solver.solve(b)
    """,
    "while the others are elsewhere": """
        with invert.Context() as context:
            solver, b = prepare_solve(context)
            if context.rank == 1:
                raise KeyError("the cause")
            time.sleep(1000)
    """,
    "between two contexts": """
        with invert.Context() as context:
            pass
        if context.rank == 1:
            raise KeyError("the cause")
        invert.Context()
    """,
    "by sys.exit": """
        context = invert.Context()
        solver, b = prepare_solve(context)
        if context.rank == 1:
            sys.exit("the cause")
        solver.solve(b)
    """,
    "in a task": """
        with invert.Context() as context:
            invert.run_tasks(context, ["a"], lambda _: {"value": 1} if context.rank == 0 else {}["the cause"], "out")
    """,
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_on_one_rank_ends_the_job(run_python, failure):
    assert "the cause" in run_python(*make_script(FAILURES[failure]), rank_count=2, expected_exit_code=1)


def test_a_slow_rank_is_awaited_at_the_exit(run_python):
    script = """
        with invert.Context() as context:
            if context.rank == 0:
                time.sleep(3)
                print("finished", flush=True)
            sys.exit(3)
    """
    assert "finished" in run_python(*make_script(script), rank_count=2, expected_exit_code=3)


@pytest.mark.parametrize("order", ["absent", "before", "after"])
def test_mpi4py_is_optional(run_python, order):
    if order != "absent":
        pytest.importorskip("mpi4py")
    script = f"""
        {"from mpi4py import MPI" if order == "before" else ""}
        context = invert.Context()
        {"from mpi4py import MPI" if order == "after" else ""}
        solver, b = prepare_solve(context)
        x = solver.solve(b)
        size = MPI.COMM_WORLD.allreduce(1) if "mpi4py" in sys.modules else None
        print(f"size {{size}} of {{context.rank_count}}")
    """
    assert run_python(*make_script(script), rank_count=2).count(f"size {None if order == 'absent' else 2} of 2") == 2


def test_ctrl_c_stops_a_solve(start_python):
    script = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
        lattice = invert.Context().create_lattice((8, 8, 8, 8))
        solver = invert.Solver(invert.WilsonOperator(lattice.create_random_gauge(1), mass=-3), method="cg")
        b = lattice.create_noise(1, hit_count=48)
        try:
            print("solving", flush=True)
            solver.solve(b)
        except KeyboardInterrupt:
            print("interrupted with", len(solver.report.iterations), "started")
        solver.set_mass(1.0)
        solver.solve(b[0])
        print("residual", *solver.report.residuals)
    """
    process = start_python(*make_script(script))
    assert process.stdout.readline() == "solving\n"
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    started_count, residual = re.search(
        r"interrupted with (\d+) started\nresidual (\S+)", wait_for_output(process)
    ).groups()
    assert int(started_count) < 48
    assert float(residual) <= 1e-10
