"""One row of the table: our time, the peers' times, their agreement and the target."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from bench.peers import is_installed
from bench.timing import best_time, watch_memory


class Target(NamedTuple):
    """Be ``ratio`` times as fast as the fastest of ``peers`` (by default, of all).

    Reaching ``peak_share`` of the FMA peak also meets it.
    """

    ratio: float
    peers: tuple[str, ...] = ()
    peak_share: float | None = None


TWICE = Target(2)
LEVEL = Target(0.95)  # for work where all are bound by memory, the FMA units or one import


@dataclass
class Row:
    """The measurements of one piece of work. A workload fills it in and yields it."""

    work: str
    target: Target | None = TWICE
    part: str = ""
    memory_limit: float | None = None  # MiB; infinite to measure without a limit
    name: str = ""
    seconds: float | None = None
    peers: dict[str, float] = field(default_factory=dict)
    checks: dict[str, tuple[float, float]] = field(default_factory=dict)
    memory: float | None = None
    path: str = ""
    flops: float | None = None
    peak_share: float | None = None
    notes: list[str] = field(default_factory=list)
    skipped: str = ""
    failed: str = ""

    def ours(self, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Time our call and return its result."""
        growth = watch_memory() if self.memory_limit is not None else None
        self.seconds, result = best_time(partial(call, *args, **kwargs))
        self.memory = growth() if growth else None
        return result

    def peer(self, name: str, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Time a peer's call and return its result."""
        self.peers[name], result = best_time(partial(call, *args, **kwargs))
        return result

    def installed(self, *peers: str) -> list[str]:
        """Return those of the peers that can run, and note the others."""
        if missing := [peer for peer in peers if not is_installed(peer)]:
            self.notes.append(f"skipped, not installed: {', '.join(missing)}")
        return [peer for peer in peers if peer not in missing]

    def check(self, quantity: str, value: float, limit: float) -> None:
        """Require ``value <= limit``. The worst value of each quantity is kept."""
        value = float("inf") if value != value else float(value)
        self.checks[quantity] = max((value, limit), self.checks.get(quantity, (value, limit)))

    @property
    def agrees(self) -> bool:
        """Whether every check passed."""
        return all(value <= limit for value, limit in self.checks.values())

    def fastest(self, among: tuple[str, ...] = ()) -> str | None:
        """Return the name of the fastest peer."""
        names = [name for name in self.peers if not among or name in among]
        return min(names, key=self.peers.__getitem__, default=None)

    def ratio(self, among: tuple[str, ...] = ()) -> float | None:
        """Return how many times as fast we are as the fastest peer."""
        name = self.fastest(among)
        return self.peers[name] / self.seconds if name and self.seconds else None

    @property
    def verdict(self) -> str:
        """Whether the targets of speed and memory were met, or why that is not known."""
        if self.failed or not self.agrees:
            return "FAILED"
        if self.skipped:
            return "skipped"
        met = []
        if self.memory is not None and self.memory_limit != float("inf"):
            met.append(self.memory <= self.memory_limit)
        if self.target:
            ratio = self.ratio(self.target.peers)
            if ratio is None:
                return "no peer" if all(met) else "missed"
            at_peak = (self.peak_share or 0) >= (self.target.peak_share or float("inf"))
            met.append(ratio >= self.target.ratio or at_peak)
        return "no target" if not met else "met" if all(met) else "missed"
