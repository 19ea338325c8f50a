"""Folds, permutations, summaries and intervals, each against a plain oracle."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm, rankdata

import supportmeasure as smm
from makers import KINDS, make
from supportmeasure._data.constructors import deferred_bags
from supportmeasure._selection import metrics
from supportmeasure._selection.folds import unit_folds, units_of
from supportmeasure._selection.permutations import permuted
from supportmeasure._selection.summaries import summarise


def test_a_copy_joins_two_groups():
    X = smm.points([[0.0], [1.0], [1.0], [2.0], [3.0]])
    assert_array_equal(units_of(5, X, ["a", "a", "b", "b", "c"]), [0, 0, 0, 0, 1])


@pytest.mark.parametrize("seed", range(30))
def test_folds_test_each_unit_whole_and_once(seed):
    rng = np.random.default_rng(seed)
    drawn = [0, 1, *rng.integers(rng.integers(2, 30), size=rng.integers(40))]
    units = np.unique(drawn, return_inverse=True)[1]
    classes = [None, units % 3, rng.integers(3, size=len(units))][seed % 3]
    folds = unit_folds(5, units, classes, seed)
    assert 2 <= len(folds) <= 5
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(units)))
    for train, test, _ in folds:
        assert len(train) + len(test) == len(units)
        assert not set(units[train]) & set(units[test])


def test_permutations_move_whole_units(rng):
    units = rng.permutation(np.repeat(np.arange(12), [2, 3, 4] * 4))
    pure, mixed = permuted(units % 2, units, rng), units + rng.random(len(units))
    assert len(set(zip(units, pure, strict=True))) == 12
    assert (pure != units % 2).any()
    moved = permuted(mixed, units, rng)
    assert sorted(moved) == sorted(mixed)
    assert len(set(zip(units, moved.astype(int), strict=True))) == 12
    assert (moved.astype(int) != units).any()


@pytest.mark.parametrize("kind", KINDS)
def test_summaries_equal_numpys(kind, rng):
    X, P = make(kind, rng, n=12)
    rows = []
    for p, (weights, means, covariances) in zip(P, map(X.components, range(12)), strict=True):
        mean = np.average(p.means, axis=0, weights=p.weights)
        squares = (means - mean) ** 2 + covariances.diagonal(axis1=1, axis2=2)
        rows.append([mean, np.average(squares, axis=0, weights=weights) ** 0.5])
        if X.sizes.max() > 1:
            levels = [0, 0.1 - 1e-9, 0.25 - 1e-9, 0.5 - 1e-9, 0.75 - 1e-9, 0.9 - 1e-9, 1]
            rows[-1] += list(np.quantile(means, levels, 0, weights=weights, method="inverted_cdf"))
    table, ours = np.reshape(rows, (12, -1)), summarise(X)
    assert_allclose(ours.means, table[:, :3])
    expected = (rankdata(table.round(12), axis=0) - 0.5) / 12
    assert_allclose(ours.ranks, expected[:, : ours.ranks.shape[1]])


def test_summaries_read_each_deferred_bag_once(rng):
    bags, read = rng.normal(size=(6, 30, 2)), []

    def load(i):
        read.append(i)
        return bags[i]

    ours = summarise(deferred_bags(load, [30] * 6, ["a", "b"]))
    assert read == list(range(6))
    assert_array_equal(ours.ranks, summarise(smm.bags(bags)).ranks)


def test_a_large_bag_keeps_its_mean_and_extremes(rng):
    bags = rng.normal(size=(5, 3000, 400)) * 1.5 ** np.arange(5)[:, None, None]
    ours = summarise(smm.bags(bags))
    ranks = ours.ranks.reshape(5, 9, 400) * 5 + 0.5
    assert_allclose(ours.means, bags.mean(axis=1), atol=1e-12)
    assert_allclose(ranks[:, 1], rankdata(bags.std(axis=1), axis=0))
    assert_allclose(ranks[:, 8], rankdata(bags.max(axis=1), axis=0))


@pytest.mark.parametrize("each", [1, 4])
def test_intervals_cover_however_alike_a_unit_is(each, rng):
    units = np.repeat(np.arange(40), each)
    codes, covered = units % 2, []
    for _ in range(150):
        noise, y = rng.normal(size=(2, 40))[:, units]
        score = noise + 2 * codes - 1
        hits = (score > 0) == codes
        truths = [
            (metrics.share(hits, units), norm.cdf(1)),
            (metrics.balanced_share(hits, codes, units), norm.cdf(1)),
            (metrics.auc(np.column_stack([-score, score]), codes, units), norm.cdf(2**0.5)),
            (metrics.mean_loss(np.abs(noise), units), (2 / np.pi) ** 0.5),
            (metrics.r2(y, y + noise, units), 0.5),
            (metrics.rank_correlation(y, y + noise, units), 6 / np.pi * np.arcsin(0.5**1.5)),
        ]
        covered.append([found.low <= truth <= found.high for found, truth in truths])
        assert truths[0][0].high - truths[0][0].low < 0.4
    assert np.mean(covered, axis=0).min() > 0.93


def test_a_perfect_score_on_few_units_is_not_certain():
    units = np.repeat(np.arange(8), 50)
    assert 0.4 < metrics.share(np.ones(400), units).low < 0.7
