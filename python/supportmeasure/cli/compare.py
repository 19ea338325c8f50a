"""``supportmeasure compare``: whether two samples come from one distribution."""

from __future__ import annotations

import sys
from argparse import Namespace

from .._readers.sources import read_study
from .._two_sample import two_sample_test
from .output import report
from .source import request_of


def run(options: Namespace) -> None:
    study = read_study(options.source, request_of(options))
    if len(study.X) != 2:
        raise ValueError("give two files, each with one sample and one row a point")
    for heading, text in study.facts:
        if heading != "Task":
            report(heading, text)
    count = options.permutations
    result = two_sample_test(*study.X, permutations=count, verbose=sys.stderr.isatty())
    report("Distance", f"{result.statistic:.3g} (0 for equal samples, and at most 1.41)")
    report("p-value", f"{result.p_value:.3g} in {count:,} permutations, for independent points")
