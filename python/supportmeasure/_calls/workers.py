"""The core's tasks on the workers of a running Dask client, which read their own bags."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from .. import _core

Fetch = Callable[[int], _core.Measures]


def scatter_task(fetch: Fetch, task: Any, indices: list[int]) -> list[bytes]:
    """The task's result for each bag; nothing without a client, and the core then does the work."""
    dask = sys.modules.get("distributed")
    try:
        client = dask and dask.default_client()
    except ValueError:
        client = None
    if not client:
        return []
    # As a task of its own the job is sent once, and sent again if its worker dies.
    job = client.submit(tuple, [fetch, bytes(task)], pure=False)
    return client.gather(client.map(_run, indices, job=job, pure=False))


def _run(index: int, job: tuple[Fetch, bytes]) -> bytes:
    fetch, task = job
    return _core.run_task(task, fetch(index), (1, None))
