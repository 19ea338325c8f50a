"""from_frame, on every kind of frame, against the constructors."""

import io
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import supportmeasure as smm


def chunked_arrow(columns):
    table = pa.table(columns)
    return pa.concat_tables([table[:1], table[1:]])


def reindexed_pandas(columns):
    frame = pd.DataFrame(columns)
    return frame.set_axis(frame.index[::-1])


@pytest.fixture(params=[reindexed_pandas, pl.DataFrame, pl.LazyFrame, chunked_arrow])
def frame(request):
    return lambda **columns: request.param(columns)


def assert_same(measures, expected):
    assert_allclose(smm.gram(measures, expected), smm.gram(expected), rtol=1e-12)
    assert_allclose(smm.gram(measures), smm.gram(expected), rtol=1e-12)


@pytest.mark.parametrize("order", ["adjacent", "returning", "shuffled"])
@pytest.mark.parametrize(
    "names",
    [[7, 3, 5, 0], [10**15, 3, -(10**15), 4], ["7", "007", "b", "B"], [0.5, 2.0, 1.0, -1.0]],
)
def test_bags_come_in_order_of_first_appearance(frame, rng, names, order):
    codes = np.repeat([0, 1, 2, 3, 0 if order == "returning" else 3], [40, 1, 30, 20, 25])
    if order == "shuffled":
        rng.shuffle(codes)
    points, weights = rng.normal(size=(len(codes), 2)), rng.uniform(size=len(codes))
    table = frame(
        x=points[:, 0],
        sample=[names[code] for code in codes],
        w=weights,
        kind=["ab"[code % 2] for code in codes],
        y=points[:, 1],
    )
    measures, y = smm.from_frame(table, by="sample", label="kind", weight="w", pool="sum")

    seen = list(dict.fromkeys(codes))
    assert measures.ids.tolist() == [names[code] for code in seen]
    assert y.tolist() == ["ab"[code % 2] for code in seen]
    assert measures.feature_names == ("x", "y")
    bags = [points[codes == code] for code in seen]
    assert_same(measures, smm.bags(bags, weights=[weights[codes == c] for c in seen], pool="sum"))


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"s": pd.Categorical(list("bab"), list("zab")), "x": [1, 2, 5]}),
        pd.DataFrame({"s": list("bab"), "x": [1, 2, 5]}).convert_dtypes(),
        pd.DataFrame({"s": list("bab"), "x": [1, 2, 5]}).convert_dtypes(dtype_backend="pyarrow"),
        pl.DataFrame({"s": pl.Series(list("bab"), dtype=pl.Enum(list("zab"))), "x": [1, 2, 5]}),
        pl.DataFrame({"s": pl.Series(list("bab"), dtype=pl.Categorical), "x": [1, 2, 5]}),
        pa.table({"s": pa.DictionaryArray.from_arrays([2, 1, 2], list("zab")), "x": [1, 2, 5]}),
        pa.table(pl.DataFrame({"s": list("bab"), "x": [1, 2, 5]})),
        pa.table(pl.DataFrame({"s": pl.Series(list("bab"), dtype=pl.Categorical), "x": [1, 2, 5]})),
    ],
)
def test_categorical_and_nullable_columns(table):
    measures, y = smm.from_frame(table, by="s", label="s")
    assert measures.ids.tolist() == y.tolist() == ["b", "a"]
    assert measures.means().tolist() == [[3], [2]]


@pytest.mark.parametrize("run", [1, 20])
def test_ids_of_several_columns(frame, run):
    may, june = date(2024, 5, 1), date(2024, 6, 1)
    rows = [("b", june, 1), ("a", may, 2), ("b", may, 4), ("b", june, 5), ("a", june, 6)]
    who, day, x = map(list, zip(*(row for row in rows for _ in range(run)), strict=True))
    measures, y = smm.from_frame(frame(who=who, day=day, x=x), by=["who", "day"], label="who")
    assert measures.ids.tolist() == [("b", june), ("a", may), ("b", may), ("a", june)]
    assert y.tolist() == list("baba")
    assert_allclose(measures.means()[:, 0], [3, 2, 4, 6])


def test_ids_and_labels_in_a_pandas_index():
    table = pd.DataFrame({"s": list("bab"), "y": [1, 0, 1], "cell": [7, 8, 9], "x": [1, 2, 5]})
    measures, y = smm.from_frame(table.set_index(["s", "cell", "y"]), by="s", label="y")
    assert (measures.ids.tolist(), y.tolist()) == (["b", "a"], [1, 0])
    assert measures.means().tolist() == [[3], [2]]


def test_a_saved_row_index_is_no_feature():
    table = pd.DataFrame({"x": [1, 2, 5]}, index=[4, 9, 2])
    text = table.to_csv().encode()
    for saved in (pa.Table.from_pandas(table), pd.read_csv(io.BytesIO(text)), pl.read_csv(text)):
        assert smm.from_frame(saved)[0].means().tolist() == [[1], [2], [5]]


