from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Integers: TypeAlias = NDArray[np.int64]
_Numbers: TypeAlias = NDArray[Any] | None
_Run: TypeAlias = tuple[int, Callable[[str, float], None] | None]
_T = TypeVar("_T")

class _Enum:
    __members__: ClassVar[dict[str, Any]]
    @property
    def name(self) -> str: ...

class Covariance(_Enum):
    none: ClassVar[Covariance]
    spherical: ClassVar[Covariance]
    diagonal: ClassVar[Covariance]
    full: ClassVar[Covariance]

class Pool(_Enum):
    mean: ClassVar[Pool]
    sum: ClassVar[Pool]

class PointKernel(_Enum):
    uses_gamma: bool

class Level2(_Enum):
    linear: ClassVar[Level2]
    poly: ClassVar[Level2]
    rbf: ClassVar[Level2]

class Method(_Enum):
    double: ClassVar[Method]
    single: ClassVar[Method]
    low_rank: ClassVar[Method]
    precomputed: ClassVar[Method]

class Task(_Enum):
    classification: ClassVar[Task]
    regression: ClassVar[Task]
    one_class: ClassVar[Task]
    ranking: ClassVar[Task]

class MapKind(_Enum):
    kernel_rows: ClassVar[MapKind]
    nystroem: ClassVar[MapKind]
    fourier: ClassVar[MapKind]

class Archive:
    def get(self, name: str, /) -> bytes | None: ...
    def set(self, name: str, value: bytes, /) -> None: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(data: bytes, /) -> Archive: ...
    def save(self, path: bytes, /) -> None: ...
    @staticmethod
    def load(path: bytes, /) -> Archive: ...

class Measures:
    n_features: int
    covariance: Covariance
    pool: Pool
    on_support: bool
    n_covariates: int
    is_deferred: bool
    def __init__(
        self,
        means: _Floats,
        offsets: _Numbers = None,
        atoms: _Numbers = None,
        weights: _Numbers = None,
        covariance: Covariance = ...,
        covariances: _Numbers = None,
        deviations: bool = False,
        pool: Pool = ...,
    ) -> None: ...
    def __len__(self) -> int: ...
    def components(
        self,
    ) -> tuple[_Floats, _Integers, _Integers, _Floats, Covariance, _Floats, bool, Pool]: ...
    def sizes(self) -> _Integers: ...
    def subset(self, indices: NDArray[Any], /) -> Measures: ...
    def with_covariates(
        self, names: list[str], categories: list[list[str]], values: _Floats, /
    ) -> Measures: ...
    def covariates(self) -> tuple[list[str], list[list[str]], _Floats]: ...
    def loaded(self) -> Measures: ...
    def select_features(self, features: Sequence[int], /) -> Measures: ...
    def means(self) -> _Floats: ...

class KernelOptions:
    kernel: PointKernel
    gamma: float | None
    degree: int
    coef0: float
    normalize: bool
    level2: Level2 | None
    level2_gamma: float | None
    level2_degree: int
    level2_coef0: float
    kernel_tol: float | None
    standardize: bool
    neighbour_widths: bool
    gamma_factor: float
    level2_gamma_factor: float
    low_rank: bool

class MachineOptions:
    task: Task
    C: float | None
    C_factor: float
    nu: float | None
    epsilon: float | None
    class_weights: list[float]
    balanced: bool
    probability: bool
    break_ties: bool
    calibrate: bool
    tol: float
    max_iter: int | None
    seed: int

class TrainOptions:
    kernel: KernelOptions
    machine: MachineOptions
    cache_size: float

class Targets:
    def __init__(
        self,
        y: _Numbers = None,
        weights: _Numbers = None,
        pairs: _Numbers = None,
        queries: _Numbers = None,
        groups: _Numbers = None,
    ) -> None: ...

class Solution:
    task: Task
    converged: bool
    C: float
    epsilon: float
    n_training: int
    classes: _Floats
    support: _Integers
    n_support: _Integers
    dual_coef: _Floats
    intercept: _Floats
    iterations: _Integers

class _Saved(Generic[_T]):
    def to_archive(self) -> Archive: ...
    @classmethod
    def from_archive(cls, archive: Archive, /) -> _T: ...

class Steps(_Saved[Steps]):
    @staticmethod
    def log_scale(scales: Sequence[float], /) -> Steps: ...
    def transform(self, x: Measures, run: _Run, /) -> Measures: ...

