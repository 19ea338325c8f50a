"""Model selection on shared Gram matrices."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._estimators.files import save
from .trials import Trials, shares_grams


def _best_has(name: str) -> Callable[[Any], bool]:
    return lambda search: (
        bool(search.refit) and hasattr(getattr(search, "best_estimator_", search.estimator), name)
    )


def _delegated(name: str) -> Any:
    def method(self: SearchCV, X: Any, **arguments: Any) -> Any:
        return getattr(self._best, name)(X, **arguments)

    method.__name__ = name
    method.__doc__ = f"Call `{name}` of the best estimator."
    return available_if(_best_has(name))(method)


@dataclass(repr=False, eq=False)
class SearchCV(MetaEstimatorMixin, BaseEstimator):
    """``GridSearchCV`` that computes each embedding Gram once.

    One Gram serves every level-2 setting, C, fold and pair of classes. Folds run in parallel, and
    each C starts from the solution of the last. Scaling and the kernel's ``"scale"`` rules use all
    measures, without their labels; with numbers and ``standardize=False`` the scores are
    ``GridSearchCV``'s. Other estimators, such as pipelines, are searched by ``GridSearchCV``.

    Parameters
    ----------
    estimator : estimator
    param_grid : dict or list of dicts, optional
        By default `gamma` and `level2_gamma` at 1/4, 1 and 4 times the estimator's own values,
        and `C` at 1/10, 1 and 10 times. Its own values are then kept unless a candidate beats
        them by two standard errors, since on small data a plain search loses to good defaults.
    cv, scoring, refit, return_train_score, error_score
        As in ``GridSearchCV``.
    n_jobs : int, optional
        Threads; by default the estimator's.
    verbose : bool, default=False
        Show progress.

    Attributes
    ----------
    cv_results_, best_params_, best_score_, best_index_, best_estimator_, n_splits_, scorer_
        As in ``GridSearchCV``.
    """

    estimator: Any
    param_grid: Any = None
    _: KW_ONLY
    cv: Any = 5
    scoring: Any = None
    refit: Any = True
    return_train_score: bool = False
    error_score: Any = np.nan
    n_jobs: int | None = None
    verbose: bool = False

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)

    def fit(
        self, X: Any, y: Any = None, *, groups: ArrayLike | None = None, **fit_params: Any
    ) -> SearchCV:
        """Score every candidate, then train the best on all of `X`.

        Parameters
        ----------
        X, y, **fit_params
            As in the estimator's `fit`.
        groups : array-like of shape (n,), optional
            For the splitter.
        """
        grid = None if self.param_grid is None else list(ParameterGrid(self.param_grid))
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        folds = list(splitter.split(X, y, groups))
        if shares_grams(self.estimator, grid, fit_params):
            trials = Trials(self.estimator, X, y, folds, self.scoring, fit_params)
            results = trials.run(
                grid, self.return_train_score, self.error_score, self.n_jobs, self.verbose
            )
            self.scorer_ = trials.scorer
        else:
            results = self._search_plainly(X, y, folds, fit_params)
        self.multimetric_ = "mean_test_score" not in results
        self.cv_results_, self.n_splits_ = results, len(folds)
        if self.multimetric_ and self.refit is False:
            return self
        if callable(self.refit):
            self.best_index_ = self.refit(results)
        else:
            metric = self.refit if self.multimetric_ else "score"
            if f"mean_test_{metric}" not in results:
                raise ValueError("with several scores, refit must name one of them or be False")
            scores = np.array([results[f"split{f}_test_{metric}"] for f in range(len(folds))])
            best = results[f"rank_test_{metric}"].argmin()
            self.best_index_ = int(_clearly_best(scores, folds) if grid is None else best)
            self.best_score_ = float(results[f"mean_test_{metric}"][self.best_index_])
        self.best_params_ = results["params"][self.best_index_]
        if self.refit:
            start = time.perf_counter()
            chosen = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
            self.best_estimator_ = chosen.fit(X, y, **fit_params)
            self.refit_time_ = time.perf_counter() - start
        return self

    def _search_plainly(self, X: Any, y: Any, folds: Any, fit_params: Any) -> dict[str, Any]:
        if self.param_grid is None:
            raise ValueError(
                "the default grid is for SMM, FlexSVM, SMMRegressor, OneClassSMM and SMMRanker on "
                "measures; give param_grid, or put SearchCV last in the pipeline"
            )
        if getattr(self.estimator, "group_column", "") is None:
            raise ValueError("folds cannot pass groups to the estimator; give it group_column=")
        shared = ("scoring", "return_train_score", "error_score", "n_jobs", "verbose")
        search = GridSearchCV(self.estimator, self.param_grid, cv=folds, refit=False)
        search.set_params(**{name: getattr(self, name) for name in shared}).fit(X, y, **fit_params)
        self.scorer_ = search.scorer_
        return search.cv_results_

    @property
    def _best(self) -> Any:
        check_is_fitted(
            self, "best_estimator_", msg="%(name)s has no best estimator; call fit, with refit=True"
        )
        return self.best_estimator_

    @property
    def classes_(self) -> Any:
        return self._best.classes_

    @property
    def n_features_in_(self) -> int:
        return self._best.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self._best.feature_names_in_

    predict = _delegated("predict")
    decision_function = _delegated("decision_function")
    predict_proba = _delegated("predict_proba")
    predict_log_proba = _delegated("predict_log_proba")
    score_samples = _delegated("score_samples")
    transform = _delegated("transform")

    def score(self, X: Any, y: Any = None) -> float:
        """Score the best estimator by `scoring`."""
        best, scorer = self._best, self.scorer_
        score = (scorer[self.refit] if isinstance(scorer, dict) else scorer)(best, X, y)
        return float(score[self.refit] if isinstance(score, dict) else score)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the best estimator to a file that `supportmeasure.load` reads."""
        save(self._best, path)


def _clearly_best(scores: Any, folds: Any) -> int:
    """The best candidate that beats the middle one by two standard errors, or else that one.

    Folds overlap, so the variance has Nadeau and Bengio's correction.
    """
    default = scores.shape[1] // 2
    if len(folds) < 2:
        return default
    gains = scores - scores[:, [default]]
    overlap = np.mean([len(test) / len(train) for train, test in folds])
    error = np.sqrt((1 / len(folds) + overlap) * gains.var(axis=0, ddof=1))
    clear = np.where(gains.mean(axis=0) > 2 * error, gains.mean(axis=0), 0)
    return int(clear.argmax()) if clear.any() else default
