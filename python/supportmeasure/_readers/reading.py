"""`read`: a study as it lies on disk."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._calls.options import choice, flag, integer
from .error_columns import ErrorSpec
from .request import FORMATS, TASKS, Layout, Request
from .sources import read_study
from .spillover import as_matrix
from .study import Study
from .wording import option


def read(
    source: Any,
    *,
    sheet: Any = None,
    by: str | Sequence[str] | None = None,
    label: str | None = None,
    group: str | bool | None = None,
    covariates: str | Sequence[str] | None = None,
    features: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    std: ErrorSpec | None = None,
    weight: str | None = None,
    pool: str = "mean",
    like: Any = None,
    **reading: Any,
) -> Study:
    """Read a table, a folder with one file a bag, or an ``AnnData``, as ``X, y``.

    Parameters
    ----------
    source : path, glob, list of paths, AnnData or data frame
    sheet : path or data frame, optional
        One row a bag, joined on the column that holds the files' names or the bags' ids.
    by : str or list of str, optional
        A table's column of bag ids. Without it each row is a measure of its own.
    label, group, covariates : str, str, list of str; optional
        Columns of the sheet, or else of the table. A column that is named like a subject and
        repeats across bags is the group by default; ``group=False`` prevents that.
    features, ignore : list of str, optional
        Names or wildcards. By default the features are all numbers but ids and bookkeeping.
    std, weight, pool
        As in `from_frame`.
    like : model, Study or their notes, optional
        Read the same columns in the same way as for this model, or this study.
    compensate : bool, matrix, data frame or path, optional
        For FCS files, the spillover. By default each file's own is applied.
    layer : str, optional
        The layer or entry of ``obsm`` in AnnData, or the array in an ``.h5`` file.
    id, task, spelling, format, separator, decimal, header_row, encoding, missing, drop_gaps
        As the command's flags of those names.
    verbose : bool, default=False
        Show progress.

    Returns
    -------
    Study
        It unpacks as ``X, y``. Printed, it says what was read and decided.
    """
    request = make_request(
        sheet=sheet, by=by, label=label, group=group, covariates=covariates, features=features,
        ignore=ignore, std=std, weight=weight, pool=pool, **reading,
    )  # fmt: skip
    study = read_study(source, request, None if like is None else layout_of(like))
    warn(study)
    return study


def make_request(**given: Any) -> Request:
    """Check the arguments; columns that go by number may be given as numbers."""
    given = {name: value for name, value in given.items() if value is not None}
    for name in given.keys() & {"label", "group", "weight", "id"}:
        if given[name] is not False or name != "group":
            given[name] = _name(name, given[name])
    for name in given.keys() & {"by", "covariates", "features", "ignore", "missing"}:
        value = given[name]
        several = isinstance(value, list | tuple if name == "by" else Iterable)
        values = value if several and not isinstance(value, str) else [value]
        given[name] = [_name(name, each) for each in values]
    choices = {"task": TASKS, "format": FORMATS, "spelling": ("merge", "keep"), "decimal": ".,"}
    for name in given.keys() & choices.keys():
        choice(name, given[name], dict.fromkeys(choices[name]))
    request = Request(**given)
    flag("drop_gaps", request.drop_gaps)
    if request.header_row is not None and integer("header_row", request.header_row) < 0:
        raise ValueError(f"{option('header_row')} counts from 1, and 0 means that there is none")
    if request.separator is not None and (
        len(request.separator) != 1 or request.separator in '"\r\n'
    ):
        raise ValueError(f"{option('separator')} takes one character, such as a tab or a space")
    return replace(request, compensate=as_matrix(request.compensate))


def _name(argument: str, value: Any) -> str:
    if not isinstance(value, Hashable) or (
        hasattr(value, "__len__") and not isinstance(value, str)
    ):
        raise TypeError(f"{argument} takes the name of a column, not a {type(value).__name__}")
    return str(value)


def layout_of(model: Any) -> Layout:
    notes = model.notes if isinstance(model, Study) else getattr(model, "notes_", model)
    try:
        return Layout(**notes["layout"] if isinstance(notes, Mapping) else {})
    except (KeyError, TypeError):
        raise ValueError(
            "the model does not record its columns, as those do that 'supportmeasure train' "
            "saves, or save(model, path, notes=study.notes)"
        ) from None


def warn(study: Study) -> None:
    for heading, text in study.facts:
        if heading in ("Warning", "Confounder"):
            warnings.warn(text, stacklevel=3)
