"""FCS files, against values worked out from the standard."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import supportmeasure as smm
from fcs_files import decode_fcs, spillover, write_fcs

DETECTORS = ["Time", "FSC-A", "FL1-A", "FL2-A"]
MARKERS = ["", "", "CD4", "CD8"]
SPILL = np.array([[1, 0.25], [0.05, 1]])
OWN = {"SPILLOVER": spillover(["FL2-A", "FL1-A"], SPILL[::-1, ::-1])}
TRUE = np.array([[500.0, 100, 0], [600, 0, 200], [700, 40, 80]])
SEEN = np.column_stack([[1, 2, 3], TRUE[:, 0], TRUE[:, 1:] @ SPILL])


def events(source, index=0, **arguments):
    return smm.read(source, **arguments).X.components(index).means


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("3FITC_4PE_004.fcs", (94_569, 4)),
        ("B01 KC-A-W---91-US.fcs", (1_589, 13)),
        ("Cytek_xP5.fcs", (23_126, 7)),
        ("cyflow_cube_8.fcs", (725, 8)),
        ("Healthy1_Basal.fcs", (100, 50)),
        ("variable_int_example.fcs", (2, 25)),
        ("PBMC8_30min_patient1_BCR-XL.fcs", (2_838, 33)),
    ],
)
@pytest.mark.filterwarnings("error")
def test_real_files(data_dir, name, shape):
    path = data_dir / "raw/fcs" / name
    found, count = events(path), min(50, shape[0])
    text, linear = decode_fcs(path, count)
    detectors = [text[f"$P{n + 1}N"] for n in range(linear.shape[1])]
    if "$SPILLOVER" in text:
        size, *cells = text["$SPILLOVER"].split(",")
        places = [detectors.index(cell) for cell in cells[: int(size)]]
        matrix = np.array(cells[int(size) :], float).reshape(int(size), -1)
        linear[:, places] = np.linalg.solve(matrix.T, linear[:, places].T).T
    kept = [detector.lower() not in ("time", "cell_length", "doublet") for detector in detectors]
    assert found.shape == shape
    assert_allclose(np.r_[found[:count], found[-count:]], linear[:, kept], rtol=1e-9, atol=1e-6)


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">u2", "<u4", ">u8"])
def test_the_own_matrix_is_applied_and_reported(tmp_path, dtype):
    write_fcs(tmp_path / "a.fcs", SEEN.astype(dtype), DETECTORS, MARKERS, **OWN)
    study = smm.read(tmp_path)
    assert study.X.feature_names == ("FSC-A", "CD4", "CD8")
    assert "own matrix" in dict(study.facts)["Spillover"]
    assert_allclose(events(tmp_path), TRUE, atol=1e-4)
    assert_allclose(events(tmp_path, features=["FL2-A"]), TRUE[:, 2:], atol=1e-4)
    assert_allclose(events(tmp_path, compensate=False), SEEN[:, 1:])


def test_gains_and_log_amplifiers_come_before_compensation(tmp_path):
    stored = np.array([[1, 30, 512 + 2048, 20]], "<u2")  # bits above the range are masked
    write_fcs(tmp_path / "a.fcs", stored, DETECTORS, P2G=3, P3E="4,0", P4G=0.8, **OWN)
    assert_allclose(events(tmp_path), [[10, 100, 0]], atol=1e-12)


def test_compensated_channels_are_not_compensated_again(tmp_path):
    names = [*DETECTORS, "Comp-FL1-A", "Comp-FL2-A"]
    write_fcs(tmp_path / "a.fcs", np.c_[SEEN, TRUE[:, 1:]], names, MARKERS + MARKERS[2:], **OWN)
    write_fcs(tmp_path / "b.fcs", SEEN[:, ::-1], DETECTORS[::-1], MARKERS[::-1], **OWN)
    for index in (0, 1):
        assert_allclose(events(tmp_path, index), TRUE, atol=1e-9)


def test_a_marker_on_two_channels_keeps_both(tmp_path):
    write_fcs(tmp_path / "a.fcs", SEEN, DETECTORS, ["", "", "CD4", "CD4"])
    assert smm.read(tmp_path).X.feature_names == ("FSC-A", "CD4 (FL1-A)", "CD4 (FL2-A)")


@pytest.mark.parametrize("other", [{}, {"SPILLOVER": spillover(DETECTORS[2:], np.eye(2))}])
def test_a_study_with_some_matrices_needs_a_choice(tmp_path, other):
    write_fcs(tmp_path / "a.fcs", SEEN, DETECTORS, MARKERS, **OWN)
    write_fcs(tmp_path / "b.fcs", SEEN, DETECTORS, MARKERS, **other)
    with pytest.raises(ValueError, match=r"in a.fcs, but none is in b.fcs.*compensate=False"):
        smm.read(tmp_path)
    with pytest.raises(ValueError, match="the model was trained on"):
        smm.read(tmp_path / "b.fcs", like=smm.read(tmp_path / "a.fcs"))
    assert_allclose(events(tmp_path, 0, compensate=True), TRUE, atol=1e-9)
    assert_allclose(events(tmp_path, 1, compensate=True), SEEN[:, 1:])


@pytest.mark.parametrize("form", ["array", "frame", "file", "percent", "none"])
def test_a_given_matrix_is_used_and_remembered(tmp_path, form):
    wrong = spillover(DETECTORS[2:], [[1, 0.9], [0, 1]])
    write_fcs(path := tmp_path / "a.fcs", SEEN, DETECTORS, MARKERS, SPILLOVER=wrong)
    frame = pd.DataFrame(SPILL, ["CD4", "FL2-A"], ["CD4", "FL2-A"])[::-1]
    frame.to_csv(tmp_path / "spill.csv")
    forms = {"array": SPILL, "frame": frame, "file": tmp_path / "spill.csv", "percent": 100 * SPILL}
    study = smm.read(path, compensate=forms.get(form, False))
    smm.save(smm.SMM().fit([[0], [1]], [0, 1]), tmp_path / "m.smm", notes=study.notes)
    expected = SEEN[:, 1:] if form == "none" else TRUE
    assert_allclose(study.X.components(0).means, expected, atol=1e-9)
    assert_allclose(events(path, like=smm.load(tmp_path / "m.smm")), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"TOT": 4}, "cut off"),
        ({"NEXTDATA": 99}, "several data sets"),
        ({"SPILLOVER": "2,FL1-A,FL2-A,1,0"}, "matrix is damaged"),
        ({"SPILLOVER": "2,FL1-A,FL9-A,1,0.1,0,1"}, "'FL9-A', no channel"),
        ({"SPILLOVER": "2,FL1-A,FL2-A,1,1,1,1"}, "singular"),
    ],
)
def test_damaged_files(tmp_path, keywords, message):
    write_fcs(tmp_path / "a.fcs", SEEN, DETECTORS, **keywords)
    with pytest.raises(ValueError, match=f"a.fcs.*{message}"):
        smm.read(tmp_path)


@pytest.mark.parametrize(
    ("offsets", "is_read"), [((0, 0), True), ((16384, 16480), True), ((16380, 16479), False)]
)
def test_offsets_in_the_header_may_be_absent_or_end_too_late(tmp_path, offsets, is_read):
    write_fcs(path := tmp_path / "a.fcs", SEEN, DETECTORS)
    data = path.read_bytes()
    path.write_bytes(data[:26] + b"%8d%8d" % offsets + data[42:])
    if is_read:
        assert_allclose(events(path), SEEN[:, 1:])
    else:
        with pytest.raises(ValueError, match="disagree on where the events start"):
            smm.read(path)