class Model(_Saved[Model]):
    solution: Solution
    kernel: KernelOptions
    method: Method
    n_features: int
    takes_bags: bool
    covariate_names: list[str]
    offset: float
    pool: Pool
    has_probabilities: bool
    is_calibrated: bool
    scales: _Floats
    support_measures: Measures
    feature_names: list[str]
    class_names: list[str]
    def decision_function(self, x: Measures | _Floats, run: _Run, /) -> _Floats: ...
    def decision_blocks(
        self, x: Measures | _Floats, step: Callable[[_Floats], _T], run: _Run, /
    ) -> list[_T]: ...
    def after(self, steps: Steps, /) -> Model: ...
    def breaking_ties(self, by_confidence: bool, /) -> Model: ...
    def score_samples(self, x: Measures | _Floats, run: _Run, /) -> _Floats: ...
    def explain(self, x: Measures, run: _Run, /) -> _Floats: ...
    def risk_deviation_bound(self, x: Measures, run: _Run, /) -> _Floats: ...
    def witness(self, points: _Floats, run: _Run, /) -> _Floats: ...
    def predictions_from(self, decisions: _Floats, /) -> _Floats: ...
    def probabilities_from(self, decisions: _Floats, /) -> _Floats: ...
    def class_scores_from(self, decisions: _Floats, /) -> _Floats: ...
    def p_values_from(self, scores: _Floats, /) -> _Floats: ...
    def reasons(self, x: Measures, run: _Run, /) -> list[tuple[int, str]]: ...
    def renamed(
        self, features: Sequence[str], classes: Sequence[str], labels: Sequence[float], /
    ) -> Model: ...
    def with_measures(
        self, support: Measures, options: KernelOptions, diagonal: Any, first_row: Any, run: _Run, /
    ) -> Model: ...

class TransferModel(_Saved[TransferModel]):
    pooled: Model
    solution: Solution
    level2_gamma: float
    min_group_size: int
    def __init__(
        self, x: Measures, targets: Targets, groups: _Integers, options: TrainOptions, run: _Run, /
    ) -> None: ...
    def decision_function(self, x: Measures, groups: _Integers, run: _Run, /) -> _Floats: ...
    def predict(self, x: Measures, groups: _Integers, run: _Run, /) -> _Floats: ...
    def predict_proba(self, x: Measures, groups: _Integers, run: _Run, /) -> _Floats: ...

class FeatureMap(_Saved[FeatureMap]):
    n_components: int
    pool: Pool
    kernel: KernelOptions
    def __init__(
        self, x: Measures, kind: MapKind, options: KernelOptions, n: int, seed: int, run: _Run, /
    ) -> None: ...
    def transform(self, x: Measures, run: _Run, /) -> _Floats: ...
    def training_gram(self, run: _Run, /) -> _Floats: ...

class Shrinkage(_Saved[Shrinkage]):
    mean: _Floats
    covariance: _Floats
    kept: Covariance
    iterations: int
    def __init__(self, x: Measures, max_iter: int, tol: float, run: _Run, /) -> None: ...
    def transform(self, x: Measures, kind: Covariance, run: _Run, /) -> Measures: ...

def build_info() -> dict[str, Any]: ...
def memory_limit() -> float: ...
def bags(samples: Sequence[_Floats], weights: _Numbers, pool: Pool, run: _Run, /) -> Measures: ...
def deferred(
    load: Callable[[int], Measures],
    scatter: Callable[[Any, list[int]], list[bytes]],
    sizes: NDArray[Any],
    n_features: int,
    pool: Pool,
    /,
) -> Measures: ...
def run_task(task: bytes, x: Measures, run: _Run, /) -> bytes: ...
def copies(x: Measures, /) -> _Integers: ...
def histograms(counts: _Floats, support: _Floats, /) -> Measures: ...
def from_columns(
    features: Sequence[_Floats],
    codes: _Numbers,
    deviations: Sequence[_Numbers],
    weights: _Numbers,
    pool: Pool,
    run: _Run,
    /,
) -> Measures: ...
def concatenate(parts: Sequence[Measures], /) -> Measures: ...

class Population:
    centre: list[float]
    shares: list[float]
    departures: list[float]
    features: list[int]
    explained: float

def feature_importances(model: Model, run: _Run, /) -> _Floats: ...
def populations(
    model: Model, x: Measures, classes: _Integers, n_groups: int, run: _Run, /
) -> list[Population]: ...
def has_intervals(model: Model, /) -> bool: ...
def interval_radius(model: Model, coverage: float, run: _Run, /) -> float: ...
def with_intervals(model: Model, run: _Run, /) -> Model: ...
def two_sample_test(
    a: _Floats, b: _Floats, permutations: int, seed: int, run: _Run, /
) -> tuple[float, float]: ...
def kernel_for(
    x: Measures, kernel: KernelOptions, machine: MachineOptions = ...
) -> PointKernel: ...
def level2_for(x: Measures, options: KernelOptions, /) -> Level2: ...
def gram(
    x: Measures, y: Measures | None, options: KernelOptions, run: _Run, /
) -> tuple[_Floats, Method]: ...
def gram_diagonal(x: Measures, options: KernelOptions, run: _Run, /) -> _Floats: ...
def mmd(
    x: Measures,
    y: Measures | None,
    options: KernelOptions,
    squared: bool,
    unbiased: bool,
    run: _Run,
    /,
) -> _Floats: ...
def train(
    x: Measures | _Floats, targets: Targets, options: TrainOptions, run: _Run, /
) -> Model: ...
def cross_validate(
    x: Measures,
    targets: Targets,
    candidates: Sequence[TrainOptions],
    folds: Sequence[tuple[NDArray[Any], ...]],
    report: Callable[[int, int, Model | None, _Floats, float, str], None],
    run: _Run,
    /,
) -> None: ...
def squash(
    x: Measures, classes: _Integers, n_measures: int, seed: int, run: _Run, /
) -> tuple[Measures, _Integers, _Floats]: ...
