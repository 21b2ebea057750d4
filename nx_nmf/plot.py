"""Pictures of a fit, on Matplotlib: those of `nmf_kernel.plot`, and `draw` for NetworkX graphs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import networkx as nx

from nmf_kernel import Fit
from nx_nmf.host import NetworkXGraph

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from nmf_kernel.plot import adjacency, colors, flow, membership, objective

__all__ = ["adjacency", "colors", "draw", "flow", "membership", "objective"]


def __getattr__(name: str) -> Any:
    """Load Matplotlib, which is optional, only when a picture is asked for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("nmf_kernel.plot"), name)


def __dir__() -> list[str]:
    return __all__


def draw(
    G: nx.Graph,
    fit: Fit,
    ax: "Axes | None" = None,
    *,
    pos: Any = None,
    labels: Any = None,
    overlap: bool | str | float = True,
    legend: bool = True,
) -> "Axes":
    """Draw a graph by community, with each overlapping node as a pie of its memberships.

    Parameters
    ----------
    G : NetworkX graph
        The graph that was fitted, or a part of it. Direction and self-loops are not shown.
    fit : Fit
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    pos : mapping from node to (x, y), optional
        By default, the members of a community lie together.
    labels : bool, nodes, mapping from node to text, or str, optional
        Which nodes to name; a str is a node attribute that holds the texts. By default, the
        leading nodes of a small graph.
    overlap : bool, str or float
        The rule that decides which nodes are pies, as in `nmf_communities`.
    legend : bool
        Whether to list and number the communities.

    Examples
    --------
    >>> import networkx as nx, nx_nmf
    >>> from matplotlib.figure import Figure
    >>> G = nx.ring_of_cliques(2, 5)
    >>> ax = nx_nmf.draw(G, nx_nmf.fit(G, seed=0), Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['0 (5)', '1 (5)']
    """
    from nmf_kernel.plot import network

    host = NetworkXGraph(G, None)
    return network.draw(host, fit, ax, pos=pos, labels=labels, overlap=overlap, legend=legend)
