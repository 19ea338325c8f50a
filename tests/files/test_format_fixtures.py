"""Files of each released format version still open, whole.

Run as a script to write the files of a new version. Never rewrite those of a released one.
"""

import json
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import supportmeasure as smm
from supportmeasure._estimators.steps import behind_log_scale, log_scaled

FOLDER = Path(__file__).parents[1] / "models"
RBF = {"kernel": "rbf"}


def wave(*shape, step=0.7):
    """Irregular numbers that depend on no random generator."""
    return np.sin(step * np.arange(np.prod(shape)) ** 1.3).reshape(shape)


def inputs(step):
    y = np.arange(24) % 3
    rows = wave(24, 2, step=step) + y[:, None]
    bags = wave(24, 4, 2, step=step) + y[:, None, None]
    covariates = {"age": np.r_[np.nan, 50 + 9 * rows[1:, 0]], "site": [*"pqq", None] * 6}
    return {
        "points": rows,
        "bags": smm.bags(bags),
        "float32": smm.bags(bags.astype(np.float32)),
        "annotated": smm.bags(bags, covariates=covariates),
        "named": smm.gaussians(pd.DataFrame(np.exp(rows), columns=["flux", "size"]), std=0.3),
        "large": smm.bags(0.5 * wave(12, 700, 2, step=step) + 0.1 * y[:12, None, None]),
        "gaussians": smm.gaussians(rows, std=0.3 + 0.2 * wave(24, 2)),
        "full": smm.gaussians(rows, cov=np.eye(2) + 0.5 * wave(24, 1, 1) ** 2),
        "histograms": smm.histograms(np.round(5 + 4 * wave(24, 9, step=step)), wave(9, 2)),
        "gram": smm.gram(rows, wave(24, 2) + y[:, None]),
    }, y


# Each is a model and the name of its input. Those of version 1 come first.
MODELS = {
    "classifier": (lambda: smm.SMM(**RBF, probability=True, class_weight={"a": 2}), "bags"),
    "nu": (lambda: smm.SMM(nu=0.3, kernel="poly"), "full"),
    "histograms": (lambda: smm.SMM(**RBF), "histograms"),
    "precomputed": (lambda: smm.SMM(kernel="precomputed"), "gram"),
    "flexible": (lambda: smm.FlexSVM(), "points"),
    "regressor": (lambda: smm.SMMRegressor(**RBF), "gaussians"),
    "low_rank": (
        lambda: smm.SMMRegressor(**RBF, gamma=0.05, level2="linear", epsilon=1.0),
        "large",
    ),
    "one_class": (lambda: smm.OneClassSMM(**RBF), "bags"),
    "ranker": (lambda: smm.SMMRanker(kernel="linear"), "bags"),
    "transfer_svc": (lambda: smm.TransferSVC(level2_gamma=1.0), "points"),
    "transfer_svr": (lambda: smm.TransferSVR(level2_gamma=1.0), "points"),
    "kernel": (lambda: smm.MeasureKernel(), "points"),
    "nystroem": (lambda: smm.MeanEmbedding(6), "bags"),
    "fourier": (lambda: smm.MeanEmbedding(6, "fourier"), "gaussians"),
    "shrinkage": (lambda: smm.Shrinkage(), "gaussians"),
    "pipeline": (lambda: make_pipeline(smm.Shrinkage(), smm.SMM(**RBF)), "gaussians"),
}
IN_VERSION_1 = list(MODELS)
MODELS |= {
    "learned": (lambda: smm.SMM(probability=True), "bags"),
    "learned_regressor": (lambda: smm.SMMRegressor(), "gaussians"),
    "learned_one_class": (lambda: smm.OneClassSMM(), "bags"),
    "learned_ranker": (lambda: smm.SMMRanker(), "bags"),
    "covariates": (lambda: smm.SMM(), "annotated"),
    "log_scale": (lambda: smm.SMM(), "named"),
    "log_scale_pipeline": (lambda: make_pipeline(smm.Shrinkage(), smm.SMM()), "named"),
    "float32": (lambda: smm.SMM(kernel="matern"), "float32"),
    "transfer_probability": (lambda: smm.TransferSVC(level2_gamma=1.0, probability=True), "points"),
}
SAVED = [
    (folder.name, name)
    for folder in sorted(FOLDER.glob("v*"))
    for name in (IN_VERSION_1 if folder.name == "v1" else MODELS)
]


def groups(name):
    return [np.arange(24) // 6] if name.startswith("transfer") else []


def outputs(name, model):
    X = inputs(0.9)[0][MODELS[name][1]]
    method = next(
        getattr(model, method)
        for method in ("predict_proba", "decision_function", "predict", "transform")
        if hasattr(model, method)
    )
    values = method(X, *groups(name))
    return np.ravel(values.means() if isinstance(values, smm.Measures) else values)[:24]


@pytest.mark.parametrize(("version", "name"), SAVED)
def test_released_file_opens_whole(version, name):
    expected = json.loads((FOLDER / version / "expected.json").read_text())[name]
    model = smm.load(FOLDER / version / f"{name}.smm")
    without_log_scale = model[1:] if name == "log_scale_pipeline" else model
    assert repr(without_log_scale) == repr(MODELS[name][0]())
    assert [str(label) for label in getattr(model, "classes_", [])] == expected["classes"]
    assert_allclose(outputs(name, model), expected["outputs"], atol=1e-4)


def test_header_and_checksum_are_as_documented():
    data = (FOLDER / "v1" / "low_rank.smm").read_bytes()
    assert data[:12] == b"\x89SMM\r\n\x1a\n\x01\0\0\0"
    assert int.from_bytes(data[12:20], "little") == len(data)
    assert int.from_bytes(data[-4:], "little") == zlib.crc32(data[:-4])
    assert smm.load(FOLDER / "v1" / "low_rank.smm").kernel_method_ == "low-rank"


def write(folder):
    folder.mkdir(parents=True)
    data, y = inputs(0.7)
    lines = []
    for name, (make, kind) in MODELS.items():
        target = np.array(list("abc"))[y] if name == "classifier" else y
        target = 3 * np.eye(12)[2] if name == "low_rank" else target
        scales = {"flux": 0.5} if name.startswith("log_scale") else {}
        model = make().fit(log_scaled(data[kind], scales), target, *groups(name))
        model = behind_log_scale(model, scales)
        smm.save(model, folder / f"{name}.smm")
        classes = [str(label) for label in getattr(model, "classes_", [])]
        record = {"classes": classes, "outputs": outputs(name, model).round(6).tolist()}
        lines.append(f'"{name}": {json.dumps(record)}')
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write(FOLDER / sys.argv[1])
