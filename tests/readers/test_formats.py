"""ARFF, LIBSVM, Parquet, astronomers' catalogues, AnnData and slide features."""

import sys

import anndata
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from astropy.table import MaskedColumn, Table
from numpy.testing import assert_allclose, assert_array_equal

import supportmeasure as smm
from supportmeasure import _core

FLAT = (
    "@relation r\n@attribute a numeric\n@attribute b REAL\n@attribute class {no,'oh yes'}\n@data\n"
)
BAGS = r"""@relation r
@attribute name {p,q}
@attribute points relational
@attribute a numeric
@end points
@attribute tag {0,1}
@attribute class {0,1}
@data
p,"1\n2",0,1
p,'3',1,0
q,"{}\n{0 5}",1,1
"""


@pytest.fixture
def read(tmp_path):
    def read(name, text, **arguments):
        (tmp_path / name).write_text(text)
        return smm.read(tmp_path / name, **arguments)

    return read


def points(X):
    return [X.components(i).means.tolist() for i in range(len(X))]


@pytest.mark.parametrize(
    "text",
    [
        FLAT + "1,0,no\n0,2.5,'oh yes'\n",
        FLAT + '1 0\tno % first\n\n%\n0 , 2.5,"oh\\ yes",{3}\n',
        FLAT + "{0 1}\n{1 2.5, 2 'oh yes'}, {2}\n",
        FLAT.replace("@", "  @").replace("{no,", "{ no , ").replace("@data", "@DATA")
        + "1,0,no\n0,2.5,'oh yes'",
        FLAT.replace(
            "@attribute a",
            "@attribute 'the name' string\n@attribute d date 'yyyy-MM'\n@attribute a",
        )
        + "'it\\'s, 1%',2024-01,1,0,no\n'2','2024-02',0,2.5,'oh yes'\n",
    ],
)
def test_arff_as_weka_reads_it(read, text):
    X, y = read("a.arff", text)
    assert (X.means().tolist(), y.tolist()) == ([[1, 0], [0, 2.5]], ["no", "oh yes"])


@pytest.mark.parametrize(
    ("kind", "task"), [("numeric", "regression"), ("{0.5,1,2.5}", "classification")]
)
def test_arff_declares_the_task(read, kind, task):
    labels = [0.5, 1, 2.5] if "{" in kind else [0, 1, 1]
    text = f"@relation r\n@attribute a real\n@attribute y {kind}\n@data\n"
    assert read("a.arff", text + "".join(f"1,{label}\n" for label in labels)).task == task


def test_nominal_attributes_are_categories(read):
    text = "@relation r\n@attribute c {7,8,9}\n@attribute t {n,y}\n@attribute y {a,b}\n@data\n"
    X, _ = read("a.arff", text + "9,y,a\n7,n,b\n" * 3)
    assert X.feature_names == ("c=7", "c=8", "c=9", "t=y")
    assert X.means()[:2].tolist() == [[0, 0, 1, 1], [1, 0, 0, 0]]
    assert read("a.arff", text + "9,y,a\n7,n,b\n" * 3, ignore="c").X.n_features == 1


def test_each_relational_instance_is_a_bag_of_its_own_attributes(read):
    X, y = read("a.arff", BAGS)
    assert (X.ids.tolist(), y.tolist()) == (["p", "p", "q"], [1, 0, 1])
    assert points(X) == [[[1], [2]], [[3]], [[0], [5]]]
    assert read("a.arff", BAGS, covariates="tag").X.covariates["tag"].tolist() == ["0", "1", "1"]
    assert read("a.arff", BAGS, label="tag").X.feature_names == ("a",)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.arff", FLAT + "1,2,no\n1,2,no,4\n", "instance 2 has a row of 4 values for 3"),
        (
            "a.arff",
            FLAT + "1,2,maybe\n",
            "instance 1, column 'class': 'maybe' is not of the declared",
        ),
        ("a.arff", FLAT + "{3 1}\n", "counting from 0"),
        ("a.arff", BAGS + "q,?,1,1\n", "instance 4 has an empty bag"),
        ("a.svm", "0 3000000000:1\n", "over the limit of 2,147,483,647"),
        ("a.svm", "0 0:1 1:1 2:0 3:0\n1 0:2 1:0 2:1 3:0\n1 0:3 3:1\n", "precomputed kernel"),
        ("a.pt", "", "nothing is unpickled"),
        ("a.h5", "text", "a.h5"),
        ("a.h5ad", "text", "a.h5ad"),
        ("a.npy", "text", "a.npy"),
        ("a.fits", "text", "a.fits"),
        ("a.fcs", "text", "no FCS file"),
    ],
)
def test_refusals(read, name, text, message):
    with pytest.raises(ValueError, match=message):
        read(name, text)


def test_a_real_relational_arff(data_dir):
    X, y = smm.read(data_dir / "raw/musk1.arff")
    assert (len(X), X.n_features, X.sizes.sum(), y.sum()) == (92, 166, 476, 47)


def test_a_missing_library_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match=r"needs h5py: pip install 'supportmeasure\[slides\]'"):
        read("a.h5", "")


def test_parquet_lists_dates_and_near_names(tmp_path):
    columns = {"v": [[1.0, 2.0], [3.0, 4.0]], "x": [5, 6], "x ": [7, 8], "ragged": [[1], [1, 2]]}
    pl.DataFrame(columns).with_columns(day=pl.date(2024, 5, 1)).write_parquet(
        tmp_path / "a.parquet"
    )
    study = smm.read(tmp_path / "a.parquet")
    assert study.X.means().tolist() == [[1, 2, 5, 7], [3, 4, 6, 8]]
    assert "ragged (lists of different lengths" in str(study)
    assert smm.read(tmp_path / "a.parquet", features="v").X.feature_names == ("v[0]", "v[1]")


