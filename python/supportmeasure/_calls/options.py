"""Python arguments as the core's options. The core checks their ranges."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np

from .. import _core

Run = tuple[int, Callable[[str, float], None] | None]

_KERNELS = _core.PointKernel.__members__
_LEVELS = {**_core.Level2.__members__, "auto": None}
_METHODS = {member: name.replace("_", "-") for name, member in _core.Method.__members__.items()}


def choice(name: str, value: Any, choices: Mapping[str, Any]) -> Any:
    if isinstance(value, str) and value in choices:
        return choices[value]
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def number(name: str, value: Any, *, unset: Any = ()) -> Any:
    """A float, or None for `unset`, the word that leaves the value to the core."""
    if type(value) is float or (isinstance(value, Real) and not isinstance(value, bool)):
        return float(value)
    if type(value) is type(unset) and value == unset:
        return None
    alternative = "" if unset == () else f" or {unset!r}"
    raise ValueError(f"{name} must be a number{alternative}, not {value!r}")


def integer(name: str, value: Any, largest: int = 2**31 - 1) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and abs(int(value)) <= largest:
        return int(value)
    raise ValueError(f"{name} must be an integer of at most {largest}, not {value!r}")


def flag(name: str, value: Any) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ValueError(f"{name} must be True or False, not {value!r}")


def seed(random_state: Any) -> int:
    """None is a fixed seed, so that a fit can be repeated by default."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    return 0 if random_state is None else abs(integer("random_state", random_state, 2**63 - 1))


def kernel_options(params: Mapping[str, Any], *, unset: str | None) -> _core.KernelOptions:
    """Read whichever kernel arguments are present. `unset` is the word for a derived gamma."""
    options = _core.KernelOptions()
    options.kernel = choice("kernel", params["kernel"], _KERNELS)
    options.gamma = number("gamma", params["gamma"], unset=unset)
    options.degree = integer("degree", params["degree"])
    options.coef0 = number("coef0", params["coef0"])
    options.normalize = flag("normalize", params["normalize"])
    if "level2" in params:
        levels = _LEVELS if unset else _core.Level2.__members__
        options.level2 = choice("level2", params["level2"], levels)
        options.level2_gamma = number("level2_gamma", params["level2_gamma"], unset=unset or ())
        options.level2_degree = integer("level2_degree", params["level2_degree"])
        options.level2_coef0 = number("level2_coef0", params["level2_coef0"])
    if "kernel_tol" in params:
        options.kernel_tol = number("kernel_tol", params["kernel_tol"])
    if "standardize" in params:
        options.standardize = flag("standardize", params["standardize"])
    return options


def uses_gamma(kernel: str) -> bool:
    return kernel in _KERNELS and kernel != "learned" and _KERNELS[kernel].uses_gamma


def method_name(method: _core.Method) -> str:
    return _METHODS[method]


def quietly(n_jobs: int | None) -> Run:
    if n_jobs == 0:
        raise ValueError("n_jobs cannot be 0; use None for all cores")
    return (0 if n_jobs is None else integer("n_jobs", n_jobs), None)


@contextmanager
def running(n_jobs: int | None, verbose: Any) -> Iterator[Run]:
    """The threads and, if `verbose`, a progress bar for each stage."""
    threads, _ = quietly(n_jobs)
    if not verbose:
        yield (threads, None)
        return
    from .progress import Bars

    bars = Bars()
    try:
        yield (threads, bars.show)
    finally:
        bars.close()
