"""``supportmeasure train``: read, evaluate, save, and say so."""

from __future__ import annotations

import sys
import textwrap
from argparse import Namespace
from importlib.util import find_spec
from typing import Any

import numpy as np

import supportmeasure as smm

from .._readers.formats import EXTENSIONS, extension
from .._readers.labels import MOST_CLASSES
from .._readers.sources import read_study
from .._readers.study import Study
from .._readers.wording import counted, listing
from .log_scale import choose_log_scales
from .output import printable, report
from .source import check_outputs, request_of, source_of

_MOST_IMPORTANCES = 8
_MOST_POPULATIONS = 3


def run(options: Namespace) -> None:
    _check(options)
    study = read_study(source_of(options), request_of(options))
    _check_labels(study, options)
    for heading, text in study.facts:
        report(heading, text)

    # These import scikit-learn, which a fault in the file need not wait for.
    from .._estimators.steps import behind_log_scale, log_scaled
    from .recipe import fit, is_learned, make_model

    model, X, y = make_model(study, options), study.X, study.labels.values
    # The learned kernel finds its own scales.
    is_raw = options.log == ["none"] or (not options.log and is_learned(study, options))
    if scales := {} if is_raw else choose_log_scales(X, options.log):
        X = log_scaled(X, scales)
        study.facts.append(("Log scale", f"{listing(scales)} (see --log)"))
        report(*study.facts[-1])
    result = _evaluate(model, X, y, options) if options.folds else None

    if options.report is not None and result is None:
        raise ValueError("--report needs a score, and there is too little data for one")
    if options.model is None and result is None:
        report("Model", "not saved; give --model FILE to keep it")
        return
    fitted, machine, seen = fit(model, X, y, progress=sys.stderr.isatty())
    if options.model is not None:
        smm.save(behind_log_scale(fitted, scales), options.model, notes=study.notes)
        settings = [f"{machine.kernel_} kernel", counted(len(machine.support_), "support measure")]
        settings += [] if y is None else [f"C {machine.C_:.3g}"]
        report("Model", f"saved as {options.model} ({', '.join(settings)})")
    else:
        report("Model", "not saved; give --model FILE to keep it")
    if hasattr(machine, "populations"):
        _report_findings(machine, seen, y, study.points.has_bags)
    if options.report is not None and result is not None:
        result.to_html(options.report, read=study.facts, model=fitted)
        report("Report", f"written to {options.report}")


def _check(options: Namespace) -> None:
    """All that can fail without the data, so that no training is lost to it."""
    if options.folds == 1 or options.folds < 0:
        raise ValueError("--folds must be 2 or more, or 0 for no score")
    for flag in ("report", "permutations"):
        if getattr(options, flag) and not options.folds:
            raise ValueError(f"--{flag} needs a score; leave out --folds 0")
    if options.report and not (find_spec("matplotlib") and find_spec("jinja2")):
        raise ValueError("--report needs matplotlib and Jinja: pip install 'supportmeasure[plot]'")
    check_outputs(options, ["model", "report"])
    for flag in ("model", "report"):
        if (path := getattr(options, flag)) is not None and path.exists():
            if not path.is_file():
                raise ValueError(f"--{flag} {path} is not a regular file")
            if extension(path) in EXTENSIONS or path.suffix == ".gz":
                raise ValueError(f"--{flag} {path} would overwrite a table; choose another name")


def _check_labels(study: Study, options: Namespace) -> None:
    name, y = study.points.roles.label, study.labels.values
    if y is None:
        return
    distinct = np.unique(y).tolist()
    if len(distinct) == 1:
        raise ValueError(
            f"column {name!r} holds only {distinct[0]!r}; give a --label that varies, "
            "or --task anomalies"
        )
    many = len(distinct) > max(MOST_CLASSES, len(y) / 2)
    if study.task == "classification" and many and not options.task:
        raise ValueError(
            f"column {name!r} has {len(distinct):,} classes for {len(y):,} measures, like a "
            "column of ids; check --label, or give --task classification"
        )


def _evaluate(model: Any, X: smm.Measures, y: Any, options: Namespace) -> Any:
    counts: Any = (
        np.unique(y, return_counts=True)[1] if y is not None and y.dtype.kind == "U" else []
    )
    if len(X) < 4 or (len(counts) and np.sort(counts)[-2] < 2):
        report("Score", "none: there is too little data to hold any out")
        return None
    result = smm.evaluate(
        model, X, y, cv=options.folds, permutations=options.permutations, random_state=options.seed
    )
    report("Score", f"cross-validated in {counted(result.folds.max() + 1, 'shuffled fold')}")
    table = "\n".join(map(printable, str(result).splitlines()))
    print("", textwrap.indent(table, "  "), "", sep="\n", flush=True)
    return result


def _report_findings(machine: Any, X: smm.Measures, y: Any, has_bags: bool) -> None:
    names, importances = (
        [*(X.feature_names or ()), *(X.covariates or ())],
        machine.feature_importances_,
    )
    leading = np.argsort(-importances, kind="stable")[:_MOST_IMPORTANCES]
    report("Importance", listing(f"{names[k]} {importances[k]:.0%}" for k in leading))
    for population in machine.populations(X, y)[:_MOST_POPULATIONS] if has_bags else ():
        report("Population", population.text)