@pytest.mark.parametrize("partition", ["s", "kind"])
def test_a_parquet_folder_is_one_table(tmp_path, partition):
    frame = pd.DataFrame({"s": ["007", "007", "8"], "kind": list("aab"), "x": [1.0, 2.0, 3.0]})
    frame.to_parquet(tmp_path, partition_cols=[partition])
    (tmp_path / "_SUCCESS").touch()
    X, y = smm.read(tmp_path, by="s", label="kind")
    assert (X.ids.tolist(), y.tolist(), points(X)) == (
        ["007", "8"],
        ["a", "b"],
        [[[1], [2]], [[3]]],
    )


@pytest.mark.parametrize(
    ("name", "kind"), [("a.fits", "fits"), ("a.vot", "votable"), ("a.ecsv", "ascii.ecsv")]
)
def test_catalogues(tmp_path, name, kind):
    table = Table(
        {"source_id": [2**60 + 1, 2**60 + 2], "type": ["star", "qso"], "bands": [[1.0, 2], [3, 4]]}
    )
    table["flux"] = MaskedColumn([0.5, 9], mask=[False, True], unit="Jy")
    table["count"] = MaskedColumn([9, 3], mask=[True, False])
    table["flux_err"] = np.float32([0.25, 1])
    table.write(tmp_path / name, format=kind)
    X, y = smm.read(tmp_path / name, label="type", std="_err")
    assert (X.ids.tolist(), y.tolist()) == ([str(2**60 + 1), str(2**60 + 2)], ["star", "qso"])
    assert_array_equal(X.means(), [[1, 2, 0.5, np.nan], [3, 4, np.nan, 3]])
    assert X.components(0).covariances[0, 2, 2] == 0.25**2


@pytest.fixture
def cells(rng):
    obs = pd.DataFrame(
        {"s": list("abab"), "kind": list("pqpq"), "age": [3, 9, 3, 9], "umis": range(4)}
    )
    data = anndata.AnnData(rng.normal(size=(4, 3)).astype("f"), obs.set_axis(list("wxyz")))
    data.var_names = ["CD4", "Time", "Bid"]
    data.layers["counts"] = scipy.sparse.csc_matrix(rng.poisson(1, (4, 3)))
    data.obsm["X_pca"] = rng.normal(size=(4, 2))
    return data


@pytest.mark.parametrize("layer", [None, "counts", "X_pca"])
@pytest.mark.parametrize("form", ["object", "file", "backed"])
def test_anndata(cells, tmp_path, form, layer):
    cells.write_h5ad(path := tmp_path / "a.h5ad")
    source = (
        {"object": cells, "file": path}.get(form)
        if form != "backed"
        else anndata.read_h5ad(path, backed="r")
    )
    X, y = smm.read(source, by="s", label="kind", covariates=["age"], layer=layer)
    matrix = {None: cells.X, "counts": cells.layers["counts"].toarray(), **cells.obsm}[layer]
    assert points(X) == [matrix[::2].tolist(), matrix[1::2].tolist()]
    assert (X.ids.tolist(), y.tolist(), X.covariates["age"].tolist()) == (
        ["a", "b"],
        ["p", "q"],
        [3, 9],
    )


def test_anndata_takes_features_weights_and_single_cells(cells):
    X, _ = smm.read(cells, by="s", features=["Bid", "CD4"], weight="umis")
    assert_allclose(X.means()[0], cells.X[2, [2, 0]])
    assert_array_equal(smm.read(cells, label="kind").X.means(), cells.X)
    with pytest.raises(ValueError, match="counts, X_pca"):
        smm.read(cells, layer="X_umap")
    cells.X[2, 1] = np.nan
    with pytest.raises(ValueError, match=r"observation 2 .*'Time': the value is missing"):
        smm.read(cells, by="s")


def test_a_sparse_matrix_that_does_not_fit_is_made_dense_bag_by_bag(cells, monkeypatch):
    expected = points(smm.read(cells, by="s", layer="counts").X)
    monkeypatch.setattr(_core, "memory_limit", lambda: 100)
    assert points(smm.read(cells, by="s", layer="counts").X) == expected
    with pytest.raises(ValueError, match="over the limit"):
        smm.read(cells, layer="counts")


def test_a_real_h5ad(data_dir):
    data = anndata.read_h5ad(data_dir / "raw/kidney.h5ad")
    X, _ = smm.read(
        data_dir / "raw/kidney.h5ad", by="sampleID", label="status", covariates=["Age", "sex"]
    )
    means = data.to_df().astype(float).groupby(data.obs.sampleID, observed=True).mean()
    assert_allclose(X.means(), means.loc[X.ids], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("key", ["features", "feats", None])
def test_slides(tmp_path, rng, key):
    slides = [rng.normal(size=(n, 5)).astype(np.float16) for n in (3, 2)]
    for name, patches in zip("ab", slides, strict=True):
        if key is None:
            np.save(tmp_path / name, patches)
            continue
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file[key], file["coords"] = patches, np.zeros((len(patches), 2), int)
    X, _ = smm.read(tmp_path)
    assert points(X) == [patches.tolist() for patches in slides]
    assert X._core.components()[0].dtype == np.float32


def test_slides_must_be_matrices_of_one_width(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((2, 3)))
    for other, message in [
        (np.ones((2, 4)), "b.npy.*3 of them, not 4"),
        (np.ones(3), "b.npy: a bag is a 2-d array"),
        (np.ones((0, 3)), "b.npy has no rows"),
        (np.array([[{}, 1, 1]], object), "nothing is unpickled"),
    ]:
        np.save(tmp_path / "b.npy", other)
        with pytest.raises(ValueError, match=message):
            smm.read(tmp_path)
