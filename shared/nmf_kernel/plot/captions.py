"""The text on a drawn graph: names of nodes, numbers of communities and the legend."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from nmf_kernel.arrays import Floats, Ints, one_hot
from nmf_kernel.graph.nodes import display_names, rows_of
from nmf_kernel.host import HostGraph
from nmf_kernel.plot.layout import MAX_RELAXED
from nmf_kernel.plot.style import (
    AS_TYPED,
    FONT_SIZE,
    INK,
    NEGATIVE,
    colors_of,
    shortened,
    size_in_points,
    title_of,
)
from nmf_kernel.result import Fit

#: So many communities can be told apart by colour alone.
DISTINCT = 9
#: By default a graph this small has all its nodes named, and a larger one its leading few.
ALL_NAMED, LEADING = 40, 18
MAX_NUMBERS, MAX_LEGEND = 60, 42
_HALO = [withStroke(linewidth=2.2, foreground="white")]
_SIDES = np.array(
    [(0, 1), (0, -1), (1, 0), (-1, 0), *(0.75 * np.array([(1, 1), (-1, 1), (1, -1), (-1, -1)]))]
)


def node_texts(host: HostGraph, labels: Any, importance: Ints) -> dict[int, str]:
    """Return the text of each row that `labels` asks for, the most important first."""
    graph, names = host.checked, display_names(host.checked)
    labels = host.by_node(labels, "labels")
    if labels is None or isinstance(labels, bool | np.bool_):
        usual = graph.n if graph.n <= ALL_NAMED else LEADING * (graph.n <= MAX_RELAXED)
        count = usual if labels is None else graph.n * bool(labels)
        leading = np.argsort(-importance, kind="stable")[:count].tolist()
        return {row: shortened(names[row]) for row in leading}
    if hasattr(labels, "items"):
        given = dict(labels.items())
        return dict(
            zip(rows_of(graph, given, "labels").tolist(), map(str, given.values()), strict=True)
        )
    if not isinstance(labels, Iterable):
        raise TypeError(
            "labels must be True, False, some nodes, a mapping from node to text or the name of "
            f"a node attribute, got {labels!r}."
        )
    return {row: str(names[row]) for row in rows_of(graph, labels, "labels").tolist()}


def _points_per_unit(ax: Axes) -> float:
    return float(np.min(size_in_points(ax) / ax.viewLim.size))


def name_nodes(
    ax: Axes, positions: Floats, radii: Floats, texts: dict[int, str], *, crowded_out: bool
) -> None:
    """Write each text on the freest side of its node; with `crowded_out`, only if one is free."""
    scale = _points_per_unit(ax)
    points, radii = positions * scale, radii * scale
    # Boxes as centres and half sizes. The search is quadratic, and futile among many texts.
    searching = len(texts) <= MAX_RELAXED
    taken = np.empty((0, 4))
    for row, text in texts.items():
        half = FONT_SIZE * np.array([0.3 * len(text) + 0.1, 0.6])
        offsets = _SIDES * (half + radii[row]) * (half[0] > 0.8 * radii[row])
        side = 0
        if searching:
            centres = (points[row] + offsets)[:, None]
            clashes = (np.abs(centres - taken[:, :2]) < half + taken[:, 2:]).all(axis=2).sum(axis=1)
            depths = np.maximum(half + radii[:, None] - np.abs(centres - points), 0).min(axis=2)
            side = int(np.argmin(1000 * clashes + depths.sum(axis=1) - depths[:, row]))
            if crowded_out and clashes[side]:
                continue
            taken = np.vstack([taken, [*centres[side, 0], *half]])
        _write(ax, positions[row] + offsets[side] / scale, text, gid="name")


def number_communities(ax: Axes, positions: Floats, groups: Ints, communities: Ints) -> None:
    """Write their numbers on the largest `communities`, which are the first of the `groups`."""
    sizes = np.bincount(groups)
    centres = one_hot(groups, len(sizes)).T @ positions / sizes[:, None]
    diameters = 2 * np.sqrt(sizes / np.pi) * _points_per_unit(ax)
    for group, community in enumerate(communities[:MAX_NUMBERS]):
        if diameters[group] > 1.5 * FONT_SIZE:
            _write(ax, centres[group], str(community), gid="number", fontweight="bold")


def _write(ax: Axes, place: Floats, text: str, **style: Any) -> None:
    style |= {"ha": "center", "va": "center", "color": INK, "fontsize": FONT_SIZE, "zorder": 4}
    ax.text(place[0], place[1], text, path_effects=_HALO, **style, **AS_TYPED)


def footnote(ax: Axes, text: str) -> None:
    """Write a remark below the picture."""
    ax.text(
        0.5, 0, text, transform=ax.transAxes, ha="center", va="top", fontsize=FONT_SIZE, color="0.4"
    )


def add_legend(
    ax: Axes, fit: Fit, communities: Ints, sizes: Ints, overlapping: int, signed: bool
) -> None:
    """List the communities and their sizes beside the picture, as many as its height holds."""
    height = ax.get_position(original=True).height * ax.figure.bbox.height * 72 / ax.figure.dpi
    lines = max(int(height / (1.45 * FONT_SIZE)) - 2, 4)
    real = int(np.count_nonzero(communities < fit.k))
    listed = real if real <= min(MAX_LEGEND, 2 * lines - 4) else min(20, lines - 4)

    def dot(color: Any, **style: Any) -> Line2D:
        return Line2D([], [], linestyle="", marker="o", color=color, **style)

    entries = [
        (dot(color), f"{title_of(fit, community)} ({size:,})")
        for community, size, color in zip(
            communities[:listed].tolist(), sizes, colors_of(communities), strict=False
        )
    ]
    if listed < real:
        entries.append((dot("none"), f"{real - listed:,} more ({sizes[listed:real].sum():,})"))
    if real < len(communities):
        entries.append((dot(colors_of(np.array([-1]))[0]), f"isolated ({sizes[-1]:,})"))
    if overlapping:
        pie = dot(INK, fillstyle="left", markerfacecolor="0.55", markerfacecoloralt="white")
        entries.append((pie, f"in several ({overlapping:,})"))
    if signed:
        entries.append(
            (Line2D([], [], color=NEGATIVE, linestyle="--", linewidth=1), "negative edge")
        )
    legend = ax.legend(
        *zip(*entries, strict=True),
        title="community (nodes)",
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=-(-len(entries) // lines),
        frameon=False,
        fontsize=FONT_SIZE,
        title_fontsize=FONT_SIZE,
        alignment="left",
        labelspacing=0.4,
        handlelength=1.4,
        handletextpad=0.4,
        columnspacing=0.8,
    )
    for text in legend.get_texts():
        text.set(**AS_TYPED)
