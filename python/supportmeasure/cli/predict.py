"""``supportmeasure predict``: a saved model's predictions, as CSV.

It calls the core's model, as importing the estimators' scikit-learn would take most of its time.
"""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._calls.options import Run, running
from .._estimators.record import notes_of, opened
from .._readers.reading import layout_of
from .._readers.sources import read_study
from .._readers.study import Study
from .._readers.wording import counted
from .._reasons import reasons
from .output import tell, write_predictions
from .source import check_outputs, request_of, source_of

Columns = dict[str, list[Any]]

_QUICK_ROWS = 10_000  # so few are predicted before a progress bar could be drawn


def run(options: Namespace) -> None:
    check_outputs(options, ["output", "points"], options.model)
    options.model.open("rb").close()  # for the usual message about a missing file
    with opened(options.model) as archive:
        layout, model = layout_of(notes_of(archive)), _core.Model.from_archive(archive)
    study = read_study(source_of(options), request_of(options), layout)
    if options.points is not None and not study.points.has_bags:
        raise ValueError("--points needs bags, and these are single rows")
    for heading, text in study.facts:
        if heading in ("Note", "Warning", "Spillover"):
            tell(f"{'warning' if heading == 'Warning' else 'note'}: {text}")
    if len(model.class_names) == 2:
        side = "higher" if model.has_probabilities else "positive"
        tell(f"note: a {side} score stands for {model.class_names[1]!r}")

    points, ids = study.points, study.points.bags.ids.tolist()
    if not len(study.X):
        raise ValueError("every row has a gap, so --drop-gaps leaves nothing")
    with running(None, sys.stderr.isatty() and points.n_rows > _QUICK_ROWS) as threads:
        columns = _predict(model, study.X._core, threads)
        if _core.has_intervals(model):
            radius = _core.interval_radius(model, options.coverage, threads)
            ends = np.add.outer([-radius, radius], columns["prediction"])
            columns |= {"lower": _rounded(ends[0], 10), "upper": _rounded(ends[1], 10)}
        if options.points is not None:
            rows = _point_rows(model, study, threads)
            write_predictions(next(rows), rows, options.points, options.spreadsheet)
    # A bag that lost all its rows keeps its place, with empty cells.
    answers = dict(zip(_kept(study), zip(*columns.values(), strict=True), strict=True))
    sizes = dict(zip(_kept(study), study.X.sizes.tolist(), strict=True))
    counts = points.layout.drop_gaps or points.has_bags
    lines = (
        [name, *answers.get(bag, [None] * len(columns)), *([sizes.get(bag, 0)] if counts else [])]
        for bag, name in enumerate(ids)
    )
    header = [study.id_name, *columns, *(["points"] if counts else [])]
    write_predictions(header, lines, options.output, options.spreadsheet)
    if options.output is not None:
        tell(f"wrote {counted(len(ids), 'prediction')} to {options.output}")


def _kept(study: Study) -> list[int]:
    kept = study.points.kept
    return list(range(len(study.X))) if kept is None else kept.tolist()


def _predict(model: _core.Model, X: _core.Measures, run: Run) -> Columns:
    if model.solution.task.name == "one_class":
        scores = model.score_samples(X, run)
        decisions = scores - model.offset
        verdicts = np.where(model.predictions_from(decisions[:, None]) < 0, "anomaly", "normal")
        columns = {"prediction": verdicts.tolist(), "score": _rounded(decisions)}
        if model.is_calibrated:
            columns["p_value"] = _rounded(model.p_values_from(scores))
        if model.kernel.kernel.name == "learned":
            flagged = np.flatnonzero(verdicts == "anomaly")
            found = iter(reasons(model, X.subset(flagged), run) if len(flagged) else ())
            columns["reason"] = [next(found).text if v == "anomaly" else "" for v in verdicts]
        return columns
    blocks = model.decision_blocks(X, partial(_answers, model), run)
    return {name: [cell for block in blocks for cell in block[name]] for name in blocks[0]}


def _answers(model: _core.Model, decisions: Any) -> Columns:
    predictions = model.predictions_from(decisions)
    if model.solution.task.name != "classification":
        return {"prediction": _rounded(predictions, 10)}
    names, places = model.class_names, np.searchsorted(model.solution.classes, predictions)
    scores = decisions[:, 0] if len(names) == 2 else model.class_scores_from(decisions).max(axis=1)
    columns = {"prediction": [names[place] for place in places], "score": _rounded(scores)}
    if model.has_probabilities:
        chances = zip(names, model.probabilities_from(decisions).T, strict=True)
        columns |= {f"probability_{name}": _rounded(column) for name, column in chances}
    return columns


def _point_rows(model: _core.Model, study: Study, run: Run) -> Iterator[Any]:
    """The header, then a row a point. The bags are explained one at a time, to bound the memory."""
    names = model.class_names
    pairs = [f"score_{a}_vs_{b}" for i, a in enumerate(names) for b in names[i + 1 :]]
    ids = study.points.bags.ids[_kept(study)].tolist()
    places = study.points.locate
    has_coordinates = any("x" in place for place in places())
    located = ["point", "x", "y"] if has_coordinates else ["point"]
    yield [study.id_name, *located, *(pairs if len(pairs) > 1 else ["score"])]
    for index, (name, place) in enumerate(zip(ids, places(), strict=True)):
        scores = model.explain(study.X._core.subset(np.array([index])), run)
        cells = [place[key].tolist() if key in place else [None] * len(scores) for key in located]
        for row in zip(*cells, *map(_rounded, scores.T), strict=True):
            yield [name, *row]


def _rounded(values: Any, digits: int = 6) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values.tolist()]
