"""Every embedding kernel against every level-2 kernel, on 10-d Gaussians."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import wishart

import supportmeasure as smm
from bench.quality.baselines import error_percent, tuned_svc
from bench.quality.report import Table, summarise

from .toy import draw_points

D = 10
SAMPLE = 30
EMBEDDINGS: dict[str, dict[str, Any]] = {
    "linear": {"kernel": "linear"},
    "polynomial, degree 2": {"kernel": "poly", "degree": 2},
    "polynomial, degree 3": {"kernel": "poly", "degree": 3},
    "RBF": {"kernel": "rbf"},
    "RBF, normalised": {"kernel": "rbf", "normalize": True},
    f"Laplacian, on {SAMPLE} draws": {"kernel": "laplacian"},
    f"energy, on {SAMPLE} draws": {"kernel": "energy"},
}


def make_gaussians(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return means, covariances and classes. Class 1 is shifted, and its features correlate."""
    y = np.arange(n) % 2
    means = rng.normal(0.15 * y[:, None], 0.5, (n, D))
    shapes = [np.eye(D), 0.9 * np.eye(D) + 0.1]
    cov = np.array([wishart.rvs(2 * D, shapes[k] / (2 * D), random_state=rng) for k in y])
    return means, cov, y


def search(embedding: dict[str, Any], level2: str, X: Any, y: np.ndarray) -> smm.SearchCV:
    """Return a search over C and the RBF widths, around the values of "scale"."""
    model = smm.SMM(level2=level2, **embedding).fit(X, y)
    grid = {"C": model.C_ * np.array([0.01, 0.1, 1, 10])}
    if embedding["kernel"] in ("rbf", "laplacian"):
        grid["gamma"] = model.gamma_ * np.array([0.25, 1, 4])
    if level2 == "rbf":
        grid["level2_gamma"] = model.level2_gamma_ * np.array([0.01, 0.1, 1])
    return smm.SearchCV(model, grid, cv=3)


def run(smoke: bool) -> Iterator[Table]:
    """Each embedding kernel under each level-2 kernel, on 10-d Gaussians."""
    n, draws = (24, 1) if smoke else (500, 5)
    train, test = slice(n), slice(n, None)
    trials: dict[str, list[dict[str, float]]] = {name: [] for name in EMBEDDINGS}
    baselines = []
    for seed in range(draws):
        rng = np.random.default_rng(seed)
        means, cov, y = make_gaussians(3 * n, rng)
        exact = smm.gaussians(means, cov=cov)
        sampled = smm.bags(draw_points(means, cov, SAMPLE, rng))
        for name, embedding in EMBEDDINGS.items():
            X = sampled if embedding["kernel"] in ("laplacian", "energy") else exact
            scores = {}
            for level2 in ("linear", "poly", "rbf"):
                model = search(embedding, level2, X[train], y[train])
                scores[f"level 2 {level2}"] = 100 - error_percent(model, X, y, train, test)
            trials[name].append(scores)
        rows, columns = np.triu_indices(D)
        vectors = {
            "SVC on means": means,
            "SVC on means and covariance entries": np.hstack([means, cov[:, rows, columns]]),
        }
        baselines.append(
            {
                name: 100 - error_percent(tuned_svc(X.shape[1]), X, y, train, test)
                for name, X in vectors.items()
            }
        )
    yield Table(
        "Kernels on 10-d Gaussians: accuracy in %",
        "Means are N(0, I/4), shifted by 0.15 in every feature for class 1. Covariances are "
        "Wishart with 20 degrees of freedom around I, with correlations of 0.1 for class 1. "
        f"{draws} draws of {n} training and {2 * n} test Gaussians, ± the standard error over "
        "draws. C and the gamma of each RBF or Laplacian kernel are chosen in 3 inner folds.",
        [{"embedding": name, **summarise(scores)} for name, scores in trials.items()],
    )
    yield Table("Baselines", "The same draws, with C and gamma tuned.", [summarise(baselines)])
