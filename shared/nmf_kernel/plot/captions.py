"""The text on a drawn graph: names of nodes, numbers of communities and the legend."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from nmf_kernel.arrays import Bools, Floats, Ints, one_hot
from nmf_kernel.graph.checked import Graph
from nmf_kernel.graph.nodes import display_names, rows_of
from nmf_kernel.host import HostGraph
from nmf_kernel.plot.layout import MAX_RELAXED
from nmf_kernel.plot.style import (
    AS_TYPED,
    FONT_SIZE,
    INK,
    NEGATIVE,
    SMALLEST_FONT,
    colors_of,
    ink_on,
    shortened,
    size_in_points,
    title_of,
)
from nmf_kernel.result import Fit

#: By default a graph this small has all its nodes named, and a larger one its leading few.
ALL_NAMED, LEADING = 40, 24
#: The first few names may cover other nodes; a later one that would is left out.
ALWAYS = 6
MAX_NUMBERS, MAX_LEGEND = 60, 42
_HALO = [withStroke(linewidth=2.2, foreground="white")]
#: The sides of a node on which its name may stand, the best first, and the alignments there.
_SIDES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_ACROSS, _UP = ("center", "left", "right"), ("center_baseline", "bottom", "top")


def node_texts(host: HostGraph, labels: Any, groups: Ints, overlapping: Bools) -> dict[int, str]:
    """Return the text of each row that `labels` asks for, the most important first."""
    graph, names = host.checked, display_names(host.checked)
    labels = host.by_node(labels, "labels")
    if labels is None:
        return {row: shortened(names[row]) for row in _leading(graph, groups, overlapping)}
    if isinstance(labels, bool | np.bool_):
        return dict(enumerate(map(str, names))) if labels else {}
    if hasattr(labels, "items"):
        given = dict(labels.items())
        rows = rows_of(graph, given, "labels").tolist()
        return dict(zip(rows, map(str, given.values()), strict=True))
    if not isinstance(labels, Iterable):
        raise TypeError(
            "labels must be True, False, some nodes, a mapping from node to text or the name of "
            f"a node attribute, got {labels!r}."
        )
    return {row: str(names[row]) for row in rows_of(graph, labels, "labels").tolist()}


def _leading(graph: Graph, groups: Ints, overlapping: Bools) -> list[int]:
    """Return the overlapping nodes, each community's best-connected one, and the next best."""
    order = np.argsort(-np.diff(graph.adjacency.indptr), kind="stable")
    if graph.n <= ALL_NAMED:
        return order.tolist()
    if graph.n > MAX_RELAXED:
        return []
    leading = order[overlapping[order]].tolist()
    # A hub's number says little, and could be taken for that of its community.
    if isinstance(display_names(graph)[0], Integral):
        return leading if len(leading) <= ALWAYS else []
    leading += order[np.unique(groups[order], return_index=True)[1]].tolist() + order.tolist()
    return list(dict.fromkeys(leading))[:LEADING]


def _points_per_unit(ax: Axes) -> float:
    return float(np.min(size_in_points(ax) / ax.viewLim.size))


def name_nodes(
    ax: Axes,
    positions: Floats,
    radii: Floats,
    node_colors: Floats,
    pies: Bools,
    texts: dict[int, str],
    *,
    crowded_out: bool,
) -> None:
    """Write each text in its node or on its freest side; with `crowded_out`, only if it is free."""
    scale = _points_per_unit(ax)
    points, radii = positions * scale, radii * scale
    # Boxes as centres and half sizes. The search is quadratic, and futile among many texts.
    searching = len(texts) <= MAX_RELAXED
    taken = np.empty((0, 4))
    for row, text in texts.items():
        half = FONT_SIZE * np.array([0.3 * len(text) + 0.1, 0.6])
        size = FONT_SIZE * min(0.9 * radii[row] / max(half), 1)
        if len(text) <= 3 and size > SMALLEST_FONT:
            plain = {} if pies[row] else {"color": ink_on(node_colors[row]), "path_effects": []}
            _write(ax, positions[row], text, gid="name", fontsize=size, **plain)
            continue
        anchors = _SIDES / np.hypot(*_SIDES.T)[:, None] * (radii[row] + 1.5)
        offsets = anchors + _SIDES * half
        side = 0
        if searching:
            centres = (points[row] + offsets)[:, None]
            clashes = (np.abs(centres - taken[:, :2]) < half + taken[:, 2:]).all(axis=2).sum(axis=1)
            # A text that all but touches another node could be taken for its name.
            reach = half + radii[:, None] + FONT_SIZE / 2
            depths = np.maximum(reach - np.abs(centres - points), 0).min(axis=2)
            side = int(np.argmin(1000 * clashes + depths.sum(axis=1) - depths[:, row]))
            covering = depths[side].sum() - depths[side, row] > FONT_SIZE / 8
            if crowded_out and (clashes[side] or (covering and len(taken) >= ALWAYS)):
                continue
            taken = np.vstack([taken, [*centres[side, 0], *half]])
        across, up = _SIDES[side]
        place = positions[row] + anchors[side] / scale
        _write(ax, place, text, gid="name", ha=_ACROSS[across], va=_UP[up])


def number_communities(
    ax: Axes, positions: Floats, room: Floats, groups: Ints, communities: Ints
) -> None:
    """Write their numbers on the largest `communities`, which are the first of the `groups`."""
    sizes = np.bincount(groups)
    centres = one_hot(groups, len(sizes)).T @ positions / sizes[:, None]
    diameters = 2 * np.sqrt(np.bincount(groups, room**2) / np.pi) * _points_per_unit(ax)
    for group, community in enumerate(communities[:MAX_NUMBERS]):
        if diameters[group] > 2.2 * FONT_SIZE:
            _write(ax, centres[group], str(community), gid="number", fontweight="bold")


def _write(ax: Axes, place: Floats, text: str, **style: Any) -> None:
    style = {
        "color": INK,
        "path_effects": _HALO,
        "fontsize": FONT_SIZE,
        "ha": _ACROSS[0],
        "va": _UP[0],
        **style,
    }
    ax.text(place[0], place[1], text, zorder=4, **style, **AS_TYPED)


def footnote(ax: Axes, text: str) -> None:
    """Write a remark below the picture."""
    ax.text(
        0.5, 0, text, transform=ax.transAxes, ha="center", va="top", fontsize=FONT_SIZE, color="0.4"
    )


def add_legend(
    ax: Axes, fit: Fit, communities: Ints, sizes: Ints, overlapping: int, signed: bool
) -> None:
    """List the communities and their sizes beside the picture, as many as its height holds."""
    lines = max(int(size_in_points(ax)[1] / (1.45 * FONT_SIZE)) - 2, 6)
    real = int(np.count_nonzero(communities < fit.k))
    columns = 2 if size_in_points(ax)[0] > 40 * FONT_SIZE else 1
    listed = real if real <= min(MAX_LEGEND, columns * lines - 4) else min(20, lines - 4)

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
        loc="center right",
        borderaxespad=0,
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
    _make_room(ax, legend.get_window_extent().width * 72 / ax.figure.dpi)


def _make_room(ax: Axes, points: float) -> None:
    """Widen the view for a legend that is so many `points` wide.

    Outside the axes, it would be cut off in a figure without a layout engine.
    """
    left, right = ax.get_xlim()
    width = size_in_points(ax)[0]
    taken = min(points, 0.6 * width)
    scale = min(_points_per_unit(ax), (width - taken) / (right - left))
    ax.set_xlim(left, right + taken / scale)
