"""Shortest paths, and the similarity that falls with their length."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Ints, one_hot
from nmf_kernel.method import parameter
from nmf_kernel.problem import Problem
from nmf_kernel.similarity.base import DataMatrix, Similarity
from nmf_kernel.similarity.blocks import stack_rows
from nmf_kernel.similarity.operators import SMALL_NODES, operator
from nmf_kernel.similarity.pieces import products

#: The default radius in a graph that is too large for all pairs.
LARGE_GRAPH_RADIUS = 2


def nodes_on_path(adjacency: sparse.csr_array, rows: Ints, radius: int) -> sparse.csr_array:
    """Return 1 + the hops from each of `rows` to the nodes within `radius` of it."""
    frontier = one_hot(rows, adjacency.shape[0])
    shells, behind = [frontier.tocoo()], frontier
    for _ in range(radius):
        # In an undirected graph a step leads back one shell at most.
        reached = ((frontier @ adjacency) > 0) > (frontier + behind)
        if reached.nnz == 0:
            break
        frontier, behind = reached.astype(np.float64), frontier
        shells.append(frontier.tocoo())
    stacked = sparse.vstack(shells, "coo")
    places = stacked.row % len(rows), stacked.col
    return sparse.csr_array((1.0 + stacked.row // len(rows), places), shape=frontier.shape)


@dataclass(frozen=True, kw_only=True)
class SP(Similarity):
    """1 / (1 + hops): our stand-in for the SP of Gustafsson, Hornquist and Lombardi (2006).

    Parameters
    ----------
    radius : int, optional
        Pairs further apart score 0. By default there is no limit up to 1,200 nodes, and it is
        2 beyond.
    """

    name = "sp"

    radius: int | None = parameter(None, low=1)

    def build(self, problem: Problem) -> DataMatrix:
        adjacency, n = problem.graph.adjacency, problem.graph.n
        radius = self.radius or (n if n <= SMALL_NODES else LARGE_GRAPH_RADIUS)
        matrix = stack_rows(
            n,
            lambda rows: nodes_on_path(adjacency, rows, radius),
            problem.workers,
            f"The pairs within {radius} hops among {n:,} nodes",
            "Use a smaller radius, or similarity='nrw', which is never stored.",
        )
        np.reciprocal(matrix.data, out=matrix.data)
        if radius < n:
            return matrix
        # As an operator it is cut to its telling entries, where a method needs entries.
        times, _ = products(matrix, problem.workers)
        return operator(n, times, passes=matrix.nnz / (adjacency.nnz + n))
