"""The paths within and between hosts in the scaling model."""

import math

import pytest

from scaling_model import MIN_DSLASH_US, fit_cluster_model, predict_iteration
from scaling_records import SweepPoint


def make_sweep(hosts, latency_us, bytes_per_us, sum_us):
    sizes = [8, 64, 2**19, 2**20, 2**21]
    exchanges = [SweepPoint("direct", "exchange", n, latency_us + 2 * n / bytes_per_us, hosts) for n in sizes]
    return [*exchanges, SweepPoint("direct", "sum", 8, sum_us, hosts)]


FAST = make_sweep(1, 5, 2e5, 4)
SLOW = make_sweep(2, 20, 2e4, 15)


def predict_us(points, gpu_count, ranks_per_host=4):
    return predict_iteration(fit_cluster_model(points, ranks_per_host), [32, 32, 32, 64], None, gpu_count).total_us


def test_jobs_within_a_host_do_not_depend_on_the_network():
    assert predict_us(FAST + SLOW, 4) == predict_us(FAST, 4)


def test_one_gpu_per_host_uses_only_the_network():
    assert predict_us(FAST + SLOW, 16, ranks_per_host=1) == pytest.approx(predict_us(SLOW, 16, ranks_per_host=1))


@pytest.mark.parametrize("gpu_count", [16, 128, 1024])
def test_mixed_paths_lie_between_the_pure_ones(gpu_count):
    assert predict_us(FAST, gpu_count) < predict_us(FAST + SLOW, gpu_count) < predict_us(SLOW, gpu_count)


def test_latency_bound_iteration_adds_the_sums_of_both_paths():
    prediction = predict_iteration(fit_cluster_model(FAST + SLOW, 4), None, [2, 2, 2, 2], 1024)
    expected = 4 * MIN_DSLASH_US + 2 * 20 + 2 * (4 * math.log2(4) + 15 * math.log2(256))
    assert prediction.total_us == pytest.approx(expected, rel=1e-3)
    assert (prediction.latency_us, prediction.inter_host_latency_us) == pytest.approx((5, 20), rel=1e-3)
