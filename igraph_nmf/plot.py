"""Pictures of a fit, on Matplotlib: those of `nmf_kernel.plot`, and `draw` for igraph graphs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import igraph as ig

from igraph_nmf.host import IgraphGraph
from nmf_kernel import Fit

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
    graph: ig.Graph,
    fit: Fit,
    ax: "Axes | None" = None,
    *,
    pos: Any = None,
    labels: Any = None,
    overlap: bool | str | float = True,
    legend: bool = True,
) -> "Axes":
    """Draw a graph by community, with each overlapping vertex as a pie of its memberships.

    Parameters
    ----------
    graph : igraph.Graph
        The graph that was fitted or, if its vertices have names, a part of it. Direction and
        self-loops are not shown.
    fit : Fit
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure.
    pos : igraph.Layout, or (x, y) for each vertex, optional
        By default, the members of a community lie together.
    labels : bool, vertices, mapping from vertex to text, or str, optional
        Which vertices to name; a str is a vertex attribute that holds the texts. By default,
        the leading vertices of a small graph.
    overlap : bool, str or float
        The rule that decides which vertices are pies, as in `community_nmf`.
    legend : bool
        Whether to list and number the communities.

    Examples
    --------
    >>> import igraph as ig, igraph_nmf
    >>> from matplotlib.figure import Figure
    >>> g = ig.Graph.Full(5) + ig.Graph.Full(5) + [(4, 5)]
    >>> ax = igraph_nmf.draw(g, igraph_nmf.fit(g, seed=0), Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['0 (5)', '1 (5)']
    """
    from nmf_kernel.plot import network

    host = IgraphGraph(graph, None)
    return network.draw(host, fit, ax, pos=pos, labels=labels, overlap=overlap, legend=legend)
