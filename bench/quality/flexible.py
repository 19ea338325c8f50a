"""`FlexSVM` without given widths, on problems with one scale and with two."""

from collections.abc import Iterator

import numpy as np
from sklearn import datasets
from sklearn.model_selection import StratifiedKFold

import supportmeasure as smm

from .baselines import error_percent, scaled_svc, tuned_svc
from .report import Table, summarise


def nested_boards(n: int, shrink: float = 20) -> tuple[np.ndarray, np.ndarray]:
    """Return a 2 x 2 chequerboard, with half of the points on a small 3 x 3 one inside it."""
    rng = np.random.default_rng(0)
    coarse, fine = rng.uniform(-1, 1, (2, n // 2, 2))
    labels = [coarse.prod(axis=1) > 0, np.floor(1.5 * (fine + 1)).sum(axis=1) % 2 == 0]
    return np.vstack([coarse, 0.5 + fine / shrink]), np.concatenate(labels).astype(int)


def nested_moons(n: int, shrink: float = 20) -> tuple[np.ndarray, np.ndarray]:
    """Return two moons, with half of the points in a small copy beside them."""
    X, y = datasets.make_moons(n, noise=0.15, random_state=0)
    X[n // 2 :] = X[n // 2 :] / shrink + [1.7, 1.0]
    return X, y


def run(smoke: bool) -> Iterator[Table]:
    """FlexSVM() beside a standardised SVC, default and tuned."""
    n, folds = (80, 2) if smoke else (800, 5)
    problems = {
        "two scales: chequerboards": nested_boards(n),
        "two scales: moons": nested_moons(n),
        "iris": datasets.load_iris(return_X_y=True),
    }
    if not smoke:
        problems |= {
            "wine": datasets.load_wine(return_X_y=True),
            "breast cancer": datasets.load_breast_cancer(return_X_y=True),
            "digits": datasets.load_digits(return_X_y=True),
            "noisy moons": datasets.make_moons(n, noise=0.3, random_state=0),
            "20-d, 10% flipped labels": datasets.make_classification(
                n, n_informative=5, flip_y=0.1, random_state=0
            ),
        }
    rows = []
    for name, (X, y) in problems.items():
        methods = {
            "FlexSVM()": smm.FlexSVM(),
            "SVC()": scaled_svc(),
            "SVC, tuned": tuned_svc(X.shape[1], widths=[1] if smoke else [0.1, 1, 10, 100, 1000]),
        }
        trials = [
            {method: 100 - error_percent(model, X, y, *fold) for method, model in methods.items()}
            for fold in StratifiedKFold(folds, shuffle=True, random_state=0).split(X, y)
        ]
        rows.append({"data": name, **summarise(trials)})
    yield Table(
        "Flexible SVM: accuracy in %",
        f"Stratified {folds}-fold cross-validation, ± the standard error over folds. Generated "
        f"problems have {n} points; at two scales, half of them lie in a pattern 20 times smaller. "
        "The SVCs are standardised; the tuned one chooses among 3 Cs and 5 gammas in inner folds.",
        rows,
    )
