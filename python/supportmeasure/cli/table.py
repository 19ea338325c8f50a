"""A file's columns, whatever its format, and finding them by name."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .output import listing

Numbers = NDArray[np.float64]

_INVISIBLE = re.compile("[\0\u00ad\u200b\u200e\u200f\u2060\ufeff]")


class Column(Protocol):
    def numbers(self, decimal: str) -> Numbers:
        """The cells that are plain numbers with this decimal mark; NaN for all others."""

    def text(self) -> NDArray[np.object_]:
        """The cells as they are written; "" for empty ones."""


@dataclass
class ArrayColumn:
    """Numbers, or text, that a reader has already told apart."""

    values: NDArray[Any]

    def numbers(self, decimal: str) -> Numbers:
        if self.values.dtype.kind == "U":
            return np.full(len(self.values), np.nan)
        return self.values.astype(np.float64)

    def text(self) -> NDArray[np.object_]:
        cells = self.values.tolist()
        if self.values.dtype.kind == "f":
            cells = ["" if cell != cell else repr(cell).removesuffix(".0") for cell in cells]
        return np.array([str(cell) for cell in cells], dtype=object)


@dataclass
class Table:
    columns: dict[str, Column]
    rows: NDArray[np.int64]  # each row's number in the file, for messages
    row_word: str = "row"
    separator: str | None = None
    bag: str | None = None  # ARFF and LIBSVM files name these two themselves
    label: str | None = None
    sparse: bool = False  # an absent feature is zero
    unnamed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def place(self, index: int, name: str) -> str:
        return f"{self.row_word} {self.rows[index]}, column {name!r}"

    def matches(self, name: str) -> list[str]:
        """The column of exactly this name, or else those that differ in case or spacing."""
        if tidy(name) in self.columns:
            return [tidy(name)]
        return [column for column in self.columns if fold_name(column) == fold_name(name)]

    def find(self, name: str, asker: str, remedy: str = "") -> str:
        found = self.matches(name)
        if len(found) == 1:
            return found[0]
        if found:
            raise ValueError(f"{asker}: {name!r} could be {listing(found)}; spell it exactly")
        close = get_close_matches(name, self.columns, n=1)
        hint = f" (is it {close[0]!r}?)" if close else ""
        raise ValueError(
            f"{asker}: no column {name!r}{hint}; the columns are {listing(map(repr, self.columns))}"
            f". {remedy}If those are not the names, give --header-row or --separator"
        )

    def select(self, patterns: Iterable[str], asker: str) -> list[str]:
        """The columns that names, comma-separated names or wildcards stand for."""
        chosen = []
        for entry in patterns:
            for pattern in [entry] if self.matches(entry) else entry.split(","):
                wild = [name for name in self.columns if fnmatchcase(fold(name), fold(pattern))]
                chosen += (
                    wild if wild and not self.matches(pattern) else [self.find(pattern, asker)]
                )
        return list(dict.fromkeys(chosen))


def tidy(text: str) -> str:
    """Without differences that nobody can see: stray spaces, padding, split accents."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def fold_name(name: str) -> str:
    """A column's name, such that `Flux err` is `flux_err`."""
    return fold(name).replace(" ", "_")
