"""Comparing names, and the words of messages."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_INVISIBLE = re.compile("[\0\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_FLAGS = {"by": "bag", "std": "errors"}
_in_command = ContextVar("in_command", default=False)


def tidy(text: str) -> str:
    """Without differences that nobody can see: stray spaces, padding, split accents."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def fold_name(name: str) -> str:
    """A column's name, such that `Flux err` is `flux_err`."""
    return fold(str(name)).replace(" ", "_")


def listing(items: Iterable[object], limit: int = 12) -> str:
    texts = [str(item) for item in items]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def option(name: str, value: object = None) -> str:
    """An argument as the reader of the message would type it, in Python or in the command."""
    if not _in_command.get():
        return f"{name}={'' if value is None else repr(value)}"
    flag = _FLAGS.get(name, name).replace("_", "-")
    if value is None or value is True:
        return f"--{flag}"
    return f"--no-{flag}" if value is False else f"--{flag} {value}"


@contextmanager
def naming_flags() -> Iterator[None]:
    """Within this, `option` gives the command's flags."""
    token = _in_command.set(True)
    try:
        yield
    finally:
        _in_command.reset(token)
