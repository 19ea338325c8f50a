"""What `read` returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from numpy.typing import NDArray

from .._data.measures import Measures
from .bags import Bags
from .columns import Indices
from .labels import Labels, as_numbers
from .layout import Roles
from .request import Layout

Facts = list[tuple[str, str]]


@dataclass
class Points:
    """What a table or a folder gives, before a sheet is joined."""

    measures: Measures
    bags: Bags  # all of them, also those that lost every row
    layout: Layout
    roles: Roles
    n_rows: int
    left_out: dict[str, list[str]]
    kept: Indices | None  # the bags that have a measure
    locate: Callable[[], Iterator[dict[str, NDArray[Any]]]]  # each measure's points in the source
    n_files: int = 0  # that hold one bag each

    @property
    def has_bags(self) -> bool:
        return self.n_files > 0 or self.bags.codes is not None


@dataclass(repr=False)
class Study:
    """Unpacks as ``X, y``. Printed, it says what was read and decided.

    Attributes
    ----------
    X : Measures
    y : ndarray of shape (n,), or None without a label
    task : {"classification", "regression", "anomalies"}
    facts : list of (heading, text)
        What is printed.
    notes : dict
        For ``save(model, path, notes=...)``, so that the model reads new files alike.
    """

    X: Measures
    labels: Labels
    points: Points
    id_name: str
    group: str | None = None
    facts: Facts = field(default_factory=list)

    @property
    def y(self) -> NDArray[Any] | None:
        return None if self.labels.values is None else as_numbers(self.labels.values)

    @property
    def task(self) -> str:
        return self.labels.task

    @property
    def notes(self) -> dict[str, Any]:
        return {"task": self.task, "layout": asdict(self.points.layout)}

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y))

    def __getitem__(self, index: int) -> Any:
        return tuple(self)[index]

    def __len__(self) -> int:
        return 2

    def __repr__(self) -> str:
        return "\n".join(f"{heading:<11}{text}" for heading, text in self.facts)
