"""The slices that a scan of fit windows may use."""

import numpy as np

from analysis.window_scan import find_signal_range

TIMES = np.arange(13)
CORRELATOR = np.exp(-0.7 * TIMES) + 20 * np.exp(-2 * TIMES)


def test_fluctuating_amplitude_does_not_end_the_signal():
    amplitudes = np.array([8.0, *np.linspace(0.1, 0.5, 9)])
    samples = amplitudes[:, None] * np.exp(-0.7 * TIMES) + 20 * np.exp(-2 * TIMES)
    assert samples[:, 5].mean() < 3 * samples[:, 5].std() / np.sqrt(10)
    assert find_signal_range(samples, (1, 12)) == (1, 12)


def test_signal_that_noise_ends_early_gives_no_fit():
    noise = np.random.default_rng(1).normal(size=(20, 13))
    noise -= noise.mean(axis=0)

    def make_samples(first_noisy_slice):
        return CORRELATOR * (1 + np.where(first_noisy_slice <= TIMES, 10, 0.01) * noise)

    assert find_signal_range(make_samples(4), (1, 12)) is None
    assert find_signal_range(make_samples(9), (1, 12)) == (1, 8)
