"""The command line of the paper's experiments."""

from bench.quality.report import Experiment, main

from . import codebook, invariance, kernels, risk, toy

EXPERIMENTS: dict[str, Experiment] = {
    "a": toy.run,
    "b": kernels.run,
    "c": invariance.run,
    "d": codebook.run,
    "e": risk.run,
}

if __name__ == "__main__":
    main("paper", EXPERIMENTS)