def test_decimals_booleans_with_gaps_and_empty_columns(frame):
    table = frame(
        x=[Decimal("1.5"), Decimal("2.5")], x_e1=[None, None], x_e2=[1, 2], flag=[True, None]
    )
    measures, _ = smm.from_frame(table, std="_e")
    assert_allclose(measures.means(), [[1.5, 1], [2.5, np.nan]])


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_decimal_targets_are_floats(make):
    _, y = smm.from_frame(make({"x": [1], "y": [Decimal("0.5")]}), label="y")
    assert (y.dtype, y.tolist()) == (np.float64, [0.5])


def test_a_column_in_place_of_its_name():
    table = pd.DataFrame({"s": list("ab"), "x": [1, 2]})
    with pytest.raises(TypeError, match="by takes the name of a column, not a Series"):
        smm.from_frame(table, by=table.s)


def test_rows_alone_are_points(frame):
    measures, y = smm.from_frame(
        frame(a=[1, 2], b=[True, False], c=["p", "q"]), features=["b", "a"]
    )
    assert y is None
    assert_same(measures, smm.points([[1, 1], [0, 2]]))


@pytest.mark.parametrize(
    ("std", "errors"),
    [
        ("_err", {"x_err": [0.2, 0.0]}),
        ("_err", {"x_err1": [0.3, 0.0], "x_err2": [-0.1, 0.0]}),
        ("_err", {"x_err1": [None, 0.0], "x_err2": [-0.2, None]}),
        (("_hi", "_lo"), {"x_hi": [0.3, 0.0], "x_lo": [0.1, 0.0]}),
        ({"x": "dx"}, {"dx": [0.2, 0.0]}),
        ({"x": ("up", "down")}, {"up": [0.3, 0.0], "down": [0.1, 0.0]}),
    ],
)
def test_error_columns(frame, std, errors):
    measures, _ = smm.from_frame(frame(x=[1.0, 2.0], z=[0.0, 1.0], **errors), std=std)
    assert measures.feature_names == ("x", "z")
    assert_same(measures, smm.gaussians([[1, 0], [2, 1]], std=[[0.2, 0], [0, 0]]))


def test_bags_of_points_with_errors_are_mixtures(frame):
    table = frame(s=[1, 2, 1], x=[1.0, 2.0, 3.0], x_err=[0.1, 0.2, 0.3])
    measures, _ = smm.from_frame(table, by="s", std="_err")
    assert_same(measures, smm.mixtures([[[1], [3]], [[2]]], std=[[[0.1], [0.3]], [[0.2]]]))


def test_gaps_are_left_for_shrinkage(frame, rng):
    x = rng.normal(size=50)
    table = frame(x=x, twice=[None, *(2 * x[1:] + rng.normal(0, 0.01, 49))])
    measures, _ = smm.from_frame(table, std={})
    assert smm.Shrinkage().fit_transform(measures).means()[0, 1] == pytest.approx(2 * x[0], abs=0.1)


def test_a_model_matches_columns_by_name(frame, rng):
    a, b = rng.normal(size=(2, 40))
    measures, y = smm.from_frame(frame(a=a, b=b, y=a > 0), label="y")
    model = smm.SMM().fit(measures, y)
    swapped, _ = smm.from_frame(frame(b=b, a=a))
    assert_allclose(model.decision_function(swapped), model.decision_function(measures))


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        (
            {"y": ["p", "q", "q"]},
            {"label": "y"},
            "row 2 .*bag 'a' has two labels, 'p' and 'q'",
        ),
        ({"s": list("abb"), "y": [1, 1, 2]}, {"label": "y"}, "bag 'b' has two labels"),
        ({"y": [1.0, np.nan, 1.0]}, {"label": "y"}, "row 1 .*'y': the label is missing"),
        ({"s": ["a", None, "a"]}, {}, "row 1 .*'s': the bag id is missing"),
        ({"s": [1.0, 2.0, np.nan]}, {}, "row 2 .*'s': the bag id is missing"),
        ({"s": ["a", "a", ""]}, {}, "row 2 .*'s': the bag id is missing"),
        ({"y": ["p", "", "p"]}, {"label": "y"}, "row 1 .*'y': the label is missing"),
        ({"dose": ["1", "2", "high"]}, {}, "row 2 .*'dose': 'high' is not a finite number"),
        ({"day": [date(2024, 5, 1)] * 3}, {"features": ["day"]}, "'day': '2024-05-01' is not"),
        ({"s": [3.91e16, 3.91e16, 3.92e16]}, {}, "rounded"),
        ({"x": [1, None, 3]}, {}, "row 1 .*'x': the value is missing.*drop_gaps=True"),
        ({"x": [1.0, 2.0, np.inf]}, {}, "row 2 .*'x': the value is infinite"),
        ({"x_e": [1.0, -1.0, 1.0]}, {"std": "_e"}, "row 1 .*'x_e': an error must be"),
        ({"x_e": [1.0, np.inf, 1.0]}, {"std": "_e"}, "row 1 .*must be finite"),
        ({"x_e1": [1.0, 1.0, 1.0]}, {"std": "_e"}, "half of the pair"),
        ({}, {"std": "_e"}, "gives no feature an error column"),
        ({}, {"std": 0.1}, "one text or by an"),
        ({}, {"std": {"x": "dx"}}, "std=: no column 'dx'"),
        ({"w": [1, -1, 1]}, {"weight": "w"}, "row 1 .*a weight must be"),
        ({"w": [1, 1, 1]}, {"weight": "w", "by": None}, "needs by="),
        ({"kind": [1, 2, 1]}, {"label": "kinds"}, "is it 'kind'"),
        ({}, {"label": "x", "features": ["x"]}, "is the label"),
        ({}, {"label": "x"}, "no column is left"),
        ({"s": [], "x": []}, {}, "no rows"),
    ],
)
def test_errors_name_the_bag_or_the_column(frame, columns, arguments, message):
    table = frame(**{"s": ["a", "b", "a"], "x": [1.0, 2.0, 3.0], **columns})
    with pytest.raises(ValueError, match=message):
        smm.from_frame(table, **{"by": "s", **arguments})


