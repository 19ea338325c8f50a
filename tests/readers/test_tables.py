"""Each way of saving a table gives the same numbers, or a message that names the cause."""

import gzip
import re

import numpy as np
import polars as pl
import pytest

from supportmeasure.cli.arguments import build_parser
from supportmeasure.cli.train import read_training_data

CLEAN = """\
sample,kind,cell size,count
007,bénin,1.5,1200
7,acute,-0.25,30
007,bénin,2.125,400
7,acute,4,5
"""
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")
COMMAS = SEMICOLONS.replace(".", ",")
ROLES = ("--bag", "sample", "--label", "kind")
EXPECTED = {
    "ids": ["007", "7"],
    "codes": [0, 1, 0, 1],
    "y": ["bénin", "acute"],
    "values": [[1.5, -0.25, 2.125, 4], [1200, 30, 400, 5]],
}
ARFF = r"""% two bags
@relation cells
@attribute sample {007,7}
@attribute cells relational
  @attribute size numeric
  @attribute count numeric
@end cells
@attribute kind {benign,acute}
@data
007,"1.5,1200\n2.125,400",benign
7,"-0.25,30",acute
"""


@pytest.fixture
def read(tmp_path):
    def read(content, *flags, name="cells.csv"):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_training_data(build_parser().parse_args(["train", str(path), *flags]))

    return read


def summary(training):
    data = training.data
    return {
        "ids": data.ids,
        "codes": data.codes.tolist(),
        "y": training.y.tolist(),
        "values": [values.tolist() for values in data.values.values()],
    }


SAME = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace("cell size", '"cell size"').replace(",", "   "),
    "decimal commas": COMMAS,
    "quoted decimal commas": re.sub(r"(-?\d)\.(\d+)", r'"\1,\2"', CLEAN),
    "comma in a name": SEMICOLONS.replace("cell size", "size, in mm"),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("30\n", "30\n\n  \n,,,\n") + ",,,\n\n",
    "title": "Cells by sample and kind in the second week of March\n\n" + CLEAN,
    "padded title": "Cells;;;\n;;;\n" + COMMAS,
    "separator line": "sep=;\n" + SEMICOLONS,
    "comments": "# sample, kind, and two more\n" * 100 + CLEAN,
    "header as a comment": "# made today\n# " + CLEAN,
    "header in capitals": HEADER.upper() + "\n" + BODY,
    "spaces around cells": CLEAN.replace(",", " , "),
    "stray space in a class": CLEAN.replace("acute", "acute\u00a0", 1),
    "zero-width space in a class": CLEAN.replace("acute", "acute\u200b", 1),
    "wrapped name": CLEAN.replace("cell size", '"cell\nsize"'),
    "title with an open quote": '"Cells\n' + CLEAN,
    "split accent": CLEAN.replace("é", "e\u0301", 1),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "separator at line ends": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "exponents": CLEAN.replace("1200", "1.2E+03"),
    "row index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "dates": HEADER + ",day\n" + BODY.replace("\n", ",01.03.2024\n"),
    "text column": HEADER + ",note\n" + BODY.replace("\n", ',"a, ""b""\nc"\n'),
}


@pytest.mark.parametrize("way", SAME)
def test_same_result_as_the_clean_file(read, way):
    assert summary(read(SAME[way], *ROLES)) == EXPECTED


