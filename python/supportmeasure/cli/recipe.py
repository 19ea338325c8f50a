"""The model that `train` scores and fits."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import Pipeline

import supportmeasure as smm

from .. import _core
from .._readers.study import Study
from .output import report

FEWEST_TO_CALIBRATE = 5  # measures of each class
FEWEST_TO_SEARCH = 10
FLAGS_OF_TASK = {
    "classification": ("C", "search", "balanced"),
    "regression": ("C", "search"),
    "anomalies": ("nu",),
}


def fewest(study: Study) -> int:
    """The measures of the smallest class, or all of them if there are no classes."""
    if study.task != "classification":
        return len(study.X)
    return min(Counter(np.asarray(study.labels.values).tolist()).values())


def make_model(study: Study, options: Namespace) -> Any:
    """The machine; inside a search if asked, and behind `Shrinkage` if there are gaps."""
    task, model = study.task, make_machine(study, options)
    if options.search and fewest(study) < FEWEST_TO_SEARCH:
        report("Search", "none: there is too little data to compare settings")
    elif options.search:
        kind = KFold if task == "regression" else StratifiedKFold
        cv = kind(shuffle=True, random_state=options.seed) if study.X.groups is None else 5
        scoring = "balanced_accuracy" if options.balanced else None
        scoring = "neg_mean_absolute_error" if task == "regression" else scoring
        model = smm.SearchCV(model, cv=cv, scoring=scoring)
    if study.points.layout.fills_gaps:
        model = Pipeline([("shrinkage", smm.Shrinkage()), ("machine", model)])
    return model


def make_machine(study: Study, options: Namespace) -> Any:
    task, y = study.task, study.labels.values
    for flag in ("C", "search", "balanced", "nu"):
        if getattr(options, flag) and flag not in FLAGS_OF_TASK[task]:
            raise ValueError(f"--{flag} does not apply to {task}; see --task")
    if options.search and (options.C or options.gamma):
        raise ValueError("--search chooses C and gamma itself; give one or the other")
    given = {name: getattr(options, name) for name in ("kernel", "C", "gamma", "nu")}
    settings = {name: value for name, value in given.items() if value is not None}
    settings |= {"n_jobs": options.jobs, "random_state": options.seed}
    if y is None:
        return smm.OneClassSMM(**settings)
    if task == "regression":
        return smm.SMMRegressor(**settings)
    return smm.SMM(
        class_weight="balanced" if options.balanced else None,
        probability=fewest(study) >= FEWEST_TO_CALIBRATE and not options.no_probabilities,
        **settings,
    )


def is_learned(study: Study, options: Namespace) -> bool:
    """Whether the machine will use the learned kernel, as "auto" may or may not choose it."""
    settings = make_machine(study, options)._options(study.X, None)
    return _core.kernel_for(study.X._core, settings.kernel, settings.machine).name == "learned"


def fit(model: Any, X: smm.Measures, y: Any, progress: bool) -> tuple[Any, Any, smm.Measures]:
    """What is saved, the machine in it, and the measures as the machine saw them."""
    *fillers, last = model.steps if isinstance(model, Pipeline) else [("machine", model)]
    for _, filler in fillers:
        X = filler.fit_transform(X)
    fitted = last[1].set_params(verbose=progress).fit(X, y)
    machine = getattr(fitted, "best_estimator_", fitted).set_params(verbose=False)
    if isinstance(machine, smm.SMMRegressor):
        machine.predict_interval(X[:1])  # it keeps its held-out errors, which `predict` needs
    return Pipeline([*fillers, ("machine", machine)]) if fillers else machine, machine, X
