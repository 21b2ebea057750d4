"""igraph's own community detection, as `compare` runs it."""

import random
from functools import partial

import igraph as ig
import numpy as np
from scipy import sparse

from nmf_kernel.analysis.compare import Search
from nmf_kernel.graph.checked import Graph


def igraph_peers(graph: Graph, seed: int) -> dict[str, Search]:
    """Return Louvain, which cannot use direction, and Leiden on modularity, which can."""
    undirected = _weighted(sparse.triu(graph.adjacency), directed=False)
    native = undirected if graph.arcs is None else _weighted(graph.arcs, directed=True)
    searches = {
        "Louvain": partial(undirected.community_multilevel, "weight"),
        "Leiden": partial(native.community_leiden, "modularity", "weight"),
    }
    return {name: partial(_seeded, search, seed) for name, search in searches.items()}


def _weighted(matrix: sparse.sparray, *, directed: bool) -> ig.Graph:
    entries = matrix.tocoo()
    g = ig.Graph(matrix.shape[0], np.column_stack([entries.row, entries.col]), directed=directed)
    g.es["weight"] = entries.data.tolist()
    return g


def _seeded(search: Search, seed: int) -> list[int]:
    """igraph takes no seed but draws from `random`, whose state is put back afterwards."""
    state = random.getstate()
    random.seed(seed)
    try:
        return search().membership
    finally:
        random.setstate(state)
