"""The commands, their flags and their help."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any, NoReturn

from .._readers.request import FORMATS, TASKS

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}

EXAMPLES = """examples:
  supportmeasure demo
  supportmeasure train cohort/ --sheet samples.csv --label diagnosis --model cohort.smm
  supportmeasure predict cohort.smm new/ --output predictions.csv"""

TRAIN_EXAMPLES = """examples:
  one file a bag (FCS, .h5, .npy or tables), and a sheet with one row a file:
    supportmeasure train cohort/ --sheet samples.csv --label diagnosis --group patient \\
      --covariates age sex --report report.html --model cohort.smm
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
  supportmeasure predict aml.smm new_cells.csv --output predictions.csv --spreadsheet
  supportmeasure predict cohort.smm new/ --sheet new.csv --output predictions.csv
  supportmeasure predict slides.smm new/ --points patches.csv"""

COMPARE_EXAMPLES = """examples:
  supportmeasure compare before.fcs after.fcs
  supportmeasure compare monday.csv tuesday.csv --ignore row_number"""

SOURCE = "a table or .h5ad file, or a folder or several files with one bag each"
LIST: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}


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

    command("demo", "find the bags of handwritten digits that hide two nines", "")
    _add_train(command("train", "score and save a model", TRAIN_EXAMPLES))
    _add_predict(command("predict", "write a model's predictions as CSV", PREDICT_EXAMPLES))
    _add_compare(command("compare", "test whether two samples differ", COMPARE_EXAMPLES))
    return parser


def _add_train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, nargs="+", help=SOURCE)
    add("--sheet", type=Path, metavar="FILE", help="one row a bag: labels, groups, covariates")
    add("--model", type=Path, metavar="FILE", help="where to save the model (default: only score)")
    add("--report", type=Path, metavar="FILE", help="write a page of HTML for a colleague")

    add = parser.add_argument_group("columns (in any case; lists take wildcards)").add_argument
    add("--bag", dest="by", metavar="COLUMN", help="bag ids (default: each row stands alone)")
    add("--label", metavar="COLUMN", help="classes or targets")
    add("--group", metavar="COLUMN", help="keep each in one fold (default: patient, donor, ...)")
    add("--no-group", dest="group", action="store_const", const=False, help="choose no group")
    add("--covariates", **LIST, help="numbers or categories with one value a bag")
    _add_features(add)
    errors = "of the error columns, or a pattern such as 'e_*'; two for upper, lower"
    add("--errors", dest="std", nargs="+", metavar="SUFFIX", help=errors)
    add("--weight", metavar="COLUMN", help="each row's weight in its bag")
    add("--id", metavar="COLUMN", help="names the rows in the predictions, without --bag")
    add("--log", **LIST, help="put these on a log scale, or 'none' (default: see the manual)")
    add("--spelling", choices=("merge", "keep"), help="classes that differ only as Yes and yes do")

    add = parser.add_argument_group("model").add_argument
    add("--task", choices=TASKS, help="default: from the labels; anomalies without any")
    add("--kernel", metavar="NAME", help="learned, rbf, laplacian, ... (default: auto)")
    add("--pool", choices=("mean", "sum"), default="mean", help="sum if targets grow with the bag")
    add("--search", action="store_true", help="tune the model, inside each fold")
    add("-C", "--C", type=float, help="penalty on training errors (default: from the data)")
    add("--gamma", type=float, help="of the RBF kernel, on standardised features")
    add("--nu", type=float, help="for anomalies, the share of normal bags to flag (default: 0.1)")
    add("--balanced", action="store_true", help="weight each class equally")
    add("--no-probabilities", action="store_true", help="do not calibrate the classes' chances")
    add("--folds", type=int, default=5, metavar="N", help="0 skips the score (default: 5)")
    add("--permutations", type=int, default=0, metavar="N", help="of the labels, for a p-value")
    add("--seed", type=int, default=0, metavar="N", help="of the shuffle (default: 0)")
    add("--jobs", type=int, metavar="N", help="threads (default: all cores)")
    _add_reading(parser)


def _add_predict(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, help="a file that 'train' saved")
    add("source", type=Path, nargs="+", help=SOURCE)
    add("--sheet", type=Path, metavar="FILE", help="one row a bag, with the model's covariates")
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    add("--points", type=Path, metavar="FILE", help="also write each point's score")
    add("--coverage", type=float, default=0.9, metavar="P", help="of the intervals (default: 0.9)")
    add("--bag", dest="by", metavar="COLUMN", help="bag ids, if their column has another name")
    add("--spreadsheet", action="store_true", help="mark all text, so that Excel keeps 007")
    _add_reading(parser)


def _add_compare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, nargs=2, metavar="SAMPLE", help="a file with one row a point")
    _add_features(add)
    add("--permutations", type=int, default=1999, metavar="N", help="default: 1999")
    _add_reading(parser)


def _add_features(add: Any) -> None:
    add("--features", **LIST, help="use only these (default: all that hold numbers)")
    add("--ignore", **LIST, help="leave these out")


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the files (seldom needed)").add_argument
    add("--format", choices=FORMATS, metavar="NAME", help="default: from the extension, or csv")
    add("--separator", type=_separator, metavar="CHAR", help="one character, 'tab' or 'space'")
    add("--decimal", choices=(".", ","), metavar="MARK", help=". or , (the other groups thousands)")
    add("--header-row", type=int, metavar="N", help="the row of column names, from 1; 0 for none")
    add("--encoding", metavar="NAME", help="default: UTF-8")
    add("--missing", action="append", default=[], metavar="TEXT", help="also marks a gap, as -999")
    add("--drop-gaps", action="store_true", help="leave out rows that lack a feature's value")
    add("--layer", metavar="NAME", help="a layer or an entry of obsm in AnnData (default: X)")
    spillover = "FCS spillover: this CSV matrix for all files, or each file's own if it has one"
    add("--compensate", nargs="?", const=True, type=Path, metavar="FILE", help=spillover)
    add("--no-compensate", dest="compensate", action="store_const", const=False, help="use none")


def _separator(text: str) -> str:
    return SEPARATOR_NAMES.get(text, text)
