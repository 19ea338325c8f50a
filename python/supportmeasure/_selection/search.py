"""Model selection on shared Gram matrices."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.model_selection import GroupKFold, ParameterGrid
from sklearn.utils import get_tags, indexable
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._calls.options import number
from .._data.measures import Measures
from .._estimators.classifiers import with_widths
from .._estimators.files import save
from .default_grid import clearly_best, default_candidates
from .folds import Fold, given_folds, is_count, length, measures_in, unit_folds, units_of
from .loop import WIDTHS, Candidate, Loop, Params, group_params, takes_widths_from_fold
from .scorers import (
    Assessor,
    is_multiple,
    report_failures,
    results_of,
    scorers_of,
    table_of,
    takes_weights,
)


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
    ``GridSearchCV``'s. Other estimators, such as pipelines, are fitted anew for each candidate.

    Parameters
    ----------
    estimator : estimator
    param_grid : dict or list of dicts, optional
        By default `gamma` and `level2_gamma` at 1/4, 1 and 4 times the estimator's own values,
        and `C` at 1/10, 1 and 10 times; the learned kernel has no `gamma`. Its own values are then
        kept unless a candidate beats them by two standard errors, since on small data a plain
        search loses to good defaults.
    cv : int, splitter or list of folds, default=5
        As in ``GridSearchCV``, but a number of folds keeps each group together, and equal measures.
    scoring, refit, return_train_score, error_score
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

    # Groups are routed on, to the splitter and the estimator.
    __metadata_request__fit: ClassVar[Params] = {"groups": UNUSED}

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
            For the folds, and for the estimator if its `fit` takes them. By default ``X.groups``.
        """
        X, y = indexable(X, y)
        scorers = scorers_of(self.estimator, self.scoring)
        fit_params, split_params, score_params = self._routed(X, groups, fit_params, scorers)
        folds = self._folds(X, y, split_params)
        results = self._results(X, y, folds, fit_params, scorers, score_params)
        self.scorer_ = scorers if is_multiple(self.scoring) else scorers["score"]
        self.multimetric_ = is_multiple(self.scoring) or "mean_test_score" not in results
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
            best = int(results[f"rank_test_{metric}"].argmin())
            self.best_index_ = (
                clearly_best(scores, folds, best) if self.param_grid is None else best
            )
            self.best_score_ = float(results[f"mean_test_{metric}"][self.best_index_])
        self.best_params_ = results["params"][self.best_index_]
        if self.refit:
            start = time.perf_counter()
            self.best_estimator_ = self._with(self.best_params_).fit(X, y, **fit_params)
            self.refit_time_ = time.perf_counter() - start
        return self

    def get_metadata_routing(self) -> Any:
        """Route as ``GridSearchCV`` does; a number of folds takes groups, as ``GroupKFold``."""

        def calls(**callees: str) -> Any:
            mapping = MethodMapping()
            for caller, callee in callees.items():
                mapping.add(caller=caller, callee=callee)
            return mapping

        router = MetadataRouter(owner=type(self).__name__)
        router.add(estimator=self.estimator, method_mapping=calls(fit="fit"))
        splitter = GroupKFold() if is_count(self.cv) else self.cv
        router.add(splitter=splitter, method_mapping=calls(fit="split"))
        for name, scorer in scorers_of(self.estimator, self.scoring).items():
            router.add(method_mapping=calls(fit="score", score="score"), **{f"by {name}": scorer})
        return router

    def _routed(
        self, X: Any, groups: Any, params: Params, scorers: Params
    ) -> tuple[Params, Params, dict[str, Params]]:
        """The arguments for the estimator's `fit`, for the splitter, and for each scorer."""
        own = X.groups if isinstance(X, Measures) else None
        if get_config()["enable_metadata_routing"]:
            given = params if groups is None else {**params, "groups": groups}
            routed = process_routing(self, "fit", **given)
            split = (
                routed.splitter.split if own is None else {"groups": own, **routed.splitter.split}
            )
            return routed.estimator.fit, split, {n: routed[f"by {n}"].score for n in scorers}
        groups = own if groups is None else groups
        # The ranker's own score compares within queries, as its fit does.
        queries = {"qid": params["qid"]} if "qid" in params and self.scoring is None else {}
        weights = {key: params[key] for key in ["sample_weight"] if params.get(key) is not None}
        scored = {
            name: queries | (weights if weights and takes_weights(scorer) else {})
            for name, scorer in scorers.items()
        }
        return group_params(self.estimator, groups) | params, {"groups": groups}, scored

    def _folds(self, X: Any, y: Any, params: Params) -> list[Fold]:
        classifier = is_classifier(self.estimator)
        if is_count(self.cv):
            units = units_of(length(X), measures_in(self.estimator, X), params.get("groups"))
            if len(np.unique(units)) < len(units):
                return unit_folds(self.cv, units, y if classifier else None, seed=0)
            params = {}
        return given_folds(self.cv, X, y, classifier, **params)

    def _results(
        self,
        X: Any,
        y: Any,
        folds: list[Fold],
        fit_params: Params,
        scorers: Params,
        score_params: dict[str, Params],
    ) -> Params:
        failed = number("error_score", self.error_score, unset="raise")
        loop = Loop(X, y, fit_params, n_jobs=self.n_jobs, verbose=self.verbose)
        loop.tolerant = failed is not None
        if self.param_grid is None:
            widths = {name: fit_params[name] for name in WIDTHS & fit_params.keys()}
            candidates = default_candidates(clone(self.estimator), with_widths(X, **widths), y)
        else:
            grid = list(ParameterGrid(self.param_grid))
            candidates = [Candidate(self._with(params)) for params in grid]
            loop.share = not takes_widths_from_fold(self.estimator, fit_params)
        if not candidates:
            raise ValueError("param_grid has no candidates")
        varied = list(candidates[0].factors)
        is_accuracy = self.scoring in (None, "accuracy")
        assessor = Assessor(
            loop, scorers, score_params, is_accuracy, bool(self.return_train_score), varied
        )
        outcomes = loop.run(candidates, folds, assessor)
        report_failures(outcomes, failed)
        if self.param_grid is None:
            used = {k: np.nanmedian(table_of(outcomes, k, np.nan), axis=1) for k in varied}
            kernel = candidates[0].estimator.kernel
            named = {"kernel": kernel} if kernel != self.estimator.kernel else {}
            grid = [named | {k: float(used[k][c]) for k in varied} for c in range(len(candidates))]
        return results_of(grid, outcomes, assessor, failed)

    def _with(self, params: Params) -> Any:
        return clone(self.estimator).set_params(**clone(params, safe=False))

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

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Score the best estimator by `scoring`, which gets `params`, such as weights."""
        best, scorer = self._best, self.scorer_
        name = self.refit if isinstance(scorer, dict) else "score"
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "score", **params)[f"by {name}"].score
        score = (scorer[name] if isinstance(scorer, dict) else scorer)(best, X, y, **params)
        return float(score[self.refit] if isinstance(score, dict) else score)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the best estimator to a file that `supportmeasure.load` reads."""
        save(self._best, path)
