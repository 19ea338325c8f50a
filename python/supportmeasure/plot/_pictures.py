"""Pictures of measures and decisions in the plane of two features."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from .._data.measures import Measures, as_measures
from . import _drawing as draw
from . import _plane as plane
from ._drawing import Axes


def measures(X: Any, y: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw 2-d measures: Gaussians as ellipses of one standard deviation, bags as clouds.

    Parameters
    ----------
    X : measures with two features
    y : array-like of shape (len(X),), optional
        Classes, or fractional numbers, that colour the measures.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    X = _planar(X)
    y = draw.one_each(y, len(X))
    ax = draw.axes(ax)
    unmarked = np.zeros(len(X), dtype=bool)
    if y is not None and y.dtype.kind == "f" and (y % 1).any():
        colors, scale = draw.value_colors(y)
        draw.draw_measures(ax, X, colors, unmarked)
        draw.color_bar(ax, scale, "y")
    else:
        _draw_classes(ax, X, y, [] if y is None else np.unique(y).tolist(), unmarked)
    return ax


def decision(
    model: Any, X: Any, y: ArrayLike | None = None, *, resolution: int = 100, ax: Axes | None = None
) -> Axes:
    """Draw 2-d measures over a model's decision function, with its support measures ringed.

    With a linear level 2 the background is the decision on a plain point at each place.
    Otherwise it is the decision on a measure of the average shape in `X`, centred there: a
    measure of another shape may be classified differently from its background. Covariates are
    held at their middle or commonest values.

    Parameters
    ----------
    model : fitted SMM, FlexSVM, SMMRegressor, OneClassSMM or SMMRanker, or a SearchCV of one
    X : measures with two features
        Training measures or new ones. Those that are support measures get a ring, except under
        the learned kernel, which keeps none.
    y : array-like of shape (len(X),), optional
        Colours the measures. By default the model's predictions do.
    resolution : int, default=100
        Grid points along each axis.
    ax : matplotlib.axes.Axes, optional
        If its limits have been set, the picture fills them.

    Returns
    -------
    matplotlib.axes.Axes
    """
    model = _fitted(model)
    X = _planar(X)
    y = draw.one_each(y, len(X))
    if resolution < 2:
        raise ValueError(f"resolution must be at least 2, not {resolution}")
    marked = plane.is_support(model, X)
    ax = draw.axes(ax)
    xlim, ylim = plane.extent(X)
    xlim = xlim if ax.get_autoscalex_on() else ax.get_xlim()
    ylim = ylim if ax.get_autoscaley_on() else ax.get_ylim()
    xs = np.linspace(*xlim, resolution)
    ys = np.linspace(*ylim, resolution)
    probes = plane.probes(X, xs, ys, as_points=model.level2_ == "linear")

    def field(method: Any) -> Any:
        return method(probes).reshape(resolution, resolution)

    if is_classifier(model):
        classes = model.classes_.tolist()
        if len(classes) == 2:
            draw.signed_field(ax, xs, ys, field(model.decision_function), margins=True)
        else:
            codes = np.searchsorted(model.classes_, field(model.predict))
            draw.class_regions(ax, xs, ys, codes, draw.class_colors(len(classes)))
        _draw_classes(ax, X, model.predict(X) if y is None else y, classes, marked)
    elif hasattr(model, "score_samples"):
        draw.signed_field(ax, xs, ys, -field(model.decision_function), margins=False)
        y = np.where(model.predict(X) > 0, "normal", "anomaly") if y is None else y
        _draw_classes(ax, X, y, np.unique(y)[::-1].tolist(), marked)
    else:
        method = model.predict if is_regressor(model) else model.decision_function
        values = field(method)
        shown = y.astype(float) if y is not None and is_regressor(model) else method(X)
        colors, scale = draw.value_colors(np.concatenate([shown, values.ravel()]))
        ax.contourf(xs, ys, values, 16, cmap=scale.cmap, norm=scale.norm, alpha=0.45, zorder=0)
        draw.draw_measures(ax, X, colors[: len(X)], marked)
        draw.color_bar(ax, scale, "prediction" if is_regressor(model) else "utility")
        draw.legend(ax, [], colors[:0], support=marked.any())
    ax.set(xlim=xlim, ylim=ylim)
    return ax


def flexible_kernels(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the kernel that a 2-d :class:`supportmeasure.FlexSVM` puts on each support point.

    The kernel on a point smoothed by N(x, S) is a bell of covariance S + I / (2 gamma), in the
    model's scaled units. Each ellipse is one standard deviation of it, in the data's units.

    Parameters
    ----------
    model : fitted FlexSVM with the RBF kernel
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    model = _fitted(model)
    flexible = model.kernel_ == "rbf" and model.level2_ == "linear"
    if not flexible or model.support_measures_.sizes.max() > 1:
        raise ValueError('model must be a FlexSVM with kernel="rbf"; for others use plot.decision')
    support = _planar(model.support_measures_)
    _, _, means, covariances = plane.flatten(support)
    palette = draw.class_colors(len(model.classes_))
    colors = np.repeat(palette, model.n_support_, axis=0)
    ax = draw.axes(ax)
    bells = covariances + np.diag(model.scale_**2 / (2 * model.gamma_))
    draw.ellipses(ax, means, bells, facecolors="none", edgecolors=colors, lw=0.7, alpha=0.7)
    draw.dots(ax, means, s=8, c=colors, lw=0, zorder=3)
    draw.name_axes(ax, support.feature_names)
    draw.legend(ax, model.classes_, palette, support=False)
    return ax


def explanation(
    model: Any, bag: Any, *, features: Sequence[int | str] = (0, 1), ax: Axes | None = None
) -> Axes:
    """Draw the points of one measure, coloured by how much each moves the decision.

    Parameters
    ----------
    model : fitted estimator with ``explain`` and one decision value, or a SearchCV of one
    bag : array of shape (n_points, n_features), or a Measures of one
    features : pair of int or str, default=(0, 1)
        The two features to show, by position or name. The colours use all of them.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    model = _fitted(model)
    bag = bag if isinstance(bag, Measures) else as_measures([bag])
    if len(bag) != 1:
        raise ValueError(f"bag holds {len(bag)} measures; pass one, such as X[0]")
    names = list(bag.feature_names or [])
    columns = [names.index(feature) if feature in names else feature for feature in features]
    if len(columns) != 2 or any(column not in range(bag.n_features) for column in columns):
        raise ValueError(
            f"features must be two of {names or list(range(bag.n_features))}, not {features!r}"
        )
    if len(getattr(model, "classes_", [])) > 2:
        raise ValueError("model has more than two classes; train one on the pair to explain")
    effects = model.explain(bag)[0]
    strongest_last = np.argsort(np.abs(effects))
    ax = draw.axes(ax)
    dots = draw.dots(
        ax,
        bag.components(0).means[strongest_last][:, columns],
        c=effects[strongest_last],
        cmap="RdBu_r",
        norm=draw.CenteredNorm(),
        edgecolors="0.4",
        linewidths=0.3,
    )
    if is_classifier(model):
        draw.color_bar(ax, dots, "\u2190 {}    effect    {} \u2192".format(*model.classes_))
    else:
        draw.color_bar(ax, dots, "effect on the decision")
    draw.name_axes(ax, [names[int(c)] if names else f"feature {c}" for c in columns])
    return ax


def _fitted(model: Any) -> Any:
    check_is_fitted(model)
    model = getattr(model, "best_estimator_", model)
    if getattr(model, "kernel_", "precomputed") == "precomputed" or hasattr(model, "group_column"):
        raise ValueError(
            f"model is a {type(model).__name__}, which has no decision on one measure to draw; "
            "pass a machine trained on measures (of a Pipeline, the last step and its input)"
        )
    return model


def _planar(X: Any) -> Measures:
    X = as_measures(X)
    if X.n_features != 2 or not len(X):
        raise ValueError(
            f"a picture needs measures with 2 features, not {len(X)} with {X.n_features}; "
            "select or project two features first"
        )
    return X


def _draw_classes(ax: Axes, X: Measures, y: Any, classes: list[Any], marked: Any) -> None:
    labels = [] if y is None else y.tolist()
    classes = list(dict.fromkeys(classes + labels))
    palette = draw.class_colors(max(1, len(classes)))
    codes = [classes.index(label) for label in labels] or [0] * len(X)
    draw.draw_measures(ax, X, palette[codes], marked)
    draw.legend(ax, classes, palette[: len(classes)], support=marked.any())
