"""The node convergence degree after Li, Xie, Xin and Mo (2018), and the walk that it steers."""

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Floats, Ints, Matrix, entry_rows, reciprocal, refilled
from nmf_kernel.graph.checked import Graph
from nmf_kernel.runtime.workers import Workers
from nmf_kernel.similarity.blocks import BLOCK_ENTRIES, require_work, stack_rows, walk_counts
from nmf_kernel.similarity.neighbourhoods import common_weight
from nmf_kernel.similarity.paths import nodes_on_path
from nmf_kernel.similarity.pieces import transitions

DAMPING = 0.85
#: PageRank ends at this total change, which it reaches within 135 steps.
PAGERANK_TOLERANCE = 1e-9


def influence(graph: Graph) -> Floats:
    """Return the PageRank of the nodes that have an edge, and 0 for the others."""
    restart = (1 - DAMPING) * graph.linked / np.count_nonzero(graph.linked)
    leaving = DAMPING * reciprocal(graph.degrees)
    ranks, change = graph.degrees / graph.degrees.sum(), 1.0
    while change > PAGERANK_TOLERANCE:
        ranks, before = restart + graph.adjacency @ (leaving * ranks), ranks
        change = np.abs(ranks - before).sum()
    return ranks


def structural_convergence(graph: Graph, workers: Workers) -> Floats:
    """Return for each stored entry the Jaccard index of closed neighbourhoods, by influence."""
    adjacency, ranks = graph.adjacency, influence(graph)
    totals = ranks + refilled(adjacency, np.ones(adjacency.nnz)) @ ranks
    tails, heads = totals[entry_rows(adjacency)], totals[adjacency.indices]
    # A sampled sum may exceed what either end has.
    common = np.minimum(common_weight(adjacency, ranks, workers), np.minimum(tails, heads))
    return common / (tails + heads - common)


def attribute_convergence(graph: Graph, features: Matrix) -> Floats:
    """Return for each stored entry 1 - the root mean square gap of attributes scaled to [0, 1].

    Constant attributes do not count.
    """
    ranges = features.max(axis=0) - features.min(axis=0)
    scales = reciprocal(ranges.toarray().ravel() if sparse.issparse(ranges) else ranges)
    scaled = sparse.csr_array(features * scales) if sparse.issparse(features) else features * scales
    width = max(scaled.size // graph.n, 1)
    tails, heads = entry_rows(graph.adjacency), graph.adjacency.indices
    squares = np.empty(len(tails))
    height = max(BLOCK_ENTRIES // width, 1)
    for first in range(0, len(tails), height):
        edges = slice(first, first + height)
        gaps = scaled[tails[edges]] - scaled[heads[edges]]
        squares[edges] = (gaps * gaps).sum(axis=1)
    return np.maximum(1 - np.sqrt(squares / max(int(np.count_nonzero(scales)), 1)), 0)


def steered_walk(graph: Graph, convergence: Floats) -> sparse.csr_array:
    """Return the walk that takes an edge by its weight times its `convergence`.

    A node whose edges all have convergence 0 goes by their weights alone.
    """
    adjacency = graph.adjacency
    weights = refilled(adjacency, adjacency.data * convergence)
    stuck = np.repeat(weights @ np.ones(graph.n) == 0, np.diff(adjacency.indptr))
    return transitions(refilled(adjacency, np.where(stuck, adjacency.data, weights.data)))


def discounted_walks(
    walk: sparse.csr_array, steps: int, links: sparse.csr_array, gamma: float, workers: Workers
) -> sparse.csr_array:
    """Return max(0, (R + R') / 2 + `links` - `gamma` hops), where R is the mean of P^1..P^steps."""
    n, back = walk.shape[0], walk.T.tocsr()
    edges = refilled(walk, np.ones(walk.nnz))

    def rows_of(rows: Ints) -> sparse.csr_array:
        total = links[rows]
        for step in (walk, back):
            reached = step[rows] / (2 * steps)
            total = total + reached
            for _ in range(steps - 1):
                reached = reached @ step
                total = total + reached
        hops = nodes_on_path(edges, rows, steps)
        return (total - refilled(hops, gamma * (hops.data - 1))).maximum(0)

    walks = walk_counts(walk, steps)
    what = f"The walks of {steps} steps among {n:,} nodes"
    remedy = "Use gamma=0, for which they are never stored, or fewer steps."
    # Each walk is followed three times, and most of them end in an entry to be sorted.
    require_work(200 * walks.sum(), what, remedy)
    return stack_rows(rows_of, walks, workers, what, remedy)
