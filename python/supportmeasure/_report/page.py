"""What goes on the page. Its wording is in the templates beside this file."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._data.arrays import Integers
from .._data.measures import Measures
from .._estimators.findings import rounded
from .._selection.findings import Findings
from .._selection.study import innermost
from .._selection.summaries import Summaries
from ..plot import _findings as plots

try:
    import jinja2
except ImportError as error:
    raise ImportError('a report needs Jinja2: pip install "supportmeasure[plot]"') from error

from . import figures

_MOST_LISTED = 20
_MOST_POPULATIONS = 5
_HALF, _WHOLE = (4.3, 3.3), (8.8, 3.6)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def summary(result: Findings) -> str:
    """The table of scores, for a notebook."""
    return _TEMPLATES.get_template("scores.html").render(result=result)


def page(
    result: Findings,
    model: Any,
    X: Measures | None,
    summaries: Summaries | None,
    read: Sequence[tuple[str, str]],
    title: str | None,
) -> str:
    doubtful = _doubtful(result)
    listed = doubtful[:_MOST_LISTED]
    images = {
        name: figures.image(partial(draw, result=result), _HALF) for name, draw in _curves(result)
    }
    if summaries is not None:
        ringed = listed if result.y is not None else listed[:0]
        draw = partial(figures.held_out_map, result=result, table=summaries.ranks, ringed=ringed)
        images["map"] = figures.image(draw, _WHOLE)
    final = innermost(model)
    if (values := getattr(final, "feature_importances_", None)) is not None:
        bars = partial(
            plots.importance_bars, values=values, names=plots.input_names(model, len(values))
        )
        images["importances"] = figures.image(bars, (6, 1 + 0.2 * min(len(values), 15)))
    populations, names = [], []
    if hasattr(final, "populations") and X is not None and X.sizes.max() > 1:
        populations = plots.populations_of(model, X, result.y)[:_MOST_POPULATIONS]
        names = plots.input_names(model, X.n_features)
    if populations:
        bars = partial(plots.population_bars, found=populations, names=names)
        height = 1 + 0.15 * len(populations) * min(1 + len(populations[0].shares), 7)
        images["populations"] = figures.image(bars, (7, height))
    explains = hasattr(model, "reasons") and X is not None and len(listed)
    return _TEMPLATES.get_template("page.html").render(
        result=result,
        title=title,
        read=read or _description(result, X),
        lead=result.tested_score,
        standing=_standing(result),
        images=images,
        size_tells=_tells(result, "size alone"),
        populations=populations,
        names=names,
        rounded=rounded,
        n_doubtful=len(doubtful),
        listed=listed,
        ids=np.arange(len(result.units)) if X is None or X.ids is None else X.ids,
        reasons=model.reasons(X[listed]) if explains and X is not None else None,
        has_ids=X is not None and X.ids is not None,
        n_units=len(np.unique(result.units)),
        version=_core.build_info()["version"],
    )


def _curves(result: Findings) -> list[tuple[str, Any]]:
    many = result.classes is not None and len(result.classes) > 2
    wanted = {
        figures.roc: "auc" in result.scores["model"] and not many,
        figures.confusion: result.task == "classification",
        figures.calibration: result.task == "classification",
        figures.agreement: result.task in ("regression", "ranking"),
        figures.residuals: result.task == "regression",
        figures.shuffles: result.p_value is not None,
    }
    return [(draw.__name__, draw) for draw, applies in wanted.items() if applies]


def _standing(result: Findings) -> dict[str, list[str]]:
    """The baselines by where they lie: below the model's interval, within it, or above it."""
    score = result.tested_score
    standing: dict[str, list[str]] = {"beaten": [], "level": [], "ahead": []}
    low, high = result.intervals["model"][score]
    sides = ("ahead", "beaten") if score == "mae" else ("beaten", "ahead")
    for name in list(result.scores)[1:]:
        value = result.scores[name][score]
        standing[sides[0] if value < low else sides[1] if value > high else "level"].append(name)
    return standing


def _tells(result: Findings, name: str) -> bool:
    """Whether this baseline is clearly better than a constant."""
    if not {name, "constant"} <= result.scores.keys():
        return False
    score = result.tested_score
    (low, high), guess = result.intervals[name][score], result.scores["constant"][score]
    return high < guess if score == "mae" else low > guess


def _doubtful(result: Findings) -> Integers:
    """The measures that deserve a second look, the worst first."""
    y, predicted = result.y, result.predictions
    if result.task == "classification":
        rows = np.flatnonzero(predicted != y)
        badness = -result.probabilities[rows, np.searchsorted(result.classes, y[rows])]
    elif result.task == "anomalies":
        rows = np.flatnonzero(predicted != (1 if y is None else y))
        badness = np.abs(result.decisions[rows])
    else:
        rows = np.arange(len(y) if result.task == "regression" else 0)
        badness = np.abs(predicted - y)[rows]
        return rows[np.argsort(-badness, kind="stable")[:10]]
    return rows[np.argsort(-badness, kind="stable")]


def _description(result: Findings, X: Measures | None) -> list[tuple[str, str]]:
    lines = [("Samples", f"{len(result.units):,}")]
    if X is not None:
        low, high = X.sizes.min(), X.sizes.max()
        if high > 1:
            lines.append(("Points", f"{low:,}{f' to {high:,}' * bool(high > low)} in each sample"))
        names = X.feature_names or ()
        shown = ", ".join(names[:30]) + ", ..." * (len(names) > 30)
        lines.append(("Features", f"{X.n_features:,}: {shown}" if names else f"{X.n_features:,}"))
        if X.covariates is not None:
            lines.append(("Covariates", ", ".join(X.covariates)))
    if result.classes is not None:
        counts = zip(*np.unique(result.y, return_counts=True), strict=True)
        lines.append(("Classes", ", ".join(f"{label} ({count:,})" for label, count in counts)))
    return lines
