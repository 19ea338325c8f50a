"""The command line of the accuracy experiments."""

from functools import partial

from . import (
    anomalies,
    bags,
    faults,
    flexible,
    ranking,
    regression,
    squashing,
    suite,
    transfer,
    uncertain,
)
from .report import Experiment, main

EXPERIMENTS: dict[str, Experiment] = {
    **{f"real.{name}": partial(suite.real, name) for name in suite.REAL},
    **{f"planted.{name}": partial(suite.planted, name) for name in suite.TASKS},
    "bags": bags.run,
    "regression.rrlyrae": regression.rr_lyrae,
    "regression.materials": regression.materials,
    "regression.qm7": regression.qm7,
    "uncertain.noise": uncertain.injected_noise,
    "uncertain.kepler": uncertain.kepler,
    "uncertain.quasars": uncertain.quasars,
    "anomalies.faults": faults.run,
    "anomalies.mixtures": anomalies.run,
    "ranking": ranking.run,
    "transfer": transfer.run,
    "flexible": flexible.run,
    "squashing": squashing.run,
}

if __name__ == "__main__":
    main("quality", EXPERIMENTS)
