"""Each way of saving a table gives the same numbers, or a message that names the cause."""

import gzip
import re

import numpy as np
import polars as pl
import pytest

from supportmeasure._readers.sources import read_study
from supportmeasure._readers.wording import naming_flags
from supportmeasure.cli.arguments import build_parser
from supportmeasure.cli.source import request_of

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
EXPECTED = [("007", "bénin", [[1.5, 1200], [2.125, 400]]), ("7", "acute", [[-0.25, 30], [4, 5]])]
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
        with naming_flags():
            return read_study(path, request_of(build_parser().parse_args(["train", "-", *flags])))

    return read


def summary(study):
    """Each bag's id, class and points."""
    X = study.X
    points = (X.components(i).means.tolist() for i in range(len(X)))
    return list(zip(X.ids.tolist(), study.labels.values.tolist(), points, strict=True))


def values(study):
    return dict(zip(study.X.feature_names, study.X.means().T.tolist(), strict=True))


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
    "backslash escapes": HEADER + ",note\n" + BODY.replace("\n", ',"a \\"b, c\\" d"\n'),
    "single quotes": re.sub(r"[^,\n]+", r"'\g<0>'", CLEAN),
    "a chance pair of apostrophes": HEADER
    + ",note\n"
    + "".join(map("{},{}\n".format, BODY.split(), ["ok", "'tis", "ok", "dogs'"])),
    "ditto marks": HEADER
    + ",note\n"
    + "".join(map("{},{}\n".format, BODY.split(), ['"', "ok", '"', '"'])),
    "ditto marks between tabs": (HEADER + ",note\n" + BODY.replace("\n", ',"\n')).replace(
        ",", "\t"
    ),
    "inches": HEADER + ",note\n" + BODY.replace("\n", ',5" disk\n'),
    "wrapped first name": '"row\nname",'
    + HEADER
    + "\n"
    + "".join(f"r,{line}\n" for line in BODY.split()),
    "commas in names and numbers": COMMAS.replace("cell size", "size, mm").replace(
        "count", "count, a, b"
    ),
    "the same between tabs": COMMAS.replace("cell size", "size, mm")
    .replace("count", "n, a, b")
    .replace(";", "\t"),
    "units and dashes": (HEADER + "\n,,mm,ct\n---,---,-----,--\n" + BODY).replace(",", "\t"),
    "bare units": HEADER + "\n,,mm,ct\n" + BODY,
    "dates as a spreadsheet counts them": HEADER + ",run date\n" + BODY.replace("\n", ",45356\n"),
    "units in brackets": HEADER + "\n,,[mm],(1/s)\n" + BODY,
    "comments among the rows": "# "
    + HEADER
    + "\n# a, b, c, d\n"
    + BODY.replace("30\n", "30\n#redone\n"),
    "two files joined": CLEAN.replace("30\n", f"30\n{HEADER}\n"),
    "row names from R": '"sample" "kind" "size" "count"\n'
    + "".join(f'"r{i}" {line}\n' for i, line in enumerate(BODY.split())).replace(",", " "),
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
        (CLEAN.replace(",30", ""), "row 3 has 3 values, but the header has 4 names"),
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
        read(content, *ROLES)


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
    study = read(table, *ROLES, "--missing", "-999", "--missing", "n.d.", "--drop-gaps")
    assert summary(study) == [("007", "bénin", [[2.125, 400]]), ("7", "acute", [[-0.25, 30]])]


@pytest.mark.parametrize(("mark", "value"), [(",", 1234), (".", 1.234)])
def test_a_doubtful_point_follows_the_flag(read, mark, value):
    study = read("kind;x\na;1.234\nb;987\n", "--label", "kind", "--decimal", mark)
    assert values(study)["x"] == [value, 987]


def test_a_gap_marker_in_single_precision(read, tmp_path):
    frame = pl.DataFrame({"x": pl.Series([0.5, -99.9, 2], dtype=pl.Float32)})
    frame.write_parquet(tmp_path / "x.parquet")
    study = read(None, "--missing", "-99.9", "--drop-gaps", name="x.parquet")
    assert values(study)["x"] == [0.5, 2]


def test_a_gap_marker_among_the_labels_is_reported(read):
    study = read("y,x\n1.5,1\n-999.0,2\n2.5,3\n", "--label", "y", "--missing", "-999")
    assert "'-999' in column 'y' is taken as a label" in dict(study.facts)["Warning"]
    assert study.y.tolist() == [1.5, -999, 2.5]


def test_errors_of_the_label_are_no_feature(read):
    table = "z,z_err,Flux,flux err\n0.5,0.05,1,0.1\n1.5,0.15,2,0.2\n2.5,0.25,3,0.3\n"
    layout = read(table, "--label", "z", "--errors", "_err").points.layout
    assert (layout.features, layout.errors) == (["Flux"], {"Flux": ["flux err"]})


def test_skipped_rows_are_reported_if_rows_go_by_number(read):
    assert "the numbering of the rows skips 1 row" in str(read("x,y\n1,2\n,\n3,4\n\n"))


def test_names_that_differ_in_case_stay_apart(read, tmp_path):
    frame = pl.DataFrame({"kind": ["a", "b"], "g": [1, 2], "G": [3, 4]})
    frame.write_parquet(tmp_path / "g.parquet")
    for content, name in [(frame.write_csv(), "g.csv"), (None, "g.parquet")]:
        study = read(content, "--label", "kind", "--ignore", "g", name=name)
        assert values(study) == {"G": [3, 4]}


