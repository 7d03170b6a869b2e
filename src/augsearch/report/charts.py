"""Charts and pictures as data URIs. In an <img>, no name in them can act as markup."""

import base64
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

_GOOD, _BAD, _UNSURE = "#1a7f4b", "#c0392b", "#6b7280"
_STYLE: Any = {
    "font.size": 10,
    "svg.fonttype": "none",  # the browser has fonts for every script
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
}
_WIDTH = 8.6
P = ParamSpec("P")


def _uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _chart(draw: Callable[P, Figure]) -> Callable[P, str]:
    @wraps(draw)
    def drawn(*arguments: P.args, **keywords: P.kwargs) -> str:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"), io.BytesIO() as file:
            draw(*arguments, **keywords).savefig(file, format="svg", dpi=150, metadata={"Date": None})
            return _uri("svg+xml", file.getvalue())

    return drawn


def _short(name: str) -> str:
    """Control characters are not allowed in SVG."""
    name = "".join(letter if letter.isprintable() else "?" for letter in name)
    return name if len(name) <= 40 else name[:39] + "…"


def picture(pixels: np.ndarray) -> str:
    with io.BytesIO() as file:
        image = Image.fromarray(pixels)
        image.thumbnail((1024, 1024))
        image.save(file, "PNG")
        return _uri("png", file.getvalue())


@_chart
def intervals(rows: Mapping[str, Mapping[str, Any]], label: str, points: bool = True) -> Figure:
    """A row for each difference, coloured where its interval leaves out zero."""
    figure = Figure((_WIDTH, 0.8 + 0.24 * len(rows)))
    axes, places = figure.subplots(), range(len(rows))
    factor = 100 if points else 1
    low, high = factor * np.array([row["interval"] for row in rows.values()]).T
    colours = np.where(low > 0, _GOOD, np.where(high < 0, _BAD, _UNSURE))
    axes.axvline(0, color="#111", linewidth=0.8)
    axes.hlines(places, low, high, colors=list(colours), linewidth=2)
    axes.scatter([factor * row["difference"] for row in rows.values()], places, c=colours, zorder=3)
    axes.set_yticks(places, map(_short, rows))
    axes.set(xlabel=f"{label}{', in points' * points}, with 95% intervals", ylim=(len(rows) - 0.4, -0.6))
    return figure


@_chart
def progress(ids: Sequence[int], rewards: Sequence[float]) -> Figure:
    """Every trial of one run, and the best reward so far."""
    figure = Figure((_WIDTH, 3))
    axes = figure.subplots()
    axes.step(ids, np.maximum.accumulate(rewards), where="post", label="best so far")
    axes.scatter(ids, rewards, s=9, color=_UNSURE, alpha=0.5, linewidths=0, rasterized=True, label="trial")
    axes.set(xlabel="trial", ylabel="reward on validation")
    lowest, low, high = np.quantile(rewards, [0, 0.15, 1])
    if 0 < high - low < low - lowest:
        axes.set(ylim=(2 * low - high, high + (high - low) / 10), xlabel="trial (the worst are below the chart)")
    axes.legend(frameon=False, loc="lower right")
    return figure


@_chart
def bands(settings: Mapping[str, np.ndarray]) -> Figure:
    """For each setting's curves (seeds, trials), their mean, in a band from the lowest to the highest."""
    figure = Figure((_WIDTH, 3.4))
    axes = figure.subplots()
    for name, curves in settings.items():
        trials = np.arange(curves.shape[1])
        (line,) = axes.step(trials, curves.mean(0), where="post", label=_short(name))
        axes.fill_between(trials, curves.min(0), curves.max(0), step="post", color=line.get_color(), alpha=0.2, lw=0)
    axes.set(xlabel="trial", ylabel="best reward so far")
    if len(settings) <= 10:
        axes.legend(frameon=False, loc="lower right")
    return figure


@_chart
def preferences(starts: Sequence[int], shares: Mapping[str, Sequence[float]]) -> Figure:
    """Sub-policy functions share one choice and always-on ones do not, so each kind has its own scale."""
    kinds = [[name for name in shares if name.endswith("(always on)") == always] for always in (False, True)]
    kinds = [names for names in kinds if names]
    figure = Figure((_WIDTH, 0.7 + 0.2 * len(shares)))
    panels = figure.subplots(len(kinds), sharex=True, squeeze=False, height_ratios=list(map(len, kinds)))[:, 0]
    for axes, names in zip(panels, kinds, strict=True):
        edges = -0.5, len(starts) - 0.5, len(names) - 0.5, -0.5
        image = axes.imshow([shares[name] for name in names], "Blues", vmin=0, aspect="auto", extent=edges)
        axes.set_yticks(range(len(names)), map(_short, names))
        figure.colorbar(image, label="probability")
    ticks = range(0, len(starts), 1 + len(starts) // 12)
    panels[-1].set_xticks(ticks, [str(starts[tick]) for tick in ticks])
    panels[-1].set_xlabel("trials proposed before")
    return figure
