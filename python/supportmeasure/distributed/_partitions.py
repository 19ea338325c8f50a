"""Measures that live in parts on the workers of a Dask cluster."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._data.measures import Measures, as_measures, concatenate

try:
    from dask.sizeof import sizeof

    from distributed import Client, Future, as_completed, get_client
except ImportError as error:
    raise ImportError(
        'supportmeasure.distributed needs Dask: pip install "supportmeasure[dask]"'
    ) from error

__all__ = ["Client", "Partitions", "as_partitions", "results"]

Key = TypeVar("Key")


@sizeof.register(Measures)  # type: ignore[no-untyped-call]
def _bytes_held(measures: Measures) -> int:
    """Tell Dask what a partition weighs, so that it can place tasks and spill to disk."""
    return len(pickle.dumps(measures))


class Partitions:
    """Measures that the workers load and keep, so that the client never holds all the points.

    ``len`` counts the measures. Indexing by integer, integer array, slice or mask fetches those
    measures, and no others, as a :class:`supportmeasure.Measures`.

    Parameters
    ----------
    load : callable
        ``load(source)`` runs on a worker and returns one partition: anything that is accepted
        as measures. It runs again if that worker dies, so it must return the same each time.
    sources : iterable
        One argument for each partition, such as its path. The measures are in this order.
    client : distributed.Client, optional
        Dask's current client by default.

    Attributes
    ----------
    futures : list of distributed.Future
        The partitions. The workers free them when this object is deleted.
    lengths : ndarray of int
        The number of measures in each.
    """

    def __init__(
        self, load: Callable[[Any], Any], sources: Iterable[Any], *, client: Client | None = None
    ) -> None:
        self.client: Any = _current_client() if client is None else client
        self.futures: list[Future[Measures]] = [
            self.client.submit(_load, load, source, index, pure=False)
            for index, source in enumerate(sources)
        ]
        if not self.futures:
            raise ValueError("sources is empty; give one for each partition")
        self.lengths: NDArray[np.int64] = np.array(self.map(len))
        self._offsets = np.concatenate([[0], np.cumsum(self.lengths)])

    def __len__(self) -> int:
        return int(self._offsets[-1])

    def __repr__(self) -> str:
        return f"Partitions({len(self)} measures in {len(self.futures)} parts)"

    def __getitem__(self, index: Any) -> Measures:
        wanted = np.atleast_1d(np.arange(len(self))[index])
        owners = np.searchsorted(self._offsets, wanted, side="right") - 1
        # An empty selection still asks one partition, for the width and the feature names.
        pieces = [
            self.client.submit(
                _take, self.futures[i], wanted[owners == i] - self._offsets[i], pure=False
            )
            for i in (np.unique(owners) if len(wanted) else [0])
        ]
        by_owner = np.argsort(owners, kind="stable")
        return concatenate(self.client.gather(pieces))[np.argsort(by_owner)]

    def span(self, i: int) -> slice:
        """Return the positions of partition `i` among all the measures."""
        return slice(int(self._offsets[i]), int(self._offsets[i + 1]))

    def map(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Return ``function(partition, *arguments)`` for each partition, run on the workers."""
        tasks = {
            self.client.submit(function, part, *arguments, pure=False): index
            for index, part in enumerate(self.futures)
        }
        values = dict(results(tasks))
        return [values[index] for index in range(len(self.futures))]


def as_partitions(X: Any, client: Client | None) -> Partitions:
    """Return `X` if it is partitioned, or else split it among the workers."""
    if isinstance(X, Partitions):
        if client not in (None, X.client):
            raise ValueError("the partitions belong to another client; load all with the same one")
        return X
    cluster: Any = _current_client() if client is None else client
    measures = as_measures(X)
    # Two parts for each thread of the cluster, with about the same number of points in each.
    n_parts = 2 * max(1, sum(cluster.nthreads().values()))
    points_before = np.cumsum(measures.sizes) - measures.sizes
    part_of = points_before * n_parts // max(1, measures.sizes.sum())
    parts = np.split(np.arange(len(measures)), np.flatnonzero(np.diff(part_of)) + 1)
    # Sent as tasks: the scheduler cannot restore scattered data when its worker dies.
    return Partitions(as_measures, (measures[part] for part in parts), client=cluster)


def results(tasks: dict[Any, Key]) -> Generator[tuple[Key, Any], None, None]:
    """Yield each future's key and value as it finishes, freeing its memory on the worker.

    An error or an interrupt gives up the remaining tasks.
    """
    try:
        loop = next(iter(tasks)).client.loop
        for future in as_completed(list(tasks), loop=loop):  # type: ignore[no-untyped-call]
            value = future.result()
            future.release()
            yield tasks.pop(future), value
    finally:
        for future in tasks:
            future.release()


def _current_client() -> Client:
    try:
        return get_client()
    except ValueError as error:
        raise ValueError(
            "no Dask client is running; start a distributed.Client, or pass one as client="
        ) from error


def _load(load: Callable[[Any], Any], source: Any, index: int) -> Measures:
    try:
        return as_measures(load(source))
    except ValueError as error:
        raise ValueError(f"partition {index}: {error}") from error


def _take(part: Measures, index: NDArray[np.int64]) -> Measures:
    return part[index]
