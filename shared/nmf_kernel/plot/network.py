"""The graph itself, laid out by community, with overlapping nodes as pies."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.colors import to_rgb
from scipy import sparse
from scipy.spatial import KDTree

from nmf_kernel.arrays import Floats, Ints, entry_rows, one_hot
from nmf_kernel.graph.checked import Graph
from nmf_kernel.graph.nodes import display_names, listed, name_rows, quoted
from nmf_kernel.host import HostGraph
from nmf_kernel.plot import captions
from nmf_kernel.plot.layout import MAX_RELAXED, community_layout
from nmf_kernel.plot.style import INK, NEGATIVE, axes_or_new, check_fit, colors_of
from nmf_kernel.readout.covers import Rule
from nmf_kernel.readout.strengths import row_shares, with_values
from nmf_kernel.result import Fit

#: More edges than this are a grey haze either way, so a sample of them is drawn.
MAX_EDGES = 20_000
#: A community of the cover gets this much of a pie at least, so that it can be seen.
LEAST_SHARE = 0.05
#: In a vector file, more shapes than this are stored as an image.
MAX_VECTORS = 5000


def draw(
    host: HostGraph,
    fit: Fit,
    ax: Axes | None,
    *,
    pos: Any,
    labels: Any,
    overlap: Rule | bool,
    legend: bool,
) -> Axes:
    """Draw the host's graph, which is the one that was fitted or a part of it."""
    graph, rows = host.checked, _fitted_rows(host.checked, check_fit(fit).graph)
    # Isolated nodes make up one group, the last.
    present, groups = np.unique(np.minimum(fit.labels[rows], fit.k), return_inverse=True)
    shares = _shares(fit, rows, overlap)
    positions = None if pos is None else _given_positions(graph, pos)
    importance = np.diff(graph.adjacency.indptr) * np.where(np.diff(shares.indptr) > 1, 4, 1)
    texts = captions.node_texts(host, labels, importance)
    ax = axes_or_new(ax, 9, 6.5)
    ax.set_axis_off()
    if not graph.n:
        return ax

    edges = sparse.triu(graph.adjacency, format="coo")
    weights = _fitted_weights(fit.graph, rows[edges.row], rows[edges.col])
    if positions is None:
        ties = weights > 0
        friends = sparse.csr_array(
            (np.ones(ties.sum()), (edges.row[ties], edges.col[ties])), edges.shape
        )
        positions = community_layout(friends + friends.T, groups, row_shares(shares[:, present]))
        spacing = 1.0
    else:
        spacing = _spacing(positions)
    palette = colors_of(np.append(np.arange(fit.k), -1))
    radii = spacing * _radii(graph, shares)
    low, high = positions.min(axis=0) - spacing, positions.max(axis=0) + spacing
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")

    node_colors = palette[present[groups]]
    _draw_edges(ax, positions, edges, weights, groups, node_colors)
    _draw_nodes(ax, positions, radii, node_colors)
    _draw_pies(ax, positions, radii, shares, palette)
    if legend:
        overlapping = np.count_nonzero(np.diff(shares.indptr) > 1)
        captions.add_legend(ax, fit, present, np.bincount(groups), overlapping, (weights < 0).any())
    if pos is None and legend and (graph.n > MAX_RELAXED or len(present) > captions.DISTINCT):
        captions.number_communities(ax, positions, groups, present[present < fit.k])
    captions.name_nodes(ax, positions, radii, texts, crowded_out=labels is None)
    return ax


def _fitted_rows(graph: Graph, fitted: Graph) -> Ints:
    names, fitted_names = display_names(graph), display_names(fitted)
    by_position = isinstance(graph.nodes, range) and not (graph.aliases and fitted.aliases)
    if graph.n == fitted.n and (by_position or names == fitted_names):
        return np.arange(graph.n)
    if by_position or len(set(fitted_names)) < fitted.n:
        raise ValueError(
            f"The fit is of {fitted.n} nodes, but the graph has {graph.n}. Draw the graph that "
            "was fitted. To draw a part of it, give each vertex its own name before the fit."
        )
    row_of = dict(zip(fitted_names, range(fitted.n), strict=True))
    if unknown := [quoted(name) for name in names if name not in row_of]:
        raise ValueError(
            f"The graph has nodes that the fit lacks: {listed(unknown, len(unknown))}. "
            "Draw the graph that was fitted, or a part of it."
        )
    return np.array([row_of[name] for name in names], int)


def _fitted_weights(fitted: Graph, tails: Ints, heads: Ints) -> Floats:
    """Return the weights that the fit saw, and 1 for an edge that it did not."""
    weights = np.ravel(fitted.adjacency[tails, heads]) if len(tails) else np.empty(0)
    return np.where(weights == 0, 1, weights)


def _shares(fit: Fit, rows: Ints, overlap: Rule | bool) -> sparse.csr_array:
    """Return the slices of each node's pie, with a last column for the isolated nodes."""
    held = one_hot(np.minimum(fit.labels, fit.k), fit.k + 1)
    if overlap is not False and fit.k:
        cover = sparse.csr_array(fit.cover_matrix(overlap)[:, : fit.k])
        strengths = (
            np.ravel(fit.membership[entry_rows(cover), cover.indices]) if cover.nnz else cover.data
        )
        slices = with_values(cover, np.maximum(strengths, LEAST_SHARE))
        slices.resize(held.shape)
        held = slices.maximum(LEAST_SHARE * held)
    return row_shares(sparse.csr_array(held[rows]))


