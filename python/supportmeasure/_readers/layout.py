"""Deciding what each column of a table is for, and finding those columns in another table."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from .bags import Bags, refuse_totals
from .cells import NumberReader
from .columns import ArrayColumn, BlockColumn
from .error_columns import find_error_columns
from .groups import names_an_id
from .request import Layout, Request
from .table import Table
from .wording import fold, listing, option

# What the row index of pandas is called after a trip through Parquet or CSV.
_SAVED_INDEX = re.compile(r"__index_level_\d+__|unnamed: 0|")
_DATE = re.compile(r"(.*[_ .-])?(date|day)([_ .-].*)?")
_TIME = re.compile(r"time( ?[\[(].*)?")


@dataclass
class Roles:
    """The columns that say something of a whole bag, in the sheet or else in the table."""

    label: str | None
    group: str | None
    covariates: list[str]

    def names(self) -> list[str]:
        return [*filter(None, [self.label, self.group]), *self.covariates]


@dataclass
class Choice:
    layout: Layout
    numbers: NumberReader
    left_out: dict[str, list[str]] = field(default_factory=dict)  # by reason


def find_roles(table: Table, sheet: Table | None, request: Request) -> Roles:
    tables = [table] if sheet is None else [sheet, table]

    def holder(name: str) -> Table:
        return next((each for each in tables if each.select([name], None)), tables[0])

    label, group = (
        holder(name).find(name, option(role)) if isinstance(name, str) else None
        for role, name in (("label", request.label), ("group", request.group))
    )
    found = (holder(name).select([name], option("covariates")) for name in request.covariates)
    roles = Roles(label, group, list(dict.fromkeys(chain(*found))))
    if label in roles.covariates:
        raise ValueError(f"{option('covariates')}: {label!r} is the label")
    return roles


def choose_layout(bags: Bags, keys: list[str], roles: Roles, request: Request) -> Choice:
    table = bags.table
    weight, row_id = (
        name and table.find(name, option(role))
        for role, name in (("weight", request.weight), ("id", request.id))
    )
    if bags.codes is not None and row_id:
        raise ValueError(f"{option('id')} names single rows; bags have their own names")
    if bags.codes is None and weight:
        raise ValueError(
            f"{option('weight')} is a row's weight in its bag, so it needs {option('by')}"
        )
    labels = table.matches(roles.label) if roles.label else []
    used = {*keys, weight, row_id, *chain(*map(table.matches, roles.names()))}
    ignored = _with_parts(table, table.select(request.ignore, option("ignore")))
    named = table.select(request.features, option("features"))
    if twice := [name for name in labels if name in request.features]:
        raise ValueError(f"{option('features')}: {twice[0]!r} is the label, so it is no feature")
    # A column that is asked for by its very name is a feature, whatever else it is.
    used -= {name for name in request.features if request.keeps_numbers}

    parts = set(chain(*table.parts.values()))
    free = [name for name in table.columns if name not in used and name not in parts]
    errors = find_error_columns(table, [*free, *labels], request.std)
    of_label = [name for label in labels for name in errors.pop(label, ()) if name not in named]
    for name in errors.keys() & table.parts.keys():  # a list's errors are lists
        sides = (table.parts.get(side, []) for side in errors[name])
        errors |= {part: list(own) for part, *own in zip(table.parts[name], *sides, strict=False)}
    taken = {
        *ignored,
        *_with_parts(table, [*filter(None, used)]),
        *of_label,
        *chain(*errors.values()),
    }
    left_out = {"errors of the label": of_label} if of_label else {}
    features = [name for name in named or free if name not in taken]
    for name in [] if named else filter(table.aside.__contains__, features):
        left_out.setdefault(table.aside[name], []).append(name)
        taken.add(name)
    features = [
        part for name in features if name not in taken
        for part in table.parts.get(name, [name]) if part not in taken
    ]  # fmt: skip
    errors = {n: errors[n] for n in features if n in errors and set(errors[n]).isdisjoint(ignored)}
    read = [*features, *chain(*errors.values()), *filter(None, [weight])]
    read += labels if table.separator else []  # a target too may show the decimal mark
    numbers = NumberReader(table, read, request.decimal, request.missing)

    for name in [] if named else list(features):
        if reason := _reason_to_leave_out(bags, name, numbers, request.keeps_numbers):
            left_out.setdefault(reason, []).append(name)
            features.remove(name)
    if not features:
        found = "; ".join(f"{reason}: {listing(names)}" for reason, names in left_out.items())
        raise ValueError(f"no column is left as a feature ({found or 'all have other roles'})")
    if request.std and errors.keys().isdisjoint(features):
        raise ValueError(
            f"{option('std')} gives no feature an error column; for {features[0]!r}, _err finds "
            f"{features[0] + '_err'!r} and e_* finds {'e_' + features[0]!r}"
        )
    for name in left_out.get("text", [])[:1] if table.separator else []:
        refuse_totals(table, name, *table.columns[name].distinct)
    if bags.codes is None and not row_id and not request.keeps_numbers:
        row_id = _column_of_names(table, [*left_out.get("text", []), *left_out.get("ids", [])])
    layout = Layout(
        features,
        {name: errors[name] for name in features if name in errors},
        bag=keys if len(keys) > 1 else next(iter(keys), None),
        id=row_id,
        weight=weight,
        pool=request.pool,
        missing=request.missing,
        separator=table.separator,
        decimal=request.decimal,
        decimal_shown=numbers.shown,
        header_row=0 if request.header_row == 0 else None,
        width=len(table.columns) if table.numbered else None,
        layer=request.layer,
        compensate=request.compensate,
        drop_gaps=request.drop_gaps,
    )
    return Choice(layout, numbers, left_out)


def _with_parts(table: Table, names: list[str]) -> list[str]:
    return [*names, *chain(*(table.parts.get(name, ()) for name in names))]


def _reason_to_leave_out(
    bags: Bags, name: str, numbers: NumberReader, keeps_numbers: bool
) -> str | None:
    table = bags.table
    if isinstance(table.columns[name], BlockColumn):
        return None
    folded, keeps_numbers = fold(name), keeps_numbers and table.columns[name].kind == "numbers"
    if _SAVED_INDEX.fullmatch(folded) or (folded == "id" and not keeps_numbers):
        return "ids"
    if (kind := numbers.kind(name)) != "numbers":
        return None if keeps_numbers else kind
    if name in table.unnamed:
        if name == next(iter(table.columns)):  # the row index that pandas and R write
            return "ids"
        remedy = f"add it, or give {option('ignore', name)}"
        raise ValueError(f"the header lacks a name for {name}; {remedy}")
    if keeps_numbers:
        return None
    if bags.codes is not None and _TIME.fullmatch(folded):
        order = np.argsort(bags.codes, kind="stable")
        steps = np.diff(numbers.plain(name)[order])[np.diff(bags.codes[order]) == 0]
        return "rises within every bag" if steps.any() and (steps >= 0).all() else None
    if _DATE.fullmatch(folded):
        # A spreadsheet's count of days, for the years 1982 to 2064, or digits as in 20240305.
        days = numbers.plain(name)
        if (np.isnan(days) | (abs(days - 45_000) < 15_000) | (abs(days - 2e7) < 1e6)).all():
            return "dates"
    is_id = names_an_id(name)
    if not (is_id or folded.endswith("id")) or ((values := numbers.plain(name)) % 1 != 0).any():
        return None
    # "kepid" is an id and "lipid" is not: only the values tell.
    return "ids" if is_id or 2 * len(np.unique(values)) > len(values) else None


def _column_of_names(table: Table, candidates: list[str]) -> str | None:
    for name in sorted(candidates, key=lambda name: not fold(name).endswith(("id", "name"))):
        names = table.columns[name].distinct[1]
        if len(names) == len(table.rows) and "" not in names.tolist():
            return name
    return None


def match_layout(table: Table, layout: Layout, request: Request, asker: str) -> Choice:
    """Give the table the layout's columns, under the layout's names."""
    if table.numbered and layout.width not in (None, len(table.columns)):
        raise ValueError(
            f"{asker} go by number, and there are {layout.width:,} of them, "
            f"not {len(table.columns):,}"
        )
    if table.sparse and any(table.matches(name) for name in layout.features):
        known = {*layout.features, table.bag, table.label}
        if unknown := [name for name in table.columns if name not in known]:
            table.notes.append(f"the model does not use {listing(unknown)}")
        for name in layout.features:
            table.columns.setdefault(name, ArrayColumn(np.zeros(len(table.rows)), "numbers"))
    sources = {name: table.find(name, asker) for name in layout.number_columns()}
    if len(set(sources.values())) < len(sources):
        raise ValueError(f"{asker}: one column would stand for two of them; spell them exactly")
    table.columns |= {name: table.columns[source] for name, source in sources.items()}
    if table.separator != layout.separator:
        layout = replace(layout, decimal=None, decimal_shown=None)
    decimal = request.decimal or layout.decimal
    return Choice(
        layout, NumberReader(table, [*sources], decimal, layout.missing, layout.decimal_shown)
    )
