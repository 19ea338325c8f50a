"""Checking that the files of a study agree, and gathering what each says of its bag."""

from __future__ import annotations

import numpy as np

from .bags import one_bag
from .columns import ArrayColumn, BlockColumn
from .layout import Choice
from .request import Layout, Request
from .table import Table, naming
from .wording import listing, option

_MOST_NOTES = 5


class Survey:
    """`carried` names the columns to take one value a file from, and says which must have one."""

    def __init__(
        self,
        first: Table,
        request: Request,
        carried: dict[str, bool],
        is_new: bool,
        left_out: dict[str, list[str]],
    ) -> None:
        self.n_rows = 0
        self._first, self._request, self._carried, self._is_new = first, request, carried, is_new
        self._known = set(first.columns) - set(left_out.get("empty", []))
        self._never_ignored = set(request.ignore)
        self._cells: dict[str, list[str]] = {name: [] for name in carried}
        self._spillovers: dict[str | None, list[str]] = {}
        self._remarks: list[tuple[str, list[str], list[str]]] = []

    def add(self, choice: Choice) -> Choice:
        table = choice.numbers.table
        self._never_ignored -= {name for name in self._never_ignored if table.select([name], None)}
        if self._is_new and not self._request.features:
            self._refuse_other_columns(choice)
        for name, is_needed in self._carried.items():
            values = None
            if is_needed or table.matches(name):
                with naming(table):
                    column = table.find(name, f"without a {option('sheet')} that holds it")
                    values = one_bag(table).names_or_gaps(column, "value" if is_needed else None)
            self._cells[name].append("" if values is None else values[0] or "")
        self.n_rows += len(table.rows)
        self._spillovers.setdefault(table.spillover, []).append(table.name)
        self._remarks.append((table.name, table.notes, table.warnings))
        return choice

    def summary(self, layout: Layout) -> Table:
        """One row a file."""
        self._first.select(self._never_ignored, option("ignore"))
        summary = Table({}, [name for name, *_ in self._remarks], "{}")
        summary.columns |= {n: ArrayColumn(np.array(c, object)) for n, c in self._cells.items()}
        notes = {note: name for name, notes, _ in reversed(self._remarks) for note in notes}
        summary.notes = [f"{note} (as in {name})" for note, name in notes.items()][-_MOST_NOTES:]
        summary.warnings = [f"{name}: {each}" for name, _, texts in self._remarks for each in texts]
        summary.spillover = self._settle_spillover(layout)
        return summary

    def _refuse_other_columns(self, choice: Choice) -> None:
        """A channel that the first file lacks would otherwise be dropped in silence."""
        table, first = choice.numbers.table, self._first
        extra = [name for name in table.columns if name not in self._known]
        ignored = table.select(self._request.ignore, None) if extra else []
        for name in extra:
            if name in table.aside or name in ignored or self._known & set(first.matches(name)):
                continue
            if (
                isinstance(table.columns[name], BlockColumn)
                or choice.numbers.kind(name) == "numbers"
            ):
                raise ValueError(
                    f"{first.name} lacks {name!r}, which {table.name} has; "
                    f"leave it out with {option('ignore')}"
                )

    def _settle_spillover(self, layout: Layout) -> str | None:
        """Compensated and raw samples differ in a way that a model would learn."""
        states = {layout.spillover: ["the files that the model was trained on"]} | self._spillovers
        if self._request.compensate is None and "own" in states and "none" in states:
            raise ValueError(
                f"a spillover matrix is in {listing(states['own'], 3)}, but none is in "
                f"{listing(states['none'], 3)}; give {option('compensate', False)} to apply none, "
                f"{option('compensate', True)} to apply those there are, or one matrix for all"
            )
        return next((s for s in ("own", "applied", "none") if s in self._spillovers), None)
