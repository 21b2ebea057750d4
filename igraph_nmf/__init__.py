"""Community detection by non-negative matrix factorisation for igraph.

Importing this package gives every `igraph.Graph` the method `community_nmf`.
"""

import igraph

from igraph_nmf import metrics, plot
from igraph_nmf.analysis import compare, stability, track
from igraph_nmf.api import community_nmf, fit
from igraph_nmf.host import Fit
from igraph_nmf.plot import draw
from nmf_kernel import methods

__all__ = [
    "Fit",
    "community_nmf",
    "compare",
    "draw",
    "fit",
    "methods",
    "metrics",
    "plot",
    "stability",
    "track",
]

if not hasattr(igraph.Graph, "community_nmf"):
    igraph.Graph.community_nmf = community_nmf
