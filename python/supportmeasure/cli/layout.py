"""What each column is for. A model keeps its layout, so that `predict` needs no flags."""

from __future__ import annotations

import re
from argparse import Namespace
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from .._readers.error_columns import find_error_columns
from .cells import NumberReader
from .output import listing
from .table import Table, fold, fold_name, tidy

_ID_NAME = re.compile(r"(.*[_ .-])?(id|rowid|index|row)|unnamed: \d+|__index_level_\d+__|#")


@dataclass
class Layout:
    features: list[str]
    errors: dict[str, list[str]] = field(default_factory=dict)
    bag: str | None = None
    id: str | None = None
    weight: str | None = None
    pool: str = "mean"
    missing: list[str] = field(default_factory=list)
    separator: str | None = None
    decimal: str | None = None  # from --decimal; it holds for files with that separator
    decimal_shown: str | None = None  # likewise, but from the cells
    drop_gaps: bool = False
    fills_gaps: bool = False
    log_scales: dict[str, float] = field(default_factory=dict)

    def number_columns(self) -> list[str]:
        errors = [column for columns in self.errors.values() for column in columns]
        return [*self.features, *errors, *filter(None, [self.weight])]


@dataclass
class Choice:
    """A layout, with what only training needs."""

    layout: Layout
    label: str | None
    group: str | None
    numbers: NumberReader
    left_out: dict[str, list[str]]  # by reason


def choose_layout(table: Table, options: Namespace) -> Choice:
    roles = _find_roles(table, options)
    ignored = table.select(options.ignore, "--ignore")
    named = table.select(options.features, "--features")
    for role in ("bag", "label"):
        if roles[role] in named and str(roles[role]) in options.features:
            raise ValueError(
                f"--features: {roles[role]!r} is the {role}, so it cannot be a feature"
            )

    free = [name for name in table.columns if name not in roles.values()]
    errors = find_error_columns([*free, *filter(None, [roles["label"]])], options.errors, fold_name)
    of_label = [name for name in errors.pop(roles["label"] or "", ()) if name not in named]
    taken = {*ignored, *roles.values(), *of_label, *chain(*errors.values())}
    features = [name for name in named or free if name not in taken]
    errors = {name: errors[name] for name in features if name in errors}
    errors = {name: pair for name, pair in errors.items() if set(pair).isdisjoint(ignored)}
    read = [*features, *chain(*errors.values()), *filter(None, [roles["weight"], roles["label"]])]
    numbers = NumberReader(table, read, options.decimal, options.missing)

    left_out = {"errors of the label": of_label} if of_label else {}
    for name in [] if named else list(features):
        if reason := _reason_to_leave_out(table, name, numbers):
            left_out.setdefault(reason, []).append(name)
            features.remove(name)
    if not features:
        found = "; ".join(f"{reason}: {listing(names)}" for reason, names in left_out.items())
        raise ValueError(f"no column of numbers is left as a feature ({found or 'all have roles'})")
    if options.errors and errors.keys().isdisjoint(features):
        example = features[0] + options.errors[0]
        raise ValueError(f"--errors: no feature has an error column such as {example!r}")

    if not roles["bag"] and not roles["id"]:
        candidates = [*left_out.get("text", []), *left_out.get("ids", [])]
        candidates.sort(key=lambda name: not fold(name).endswith(("id", "name")))
        roles["id"] = next((name for name in candidates if _names_each_row(table, name)), None)
    layout = Layout(
        features,
        {name: list(errors[name]) for name in features if name in errors},
        bag=roles["bag"],
        id=roles["id"],
        weight=roles["weight"],
        pool=options.pool,
        missing=options.missing,
        separator=table.separator,
        decimal=options.decimal,
        decimal_shown=numbers.shown,
        drop_gaps=options.drop_gaps,
    )
    return Choice(layout, roles["label"], roles["group"], numbers, left_out)


def _find_roles(table: Table, options: Namespace) -> dict[str, str | None]:
    roles = {"bag": table.bag, "label": table.label, "weight": None, "id": None, "group": None}
    for role in roles:
        if (name := getattr(options, role)) is not None:
            roles[role] = table.find(name, f"--{role}")
    if roles["bag"] and roles["bag"] == roles["label"]:
        raise ValueError("--bag and --label name the same column, which leaves one bag a class")
    if roles["bag"] and roles["id"]:
        raise ValueError("--id names single rows; bags are already named by their own column")
    if roles["weight"] and not roles["bag"]:
        raise ValueError("--weight is a row's weight in its bag, so it needs --bag")
    return roles


def _reason_to_leave_out(table: Table, name: str, numbers: NumberReader) -> str | None:
    if fold(name) == "id":
        return "ids"
    kind = numbers.kind(name)
    if kind != "numbers":
        return kind
    if name in table.unnamed:
        if name == next(iter(table.columns)):  # the row index that pandas and R write
            return "ids"
        raise ValueError(f"the header lacks a name for {name}; add it, or give --ignore {name!r}")
    whole = numbers.whole_numbers(name)
    if whole is None:
        return None
    # "kepid" is an id and "lipid" is not: only the values tell.
    serial = fold(name).endswith("id") and 2 * len(np.unique(whole)) > len(whole)
    return "ids" if serial or _ID_NAME.fullmatch(fold(name)) else None


def _names_each_row(table: Table, name: str) -> bool:
    distinct = set(map(tidy, table.columns[name].text()))
    return len(distinct) == len(table.rows) and "" not in distinct
