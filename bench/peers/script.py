"""The script that a user would write in place of the command line: ``train`` and ``predict``."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from bench.peers import NUMPY
from bench.peers.svm import GramPipeline


def main(command: str, table_path: str, model_path: str) -> None:
    """Train with a cross-validated score and a baseline, or print each bag's prediction."""
    groups = pd.read_csv(table_path).groupby("bag", sort=False)
    points = groups.obj.drop(columns=["bag", "label"]).to_numpy()
    labels = groups["label"].first()
    bags = [points[groups.indices[bag]] for bag in labels.index]
    if command == "predict":
        model = pickle.loads(Path(model_path).read_bytes())
        pd.Series(model.predict(bags), labels.index, name="prediction").to_csv(sys.stdout)
        return
    model = GramPipeline(NUMPY, SVC(kernel="precomputed", C=10), 1 / points.shape[1])
    K = model.fit_gram(bags, labels.to_numpy())
    print(cross_val_score(model.machine, K, labels).mean())
    print(cross_val_score(SVC(), np.array([bag.mean(axis=0) for bag in bags]), labels).mean())
    Path(model_path).write_bytes(pickle.dumps(model))


if __name__ == "__main__":
    main(*sys.argv[1:])
