"""The public functions."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack, overload

import igraph as ig

from igraph_nmf.host import Fit, IgraphGraph
from nmf_kernel.options import Options

if TYPE_CHECKING:
    import pandas as pd

    from nmf_kernel.analysis.compare import Methods
    from nmf_kernel.analysis.stability import Stability
    from nmf_kernel.analysis.tracking import Tracking

Weights: TypeAlias = str | Iterable[Any] | None


# The first overload spells out the shared options; the second admits a named method's own.
@overload
def community_nmf(
    graph: ig.Graph,
    k: int | None = None,
    *,
    method: str = "auto",
    overlap: bool | str | float = False,
    weights: Weights = None,
    seed: Any = None,
    **options: Unpack[Options],
) -> ig.VertexClustering | ig.VertexCover: ...
@overload
def community_nmf(
    graph: ig.Graph, k: int | None = None, *, method: str, **options: Any
) -> ig.VertexClustering | ig.VertexCover: ...
def community_nmf(
    graph: ig.Graph,
    k: int | None = None,
    *,
    method: str = "auto",
    overlap: bool | str | float = False,
    weights: Weights = None,
    seed: Any = None,
    **options: Any,
) -> ig.VertexClustering | ig.VertexCover:
    """Find communities by non-negative matrix factorisation.

    Parameters
    ----------
    graph : igraph.Graph
        Directed or not. Parallel edges add up, and self-loops are ignored.
    k : int, optional
        The number of communities, isolated vertices aside. By default it is chosen.
    method : str
        A name from `igraph_nmf.methods`. "auto" is "poisson", or "signed" if a weight is
        negative, or "joint" if `features` are given.
    overlap : bool, str or float
        False gives a partition, and True a cover by the method's own rule. "expected_edges",
        "likelihood", "threshold" and "links" name a rule. A float in (0, 1) keeps the
        memberships that reach that share of the vertex's strongest.
    weights : str or sequence, optional
        An edge attribute's name, or a number for each edge; an unset one is 1. As elsewhere
        in igraph, the default is unweighted, even if the edges have a "weight" attribute.
    seed : int, random number generator or None
        None draws from igraph's generator, so `random.seed` and
        `igraph.set_random_number_generator` apply.
    **options
        The shared ones of `nmf_kernel.options.Options`, and the method's own. Vertices are
        given by index or by name. `features` and `known` may be names of vertex attributes.

    Returns
    -------
    VertexClustering, or VertexCover with `overlap`
        Community 0 is the largest, and an isolated vertex is a singleton.

    See Also
    --------
    igraph_nmf.fit : The same fit, with its factors, memberships and roles.

    Examples
    --------
    >>> import igraph as ig, igraph_nmf
    >>> g = ig.Graph.Full(5) + ig.Graph.Full(4) + [(4, 5)]
    >>> g.community_nmf(seed=0).membership
    [0, 0, 0, 0, 0, 1, 1, 1, 1]
    """
    host = IgraphGraph(graph, weights)
    return host.communities(k, method=method, overlap=overlap, seed=seed, **options)


@overload
def fit(
    graph: ig.Graph,
    k: int | None = None,
    *,
    method: str = "auto",
    weights: Weights = None,
    seed: Any = None,
    **options: Unpack[Options],
) -> Fit: ...
@overload
def fit(graph: ig.Graph, k: int | None = None, *, method: str, **options: Any) -> Fit: ...
def fit(
    graph: ig.Graph,
    k: int | None = None,
    *,
    method: str = "auto",
    weights: Weights = None,
    seed: Any = None,
    **options: Any,
) -> Fit:
    """Factorise a graph, and return the factors with all that is read from them.

    The arguments are those of `community_nmf`, but for `overlap`: call `Fit.cover`.

    Examples
    --------
    >>> import igraph as ig, igraph_nmf
    >>> fit = igraph_nmf.fit(ig.Graph.Famous("Zachary"), 2, seed=0)
    >>> fit.membership.shape, len(fit.partition())
    ((34, 2), 2)
    """
    return IgraphGraph(graph, weights).fit(k, method=method, seed=seed, **options)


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

    return tracking.track(
        snapshots, read, k, smoothing=smoothing, method=method, seed=seed, **options
    )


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
