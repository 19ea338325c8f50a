"""The error that names a measure."""

from __future__ import annotations


class MeasureError(ValueError):
    """Bad input in one measure.

    Attributes
    ----------
    index : int
        The measure's position.
    cause : str
        What is wrong with it, and the remedy.
    """

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(index, cause)
        self.index = index
        self.cause = cause

    def __str__(self) -> str:
        return f"measure {self.index}: {self.cause}"
