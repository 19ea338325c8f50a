"""``supportmeasure predict``: a saved model's predictions for a table, as CSV."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

import supportmeasure as smm

from .cells import NumberReader
from .dataset import read_dataset
from .layout import Layout
from .output import check_destination, counted, listing, tell, write_predictions
from .readers import read_table
from .table import ArrayColumn, Table


def run(options: Namespace) -> None:
    if options.output is not None:
        check_destination(options.output, "--output", [options.model, options.table])
    options.model.open("rb").close()  # for the usual message about a missing file
    model = smm.load(options.model)
    task, layout = _remembered(model, options)
    table = read_table(options, [*filter(None, [layout.bag]), *layout.number_columns()])
    table, layout = _match_columns(table, layout)
    if table.separator != layout.separator:
        layout = replace(layout, decimal=None, decimal_shown=None)
    decimal = options.decimal or layout.decimal
    numbers = NumberReader(
        table, layout.number_columns(), decimal, layout.missing, layout.decimal_shown
    )
    data = read_dataset(table, layout, numbers, "")
    measures = data.measures()
    if gaps := sum(data.gaps().values()):
        data.notes.append(f"{counted(gaps, 'missing value')} filled by Shrinkage")
    for note in (*table.notes, *data.notes):
        tell(f"note: {note}")

    columns = _predict(model, task, measures)
    header = [layout.bag or layout.id or "row", *columns]
    rows = zip(data.ids, *columns.values(), strict=True)
    write_predictions(header, rows, options.output, options.spreadsheet)
    if options.output is not None:
        tell(f"wrote {counted(len(data.ids), 'prediction')} to {options.output}")


def _remembered(model: Any, options: Namespace) -> tuple[str, Layout]:
    try:
        task, layout = model.notes_["task"], Layout(**model.notes_["layout"])
    except (AttributeError, KeyError, TypeError):
        raise ValueError(
            f"{options.model} does not record its columns, as models from 'supportmeasure train' "
            "do; use it from Python, with supportmeasure.load"
        ) from None
    if options.bag and not layout.bag:
        raise ValueError("--bag: this model was trained on single rows, not on bags")
    layout.bag = options.bag or layout.bag
    layout.missing += options.missing
    layout.drop_gaps |= options.drop_gaps
    return task, layout


def _match_columns(table: Table, layout: Layout) -> tuple[Table, Layout]:
    """The table with just the model's columns, under the model's names."""
    if layout.id and not table.matches(layout.id):
        table.notes.append(f"there is no column {layout.id!r}, so the rows are numbered")
        layout = replace(layout, id=None)
    if table.sparse and any(table.matches(name) for name in layout.features):
        known = {*layout.features, table.bag, table.label}
        if unknown := [name for name in table.columns if name not in known]:
            table.notes.append(f"the model does not use {listing(unknown)}")
        for name in layout.features:
            table.columns.setdefault(name, ArrayColumn(np.zeros(len(table.rows))))
    sources = {}
    for name in (*filter(None, [layout.bag, layout.id]), *layout.number_columns()):
        if name == layout.bag and table.bag and not table.matches(name):
            sources[name] = table.bag
        else:
            remedy = "Name the bag ids with --bag. " if name == layout.bag else ""
            sources[name] = table.find(name, "the model's columns", remedy)
        if list(sources.values()).count(sources[name]) > 1:
            raise ValueError(f"the model's columns: {sources[name]!r} would stand for two of them")
    columns = {name: table.columns[source] for name, source in sources.items()}
    return replace(table, columns=columns), layout


def _predict(model: Any, task: str, measures: smm.Measures) -> dict[str, list[Any]]:
    if hasattr(model, "steps"):
        measures, model = model[0].transform(measures), model[-1]
    predictions = model.predict(measures)
    if task == "regression":
        return {"prediction": _rounded(predictions, 10)}
    scores = model.decision_function(measures)
    if task == "anomalies":
        return {
            "prediction": np.where(predictions == -1, "anomaly", "normal").tolist(),
            "score": _rounded(scores, 6),
            "p_value": _rounded(model.p_values(measures), 6),
        }
    if scores.ndim == 1:
        tell(f"note: a positive score stands for {str(model.classes_[1])!r}")
    else:
        scores = scores.max(axis=1)
    return {"prediction": predictions.tolist(), "score": _rounded(scores, 6)}


def _rounded(values: Any, digits: int) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values]
