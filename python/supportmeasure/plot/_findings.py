"""Pictures of what a model found: its samples, its features and its populations."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._data.measures import as_measures
from .._selection.study import innermost, task_of
from .._selection.summaries import summarise
from . import _drawing as draw
from ._drawing import LITERAL, Axes
from ._plane import Array

_SCORE_NAMES = {"regression": "prediction", "ranking": "utility", "anomalies": "how unusual"}


def samples(model: Any, X: Any, y: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw a map with one dot a measure, in any number of features.

    Across is the model's decision, and up is the main way in which the measures differ, found
    without labels. More than two classes stand on a circle, each pulling the measures that
    resemble it. Training measures look better separated than new ones will.

    Parameters
    ----------
    model : fitted machine, alone or in a pipeline or search
    X : measures
    y : array-like of shape (len(X),), optional
        Colours the dots. By default the model's predictions do.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_is_fitted(model)
    task, measures = task_of(model), as_measures(X)
    labels = draw.one_each(y, len(measures))
    if labels is None:
        labels = model.predict(X)
        labels = np.where(labels > 0, "normal", "anomaly") if task == "anomalies" else labels
    if getattr(innermost(model), "decision_function_shape", None) == "ovo":
        model = copy.deepcopy(model)
        innermost(model).decision_function_shape = "ovr"
    scores = model.predict(X) if task == "regression" else model.decision_function(X)
    ax = draw.axes(ax)
    scores = -scores if task == "anomalies" else scores
    sample_map(
        ax, task, scores, summarise(measures).ranks, labels, getattr(model, "classes_", None)
    )
    return ax


def sample_map(ax: Axes, task: str, scores: Array, table: Array, y: Any, classes: Any) -> Array:
    """Draw the map of `samples`, and return the dots' places."""
    if scores.ndim == 2:
        places = _among_classes(ax, scores, classes)
    else:
        places = np.column_stack([scores, _main_direction(np.nan_to_num(table, nan=0.5))])
        across = _SCORE_NAMES.get(task) or "\u2190 more like {}  |  more like {} \u2192".format(
            *map(draw.shortened, classes)
        )
        draw.name_axes(ax, [across, "main variation between samples"])
        ax.set_yticks([])
    if task in ("regression", "ranking"):
        colors, scale = draw.value_colors(y.astype(float))
        draw.color_bar(ax, scale, "value")
    else:
        names, codes = np.unique(y, return_inverse=True)
        palette = draw.class_colors(len(names))
        colors = palette[codes]
        draw.legend(ax, names.tolist(), palette, support=False, outside=True)
    draw.dots(ax, places, c=colors, **draw.crowd(len(places)))
    return places


def importances(model: Any, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """Draw a bar for each of the features and covariates that matter most.

    Parameters
    ----------
    model : fitted machine with ``feature_importances_``, alone or in a pipeline or search
    top : int, default=15
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    values = _learned(model, "feature_importances_")
    ax = draw.axes(ax)
    importance_bars(ax, values, input_names(model, len(values)), top)
    return ax


def importance_bars(ax: Axes, values: Array, names: Sequence[str], top: int = 15) -> None:
    chosen = np.argsort(-values, kind="stable")[:top]
    ax.barh(range(len(chosen)), values[chosen], color=draw.class_colors(1)[0])
    _name_bars(ax, [names[k] for k in chosen], "share of the model's attention")


def populations(model: Any, X: Any, y: ArrayLike, *, top: int = 6, ax: Axes | None = None) -> Axes:
    """Draw each telling population's share of the points, by class.

    Parameters
    ----------
    model : fitted machine with ``populations``, alone or in a pipeline or search
    X : measures
    y : array-like of shape (len(X),)
    top : int, default=6
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    found = populations_of(model, X, y)[:top]
    ax = draw.axes(ax)
    population_bars(ax, found, input_names(model, innermost(model).n_features_in_))
    return ax


def populations_of(model: Any, X: Any, y: Any) -> list[Any]:
    find = _learned(model, "populations")
    while (model := getattr(model, "best_estimator_", model)) and isinstance(model, Pipeline):
        X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
    return find(X, y)


def population_bars(ax: Axes, found: Sequence[Any], names: Sequence[str]) -> None:
    classes = list(found[0].shares) if found else []
    palette, height = draw.class_colors(len(classes)), 0.8 / max(len(classes), 1)
    for c, label in enumerate(classes):
        places = np.arange(len(found)) - 0.4 + (c + 0.5) * height
        ax.barh(places, [each.shares[label] for each in found], height, color=palette[c])
    marks = (", ".join(names[k] for k in each.features[:3]) for each in found)
    _name_bars(
        ax, [f"{i}: {mark}" for i, mark in enumerate(marks, 1)], "share of a sample's points"
    )
    draw.legend(ax, classes, palette, support=False, outside=True)


def input_names(model: Any, count: int) -> list[str]:
    """The names of the features, then those of the covariates."""
    final = innermost(model)
    d = final.n_features_in_
    features = getattr(final, "feature_names_in_", [f"feature {k}" for k in range(d)])
    others = getattr(final, "covariate_names_in_", [f"covariate {k}" for k in range(count - d)])
    return [*features, *others]


def _learned(model: Any, name: str) -> Any:
    check_is_fitted(model)
    if (found := getattr(final := innermost(model), name, None)) is None:
        raise ValueError(f"this {type(final).__name__} has no {name}; train with kernel='learned'")
    return found


def _main_direction(table: Array) -> Array:
    if not np.ptp(table, axis=0).any():
        return np.zeros(len(table))
    return PCA(1, random_state=0).fit_transform(table)[:, 0]


def _among_classes(ax: Axes, scores: Array, classes: Any) -> Array:
    """Name the classes on a circle, and return places that are weighted means of theirs."""
    angles = 2 * np.pi * np.arange(len(classes)) / len(classes)
    corners = np.column_stack([np.sin(angles), np.cos(angles)])
    for (x, y), label in zip(1.06 * corners, classes, strict=True):
        side = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
        ax.text(x, y, draw.shortened(label, 20), ha=side, va="center", **LITERAL)
    ax.fill(*corners.T, color="0.96", zorder=0)
    ax.set(xlim=(-1.4, 1.4), ylim=(-1.15, 1.15))
    ax.set_axis_off()
    # This sharpness takes a clear winner most of the way to its corner, for any number of classes.
    spreads = np.ptp(scores, axis=1, keepdims=True).mean() or 1
    return softmax(len(classes) * scores / spreads, axis=1) @ corners


def _name_bars(ax: Axes, names: Sequence[str], label: str) -> None:
    ax.set_yticks(range(len(names)), [draw.shortened(name) for name in names], **LITERAL)
    ax.invert_yaxis()
    ax.set_xlabel(label)
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
