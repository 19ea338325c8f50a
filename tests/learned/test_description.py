"""The learned kernel's decisions against its formulas, worked out slowly from the model file."""

import struct
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

import supportmeasure as smm

BORDERS = [0, 0.1, 0.35, 0.65, 0.9, 1]


def entries(path):
    """The file, read as docs/file-format.md lays it out."""
    data, at, found = path.read_bytes(), 20, {}
    while at < len(data) - 4:
        (size,) = struct.unpack_from("<q", data, at)
        name = data[at + 8 : at + 8 + size].decode()
        kind, count = struct.unpack_from("<Bq", data, at + 8 + size)
        values = np.frombuffer(data, ["<f8", "<i8", "u1", "<f4"][kind], count, at + 17 + size)
        found[name.replace("steps.0.", "").replace("atlas.", "")] = (
            values.astype(float) if kind == 3 else values
        )
        at += 17 + size + values.nbytes
    return {
        name: values.reshape(found[f"{name}.rows"][0], -1) if f"{name}.rows" in found else values
        for name, values in found.items()
    }


def coordinates(file, points):
    """x, its slopes, and the matrix that whitens it."""
    u = (points[:, file["space.live"]] - file["space.raw.centre"]) * file["space.raw.inverse_scale"]
    heavy, unit = file["space.heavy"] == 1, file["space.bent.inverse_scale"]
    x = (np.where(heavy, np.arcsinh(u), u) - file["space.bent.centre"]).clip(-50, 50) * unit
    slopes = file["space.raw.inverse_scale"] * unit / np.where(heavy, np.hypot(1, u), 1)
    return x, slopes, file.get("space.whitening", np.eye(x.shape[1]))


def memberships(file, name, y):
    distances = cdist(y, file[f"{name}.centres"], "sqeuclidean")
    return distances, softmax(-distances / file[f"{name}.softness"], axis=1)


def correlations(covariance):
    units = np.sqrt(covariance.diagonal() + 1e-10)
    return (covariance / np.outer(units, units))[np.triu_indices(len(units), 1)]


def slices(x, w):
    order = x.argsort(axis=0)
    x, above = np.take_along_axis(x, order, 0), w[order].cumsum(axis=0)
    return [
        ((above.clip(a, b) - (above - w[order]).clip(a, b)) * x).sum(axis=0) / (b - a)
        for a, b in pairwise(BORDERS)
    ]


def detections(file, y, w, distances):
    nearest = distances.argmin(axis=1)
    residuals = y - file["fine.centres"][nearest]
    oddness = (residuals**2).sum(axis=1) - ((residuals @ file.get("axes", 0 * y[:1]).T) ** 2).sum(
        axis=1
    )
    odd = np.argsort(-oddness)[: file["n_odd"][0]]
    g = (
        file["directions"] @ y.T
        + file["offsets"][:, nearest]
        + file["bumps"] @ np.exp(-distances).T
    )
    return logsumexp(g[:, odd], b=w[odd] / w[odd].sum(), axis=1)


def bag_facts(file, measure):
    w, (x, _, whitening) = measure.weights, coordinates(file, measure.means)
    y, d, is_set = x @ whitening.T, x.shape[1], int(file["size"][0]) < 50
    distances, fine = memberships(file, "fine", y)
    covariance = ((x - w @ x).T * w) @ (x - w @ x)
    facts = [w @ x, np.sqrt(covariance.diagonal())]
    facts += slices(x, w) if d <= 64 and file["size"][0] <= 500 else []
    facts += [x.min(axis=0), x.max(axis=0)] if is_set else []
    facts += [np.sqrt(w @ fine)] + [np.sqrt(distances.min(axis=0))] * is_set
    facts += [correlations(covariance)] if d <= 40 else []
    if d <= 64:
        coarse = memberships(file, "coarse", y)[1] * w[:, None]
        shares = coarse.sum(axis=0)[:, None]
        facts.append(((coarse.T @ y - shares * file["coarse.centres"]) / (shares + 0.05)).ravel())
    facts.append(np.sqrt(w @ np.exp(-4 * distances)))
    facts += [detections(file, y, w, distances)] if "directions" in file else []
    return np.concatenate(facts)


def gaussian_facts(file, measure):
    (x,), (slopes,), whitening = coordinates(file, measure.means)
    covariance = measure.covariances[0] * np.outer(slopes, slopes)
    widths = 1 + 2 * (whitening @ covariance @ whitening.T).diagonal()
    kernel = np.exp(-((whitening @ x - file["fine.centres"]) ** 2 / widths).sum(axis=1)) / np.sqrt(
        widths.prod()
    )
    facts = [x, np.log(covariance.diagonal() + 1e-3 / len(x))]
    facts += [correlations(covariance)] if file["covariance"][0] == 3 else []
    return np.concatenate([*facts, file["nystroem"] @ kernel])


def decisions(file, X):
    facts_of = gaussian_facts if file["single"][0] else bag_facts
    facts = np.array([facts_of(file, X.components(i)) for i in range(len(X))])[:, file["facts"]]
    rows = (facts - file["centres"]) * file["units"]
    rows = rows.clip(file["lows"], file["highs"]) * file["weights"]
    support, kernel = file["measures.float_means"].reshape(-1, rows.shape[1]), 0
    for t in range(len(file["families"])):
        term = {
            name: file[f"kernel.{t}.{name}"]
            for name in ("first_feature", "centre", "form", "weight", "gamma")
        }
        own = term["first_feature"][0] + np.arange(len(term["centre"]))
        metric = {2: "sqeuclidean", 3: "cityblock"}[term["form"][0]]
        kernel += term["weight"] * np.exp(
            -term["gamma"] * cdist(rows[:, own], support[:, own], metric)
        )
    return kernel @ file["dual_coef"] + file["intercept"]


def check(X, y, path):
    half = len(X) // 2
    model = smm.SMM().fit(X[:half], y[:half])
    model.save(path / "model.smm")
    file = entries(path / "model.smm")
    assert_allclose(model.decision_function(X[half:]), decisions(file, X[half:]), atol=3e-3)
    return file


@pytest.mark.parametrize(("size", "d"), [(3, 1), (20, 5), (140, 17), (4500, 3), (30, 50), (70, 90)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_bags(rng, tmp_path, size, d, dtype):
    y = np.arange(40) % 2
    arrays = [rng.normal(0.2 * c, 1, (size + i % 7, d)) for i, c in enumerate(y)]
    for bag in arrays:
        bag[:, 0] = np.exp(2 * bag[:, 0])
    weights = [rng.uniform(0.1, 1, len(bag)) for bag in arrays]
    check(smm.bags([bag.astype(dtype) for bag in arrays], weights=weights), y, tmp_path)


def test_the_detector(rng, tmp_path):
    y = np.arange(120) % 2
    X = rng.normal(size=(120, 100, 100)) + rng.normal(size=(120, 100, 3)) @ rng.normal(
        size=(3, 100)
    )
    X[y == 1, 0, :20] += 4
    file = check(smm.bags(X), y, tmp_path)
    assert {"directions", "axes"} <= file.keys()


@pytest.mark.parametrize("full", [False, True])
def test_gaussians(rng, tmp_path, full):
    y = np.arange(300) % 2
    means, factors = rng.normal(y[:, None], 1, (300, 4)), rng.normal(0, 0.2, (300, 4, 4))
    errors = {"cov": factors @ factors.transpose(0, 2, 1)} if full else {"var": factors[:, 0] ** 2}
    check(smm.gaussians(means, **errors), y, tmp_path)
