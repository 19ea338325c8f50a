"""Data frames, the import and the command line."""

import io
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import supportmeasure as smm
from bench import inputs
from bench.agreement import disagreement, entry_error
from bench.native import output_of
from bench.row import LEVEL, Row, Target
from bench.workloads import Workload
from bench.workloads.bags import describe

_OUR_COMMAND = ("-c", "import sys; from supportmeasure.cli import main; sys.exit(main())")
_THEIR_COMMAND = ("-m", "bench.peers.script")


def _python(*arguments: str | Path) -> str:
    return output_of(sys.executable, *arguments)


def grouping(n: int, shuffled: bool, library: str = "pandas") -> Iterator[Row]:
    """Turn a long table into bags, in at most twice the time of pandas's group mean."""
    rng = np.random.default_rng(0)
    ids = np.arange(n) // 100
    columns = {"bag": rng.permutation(ids) if shuffled else ids}
    columns.update(zip("abcde", rng.normal(size=(5, n)), strict=True))
    table = frame = pd.DataFrame(columns)
    order = "shuffled" if shuffled else "adjacent"
    row = Row(f"from_frame on {n:,} {order} {library} rows in bags of 100, d = 5", Target(0.5))
    for _ in row.installed(library):
        if library == "Polars":
            import polars

            frame = polars.DataFrame(columns)
        measures, _ = row.ours(smm.from_frame, frame, by="bag")
        means = row.peer("pandas group mean", lambda: table.groupby("bag", sort=False).mean())
        row.check("means", entry_error(measures.means(), means.to_numpy()), 1e-9)
    yield row


def importing(_: int) -> Iterator[Row]:
    """Start Python and import the classifier. Both sides pay for scikit-learn's base classes."""
    row = Row("a new process imports the classifier", LEVEL)
    row.ours(_python, "-c", "from supportmeasure import SMM")
    row.peer("scikit-learn", _python, "-c", "from sklearn.svm import SVC")
    yield row


def command_line(n: int) -> Iterator[Row]:
    """Train from a CSV file and predict it, beside a script with pandas, NumPy and ``SVC``."""
    arrays, y = inputs.bags(n, 50, 8)
    table = pd.DataFrame(np.vstack(arrays).round(5), columns=list("abcdefgh"))
    table = table.assign(bag=np.arange(n).repeat(50), label=y.repeat(50))
    train = Row(f"a CSV file of {describe(arrays)}", LEVEL, "train")
    predict = Row("the same file", LEVEL, "predict")
    with tempfile.TemporaryDirectory() as folder:
        data, ours, theirs = (Path(folder, name) for name in ("bags.csv", "ours.smm", "theirs.pkl"))
        table.to_csv(data, index=False)
        flags = ("--bag", "bag", "--label", "label", "--model", ours)
        train.ours(_python, *_OUR_COMMAND, "train", data, *flags)
        train.peer("script", _python, *_THEIR_COMMAND, "train", data, theirs)
        outputs = (
            predict.ours(_python, *_OUR_COMMAND, "predict", ours, data),
            predict.peer("script", _python, *_THEIR_COMMAND, "predict", data, theirs),
        )
    labels = [pd.read_csv(io.StringIO(text)).iloc[:, 1].to_numpy() for text in outputs]
    for row in (train, predict):
        row.check("predictions", disagreement(*labels), 0.02)
        yield row


WORKLOADS = [
    Workload("tools.frame.tenth", grouping, 1_000_000, shuffled=True),
    Workload("tools.frame.adjacent", grouping, 10_000_000, shuffled=False),
    Workload("tools.frame.shuffled", grouping, 10_000_000, shuffled=True),
    Workload("tools.frame.polars", grouping, 10_000_000, shuffled=False, library="Polars"),
    Workload("tools.import", importing, 1),
    Workload("tools.cli", command_line, 500),
]
