"""The commands, their flags and their help."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any, NoReturn

FORMATS = ("csv", "parquet", "arff", "libsvm")
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}

EXAMPLES = """examples:
  supportmeasure demo
  supportmeasure train cells.csv --bag sample --label diagnosis --model aml.smm
  supportmeasure predict aml.smm new_cells.csv --output predictions.csv"""

TRAIN_EXAMPLES = """examples:
  bags of rows that share a sample id:
    supportmeasure train cells.csv --bag sample --label diagnosis --model aml.smm
  one row an object, with errors in x_err, or in x_err1 and x_err2:
    supportmeasure train stars.csv --label type --errors _err --ignore ra dec --model stars.smm
  what normal groups look like:
    supportmeasure train normal.csv --bag batch --task anomalies --model batches.smm
  ARFF and LIBSVM files name their own bag and label:
    supportmeasure train musk1.arff --model musk.smm"""

PREDICT_EXAMPLES = """examples:
  supportmeasure predict aml.smm new_cells.csv
  supportmeasure predict aml.smm new_cells.csv --output predictions.csv --spreadsheet"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, **settings)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"supportmeasure: error: {message} (see '{self.prog} --help')\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from .. import build_info

        print("supportmeasure {version} ({isa}, {threads} threads)".format(**build_info()))
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="supportmeasure",
        description="SVMs on bags of samples and on points with error bars.",
        epilog=EXAMPLES,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str, examples: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, epilog=examples)

    command("demo", "classify handwritten digits, each read as a bag of ink positions", "")
    _add_train(command("train", "score and save a model from a table", TRAIN_EXAMPLES))
    _add_predict(command("predict", "write a model's predictions as CSV", PREDICT_EXAMPLES))
    return parser


def _add_train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, help="CSV, TSV, Parquet, ARFF or LIBSVM file; text may be gzipped")
    add("--model", type=Path, metavar="FILE", help="where to save the model (default: only score)")

    add = parser.add_argument_group("columns (in any case; lists take wildcards)").add_argument
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
    add("--bag", metavar="COLUMN", help="bag ids (default: each row stands alone)")
    add("--label", metavar="COLUMN", help="classes or targets")
    add("--features", **many, help="use only these (default: all that hold numbers)")
    add("--ignore", **many, help="leave these out")
    add("--errors", nargs="+", metavar="SUFFIX", help="of the error columns; two for upper, lower")
    add("--weight", metavar="COLUMN", help="each row's weight in its bag")
    add("--id", metavar="COLUMN", help="names the rows in the predictions, without --bag")
    add("--group", metavar="COLUMN", help="keep each group within one fold")
    add("--log", **many, help="put these on a log scale, or 'none' (default: heavy-tailed ones)")
    add("--spelling", choices=("merge", "keep"), help="classes that differ only as Yes and yes do")

    add = parser.add_argument_group("model").add_argument
    tasks = ("classification", "regression", "anomalies")
    add("--task", choices=tasks, help="default: from the labels; anomalies without any")
    add("--pool", choices=("mean", "sum"), default="mean", help="sum if targets grow with the bag")
    add("--search", action="store_true", help="tune C and the kernel widths, inside each fold")
    add("-C", "--C", type=float, help="penalty on training errors (default: from the data)")
    add("--gamma", type=float, help="of the RBF kernel, on standardised features")
    add("--nu", type=float, help="for anomalies, the share of normal bags to flag (default: 0.1)")
    add("--balanced", action="store_true", help="weight each class equally")
    add("--folds", type=int, default=5, metavar="N", help="0 skips the score (default: 5)")
    add("--seed", type=int, default=0, metavar="N", help="of the shuffle (default: 0)")
    add("--jobs", type=int, metavar="N", help="threads (default: all cores)")
    _add_reading(parser)


def _add_predict(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, help="a file that 'train' saved")
    add("table", type=Path, help="new data with the model's columns, in any order and format")
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    add("--bag", metavar="COLUMN", help="bag ids, if their column has another name in this table")
    add("--spreadsheet", action="store_true", help="mark all text, so that Excel keeps 007")
    _add_reading(parser)


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file (seldom needed)").add_argument
    add("--format", choices=FORMATS, help="default: from the extension, or else csv")
    add("--separator", type=_separator, metavar="CHAR", help="one character, 'tab' or 'space'")
    add("--decimal", choices=(".", ","), metavar="MARK", help=". or , (the other groups thousands)")
    add("--header-row", type=int, metavar="N", help="the row of column names, counting from 1")
    add("--encoding", default="utf-8-sig", metavar="NAME", help="default: UTF-8")
    add("--missing", action="append", default=[], metavar="TEXT", help="also marks a gap, as -999")
    add("--drop-gaps", action="store_true", help="leave out rows that lack a feature's value")


def _separator(text: str) -> str:
    separator = SEPARATOR_NAMES.get(text, text)
    if len(separator) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError("give one character, 'tab' or 'space'")
    return separator
