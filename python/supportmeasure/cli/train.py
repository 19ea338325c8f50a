"""``supportmeasure train``: say what was read, score a model, and save it."""

from __future__ import annotations

import re
import sys
from argparse import Namespace
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import supportmeasure as smm

from .cells import read_names, refuse_totals
from .dataset import Dataset, read_dataset
from .labels import read_labels
from .layout import Choice, choose_layout
from .log_scale import choose_scale, is_heavy_tailed
from .output import check_destination, counted, listing, print_scores, report
from .readers import EXTENSIONS, read_table

_TABLE_EXTENSIONS = (*EXTENSIONS, ".csv", ".tsv", ".txt", ".gz")
_ERROR_NAME = re.compile(r"[_ ](err|error)[12]?$", re.IGNORECASE)


class Training(NamedTuple):
    data: Dataset
    choice: Choice
    task: str
    reason: str
    y: NDArray[Any] | None
    groups: NDArray[Any] | None


def read_training_data(options: Namespace) -> Training:
    wanted = [options.bag, options.label, options.id, options.weight, options.group]
    table = read_table(options, [*filter(None, wanted), *options.features, *options.ignore])
    choice = choose_layout(table, options)
    data = read_dataset(table, choice.layout, choice.numbers, ", or --ignore the column")
    for name in choice.left_out.get("text", [])[:1]:
        refuse_totals(table, name, table.columns[name].text().tolist())
    task, reason, y = read_labels(data, choice, options)
    groups = None
    if choice.group:
        codes, names = read_names(table, choice.group, "group")
        groups = data.per_measure(np.array(names, dtype=object)[codes], choice.group, "group")
    _prepare_features(data, options)
    return Training(data, choice, task, reason, y, groups)


def run(options: Namespace) -> None:
    _check(options)
    data, choice, task, reason, y, groups = read_training_data(options)
    measures = data.measures()

    # These import scikit-learn, which a fault in the file need not wait for.
    from .recipe import Recipe
    from .scoring import cross_validate

    recipe = Recipe(task, data.layout.fills_gaps, options)
    _describe(data, choice, options.table)
    report("Task", f"{task} ({reason}; see --task)")
    if y is not None:
        _describe_labels(task, y)

    if folds := recipe.folds(len(measures), y, groups, options.folds):
        held_out = sum(len(test) for _, test in folds)
        details = f", keeping each {choice.group} together" if choice.group else ""
        if held_out < len(measures):
            details += f"; {len(measures) - held_out} from tiny classes could not be held out"
        report("Score", f"cross-validated in {counted(len(folds), 'shuffled fold')}{details}")
        print_scores(cross_validate(recipe, measures, y, groups, folds, _baseline_name(data)))
    elif options.folds:
        report("Score", "none: there is too little data to hold any out")

    if options.model is None:
        report("Model", "not saved; give --model FILE to keep it")
        return
    model = recipe.fit(measures, y, groups, progress=sys.stderr.isatty())
    smm.save(model, options.model, notes={"task": task, "layout": asdict(data.layout)})
    machine = model[-1] if recipe.fills_gaps else model
    settings = [f"{len(machine.support_):,} support measures", f"gamma {machine.gamma_:.3g}"]
    settings += [] if task == "anomalies" else [f"C {machine.C_:.3g}"]
    report("Model", f"saved as {options.model} ({', '.join(settings)})")


def _check(options: Namespace) -> None:
    if options.folds == 1 or options.folds < 0:
        raise ValueError("--folds must be 2 or more, or 0 for no score")
    if options.model is not None:
        check_destination(options.model, "--model", [options.table])
        if options.model.exists() and not options.model.is_file():
            raise ValueError(f"--model {options.model} is not a regular file")
        if options.model.suffix.lower() in _TABLE_EXTENSIONS and options.model.exists():
            raise ValueError(f"--model {options.model} would overwrite a table; name a .smm file")


def _prepare_features(data: Dataset, options: Namespace) -> None:
    """Decide which features go on a log scale, and whether the model fills gaps."""
    layout, gaps = data.layout, data.gaps()
    for name, count in gaps.items():
        if count == len(data.kept):
            raise ValueError(f"column {name!r} has no values; --ignore it")
    layout.fills_gaps = bool(gaps) and data.one_row_each and not layout.weight
    if options.log == ["none"]:
        names = []
    elif options.log:
        names = [name for name in data.table.select(options.log, "--log") if name in data.values]
        if not names:
            raise ValueError(f"--log: {listing(options.log)} is not among the features")
    else:
        names = [name for name, values in data.values.items() if is_heavy_tailed(values)]
    layout.log_scales = {name: choose_scale(data.values[name]) for name in names}


def _describe(data: Dataset, choice: Choice, path: Path) -> None:
    layout = data.layout
    report("Read", f"{counted(len(data.table.rows), 'row')} from {path.name}")
    if layout.bag:
        sizes = np.bincount(data.codes)
        spread = f"{sizes.min():,} to {sizes.max():,} rows, median {np.median(sizes):,.0f}"
        if sizes.min() == sizes.max():
            spread = f"{counted(sizes[0], 'row')} each"
        report("Bags", f"{len(sizes):,} by {layout.bag}: {spread}")
    else:
        report("Bags", f"none (see --bag): each row stands alone, named by {layout.id or 'number'}")
    report("Features", f"{len(layout.features):,}: {listing(layout.features, 30)}")
    if layout.errors:
        example = " and ".join(next(iter(layout.errors.values())))
        report("Errors", f"for {counted(len(layout.errors), 'feature')}, such as {example}")
    elif suspects := [name for name in layout.features if _ERROR_NAME.search(name)]:
        report("Errors", f"none (see --errors), so {suspects[0]} is a feature like any other")
    for reason, names in choice.left_out.items():
        report("Left out", f"{listing(names, len(names))} ({reason}; see --features)")
    if layout.log_scales:
        report("Log scale", f"{listing(layout.log_scales)} (see --log)")
    if layout.fills_gaps:
        gaps = data.gaps()
        total = counted(sum(gaps.values()), "missing value")
        report("Gaps", f"{total} in {counted(len(gaps), 'feature')}, filled by Shrinkage")
    for note in (*data.table.notes, *data.notes):
        report("Note", note)


def _describe_labels(task: str, y: NDArray[Any]) -> None:
    if task == "regression":
        report("Targets", f"{y.min():.4g} to {y.max():.4g}, median {np.median(y):.4g}")
    else:
        counts = sorted(Counter(y.tolist()).items())
        report("Classes", listing((f"{label} ({count:,})" for label, count in counts), 30))


def _baseline_name(data: Dataset) -> str | None:
    if not data.one_row_each:
        return "SVM on bag means"
    if data.errors or data.layout.fills_gaps:
        return "SVM on the values alone"
    return None  # on exact points the machine is that SVM
