"""The commands, from file to predictions."""

import csv
import io
import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import supportmeasure as smm
from fcs_files import spillover, write_fcs
from supportmeasure.cli import main, output

TRAIN = "train cells.csv --bag sample --label kind --model m.smm"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder: its output or, with `fails`, its one line of error."""
    monkeypatch.chdir(tmp_path)

    def run(command, *more, fails=False):
        status = main([*command.split(), *map(str, more)])
        printed = capsys.readouterr()
        assert status == int(fails), printed.err
        if fails:
            assert re.fullmatch("supportmeasure: error: .*\n", printed.err)
        return printed.err if fails else printed.out

    return run


def make_cells(rng, n=30, size=30):
    """Bags, sorted by class, that differ in spread and not in mean."""
    spread = np.repeat(np.sort(np.r_[rng.uniform(1, 1.5, n // 2), rng.uniform(3, 4, n // 2)]), size)
    return pd.DataFrame(
        {
            "sample": np.repeat([f"{i:03d}" for i in range(n)], size),
            "kind": np.where(spread > 2, "wide", "narrow"),
            "x": rng.normal(0, spread),
            "y": rng.normal(0, spread),
        }
    )


@pytest.fixture
def cells(run, rng):
    frame = make_cells(rng)
    frame.to_csv("cells.csv", index=False)
    return frame


def parse(text):
    return pd.read_csv(io.StringIO(text), dtype={"sample": str})


def figure(report, model):
    return float(re.search(rf"^  {model}\s+([\d.]+)", report, re.MULTILINE)[1])


def test_train_reports_and_predict_agrees_with_the_library(run, cells, rng):
    report = run(TRAIN)
    for fact in ["900 rows", "30 by sample: 30 rows each", "2: x, y", "narrow (15), wide (15)"]:
        assert fact in report
    assert figure(report, "support measure machine") > 95
    assert figure(report, "same machine on bag means") < 90

    new = make_cells(rng).sample(frac=1, random_state=0)
    resaved = new[["y", "x", "sample"]].rename(columns=str.upper)
    resaved.to_csv("new.csv", sep=";", decimal=",", index=False)
    predictions = parse(run("predict m.smm new.csv"))
    model = smm.SMM(probability=True).fit(*smm.from_frame(cells, by="sample", label="kind"))
    measures, truth = smm.from_frame(new, by="sample", label="kind")
    assert predictions.columns.tolist() == [
        *["sample", "prediction", "score", "probability_narrow", "probability_wide", "points"]
    ]
    assert predictions["sample"].tolist() == measures.ids.tolist()
    assert predictions["prediction"].tolist() == truth.tolist()
    assert_allclose(predictions["score"], model.decision_function(measures), atol=1e-4)
    assert_allclose(
        predictions.filter(like="probability"), model.predict_proba(measures), atol=1e-4
    )
    assert set(predictions.points) == {30}


def test_regression_on_sums_with_weights(run, rng):
    frame = pd.DataFrame({"sample": rng.integers(80, size=600), "x": rng.uniform(1, 2, 600)})
    frame["w"] = rng.uniform(0, 3, 600)
    frame["total"] = (frame.x * frame.w).groupby(frame["sample"]).transform("sum")
    frame.to_csv("t.csv", index=False)
    report = run("train t.csv --bag sample --label total --weight w --pool sum --model m.smm")
    assert "regression" in report
    assert figure(report, "support measure machine") < figure(report, "always the median") / 4
    truth = frame.groupby("sample", sort=False).total.first()
    assert np.corrcoef(parse(run("predict m.smm t.csv")).prediction, truth)[0, 1] > 0.98


def test_intervals_cover_new_targets(run, rng):
    for name in ("old", "new"):
        level = np.repeat(rng.normal(size=300), 5)
        frame = pd.DataFrame({"sample": np.arange(1500) // 5, "x": rng.normal(level), "t": level})
        frame.to_csv(f"{name}.csv", index=False)
    run("train old.csv --bag sample --label t --folds 0 --model m.smm")
    found = parse(run("predict m.smm new.csv --coverage 0.8"))
    assert 0.7 < np.mean((found.lower < level[::5]) & (level[::5] < found.upper)) < 0.9
    X, _ = smm.read("new.csv", like=(model := smm.load("m.smm")))
    assert_allclose(found[["lower", "upper"]], model.predict_interval(X, 0.8), atol=1e-6)


def test_anomalies_without_a_label(run, rng):
    frame = make_cells(rng, n=80)
    frame[frame.kind == "narrow"].to_csv("normal.csv", index=False)
    frame[frame.kind == "wide"].to_csv("odd.csv", index=False)
    report = run("train normal.csv --bag sample --model m.smm")
    assert "anomalies (there is no --label" in report
    assert figure(report, "support measure machine") < 30
    predictions = parse(run("predict m.smm odd.csv"))
    assert set(predictions.prediction) == {"anomaly"}
    assert predictions.p_value.max() < 0.1


@pytest.mark.parametrize("flags", ["", "--log y", "--kernel rbf"])
def test_only_anomalies_get_a_reason(run, rng, flags):
    frame = make_cells(rng, n=80).query("kind == 'narrow'")
    frame.to_csv("normal.csv", index=False)
    frame.loc[frame["sample"] == "020", "y"] = 7.0
    frame.to_csv("new.csv", index=False)
    run(f"train normal.csv --bag sample --model m.smm --folds 0 {flags}")
    predictions = parse(run("predict m.smm new.csv"))
    assert predictions.prediction[20] == "anomaly"
    if "rbf" in flags:
        assert "reason" not in predictions
    else:
        assert predictions.reason[20].startswith("y ")
        assert predictions.reason.notna().tolist() == (predictions.prediction == "anomaly").tolist()


@pytest.mark.parametrize("search", ["", "--search"])
@pytest.mark.slow
def test_a_catalogue_with_gaps_errors_and_a_heavy_tail(run, rng, search):
    level = rng.normal(size=200)
    frame = pd.DataFrame({"name": [f"star {i}" for i in range(200)], "bright": level > 0})
    frame["flux"] = np.exp(3 * level)
    frame["flux_err1"], frame["flux_err2"] = frame.flux / 10, -frame.flux / 20
    frame["colour"] = level + rng.normal(0, 0.1, 200)
    frame.loc[:19, "flux"] = frame.loc[20:29, "colour"] = np.nan
    frame.loc[30:32, ["flux_err1", "flux_err2"]] = np.nan
    frame.to_csv("t.csv", index=False)
    report = run(
        f"train t.csv --label bright --errors _err --model m.smm --folds 2 --kernel rbf {search}"
    )
    assert "30 missing values in 2 features, filled by Shrinkage" in report
    assert "no error is given for 3 values" in report
    assert re.search("Log scale +flux ", report)
    predictions = parse(run("predict m.smm t.csv"))
    assert predictions.name.tolist() == frame.name.tolist()
    assert (predictions.prediction == frame.bright).mean() > 0.9
    raw, _ = smm.from_frame(frame, std="_err", ignore=["name", "bright"])
    assert_allclose(smm.load("m.smm").decision_function(raw), predictions.score, atol=1e-4)

    frame[50:51].drop(columns="name").to_csv("one.csv", index=False)
    alone = parse(run("predict m.smm one.csv"))
    assert alone.row.tolist() == [1]
    assert alone.score[0] == pytest.approx(predictions.score[50], abs=1e-4)


def test_the_model_remembers_the_decimal_mark(run, tmp_path):
    (tmp_path / "a.csv").write_text("kind;x\nsmall;1,5\nsmall;2\nlarge;1.900\nlarge;2.100\n")
    (tmp_path / "same.csv").write_text("note;x\na;2.000\n")
    (tmp_path / "other.csv").write_text("note,x\na,2.000\n")
    run("train a.csv --label kind --decimal , --model m.smm")
    assert parse(run("predict m.smm same.csv")).prediction.tolist() == ["large"]
    assert parse(run("predict m.smm other.csv")).prediction.tolist() == ["small"]


@pytest.mark.parametrize(("seen", "cell"), [("1,5", "2,100"), ("1,5", "2.1"), ("1.5", "2.100")])
def test_the_model_remembers_the_decimal_mark_that_it_saw(run, tmp_path, seen, cell):
    (tmp_path / "a.csv").write_text(f"kind;x\nsmall;{seen}\nsmall;2\nlarge;1900\nlarge;2100\n")
    (tmp_path / "b.csv").write_text(f"note;x\na;{cell}\n")
    run("train a.csv --label kind --model m.smm")
    assert parse(run("predict m.smm b.csv")).prediction.tolist() == ["small"]


def test_the_bag_ids_may_have_another_name(run, cells, capsys):
    run(f"{TRAIN} --folds 0")
    cells.rename(columns={"sample": "tube"}).to_csv("new.csv", index=False)
    assert "with --bag" in run("predict m.smm new.csv", fails=True)
    expected = run("predict m.smm cells.csv").replace("sample", "tube")
    assert main(["predict", "m.smm", "new.csv", "--bag", "tube"]) == 0
    assert capsys.readouterr() == (expected, "note: a higher score stands for 'wide'\n")


def test_new_rows_need_no_names(run, tmp_path):
    (tmp_path / "a.csv").write_text("name,kind,x,x_err\np,a,1,0.1\nq,b,2,0.1\n")
    (tmp_path / "b.csv").write_text("name,x,x_err\n,1,0.1\nr,2,0.1\n")
    assert "none (see --errors), so x_err is" in run("train a.csv --label kind --model m.smm")
    rows = list(csv.reader(io.StringIO(run("predict m.smm b.csv"))))
    assert [row[:2] for row in rows[1:]] == [["", "a"], ["r", "b"]]
    for flag in ("--bag name", "--points p.csv"):
        assert "single rows" in run(f"predict m.smm b.csv {flag}", fails=True)


@pytest.mark.parametrize("pool", ["mean", "sum"])
def test_new_bags_may_have_one_row(run, cells, pool):
    run(f"{TRAIN} --pool {pool} --folds 0")
    cells[:1].to_csv("one.csv", index=False)
    cells.iloc[[30, 31, 0]].to_csv("two.csv", index=False)
    alone, beside = (parse(run(f"predict m.smm {name}.csv")).iloc[-1] for name in ("one", "two"))
    assert alone.score == pytest.approx(beside.score, abs=1e-4)


def test_libsvm_features_keep_their_indices(run, tmp_path):
    (tmp_path / "a.svm").write_text("1 qid:1 0:1\n1 qid:2 0:2\n-1 qid:3 1:1\n-1 qid:4 1:2\n")
    (tmp_path / "b.svm").write_text("0 qid:9 1:1.5 7:1\n")
    run("train a.svm --model m.smm")
    assert parse(run("predict m.smm b.svm"))[["qid", "prediction"]].values.tolist() == [[9, -1]]


@pytest.mark.parametrize("search", ["", "--search"])
@pytest.mark.parametrize("kinds", ["ab", "aab", "aabb", "aaaaaab", "aaabbc", "abc"])
def test_tiny_classes(run, tmp_path, kinds, search):
    rows = (f"{i},{kind},{ord(kind) + j / 10}\n" for i, kind in enumerate(kinds) for j in range(2))
    (tmp_path / "cells.csv").write_text("sample,kind,x\n" + "".join(rows))
    run(f"{TRAIN} --kernel rbf {search}")
    assert "".join(parse(run("predict m.smm cells.csv")).prediction) == kinds


def test_text_stays_text_in_the_output(run, cells, tmp_path):
    odd = {"000": "=1+1", "001": "@a", "002": "-2+3", "003": "-4", "004": 'a,"b"', "005": "\x1b[0m"}
    cells = cells.replace({"sample": odd, "kind": {"narrow": "+cmd"}})
    cells.rename(columns={"sample": "=s"}).to_csv("cells.csv", index=False)
    run("train cells.csv --bag =s --label kind --model m.smm")
    text = run("predict m.smm cells.csv")
    header, *rows = csv.reader(io.StringIO(text))
    assert header[0] == "'=s"
    assert [row[0] for row in rows[:6]] == ["'=1+1", "'@a", "'-2+3", "-4", 'a,"b"', r"\x1b[0m"]
    assert '\n"007","\'+cmd",-' in text
    run("predict m.smm cells.csv --spreadsheet --output out.csv")
    assert '\n"\'007",' in (tmp_path / "out.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train cells.csv --label kind --model cells.csv", "would overwrite the input"),
        ("train cells.csv --label kind --model link", "would overwrite the input"),
        ("train cells.csv --label kind --model old.csv", "would overwrite a table"),
        ("train cells.csv --label kind --model no/m.smm", "the folder no is missing"),
        (f"{TRAIN} --report no/r.html", "--report no/r.html: the folder no is missing"),
        (f"{TRAIN} --report m.smm", "would overwrite the input or another output"),
        (f"{TRAIN} --report old.csv", "would overwrite a table"),
        (f"{TRAIN} --report {'r' * 300}", "too long"),
        (f"{TRAIN} --permutations 9 --folds 0", "needs a score"),
        (f"{TRAIN} --kernel sigmoid", "kernel must be one of"),
        ("train cells.csv --sheet old.csv --model old.csv", "would overwrite the input"),
        ("predict m.smm . --points old.csv", "would overwrite the input"),
        ("train none.csv --model m.smm", "none.csv: No such file"),
        (f"{TRAIN} --task regression", "row 2, column 'kind'.*--task classification"),
        (f"{TRAIN} --errors _err", "gives no feature an error column.*'x_err'"),
        (f"{TRAIN} --group x", "bag '000' has two groups"),
        (f"{TRAIN} --nu 0.2", "--nu does not apply to classification"),
        (f"{TRAIN} --folds 1", "--folds must be 2 or more"),
        (f"{TRAIN} -C -1", "C "),
        ("predict m.smm cells.csv --output cells.csv", "would overwrite the input"),
        ("predict m.smm cells.csv --output m.smm", "would overwrite the input"),
        ("predict m.smm old.csv --output cells.csv", "no column 'y'"),
        ("predict cells.csv m.smm", "model"),
    ],
)
def test_a_failed_run_says_why_and_loses_nothing(run, cells, tmp_path, command, message):
    run(f"{TRAIN} --folds 0")
    (tmp_path / "link").symlink_to("cells.csv")
    cells.drop(columns="y").to_csv("old.csv", index=False)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert re.search(message, run(command, fails=True))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    def rows():
        yield ["a", 1]
        raise KeyboardInterrupt

    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        output.write_predictions(["id", "score"], rows(), path, spreadsheet=False)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_model_from_python_has_no_columns(run, cells):
    smm.SMM().fit([[0], [1]], [0, 1]).save("m.smm")
    assert "does not record its columns" in run("predict m.smm cells.csv", fails=True)


WITHOUT_MODULES = """
import runpy, sys
from importlib.machinery import PathFinder

