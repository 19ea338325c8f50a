"""One file a bag. The bags stay in their files unless they fit in memory easily."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._calls.workers import running_client
from .._data.constructors import deferred_bags
from .._data.measures import Measures, bag_measures, concatenate
from .bags import Bags, one_bag
from .columns import Indices, dense, fits_easily
from .formats import open_table
from .layout import Choice, Roles, choose_layout, find_roles, match_layout
from .paths import ids_of
from .request import Layout, Request
from .rows import is_plain, locate_points, no_measures, read_rows
from .study import Points
from .survey import Survey
from .table import Table, naming

_MOST_THREADS = 4  # more only wait for the disk, and each holds a file


@dataclass
class BagFiles:
    """Reads bag i when called. It is picklable, for Dask's workers."""

    paths: list[Path]
    layout: Layout
    request: Request
    asker: str  # whose columns every file must have

    def __call__(self, index: int) -> Any:
        return self.load(self.open(index))[0]

    def open(self, index: int) -> Choice:
        table = open_table(self.paths[index], self.request, self.layout.features)
        with naming(table):
            return match_layout(table, self.layout, self.request, self.asker)

    def load(self, choice: Choice) -> tuple[Any, Indices | None]:
        """The bag, as an array or as one measure, and the rows that it keeps if not all."""
        table = choice.numbers.table
        with naming(table):
            matrix = table.matrix(self.layout.features) if is_plain(self.layout) else None
            if matrix is not None and np.isfinite(matrix := dense(matrix)).all():
                return matrix, None
            rows = read_rows(one_bag(table), choice, is_new=False)
            return rows.measures, rows.kept_rows

    def first_pass(self, keep: bool, choice: Choice) -> tuple[Any, int]:
        """The bag if it is to be kept, and its size, which a header may be enough to tell."""
        table, bag, rows = choice.numbers.table, None, None
        if keep or self.layout.drop_gaps or not table.is_bag:
            bag, rows = self.load(choice)
        return bag if keep else None, len(table.rows if rows is None else rows)

    def locate(self) -> Iterator[dict[str, NDArray[Any]]]:
        for choice in map(self.open, range(len(self.paths))):
            kept = self.load(choice)[1] if self.layout.drop_gaps else None
            yield from locate_points(one_bag(choice.numbers.table), kept)


def read_files(
    paths: Sequence[Path], first: Table, sheet: Table | None, request: Request, model: Layout | None
) -> Points:
    """Without a model's layout, the `first` file decides the columns, and the others must agree."""
    roles = find_roles(first, sheet, request)
    layout, left_out = _choose(first, roles, request) if model is None else (model, {})
    asker = "the model's columns" if model else f"the columns of {first.name}"
    files = BagFiles(
        [p.absolute() for p in paths], layout, replace(request, sheet=None, show=None), asker
    )
    # A file's own columns of text or ids may hold its label, its patient or its batch.
    needed = [n for n in (*roles.names(), *layout.covariates) if not (sheet and sheet.matches(n))]
    needed += filter(first.matches, layout.keys)  # a model of a long table must not get several
    carried = dict.fromkeys([*left_out.get("text", []), *left_out.get("ids", [])], False)
    survey = Survey(first, request, carried | dict.fromkeys(needed, True), model is None, left_out)

    growth = len(first.rows) * len(layout.number_columns()) / paths[0].stat().st_size
    growth *= 4 if first.is_bag else 8
    eager = fits_easily(growth * sum(path.stat().st_size for path in paths))
    eager = eager and not (first.is_bag and running_client())  # workers read their own files
    choices = (survey.add(files.open(index)) for index in range(len(paths)))
    loaded, sizes = [], []
    for bag, size in _in_threads(partial(files.first_pass, eager), choices):
        loaded += [bag] if eager and size else []
        sizes.append(size)
        if request.show:
            request.show("reading files", len(sizes) / len(paths))
    summary, kept = survey.summary(layout), np.flatnonzero(sizes)

    files.paths = [files.paths[bag] for bag in kept]
    if not len(kept):
        measures = no_measures(layout)
    elif not eager:
        measures = deferred_bags(files, np.take(sizes, kept), layout.features, pool=layout.pool)
        summary.notes.append("the bags stay in their files, and are read when they are needed")
    elif all(isinstance(bag, np.ndarray) for bag in loaded):
        measures = bag_measures(loaded, pool=layout.pool)
    else:
        single = partial(bag_measures, pool=layout.pool)
        measures = concatenate(b if isinstance(b, Measures) else single([b]) for b in loaded)
    measures, bags = Measures(measures._core, layout.features), Bags(summary, ids_of(paths))
    return Points(
        measures, bags, layout, roles, survey.n_rows, left_out, kept, files.locate, len(paths)
    )


def _choose(first: Table, roles: Roles, request: Request) -> tuple[Layout, dict[str, list[str]]]:
    ignored = first.select(request.ignore, None)  # the rest may be in other files
    with naming(first):
        choice = choose_layout(one_bag(first), [], roles, replace(request, ignore=ignored))
        if choice.layout.errors:
            read_rows(one_bag(first), choice, is_new=True)  # which finds the bounds
    return replace(choice.layout, file_per_bag=True, fills_gaps=False), choice.left_out


def _in_threads(work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """`map`, a few items ahead. Unlike an executor's own, it does not hold them all."""
    threads = min(_core.build_info()["threads"], _MOST_THREADS)
    pending: deque[Future[Any]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(copy_context().run, work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
