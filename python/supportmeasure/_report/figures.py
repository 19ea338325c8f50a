"""The report's pictures, each drawn on given axes, and their embedding in the page."""

from __future__ import annotations

import base64
import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from .._data.arrays import Floats
from .._selection.findings import Findings
from ..plot import _drawing as draw
from ..plot._drawing import INK, LITERAL, Axes
from ..plot._findings import sample_map

# The browser sets the text, so that every script has its letters. A fixed salt repeats the bytes.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "supportmeasure",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_BLUE, _RED = draw.class_colors(2)
_GUIDE: dict[str, Any] = {"color": "0.6", "ls": "--", "lw": 1, "zorder": 0}


def image(picture: Callable[[Axes], Any], size: tuple[float, float]) -> str:
    """The picture as the address of an image that holds its own data."""
    text = io.StringIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(size, layout="constrained")
        picture(figure.add_subplot())
        figure.savefig(text, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    data = _NOT_XML.sub("", text.getvalue()).encode(errors="replace")
    return "data:image/svg+xml;base64," + base64.b64encode(data).decode()


def roc(ax: Axes, result: Findings) -> None:
    if result.task == "anomalies":
        inside, scores, name = result.y == -1, result.decisions, "anomalies"
    else:
        inside, scores = result.y == result.classes[1], result.decisions[:, 1]
        name = f"\u201c{draw.shortened(result.classes[1])}\u201d"
    ax.plot(*roc_curve(inside, scores)[:2], color=_BLUE, lw=2, clip_on=False)
    _unit_square(ax, f"others mistaken for {name}", f"{name} found")


def calibration(ax: Axes, result: Findings) -> None:
    if len(result.classes) == 2:
        stated, happened = result.probabilities[:, 1], result.y == result.classes[1]
        name = f"\u201c{draw.shortened(result.classes[1])}\u201d"
    else:
        stated = result.probabilities.max(axis=1)
        happened, name = result.classes[result.probabilities.argmax(axis=1)] == result.y, "right"
    bins = np.array_split(np.argsort(stated), np.clip(len(stated) // 12, 2, 10))
    points = np.array([(stated[rows].mean(), happened[rows].mean()) for rows in bins])
    ax.plot(*points.T, "o-", color=_BLUE, clip_on=False)
    _unit_square(ax, f"stated chance of being {name}", f"share that were {name}")


def confusion(ax: Axes, result: Findings) -> None:
    k = len(result.classes)
    counts = np.zeros((k, k), dtype=int)
    true, called = (np.searchsorted(result.classes, v) for v in (result.y, result.predictions))
    np.add.at(counts, (true, called), 1)
    shares = counts / counts.sum(axis=1, keepdims=True)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for row, column in np.argwhere(counts) if k <= 12 else ():
        color = "white" if shares[row, column] > 0.5 else INK
        ax.text(column, row, counts[row, column], ha="center", va="center", color=color, size=8)
    if k <= 30:
        names = [draw.shortened(label, 14) for label in result.classes]
        slant = 90 if k * max(map(len, names)) > 40 else 0
        ax.set_xticks(range(k), names, rotation=slant, size=8, **LITERAL)
        ax.set_yticks(range(k), names, size=8, **LITERAL)
    draw.name_axes(ax, ["predicted class", "true class"])


def agreement(ax: Axes, result: Findings) -> None:
    places = np.column_stack([result.y, result.predictions])
    draw.dots(ax, places, color=_BLUE, **draw.crowd(len(places)))
    if result.task == "regression":
        ax.axline((result.y.mean(), result.y.mean()), slope=1, **_GUIDE)
    draw.name_axes(ax, ["true value", "prediction"])


def residuals(ax: Axes, result: Findings) -> None:
    places = np.column_stack([result.predictions, result.y - result.predictions])
    draw.dots(ax, places, color=_BLUE, **draw.crowd(len(places)))
    ax.axhline(0, **_GUIDE)
    draw.name_axes(ax, ["prediction", "true value less prediction"])


def shuffles(ax: Axes, result: Findings) -> None:
    name = result.tested_score
    ax.hist(np.asarray(result.permutation_scores), bins=20, color="0.75")
    ax.axvline(result.scores["model"][name], color=_RED, lw=2)
    draw.name_axes(ax, [result.heading(name), "shuffles"])


def held_out_map(ax: Axes, result: Findings, table: Floats, ringed: Any) -> None:
    scores = result.predictions if result.decisions is None else result.decisions
    scores = scores[:, 1] if scores.shape[1:] == (2,) else scores
    y = result.y
    if result.task == "anomalies":
        marks = ("normal", "unusual") if y is None else ("normal", "true anomaly")
        y = np.where((result.predictions if y is None else y) > 0, *marks)
        ax.axvline(0, **_GUIDE)
    places = sample_map(ax, result.task, scores, table, y, result.classes)
    draw.dots(ax, places[ringed], s=80, c="none", edgecolors=INK, linewidths=0.9)


def _unit_square(ax: Axes, across: str, up: str) -> None:
    ax.plot([0, 1], [0, 1], **_GUIDE)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter("{x:.0%}")
    draw.name_axes(ax, [across, up])
