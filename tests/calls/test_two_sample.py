"""The two-sample test: its false rejections, its power and its input."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, norm, rankdata
from sklearn.metrics.pairwise import rbf_kernel

import supportmeasure as smm


def raw_units(rng, n):
    """Heavy tails, scales far apart, a constant, counts and a rare flag."""
    columns = [1e9 * rng.standard_cauchy(n), 1e-9 * rng.lognormal(0, 3, n), np.full(n, 2023.0)]
    return np.column_stack([*columns, rng.poisson(1, n), rng.random(n) < 0.02])


def flags(rng, n):
    return rng.random((n, 2)) < 0.3


@pytest.mark.slow
@pytest.mark.parametrize("draw", [raw_units, flags])
@pytest.mark.parametrize("sizes", [(8, 8), (3, 60), (100, 30), (60, 1500)], ids=str)
def test_false_rejections_match_the_level(draw, sizes, rng):
    trials = 300 if max(sizes) < 1000 else 100
    pairs = ([draw(rng, n) for n in sizes] for _ in range(trials))
    # Sorted rows must not matter.
    pairs = ([sample[np.argsort(sample[:, 0])] for sample in pair] for pair in pairs)
    p = np.array([smm.two_sample_test(a, b, permutations=199).p_value for a, b in pairs])
    for level in (0.01, 0.05, 0.5):
        low, high = binom.interval(0.999, trials, level)
        assert (p <= level).sum() <= high
        # Ties among few discrete values make any permutation test cautious.
        assert draw is flags or (p <= level).sum() >= low


def shift(x):
    x[:, 0] += 0.4


def spread(x):
    x[:, 0] *= 1.4


def population(x):
    x[:15, :3] += 4


def correlation(x):
    x[:, 1] = 0.7 * x[:, 0] + 0.714 * x[:, 1]


@pytest.mark.parametrize("change", [shift, spread, population, correlation])
def test_finds_a_change_among_features_of_any_scale(change, rng):
    a, b = rng.normal(size=(2, 500, 6))
    change(b)
    units = 10.0 ** np.arange(-9, 9, 3)
    assert smm.two_sample_test(a * units, b * units).p_value < 0.01


def test_finds_one_new_point_in_a_thousand(rng):
    a, b = rng.normal(size=(2, 50_000, 5))
    b[:50, :2] += 5
    assert smm.two_sample_test(a, b).p_value < 0.002


def test_finds_a_shift_under_heavy_tails(rng):
    a, b = raw_units(rng, 300), raw_units(rng, 200)
    b[:, 0] += 1e9
    assert smm.two_sample_test(a, b).p_value < 0.01


def test_statistic_is_the_mmd_of_normal_scores(rng):
    a, b = rng.lognormal(size=(40, 3)), rng.lognormal(0.8, size=(60, 3))
    scores = norm.ppf((rankdata(np.vstack([a, b]), axis=0) - 0.5) / 100)
    signs = np.repeat([1 / 40, -1 / 60], [40, 60])
    expected = np.sqrt(signs @ rbf_kernel(scores, gamma=1 / scores.var(axis=0).sum()) @ signs)
    assert smm.two_sample_test(a, b).statistic == pytest.approx(expected, rel=0.01)


def test_equal_samples_and_constants_do_not_differ(rng):
    for sample in (rng.normal(size=(50, 2)), np.ones((7, 3)), np.arange(2.0)):
        assert smm.two_sample_test(sample, sample) == pytest.approx((0, 1), abs=1e-9)


def test_same_bits_on_any_threads(rng):
    a, b = rng.normal(size=(2, 3000, 4))
    assert len({smm.two_sample_test(a, b, n_jobs=n) for n in (1, 2, 5)}) == 1


def test_takes_frames_by_name_vectors_and_bags(rng):
    a, b = rng.normal([0, 50], size=(2, 30, 2))
    expected = smm.two_sample_test(a, b)
    frames = [pd.DataFrame(sample, columns=["u", "v"]) for sample in (a, b)]
    assert smm.two_sample_test(frames[0], frames[1][["v", "u"]]) == expected
    assert smm.two_sample_test(*smm.bags([a, b])) == expected
    assert smm.two_sample_test(a[:, 0], b[:, 0]) == smm.two_sample_test(a[:, :1], b[:, :1])


@pytest.mark.parametrize(
    ("b", "message"),
    [
        (np.ones((5, 3)), "a has 2 features and b has 3"),
        (np.ones((1, 2)), "b has 1 rows"),
        ([[0, 0], [0, np.nan]], "b has NaN.* row 1, feature 1"),
        (smm.bags([np.eye(2)] * 2), "b must be one bag"),
        (smm.bags([np.eye(2)], weights=[[1, 2]]), "without weights"),
    ],
)
def test_bad_samples_are_named(b, message):
    with pytest.raises(ValueError, match=message):
        smm.two_sample_test(np.eye(2), b)
