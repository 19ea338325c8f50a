"""Each accuracy experiment still runs, at tiny sizes. The figures belong to the full runs."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

pytest.importorskip("matplotlib")
pytest.importorskip("pandas")
from PIL import Image

from bench.paper import invariance, picture
from bench.paper.__main__ import EXPERIMENTS as PAPER
from bench.quality.__main__ import EXPERIMENTS as QUALITY
from bench.quality.report import main, mean_and_error

SUITES = {"paper": PAPER, "quality": QUALITY}
ONLY_REAL_DATA = {"c", "d", "bags", "regression", "squashing"}


@pytest.mark.parametrize(("suite", "name"), [(s, name) for s in SUITES for name in SUITES[s]])
def test_experiment_writes_a_table_of_numbers(suite, name, tmp_path, request):
    if name in ONLY_REAL_DATA:
        request.getfixturevalue("data_dir")
    main(suite, SUITES[suite], [name, "--smoke", "--output", str(tmp_path)])
    text = (tmp_path / f"{suite}-{name}-smoke.md").read_text(encoding="utf-8")
    assert re.search(r"\| \d+\.\d+", text)
    assert not re.search(r"\b(nan|inf)\b", text)
    for image in re.findall(r"!\[.*\]\((.*)\)", text):
        assert (tmp_path / image).exists()


def test_missing_data_is_skipped_visibly_and_keeps_earlier_results(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("SMM_DATA", raising=False)
    (tmp_path / "quality-bags.md").write_text("earlier")
    main("quality", QUALITY, ["bags", "--output", str(tmp_path)])
    assert "Skipped quality-bags: set SMM_DATA" in capsys.readouterr().out
    assert (tmp_path / "quality-bags.md").read_text() == "earlier"


def test_an_unknown_name_lists_the_experiments(capsys):
    with pytest.raises(SystemExit):
        main("paper", PAPER, ["f"])
    assert "a, b, c, d, e" in capsys.readouterr().err


def test_cells_show_the_standard_error():
    assert mean_and_error([1, 3], 2) == "2.00 ± 1.00"


def test_rotation_keeps_a_centred_disc_and_shifting_moves_it(rng):
    disc = 2 * np.exp(-((np.indices((16, 16)) - 7.5) ** 2).sum(axis=0) / 18).reshape(1, -1) - 1
    assert_allclose(invariance.distort(disc, "rotated", 4, rng)[0], disc.repeat(4, 0), atol=0.08)
    assert np.abs(invariance.distort(disc, "shifted", 4, rng) - disc).max() > 0.3


def test_the_picture_is_drawn(tmp_path):
    picture.main([str(tmp_path / "decision.png")])
    with Image.open(tmp_path / "decision.png") as image:
        assert len(image.getcolors()) > 100
