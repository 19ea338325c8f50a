"""Saying what was read and decided."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from .bags import Bags
from .request import Request
from .study import Study
from .wording import counted, listing, option

_ERROR_NAME = re.compile(r"[_ ](err|error)[12]?$", re.IGNORECASE)
_SPILLOVER = {
    "own": "compensated with each file's own matrix",
    "applied": "the files are compensated already",
    "none": "the files have no matrix, so the values are not compensated",
}


def describe(
    study: Study, holders: Sequence[Bags], source: str, request: Request
) -> Iterator[tuple[str, str]]:
    """Each fact, under its heading."""
    points, layout, X = study.points, study.points.layout, study.X
    sizes, n_files = X.sizes, points.n_files
    source = counted(n_files, "file") if n_files > 1 else source
    yield "Read", f"{counted(points.n_rows, 'row')} from {source}"
    if len(X) and points.has_bags:
        spread = f"{sizes.min():,} to {sizes.max():,} rows, median {np.median(sizes):,.0f}"
        spread = f"{counted(sizes[0], 'row')} each" if sizes.min() == sizes.max() else spread
        yield "Bags", f"{len(X):,} by {'file' if n_files else study.id_name}: {spread}"
    else:
        yield (
            "Bags",
            f"none (see {option('by')}): each row stands alone, named by {layout.id or 'number'}",
        )
    yield "Features", f"{len(layout.features):,}: {listing(layout.features, 30)}"
    if layout.errors:
        example = " and ".join(next(iter(layout.errors.values())))
        bounds = f"; the pairs of {listing(layout.bounds)} are bounds" if layout.bounds else ""
        yield "Errors", f"for {counted(len(layout.errors), 'feature')}, such as {example}{bounds}"
    elif suspects := [name for name in layout.features if _ERROR_NAME.search(name)]:
        yield "Errors", f"none (see {option('std')}), so {suspects[0]} is a feature like any other"
    for reason, names in points.left_out.items():
        if names := [name for name in names if name != study.group]:
            yield "Left out", f"{listing(names, 100)} ({reason}; see {option('features')})"
    if spillover := points.bags.table.spillover:
        text = _SPILLOVER[spillover]
        text = "not compensated, as asked" if request.compensate is False else text
        text = "compensated with the given matrix" if isinstance(request.compensate, dict) else text
        yield "Spillover", f"{text} (see {option('compensate')})"
    if layout.covariates:
        yield "Covariates", listing(f"{name} ({kind})" for name, kind in layout.covariates.items())
    if (groups := X.groups) is not None:
        why = "" if request.group else f" (it is named like a subject; see {option('group')})"
        yield (
            "Groups",
            f"{len(set(groups.tolist())):,} by {study.group}, kept together in folds{why}",
        )
    if lost := points.n_rows - int(sizes.sum()) if layout.drop_gaps else 0:
        yield "Note", f"left out {counted(lost, 'row')} with gaps"
        lost_bags = [] if points.kept is None else list(np.delete(points.bags.ids, points.kept))
        if lost_bags and points.has_bags:
            yield (
                "Warning",
                f"no rows are left of {listing(lost_bags)}",
            )
    for bags in reversed(holders):
        where = "" if bags is points.bags else f"{bags.table.name}: "
        yield from (("Note", where + note) for note in bags.table.notes)
        yield from (("Warning", warning) for warning in bags.table.warnings)
    if not request.keeps_numbers:
        yield from _describe_labels(study)


def _describe_labels(study: Study) -> Iterator[tuple[str, str]]:
    task, reason, y = study.labels
    yield "Task", f"{task} ({reason}; see {option('task')})"
    if y is not None and task == "regression" and y.dtype.kind in "iuf":
        yield "Targets", f"{y.min():.4g} to {y.max():.4g}, median {np.median(y):.4g}"
    elif y is not None:
        counts = sorted(Counter(map(str, y.tolist())).items())
        yield "Classes", listing((f"{label} ({count:,})" for label, count in counts), 30)
