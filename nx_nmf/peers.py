"""NetworkX's own community detection, as `compare` runs it."""

import inspect
from functools import partial

import networkx as nx

from nmf_kernel.analysis.compare import Search
from nmf_kernel.graph.checked import Graph


def networkx_peers(graph: Graph, seed: int) -> dict[str, Search]:
    """Return Louvain, and Leiden on modularity where NetworkX implements it: from 3.7."""
    kind = nx.Graph if graph.arcs is None else nx.DiGraph
    G = nx.from_scipy_sparse_array(graph.directed_adjacency, create_using=kind)
    searches: dict[str, Search] = {
        "Louvain": partial(nx.community.louvain_communities, G, seed=seed)
    }
    leiden = getattr(nx.community, "leiden_communities", None)
    if leiden is not None and "metric" in inspect.signature(leiden).parameters:
        searches["Leiden"] = partial(leiden, G, metric="modularity", seed=seed)
    return searches
