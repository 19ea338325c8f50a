"""Is it real? Cross-validated scores, beside baselines and beside shuffled labels."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import indexable

from .._calls.options import integer, seed
from .._data.measures import Measures
from .._estimators.machine import Machine
from .answers import Answers, out_of_fold
from .baselines import baselines, constant
from .findings import Findings
from .folds import Fold, length, measures_in, units_of
from .loop import Loop, group_params, takes_widths_from_fold
from .permutations import permuted
from .study import Study, innermost, task_of
from .summaries import Summaries, summarise

# Permutations run in batches of about this many measures in all, which bounds their memory.
_MEASURES_A_BATCH = 400_000


@dataclass(repr=False, eq=False)
class Evaluation(Findings):
    """The result of `evaluate`. Printing it gives a table.

    Attributes
    ----------
    scores : dict of dicts of float
        By predictor, then by score.
    intervals : dict of dicts of (low, high)
        95% intervals, under the same keys.
    predictions : ndarray of shape (n,)
        Each from the fold that held the measure out, as are the next two.
    probabilities : ndarray of shape (n, classes), or None
        In the order of `classes`.
    decisions : ndarray or None
        A column for each class, or for a one-class model how unusual each measure is.
    folds : ndarray of shape (n,)
        The fold that held each measure out.
    p_value : float or None
    notes : list of str
    """

    _model: Any = None
    _study: Any = None
    _measures: Measures | None = None
    _summaries: Summaries | None = None

    def to_html(
        self,
        path: str | os.PathLike[str],
        *,
        read: Mapping[str, str] | Iterable[tuple[str, str]] = (),
        model: Any = None,
        title: str | None = None,
    ) -> None:
        """Write one self-contained page for a colleague. Needs ``supportmeasure[plot]``.

        Parameters
        ----------
        path : str or path
        read : pairs of a heading and a text, optional
            What was read and decided before the evaluation.
        model : fitted estimator, optional
            The evaluated model, trained on the same measures, for what drives its decisions.
            By default it is trained here, if it has anything to say about that.
        title : str, optional
        """
        from .._report.page import page

        lines = list(read.items() if isinstance(read, Mapping) else read)
        fitted = self._trained() if model is None else model
        text = page(self, fitted, self._measures, self._summaries, lines, title)
        Path(path).write_bytes(text.encode(errors="replace"))

    def _repr_html_(self) -> str | None:
        try:
            from .._report.page import summary
        except ImportError:
            return None
        return summary(self)

    def _trained(self) -> Any:
        final, study = innermost(self._model), self._study
        if not (hasattr(final, "populations") or hasattr(type(final), "reasons")):
            return None
        loop = _loop(study, self._model, study.X, verbose=False)
        rows = np.arange(len(self.units))
        rows = rows[study.y == 1] if self.task == "anomalies" and study.y is not None else rows
        return loop.fitted(self._model, Fold(rows, rows[:0]))


def evaluate(
    model: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    cv: Any = 5,
    permutations: int = 0,
    random_state: Any = None,
    verbose: bool | None = None,
) -> Evaluation:
    """Cross-validate a model, beside baselines in the same folds.

    Parameters
    ----------
    model : estimator
        A classifier, regressor, ranker or one-class model, alone or in a pipeline or search. It
        is cloned, and stays as it is.
    X : measures
    y : array-like of shape (n,)
        For a one-class model None, or 1 for normal measures and -1 for known anomalies.
    groups : array-like of shape (n,), optional
        Measures that belong together, such as one patient's; by default ``X.groups``.
    cv : int, splitter or list of folds, default=5
        A number gives shuffled folds that keep each group together, and equal measures.
    permutations : int, default=0
        How often to repeat it all with shuffled labels, for `p_value`.
    random_state : int, optional
        For the folds, the permutations and the trees. None is a fixed seed.
    verbose : bool, optional
        Show progress; by default on a terminal.

    Returns
    -------
    Evaluation
    """
    if integer("permutations", permutations) < 0:
        raise ValueError(f"permutations must be 0 or more, not {permutations}")
    verbose = sys.stderr is not None and sys.stderr.isatty() if verbose is None else verbose
    task, model = task_of(model), _with(model, decision_function_shape="ovr")
    X = rows = indexable(X)[0]
    if getattr(model, "group_column", None) is not None:
        rows, own = model._split(X, None)
    else:
        own = X.groups if isinstance(X, Measures) else None
    groups, measures = own if groups is None else groups, measures_in(model, rows)
    units = units_of(length(X), measures, groups)
    study = Study(task, X, y, groups, units, cv, seed(random_state) % 2**32)
    if permutations and study.y is None:
        raise ValueError("permutations need labels to shuffle; mark known anomalies with -1 in y")

    answers = _answers(study, model, X, verbose)
    result = _evaluation(study, model, measures, answers)
    result._summaries = None if measures is None else summarise(measures, verbose)
    for name, found in _rivals(result, verbose):
        _record(result, name, found, study.chances(found))
    if permutations:
        shuffled = np.array(list(_shuffled_merits(study, model, permutations, verbose)))
        gains = (shuffled - study.merit(answers, study.y)) * (-1 if task == "regression" else 1)
        as_good = int((gains >= -1e-12 * np.abs(shuffled)).sum())
        result.p_value, result.permutation_scores = (1 + as_good) / (1 + permutations), shuffled
    return result


def _with(model: Any, **settings: Any) -> Any:
    """A clone with these settings, wherever inside it they occur."""
    names = {key: key.split("__")[-1] for key in model.get_params()}
    changed = {key: settings[name] for key, name in names.items() if name in settings}
    return clone(model).set_params(**changed)


def _loop(study: Study, model: Any, X: Any, verbose: bool, title: str = "Folds") -> Loop:
    # A one-class model must not take its scales from the measures that it is to judge.
    share = study.task != "anomalies" and not takes_widths_from_fold(model, {})
    y = None if study.task == "anomalies" else study.y
    return Loop(X, y, group_params(model, study.groups), share, verbose=verbose, title=title)


def _answers(study: Study, model: Any, X: Any, verbose: bool, title: str = "Folds") -> Answers:
    loop = _loop(study, model, X, verbose, title)
    return out_of_fold(loop, study.task, model, study.classes, [study.folds])[0]


def _evaluation(study: Study, model: Any, X: Measures | None, answers: Answers) -> Evaluation:
    folds = np.empty_like(study.units)
    for f, fold in enumerate(study.folds):
        folds[fold.test] = f
    is_ours, is_bags = isinstance(innermost(model), Machine), X is not None and X.sizes.max() > 1
    titles = {
        "model": "support measure machine" if is_ours else "the model",
        "means": "same machine on bag means" if is_bags else "same machine without errors",
        "trees": "trees on summaries" if is_bags else "trees",
    }
    result = Evaluation(
        study.task, study.y, study.classes, study.units, folds,
        answers.predictions, answers.scores, study.chances(answers), titles,
        notes=study.notes, _model=model, _study=study, _measures=X,
        own_probabilities=answers.probabilities is not None,
    )  # fmt: skip
    _record(result, "model", answers, result.probabilities)
    return result


def _record(result: Evaluation, name: str, answers: Answers, chances: Any) -> None:
    scores = result._study.scores(answers, chances)
    result.scores[name] = {key: score.value for key, score in scores.items()}
    result.intervals[name] = {key: (score.low, score.high) for key, score in scores.items()}


def _rivals(result: Evaluation, verbose: bool) -> Iterator[tuple[str, Answers]]:
    study, X, summaries = result._study, result._measures, result._summaries
    if X is not None and summaries is not None:
        for name, rival, data in baselines(study.task, result._model, X, summaries, study.seed):
            try:
                yield name, _answers(study, rival, data, verbose, result.title(name))
            except (ValueError, TypeError) as error:
                result.notes.append(f"the baseline {name!r} could not be fitted: {error}")
    if study.task != "anomalies":
        found = _answers(study, constant(study.task), np.zeros((len(study.units), 1)), False)
        # The classes' shares differ a little between folds, which must not count as a ranking.
        yield "constant", found._replace(scores=None if found.scores is None else 0 * found.scores)


def _shuffled_merits(study: Study, model: Any, count: int, verbose: bool) -> Iterator[float]:
    """Each permutation gets folds stratified for its own labels, as the real ones had."""
    if isinstance(model, Machine):
        model = _with(model, probability=False)  # the merit needs decisions alone
    loop, rng = (
        _loop(study, model, study.X, verbose, "Permutations"),
        np.random.default_rng(study.seed),
    )
    batch = max(10, _MEASURES_A_BATCH // len(study.units))
    for done in range(0, count, batch):
        targets = [permuted(study.y, study.units, rng) for _ in range(min(batch, count - done))]
        rounds = [[fold._replace(y=y) for fold in study.folds_for(y)] for y in targets]
        answers = out_of_fold(loop, study.task, model, study.classes, rounds)
        yield from map(study.merit, answers, targets)
