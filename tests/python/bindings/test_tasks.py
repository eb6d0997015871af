"""The restartable loop."""

import signal
import time

import h5py
import numpy as np
import pytest

import invert


@pytest.fixture
def run(temporary_context, shared_directory):
    """Returns the exit code, and the tasks that were started."""

    def run_tasks(tasks, measure=lambda task: {"length": len(task)}, **options):
        started = []

        def record_and_measure(task):
            started.append(task)
            return measure(task)

        return invert.run_tasks(temporary_context, tasks, record_and_measure, shared_directory, **options), started

    return run_tasks


def list_files(context, directory):
    return context._ranks.run_on_root("list", lambda: sorted(path.name for path in directory.iterdir()))


def test_results_are_stored_once(run, shared_directory):
    datasets = {"scalar": 3, "reals": np.arange(6.0).reshape(2, 3).T, "complexes": [1j, 2]}
    assert run(["a", "x/a"], lambda _: datasets, parameters={"mass": 0.1}) == (0, ["a", "x/a"])
    assert run(["b", "a", "./x/a"], parameters={"mass": np.float64(0.1)}) == (0, ["b"])
    with h5py.File(invert.get_result_path(shared_directory, "x/a"), locking=False) as file:
        assert file.keys() == datasets.keys()
        assert all(np.array_equal(file[name][()], values) for name, values in datasets.items())
    with pytest.raises(invert.CollectiveError, match="other parameters.*mass = 0.1.*mass = 0.2"):
        run(["c"], parameters={"mass": 0.2})


def test_failed_tasks_are_recorded_and_retried_last(temporary_context, run, shared_directory):
    def measure(task):
        if task == "absent":
            temporary_context.load_gauge(shared_directory / task)
        return {"value": np.nan if task == "nan" else 1.0}

    assert run(["absent", "nan", "a"], measure) == (1, ["absent", "nan", "a"])
    assert list_files(temporary_context, shared_directory) == ["a.h5", "absent.failed", "nan.failed", "parameters.txt"]
    assert "value holds a NaN" in (shared_directory / "nan.failed").read_text()
    assert run(["absent", "nan", "a", "b"]) == (0, ["b", "absent", "nan"])
    assert list_files(temporary_context, shared_directory) == ["a.h5", "absent.h5", "b.h5", "nan.h5", "parameters.txt"]


def test_a_damaged_result_is_named_and_kept(temporary_context, run, shared_directory):
    temporary_context._ranks.run_on_root("write", lambda: (shared_directory / "a.h5").write_text("truncated"))
    assert run(["a"]) == (1, [])
    assert "a.h5 is damaged" in (shared_directory / "a.failed").read_text()
    assert (shared_directory / "a.h5").read_text() == "truncated"


def test_a_bug_in_a_task_ends_the_loop(temporary_context, run, shared_directory):
    with pytest.raises(ZeroDivisionError):
        run(["a"], lambda _: 1 / 0)
    assert list_files(temporary_context, shared_directory) == []


def test_the_time_limit(temporary_context, run, shared_directory, monkeypatch):
    assert run(["a"], time_limit=0) == (1, [])
    lattice = temporary_context.create_lattice((4, 4, 4, 8))
    solver = invert.Solver(invert.WilsonOperator(lattice.create_random_gauge(1), mass=0.1))
    clock = [time.monotonic()]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    def measure(seconds):
        clock[0] += float(seconds)
        return {"norm": solver.solve(lattice.create_noise(1)).compute_norms()}

    assert run(["600", "601"], measure, time_limit=1000) == (3, ["600"])  # the second would not finish
    assert run(["1", "900", "2"], measure, time_limit=1000) == (3, ["1", "900"])  # its solve is cancelled
    assert list_files(temporary_context, shared_directory) == ["1.h5", "600.h5", "parameters.txt"]


def test_sigusr1_on_one_rank_stops_after_the_first_result(temporary_context, run):
    def measure(_):
        if temporary_context.rank == temporary_context.rank_count - 1:
            signal.raise_signal(signal.SIGUSR1)
        return {"value": 1}

    assert run(["a", "b"], measure) == (3, ["a"])
    assert run(["a", "b"], measure) == (0, ["b"])
