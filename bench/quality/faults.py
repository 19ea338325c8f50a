"""Batch control: one faulty sensor among twenty."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.stats import t

import supportmeasure as smm

from .baselines import RBF, bag_statistics
from .report import Table, summarise

NU, N_GOOD, N_ROWS, N_SENSORS = 0.1, 40, 200, 20
# What becomes of one sensor's standardised readings.
FAULTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "none": lambda x: x,
    "stuck at its mean": lambda x: 0 * x,
    "deviation 1.5 times as large": lambda x: 1.5 * x,
    "spikes of 6 deviations in 2% of the rows": lambda x: x + 6 * (np.arange(len(x)) % 50 == 0),
    "offset of half a deviation": lambda x: x + 0.5,
    "no longer correlated with the others": lambda x: x[::-1],
}


def draw_batches(rng: np.random.Generator, n: int, fault: str) -> list[np.ndarray]:
    """Return batches from sensors with units of their own, and correlations of 0.5."""
    readings = rng.normal(size=(n, N_ROWS, N_SENSORS)) + rng.normal(size=(n, N_ROWS, 1))
    readings /= np.sqrt(2)
    for batch, sensor in zip(readings, rng.integers(N_SENSORS, size=n), strict=True):
        batch[:, sensor] = FAULTS[fault](batch[:, sensor].copy())
    return list((readings + 10) * np.geomspace(0.01, 100, N_SENSORS))


def z_score_alarms(good: list[np.ndarray], new: list[np.ndarray]) -> np.ndarray:
    """Flag a mean or deviation outside its prediction interval, with Bonferroni's correction."""
    known = bag_statistics(good)
    n, k = known.shape
    limit = t.isf(NU / (2 * k), n - 1) * np.sqrt(1 + 1 / n) * known.std(axis=0, ddof=1)
    return (np.abs(bag_statistics(new) - known.mean(axis=0)) > limit).any(axis=1)


def run(smoke: bool) -> Iterator[Table]:
    """The share of batches that OneClassSMM flags, beside a control chart."""
    n_new, draws = (5, 1) if smoke else (50, 5)
    trials: dict[str, list[dict[str, float]]] = {fault: [] for fault in FAULTS}
    for seed in range(draws):
        rng = np.random.default_rng(seed)
        good = draw_batches(rng, N_GOOD, "none")
        models = {
            "OneClassSMM()": smm.OneClassSMM(nu=NU).fit(good),
            RBF: smm.OneClassSMM(nu=NU, kernel="rbf").fit(good),
        }
        for fault in FAULTS:
            new = draw_batches(rng, n_new, fault)
            flags = {name: model.predict(new) < 0 for name, model in models.items()}
            flags["z-scores of means and deviations"] = z_score_alarms(good, new)
            trials[fault].append({name: 100 * flag.mean() for name, flag in flags.items()})
    yield Table(
        "Faulty sensors: batches flagged, in %",
        f"{N_GOOD} good batches of {N_ROWS} rows from {N_SENSORS} correlated sensors, then {n_new} "
        f"new batches with each fault in one sensor. All are set for {NU:.0%} false alarms. "
        f"{draws} draws, ± the standard error over draws.",
        [{"fault": fault, **summarise(scores)} for fault, scores in trials.items()],
    )
