"""OneClassSMM's calibrated threshold and p-values."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

import supportmeasure as smm
from makers import both_kernels

CENTRES = np.array([[0.0, 0.0], [4.0, 0.0], [0.0, 4.0]])


def groups(rng, n, size, shares=(0.6, 0.3, 0.1)):
    """Each point is ordinary; only the shares of the three clusters can be abnormal."""
    return list(CENTRES[rng.choice(3, p=shares, size=(n, size))] + rng.normal(size=(n, size, 2)))


@pytest.fixture(scope="module", params=[{}, {"kernel": "rbf"}], ids=["default", "rbf"])
def model(request):
    return smm.OneClassSMM(random_state=0, **request.param).fit(
        groups(np.random.default_rng(1), 200, 50)
    )


@pytest.mark.parametrize("size", [50, 25, 10])
def test_flags_about_nu_of_new_normal_groups(model, size, rng):
    assert 0.05 <= np.mean(model.predict(groups(rng, 600, size)) == -1) <= 0.2


@pytest.mark.parametrize("size", [1, 3, 300])
def test_far_sizes_raise_no_flood_of_alarms(model, size, rng):
    assert np.mean(model.predict(groups(rng, 150, size)) == -1) <= 0.25


@pytest.mark.parametrize("size", [50, 10])
def test_p_values_of_normal_groups_are_uniform(model, size, rng):
    p = model.p_values(groups(rng, 600, size))
    assert p.min() > 0 and p.max() <= 1
    for level in 0.25, 0.5, 0.75:
        assert np.mean(p <= level) == pytest.approx(level, abs=0.12)


@pytest.mark.parametrize("shares", [(1 / 3, 1 / 3, 1 / 3), (0.95, 0.04, 0.01)], ids=str)
def test_finds_flatter_and_purer_groups(model, shares, rng):
    X, normal = groups(rng, 100, 50) + groups(rng, 100, 50, shares), np.arange(200) < 100
    for score in model.score_samples(X), model.decision_function(X), model.p_values(X):
        assert roc_auc_score(normal, score) >= 0.93


def test_outputs_agree(model, rng):
    X = groups(rng, 100, 50) + groups(rng, 100, 12) + groups(rng, 20, 50, (0, 0, 1))
    flagged, p = model.predict(X) == -1, model.p_values(X)
    assert_array_equal(flagged, model.decision_function(X) < 0)
    assert p[flagged].max() <= 0.12 and p[~flagged].min() >= 0.08
    assert flagged[200:].all()


@both_kernels
def test_ragged_training_groups(kernel, rng):
    draw = lambda n: [groups(rng, 1, size)[0] for size in rng.integers(8, 120, size=n)]  # noqa: E731
    model = smm.OneClassSMM(random_state=0, **kernel).fit(draw(200))
    assert 0.05 <= np.mean(model.predict(draw(500)) == -1) <= 0.2


@pytest.mark.parametrize("nu", [0.05, 0.3])
@pytest.mark.parametrize("std", [None, 0.3])
@both_kernels
def test_points_and_gaussians_are_calibrated_too(kernel, nu, std, rng):
    X = rng.normal(size=(2400, 8))
    X = X if std is None else smm.gaussians(X, std=std)
    model = smm.OneClassSMM(nu=nu, random_state=0, **kernel).fit(X[:400])
    assert nu / 2 <= np.mean(model.predict(X[400:]) == -1) <= 2 * nu


def test_a_group_is_judged_alike_however_it_is_stored(rng):
    support = np.arange(20.0)[:, None]
    usual, counts = (rng.multinomial(500, p / p.sum(), 60) for p in np.linspace(1, [1, 2], 20).T)
    model = smm.OneClassSMM(kernel="rbf", kernel_tol=0).fit(smm.histograms(usual, support))
    histograms = smm.histograms(np.vstack([counts, usual]), support)
    expected, gaussian = model.score_samples(histograms), smm.gaussians([[3.0]], std=1.0)
    assert np.mean(expected[:60] < 0.1) > 0.8
    for same in (
        smm.bags([support] * 60, weights=counts),
        smm.bags([support.repeat(row, axis=0) for row in counts]),
        smm.concatenate([histograms, gaussian])[:-1],
    ):
        np.testing.assert_allclose(model.score_samples(same), expected[: len(same)], atol=1e-6)
    points = smm.concatenate([support, gaussian])[:-1]
    np.testing.assert_allclose(
        model.score_samples(points), model.score_samples(smm.points(support)), atol=1e-6
    )


@both_kernels
def test_weighted_bags_are_subsampled_as_their_copies(kernel, rng):
    def groups(size, n):
        counts = rng.multinomial(size, np.full(20, 0.05), n)
        return smm.bags([np.arange(20.0)[:, None]] * n, weights=counts)

    assert (
        0.03
        < np.mean(smm.OneClassSMM(**kernel).fit(groups(500, 100)).predict(groups(100, 300)) < 0)
        < 0.2
    )
