"""A fold's machine as a scorer sees it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any

from .._data.arrays import Floats

_METHODS = ("predict", "decision_function", "predict_proba")


class HeldOut:
    """A fitted machine whose methods answer for the measures `X` by ``answer(machine, name)``.

    Any other input, and any other attribute, goes to the machine itself.
    """

    def __init__(self, machine: Any, X: Any, answer: Callable[[Any, str], Any]) -> None:
        machine = machine._whole[0] if isinstance(machine, HeldOut) else machine
        self._whole: tuple[Any, ...] = machine, X, answer

    def __sklearn_tags__(self) -> Any:
        return self._whole[0].__sklearn_tags__()

    def __getattr__(self, name: str) -> Any:
        machine, known, answer = object.__getattribute__(self, "_whole")
        own = getattr(machine, name)
        if name == "score":
            return wraps(own)(partial(type(machine).score, self))
        if name not in _METHODS:
            return own

        @wraps(own)
        def method(X: Any, *groups: Any, **widths: Any) -> Any:
            return answer(machine, name) if X is known and not widths else own(X, *groups, **widths)

        return method


def with_decisions(machine: Any, X: Any, decide: Callable[[], Floats]) -> HeldOut:
    """Every answer for `X` follows from one call of `decide`."""
    decisions = cache(decide)
    return HeldOut(machine, X, lambda model, name: getattr(model, f"_{name}_from")(decisions()))


def with_groups(machine: Any, X: Any, groups: Any) -> HeldOut:
    """A transfer machine that knows the groups of `X`."""
    return HeldOut(machine, X, lambda model, name: getattr(model, name)(X, groups))
