"""Any layout and real type of array gives the same result, and is never modified."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import supportmeasure as smm
from makers import output


def read_only(array, _):
    array = array.copy()
    array.flags.writeable = False
    return array


def mapped(array, folder):
    path = folder / f"{len(list(folder.iterdir()))}.npy"
    np.save(path, array)
    return np.load(path, mmap_mode="r")


def unaligned(array, _):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


FORMS = {
    "float64": lambda array, _: array.copy(),
    "read-only": read_only,
    "memory-mapped": mapped,
    "unaligned": unaligned,
    "strided": lambda array, _: array.repeat(2, axis=-1)[..., ::2],
    "reversed": lambda array, _: array[::-1].copy()[::-1],
    "Fortran": lambda array, _: np.asfortranarray(array),
    **{
        dtype: lambda array, _, dtype=dtype: array.astype(dtype)
        for dtype in ["bool", "uint8", "int64", "float16", "float32", ">f8", "longdouble"]
    },
}
BITS = np.random.default_rng(0).integers(2, size=(24, 5, 4)).astype(float)
TABLE, ERRORS, Y = BITS[:, 0], BITS[:, 1], np.arange(24.0) % 2
WEIGHTS, COVARIANCES = np.maximum(BITS[:, :, 0], np.eye(5)[0]), ERRORS[..., None] * np.eye(4)
GRAM = np.equal.outer(np.arange(24) % 4, np.arange(24) % 4).astype(float)

USES = {
    "points": (lambda x: smm.gram(x, x), [TABLE]),
    "cube": (smm.gram, [BITS]),
    "bags": (lambda x, w: smm.gram(smm.bags(list(x), weights=list(w))), [BITS, WEIGHTS]),
    "std": (lambda x, s: smm.gram(smm.gaussians(x, std=s)), [TABLE, ERRORS]),
    "cov": (lambda x, c: smm.gram(smm.gaussians(x, cov=c)), [TABLE, COVARIANCES]),
    "histograms": (lambda h, x: smm.gram(smm.histograms(h, x)), [WEIGHTS, TABLE[:5]]),
    "classifier": (lambda x, y, w: output(smm.SMM().fit(x, y, w), x), [BITS, Y, WEIGHTS[:, 1]]),
    "regressor": (lambda x, y: smm.SMMRegressor().fit(x, y).predict(x), [TABLE, Y]),
    "flex": (lambda x, s: output(smm.FlexSVM().fit(x, Y, std=s), x), [TABLE, ERRORS]),
    "precomputed": (lambda k: output(smm.SMM(kernel="precomputed").fit(k, Y), k), [GRAM]),
}


@pytest.mark.parametrize("form", FORMS)
def test_layouts_and_types(form, tmp_path):
    for name, (use, arrays) in USES.items():
        given = [FORMS[form](array, tmp_path) for array in arrays]
        assert_array_equal(use(*given), use(*(array.copy() for array in arrays)), err_msg=name)
        for after, before in zip(given, arrays, strict=True):
            assert_array_equal(after, before, err_msg=name)


ODD = {
    "complex": lambda array: array + 1j,
    "mask": lambda array: np.ma.masked_equal(array, 1),
}


@pytest.mark.parametrize("odd", ODD)
@pytest.mark.parametrize("use", USES)
def test_complex_and_masked_input_is_refused_by_name(odd, use):
    call, arrays = USES[use]
    for i, array in enumerate(arrays):
        with pytest.raises((ValueError, TypeError), match=f"(?i){odd}"):
            call(*arrays[:i], ODD[odd](array), *arrays[i + 1 :])


@pytest.mark.parametrize("use", ["points", "std", "regressor", "flex", "precomputed"])
def test_sparse_input_works_or_is_refused_by_name(use):
    call, (first, *rest) = USES[use]
    try:
        result = call(sparse.csr_array(first), *rest)
    except (ValueError, TypeError) as error:
        assert "sparse" in str(error).lower()
    else:
        assert_allclose(result, call(first, *rest))


def test_sparse_counts_with_repeated_and_unsorted_entries_are_summed():
    counts = sparse.csr_array(([1.0, 2.0, 3.0, 0.0, 4.0], [2, 0, 2, 1, 0], [0, 3, 5]), shape=(2, 3))
    expected = smm.gram(smm.histograms([[2, 0, 4], [4, 0, 0]], np.eye(3)))
    assert_allclose(smm.gram(smm.histograms(counts, np.eye(3))), expected)
    assert_array_equal(counts.indices, [2, 0, 2, 1, 0])


def test_text_is_refused():
    with pytest.raises((ValueError, TypeError), match=r"string|text|numer|number"):
        smm.gram([["a", "b"], ["c", "d"]])
