"""Draw the manual's picture: ``python -m bench.paper.picture docs/images/decision.png``."""

import argparse
import io

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import make_moons

import supportmeasure as smm

from .toy import covariances


def draw() -> Figure:
    """Return a decision on points with error bars, beside the explanation of one bag."""
    rng = np.random.default_rng(1)
    figure = Figure(figsize=(9.6, 3.7), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[1.45, 1])

    n = 44
    means, y = make_moons(n, noise=0.13, random_state=1)
    cov = covariances(rng.uniform(0.1, 0.33, n), rng.uniform(0.05, 0.1, n), rng.uniform(0, 3, n))
    X, labels = smm.gaussians(means, cov=cov), np.array(["class A", "class B"])[y]
    smm.plot.decision(smm.SMM(level2="linear", gamma=1.0).fit(X, labels), X, labels, ax=left)
    left.set(title="Learning from points with error bars", xticks=[], yticks=[])

    def sample(size: int, rare: int) -> np.ndarray:
        common = rng.normal(rng.normal(0, 0.1, 2), [1, 0.8], (size - rare, 2))
        return np.vstack([common, rng.normal([2.2, 1.9], 0.35, (rare, 2))])

    bags = [sample(200, 20 * (i % 2)) for i in range(60)]
    model = smm.SMM(gamma=1.0).fit(bags, ["control", "patient"] * 30)
    smm.plot.explanation(model, sample(300, 20), ax=right)
    right.set(title="Which points decide a bag", xticks=[], yticks=[], xlabel="", ylabel="")
    return figure


def main(argv: list[str] | None = None) -> None:
    """Write the picture as a PNG with a palette, which is a third of the size."""
    parser = argparse.ArgumentParser(prog="python -m bench.paper.picture", description=__doc__)
    parser.add_argument("path", help="the PNG file to write")
    path = parser.parse_args(argv).path
    rendered = io.BytesIO()
    draw().savefig(rendered, dpi=110)
    Image.open(rendered).convert("RGB").quantize(256).save(path, optimize=True)


if __name__ == "__main__":
    main()
