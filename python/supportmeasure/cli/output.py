"""What the commands print and write."""

from __future__ import annotations

import csv
import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

_DRAFT = ".supportmeasure-"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# A signed number, such as the class -1, is no formula.
_FORMULA = re.compile(r"\s*(?![+-]\d+(\.\d+)?\Z)[=+\-@\uff1d\uff0b\uff0d\uff20]")


def printable(text: str) -> str:
    """With control characters spelled out, so that a cell cannot steer the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def one_line(message: object) -> str:
    return " ".join(line.strip() for line in str(message).strip().splitlines())


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def report(heading: str, text: str) -> None:
    print(printable(f"{heading:<11}{text}"), flush=True)


def check_destination(path: Path, flag: str, inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work is done, a path that cannot or must not be written."""
    if path.is_dir():
        raise ValueError(f"{flag} {path} is a folder; name a file")
    if path.exists() and not path.is_file():
        return  # a pipe or a device
    for source in filter(None, inputs):
        if path.resolve() == source.resolve() or (
            path.exists() and source.exists() and path.samefile(source)
        ):
            raise ValueError(
                f"{flag} {path} would overwrite the input or another output; rename it"
            )
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise ValueError(f"{flag} {path} is read-only; choose another name")
    try:
        # A file is written beside its place and then renamed; only trying shows that this works.
        with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=_DRAFT) as folder:
            Path(folder, path.name).write_bytes(b"\0")
    except OSError as error:
        raise ValueError(
            f"{flag} {path}: the folder {path.parent} is missing or unfit: {error.strerror}"
        ) from None


def write_predictions(
    header: Sequence[str], rows: Iterable[Sequence[object]], path: Path | None, spreadsheet: bool
) -> None:
    """Write UTF-8 CSV. Text is quoted, and an apostrophe disarms what would be a formula."""

    def as_text(text: str) -> str:
        text = printable(text)
        return "'" + text if spreadsheet or _FORMULA.match(text) else text

    with _opened(path) as stream:
        if spreadsheet:
            stream.write("\ufeff")
        names = ("'" + name if _FORMULA.match(name) else name for name in header)
        csv.writer(stream, lineterminator="\n").writerow(map(printable, names))
        csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(
            [as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )


@contextmanager
def _opened(path: Path | None) -> Iterator[TextIO]:
    """A file appears only once it is whole; pipes and devices are written directly."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
    elif path.exists() and not path.is_file():
        with path.open("w", encoding="utf-8", newline="") as stream:
            yield stream
    else:
        path = path.resolve()
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=_DRAFT) as folder:
            draft = Path(folder, "draft")
            with draft.open("w", encoding="utf-8", newline="") as stream:
                yield stream
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
