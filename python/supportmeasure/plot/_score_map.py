"""The picture of a parameter search."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from . import _drawing as draw
from ._drawing import LITERAL, Axes


def search_scores(
    search: Any, x: str | None = None, y: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw a search's cross-validated score against two parameters, with its choice framed.

    Each cell is the best score over all other parameters.

    Parameters
    ----------
    search : fitted SearchCV or GridSearchCV
    x, y : str, optional
        Parameter names. By default, those with the most values that were varied independently.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_is_fitted(search, "cv_results_")
    candidates = search.cv_results_["params"]
    names = sorted({name for candidate in candidates for name in candidate})
    for argument, name in (("x", x), ("y", y)):
        if name is not None and name not in names:
            raise ValueError(f"{argument}={name!r} was not searched; choose from {names}")

    def rank(name: str) -> tuple[bool, int]:
        nested = any(_is_nested(candidates, name, other) for other in names)
        return nested, -len(_levels(candidates, name))

    spare = iter(sorted((name for name in names if name not in (x, y)), key=rank))
    x = x or next(spare, "")
    y = y or next(spare, "")
    across, up = _levels(candidates, x), _levels(candidates, y)

    def cell(candidate: dict[str, Any]) -> tuple[int, int]:
        return up.index(candidate.get(y, "")), across.index(candidate.get(x, ""))

    scores = np.full((len(up), len(across)), np.nan)
    for candidate, score in zip(candidates, search.cv_results_["mean_test_score"], strict=True):
        scores[cell(candidate)] = np.fmax(scores[cell(candidate)], score)

    ax = draw.axes(ax)
    image = ax.imshow(scores, origin="lower", aspect="auto", cmap="viridis")
    for row, column in np.argwhere(np.isfinite(scores)):
        score = scores[row, column]
        color = draw.INK if np.asarray(image.norm(score)) > 0.6 else "white"
        ax.text(column, row, f"{score:.3g}", ha="center", va="center", color=color, size="small")
    row, column = cell(search.best_params_)
    frame_x, frame_y = column + 0.47 * np.array([-1, 1, 1, -1]), row + np.repeat([-0.47, 0.47], 2)
    ax.fill(frame_x, frame_y, fill=False, edgecolor="#d6402b", lw=2)
    for axis, values in ((ax.xaxis, across), (ax.yaxis, up)):
        texts = [f"{value:.3g}" if isinstance(value, float) else str(value) for value in values]
        axis.set_ticks(range(len(values)), texts, **LITERAL)
    ax.tick_params(axis="x", labelrotation=45 if len(across) > 6 else 0)
    draw.name_axes(ax, [x, y])
    draw.color_bar(ax, image, "mean test score")
    return ax


def _levels(candidates: list[dict[str, Any]], name: str) -> list[Any]:
    """Return the distinct values of a parameter: numbers in rising order, then the others."""
    values: list[Any] = []
    for candidate in candidates:
        if candidate.get(name, "") not in values:
            values.append(candidate.get(name, ""))
    return sorted(values, key=lambda value: value if isinstance(value, Real) else np.inf)


def _is_nested(candidates: list[dict[str, Any]], name: str, other: str) -> bool:
    """Whether each value of `other` has values of `name` to itself, as in the default grid."""
    pairs = {(repr(candidate.get(name)), repr(candidate.get(other))) for candidate in candidates}
    return len(pairs) == len(_levels(candidates, name)) > len(_levels(candidates, other)) > 1
