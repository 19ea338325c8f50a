"""One row of a table: our time, the peers' times, and how the results compare."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from bench.timing import best_time, watch_memory


@dataclass
class Row:
    """The measurements of one piece of work. A workload fills it in and yields it."""

    work: str
    watches_memory: bool = False
    seconds: float = 0.0
    peers: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def ours(self, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Time our call and return its result."""
        growth = watch_memory() if self.watches_memory else None
        self.seconds, result = best_time(partial(call, *args, **kwargs))
        if growth:
            self.notes.append(f"memory {growth():,.0f} MiB")
        return result

    def peer(self, name: str, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Time a peer's call and return its result."""
        self.peers[name], result = best_time(partial(call, *args, **kwargs))
        return result

    def check(self, quantity: str, error: float, limit: float) -> None:
        """Require ``error <= limit`` of a peer that computes the same thing."""
        if not error <= limit:
            raise AssertionError(f"{quantity}: {error:.1e} is over {limit:.1e} for {self.work}")
        self.errors[quantity] = max(error, self.errors.get(quantity, 0.0))

    def accuracy(self, y: np.ndarray, ours: np.ndarray, theirs: np.ndarray | None = None) -> None:
        """Note the accuracy of our predictions, and of a peer that uses another method."""
        scores = [f"{np.mean(guess == y):.1%}" for guess in (ours, theirs) if guess is not None]
        self.notes.insert(0, "accuracy " + ", peer ".join(scores))

    def cells(self, name: str) -> dict[str, str]:
        """Return the row as it is shown, beside the fastest peer."""
        peer = min(self.peers, key=self.peers.__getitem__, default=None)
        errors = [f"{quantity} {error:.1g}" for quantity, error in self.errors.items()]
        return {
            "name": name,
            "work": self.work,
            "time": _duration(self.seconds),
            "peer": f"{peer}, {_duration(self.peers[peer])}" if peer else "",
            "speed-up": _times(self.peers[peer] / self.seconds) if peer else "",
            "result": "; ".join(errors + self.notes),
        }


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms")
    return f"{seconds * scale:.3g} {unit}"


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 9.95 else f"{ratio:.2g}x"
