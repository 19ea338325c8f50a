"""Opening a text file, which may be gzipped."""

from __future__ import annotations

import gzip
from pathlib import Path
from typing import IO, Any

from ..wording import option


def open_text(path: Path, encoding: str) -> IO[str]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        return opener(path, "rt", encoding=encoding)
    except LookupError:
        raise ValueError(f"{option('encoding', encoding)} is unknown; try cp1252") from None
