"""float32, covariates, groups, and bags that are read when needed."""

import pickle
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import supportmeasure as smm
from supportmeasure._data.constructors import deferred_bags


@pytest.fixture
def arrays(rng):
    return [rng.normal(size=(5 + i, 3)).astype(np.float32) for i in range(6)]


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "laplacian", "energy"])
def test_float32_gives_the_values_of_its_doubles(arrays, kernel):
    doubles = [bag.astype(float) for bag in arrays]
    assert_array_equal(smm.gram(arrays, kernel=kernel), smm.gram(doubles, kernel=kernel))


def test_float32_stays_float32(arrays, tmp_path):
    X = smm.bags(arrays)
    model = smm.SMM(kernel="rbf").fit(X, np.arange(6) % 2)
    model.save(tmp_path / "model.smm")
    kept = [
        X,
        X[::2],
        smm.concatenate([X, X]),
        pickle.loads(pickle.dumps(X)),
        smm.points(arrays[0]),
    ]
    for measures in [*kept, smm.load(tmp_path / "model.smm").support_measures_]:
        assert measures.components(0).means.dtype == np.float32


def test_float32_is_checked(arrays):
    arrays[4][2, 1] = np.inf
    with pytest.raises(smm.MeasureError, match="measure 4: feature 1 is infinity"):
        smm.bags(arrays)


def test_sparse_input_is_made_dense_if_it_fits(arrays):
    assert_array_equal(smm.gram([sparse.csr_array(bag) for bag in arrays]), smm.gram(arrays))
    with pytest.raises(MemoryError, match="sparse with shape"):
        smm.points(sparse.csr_array((10**6, 10**8)))


def test_covariates_and_groups_follow_their_measures(arrays):
    frame = pd.DataFrame({"age": [30, None, 50, 60, 70, 80], "sex": [*"fmfm", None, "x"]})
    X = smm.bags(arrays, covariates=frame, groups=list("aabbcc"))
    other = smm.bags(arrays[:1], covariates={"sex": ["a"], "age": [1]}, groups=["d"])
    joined = pickle.loads(pickle.dumps(smm.concatenate([X[[4, 1, 5]], other])))
    assert joined.groups.tolist() == list("cacd")
    assert_array_equal(joined.covariates["age"], [70, np.nan, 80, 1])
    assert joined.covariates["sex"].tolist() == [None, "m", "x", "a"]
    assert smm.bags(arrays).covariates is smm.bags(arrays).groups is None
    assert_array_equal(smm.bags(arrays, covariates=np.eye(6, 2))[:2].covariates, np.eye(2))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"covariates": np.ones((5, 2))}, "covariates has 5 rows for 6"),
        ({"covariates": {"a": [1, 2, 3, 4, 5, "six"]}}, "covariate 'a' holds 'six'"),
        ({"covariates": {"a": [1, 2, np.inf, 4, 5, 6]}}, "measure 2: the covariate 'a' is inf"),
        ({"groups": [1, 2]}, "groups has shape"),
    ],
)
def test_bad_annotations_are_named(arrays, given, message):
    with pytest.raises(ValueError, match=message):
        smm.bags(arrays, **given)


def test_deferred_bags_are_read_only_when_needed(arrays):
    asked = []
    X = deferred_bags(lambda i: asked.append(i) or arrays[i], [len(a) for a in arrays], "abc")
    assert X[2:].sizes.tolist() == [7, 8, 9, 10]
    assert asked == []
    assert_allclose(smm.gram(X[[4, 1]]), smm.gram([arrays[4], arrays[1]]))
    assert asked == [4, 1]
    arrays[3] = arrays[3][1:]
    with pytest.raises(smm.MeasureError, match="measure 1: it has changed"):
        smm.gram(X[2:])


def test_polars_dates_are_not_numbers():
    frame = pl.DataFrame({"x": [1.0, 2.0], "day": [date(2024, 1, 1), date(2024, 1, 2)]})
    for make in smm.points, lambda bag: smm.bags([bag]):
        with pytest.raises(ValueError, match="Dates and times"):
            make(frame)
