"""From the flags to the reader."""

from __future__ import annotations

import sys
from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from .._readers.paths import list_files
from .._readers.reading import make_request
from .._readers.request import Request
from .output import check_destination


def request_of(options: Namespace) -> Request:
    """Each flag for reading has the name of its argument."""
    given = {field.name: getattr(options, field.name, None) for field in fields(Request)}
    return make_request(**given | {"verbose": sys.stderr.isatty()})


def source_of(options: Namespace) -> Path | list[Path]:
    return options.source[0] if len(options.source) == 1 else options.source


def check_outputs(options: Namespace, flags: list[str], *more_inputs: Path) -> None:
    files = list_files(source_of(options), Request(sheet=options.sheet))
    matrix = [options.compensate] if isinstance(options.compensate, Path) else []
    taken: list[Any] = [*(files.paths if files else options.source), options.sheet, *matrix]
    taken += more_inputs
    for flag in flags:
        if (path := getattr(options, flag)) is not None:
            check_destination(path, f"--{flag}", taken)
            taken.append(path)
