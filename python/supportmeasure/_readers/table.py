"""A source's columns, whatever its format, and finding them by name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from .columns import BlockColumn, Column, Indices
from .wording import fold, fold_name, listing, option, tidy


@dataclass
class Table:
    columns: dict[str, Column]
    rows: Any  # each row's number in the source, for messages
    row_name: str = "row {}"
    name: str = ""
    separator: str | None = None
    bag: str | None = None  # ARFF and LIBSVM files name these two themselves
    label: str | None = None
    instances: Indices | None = None  # each row's bag, even where ids repeat
    declares_task: bool = False  # by the label's kind
    is_bag: bool = False  # the format holds one bag a file
    sparse: bool = False  # an absent feature is zero
    numbered: bool = False  # columns have no names but their numbers
    unnamed: list[str] = field(default_factory=list)
    parts: dict[str, list[str]] = field(default_factory=dict)  # a list's items, a category's flags
    aside: dict[str, str] = field(default_factory=dict)  # no features by default, and why
    aliases: dict[str, str] = field(default_factory=dict)
    spillover: str | None = None
    coordinates: Callable[[], NDArray[Any]] | None = None
    show: Callable[[str, float], None] | None = None  # draws the progress
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def place(self, index: int, name: str) -> str:
        return f"{self.row_name.format(self.rows[index])}, column {name!r}"

    def add_parts(self, name: str, parts: Mapping[str, Column]) -> None:
        """Make these columns stand for the column `name` among the features."""
        if taken := [part for part in parts if part in self.columns]:
            raise ValueError(f"column {taken[0]!r} is named like a part of {name!r}; rename it")
        self.parts[name] = list(parts)
        self.columns |= parts

    def add_items(self, name: str, items: Iterable[Column]) -> None:
        self.add_parts(name, {f"{name}[{index}]": item for index, item in enumerate(items)})

    def matrix(self, names: Sequence[str]) -> Any:
        """These columns, dense or sparse, if they all belong to the source's matrix."""
        blocks = [column for name in names if isinstance(column := self.columns[name], BlockColumn)]
        return blocks[0].take([c.place for c in blocks]) if len(blocks) == len(names) else None

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        folded: dict[str, list[str]] = {}
        for name in self.columns:
            folded.setdefault(fold_name(name), []).append(name)
        return {fold_name(alias): [name] for alias, name in self.aliases.items()} | folded

    def matches(self, name: str) -> list[str]:
        """The column of exactly this name, or else those that differ in case or spacing."""
        if name in self.columns or (name := tidy(name)) in self.columns:
            return [name]
        return self._folded.get(fold_name(name), [])

    def find(self, name: str, asker: str, remedy: str = "") -> str:
        found = self.matches(name)
        if len(found) == 1:
            return found[0]
        if found:
            raise ValueError(f"{asker}: {name!r} could be {listing(found)}; spell it exactly")
        close = get_close_matches(name, self.columns, n=1)
        hint = f" (is it {close[0]!r}?)" if close else ""
        if self.separator:
            flags = f"{option('header_row')} or {option('separator')}"
            remedy += f"If those are not the names, give {flags}"
        raise ValueError(
            f"{asker}: no column {name!r}{hint}; the columns are "
            f"{listing(map(repr, self.columns))}. {remedy}".rstrip(". ")
        )

    def select(self, patterns: Iterable[str], asker: str | None) -> list[str]:
        """The columns for names, comma-separated names or wildcards. An `asker` needs them all."""
        chosen = []
        for entry in patterns:
            for pattern in [entry] if self.matches(entry) else entry.split(","):
                found = self.matches(pattern)
                wild = found or [c for c in self.columns if fnmatchcase(fold(c), fold(pattern))]
                chosen += [self.find(pattern, asker)] if asker and (found or not wild) else wild
        return list(dict.fromkeys(chosen))


@contextmanager
def naming(table: Table) -> Iterator[None]:
    """Among many files, a fault must say in which it is."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{table.name}: {error}") from None


def named(names: Sequence[str], columns: Iterable[Column]) -> dict[str, Column]:
    """Columns under their names, none of which may hide another."""
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"it names two columns {twice[0]!r}; rename one")
    return dict(zip(names, columns, strict=True))


def tidied(names: Sequence[str]) -> list[str]:
    """Tidy names, unless that would make two of them one."""
    clean = {name: tidy(name) for name in names}
    counts = Counter(clean.values())
    return [clean[name] if counts[clean[name]] == 1 else name for name in names]
