"""Scores of partitions and covers: those of `nmf_kernel.metrics`, for NetworkX graphs.

A score on a graph takes ``weight="weight"`` as `nx_nmf.fit` does, and its communities may
also be the name of a node attribute.
"""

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
from nx_nmf.host import NetworkXGraph

__all__ = list(_kernel.__all__)

average_conductance = NetworkXGraph.metric(_kernel.average_conductance)
frustration = NetworkXGraph.metric(_kernel.frustration)
modularity = NetworkXGraph.metric(_kernel.modularity)
overlapping_modularity = NetworkXGraph.metric(_kernel.overlapping_modularity)
partition_density = NetworkXGraph.metric(_kernel.partition_density)
signed_modularity = NetworkXGraph.metric(_kernel.signed_modularity)
