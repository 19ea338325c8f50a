"""Sources that hold a matrix: NumPy files, the features of a slide's patches, and AnnData."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..columns import BlockColumn, Column
from ..request import Request
from ..table import Table, named, tidied
from ..wording import listing, option


def read_npy(path: Path, request: Request, wanted: Sequence[str]) -> Table:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(
            f"it is no whole array of numbers; nothing is unpickled ({error})"
        ) from None
    return _bag(array, partial(np.load, path, allow_pickle=False))


def read_h5(path: Path, request: Request, wanted: Sequence[str]) -> Table:
    """As CLAM, TRIDENT and STAMP write them."""
    import h5py

    with h5py.File(path, "r") as file:
        arrays = [name for name in file if isinstance(file.get(name), h5py.Dataset)]
        key = next(
            filter(arrays.__contains__, filter(None, [request.layer, "features", "feats"])), None
        )
        if key is None or request.layer not in (None, key):
            raise ValueError(
                f"it has no {request.layer or 'features or feats'}, only {listing(file)}; "
                f"extract the patches' features, or name them with {option('layer')}"
            )
        table = _bag(file[key], partial(_dataset, path, key))
        if "coords" in arrays and file["coords"].shape == (len(table.rows), 2):
            table.coordinates = partial(_dataset, path, "coords")
    return table


def _dataset(path: Path, key: str) -> Any:
    import h5py

    with h5py.File(path, "r") as file:
        return file[key][()]


def _bag(array: Any, load: Callable[[], Any]) -> Table:
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise ValueError(
            f"a bag is a 2-d array of numbers, one row a point, not {array.dtype} "
            f"of shape {array.shape}"
        )
    take = partial(_take, load)
    columns: dict[str, Column] = {f"f{j}": BlockColumn(take, j) for j in range(array.shape[1])}
    return Table(columns, range(1, len(array) + 1), is_bag=True, numbered=True)


def _take(load: Callable[[], Any], places: list[int]) -> Any:
    matrix = load()
    return matrix if places == list(range(matrix.shape[1])) else matrix[:, places]


def read_h5ad(path: Path, request: Request, wanted: Sequence[str]) -> Table:
    import anndata

    try:
        data = anndata.read_h5ad(path)
    except (KeyError, TypeError) as error:
        raise ValueError(f"anndata cannot read it: {error}") from None
    return from_anndata(data, request)


def from_anndata(data: Any, request: Request) -> Table:
    """Features come from the matrix; `obs` gives bags, labels and covariates."""
    from .dataframes import from_native

    layer, names = request.layer, list(data.var_names)
    if layer in data.obsm and layer not in data.layers:
        matrix = data.obsm[layer]
        names = list(getattr(matrix, "columns", (f"{layer}[{j}]" for j in range(matrix.shape[1]))))
    elif layer is None or layer in data.layers:
        matrix = data.X if layer is None else data.layers[layer]
    else:
        matrix = None
    if matrix is None:
        raise ValueError(
            f"it has no {layer or 'X'!r}; {option('layer')} takes a layer or an entry of obsm: "
            f"{listing([*data.layers, *data.obsm]) or 'there is none'}"
        )
    if hasattr(matrix, "to_memory"):
        matrix = matrix.to_memory()
    matrix = matrix.tocsr() if hasattr(matrix, "tocsr") else np.asarray(matrix)

    table = from_native(data.obs.assign(obs_names=data.obs_names), [])

    take = partial(_take, lambda: matrix)
    names = tidied([str(name) for name in names])
    # Where obs repeats a marker's name, the marker is meant.
    table.columns |= named(names, (BlockColumn(take, j) for j in range(len(names))))
    table.aside = {
        name: "in obs" for name, c in table.columns.items() if type(c) is not BlockColumn
    }
    table.name, table.row_name = "the AnnData", "observation {} (counting from 0)"
    if (spots := data.obsm.get("spatial")) is not None and spots.shape[1:] == (2,):
        table.coordinates = partial(np.asarray, spots)
    return table
