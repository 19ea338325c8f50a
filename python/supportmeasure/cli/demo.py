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
    positions = np.argwhere(np.ones(digits.images.shape[1:]))
    bags = smm.histograms(digits.data, support=positions)
    print(f"{len(bags):,} handwritten digits (UCI optical digits, from scikit-learn), each read")
    print("as a bag of ink positions weighted by darkness. Default settings, 5 shuffled folds:")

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
    print("A mean says only where the ink lies on average; the machine compares whole bags.")
    print("Unlike the SVM on pixels, it also works when points share no grid.")
    print("Your own table: supportmeasure train --help")
