"""One file a bag, the sheet, and what they say of the study's design."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import supportmeasure as smm
from supportmeasure import _core

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def folder(tmp_path):
    """Bag i has i + 1 rows of (i, -i), with the columns in either order."""
    (folder := tmp_path / "study [1]").mkdir()
    for i, name in enumerate(["007", "7", "a.b"]):
        frame = pd.DataFrame({"x": [i] * (i + 1), "Y": -i})
        (frame[["Y", "x"]].rename(columns=str.lower) if i else frame).to_csv(
            folder / f"{name}.csv", index=False
        )
    for stray in (".DS_Store", "._7.csv", "Thumbs.db", "~$7.csv", "notes.docx"):
        (folder / stray).write_bytes(b"\0\xff")
    return folder


def sheet_of(names, **columns):
    return pd.DataFrame({"kind": list("cab"), "which": names, **columns})


MEANS = [[0, 0], [1, -1], [2, -2]]


@pytest.mark.parametrize(
    "names",
    [["a.b", "007", "7"], ["a.b.csv", "007.csv", " 7.csv"], ["d/a.b.csv", "C:\\d\\007.csv", "7"]],
)
@pytest.mark.parametrize("form", ["frame", "index", "file"])
def test_the_sheet_joins_on_the_files_names(folder, names, form):
    sheet = sheet_of(names, age=[3, None, 5], sex=["f", "m", None], who=list("ppq"))
    sheet.to_csv(folder / "sheet.csv", sep=";", decimal=",", index=False)
    given = {"frame": sheet, "index": sheet.set_index("which"), "file": folder / "sheet.csv"}[form]
    if form != "file":
        (folder / "sheet.csv").unlink()
    study = smm.read(folder, sheet=given, label="kind", group="who", covariates=["age", "sex"])
    X, y = study
    assert (X.ids.tolist(), X.sizes.tolist(), X.means().tolist()) == (
        ["007", "7", "a.b"],
        [1, 2, 3],
        MEANS,
    )
    assert (y.tolist(), X.groups.tolist()) == (list("abc"), list("pqp"))
    assert_array_equal(X.covariates["age"], [np.nan, 5, 3])
    assert X.covariates["sex"].tolist() == ["m", None, "f"]
    assert "passed over notes.docx" in str(study)


def test_a_glob_and_a_list(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert smm.read("*7.csv").X.ids.tolist() == ["007", "7"]
    assert smm.read(["a.b.csv", ".DS_Store", folder / "7.csv"]).X.ids.tolist() == ["a.b", "7"]
    with pytest.warns(UserWarning, match="no file for 1 row: 'a.b'"):
        assert smm.read("*7.csv", sheet=sheet_of(["a.b", "007", "7"]), label="kind").y.tolist() == [
            "a",
            "b",
        ]
    with pytest.raises(FileNotFoundError):
        smm.read("*.fcs")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["007", "7"], "no row for 1 file: a.b.csv"),
        (["007", "7", "a.b", "lost"], "no file for 1 row: 'lost'"),
        (["007", "7", "a.b", "7.csv"], "more than one row for 7.csv"),
        (["p", "q"], "no column of the sheet holds the files' names"),
    ],
)
def test_what_does_not_match_is_named(folder, names, message):
    with pytest.raises(ValueError, match=message):
        smm.read(folder, sheet=pd.DataFrame({"file": names}))


def test_a_missing_column_is_named_whichever_file_lacks_it(folder):
    (folder / "8.csv").write_text("x\n1\n")
    with pytest.raises(ValueError, match=r"8.csv: .*no column 'Y'"):
        smm.read(folder)
    (folder / "8.csv").write_text("x,y,z\n1,2,3\n")
    with pytest.raises(ValueError, match=r"007.csv lacks 'z', which 8.csv has"):
        smm.read(folder)
    assert smm.read(folder, ignore="z").X.feature_names == ("x", "Y")
    with pytest.raises(ValueError, match="ignore=: no column 'w'"):
        smm.read(folder, ignore=["z", "w"])


def test_files_may_hold_their_own_labels_weights_and_errors(tmp_path):
    (tmp_path / "a.csv").write_text("kind,x,x_err,w\n0,1,0.5,3\n0,5,0,1\n")
    (tmp_path / "b.csv").write_text("kind,x,x_err,w\n1,7,2,1\n")
    X, y = smm.read(tmp_path, label="kind", std="_err", weight="w")
    assert (y.tolist(), X.means().tolist()) == ([0, 1], [[2], [7]])
    assert X.components(1).covariances.item() == 4


def test_files_of_one_name_go_by_their_folders(tmp_path):
    for name in "pq":
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / "cells.npy", np.ones((2, 2)))
    assert smm.read(tmp_path).X.ids.tolist() == ["p/cells", "q/cells"]


def test_gaps_in_files(folder):
    (folder / "7.csv").write_text("x,y\n1,\n")
    (folder / "8.csv").write_text("x,y\n1,\n4,5\n")
    with pytest.raises(ValueError, match=r"7.csv: row 2, column 'Y': the value is missing"):
        smm.read(folder)
    sheet = pd.DataFrame({"file": ["007", "7", "8", "a.b"], "kind": list("abcd")})
    with pytest.warns(UserWarning, match="no rows are left of 7"):
        X, y = smm.read(folder, sheet=sheet, label="kind", drop_gaps=True)
    assert (y.tolist(), X.means().tolist()) == (list("acd"), [[0, 0], [4, 5], [2, -2]])


@pytest.mark.parametrize("suffix", ["csv", "npy"])
def test_bags_that_do_not_fit_stay_in_their_files(tmp_path, monkeypatch, suffix):
    def write(i, value):
        save = np.save if suffix == "npy" else lambda path, bag: np.savetxt(path, bag, header="x y")
        save(tmp_path / f"{i}.{suffix}", np.full((i + 1, 2), value))

    for i in range(3):
        write(i, 0.0)
    monkeypatch.setattr(_core, "memory_limit", lambda: 100)
    X, _ = smm.read(tmp_path)
    write(1, 5.0)
    assert X.sizes.tolist() == [1, 2, 3]
    assert pickle.loads(pickle.dumps(X[1:])).means().tolist() == [[5, 5], [0, 0]]


def test_a_sheet_joins_a_table_on_its_bag_ids(tmp_path):
    (tmp_path / "t.csv").write_text("s,x,kind\nb,1,9\na,2,9\nb,3,9\n")
    X, y = smm.read(
        tmp_path / "t.csv",
        by="s",
        sheet=pd.DataFrame({"s": list("ab"), "kind": [0, 1]}),
        label="kind",
    )
    assert (y.tolist(), X.means().tolist()) == ([1, 0], [[2], [2]])


@pytest.fixture
def design(tmp_path, rng):
    """Reads 40 bags of two rows with further columns, which have one value a bag."""

    def read(columns, label=("a",) * 20 + ("b",) * 20, **arguments):
        frame = pd.DataFrame({"s": range(40), "kind": label, **columns}).loc[np.arange(80) // 2]
        frame.assign(x=rng.normal(size=80)).to_csv(tmp_path / "t.csv", index=False)
        return smm.read(tmp_path / "t.csv", by="s", label="kind", **arguments)

    return read


@pytest.mark.parametrize(
    "name", ["patient", "patient_id", "Donor ID", "SubjectNr", "case_id", "study_subject"]
)
def test_a_subject_is_the_default_group(design, name):
    study = design({name: np.arange(40) // 4})
    assert study.X.groups.tolist() == [str(i // 4) for i in range(40)]
    assert study.X.feature_names == ("x",)
    assert f"10 by {name}" in dict(study.facts)["Groups"]


def test_what_is_no_default_group(design):
    patients = np.arange(40) % 10
    assert (
        design({"patient_age": patients, "is_patient": patients, "case": patients}).X.groups is None
    )
    assert design({"patient": range(40)}).X.groups is None
    assert design({"patient": patients}, group=False).X.groups is None
    with pytest.warns(UserWarning, match="donor has 3 values, too few for 5 folds"):
        assert design({"donor": patients % 3}).X.groups is None


@pytest.mark.parametrize("label", [["a"] * 20 + ["b"] * 20, np.linspace(0, 1, 40)])
def test_unused_columns_that_track_the_label_are_reported(design, label):
    columns = {
        "site": ["north"] * 18 + ["south"] * 22,
        "day": np.arange(40) * 1.5,
        "operator": list("pq") * 20,
        "tube": [f"t{i}" for i in range(40)],
    }
    with pytest.warns(UserWarning, match="^site, day may be confounded with kind"):
        design(columns, label, ignore="day")


def test_a_covariate_is_numbers_or_categories(design):
    study = design(
        {"stage": ["1", "2", "3", "3b"] * 10, "age": [31, 45, "NA", 9] * 10}, covariates="*age"
    )
    assert study.X.covariates["stage"][:4].tolist() == ["1", "2", "3", "3b"]
    assert_array_equal(study.X.covariates["age"][:4], [31, 45, np.nan, 9])
    with pytest.raises(ValueError, match="row 6, column 'age': 'old' is not a finite number"):
        design({"age": [31, 45, "old", 9] * 10}, covariates="age")
    with pytest.raises(ValueError, match="bag '0' has two covariates"):
        design({"z": range(40)}, covariates="x")


def test_a_file_of_several_bags_is_not_taken_for_one(design, tmp_path):
    with pytest.raises(ValueError, match=r"t.csv.*column 's'.* has two values"):
        smm.read([tmp_path / "t.csv"], like=design({}))
