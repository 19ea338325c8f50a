"""Choosing workloads and experiments by name."""

from collections.abc import Iterable


def select(names: Iterable[str], wanted: list[str]) -> list[str]:
    """Return the dotted names that are, or start with, one of `wanted`; by default, all."""
    names = list(names)

    def matches(name: str, start: str) -> bool:
        return f"{name}.".startswith(f"{start}.")

    for start in wanted:
        if not any(matches(name, start) for name in names):
            raise LookupError(f"nothing is named {start!r}; choose from {', '.join(names)}")
    return [name for name in names if not wanted or any(matches(name, w) for w in wanted)]
