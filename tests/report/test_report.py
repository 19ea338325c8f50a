"""The report and the pictures of findings, down to what a browser makes of them."""

import base64
import html
import re
import shutil
import subprocess
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import supportmeasure as smm
from makers import blobs, spread_bags

pytest.importorskip("jinja2")
pytest.importorskip("matplotlib")
from matplotlib.figure import Figure

HOSTILE = "<script>alert(1)</script> $5 or $6"
RBF = {"gamma": 0.5}


class Telling(smm.SMM):
    """A machine whose findings are known."""

    feature_importances_ = np.array([0.25, 0.75])

    def populations(self, X, y):
        shares = dict(zip(np.unique(y).tolist(), [0.1, 0.3], strict=True))
        return [SimpleNamespace(centre=[4.5, 123.0], shares=shares, features=[1, 0], text=HOSTILE)]


def named_bags(rng, classes=2):
    bags, y = spread_bags(rng, n=36, size=6, classes=classes)
    frames = [pd.DataFrame(bag, columns=[HOSTILE, "CD4"]) for bag in bags]
    y[0] = 1  # a wrong label
    X = smm.bags(frames).annotated(ids=[f"<b>{i}</b>" for i in range(36)])
    return X, np.array([HOSTILE, "_健康\x01", "c", "d"])[y]


def cohort(rng):
    return smm.evaluate(make_pipeline(Telling(**RBF)), *named_bags(rng), cv=3, permutations=9)


def catalogue(rng):
    X = blobs(rng)[0]
    return smm.evaluate(smm.SMMRegressor(), smm.gaussians(X, std=0.1), X[:, 0], cv=3)


def many_classes(rng):
    return smm.evaluate(smm.SMM(probability=True, **RBF), *named_bags(rng, 4), cv=3)


def anomalies(rng):
    return smm.evaluate(smm.OneClassSMM(nu=0.3), named_bags(rng)[0], cv=2)


def known_anomalies(rng):
    bags, y = spread_bags(rng, classes=4)
    return smm.evaluate(smm.OneClassSMM(), bags, np.where(y == 3, -1, 1), cv=2)


def ranking(rng):
    return smm.evaluate(smm.SMMRanker(**RBF), *spread_bags(rng, classes=3), cv=2)


PICTURES = {
    cohort: ["others mistaken", "true class", "stated chance", "shuffles", "CD4", "1: CD4", "like"],
    catalogue: ["true value", "true value less prediction", "feature 2", "main variation"],
    many_classes: ["true class", "stated chance", "健康"],
    anomalies: ["how unusual"],
    known_anomalies: ["anomalies found", "true anomaly"],
    ranking: ["true value", "utility"],
}


def written(result, folder):
    path = folder / "report.html"
    result.to_html(path, read={HOSTILE: HOSTILE}, title=HOSTILE)
    return path


def texts_of_pictures(page):
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    return [" ".join(ElementTree.fromstring(base64.b64decode(i)).itertext()) for i in images]


@pytest.mark.slow
@pytest.mark.parametrize("study", PICTURES)
def test_page_holds_every_figure_and_picture(study, rng, tmp_path):
    result = study(rng)
    page = written(result, tmp_path).read_text(encoding="utf-8")
    for name, scores in result.scores.items():
        for score in scores:
            assert result.figure(name, score) in page
            assert result.interval(name, score) in result._repr_html_()
    pictures = texts_of_pictures(page)
    assert len(pictures) >= len(PICTURES[study]) - (study is known_anomalies)
    for text, picture in zip(PICTURES[study], pictures, strict=False):
        assert text in picture
    assert "<script" not in page
    assert HOSTILE in html.unescape(page)
    assert not re.search(r"""(src|href)="(?!data:)|url\(""", page)


@pytest.mark.slow
def test_verdict_and_mistakes_follow_the_data(rng, tmp_path):
    page = written(cohort(rng), tmp_path).read_text(encoding="utf-8")
    assert "does better than" in page
    assert "&lt;b&gt;0&lt;/b&gt;" in page.partition("gets wrong")[2]
    assert "CD4 = 123" in page
    y = np.arange(40) % 2
    pairs = np.repeat(
        rng.normal(size=(20, 1, 2)), 2, axis=0
    )  # one of each class, equal but in size
    noise = [np.repeat(point, 5 + label, axis=0) for point, label in zip(pairs, y, strict=True)]
    result = smm.evaluate(smm.SMM(kernel="linear"), noise, y, groups=np.arange(40) // 2)
    page = written(result, tmp_path).read_text(encoding="utf-8")
    assert "not clearly better than guessing" in page
    assert "number of points in a sample predicts" in page
    assert "What drives it" not in page


@pytest.mark.slow
@pytest.mark.parametrize("study", [cohort, catalogue, many_classes, anomalies])
def test_page_opens_in_a_browser(study, rng, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if browser is None:
        pytest.skip("install Chromium to open the report in it")
    page = written(study(rng), tmp_path).read_text(encoding="utf-8")
    # The page allows no script, so one around it looks in.
    probe = tmp_path / "probe.html"
    probe.write_text(
        """<meta charset="utf-8"><script>function look(page) {
          const drawn = [...page.images].filter(image => image.naturalWidth > 100).length;
          const fits = page.documentElement.scrollWidth <= page.documentElement.clientWidth;
          document.body.innerText = `seen ${drawn} ${page.scripts.length} ${fits} ${page.title}`;
        }</script><iframe width="700" onload="look(this.contentDocument)" """
        f'srcdoc="{html.escape(page)}"></iframe>',
        encoding="utf-8",
    )
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command = [browser, *flags, f"--user-data-dir={tmp_path / 'profile'}", probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert f"seen {len(PICTURES[study])} 0 true {HOSTILE}" in html.unescape(dom)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_samples_lie_at_their_decisions(ax, rng):
    bags, y = spread_bags(rng, d=5)
    model = smm.SMM().fit(bags, y)
    smm.plot.samples(model, bags, y, ax=ax)
    assert_allclose(ax.collections[0].get_offsets()[:, 0], model.decision_function(bags))
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == 2


@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_samples_of_many_classes_lie_nearest_their_own(shape, ax, rng):
    X, y = blobs(rng, d=5, classes=5, gap=8)
    smm.plot.samples(smm.SMM(decision_function_shape=shape).fit(X, y), X, ax=ax)
    corners = np.array([text.get_position() for text in ax.texts])
    places = np.asarray(ax.collections[0].get_offsets())
    assert ((places @ corners.T).argmax(axis=1) == y).all()


def test_bars_are_the_models_findings(rng):
    X, y = named_bags(rng)
    model = make_pipeline(FunctionTransformer(), Telling(**RBF)).fit(X, y)
    ax = smm.plot.importances(model, ax=Figure().add_subplot())
    assert [bar.get_width() for bar in ax.patches] == [0.75, 0.25]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["CD4", HOSTILE]
    ax = smm.plot.populations(model, X, y, ax=Figure().add_subplot())
    assert [bar.get_width() for bar in ax.patches] == [0.1, 0.3]


def test_a_model_without_findings_is_refused(ax, rng):
    with pytest.raises(ValueError, match="kernel='learned'"):
        smm.plot.importances(smm.SMM(**RBF).fit(*spread_bags(rng)), ax=ax)
