"""Progress bars on standard error."""

from __future__ import annotations

from typing import Any

from tqdm import tqdm

_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}]"


class Bars:
    """One bar a stage. A stage that ends without saying so leaves no bar behind."""

    def __init__(self) -> None:
        self._stage = ""
        self._bar: Any = None

    def show(self, stage: str, fraction: float) -> None:
        if stage != self._stage:
            self.close()
        if not stage:
            return
        if self._bar is None:
            self._stage = stage
            self._bar = tqdm(desc=stage, total=1.0, bar_format=_FORMAT, leave=False, miniters=0)
        self._bar.update(fraction - self._bar.n)
        if fraction == 1:
            self._bar.leave = True
            self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._stage, self._bar = "", None
