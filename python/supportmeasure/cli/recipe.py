"""The models that `train` fits and compares."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline

import supportmeasure as smm

from .folds import Fold, make_folds

Labels = NDArray[Any] | None
FLAGS_OF_TASK = {
    "classification": ("C", "search", "balanced"),
    "regression": ("C", "search"),
    "anomalies": ("nu",),
}


@dataclass
class Recipe:
    task: str
    fills_gaps: bool
    options: Namespace

    def __post_init__(self) -> None:
        for flag in ("C", "search", "balanced", "nu"):
            if getattr(self.options, flag) and flag not in FLAGS_OF_TASK[self.task]:
                raise ValueError(f"--{flag} does not apply to {self.task}; see --task")
        if self.options.search and (self.options.C or self.options.gamma):
            raise ValueError("--search chooses C and gamma itself; give one or the other")

    def folds(self, n: int, y: Labels, groups: Labels, count: int) -> list[Fold]:
        classes = y if self.task == "classification" else None
        return make_folds(n, classes, groups, count, self.options.seed)

    def fit(self, measures: smm.Measures, y: Labels, groups: Labels, progress: bool = False) -> Any:
        """The machine, behind `Shrinkage` in a pipeline if there are gaps."""
        given = {name: getattr(self.options, name) for name in ("C", "gamma")}
        machine = self._machine(
            **{name: value for name, value in given.items() if value is not None}
        )
        machine.set_params(verbose=progress and not self.options.search)
        if self.fills_gaps:
            filler = smm.Shrinkage()
            measures = filler.fit_transform(measures)
        if self.options.search and (folds := self.folds(len(measures), y, groups, 5)):
            scoring = "balanced_accuracy" if self.options.balanced else None
            scoring = "neg_mean_absolute_error" if self.task == "regression" else scoring
            search = smm.SearchCV(machine, cv=folds, scoring=scoring, verbose=progress)
            machine = search.fit(measures, y).best_estimator_
        else:
            machine.fit(measures, y).set_params(verbose=False)
        return (
            Pipeline([("shrinkage", filler), ("machine", machine)]) if self.fills_gaps else machine
        )

    def fit_baseline(self, means: NDArray[np.float64], y: Labels) -> Any:
        """The same machine on plain points, which is an ordinary SVM."""
        filler = SimpleImputer(strategy="median", keep_empty_features=True)
        return make_pipeline(filler, self._machine()).fit(means, y)

    def fit_constant(self, y: NDArray[Any]) -> Any:
        dummy = (
            DummyRegressor(strategy="median") if self.task == "regression" else DummyClassifier()
        )
        return dummy.fit(np.zeros((len(y), 1)), y)

    def _machine(self, **settings: Any) -> Any:
        options = self.options
        settings |= {"n_jobs": options.jobs, "random_state": options.seed}
        if self.task == "classification":
            return smm.SMM(class_weight="balanced" if options.balanced else None, **settings)
        if self.task == "regression":
            return smm.SMMRegressor(**settings)
        return smm.OneClassSMM(**settings, **({} if options.nu is None else {"nu": options.nu}))
