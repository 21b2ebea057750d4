"""Reading weights as counts, as a Poisson likelihood does."""

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Floats, Ints
from nmf_kernel.graph.checked import Graph

#: A complete graph has no dispersion at all; its rounding errors must not pass for evidence.
_LEAST_DISPERSION = 1e-6


def tempered(graph: Graph) -> Graph:
    """Return `graph` with each weight w as log2(1 + w), which leaves the median weight at 1.

    A weight a thousand times the median is not a thousand independent observations.
    """
    if not graph.weighted:
        return graph
    adjacency = graph.adjacency
    counts = np.log1p(adjacency.data)
    counts /= np.log(2)
    matrix = sparse.csr_array((counts, adjacency.indices, adjacency.indptr), shape=adjacency.shape)
    return Graph(graph.nodes, matrix)


def dispersions(graph: Graph, parts: Ints) -> Floats:
    """Return, for each of the unconnected `parts`, how much weight makes one observation.

    That is the weights' variance about the configuration model, over their mean. It is capped at
    its value for a sparse graph, because the model misfits large hubs.
    """
    adjacency, degrees = graph.adjacency, graph.degrees
    squares = degrees**2
    row_squares = degrees
    if graph.weighted:
        entries = adjacency.data**2, adjacency.indices, adjacency.indptr
        row_squares = sparse.csr_array(entries, shape=adjacency.shape) @ np.ones(graph.n)
    volume, weight_squares, second, fourth, cross = (
        np.bincount(parts, terms)
        for terms in (degrees, row_squares, squares, squares**2, degrees * (adjacency @ degrees))
    )
    empty = volume == 0
    volume[empty] = weight_squares[empty] = 1
    pairs = volume - second / volume
    residual = weight_squares - 2 * cross / pairs + (second**2 - fourth) / pairs**2
    return np.clip(residual, _LEAST_DISPERSION * weight_squares, weight_squares) / volume
