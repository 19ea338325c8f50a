"""The label column, and the task that it implies."""

from __future__ import annotations

import warnings
from argparse import Namespace
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cells import looks_numeric, read_names
from .dataset import Dataset
from .layout import Choice
from .table import Table, fold

MOST_CLASSES = 30  # more distinct whole numbers than this are taken for a quantity


def read_labels(
    data: Dataset, choice: Choice, options: Namespace
) -> tuple[str, str, NDArray[Any] | None]:
    """The task, the reason for it, and one label a measure."""
    table, name = data.table, choice.label
    if options.task == "anomalies":
        return "anomalies", "as asked" + (f"; {name} is not used" if name else ""), None
    if name is None:
        if options.task:
            raise ValueError(f"--task {options.task} needs --label")
        return "anomalies", "there is no --label", None

    codes, names = read_names(table, name, "label")
    task, reason = (options.task, "as asked") if options.task else _guess(names, len(data.ids))
    if task == "regression":
        cells = choice.numbers.read(name, ", or --task classification", gaps=False)
        if np.isnan(cells).any():
            place = table.place(int(np.isnan(cells).argmax()), name)
            raise ValueError(f"{place}: the label is missing; fill it or remove the row")
    else:
        classes = _settle_spelling(table, name, codes, names, options.spelling)
        cells = np.array(classes, dtype=object)[codes]
    y = data.per_measure(cells, name, "label")
    counts = Counter(y.tolist())
    for marker in options.missing:
        # `--missing 0` for the features must not take away the class 0.
        if _spelling_key(marker) in map(_spelling_key, names):
            warnings.warn(
                f"{marker!r} in column {name!r} is taken as a label, as --missing holds only for "
                "features; remove those rows if their label is unknown",
                stacklevel=1,
            )
    if len(counts) == 1:
        raise ValueError(
            f"column {name!r} holds only {next(iter(counts))!r}; "
            "give a --label that varies, or --task anomalies"
        )
    if (
        task == "classification"
        and len(counts) > max(MOST_CLASSES, len(y) / 2)
        and not options.task
    ):
        raise ValueError(
            f"column {name!r} has {len(counts):,} classes for {len(y):,} measures, like a column "
            "of ids; check --label, or give --task classification"
        )
    return task, reason, y if task == "regression" else y.astype(str)


def _guess(names: list[str], n_measures: int) -> tuple[str, str]:
    numbers = [name for name in names if looks_numeric(name)]
    # By majority, so that one stray word is reported and does not turn targets into classes.
    if 2 * len(numbers) <= len(names):
        return "classification", "the labels are text"
    whole = all(isinstance(key := _spelling_key(name), float) and key % 1 == 0 for name in numbers)
    if len(numbers) <= 2 or (whole and len(numbers) <= min(MOST_CLASSES, n_measures / 2)):
        return "classification", f"the labels take only {len(names)} values"
    return "regression", f"the labels are numbers with {len(numbers):,} values"


def _spelling_key(name: str) -> str | float:
    if looks_numeric(name):
        with suppress(ValueError):
            return float(fold(name).replace(",", "."))
    return fold(name).rstrip(".")


def _settle_spelling(
    table: Table, column: str, codes: NDArray[np.int64], names: list[str], spelling: str | None
) -> list[str]:
    """Yes and yes may be a slip, and Aa and AA two genotypes: only the user knows."""
    if spelling == "keep":
        return names
    usual: dict[str | float, str] = {}
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        common = usual.setdefault(_spelling_key(names[code]), names[code])
        if common != names[code] and spelling is None:
            raise ValueError(
                f"{table.place(int(np.argmax(codes == code)), column)}: is {names[code]!r} the "
                f"class {common!r}? Give --spelling merge if so, or --spelling keep if not"
            )
    return [usual[_spelling_key(name)] for name in names]
