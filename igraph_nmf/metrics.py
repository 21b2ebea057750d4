"""Scores of partitions and covers: those of `nmf_kernel.metrics`, for igraph graphs.

A score on a graph takes ``weights=None`` as `igraph_nmf.fit` does, and its communities may
also be the name of a node attribute.
"""

from igraph_nmf.host import IgraphGraph
from nmf_kernel import metrics as _kernel
from nmf_kernel.metrics import (  # noqa: F401
    ami,
    ari,
    best_match_f1,
    matched_accuracy,
    nmi,
    omega,
    overlapping_nmi,
    pairwise_f,
)

__all__ = list(_kernel.__all__)

average_conductance = IgraphGraph.metric(_kernel.average_conductance)
frustration = IgraphGraph.metric(_kernel.frustration)
modularity = IgraphGraph.metric(_kernel.modularity)
overlapping_modularity = IgraphGraph.metric(_kernel.overlapping_modularity)
partition_density = IgraphGraph.metric(_kernel.partition_density)
signed_modularity = IgraphGraph.metric(_kernel.signed_modularity)
