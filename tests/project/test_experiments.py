"""Each accuracy experiment still runs, at tiny sizes. The figures belong to the full runs."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

pytest.importorskip("matplotlib")
pytest.importorskip("pandas")
from PIL import Image

from bench import page
from bench.paper import invariance, picture
from bench.paper.__main__ import EXPERIMENTS as PAPER
from bench.quality import suite
from bench.quality.__main__ import EXPERIMENTS as QUALITY
from bench.quality.report import main, mean_and_error

SUITES = {"paper": PAPER, "quality": QUALITY}
NEED_NO_DATA = {
    "a", "b", "e", "planted.slides", "planted.needles", "planted.irrelevant", "uncertain.noise",
    "anomalies.faults", "anomalies.mixtures", "ranking", "transfer", "flexible",
}  # fmt: skip
# The real sets share their code, so one of each layout is enough.
LEFT_OUT = {f"real.{name}" for name in suite.REAL} - {"real.musk1", "real.fsdd_mfcc"}
CASES = [(kind, name) for kind in SUITES for name in SUITES[kind] if name not in LEFT_OUT]


@pytest.fixture
def blank(tmp_path):
    """The manual's page, with its markers and nothing else."""
    markers = re.findall(r"<!--.*-->\n", (page.DOCS / "accuracy.md").read_text(encoding="utf-8"))
    (tmp_path / "page.md").write_text("".join(markers), encoding="utf-8")
    return tmp_path / "page.md"


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "name"), CASES)
def test_experiment_writes_a_table_of_numbers(kind, name, blank, request):
    if name not in NEED_NO_DATA:
        request.getfixturevalue("data_dir")
    main(kind, SUITES[kind], [name, "--smoke", "--write", str(blank)])
    text = blank.read_text(encoding="utf-8")
    assert re.search(r"\| \d+\.\d+", text)
    assert not re.search(r"\b(nan|inf)\b", text)
    for image in re.findall(r"!\[.*\]\((.*)\)", text):
        assert (blank.parent / image).exists()


def test_missing_data_is_skipped_visibly_and_keeps_earlier_results(blank, monkeypatch, capsys):
    monkeypatch.delenv("SMM_DATA", raising=False)
    page.write(blank, "Bags", "earlier")
    main("quality", QUALITY, ["bags", "--write", str(blank)])
    assert "Skipped bags: set SMM_DATA" in capsys.readouterr().out
    assert "earlier" in blank.read_text()


def test_a_mean_is_shown_once_all_of_its_sets_are():
    rows = [{"data": name, **dict.fromkeys(suite.METHODS, k)} for k, name in enumerate(suite.REAL)]
    shown = [[row["SMM()"] for row in suite.means(rows[:n])] for n in (4, 18, 19)]
    assert shown == [[], ["**2.0**"], ["**2.0**", "**9.0**"]]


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
