"""The ``supportmeasure`` command."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from .._readers.wording import naming_flags
from .arguments import build_parser
from .output import one_line, tell


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = build_parser().parse_args(argv)
    try:
        with warnings.catch_warnings(), naming_flags():
            warnings.showwarning = lambda message, *_: tell(f"warning: {one_line(message)}")
            # Imported only now, so that --help and mistyped flags answer at once.
            import_module(f"{__name__}.{options.command}").run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has gone; keep the flush at exit from failing again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        tell("supportmeasure: interrupted")
        return 130
    except Exception as error:
        if sys.flags.dev_mode:  # python -X dev -m supportmeasure shows the traceback
            raise
        tell(f"supportmeasure: error: {_reason(error)}")
        return 1
    return 0


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ValueError | OSError | ImportError):
        return one_line(error)
    return f"{type(error).__name__}: {one_line(error)}"