def test_an_array_is_no_frame():
    with pytest.raises(TypeError, match="for arrays use"):
        smm.from_frame(np.ones((3, 2)))


@pytest.mark.parametrize("row", [30, 100])
def test_a_second_label_inside_or_after_a_long_run(frame, row):
    labels = ["q" if i >= row else "p" for i in range(150)]
    table = frame(s=["a"] * 50 + ["b"] * 50 + ["a"] * 50, y=labels, x=[0.0] * 150)
    with pytest.raises(ValueError, match=f"row {row} .*bag 'a' has two labels, 'p' and 'q'"):
        smm.from_frame(table, by="s", label="y")


def test_covariates_and_groups(frame):
    table = frame(
        s=list("abac"),
        x=[1.0, 2, 3, 4],
        age=[50, None, 50, 7],
        sex=["f", "m", "f", None],
        who=[1, 2, 1, 1],
    )
    X, _ = smm.from_frame(table, by="s", covariates=["age", "sex"], group="who")
    assert (X.feature_names, X.groups.tolist()) == (("x",), [1, 2, 1])
    assert_allclose(X.covariates["age"], [50, np.nan, 7])
    assert X.covariates["sex"].tolist() == ["f", "m", None]


def test_a_frame_keeps_its_numbers_and_reports_its_text(frame):
    table = frame(s=[1, 1], id=[7, 8], Time=[0.1, 0.2], note=["p", "q"], day=[date(2024, 5, 1)] * 2)
    with pytest.warns(UserWarning, match="left out note, day"):
        assert smm.from_frame(table, by="s")[0].feature_names == ("id", "Time")


def test_a_value_without_an_error_is_exact(frame):
    X, _ = smm.from_frame(frame(x=[1.0, 2.0], x_e=[None, 0.5]), std="_e")
    assert_same(X, smm.gaussians([[1], [2]], std=[0, 0.5]))


def test_the_frame_is_left_as_it_was():
    table = pd.DataFrame({"x": [1.0, -999.0, 3.0]})
    assert np.isnan(smm.from_frame(table, missing=[-999])[0].means()[1, 0])
    assert table.x.tolist() == [1, -999, 3]


@pytest.mark.parametrize(
    ("indices", "names"), [([0, None, 1], ["p", "q"]), ([0, 2, 1], ["p", "q", None])]
)
def test_a_null_in_an_arrow_dictionary_is_no_class(indices, names):
    table = pa.table({"y": pa.DictionaryArray.from_arrays(indices, names), "x": [1, 2, 3]})
    with pytest.raises(ValueError, match=r"row 1 .*the label is missing"):
        smm.from_frame(table, label="y")


def test_a_column_of_lists(frame):
    X, _ = smm.from_frame(frame(v=[[1.0, 2.0], [3.0, 4.0]], x=[5, 6]))
    assert (X.feature_names, X.means().tolist()) == (("v[0]", "v[1]", "x"), [[1, 2, 5], [3, 4, 6]])


def test_single_precision_stays_single():
    table = pd.DataFrame({"s": [1, 1], "x": np.float32([0.1, 0.2])})
    assert smm.from_frame(table, by="s")[0]._core.components()[0].dtype == np.float32


def test_a_real_catalogue_reads_alike_as_a_frame_and_as_a_file(data_dir):
    path, roles = data_dir / "kepler_koi.csv.gz", {"label": "label", "std": "_err", "group": "star"}
    X, y = smm.from_frame(pd.read_csv(path, float_precision="round_trip"), **roles)
    from_file, labels = smm.read(path, **roles)
    assert (X.feature_names, y.tolist()) == (from_file.feature_names, labels.tolist())
    for ours, theirs in zip(
        X._core.components()[::5], from_file._core.components()[::5], strict=True
    ):
        assert_allclose(ours, theirs, rtol=1e-14)
