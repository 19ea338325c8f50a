"""Run named experiments, and write their tables as Markdown."""

import argparse
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from bench.datasets import MissingData

RESULTS = Path(__file__).parents[1] / "results"


@dataclass
class Table:
    """One result: what was measured and how, then a row for each case."""

    title: str
    protocol: str
    rows: Sequence[Mapping[str, object]]
    picture: Figure | None = None

    def markdown(self) -> str:
        """Return the table under its title and protocol."""
        columns = list(self.rows[0])
        lines = [columns, ["---"] * len(columns)]
        lines += [[str(row[column]) for column in columns] for row in self.rows]
        body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"## {self.title}\n\n{self.protocol}\n\n{body}"


# An experiment takes `smoke`, which shrinks it to a check that it still runs.
Experiment = Callable[[bool], Iterable[Table]]


def mean_and_error(values: ArrayLike, digits: int = 1) -> str:
    """Format the mean of repeated measurements, and its standard error."""
    values = np.asarray(values, dtype=float)
    if values.size == 1:
        return f"{values.item():.{digits}f}"
    error = values.std(ddof=1) / np.sqrt(values.size)
    return f"{values.mean():.{digits}f} ± {error:.{digits}f}"


def summarise(trials: Sequence[Mapping[str, float]], digits: int = 1) -> dict[str, str]:
    """Turn one score a method in each trial into one cell a method."""
    return {name: mean_and_error([trial[name] for trial in trials], digits) for name in trials[0]}


def main(suite: str, experiments: Mapping[str, Experiment], argv: list[str] | None = None) -> None:
    """Run the command line of a suite of experiments."""
    parser = argparse.ArgumentParser(
        prog=f"python -m bench.{suite}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="\n".join(f"  {name:12}{run.__doc__}" for name, run in experiments.items()),
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all that are listed")
    parser.add_argument("--smoke", action="store_true", help="tiny sizes; the figures mean nothing")
    parser.add_argument("--output", type=Path, default=RESULTS, help="default: bench/results")
    arguments = parser.parse_args(argv)
    if unknown := [name for name in arguments.names if name not in experiments]:
        parser.error(f"unknown experiment {unknown[0]!r}; choose from {', '.join(experiments)}")

    arguments.output.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or experiments:
        stem = arguments.output / f"{suite}-{name}{'-smoke' * arguments.smoke}"
        start = time.perf_counter()
        if text := _run(experiments[name], arguments.smoke, stem):
            Path(f"{stem}.md").write_text(text, encoding="utf-8")
            print(f"Wrote {stem}.md in {time.perf_counter() - start:.0f} s\n", flush=True)


def _run(experiment: Experiment, smoke: bool, stem: Path) -> str:
    """Print and return the tables that the available data allows."""
    sections = []
    try:
        for table in experiment(smoke):
            sections.append(table.markdown())
            if table.picture is not None:
                table.picture.savefig(f"{stem}.png", dpi=110)
                sections[-1] += f"\n![{table.title}]({stem.name}.png)\n"
            print(sections[-1], flush=True)
    except MissingData as reason:
        note = f"Skipped {'the rest of ' * bool(sections)}{stem.name}: {reason}\n"
        print(note)
        if sections:
            sections.append(note)
    return "\n".join(sections)