class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        return None if name in {} else super().find_spec(name, *rest)

sys.meta_path[sys.meta_path.index(PathFinder)] = Finder
runpy.run_module("supportmeasure", run_name="__main__")
"""


def run_without(modules, command):
    arguments = [sys.executable, "-c", WITHOUT_MODULES.format(modules), *command.split()]
    return subprocess.run(arguments, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("command", ["", "train", "predict"])
def test_help_has_examples_and_needs_no_slow_import(command):
    assert "examples:" in run_without(["sklearn", "scipy", "duckdb"], f"{command} --help")


@pytest.mark.slow
def test_the_commands_need_no_data_frame_library(cells):
    absent = ["pandas", "polars", "pyarrow"]
    run_without(absent, TRAIN)
    assert len(parse(run_without(absent, "predict m.smm cells.csv"))) == 30


@pytest.mark.slow
def test_predict_imports_nothing_slow(run, cells):
    run(f"{TRAIN} --folds 0")
    script = "import sys, supportmeasure.cli as c; c.main(sys.argv[1:]); print(*sys.modules)"
    arguments = [sys.executable, "-c", script, "predict", "m.smm", "cells.csv", "-o", "out.csv"]
    modules = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout.split()
    assert {"pandas", "sklearn", "scipy", "pyarrow", "narwhals", "tqdm"}.isdisjoint(modules)
    assert len(pd.read_csv("out.csv")) == 30


@pytest.mark.slow
def test_demo(run):
    report = run("demo")
    assert figure(report, "support measure machine") > 90
    assert figure(report, "trees on single images") > 85  # a baseline that has a chance
    assert figure(report, "same machine on bag means") < 65
    assert int(re.search(r"In (\d+) of the 75 bags", report)[1]) > 55


@pytest.mark.parametrize(
    ("name", "flags", "count", "accuracy"),
    [
        ("aml_flow.csv.gz", "--bag bag --label label", 20, 85),
        ("musk2.csv.gz", "--bag bag --label label", 102, 80),
        ("raw/musk1.arff", "", 92, 80),
        ("raw/kepler_archive_head.csv", "--label koi_disposition --errors _err", 646, 80),
    ],
)
@pytest.mark.slow
def test_real_files_take_two_commands(run, data_dir, name, flags, count, accuracy):
    report = run(f"train --model m.smm {flags} --folds 5", data_dir / name)
    assert figure(report, "support measure machine") >= accuracy
    assert len(parse(run("predict m.smm", data_dir / name))) == count


def test_a_read_only_model_is_refused_before_reading(run, tmp_path):
    (tmp_path / "cells.csv").touch()
    (tmp_path / "m.smm").touch(0o444)
    assert "--model m.smm is read-only" in run(TRAIN, fails=True)


@pytest.mark.parametrize("name", ["gaps", "targets", "batches"])
def test_models_of_format_1_keep_their_predictions(run, name):
    """Each has a log scale. The tables beside them are what version 0.1.0 predicted."""
    folder = Path(__file__).with_name("v1")
    expected = pd.read_csv(folder / f"{name}.csv", index_col=0)
    found = parse(run("predict", folder / f"{name}.smm", folder / "stars.csv"))
    found = found.set_index(expected.index.name).loc[expected.index, expected.columns]
    pd.testing.assert_frame_equal(found, expected, atol=1e-5)


def test_a_bag_that_loses_all_its_rows_keeps_its_place(run, cells):
    run(f"{TRAIN} --folds 0")
    whole = parse(run("predict m.smm cells.csv"))
    cells.loc[29:59, "x"] = np.nan
    cells.to_csv("gaps.csv", index=False)
    found = parse(run("predict m.smm gaps.csv --drop-gaps --points points.csv"))
    assert found.points.tolist() == [29, 0, *[30] * 28]
    assert found.iloc[1, 1:-1].isna().all()
    pd.testing.assert_frame_equal(found[2:], whole[2:], atol=1e-4)
    assert pd.read_csv("points.csv").point.tolist() == [*range(2, 31), *range(62, 902)]


def test_a_table_without_a_header_is_remembered(run, cells):
    cells.to_csv("bare.csv", header=False, index=False)
    run("train bare.csv --header-row 0 --bag 1 --label 2 --folds 0 --model m.smm")
    assert parse(run("predict m.smm bare.csv")).prediction.tolist() == cells.kind[::30].tolist()
    cells.drop(columns="kind").to_csv("bare.csv", header=False, index=False)
    assert "there are 4 of them, not 3" in run("predict m.smm bare.csv", fails=True)


def test_samples_of_one_patient_share_a_fold(run, rng):
    patients = np.arange(3000) // 30
    frame = pd.DataFrame(rng.normal(0, 3, (100, 6))[patients] + rng.normal(size=(3000, 6)))
    frame = frame.add_prefix("x").assign(sample=np.arange(3000) // 10, patient_id=patients)
    frame.assign(kind=patients % 2).to_csv("cells.csv", index=False)
    command = "train cells.csv --bag sample --label kind --no-probabilities"
    report = run(command)
    assert "100 by patient_id" in report
    assert figure(report, "support measure machine") < 65
    assert figure(run(f"{command} --no-group"), "support measure machine") > 80


@pytest.fixture
def cohort(run, rng, tmp_path):
    """Ill samples have 20% of cells high in CD4, seen through a spillover of their own."""
    (tmp_path / "cohort").mkdir()
    for i in range(20):
        cells = rng.normal(100, 10, (200, 2))
        cells[: 40 * (i % 2), 0] += 100
        matrix = np.array([[1, rng.uniform(0, 0.5)], [rng.uniform(0, 0.5), 1]])
        events = np.c_[np.arange(200), cells @ matrix].astype("<f4")
        own = spillover(["FL1", "FL2"], matrix)
        path = tmp_path / f"cohort/s{i:02d}.fcs"
        write_fcs(path, events, ["Time", "FL1", "FL2"], ["", "CD4", "CD8"], SPILLOVER=own)
    sheet = pd.DataFrame({"sample": [f"s{i:02d}" for i in range(20)], "kind": ["well", "ill"] * 10})
    sheet = sheet.assign(age=rng.integers(20, 80, 20), sex=list("ffmm") * 5, who=np.arange(20) % 10)
    sheet.to_csv("sheet.csv", index=False)
    return sheet


@pytest.mark.slow
def test_a_folder_of_fcs_files_from_sheet_to_report(run, cohort, tmp_path):
    flags = "--label kind --group who --covariates age sex --permutations 19 --report r.html"
    report = run(f"train cohort --sheet sheet.csv {flags} --model m.smm")
    assert "4,000 rows from 20 files" in report
    assert figure(report, "support measure machine") > 90
    assert re.search("Importance +CD4 .*\nPopulation +high CD4", report)
    assert "p = 0.05 in 19 permutations" in report
    assert "own matrix" in (tmp_path / "r.html").read_text("utf-8")
    predictions = parse(run("predict m.smm cohort --sheet sheet.csv"))
    assert (
        predictions[["sample", "prediction"]].values.tolist() == cohort.iloc[:, :2].values.tolist()
    )
    assert "--sheet" in run("predict m.smm cohort", fails=True)
    alone = parse(run("predict m.smm cohort/s01.fcs --sheet sheet.csv"))
    assert alone.score.tolist() == pytest.approx([predictions.score[1]], abs=1e-4)


def test_progress_on_a_terminal(run, cohort, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["train", "cohort", "--folds", "0"]) == 0
    assert "reading files: 100%" in capsys.readouterr().err
    Path("long.csv").write_text("x,note\n" + f"1,{'a' * 250}\n" * 10_000)
    assert main(["train", "long.csv", "--folds", "0"]) == 0
    assert re.search("(?s)reading: .*converting: ", capsys.readouterr().err)


def test_compare(run, cohort):
    def p_value(other):
        return float(re.search(r"p-value +(\S+)", run(f"compare cohort/s00.fcs cohort/{other}"))[1])

    assert p_value("s01.fcs") < 0.01 < p_value("s02.fcs")


@pytest.mark.parametrize("classes", [2, 3])
def test_each_patch_gets_its_score_and_its_place(run, rng, tmp_path, classes):
    (tmp_path / "slides").mkdir()
    coords = np.c_[np.arange(20) * 256, np.arange(20)[::-1]]
    for i in range(12):
        with h5py.File(tmp_path / f"slides/{i:02d}.h5", "w") as file:
            file["features"], file["coords"] = rng.normal(i % classes, 1, (20, 4)), coords
    sheet = pd.DataFrame(
        {"slide": [f"{i:02d}" for i in range(12)], "kind": np.arange(12) % classes}
    )
    sheet.to_csv("sheet.csv", index=False)
    run("train slides --sheet sheet.csv --label kind --folds 0 --model m.smm")
    run("predict m.smm slides --points points.csv")
    found = pd.read_csv("points.csv")
    scores = ["score"] if classes == 2 else ["score_0_vs_1", "score_0_vs_2", "score_1_vs_2"]
    assert found.columns.tolist() == ["file", "point", "x", "y", *scores]
    assert found[["x", "y"]].values.tolist() == np.tile(coords, (12, 1)).tolist()
    expected = np.concatenate(smm.load("m.smm").explain(smm.read("slides").X))
    assert_allclose(found[scores].squeeze(), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("flags", "is_scaled"),
    [("", False), ("--log x", True), ("--kernel rbf", True), ("--gamma 1", True)],
)
def test_the_learned_kernel_gets_no_log_scale_unasked(run, cells, flags, is_scaled):
    cells.assign(x=np.exp(cells.x)).to_csv("cells.csv", index=False)
    assert ("Log scale" in run(f"{TRAIN} --folds 0 {flags}")) == is_scaled
    expected = smm.load("m.smm").decision_function(smm.read("cells.csv", by="sample").X)
    assert_allclose(parse(run("predict m.smm cells.csv")).score, expected, atol=1e-4)


def test_a_covariate_decides(run, cells):
    site = np.where(np.arange(len(cells)) // 30 % 2, "north", "south")
    cells.assign(kind=site, site=site).to_csv("cells.csv", index=False)
    run(f"{TRAIN} --covariates site --folds 0")
    cells.assign(site=site[::-1]).to_csv("new.csv", index=False)
    assert parse(run("predict m.smm new.csv")).prediction.tolist() == site[::-30].tolist()
    assert main([*TRAIN.split(), "--covariates", "site", "--kernel", "rbf", "--folds", "0"]) == 1
