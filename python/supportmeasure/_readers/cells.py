"""From what a cell says to the number that it means."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from .columns import Numbers
from .table import Table
from .wording import option

MISSING_NAMES = frozenset({"", "?", "na", "n/a", "#n/a", "nan"})
MISSING_NUMBERS = MISSING_NAMES | {"null", "none"}
TRUTH = {"false": 0.0, "true": 1.0}

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_LOOSE = re.compile(r"[-+(<>~]? ?[$€£]?[.,]?\d[\d.,' ]*(e[+-]?\d+)? ?[-)%$€£]?")
_DATE = re.compile(r"\d\d?\.\d\d?\.\d{2,4}|\d{4}\.\d\d?\.\d\d?")
# 1,5 and 0,125 can only be decimals, whereas 1,234 may be a thousand and more.
_DECIMAL_COMMA = re.compile(r"[+-]?(?![1-9]\d{0,2},\d{3}\Z)\d*,\d+(e[+-]?\d+)?")
_ANY_COMMA = re.compile(r"[+-]?\d*,\d+(e[+-]?\d+)?")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.' ]\d{3})+(,\d*)?"),
}


def _canonical(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower().replace("\u2212", "-")


def looks_numeric(cell: str) -> bool:
    """Whether a person would call this a number, however it is written."""
    text = _canonical(cell)
    return bool(_LOOSE.fullmatch(text)) and not _DATE.fullmatch(text)


class NumberReader:
    """Reads a table's columns as numbers, with one decimal mark for all of them.

    `shown` is the mark that the cells show to be decimal. It starts as `expected`, the one shown in
    training, so that a new table with nothing but 1,234 or 1.234 is not refused.
    """

    def __init__(
        self,
        table: Table,
        names: Sequence[str],
        decimal: str | None,
        missing: Sequence[str],
        expected: str | None = None,
    ) -> None:
        self.table, self.decimal, self.shown = table, decimal or ".", expected
        self._mark_is_given = decimal is not None
        self._missing = {_canonical(marker) for marker in missing}
        self._split_columns: dict[str, tuple[Numbers, NDArray[np.intp], list[str]]] = {}
        written = [name for name in names if table.columns[name].kind is None]
        for done, name in enumerate(written):
            if table.show:
                table.show("converting", done / len(written))
            self._split(name)
        others = (cell for name in written for cell in dict.fromkeys(self._split(name)[2]))
        comma = _ANY_COMMA if expected == "," else _DECIMAL_COMMA
        if decimal is None and any(comma.fullmatch(_canonical(cell)) for cell in others):
            self.decimal = self.shown = ","
            self._split_columns.clear()
        elif decimal is None and table.separator == ";" and expected != ".":
            self._refuse_doubtful_points(written)

    def kind(self, name: str) -> str:
        """ "numbers" if even one cell looks like one, so that a typo cannot hide a feature."""
        if (declared := self.table.columns[name].kind) in ("category", "text"):
            return "text"
        values, _, others = self._split(name)
        if not np.isnan(values[0]) or not np.isnan(values).all():
            return "numbers"
        words = set() if declared else {_canonical(cell) for cell in set(others)}
        if not (words := words - MISSING_NUMBERS - self._missing):
            return "empty"
        return "numbers" if words <= set(TRUTH) or any(map(looks_numeric, words)) else "text"

    def read(self, name: str, remedy: str = "", gaps: bool = True) -> Numbers:
        """The column, with NaN for gaps; `gaps=False` switches the user's markers off."""
        values, positions, others = self._split(name)
        del self._split_columns[name]
        markers = self._missing if gaps else set()
        meanings = {cell: self._meaning(_canonical(cell), markers) for cell in set(others)}
        if None in meanings.values():
            at = next(index for index, cell in enumerate(others) if meanings[cell] is None)
            place = self.table.place(positions[at], name)
            raise ValueError(f"{place}: {self._complaint(others[at])}{remedy}")
        if others:
            values = values.copy()
            values[positions] = [meanings[cell] for cell in others]
        for marker in markers:
            with suppress(ValueError), np.errstate(over="ignore"):
                number = float(marker.replace(",", "."))
                # Single precision holds -99.9 as -99.90000153.
                marked = (values == number) | (values == np.float32(number))
                values = np.where(marked, np.nan, values)
        return values

    def provide(self, name: str, values: Numbers) -> None:
        """Take a column of numbers that has been read along with others."""
        self._split_columns[name] = values, np.flatnonzero([]), []

    def plain(self, name: str) -> Numbers:
        """The cells that are plain numbers, and NaN for all others."""
        return self._split(name)[0]

    def _refuse_doubtful_points(self, names: Sequence[str]) -> None:
        """Those who separate cells with semicolons often write 1.234 for a thousand and more."""
        doubt = None
        for name in names:
            for index, cell in enumerate(self.table.columns[name].text()):
                if "." in cell and _PLAIN.fullmatch(text := _canonical(cell)):
                    if not _GROUPED[","].fullmatch(text):
                        self.shown = "."
                        return
                    doubt = doubt or f"{self.table.place(index, name)}: {self._complaint(cell)}"
        if doubt:
            raise ValueError(doubt)

    def _split(self, name: str) -> tuple[Numbers, NDArray[np.intp], list[str]]:
        """The plain numbers, and the positions and text of all other cells."""
        if name not in self._split_columns:
            column = self.table.columns[name]
            values = column.numbers(self.decimal)
            positions = np.flatnonzero([] if column.kind == "numbers" else ~np.isfinite(values))
            others = column.text()[positions].tolist() if len(positions) else []
            self._split_columns[name] = values, positions, others
        return self._split_columns[name]

    def _meaning(self, cell: str, markers: set[str]) -> float | None:
        if cell in MISSING_NUMBERS or cell in markers:
            return np.nan
        if self._mark_is_given and _GROUPED[self.decimal].fullmatch(cell):
            cell = re.sub(f"[^-0-9{self.decimal}]", "", cell)
        if self.decimal == ",":
            cell = cell.translate(str.maketrans(",.", ".,"))
        if _PLAIN.fullmatch(cell) and np.isfinite(float(cell)):
            return float(cell)
        return TRUTH.get(cell)

    def _complaint(self, cell: str) -> str:
        text = _canonical(cell)
        if not self._mark_is_given and any(form.fullmatch(text) for form in _GROUPED.values()):
            return (
                f"{cell!r} may have thousands separators; give {option('decimal', ',')} if commas "
                f"are decimal, or {option('decimal', '.')} if points are"
            )
        if self.decimal == "," and _PLAIN.fullmatch(text):
            return f"{cell!r} has a decimal point among decimal commas; mend it"
        remedy = f"mend it, or give {option('missing')} if it marks a gap"
        return f"{cell!r} is not a finite number; {remedy}"
