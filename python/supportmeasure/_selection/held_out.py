"""A fold's machine as a scorer sees it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any

from .._data.arrays import Floats


class HeldOut:
    """A fitted machine whose decisions on the measures `X` come from `decide`, once.

    Any other input, and any other attribute, goes to the machine itself.
    """

    def __init__(self, machine: Any, X: Any, decide: Callable[[], Floats]) -> None:
        machine = machine._whole[0] if isinstance(machine, HeldOut) else machine
        self._whole: tuple[Any, ...] = machine, X, cache(decide)

    def __sklearn_tags__(self) -> Any:
        return self._whole[0].__sklearn_tags__()

    def __getattr__(self, name: str) -> Any:
        machine, known, decide = object.__getattribute__(self, "_whole")
        own = getattr(machine, name)
        if name == "score":
            return wraps(own)(partial(type(machine).score, self))
        if (from_decisions := getattr(machine, f"_{name}_from", None)) is None:
            return own

        @wraps(own)
        def method(X: Any, *groups: Any, **widths: Any) -> Any:
            if X is known and not widths:
                return from_decisions(decide())
            return own(X, *groups, **widths)

        return method
