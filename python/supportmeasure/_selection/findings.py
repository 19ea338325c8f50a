"""What an evaluation found, and its table in words."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from .._data.arrays import Floats, Integers

# Each score's heading and format.
_SCORES = {
    "accuracy": ("accuracy", ".1%"),
    "balanced_accuracy": ("balanced accuracy", ".1%"),
    "auc": ("AUC", ".3f"),
    "log_loss": ("log loss", ".3f"),
    "mae": ("mean absolute error", ".4g"),
    "r2": ("R^2", ".3f"),
    "rank_correlation": ("rank correlation", ".3f"),
    "flagged": ("held-out data flagged", ".1%"),
    "caught": ("anomalies caught", ".1%"),
}
_CONSTANTS = {"classification": "always the commonest class", "regression": "always the median"}


@dataclass(repr=False, eq=False)
class Findings:
    task: str
    y: Any
    classes: Any
    units: Integers
    folds: Integers
    predictions: NDArray[Any]
    decisions: Any
    probabilities: Any
    titles: dict[str, str]
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    intervals: dict[str, dict[str, tuple[float, float]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    own_probabilities: bool = False
    p_value: float | None = None
    permutation_scores: Floats | None = None

    def title(self, name: str) -> str:
        """A predictor as a table names it."""
        if name == "constant":
            return _CONSTANTS.get(self.task, "no preference")
        return self.titles.get(name, name)

    @property
    def tested_score(self) -> str:
        """The score by which permutations and baselines are judged."""
        return "auc" if "auc" in self.scores["model"] else next(iter(self.scores["model"]))

    def heading(self, score: str) -> str:
        return _SCORES[score][0]

    def figure(self, name: str, score: str) -> str:
        return format(self.scores[name][score], _SCORES[score][1])

    def interval(self, name: str, score: str) -> str:
        return " to ".join(format(end, _SCORES[score][1]) for end in self.intervals[name][score])

    def __repr__(self) -> str:
        return str(self)

    def __str__(self) -> str:
        first, *rest = self.scores["model"]
        rows = [["", self.heading(first), "95% interval", *map(self.heading, rest)]]
        for name in self.scores:
            lead = [self.title(name), self.figure(name, first), self.interval(name, first)]
            rows.append(lead + [self.figure(name, score) for score in rest])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "   ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
            for name, *cells in rows
        ]
        if self.permutation_scores is not None:
            lines.append(f"p = {self.p_value:.3g} in {len(self.permutation_scores):,} permutations")
        return "\n".join(lines + [f"note: {note}" for note in self.notes])
