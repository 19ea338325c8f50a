"""Three ways to learn from a few 2-d Gaussians, as a picture."""

from collections.abc import Iterator

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

import supportmeasure as smm
from bench.quality.report import Table

GAMMA, C = 0.25, 10.0

# Mean, deviations along and across the long axis, its angle in degrees, and the class.
GAUSSIANS = np.array(
    [
        (-2.6, 1.2, 1.7, 0.35, 60, 0),
        (-0.2, 2.2, 1.6, 0.35, -10, 0),
        (2.4, 0.9, 1.8, 0.35, -70, 0),
        (-0.9, -0.2, 0.5, 0.3, 30, 1),
        (0.8, -0.6, 0.6, 0.3, 100, 1),
        (-1.0, -2.0, 1.1, 0.4, -15, 1),
        (4.2, 2.4, 0.6, 0.4, 20, 1),
    ]
)


def covariances(along: np.ndarray, across: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Return 2-d covariances from their deviations and the long axes' angles in radians."""
    cos, sin = np.cos(angles), np.sin(angles)
    roots = np.array([[along * cos, -across * sin], [along * sin, across * cos]]).transpose(2, 0, 1)
    return roots @ roots.transpose(0, 2, 1)


def draw_points(means: np.ndarray, cov: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Return `n` draws from each Gaussian, of shape (Gaussians, n, features)."""
    noise = rng.normal(size=(len(means), n, means.shape[1]))
    return means[:, None] + noise @ np.linalg.cholesky(cov).transpose(0, 2, 1)


def run(smoke: bool) -> Iterator[Table]:
    """An SVM on the means, an SVM on draws and an SMM, on seven 2-d Gaussians."""
    rng = np.random.default_rng(0)
    means, y = GAUSSIANS[:, :2], GAUSSIANS[:, 5].astype(int)
    cov = covariances(GAUSSIANS[:, 2], GAUSSIANS[:, 3], np.radians(GAUSSIANS[:, 4]))
    measures = smm.gaussians(means, cov=cov)
    n_draws, n_fresh = (5, 50) if smoke else (30, 5000)
    draws = draw_points(means, cov, n_draws, rng).reshape(-1, 2)
    fresh = draw_points(means, cov, n_fresh, rng).reshape(-1, 2)
    # Each Gaussian carries the same total C in all three.
    cases = {
        "SVM on the means": (means, y, C),
        "SVM on draws": (draws, y.repeat(n_draws), C / n_draws),
        "SMM": (measures, y, C),
    }
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    panels = figure.subplots(1, 3, sharex=True, sharey=True)
    rows = []
    for ax, (name, (X, labels, cost)) in zip(panels, cases.items(), strict=True):
        model = smm.SMM(C=cost, gamma=GAMMA, level2="linear", standardize=False).fit(X, labels)
        ax.set(title=name, xlim=(-5, 5.5), ylim=(-3.5, 4.5), aspect="equal")
        with rc_context({"legend.loc": "lower right"}):
            smm.plot.decision(model, X, labels, ax=ax)
        accuracy = 100 * model.score(fresh, y.repeat(n_fresh))
        rows.append(
            {
                "method": name,
                "training items": len(X),
                "support items": len(model.support_),
                "accuracy on fresh draws, %": f"{accuracy:.1f}",
            }
        )
    yield Table(
        "Seven 2-d Gaussians",
        f"RBF kernel with gamma = {GAMMA}, linear level 2, and C = {C:g} for each Gaussian, shared "
        f"among its {n_draws} draws. Scored on {n_fresh:,} fresh points from each.",
        rows,
        figure,
    )
