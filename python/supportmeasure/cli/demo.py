"""``supportmeasure demo``: a few deciding points among many, in data that needs no download."""

from __future__ import annotations

from argparse import Namespace

import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit

import supportmeasure as smm

from .._data.arrays import Floats, Integers

N_BAGS, BAG_SIZE, N_NINES, N_FOLDS = 150, 100, 2, 5


def run(options: Namespace) -> None:
    bags, y, pools = deal()
    print("Real handwritten digits (UCI optical digits, from scikit-learn), dealt here into")
    print(f"{N_BAGS} bags of {BAG_SIZE} images. Half of the bags hide {N_NINES} nines. ", end="")
    print("Only bags have labels,\nand no model is told what to look for.", flush=True)

    folds = PredefinedSplit(pools)
    learned = smm.evaluate(smm.SMM(), bags, y, cv=folds).scores
    rbf = smm.evaluate(smm.SMM(kernel="rbf"), bags, y, cv=folds).scores
    aucs = {
        "support measure machine": learned["model"]["auc"],
        "trees on single images": roc_auc_score(y, highest_scores(bags, y, folds)),
        "same machine, RBF kernel": rbf["model"]["auc"],
        "same machine on bag means": learned["means"]["auc"],
        "trees on summaries": learned["trees"]["auc"],
    }
    print(f"\nAUC on bags of unseen images, in {N_FOLDS} folds and untuned (chance is 50%):\n")
    for name, auc in aucs.items():
        print(f"  {name:<28}{auc:6.1%}")

    found = 0
    for train, test in folds.split():
        model = smm.SMM().fit(bags[train], y[train])
        explained = model.explain(bags[test[y[test] == 1]])
        found += sum(int(scores.argmax()) < N_NINES for scores in explained)
    print(f"\nThe machine classifies {learned['model']['accuracy']:.0%} of the bags correctly.")
    print(f"In {found} of the {y.sum()} bags with nines, the image that it points at is a nine.")
    print("Your own data: supportmeasure train --help")


def deal() -> tuple[Floats, Integers, Integers]:
    """Bags with their nines first, their labels, and their pools. No image is in two pools."""
    images, digits = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    pool_of_image = np.arange(len(digits)) * N_FOLDS // len(digits)
    y, pools = np.arange(N_BAGS) % 2, np.arange(N_BAGS) * N_FOLDS // N_BAGS

    def draw(pool: int, nines: bool, count: int) -> Floats:
        eligible = images[(pool_of_image == pool) & ((digits == 9) == nines)]
        return rng.choice(eligible, count, replace=False)

    bags = [
        np.vstack([draw(pool, True, count), draw(pool, False, BAG_SIZE - count)])
        for pool, count in zip(pools.tolist(), (N_NINES * y).tolist(), strict=True)
    ]
    return np.array(bags), y, pools


def highest_scores(bags: Floats, y: Integers, folds: PredefinedSplit) -> Floats:
    """A usual multiple-instance method: images take their bag's label, bags their highest score."""
    trees = ExtraTreesClassifier(30, min_samples_leaf=5, random_state=0)
    scores = np.empty(len(y))
    for train, test in folds.split():
        trees.fit(np.vstack(list(bags[train])), np.repeat(y[train], BAG_SIZE))
        chances = trees.predict_proba(np.vstack(list(bags[test])))[:, 1]
        scores[test] = chances.reshape(len(test), BAG_SIZE).max(axis=1)
    return scores
