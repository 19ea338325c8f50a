"""What a scikit-learn user would do without measures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

RBF = '`kernel="rbf"`'  # the heading of the paper's kernel


def bag_means(bags: Sequence[np.ndarray]) -> np.ndarray:
    """Return one row a bag: each feature's mean."""
    return np.array([bag.mean(axis=0) for bag in bags])


def bag_statistics(bags: Sequence[np.ndarray]) -> np.ndarray:
    """Return one row a bag: each feature's mean and standard deviation."""
    return np.hstack([bag_means(bags), [bag.std(axis=0) for bag in bags]])


def scaled_svc(C: float = 1.0) -> Pipeline:
    """Return an RBF SVC on standardised features."""
    return make_pipeline(StandardScaler(), SVC(C=C))


def scaled_svr(C: float = 1.0) -> TransformedTargetRegressor:
    """Return an RBF SVR on standardised features and a standardised target."""
    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), SVR(C=C)), transformer=StandardScaler()
    )


def tuned_svc(n_features: int, widths: Sequence[float] = (0.25, 1, 4)) -> GridSearchCV:
    """Return `scaled_svc` with C and gamma (`widths` / d) chosen by 3-fold cross-validation."""
    grid = {"svc__C": [1, 10, 100], "svc__gamma": [width / n_features for width in widths]}
    return GridSearchCV(scaled_svc(), grid, cv=StratifiedKFold(3, shuffle=True, random_state=0))


def error_percent(model: Any, X: Any, y: np.ndarray, train: Any, test: Any) -> float:
    """Fit on the `train` rows, and return the share of `test` rows that are misclassified."""
    return 100 * float(np.mean(model.fit(X[train], y[train]).predict(X[test]) != y[test]))


def absolute_error(model: Any, X: Any, y: np.ndarray, train: Any, test: Any) -> float:
    """Fit on the `train` rows, and return the mean absolute error on the `test` rows."""
    return float(np.abs(model.fit(X[train], y[train]).predict(X[test]) - y[test]).mean())


def random_split(n: int, n_train: int, n_test: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return disjoint random training and test rows out of `n`."""
    order = np.random.default_rng(seed).permutation(n)
    return order[:n_train], order[n_train : n_train + n_test]