@pytest.mark.parametrize("name", ["cells.tsv.gz", "CELLS.CSV.GZ"])
def test_gzip(read, name):
    assert summary(read(gzip.compress(SAME["tabs"].encode()), *ROLES, name=name)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message", "flags"),
    [
        (CLEAN.replace("1200", '"1,200"'), "row 2, column 'count'.*--decimal", ["--decimal", "."]),
        (COMMAS.replace("1200", "1.200"), "row 2, column 'count'.*--decimal", ["--decimal", ","]),
        (COMMAS.replace("1200", "1\u202f200"), "row 2, column 'count'", ["--decimal", ","]),
        (CLEAN.replace("acute", "Acute", 1), "row 5, column 'kind'.*--spelling", None),
        (
            SEMICOLONS.replace("1.5", "1.500").replace("-0.25", "3").replace("1200", "1.200"),
            "row 2, column 'cell size': '1.500'.*--decimal",
            None,
        ),
        (CLEAN.encode("cp1252"), "--encoding", ["--encoding", "cp1252"]),
        (CLEAN.encode("utf-16"), "--encoding", ["--encoding", "utf-16"]),
        (CLEAN.replace(",", ":"), "--separator", ["--separator", ":"]),
        ("words\n" * 40 + CLEAN, "--header-row", ["--header-row", "41"]),
    ],
)
def test_the_message_names_the_flag_that_settles_it(read, content, message, flags):
    with pytest.raises(ValueError, match=message):
        read(content, *ROLES)
    if flags:
        assert summary(read(content, *ROLES, *flags)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("title\n\n" + CLEAN.replace("400", "about 400"), "row 6, column 'count': 'about 400'"),
        (CLEAN.replace("30\n", "30\n\n").replace("400", "#DIV/0!"), "row 5, column 'count'"),
        (CLEAN.replace("400", "inf"), "row 4, column 'count': 'inf' is not a finite number"),
        (CLEAN.replace("400", "4_00"), "row 4, column 'count'"),
        (re.sub(r"(\d)\n", r"\1%\n", CLEAN), "row 2, column 'count': '1200%'"),
        (SEMICOLONS.replace("1.5", "1,5"), "row 3, column 'cell size'.*decimal point among"),
        (CLEAN.replace("400", "NA"), "row 4, column 'count': the value is missing.*--drop-gaps"),
        (CLEAN.replace(",30", ""), "row 3 has 3 values, but the header in row 1 has 4 names"),
        (CLEAN.replace(",400", ",4,00"), "row 4 has 5 values"),
        (CLEAN.replace(",count", ""), "the header lacks a name"),
        (CLEAN.replace("cell size", ""), "the header lacks a name for column 3"),
        (CLEAN.replace("cell size", "count"), "names two columns 'count'"),
        (CLEAN.replace("7,acute,4", '7,"acute,4'), "row 5 has an unmatched quote"),
        (CLEAN.replace("7,acute,4", ",acute,4"), "row 5, column 'sample': the bag id is missing"),
        (CLEAN.replace("7,acute,4", "7,bénin,4"), "row 5, .*bag '7' has two labels"),
        (CLEAN + "NA,acute,1,1\n", "row 6, column 'sample': the bag id is missing"),
        (CLEAN + "8,,1,1\n", "row 6, column 'kind': the label is missing"),
        (
            CLEAN + "Total,4,7.375,1635\n",
            "row 6, column 'sample': 'Total' looks like a row of totals",
        ),
        (CLEAN.replace("kind", "kinds"), r"no column 'kind' \(is it 'kinds'\?\)"),
        ("1,2,3\n4,5,6\n", "no row of column names"),
        (HEADER, "no rows of data"),
        ("", "no table"),
    ],
)
def test_nothing_is_misread_in_silence(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, *ROLES).data.measures()


def test_an_unmatched_quote_above_long_rows(read):
    table = "x,note\n" + '1,"a\n' + f"2,{'b' * 2000}\n" * 100
    with pytest.raises(ValueError, match="row 2 has an unmatched quote"):
        read(table)


def test_a_late_fault_is_found(read):
    with pytest.raises(ValueError, match="row 40002, column 'count'"):
        read(HEADER + "\n" + BODY * 10_000 + "7,acute,1,oops\n", *ROLES)


def test_spellings_are_merged_or_kept(read):
    table = "kind,x\nyes,1\nYes.,2\nyes,3\n1,4\n1.0,5\n"
    merged = read(table, "--label", "kind", "--spelling", "merge")
    assert merged.y.tolist() == ["yes", "yes", "yes", "1", "1"]
    assert len(set(read(table, "--label", "kind", "--spelling", "keep").y)) == 4


def test_gap_markers_and_dropping(read):
    table = CLEAN.replace("1200", "-999.0").replace("4,5", "n.d.,5")
    training = read(table, *ROLES, "--missing", "-999", "--missing", "n.d.", "--drop-gaps")
    assert summary(training) == {
        "ids": ["7", "007"],
        "codes": [0, 1],
        "y": ["acute", "bénin"],
        "values": [[-0.25, 2.125], [30, 400]],
    }


@pytest.mark.parametrize(("mark", "value"), [(",", 1234), (".", 1.234)])
def test_a_doubtful_point_follows_the_flag(read, mark, value):
    training = read("kind;x\na;1.234\nb;987\n", "--label", "kind", "--decimal", mark)
    assert training.data.values["x"].tolist() == [value, 987]


def test_a_gap_marker_in_single_precision(read, tmp_path):
    frame = pl.DataFrame({"x": pl.Series([0.5, -99.9, 2], dtype=pl.Float32)})
    frame.write_parquet(tmp_path / "x.parquet")
    training = read(None, "--missing", "-99.9", "--drop-gaps", name="x.parquet")
    assert training.data.values["x"].tolist() == [0.5, 2]


def test_a_gap_marker_among_the_labels_is_reported(read):
    with pytest.warns(UserWarning, match="'-999' in column 'y' is taken as a label"):
        training = read("y,x\n1.5,1\n-999.0,2\n2.5,3\n", "--label", "y", "--missing", "-999")
    assert training.y.tolist() == [1.5, -999, 2.5]


