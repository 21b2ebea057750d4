"""The graph itself, laid out by community, with overlapping nodes as pies."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import sparse
from scipy.spatial import KDTree

from nmf_kernel.arrays import Bools, Floats, Ints, entry_rows, one_hot
from nmf_kernel.graph.checked import Graph
from nmf_kernel.graph.nodes import display_names, listed, name_rows, quoted
from nmf_kernel.host import HostGraph
from nmf_kernel.plot import captions, shapes
from nmf_kernel.plot.layout import MAX_RELAXED, community_layout
from nmf_kernel.plot.style import axes_or_new, check_fit, colors_of
from nmf_kernel.readout.covers import Rule
from nmf_kernel.readout.strengths import row_shares, with_values
from nmf_kernel.result import Fit

#: A community of the cover gets this much of a pie at least, so that it can be seen.
LEAST_SHARE = 0.05
#: So many communities can be told apart by colour alone; more are numbered.
DISTINCT = 9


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
    numbered = pos is None and legend and (graph.n > MAX_RELAXED or len(present) > DISTINCT)
    overlapping = np.diff(shares.indptr) > 1
    texts = captions.node_texts(host, labels, groups, overlapping)
    if not graph.n:
        return axes_or_new(ax, 4, 3)

    edges = sparse.triu(graph.adjacency, format="coo")
    weights = _fitted_weights(fit.graph, rows[edges.row], rows[edges.col])
    if positions is None:
        friends = sparse.csr_array(((weights > 0) * 1.0, (edges.row, edges.col)), edges.shape)
        positions, room = community_layout(
            friends + friends.T, groups, row_shares(shares[:, present])
        )
    else:
        room = np.full(graph.n, _spacing(positions))
    radii = room * _radii(graph, overlapping)
    ax = _framed(ax, positions, room.max())
    palette = colors_of(np.append(np.arange(fit.k), -1))
    node_colors = palette[present[groups]]
    shapes.draw_edges(ax, positions, edges, weights, groups, node_colors)
    shapes.draw_nodes(ax, positions, radii, node_colors)
    shapes.draw_pies(ax, positions, radii, shares, palette)
    if legend:
        signed = bool((weights < 0).any())
        captions.add_legend(ax, fit, present, np.bincount(groups), int(overlapping.sum()), signed)
    if numbered:
        captions.number_communities(ax, positions, room, groups, present[present < fit.k])
    optional = labels is None and graph.n > captions.ALL_NAMED
    captions.name_nodes(ax, positions, radii, node_colors, overlapping, texts, crowded_out=optional)
    return ax


def _framed(ax: Axes | None, positions: Floats, margin: float) -> Axes:
    """Return bare axes that hold the positions; new ones take their shape."""
    corners = np.array([positions.min(axis=0) - margin, positions.max(axis=0) + margin])
    extent = corners[1] - corners[0]
    width, height = extent * min(0.45 / margin, *((8, 6.5) / extent))
    ax = axes_or_new(ax, width + 1.8, max(height, 2.5))
    ax.set_axis_off()
    ax.set(xlim=corners[:, 0], ylim=corners[:, 1], aspect="equal")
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


def _radii(graph: Graph, overlapping: Bools) -> Floats:
    """Let a node's area grow with its number of neighbours, and keep pies large enough to read."""
    neighbours = np.diff(graph.adjacency.indptr)
    least, most = (0.18, 0.44) if graph.n <= MAX_RELAXED else (0.34, 0.46)
    # Where all nodes are alike, none is a hub, and all are of middling size.
    top = max(neighbours.max(), 3 * neighbours.mean(), 1)
    return np.where(overlapping, 0.52, least + (most - least) * np.sqrt(neighbours / top))
