"""What the user asked for, and what was decided."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

FORMATS = (
    "csv",
    "parquet",
    "arff",
    "libsvm",
    "fcs",
    "h5ad",
    "h5",
    "npy",
    "fits",
    "votable",
    "ecsv",
)
TASKS = ("classification", "regression", "anomalies")


@dataclass
class Request:
    """The arguments of `read`, which describes them."""

    sheet: Any = None
    by: list[str] = field(default_factory=list)
    label: str | None = None
    group: str | bool | None = None
    covariates: list[str] = field(default_factory=list)
    features: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    std: Any = None
    weight: str | None = None
    pool: str = "mean"
    id: str | None = None
    task: str | None = None
    spelling: str | None = None
    compensate: Any = None
    layer: str | None = None
    format: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    encoding: str = "utf-8-sig"
    missing: list[str] = field(default_factory=list)
    drop_gaps: bool = False
    verbose: bool = False
    show: Callable[[str, float], None] | None = None  # draws the progress, if `verbose`
    folds: int = 5  # a default group must leave enough groups for so many
    keeps_numbers: bool = False  # every column of numbers is a feature, even ids and times

    def columns(self) -> list[str]:
        """All the names given, which tell a text file's header from its title."""
        roles = [self.label, self.group, self.weight, self.id]
        named = [name for name in roles if isinstance(name, str)]
        return [*self.by, *named, *self.covariates, *self.features, *self.ignore]


@dataclass
class Layout:
    """What each column is for. A model keeps this in its notes, and so reads new files alike."""

    features: list[str]
    errors: dict[str, list[str]] = field(default_factory=dict)
    bounds: list[str] = field(default_factory=list)  # features whose pair of errors encloses them
    covariates: dict[str, str] = field(default_factory=dict)  # each is "numbers" or "category"
    bag: str | list[str] | None = None
    file_per_bag: bool = False
    id: str | None = None
    weight: str | None = None
    pool: str = "mean"
    missing: list[str] = field(default_factory=list)
    separator: str | None = None
    decimal: str | None = None  # as given; it holds for files with that separator
    decimal_shown: str | None = None  # likewise, but from the cells
    header_row: int | None = None  # 0 if there was no header
    width: int | None = None  # the number of columns, where they go by number
    layer: str | None = None
    compensate: Any = None  # as given: True, False or a matrix
    spillover: str | None = None  # what the FCS files had
    drop_gaps: bool = False
    fills_gaps: bool = False
    log_scales: dict[str, float] = field(default_factory=dict)  # empty: the model holds them

    @property
    def keys(self) -> list[str]:
        return [self.bag] if isinstance(self.bag, str) else self.bag or []

    def number_columns(self) -> list[str]:
        return [*self.features, *chain(*self.errors.values()), *filter(None, [self.weight])]
