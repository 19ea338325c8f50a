"""Gram matrices, training, mean embeddings and predictions on a Dask cluster.

Every task calls the same core as the local functions do. Needs ``supportmeasure[dask]``.
"""

from ._gram import gram
from ._models import embed, fit, predict
from ._partitions import Partitions

__all__ = ["Partitions", "embed", "fit", "gram", "predict"]
