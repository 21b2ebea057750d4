"""Community detection by non-negative matrix factorisation for igraph.

Importing this package gives every `igraph.Graph` the method `community_nmf`.
"""

import igraph

from igraph_nmf import metrics
from igraph_nmf.api import community_nmf, fit
from igraph_nmf.host import Fit
from nmf_kernel import methods

__all__ = ["Fit", "community_nmf", "fit", "methods", "metrics"]

if not hasattr(igraph.Graph, "community_nmf"):
    igraph.Graph.community_nmf = community_nmf
