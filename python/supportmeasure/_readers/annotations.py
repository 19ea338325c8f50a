"""What the sheet, or the table itself, says of each bag: its label, group and covariates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .bags import Bags
from .cells import MISSING_NUMBERS, looks_numeric
from .columns import BlockColumn
from .groups import names_a_subject, names_an_id, tracks
from .labels import read_labels
from .request import Request
from .study import Facts, Points, Study
from .wording import counted, fold, listing, option


def annotate(
    points: Points,
    holders: Sequence[Bags],
    id_name: str,
    request: Request,
    is_new: bool,
) -> Study:
    """`holders` are any sheet, and then the table."""
    roles, layout, facts = points.roles, points.layout, Facts()
    kept = slice(None) if points.kept is None else points.kept

    def holder(name: str | None) -> Bags:
        return next((each for each in holders if each.table.matches(name or "")), holders[0])

    labels = read_labels(holder(roles.label), roles.label, request)
    if is_new:
        kinds = (_kind(holder(name), name, request) for name in roles.covariates)
        layout.covariates = dict(zip(roles.covariates, kinds, strict=True))
    covariates = {
        name: _covariate(holder(name), name, kind, request)[kept]
        for name, kind in layout.covariates.items()
    }
    used = {*layout.keys, layout.id, layout.weight, *roles.names()}
    group, groups = roles.group, None
    if group:
        groups = holder(group).names(group, "group")
    elif request.group is None and is_new:
        group, groups = _default_group(holders, used, request.folds, facts)
    if is_new and labels.values is not None and not request.keeps_numbers:
        errors_of_label = points.left_out.get("errors of the label", [])
        used |= {group, *layout.number_columns(), *errors_of_label}
        if suspects := list(_confounders(holders, used, labels.values, groups)):
            text = f"{listing(suspects)} may be confounded with {roles.label}: not used, but the "
            facts.append(
                ("Confounder", text + "model could learn its traces in place of the label")
            )

    has_ids = points.has_bags or layout.id
    X = points.measures.annotated(
        ids=points.bags.ids[kept] if has_ids else None,
        groups=None if groups is None else groups[kept],
        covariates=covariates if covariates and len(points.measures) else ...,
    )
    if labels.values is not None:
        labels = labels._replace(values=labels.values[kept])
    return Study(X, labels, points, id_name, group, facts)


def _kind(bags: Bags, name: str, request: Request) -> str:
    column = bags.table.columns[name]
    if column.kind is not None:
        return "numbers" if column.kind == "numbers" else "category"
    words = {fold(str(cell)) for cell in column.distinct[1]}
    words -= MISSING_NUMBERS | set(map(fold, request.missing))
    numbers = list(filter(looks_numeric, words))
    # A stray word among ages is a fault, whereas 1, 2, 3a and 3b are categories.
    mostly = 2 * len(numbers) > len(words) and max(map(len, numbers)) > 1
    return "numbers" if mostly or len(numbers) == len(words) else "category"


def _covariate(bags: Bags, name: str, kind: str, request: Request) -> NDArray[Any]:
    remedy = f"Give the sheet that holds it with {option('sheet')}. "
    name = bags.table.find(name, "the model's covariates", remedy)
    if kind == "numbers":
        return bags.numbers(name, "covariate", request)
    cells: Any = bags.names_or_gaps(name, "covariate")
    return np.array([None if cell in request.missing else cell for cell in cells], object)


def _unused(holders: Sequence[Bags], used: set[str | None]) -> Iterator[tuple[Bags, str]]:
    seen = set(used)
    for bags in holders:
        seen.update(bags.table.parts, *bags.table.parts.values(), [bags.key])
        for name, column in bags.table.columns.items():
            if name not in seen and not isinstance(column, BlockColumn):
                seen.add(name)
                yield bags, name


def _confounders(
    holders: Sequence[Bags], used: set[str | None], y: NDArray[Any], groups: Any
) -> Iterator[str]:
    for bags, name in _unused(holders, used):
        values: Any = bags.table.columns[name].numbers(".")
        if bags.clash(values) is not None:
            continue
        values = values[bags.first]
        if np.isnan(values).mean() > 0.5:
            values = bags.names_or_gaps(name, None)
        elif names_an_id(name) and 2 * len(np.unique(values)) > len(y):
            continue  # serial numbers follow the order of the file, and so its labels
        elif bags.codes is None and bags.key is None and (values % 1 > 0).any():
            continue  # a catalogue's other measurements
        if values is not None and tracks(values, y, groups):
            yield name


def _default_group(
    holders: Sequence[Bags], used: set[str | None], folds: int, facts: Facts
) -> tuple[str | None, NDArray[Any] | None]:
    """Of the columns that name subjects with several bags, the one with the largest groups."""
    candidates = []
    for bags, name in _unused(holders, used):
        if not names_a_subject(name) or (cells := bags.names_or_gaps(name, None)) is None:
            continue
        # A bag whose subject is unknown is a group of its own.
        groups = np.array(
            [f"(bag {i + 1})" if c is None else c for i, c in enumerate(cells)], object
        )
        count = len(set(groups))
        if max(folds, 2) <= count < len(groups):
            candidates.append((count, name, groups))
        elif 1 < count < len(groups):
            facts.append((
                "Warning",
                f"{name} has {counted(count, 'value')}, too few for {folds} folds, so the score "
                f"is not for new ones; give {option('group', name)} to keep each together",
            ))  # fmt: skip
    return min(candidates, key=lambda each: each[0])[1:] if candidates else (None, None)
