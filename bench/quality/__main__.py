"""The command line of the accuracy experiments."""

from . import anomalies, bags, flexible, ranking, regression, squashing, transfer, uncertain
from .report import Experiment, main

EXPERIMENTS: dict[str, Experiment] = {
    "bags": bags.run,
    "regression": regression.run,
    "squashing": squashing.run,
    "uncertain": uncertain.run,
    "anomalies": anomalies.run,
    "ranking": ranking.run,
    "transfer": transfer.run,
    "flexible": flexible.run,
}

if __name__ == "__main__":
    main("quality", EXPERIMENTS)
