"""Support Measure Machines: SVMs on bags of samples and on points with error bars."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._constructors import bags, gaussians, histograms, mixtures, points
from ._core import build_info
from ._errors import MeasureError
from ._kernels import gram, mmd
from ._measures import Measures, concatenate

if TYPE_CHECKING:
    from . import distributed as distributed
    from . import plot as plot
    from ._classifiers import SMM, FlexSVM
    from ._frames import from_frame
    from ._one_class import OneClassSMM
    from ._persistence import load, save
    from ._ranker import SMMRanker
    from ._regressor import SMMRegressor
    from ._search import SearchCV
    from ._transfer import TransferSVC, TransferSVR
    from ._transformers import MeanEmbedding, MeasureKernel, Shrinkage, squash

__version__: str = build_info()["version"]

__all__ = [
    "SMM",
    "FlexSVM",
    "MeanEmbedding",
    "MeasureError",
    "MeasureKernel",
    "Measures",
    "OneClassSMM",
    "SMMRanker",
    "SMMRegressor",
    "SearchCV",
    "Shrinkage",
    "TransferSVC",
    "TransferSVR",
    "bags",
    "build_info",
    "concatenate",
    "from_frame",
    "gaussians",
    "gram",
    "histograms",
    "load",
    "mixtures",
    "mmd",
    "points",
    "save",
    "squash",
]

# Importing scikit-learn takes most of a second, so whatever needs it is loaded on first use.
_LAZY = {
    "_classifiers": ["SMM", "FlexSVM"],
    "_frames": ["from_frame"],
    "_one_class": ["OneClassSMM"],
    "_persistence": ["load", "save"],
    "_ranker": ["SMMRanker"],
    "_regressor": ["SMMRegressor"],
    "_search": ["SearchCV"],
    "_transfer": ["TransferSVC", "TransferSVR"],
    "_transformers": ["MeanEmbedding", "MeasureKernel", "Shrinkage", "squash"],
}


def __getattr__(name: str) -> Any:
    if name in ("distributed", "plot"):
        return import_module(f".{name}", __name__)
    for module, names in _LAZY.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f".{module}", __name__), name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
