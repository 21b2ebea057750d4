"""Recognising a graph of near neighbours, which has local structure on every scale.

The shortest description tiles such a graph with patches, wherever their borders happen to fall. Its
clusters are the regions between bottlenecks, which modularity finds.
"""

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Ints, divide, entry_rows, refilled, sums_by
from nmf_kernel.graph.checked import Graph
from nmf_kernel.start.groups import INSIDE, VOLUME
from nmf_kernel.start.search import EVEN_DEGREES, Search

#: Edges are sampled until their first ends have about this many neighbours.
_SAMPLED_ENTRIES, _FEWEST_SAMPLED = 40_000, 50
#: If degrees vary, at most this share of the nodes has under half of the mean.
_FEW = 0.01
#: An edge between patches is in this share of the triangles that an edge inside is in.
_LEAST_CONTINUITY = 1 / 3
#: Its busier end has about the same degree, whereas a node in two communities has more.
_MOST_LIFT = 1.1
#: That is not asked from this continuity on, nor if most edges cross borders: hubs then do too.
_SEAMLESS = 0.8
#: Most patches have this many times the triangles that a uniform block would.
_LEAST_EXCESS = 1.08
#: The regions have at most this share of the weight between the patches left between them.
_MOST_BORDERS = 0.7


def tiles_a_continuum(graph: Graph, labels: Ints, rng: np.random.Generator) -> bool:
    """Return whether degrees are even, borders nothing special, and the communities no blocks."""
    adjacency, degrees = graph.adjacency, np.diff(graph.adjacency.indptr)
    if not adjacency.nnz or not _even(degrees[graph.linked]):
        return False
    # The end of a random edge is likely to be a hub, if there is one.
    count = min(
        int(_SAMPLED_ENTRIES * adjacency.nnz / np.square(degrees, dtype=float).sum()), adjacency.nnz
    )
    if count < _FEWEST_SAMPLED:
        return False
    entries = rng.choice(adjacency.nnz, count, replace=False)
    tails = np.searchsorted(adjacency.indptr, entries, side="right") - 1
    heads, homes = adjacency.indices[entries], labels[tails]
    inner = homes == labels[heads]
    first, second = _neighbours(graph, tails), _neighbours(graph, heads)
    common = first * second
    triangles = np.diff(common.indptr)
    if triangles[inner].sum() <= inner.sum() or not triangles[~inner].any():
        return False

    def at_home(rows: sparse.csr_array) -> Ints:
        items = entry_rows(rows)
        return np.bincount(items[labels.take(rows.indices) == homes.take(items)], minlength=count)

    busier = np.maximum(degrees[tails], degrees[heads])
    at_borders, elsewhere = (
        np.average(busier, weights=triangles * side) for side in (~inner, inner)
    )
    others = np.maximum(np.bincount(labels)[homes] - 2, 1)
    in_a_block = (at_home(first) - 1) * (at_home(second) - 1) / others
    excess = divide(sums_by(homes, at_home(common) * inner), sums_by(homes, in_a_block * inner))
    continuity = triangles[~inner].mean() / triangles[inner].mean()
    seamless = continuity > _SEAMLESS or inner.mean() < 1 / 2
    return bool(
        continuity > _LEAST_CONTINUITY
        and (seamless or at_borders < _MOST_LIFT * elsewhere)
        and np.median(excess[homes[inner]]) > _LEAST_EXCESS
    )


def _even(degrees: Ints) -> bool:
    """In many dimensions there are hubs, but each node still has its own nearest neighbours."""
    mean = degrees.mean()
    return bool(degrees.var() <= EVEN_DEGREES * mean**2 or (degrees < mean / 2).mean() <= _FEW)


def _neighbours(graph: Graph, nodes: Ints) -> sparse.csr_array:
    rows = graph.adjacency[nodes]
    return refilled(rows, np.ones(rows.nnz))


def regions(labels: Ints, search: Search, volume: float) -> Ints:
    """Return `labels` merged while that raises the modularity of a graph of `volume`, or unchanged.

    Without bottlenecks, as among communities that overlap at random, merging removes few borders.
    """
    volumes, patches = search.wholes[:, VOLUME], search.of_nodes(labels)
    resolutions = volumes / volume
    level = search.refine(search.coarsen(patches, resolutions), resolutions)
    level = search.coarsen(level, resolutions)
    before, after = (volumes.sum() - 2 * x.groups.sums[:, INSIDE].sum() for x in (patches, level))
    return search.best(level.labels) if after < _MOST_BORDERS * before else labels
