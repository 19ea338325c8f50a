"""The label column, and the task that it implies."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .bags import Bags
from .cells import looks_numeric
from .request import Request
from .wording import fold, option

MOST_CLASSES = 30  # more distinct whole numbers than this are taken for a quantity
_SAMPLE = 1000  # distinct labels, which are enough to tell numbers from text


class Labels(NamedTuple):
    task: str
    reason: str
    values: NDArray[Any] | None  # a file's classes are text


def read_labels(bags: Bags, name: str | None, request: Request) -> Labels:
    table = bags.table
    if request.task == "anomalies":
        return Labels("anomalies", "as asked" + (f"; {name} is not used" if name else ""), None)
    if name is None:
        if request.task:
            raise ValueError(f"{option('task', request.task)} needs {option('label')}")
        return Labels("anomalies", f"there is no {option('label')}", None)

    column = table.columns[name]
    if (cells := column.native_numbers()) is not None:
        y = bags.one_each(cells, name, "label")  # targets may be too many to number
        return Labels(*_task(np.unique(y[: 100 * _SAMPLE]), bags, name, request), y)
    task, reason = _task(column.distinct[1], bags, name, request)
    if column.is_native:
        return Labels(task, reason, bags.names(name, "label"))
    if task == "regression":
        y = bags.numbers(name, "label", request, f", or {option('task', 'classification')}")
        if not np.isfinite(y).all():
            place = table.place(bags.first[np.isfinite(y).argmin()], name)
            raise ValueError(f"{place}: the label is missing; fill it or remove the row")
    else:
        y = _classes(bags, name, "keep" if column.kind == "category" else request.spelling)
    for marker in request.missing:
        # A marker 0 for the features must not take away the class 0.
        if _spelling_key(marker) in map(_spelling_key, np.unique(y).astype(str)):
            table.warnings.append(
                f"{marker!r} in column {name!r} is taken as a label, as {option('missing')} holds "
                "only for features; remove those rows if their label is unknown"
            )
    return Labels(task, reason, y)


def as_numbers(classes: NDArray[Any]) -> NDArray[Any]:
    """Classes that a file writes as plain whole numbers, as integers."""
    if classes.dtype.kind != "U":
        return classes
    distinct, codes = np.unique(classes, return_inverse=True)
    if all(re.fullmatch(r"[+-]?(0|[1-9]\d{0,14})(\.0*)?", name) for name in distinct):
        numbers = distinct.astype(float).astype(np.int64)
        if len(set(numbers)) == len(distinct):
            return numbers[codes]
    return classes


def _task(distinct: NDArray[Any], bags: Bags, column: str, request: Request) -> tuple[str, str]:
    kind, n_measures = bags.table.columns[column].kind, len(bags.ids)
    if request.task:
        return request.task, "as asked"
    if kind == "category":
        return "classification", "the labels are declared as categories"
    if kind == "numbers" and bags.table.declares_task:
        return "regression", "the labels are declared as numbers"
    names = [name for name in map(str, distinct[:_SAMPLE]) if name]
    numbers = [name for name in names if looks_numeric(name)]
    # By majority, so that one stray word is reported and does not turn targets into classes.
    if 2 * len(numbers) <= len(names):
        return "classification", "the labels are text"
    whole = all(isinstance(key := _spelling_key(name), float) and key % 1 == 0 for name in numbers)
    if len(numbers) <= 2 or (whole and len(numbers) <= min(MOST_CLASSES, n_measures / 2)):
        return "classification", f"the labels take only {len(names)} values"
    return "regression", "the labels are numbers with many values"


def _spelling_key(name: str) -> str | float:
    if looks_numeric(name):
        with suppress(ValueError):
            return float(fold(name).replace(",", "."))
    return fold(name).rstrip(".")


def _classes(bags: Bags, column: str, spelling: str | None) -> NDArray[np.str_]:
    """Yes and yes may be a slip, and Aa and AA two genotypes: only the user knows."""
    codes, names = bags.table.columns[column].distinct
    usual: dict[str | float, int] = {}
    merged = np.arange(len(names))
    for code in np.argsort(-np.bincount(codes), kind="stable") if spelling != "keep" else []:
        merged[code] = common = usual.setdefault(_spelling_key(names[code]), code)
        if common != code and spelling is None:
            raise ValueError(
                f"{bags.table.place(int(np.argmax(codes == code)), column)}: is {names[code]!r} "
                f"the class {names[common]!r}? Give {option('spelling', 'merge')} if so, "
                f"or {option('spelling', 'keep')} if not"
            )
    return bags.names(column, "label", (merged[codes], names)).astype(str)
