"""Support Measure Machines: SVMs on bags of samples and on points with error bars."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._core import build_info
from ._data.constructors import bags, gaussians, histograms, mixtures, points
from ._data.errors import MeasureError
from ._data.measures import Measures, concatenate
from ._kernels import gram, mmd

if TYPE_CHECKING:
    from . import distributed as distributed
    from . import plot as plot
    from ._estimators.classifiers import SMM, FlexSVM
    from ._estimators.files import load, save
    from ._estimators.one_class import OneClassSMM
    from ._estimators.ranker import SMMRanker
    from ._estimators.regressor import SMMRegressor
    from ._estimators.transfer import TransferSVC, TransferSVR
    from ._estimators.transformers import MeanEmbedding, MeasureKernel, Shrinkage, squash
    from ._readers.frames import from_frame
    from ._readers.reading import read
    from ._selection.evaluation import evaluate
    from ._selection.search import SearchCV
    from ._two_sample import two_sample_test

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
    "evaluate",
    "from_frame",
    "gaussians",
    "gram",
    "histograms",
    "load",
    "mixtures",
    "mmd",
    "points",
    "read",
    "save",
    "squash",
    "two_sample_test",
]

# Importing scikit-learn takes most of a second, so whatever needs it is loaded on first use.
_LAZY = {
    "_estimators.classifiers": ["SMM", "FlexSVM"],
    "_readers.frames": ["from_frame"],
    "_estimators.one_class": ["OneClassSMM"],
    "_estimators.files": ["load", "save"],
    "_estimators.ranker": ["SMMRanker"],
    "_estimators.regressor": ["SMMRegressor"],
    "_selection.search": ["SearchCV"],
    "_selection.evaluation": ["evaluate"],
    "_readers.reading": ["read"],
    "_two_sample": ["two_sample_test"],
    "_estimators.transfer": ["TransferSVC", "TransferSVR"],
    "_estimators.transformers": ["MeanEmbedding", "MeasureKernel", "Shrinkage", "squash"],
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
