"""NetworkX as a host of the kernel."""

import random
from collections.abc import Hashable
from typing import Any

import networkx as nx

from nmf_kernel import result
from nmf_kernel.host import SEED_LIMIT, HostGraph
from nx_nmf.convert import DEFAULT_WEIGHT, graph_from_networkx


class Fit(result.Fit):
    """A `nmf_kernel.Fit` whose partition and cover are lists of sets of the graph's nodes."""

    def annotate(self, G: nx.Graph, prefix: str = "") -> None:
        """Write the columns of `to_pandas` on the nodes of `G`, as scalars that files can hold.

        Parameters
        ----------
        G : NetworkX graph
            The graph that was fitted, or a copy of it.
        prefix : str
            Goes before each attribute's name.

        Examples
        --------
        >>> import networkx as nx, nx_nmf
        >>> G = nx.ring_of_cliques(2, 5)
        >>> nx_nmf.fit(G, seed=0).annotate(G)
        >>> G.nodes[9]["community"]
        1
        """
        for name, values in self.node_attributes(prefix).items():
            nx.set_node_attributes(G, dict(zip(self.nodes, values, strict=True)), name)


class NetworkXGraph(HostGraph[Fit]):
    """A NetworkX graph, read with the edge attribute `weights`."""

    weight_keyword = "weight"
    default_weight = DEFAULT_WEIGHT

    def __init__(self, native: nx.Graph, weights: Hashable) -> None:
        self.native = native
        self.checked = graph_from_networkx(native, weights)

    def _node_values(self, name: Hashable) -> list[Any]:
        return [attributes.get(name) for _, attributes in self.native.nodes(data=True)]

    def _draw_seed(self) -> int:
        return random.randrange(SEED_LIMIT)

    def _new_fit(self, **members: Any) -> Fit:
        return Fit(**members)
