import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import supportmeasure as smm

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("Agg")
from matplotlib import pyplot  # noqa: E402
from matplotlib.collections import PatchCollection, PathCollection  # noqa: E402
from matplotlib.text import Text  # noqa: E402


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def centres(rng):
    return rng.normal(size=(40, 2)) * [1, 30] + [0, 100]


@pytest.fixture
def y(centres):
    return (centres[:, 0] > 0).astype(int)


@pytest.fixture
def gaussians(centres, rng):
    return smm.gaussians(centres, std=rng.uniform(0.1, 0.3, (40, 2)) * [1, 30])


@pytest.fixture
def bags(centres, rng):
    return smm.bags([centre + rng.normal(size=(8, 2)) * [0.2, 6] for centre in centres])


def collections(ax, kind):
    return [collection for collection in ax.collections if type(collection) is kind]


def outlines(ax):
    """Points on each ellipse: those of its Bezier vertices that lie on the curve."""
    (ellipses,) = collections(ax, PatchCollection)
    return [path.vertices[:-1:3] for path in ellipses.get_paths()]


def rings(ax):
    hollow = [dots for dots in collections(ax, PathCollection) if not len(dots.get_facecolor())]
    return np.concatenate([np.empty((0, 2))] + [dots.get_offsets() for dots in hollow])


def boundary(ax):
    (line,) = [c for c in ax.collections if list(getattr(c, "levels", [])) == [0]]
    return line.get_paths()[0].vertices


def legend_texts(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def render(ax):
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)


def test_an_ellipse_is_one_standard_deviation():
    mean, cov = np.array([1.0, -2.0]), np.array([[2.0, 1.2], [1.2, 1.0]])
    ax = smm.plot.measures(smm.gaussians([mean], cov=cov))
    offsets = outlines(ax)[0] - mean
    assert_allclose(np.sum(offsets @ np.linalg.inv(cov) * offsets, axis=1), 1, rtol=1e-5)
    assert ax.get_xlim()[1] >= 1 + np.sqrt(2)


def test_bags_are_clouds_in_their_classes_colours(bags, y):
    _, given = pyplot.subplots()
    assert smm.plot.measures(bags, y, ax=given) is given
    cloud, _ = collections(given, PathCollection)
    assert_array_equal(cloud.get_offsets()[8:16], bags.components(1).means)
    colors = cloud.get_facecolor()
    assert_array_equal((colors == colors[0]).all(axis=1), np.repeat(y == y[0], 8))
    assert legend_texts(given) == ["0", "1"]


def test_fractional_targets_get_a_colour_bar(bags, centres):
    ax = smm.plot.measures(bags, centres[:, 0])
    assert ax.get_legend() is None
    assert_allclose(ax.figure.axes[1].get_ylim(), [centres[:, 0].min(), centres[:, 0].max()])


def test_the_drawn_boundary_is_the_models(gaussians, y):
    model = smm.SMM(level2="linear").fit(gaussians, y)
    ax = smm.plot.decision(model, gaussians, y)
    assert_allclose(model.decision_function(boundary(ax)), 0, atol=0.01)


def test_limits_that_were_set_are_filled(gaussians, y):
    _, ax = pyplot.subplots()
    ax.set_ylim(95, 105)
    smm.plot.decision(smm.SMM().fit(gaussians, y), gaussians, resolution=20, ax=ax)
    assert ax.get_ylim() == (95, 105)
    assert_allclose(np.sort(boundary(ax)[:, 1])[[0, -1]], [95, 105])


def test_a_nonlinear_level_2_is_probed_with_the_average_shape(centres, y):
    X = smm.gaussians(centres, std=[[0.5, 15.0]])
    model = smm.SMM(kernel="rbf").fit(X, y)
    on_line = smm.gaussians(boundary(smm.plot.decision(model, X)), std=[[0.5, 15.0]])
    assert_allclose(model.decision_function(on_line), 0, atol=0.02)


def test_rings_mark_support_measures_in_any_order_and_no_new_ones(bags, y):
    model = smm.SMM(kernel="rbf").fit(bags[:30], y[:30])
    ax = smm.plot.decision(model, bags[::-1], resolution=10)
    assert_allclose(rings(ax), bags.means()[np.sort(model.support_)[::-1]])
    assert len(rings(smm.plot.decision(model, bags[30:], resolution=10))) == 0


@pytest.mark.parametrize(
    ("estimator", "n_levels"),
    [
        (smm.SMM(), 3),
        (smm.SMM(), 10),
        (smm.SMM(kernel="energy"), 2),
        (smm.SearchCV(smm.SMM(), {"C": [1, 10]}, cv=2), 2),
        (smm.SMMRegressor(), 40),
        (smm.SMMRanker(), 4),
        (smm.OneClassSMM(), 2),
    ],
    ids=["three", "ten", "energy", "search", "regressor", "ranker", "one-class"],
)
def test_every_machine_is_drawn(bags, centres, estimator, n_levels):
    target = centres[:, 0].argsort().argsort() * n_levels // 40
    model = estimator.fit(bags, target)
    ax = smm.plot.decision(model, bags, resolution=12)
    render(ax)
    machine = getattr(model, "best_estimator_", model)
    assert len(rings(ax)) == (0 if machine.kernel_ == "learned" else len(machine.support_))
    assert any(getattr(collection, "filled", False) for collection in ax.collections)