def _given_positions(graph: Graph, pos: Any) -> Floats:
    if isinstance(pos, Mapping):
        found = {graph.rows[node]: place for node, place in pos.items() if node in graph.rows}
        if missing := [row for row in range(graph.n) if row not in found]:
            raise ValueError(f"pos lacks {name_rows(graph, missing)}. Place every node.")
        pos = [found[row] for row in range(graph.n)]
    positions = np.array(list(pos), float)
    if graph.n and (positions.shape != (graph.n, 2) or not np.isfinite(positions).all()):
        raise ValueError(
            f"pos must give finite x and y for each of the {graph.n} nodes, "
            f"got shape {positions.shape}."
        )
    return positions


def _spacing(positions: Floats) -> float:
    """Return the room for a node among the caller's positions, whatever their unit."""
    even = (np.ptp(positions, axis=0).max() or 1) / np.sqrt(len(positions))
    nearest = np.median(KDTree(positions).query(positions, 2)[0][:, 1])
    return float(np.clip(nearest, even / 3, even / 2))


def _radii(graph: Graph, shares: sparse.csr_array) -> Floats:
    """Let a node's area grow with its number of neighbours, and keep pies large enough to read."""
    neighbours = np.diff(graph.adjacency.indptr)
    least = 0.2 if graph.n <= MAX_RELAXED else 0.36
    radii = least + (0.46 - least) * np.sqrt(neighbours / max(neighbours.max(), 1))
    return np.where(np.diff(shares.indptr) > 1, np.maximum(radii, 0.44), radii)


def _draw_edges(
    ax: Axes,
    positions: Floats,
    edges: sparse.coo_array,
    weights: Floats,
    groups: Ints,
    node_colors: Floats,
) -> None:
    if not edges.nnz:
        return
    shown = np.random.default_rng(0).permutation(edges.nnz)[:MAX_EDGES]
    if len(shown) < edges.nnz:
        captions.footnote(ax, f"A sample of {len(shown):,} of the {edges.nnz:,} edges")
    inside = groups[edges.row] == groups[edges.col]
    shown = shown[np.argsort(inside[shown], kind="stable")]
    tails, heads, weights, inside = (x[shown] for x in (edges.row, edges.col, weights, inside))
    width = np.clip(9 / np.sqrt(len(positions)), 0.25, 1)
    widths = width * np.clip(np.sqrt(np.abs(weights) / np.median(np.abs(weights))), 0.4, 3)
    # Long edges fade as their ink adds up, so that they never hide the communities.
    lengths = np.hypot(*(positions[tails] - positions[heads]).T)
    ink = (lengths @ (widths * ~inside)) / (np.ptp(positions, axis=0).max() or 1)
    alphas = np.where(inside, 0.45, np.clip(45 / max(ink, 1), 0.02, 0.45))
    rgb = np.where(inside[:, None], node_colors[tails], 0.4)
    rgb[weights < 0] = to_rgb(NEGATIVE)
    segments = np.stack([positions[tails], positions[heads]], axis=1)
    for chosen, style in ((weights < 0, "dashed"), (weights > 0, "solid")):
        lines = LineCollection(
            list(segments[chosen]),
            colors=np.column_stack([rgb, alphas])[chosen],
            linewidths=widths[chosen] if np.ptp(widths) else widths[0],
            linestyles=style,
            zorder=1,
            rasterized=len(shown) > MAX_VECTORS,
            gid=f"{style} edges",
        )
        if chosen.any():
            ax.add_collection(lines, autolim=False)


def _draw_nodes(ax: Axes, positions: Floats, radii: Floats, node_colors: Floats) -> None:
    nodes = EllipseCollection(
        2 * radii,
        2 * radii,
        0,
        units="xy",
        offsets=positions,
        offset_transform=ax.transData,
        facecolors=node_colors,
        edgecolors="white",
        linewidths=0.6 if len(radii) <= MAX_RELAXED else 0,
        zorder=2,
        rasterized=len(radii) > MAX_VECTORS,
        gid="nodes",
    )
    ax.add_collection(nodes, autolim=False)


def _draw_pies(
    ax: Axes, positions: Floats, radii: Floats, shares: sparse.csr_array, palette: Floats
) -> None:
    several = np.flatnonzero(np.diff(shares.indptr) > 1)
    if not len(several):
        return
    pies = shares[several]
    owners = entry_rows(pies)
    # Each pie's shares add up to one turn, so a running sum gives the ends of all the slices.
    ends = np.cumsum(pies.data)
    turns = np.linspace(ends - pies.data, ends, 32 if len(radii) <= MAX_VECTORS else 8, axis=1)
    arcs = np.stack([np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)], axis=2)
    centres = positions[several[owners], None]
    slices = PolyCollection(
        np.hstack([centres, centres + radii[several[owners], None, None] * arcs]),
        facecolors=palette[pies.indices],
        edgecolors=INK,
        linewidths=0.6 if len(radii) <= MAX_RELAXED else 0,
        joinstyle="round",
        zorder=3,
        rasterized=pies.nnz > MAX_VECTORS,
        gid="pies",
    )
    ax.add_collection(slices, autolim=False)