def test_errors_of_the_label_are_no_feature(read):
    table = "z,z_err,Flux,flux err\n0.5,0.05,1,0.1\n1.5,0.15,2,0.2\n2.5,0.25,3,0.3\n"
    layout = read(table, "--label", "z", "--errors", "_err").data.layout
    assert (layout.features, layout.errors) == (["Flux"], {"Flux": ["flux err"]})


def test_skipped_rows_are_reported_if_rows_go_by_number(read):
    data = read("x,y\n1,2\n,\n3,4\n\n").data
    assert (data.ids, data.notes) == ([1, 2], ["the numbering of the rows skips 1 empty row"])


def test_names_that_differ_in_case_stay_apart(read, tmp_path):
    frame = pl.DataFrame({"kind": ["a", "b"], "g": [1, 2], "G": [3, 4]})
    frame.write_parquet(tmp_path / "g.parquet")
    for content, name in [(frame.write_csv(), "g.csv"), (None, "g.parquet")]:
        training = read(content, "--label", "kind", "--ignore", "g", name=name)
        assert {name: v.tolist() for name, v in training.data.values.items()} == {"G": [3, 4]}


def test_ids_are_no_features(read):
    table = "objid,name,lipid,kind,x\n11,p,1,a,0.5\n12,q,1,b,1\n15,r,0,a,2\n19,s,0,b,3\n"
    training = read(table, "--label", "kind")
    assert training.data.layout.features == ["lipid", "x"]
    assert training.data.ids == list("pqrs")
    chosen = read(table, "--label", "kind", "--features", "*id")
    assert chosen.data.layout.features == ["objid", "lipid"]


def test_parquet(read, tmp_path):
    frame = pl.read_csv(CLEAN.encode(), schema_overrides={"sample": pl.String})
    frame = frame.with_columns(day=pl.lit("a day"))
    frame.write_parquet(tmp_path / "run [1].parquet")
    frame.head(1).write_parquet(tmp_path / "run 1.parquet")
    assert summary(read(None, *ROLES, name="run [1].parquet")) == EXPECTED


def test_relational_arff(read):
    assert summary(read(ARFF, name="cells.arff")) == {
        "ids": ["007", "7"],
        "codes": [0, 0, 1],
        "y": ["benign", "acute"],
        "values": [[1.5, 2.125, -0.25], [1200, 400, 30]],
    }


def test_libsvm_with_qid(read):
    training = read("+1 qid:4 1:0.5 3:2\n-1 qid:2 3:1 # note\n+1 qid:4 1:1\n", name="cells.svm")
    assert training.data.layout.features == ["f1", "f3"]
    assert summary(training) == {
        "ids": ["4", "2"],
        "codes": [0, 1, 0],
        "y": ["1", "-1"],
        "values": [[0.5, 0, 1], [2, 1, 0]],
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.svm", "1 qid:1 1:2\n0 1:3\n", "only 1 of 2 lines have a qid"),
        ("a.svm", CLEAN, "lines must read"),
        ("a.arff", CLEAN, "lacks its @data line"),
        ("a.arff", ARFF.replace("-0.25,30", "1"), "a row lacks values"),
        ("a.arff", ARFF.replace("-0.25", "?"), "instance 2, column 'size': the value is missing"),
        ("a.parquet", CLEAN, "a.parquet"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "a.csv.gz"),
        ("a.xlsx", "", "save the table as CSV"),
    ],
)
def test_damaged_files(read, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, name=name).data.measures()


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (["a", "b", "c"] * 4, "classification"),
        ([0, 1, 2] * 4, "classification"),
        ([0.5, 1.5] * 6, "classification"),
        (list(range(12)), "regression"),
        ([0.5, 1.25, 2] * 4, "regression"),
    ],
)
def test_the_labels_suggest_the_task(read, labels, task):
    table = "y,x\n" + "".join(f"{label},{i}\n" for i, label in enumerate(labels))
    assert read(table, "--label", "y").task == task


def test_one_word_does_not_turn_targets_into_classes(read):
    table = "y,x\n" + "".join(f"{y},1\n" for y in [*np.linspace(0, 1, 9), "unknown"])
    with pytest.raises(ValueError, match="row 11, column 'y': 'unknown'"):
        read(table, "--label", "y")


@pytest.mark.parametrize("flags", [["--label", "zs"], []])
def test_a_real_header_that_lacks_a_name(read, data_dir, flags):
    with pytest.raises(ValueError, match=r"19 values.*18 names: the header lacks a name"):
        read((data_dir / "raw/sdss_short_header.txt").read_bytes(), *flags)


def test_a_class_name_does_not_make_its_row_the_header(read):
    with pytest.raises(ValueError, match="--label: no column 'acute'"):
        read(CLEAN, "--label", "acute")
