"""The public functions that make many fits: comparison, tracking and stability."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Unpack, overload

import igraph as ig

from igraph_nmf.api import Weights
from igraph_nmf.host import Fit, IgraphGraph
from nmf_kernel.options import Options

if TYPE_CHECKING:
    import pandas as pd

    from nmf_kernel.analysis.compare import Methods
    from nmf_kernel.analysis.stability import Stability
    from nmf_kernel.analysis.tracking import Tracking


# The first overload spells out the shared options; the second admits a named method's own.
@overload
def compare(
    graph: ig.Graph,
    methods: "Methods" = None,
    truth: Any = None,
    *,
    peers: bool = True,
    weights: Weights = None,
    seed: Any = None,
    k: int | None = None,
    overlap: bool | str | float = ...,
    **options: Unpack[Options],
) -> "pd.DataFrame": ...
@overload
def compare(
    graph: ig.Graph, methods: "Methods", truth: Any = None, **options: Any
) -> "pd.DataFrame": ...
def compare(
    graph: ig.Graph,
    methods: "Methods" = None,
    truth: Any = None,
    *,
    peers: bool = True,
    weights: Weights = None,
    seed: Any = None,
    **options: Any,
) -> "pd.DataFrame":
    """Run our methods beside Louvain and Leiden, and return a table of their scores.

    Parameters
    ----------
    graph : igraph.Graph
    methods : names, or mapping from a row's title to the arguments of a fit, optional
        By default "auto", "snmf" and "ncnmf"; only "auto" with negative weights or features.
    truth : str, mapping from vertex to label, or list of sets, optional
        Known communities; a str names a vertex attribute. They may overlap, and only the
        vertices that they hold are scored.
    peers : bool
        Whether to run igraph's Louvain and Leiden, and graspologic's Leiden if that is installed.
    weights, seed, **options
        As in `community_nmf`, for each of `methods`. The peers take the weights and the seed.

    Returns
    -------
    pandas.DataFrame
        A row for each method: communities, overlapping nodes, modularity of the partition, EQ of
        the cover, conductance, seconds, and the agreement with `truth`. A signed graph has
        signed modularity and frustration instead, and the peers see its positive edges.

    Examples
    --------
    >>> import igraph as ig, igraph_nmf
    >>> table = igraph_nmf.compare(ig.Graph.Full(5) * 4, ["poisson"], seed=0)
    >>> table.loc[["poisson", "Louvain"], "communities"].tolist()
    [4, 4]
    """
    from igraph_nmf.peers import igraph_peers
    from nmf_kernel.analysis.compare import comparison

    # The graph is read once for each method, and an iterator would not last.
    weights = list(weights) if isinstance(weights, Iterator) else weights
    others = igraph_peers if peers else None
    return comparison(
        lambda: IgraphGraph(graph, weights), methods, truth, others, seed=seed, **options
    )


@overload
def track(
    snapshots: Iterable[ig.Graph],
    k: int | None = None,
    *,
    smoothing: float = 0.5,
    method: str = "auto",
    weights: Weights = None,
    seed: Any = None,
    **options: Unpack[Options],
) -> "Tracking[Fit]": ...
@overload
def track(
    snapshots: Iterable[ig.Graph], k: int | None = None, *, method: str, **options: Any
) -> "Tracking[Fit]": ...
def track(
    snapshots: Iterable[ig.Graph],
    k: int | None = None,
    *,
    smoothing: float = 0.5,
    method: str = "auto",
    weights: Weights = None,
    seed: Any = None,
    **options: Any,
) -> "Tracking[Fit]":
    """Follow communities through a sequence of graphs.

    Parameters
    ----------
    snapshots : iterable of igraph.Graph
        In order of time. Vertices are matched by name if they have names, and else by index.
    smoothing : float
        How much a snapshot counts at the next one, from 0 (each is fitted alone) to 1. Nothing is
        carried across a sudden change of a community.
    k, method, weights, seed, **options
        As in `community_nmf`, for every snapshot.

    Returns
    -------
    Tracking
        The `fits`, community `ids` that are stable over time, and the `events`: births, deaths,
        merges and splits.

    Examples
    --------
    >>> import igraph as ig, igraph_nmf
    >>> apart, together = ig.Graph.Full(8) * 2, ig.Graph.Full(16)
    >>> igraph_nmf.track([apart, apart, together], seed=0).events
    [Event(snapshot=2, kind='merge', before=(0, 1), after=(2,))]
    """
    from nmf_kernel.analysis import tracking

    def read(graph: ig.Graph) -> IgraphGraph:
        # A fit keeps its graph, which a generator may go on to change.
        return IgraphGraph(graph.copy() if isinstance(graph, ig.Graph) else graph, weights)

    options |= {"smoothing": smoothing}
    return tracking.track(snapshots, read, k, method=method, seed=seed, **options)


@overload
def stability(
    graph: ig.Graph,
    k: int | None = None,
    *,
    n_runs: int = 20,
    perturbation: float = 0.15,
    method: str = "auto",
    weights: Weights = None,
    seed: Any = None,
    **options: Unpack[Options],
) -> "Stability[Fit]": ...
@overload
def stability(
    graph: ig.Graph, k: int | None = None, *, method: str, **options: Any
) -> "Stability[Fit]": ...
def stability(
    graph: ig.Graph,
    k: int | None = None,
    *,
    n_runs: int = 20,
    perturbation: float = 0.15,
    method: str = "auto",
    weights: Weights = None,
    seed: Any = None,
    **options: Any,
) -> "Stability[Fit]":
    """Refit perturbed copies of a graph, to tell how far its communities can be trusted.

    Parameters
    ----------
    graph : igraph.Graph
    n_runs : int
        The number of copies. They are fitted on threads, or as `joblib.parallel_config` says.
    perturbation : float
        The share of the edges that each copy lacks.
    k, method, weights, seed, **options
        As in `community_nmf`.

    Returns
    -------
    Stability
        The consensus `partition()`, with `node_confidence` and `community_confidence`.

    Examples
    --------
    >>> import igraph as ig, igraph_nmf
    >>> result = igraph_nmf.stability(ig.Graph.Full(8) * 4, n_runs=5, seed=0)
    >>> len(result.partition()), float(result.node_confidence.min())
    (4, 1.0)
    """
    from nmf_kernel.analysis.stability import stability

    options |= {"n_runs": n_runs, "perturbation": perturbation}
    return stability(IgraphGraph(graph, weights), k, method=method, seed=seed, **options)
