"""Why a one-class model finds a measure unusual. The command uses this without scikit-learn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from . import _core


@dataclass(frozen=True)
class Reason:
    """What departs most from the training measures.

    Attributes
    ----------
    feature : int
        Its index; for a population, that of the feature which most sets it apart. Covariates
        are numbered after the features.
    text : str
        The feature or population by name, and how it differs, in the data's units.
    """

    feature: int
    text: str

    def __str__(self) -> str:
        return self.text


def reasons(model: _core.Model, measures: _core.Measures, run: Any) -> list[Reason]:
    """Return one reason for each measure."""
    return [Reason(feature, text) for feature, text in model.reasons(measures, run)]
