"""The script that a user would write in place of the command line: ``train`` and ``predict``."""

import pickle
import sys
from pathlib import Path

import pandas as pd
from sklearn.model_selection import cross_val_score

from bench.peers.summaries import summary_trees


def main(command: str, table_path: str, model_path: str) -> None:
    """Train with a cross-validated score, or print each bag's prediction."""
    groups = pd.read_csv(table_path).groupby("bag", sort=False)
    points = groups.obj.drop(columns=["bag", "label"]).to_numpy()
    labels = groups["label"].first()
    bags = [points[groups.indices[bag]] for bag in labels.index]
    if command == "predict":
        model = pickle.loads(Path(model_path).read_bytes())
        pd.Series(model.predict(bags), labels.index, name="prediction").to_csv(sys.stdout)
        return
    print(cross_val_score(summary_trees(100), bags, labels).mean())
    Path(model_path).write_bytes(pickle.dumps(summary_trees(100).fit(bags, labels)))


if __name__ == "__main__":
    main(*sys.argv[1:])