def test_a_flexible_kernel_falls_to_exp_minus_half_on_its_ellipse(centres, y, rng):
    widths = rng.uniform(0.1, 0.5, (40, 2)) * [1, 30]
    model = smm.FlexSVM().fit(centres, y, std=widths)
    ax = smm.plot.flexible_kernels(model)
    scale = centres.std(axis=0) ** 2 + (widths**2).mean(axis=0)
    for outline, i in zip(outlines(ax), model.support_, strict=True):
        smoothed = smm.gaussians(centres[[i]] / scale**0.5, var=widths[[i]] ** 2 / scale)
        k = smm.gram(smoothed, np.vstack([centres[i], outline]) / scale**0.5, gamma=model.gamma_)[0]
        assert_allclose(k[1:] / k[0], np.exp(-0.5), rtol=1e-4)
    colors = collections(ax, PathCollection)[0].get_facecolor()
    assert_array_equal((colors == colors[0]).all(axis=1), y[model.support_] == 0)
    render(smm.plot.decision(model, centres, y, resolution=12))


def test_explanation_colours_each_point_by_its_effect(rng):
    X = [rng.normal(size=(15, 3)) * (1 + i % 2) for i in range(20)]
    model = smm.SMM().fit(X, np.arange(20) % 2)
    (dots,) = smm.plot.explanation(model, X[3], features=(2, 0)).collections
    effects = model.explain([X[3]])[0]
    order = np.argsort(np.abs(effects))
    assert_array_equal(dots.get_offsets(), X[3][order][:, [2, 0]])
    assert_array_equal(dots.get_array(), effects[order])
    assert dots.norm(0.0) == 0.5


def test_score_map_shows_the_best_over_other_parameters(gaussians, y):
    grid = {"C": [10.0, 0.01, 1.0], "gamma": [0.1, 30.0], "level2_gamma": [0.1, 1.0]}
    search = smm.SearchCV(smm.SMM(), grid, cv=2).fit(gaussians, y)
    ax = smm.plot.search_scores(search, y="gamma")
    table = pd.DataFrame(search.cv_results_["params"])
    table["score"] = search.cv_results_["mean_test_score"]
    assert_allclose(ax.images[0].get_array(), table.pivot_table("score", "gamma", "C", "max"))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0.01", "1", "10"]
    column, row = np.round(ax.patches[0].get_xy()[:4].mean(axis=0)).astype(int)
    assert [0.01, 1.0, 10.0][column] == search.best_params_["C"]
    assert grid["gamma"][row] == search.best_params_["gamma"]


def test_score_map_of_the_default_grid_one_parameter_and_mixed_values(gaussians, centres, y):
    default = smm.SearchCV(smm.SMM(kernel="rbf"), cv=2).fit(gaussians, y)
    ax = smm.plot.search_scores(default)
    assert {ax.get_xlabel(), ax.get_ylabel()} == {"C", "gamma"}
    assert ax.images[0].get_array().max() == default.cv_results_["mean_test_score"].max()
    mixed = GridSearchCV(SVC(), {"gamma": ["scale", 1, 0.1]}, cv=2).fit(centres, y)
    ax = smm.plot.search_scores(mixed)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0.1", "1", "scale"]


def test_users_text_stays_text(centres, y, rng):
    names, classes = [r"$\oops$", "cost in $ or $"], np.array([r"$\frac{$", "_hidden"])
    frame = pd.DataFrame(np.repeat(centres, 3, axis=0) + rng.normal(size=(120, 2)), columns=names)
    X, _ = smm.from_frame(frame.assign(bag=np.repeat(range(40), 3)), by="bag")
    model = smm.SMM().fit(X, classes[y])
    weights = [{classes[0]: 2}, {classes[0]: 3}]
    search = GridSearchCV(SVC(), {"class_weight": weights}, cv=2).fit(centres, classes[y])
    pictures = [
        smm.plot.measures(X, classes[y]),
        smm.plot.decision(model, X, resolution=8),
        smm.plot.explanation(model, X[0], features=names),
        smm.plot.search_scores(search),
    ]
    for ax in pictures:
        render(ax)
        ours = [text for text in ax.figure.findobj(Text) if "$" in text.get_text()]
        assert ours
        assert not any(text.get_parse_math() for text in ours)
    assert legend_texts(pictures[0]) == list(classes)
    assert [pictures[1].get_xlabel(), pictures[1].get_ylabel()] == names


def test_bad_input_is_named(bags, centres, y):
    model = smm.SMM().fit(bags, y)
    search = GridSearchCV(SVC(), {"C": [1]}, cv=2).fit(centres, y)
    for message, call in {
        "2 features": lambda: smm.plot.measures(np.ones((4, 3))),
        "y has shape": lambda: smm.plot.decision(model, bags, y[1:]),
        "resolution": lambda: smm.plot.decision(model, bags, resolution=1),
        "is a SVC": lambda: smm.plot.decision(search, bags),
        "must be a FlexSVM": lambda: smm.plot.flexible_kernels(model),
        "pass one": lambda: smm.plot.explanation(model, bags),
        "features must be": lambda: smm.plot.explanation(model, bags[0], features=(0, "size")),
        "not searched": lambda: smm.plot.search_scores(search, x="gamma"),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(NotFittedError):
        smm.plot.decision(smm.SMM(), bags)
    assert not pyplot.get_fignums()


@pytest.mark.slow
def test_without_matplotlib_the_error_names_the_extra():
    code = "import sys; sys.modules['matplotlib'] = None; import supportmeasure.plot"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "supportmeasure[plot]" in run.stderr
