"""Errors on AR(1) chains with known tau_int, and the order of fields along their chains."""

import numpy as np
import pytest
from pytest import approx

from analysis.chains import compute_positions
from analysis.estimators import compute_estimate, make_observable
from support import generate_ar1, get_pion_amplitude, write_ensemble, write_result

TAU_INT = 8
SAMPLE_COUNT = 20000


def estimate_error(samples, trajectories):
    return compute_estimate(make_observable(samples, compute_positions(trajectories))).error


@pytest.mark.parametrize("scale", [1, 1e-200])
def test_error_matches_known_tau_int(scale):
    samples = scale * (1 + generate_ar1(SAMPLE_COUNT, TAU_INT, seed=1))
    assert estimate_error(samples, [range(SAMPLE_COUNT)]) / scale == approx(
        np.sqrt(2 * TAU_INT / SAMPLE_COUNT), rel=0.1
    )


def test_off_grid_field_does_not_hide_autocorrelation():
    trajectories = [0, 1, *range(10, 10 * (SAMPLE_COUNT - 1), 10)]
    error = estimate_error(generate_ar1(SAMPLE_COUNT, TAU_INT, seed=2), [trajectories])
    assert error == approx(np.sqrt(2 * TAU_INT / SAMPLE_COUNT), rel=0.1)


def test_positions_keep_gaps_and_relative_spacing():
    positions = compute_positions([[100, 110, 120, 150, 160], [5, 25, 45], [7]])
    assert positions == [[0, 1, 2, 5, 6], [0, 2, 4], [0]]


def test_error_includes_scatter_between_replicas():
    offsets = np.random.default_rng(3).normal(size=40)
    error = estimate_error(np.repeat(offsets, 10), [range(10)] * 40)
    assert error == approx(offsets.std() / np.sqrt(40), rel=0.15)


def test_default_errors_include_autocorrelation(run_analysis):
    amplitudes = 1 + 0.01 * generate_ar1(300, 4, seed=4)
    for index, amplitude in enumerate(amplitudes):
        write_result("out", index, amplitude=amplitude, name=f"b5.7_{5 * index}.h5")
    summary = run_analysis("out").summary
    assert get_pion_amplitude(summary) == approx(amplitudes.mean())
    assert get_pion_amplitude(summary, "error") == approx(0.01 * np.sqrt(2 * 4 / 300), rel=0.3)


@pytest.mark.parametrize("count", [2, 4])
def test_short_chain_gives_standard_error_and_prints_note(run_analysis, count):
    write_ensemble("out", count)
    run = run_analysis("out")
    assert get_pion_amplitude(run.summary, "error") == approx(0.01 * np.arange(count).std(ddof=1) / np.sqrt(count))
    assert "autocorrelation could not be estimated" in run.stdout


def test_bins_drop_remainder(run_analysis):
    write_ensemble("out", 7)
    run = run_analysis("out --bin 3")
    assert (get_pion_amplitude(run.summary), get_pion_amplitude(run.summary, "error")) == approx((1.025, 0.015))
    assert "leaves out 1 of 7" in run.stdout
    assert "errors need two bins" in run_analysis("out --bin 4", 1).stderr


@pytest.mark.parametrize(
    "expected",
    [
        [["cfg.8", "cfg.9", "cfg.10", "cfg.100"]],
        [["cfg_90_b5.7.h5", "cfg_100_b5.7.h5", "cfg_110_b5.7.h5"]],
        [["run_r1n10", "run_r1n20", "run_r1n30"], ["run_r2n15", "run_r2n25", "run_r2n35"]],
        [["a/cfg.1", "a/cfg.2"], ["b/cfg.1", "b/cfg.2"]],
        [["s1/cfg.1", "s1/cfg.2"], ["s2/cfg.1", "s2/cfg.2"], ["s3/cfg.1", "s3/cfg.2"]],
        [["job7/cfg.1", "job7/cfg.2", "job3/cfg.3", "job3/cfg.4"]],
        [["9/links.h5", "10/links.h5", "11/links.h5"]],
        [["cfg_1_20260105", "cfg_2_20260105", "cfg_3_20260106"]],
        [["alpha", "beta", "gamma"]],
    ],
)
def test_orders_fields_by_trajectory_number(run_analysis, expected):
    for index, name in enumerate(name for chain in expected for name in chain):
        write_result("out", index, name=name)
    assert run_analysis("out").summary["chains"] == expected


def test_directories_with_equal_names_are_replicas_of_any_length(run_analysis):
    for index in range(9):
        write_result("a" if index < 8 else "b", index, amplitude=1 + 0.01 * index, name=f"cfg.{index % 8}")
    summary = run_analysis("a b").summary
    assert list(map(len, summary["chains"])) == [8, 1]
    assert get_pion_amplitude(summary) == approx(1.04)
    assert get_pion_amplitude(summary, "error") > 0.01 * np.arange(9).std(ddof=1) / 3


def test_directories_with_interleaved_trajectories_are_one_chain(run_analysis):
    for index in range(6):
        write_result("odd" if index % 2 else "even", index)
    assert run_analysis("odd even").summary["chains"] == [[f"cfg.{index}" for index in range(6)]]
