"""The gap between the expected loss and the loss of the expected decision, beside its bound."""

from collections.abc import Iterator

import numpy as np
from sklearn.datasets import make_moons

import supportmeasure as smm
from bench.quality.report import Table


def hinge(margins: np.ndarray) -> np.ndarray:
    """Return the hinge loss of y f(x)."""
    return np.maximum(0, 1 - margins)


def run(smoke: bool) -> Iterator[Table]:
    """The risk deviation by Monte Carlo, beside risk_deviation_bound."""
    n, n_draws = (20, 100) if smoke else (200, 2000)
    centres, labels = make_moons(n, noise=0.2, random_state=0)
    signs = 2 * labels - 1
    noise = np.random.default_rng(0).normal(size=(n, n_draws, 2))
    rows = []
    for kernel in ("linear", "rbf"):
        for std in (0.01, 0.03, 0.1, 0.3, 1.0):
            X = smm.gaussians(centres, std=std)
            model = smm.SMM(kernel=kernel, level2="linear").fit(X, labels)
            f = model.witness((centres[:, None] + std * noise).reshape(-1, 2))
            margins = signs[:, None] * f.reshape(n, n_draws)
            deviation = np.abs(hinge(margins).mean(axis=1) - hinge(margins.mean(axis=1)))
            bound = model.risk_deviation_bound(X)
            rows.append(
                {
                    "kernel": kernel,
                    "std": std,
                    "mean deviation": f"{deviation.mean():.2g}",
                    "largest deviation": f"{deviation.max():.2g}",
                    "bound": f"{bound.mean():.3g}",
                    "measures over their bound": int((deviation > bound).sum()),
                }
            )
    yield Table(
        "Risk deviation",
        f"|E hinge(y f(x)) - hinge(y E f(x))| for {n} spherical Gaussians centred on two moons, "
        f"from {n_draws:,} draws of each. The SMM has a linear level 2 and is trained on them.",
        rows,
    )
