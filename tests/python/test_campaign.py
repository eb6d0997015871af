"""The analysis of campaigns that have grown, and of sources at random positions and from files."""

from pathlib import Path

import h5py
import numpy as np
from pytest import approx

JOB = "--lattice 4 4 4 8 --beta 5.7 --sweeps 20 --skip 5 --verbosity silent"


def test_grown_campaign_is_analysed_like_a_single_run(run_invert, run_analysis):
    run_invert(f"{JOB} --configs 2 --kappa 0.12 --save-propagator --output grown")
    for directory in ("grown", "single"):
        run_invert(f"{JOB} --configs 3 --kappa 0.12 0.13 --output {directory}")
    grown, single = (run_analysis(f"{name} --window 1 2").summary for name in ("grown", "single"))
    assert (grown["kappa"], grown["configuration_count"]) == ([0.12, 0.13], 3)
    for name in ("pion", "vector", "nucleon"):
        assert np.array(grown["correlator"][name]["mean"]) == approx(np.array(single["correlator"][name]["mean"]))


def test_partly_grown_campaign_needs_a_layout(run_invert, run_analysis):
    run_invert(f"{JOB} --configs 3 --kappa 0.12 --output out")
    run_invert(f"{JOB} --configs 2 --kappa 0.12 0.13 --output out")
    message = run_analysis("out", expected_exit_code=1).stderr
    assert "first: kappa 0.12, sink point, momentum 0,0,0; 3 of 3 tasks" in message
    name = next(Path("out").glob("*/*+*.h5")).stem.partition("+")[2]
    assert f"{name}: kappa 0.12 0.13, sink point, momentum 0,0,0; 2 of 3 tasks" in message
    assert len(run_analysis("out --layout first --window 1 2").summary["kappa"]) == 1
    assert len(run_analysis(f"out --layout {name} --window 1 2").summary["kappa"]) == 2


def test_random_sources_are_averaged_and_file_sources_are_not(run_invert, run_analysis):
    with h5py.File("b.h5", "w") as file:
        file["b"] = np.ones((8, 4, 4, 4, 4, 4, 3, 3), complex)
    run_invert(f"{JOB} --configs 2 --kappa 0.12 --output out --source point:random point:random:1 file:b.h5")
    assert run_analysis("out --window 1 2").summary["measurement_count"] == 4