def test_ids_are_no_features(read):
    table = "objid,name,lipid,kind,x\n11,p,1,a,0.5\n12,q,1,b,1\n15,r,0,a,2\n19,s,0,b,3\n"
    study = read(table, "--label", "kind")
    assert study.points.layout.features == ["lipid", "x"]
    assert study.X.ids.tolist() == list("pqrs")
    chosen = read(table, "--label", "kind", "--features", "*id")
    assert chosen.points.layout.features == ["objid", "lipid"]


def test_parquet(read, tmp_path):
    frame = pl.read_csv(CLEAN.encode(), schema_overrides={"sample": pl.String})
    frame = frame.with_columns(day=pl.lit("a day"))
    frame.write_parquet(tmp_path / "run [1].parquet")
    frame.head(1).write_parquet(tmp_path / "run 1.parquet")
    assert summary(read(None, *ROLES, name="run [1].parquet")) == EXPECTED


def test_relational_arff(read):
    assert summary(read(ARFF, name="cells.arff")) == [
        ("007", "benign", [[1.5, 1200], [2.125, 400]]),
        ("7", "acute", [[-0.25, 30]]),
    ]


def test_libsvm_with_qid(read):
    study = read("+1 qid:4 1:0.5 3:2\n-1 qid:2 3:1 # note\n+1 qid:4 1:1\n", name="cells.svm")
    assert study.points.layout.features == ["f1", "f3"]
    assert summary(study) == [("4", "1", [[0.5, 2], [1, 0]]), ("2", "-1", [[0, 1]])]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.svm", "1 qid:1 1:2\n0 1:3\n", "only 1 of 2 lines have a qid"),
        ("a.svm", CLEAN, "lines must read"),
        ("a.arff", CLEAN, "lacks its @data line"),
        ("a.arff", ARFF.replace("-0.25,30", "1"), "instance 2 has a row of 1 values for 2"),
        ("a.arff", ARFF.replace("-0.25", "?"), "instance 2, column 'size': the value is missing"),
        ("a.parquet", CLEAN, "a.parquet"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "a.csv.gz"),
        ("a.xlsx", "", "save the table as CSV"),
    ],
)
def test_damaged_files(read, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, name=name)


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


@pytest.mark.parametrize("filler", ["b", ","])
def test_a_line_over_the_limit_is_refused(read, filler):
    with pytest.raises(ValueError, match="row 3 is over the limit of 2,000,000 bytes"):
        read(f"x,note\n1,a\n2,{filler * 2_100_000}\n3,c\n")


def test_lines_do_not_vanish_into_a_quoted_cell(read):
    rows = ["1,ok", '2,"about', "3,ok", '4,five"', "5,ok"]
    with pytest.raises(ValueError, match="row 3 has an unmatched quote"):
        read("\n".join(["x,note", *rows]))
    assert (
        "run on over 1 more line"
        in dict(read("\n".join(["x,note", *rows[:2], *rows[3:]])).facts)["Warning"]
    )


def test_a_row_that_starts_with_a_hash_is_data(read):
    assert read("name,x\n#1,1\n#2,2\n").X.ids.tolist() == ["#1", "#2"]


def test_without_a_header_columns_go_by_number(read):
    assert summary(read(BODY, "--header-row", "0", "--bag", "1", "--label", "2")) == EXPECTED


@pytest.mark.parametrize(
    ("times", "flags", "features"),
    [
        ([1, 0.5, 2, 0.5], [], ("x",)),
        ([1, 0.5, 2, 0.4], [], ("x", "Time")),
        ([1, 0.5, 2, 0.7], ["--features", "x", "Time"], ("x", "Time")),
    ],
)
def test_a_time_that_rises_in_every_bag_is_left_out(read, times, flags, features):
    study = read(
        "s,x,Time\n" + "".join(map("{},1,{}\n".format, "abab", times)), "--bag", "s", *flags
    )
    assert study.X.feature_names == features
    assert ("rises within every bag" in str(study)) == ("Time" not in features)


@pytest.mark.parametrize(
    ("table", "flags", "deviations"),
    [
        ("x,x_upper,x_lower\n4404,4424,4384\n-9,-8,-12\n1,3,\n", ["_upper", "_lower"], [20, 2, 2]),
        ("x,x_upper,x_lower\n4404,30,10\n2,3,1\n", ["_upper", "_lower"], [20, 2]),
        ("x,x_err1,x_err2\n0.1,0.3,-0.1\n0,2,-4\n", ["_err"], [0.2, 3]),
        ("x,e_x\n1,0.5\n2,3\n", ["e_*"], [0.5, 3]),
    ],
)
def test_errors_bounds_and_prefixes(read, table, flags, deviations):
    X = read(table, "--errors", *flags).X
    assert X.feature_names == ("x",)
    found = [np.sqrt(X.components(i).covariances.item()) for i in range(len(X))]
    assert found == pytest.approx(deviations)


@pytest.mark.parametrize("name", ["3.91E+16", "4E+16", '"3,91E+16"'])
def test_rounded_ids_are_refused(read, name):
    with pytest.raises(ValueError, match=r"row 3, column 's'.*rounded"):
        read(f"s,x\n1E10,1\n{name},2\n", "--bag", "s")


def test_a_late_backslash_escape(read):
    assert len(read("x,note\n" + "1,a\n" * 30_000 + '2,"b \\"c\\", d"\n').X) == 30_001
