"""Multiple-instance classification with the default `SMM`."""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score

import supportmeasure as smm
from bench.datasets import load_bags

from .baselines import bag_means, bag_statistics, scaled_svc
from .report import Table, summarise

CLASSIC = ["musk1", "musk2", "elephant", "fox", "tiger"]


def accuracies(
    bags: list[np.ndarray], y: np.ndarray, folds: int, repeats: int
) -> list[dict[str, float]]:
    """Return each method's accuracy in each repeat of the cross-validation."""
    cv = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=0)
    methods = {
        "SMM()": (smm.SMM(), smm.bags(bags)),
        "SVC on means": (scaled_svc(C=10), bag_means(bags)),
        "SVC on means and deviations": (scaled_svc(C=10), bag_statistics(bags)),
    }
    scores = {
        name: cross_val_score(model, X, y, cv=cv, error_score="raise").reshape(repeats, folds)
        for name, (model, X) in methods.items()
    }
    return [{name: 100 * scores[name][i].mean() for name in scores} for i in range(repeats)]


def run(smoke: bool) -> Iterator[Table]:
    """Musk, Elephant, Fox, Tiger and Corel, beside an SVC on bag statistics."""
    folds, repeats = (2, 1) if smoke else (10, 10)
    trials = {name: accuracies(*load_bags(name), folds, repeats) for name in CLASSIC}
    trials["mean of the five"] = [
        {method: np.mean([trial[method] for trial in repeat]) for method in repeat[0]}
        for repeat in zip(*trials.values(), strict=True)
    ]
    images, categories = load_bags("corel20")
    for n_classes in (3,) if smoke else (10, 20):
        chosen = np.flatnonzero(categories < n_classes)
        trials[f"corel, {n_classes} classes"] = accuracies(
            [images[i] for i in chosen], categories[chosen], 2, 1 if smoke else 5
        )
    yield Table(
        "Bags: accuracy in %",
        f"{repeats} repeats of stratified {folds}-fold cross-validation (Corel: 5 of 2-fold), "
        "± the standard error over repeats. Nothing is tuned; the SVCs are standardised and have "
        "C = 10, as the SMM has.",
        [{"data": name, **summarise(scores)} for name, scores in trials.items()],
    )
