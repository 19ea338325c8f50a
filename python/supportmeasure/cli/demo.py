"""``supportmeasure demo``: real data that needs no download, beside an SVM on the means."""

from __future__ import annotations

import time
from argparse import Namespace

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import supportmeasure as smm

from .output import print_scores


def run(options: Namespace) -> None:
    digits = load_digits()
    inked = [np.nonzero(image) for image in digits.images]
    bags = smm.bags(
        [np.column_stack(pixels) for pixels in inked],
        weights=[image[pixels] for image, pixels in zip(digits.images, inked, strict=True)],
    )
    print(f"{len(bags):,} handwritten digits (UCI optical digits, from scikit-learn).")
    print(f"Each is a bag of {bags.sizes.min()} to {bags.sizes.max()} ink positions, weighted by")
    print("darkness. Default settings, 5 shuffled folds:")

    contestants = {
        "support measure machine": (smm.SMM(), bags),
        "SVM on bag means": (make_pipeline(StandardScaler(), SVC()), bags.means()),
        "SVM on the 64 pixels, for reference": (SVC(), digits.data),
    }
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = {}
    for name, (model, data) in contestants.items():
        start = time.perf_counter()
        accuracy = cross_val_score(model, data, digits.target, cv=folds, error_score="raise").mean()
        scores[name] = {
            "accuracy": f"{accuracy:.1%}",
            "time": f"{time.perf_counter() - start:.2f} s",
        }
    print_scores(scores)
    print("A mean says only where the ink lies on average. The machine compares whole bags,")
    print("and needs no pixel grid. Next: supportmeasure train --help")
