"""The marks that `supportmeasure.plot` is made of: measures, fields and literal text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.measures import Measures
from ._plane import Array, centres, flatten

try:
    from matplotlib import colormaps
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.collections import PatchCollection
    from matplotlib.colors import CenteredNorm, ListedColormap, Normalize, to_rgba_array
    from matplotlib.lines import Line2D
    from matplotlib.patches import Ellipse
except ImportError as error:
    raise ImportError(
        'supportmeasure.plot needs matplotlib: pip install "supportmeasure[plot]"'
    ) from error

__all__ = ["Axes", "CenteredNorm"]

# Users' names and labels are shown as they are: "$5 or $6" is no formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
INK = "#1a1a1a"
_MOST_NAMED = 45
_CLASS_COLORS = ["#2166ac", "#d6402b", "#1b9e77", "#e6a100", "#7b52ab", "#8c564b", "#e377c2"]


def axes(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def one_each(y: Any, n: int) -> Any:
    """Return `y` as an array with one value a measure, or None."""
    if y is not None and np.shape(y) != (n,):
        raise ValueError(f"y has shape {np.shape(y)}; give one value for each of {n} measures")
    return None if y is None else np.asarray(y)


def shortened(name: Any, limit: int = 40) -> str:
    """Return a name that leaves room for the picture."""
    text = str(name)
    return text if len(text) <= limit else text[: limit - 1] + "\u2026"


def crowd(n: int) -> dict[str, Any]:
    """Return the style of `n` dots: the more there are, the smaller and paler."""
    return {
        "s": np.clip(500 / n**0.5, 3, 32),
        "alpha": 0.85 if n < 2000 else 0.5,
        "lw": 0,
        "rasterized": n > 2000,
    }


def class_colors(n_classes: int) -> Array:
    """Return one RGBA row a class. Two classes are the two ends of the signed colour map."""
    if n_classes <= len(_CLASS_COLORS):
        return to_rgba_array(_CLASS_COLORS[:n_classes])
    return colormaps["turbo"](np.linspace(0.05, 0.95, n_classes))


def value_colors(values: Array, norm: Normalize | None = None) -> tuple[Array, ScalarMappable]:
    """Return one RGBA row a value, and the scale for a colour bar."""
    scale = ScalarMappable(norm or Normalize(values.min(), values.max()), "viridis")
    return scale.to_rgba(values), scale


def dots(ax: Axes, points: Array, **style: Any) -> ScalarMappable:
    """Draw a marker at each row of `points`."""
    return ax.scatter(points[:, 0], points[:, 1], **style)


def ellipses(ax: Axes, means: Array, covariances: Array, **style: Any) -> None:
    """Draw the contour at one standard deviation of each Gaussian."""
    variances, directions = np.linalg.eigh(covariances)
    diameters = 2 * np.sqrt(variances.clip(min=0))
    angles = np.degrees(np.arctan2(directions[:, 1, 0], directions[:, 0, 0]))
    patches = [
        Ellipse(mean, width, height, angle=angle)
        for mean, (width, height), angle in zip(means, diameters, angles, strict=True)
    ]
    ax.add_collection(PatchCollection(patches, zorder=2, **style))
    ax.autoscale_view()


def draw_measures(ax: Axes, X: Measures, colors: Array, marked: NDArray[np.bool_]) -> None:
    """Draw Gaussians as ellipses and bags as clouds, with a dot at each measure's mean."""
    owners, shares, means, covariances = flatten(X)
    relative_weight = shares * X.sizes[owners]
    spread = covariances.any(axis=(1, 2)) & (shares > 0)
    if spread.any():
        color, bold = colors[owners[spread]], marked[owners[spread]]
        ellipses(
            ax,
            means[spread],
            covariances[spread],
            facecolors=to_rgba_array(color, 0.16),
            edgecolors=color,
            linewidths=np.where(bold, 1.6, 0.6),
        )
    cloud = ~spread & (X.sizes[owners] > 1)
    if cloud.any():
        areas = 6 * relative_weight[cloud].clip(max=8)
        dots(ax, means[cloud], s=areas, c=colors[owners[cloud]], alpha=0.45, lw=0, zorder=2)
    middles = centres(owners, shares, means)
    dots(ax, middles, s=22, c=colors, edgecolors="white", linewidths=0.5, zorder=3)
    if marked.any():
        dots(ax, middles[marked], s=64, c="none", edgecolors=INK, linewidths=1, zorder=4)
    name_axes(ax, X.feature_names)


def signed_field(ax: Axes, xs: Array, ys: Array, values: Array, *, margins: bool) -> None:
    """Shade a decision function, with its zero as a line and its margins dashed."""
    reach = max(np.abs(values).max(), np.finfo(float).tiny)
    pale = ListedColormap(0.5 + 0.5 * colormaps["RdBu_r"](np.linspace(0.1, 0.9, 256)))
    ax.contourf(xs, ys, values, np.linspace(-reach, reach, 17), cmap=pale, zorder=0)
    for level in (-1, 0, 1) if margins else (0,):
        if values.min() < level < values.max():
            width, style = (0.7, "dashed") if level else (1.5, "solid")
            ax.contour(
                xs, ys, values, [level], colors=INK, linewidths=width, linestyles=style, zorder=1
            )


def class_regions(ax: Axes, xs: Array, ys: Array, codes: NDArray[Any], colors: Array) -> None:
    """Shade the region of each class in a pale form of its colour."""
    for code in np.unique(codes):
        inside = (codes == code).astype(float)
        ax.contourf(xs, ys, inside, [0.5, 1.5], colors=[0.8 + 0.2 * colors[code]], zorder=0)


def name_axes(ax: Axes, names: Sequence[Any] | None) -> None:
    """Label both axes, if there are names."""
    if names is not None:
        ax.set_xlabel(str(names[0]), **LITERAL)
        ax.set_ylabel(str(names[1]), **LITERAL)


def color_bar(ax: Axes, scale: ScalarMappable, label: str) -> None:
    """Add a colour bar beside `ax`."""
    ax.figure.colorbar(scale, ax=ax).set_label(label, **LITERAL)


def legend(
    ax: Axes, labels: Sequence[Any], colors: Array, *, support: bool, outside: bool = False
) -> None:
    """Name the classes, and the ring that marks support measures."""
    texts = [shortened(label) for label in labels]
    handles = [Line2D([], [], ls="", marker="o", color=color) for color in colors]
    if support:
        texts.append("support")
        handles.append(Line2D([], [], ls="", marker="o", ms=8, mfc="none", mec=INK))
    if not 0 < len(handles) <= _MOST_NAMED:
        return
    # The texts are set afterwards, as a legend drops or measures those that it is given.
    style: dict[str, Any] = {
        "fontsize": "small",
        "handletextpad": 0.2,
        "ncols": 1 + len(texts) // 16,
    }
    if outside:
        style |= {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    box = ax.legend(handles, ["-"] * len(handles), **style)
    for artist, text in zip(box.get_texts(), texts, strict=True):
        artist.set(text=text, **LITERAL)
