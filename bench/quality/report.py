"""Run named experiments, and write their tables as Markdown."""

import argparse
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from bench import page
from bench.datasets import MissingData
from bench.selection import select


@dataclass
class Table:
    """One result: what was measured and how, then a row for each case.

    The title, up to any colon, names its marker in the page. If experiments share a table, `order`
    lists all of its first cells, and `totals` derives further rows from those.
    """

    title: str
    protocol: str
    rows: page.Rows
    picture: Figure | None = None
    order: Sequence[str] = ()
    totals: Callable[[page.Rows], page.Rows] = lambda _: []

    def write(self, path: Path, image: str) -> None:
        """Put the table into a page, and its picture at `image` beside that."""
        name = self.title.split(":")[0]
        rows = page.merged(path, name, self.rows, self.order) if self.order else self.rows
        text = f"**{self.title}.** {self.protocol}\n\n{page.markdown([*rows, *self.totals(rows)])}"
        if self.picture is not None:
            (path.parent / image).parent.mkdir(exist_ok=True)
            self.picture.savefig(path.parent / image, dpi=110)
            text += f"\n![{self.title}]({image})\n"
        page.write(path, name, text)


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
    parser = argparse.ArgumentParser(prog=f"python -m bench.{suite}", epilog=", ".join(experiments))
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a name from below, or its start (default: all)")
    add("--smoke", action="store_true", help="tiny sizes; the figures mean nothing")
    add("--write", nargs="?", type=Path, const=page.DOCS / "accuracy.md", metavar="PAGE",
        help="put the tables into the page (default: docs/accuracy.md)")  # fmt: skip
    options = parser.parse_args(argv)
    try:
        names = select(experiments, options.names)
    except LookupError as error:
        parser.error(str(error))

    for name in names:
        start = time.perf_counter()
        try:
            for table in experiments[name](options.smoke):
                print(table.title, page.markdown(table.rows), sep="\n", end="")
                if options.write:
                    table.write(options.write, f"images/{suite}-{name}.png")
        except MissingData as reason:
            print(f"Skipped {name}: {reason}")
        print(f"{name} took {time.perf_counter() - start:.0f} s\n", flush=True)
