"""The design of a study: which bags share a subject, and what else goes with the label."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .wording import fold

_SUBJECT = re.compile(
    r"([a-z]+[_ .-])??(patient|donor|subject|subj|participant|individual|person|volunteer|animal"
    r"|mouse|rat|pat|pt|case(?=.))[_ .-]?(id|no|nr|num|number|code|name|barcode|uid|#)?\.?"
    r"|pid|ptid|usubjid"
)
_ID = re.compile(r"(.*[_ .-])?(id|rowid|index|row)|#")
_NO_SUBJECT = re.compile(r"(is|has|n|num|per|in|out)[_ .-].*|(.*[_ .-])?(pt|pat|rat)")
_LEVEL = 0.01  # of the test that a column is independent of the label
_STRENGTH = 0.3  # Cramér's V; in a large table, weaker ties are significant and harmless
_BINS = 4
_MOST_BAGS = 5000


def names_a_subject(column: str) -> bool:
    """`patient`, `Donor ID` and `subject_nr` do; `patient_age` does not."""
    name = fold(column)
    return bool(_SUBJECT.fullmatch(name)) and not _NO_SUBJECT.fullmatch(name)


def names_an_id(column: str) -> bool:
    return bool(_ID.fullmatch(fold(column))) or names_a_subject(column)


def tracks(column: NDArray[Any], y: NDArray[Any], groups: NDArray[Any] | None) -> bool:
    """Whether a column, which may have gaps, tells much of the label: a chi-square test."""
    from scipy.special import chdtrc

    step = 1 + len(y) // _MOST_BAGS
    column, y, groups = column[::step], y[::step], None if groups is None else groups[::step]
    known = (column == column) & np.not_equal(column, np.array(None))
    if known.sum() < 2:
        return False
    cells = np.column_stack([_binned(column[known]), _binned(y[known])])
    if groups is not None:  # one subject's samples are not so many witnesses
        subjects = np.unique(groups[known].astype(str), return_inverse=True)[1]
        cells = np.unique(np.column_stack([cells, subjects]), axis=0)[:, :2]
    n, shape = len(cells), cells.max(axis=0) + 1
    if shape.min() < 2 or shape[0] > n / 2:
        return False
    counts = np.bincount(cells @ [shape[1], 1], minlength=shape.prod()).reshape(shape)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / n
    chi2, freedom = ((counts - expected) ** 2 / expected).sum(), (shape - 1).prod()
    strength = np.sqrt(max(chi2 - freedom, 0) / n / (shape.min() - 1))
    return bool(chdtrc(freedom, chi2) < _LEVEL and strength > _STRENGTH)


def _binned(values: NDArray[Any]) -> NDArray[np.intp]:
    """Codes of categories. Numbers that seldom repeat are cut at their quartiles."""
    distinct, codes = np.unique(values.astype(str), return_inverse=True)
    if len(distinct) > min(len(values) / 4, 50):
        try:
            numbers = distinct.astype(float)[codes]
        except ValueError:
            return codes
        if len(distinct) > _BINS:
            cuts = np.quantile(numbers, np.arange(1, _BINS) / _BINS)
            return np.unique(np.searchsorted(cuts, numbers), return_inverse=True)[1]
    return codes
