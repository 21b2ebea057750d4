"""The part of the attributes that the links confirm.

A combination of attributes says something about communities only if linked nodes agree on it.
The combinations with the most agreement solve a small eigenproblem (the maximum autocorrelation
factors of Switzer and Green, 1984). The same problem on shuffled nodes shows what chance gives.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Floats, Matrix, divide, entry_rows
from nmf_kernel.attributes.scaling import moments, standardised
from nmf_kernel.graph.checked import Graph
from nmf_kernel.graph.features import Features
from nmf_kernel.runtime.memory import require_memory
from nmf_kernel.runtime.products import Operand, cross_product, tall_product
from nmf_kernel.runtime.workers import Workers

#: Attributes are reduced to this many components, and to one for every few nodes.
MAX_RANK, _NODES_PER_RANK = 64, 6
_POWER_STEPS = 4
#: Standard deviations by which agreement has to exceed chance.
_SIGNIFICANT = 4.0
#: Shuffles are drawn until they have visited this many links, within the two bounds.
_SHUFFLE_ENTRIES, _FEWEST_SHUFFLES, _MOST_SHUFFLES = 1_000_000, 6, 20
#: Single attributes are tested on as many edges as hold about this many values.
_SAMPLED_VALUES = 4_000_000


@dataclass(frozen=True, eq=False)
class Embedded(Features):
    """Attributes, with the directions in them that links confirm.

    Attributes
    ----------
    coordinates : (n, r) array
        Each direction has mean 0 and variance 1 over the nodes with an edge.
    relevance : (r,) array
        The share of each direction's variance that lies between communities, in (0, 1].
    assortativity : float
        The agreement that a direction of relevance 1 has.
    """

    coordinates: Floats
    relevance: Floats
    assortativity: float


def confirmed_directions(
    graph: Graph, matrix: Matrix, rng: np.random.Generator, workers: Workers
) -> tuple[Floats, Floats]:
    """Return coordinates on which linked nodes agree beyond chance, and by how much; maybe none."""
    columns = standardised(matrix)[0]
    linked = np.flatnonzero(graph.linked)
    rank = min(MAX_RANK, max(len(linked) // _NODES_PER_RANK, 2), columns.shape[0])
    if not rank:
        return np.empty((graph.n, 0)), np.empty(0)
    require_memory(6 * 8.0 * graph.n * rank, f"Attributes of {graph.n:,} nodes", "Pass fewer.")
    if rank == columns.shape[0]:
        basis = columns.T.toarray(order="C")
    else:
        basis = _components(columns * _emphasis(graph, columns, rng)[:, None], rank, rng, workers)

    agreement, directions = _agreements(graph, basis, workers)
    shuffles = np.clip(_SHUFFLE_ENTRIES // graph.adjacency.nnz, _FEWEST_SHUFFLES, _MOST_SHUFFLES)
    order, by_chance = np.arange(graph.n), np.empty(shuffles)
    for shuffle in range(shuffles):
        order[linked] = rng.permutation(linked)
        by_chance[shuffle] = _agreements(graph, basis[order], workers)[0].max(initial=-1)
    # Rounding is no evidence where every order of the nodes is alike, as in a complete graph.
    kept = agreement > max(by_chance.mean() + _SIGNIFICANT * by_chance.std(ddof=1), 0) + 1e-6
    coordinates = tall_product(basis, directions[:, kept], workers)
    coordinates -= coordinates[linked].mean(axis=0)
    coordinates /= coordinates[linked].std(axis=0)
    # Choosing the best of many directions adds chance agreement, roughly in quadrature.
    return coordinates, np.sqrt(agreement[kept] ** 2 - max(by_chance.mean(), 0) ** 2)


def _agreements(graph: Graph, basis: Floats, workers: Workers) -> tuple[Floats, Floats]:
    """Return the stationary correlations between an edge's ends, and their directions."""
    shares = graph.degrees / graph.degrees.sum()
    centred = basis - shares @ basis
    variances, axes = np.linalg.eigh(cross_product(centred, centred * shares[:, None], workers))
    varying = variances > 1e-10 * np.vdot(basis, basis) / basis.size
    whitening = axes[:, varying] / np.sqrt(variances[varying])
    across = cross_product(centred, Operand(graph.adjacency).times(centred, workers), workers)
    agreement, rotation = np.linalg.eigh(whitening.T @ across @ whitening / graph.degrees.sum())
    return agreement, whitening @ rotation


def _emphasis(graph: Graph, columns: sparse.csr_array, rng: np.random.Generator) -> Floats:
    """Weigh the attributes before they are reduced, so that the telling ones are not lost.

    Rare ones get the variance that idf weights would give them. Those that links do not confirm
    one by one get, all together, no more variance than those that they do.
    """
    frequency = np.minimum(np.diff(columns.indptr) / graph.n, np.exp(-2))
    variances = frequency * np.log(frequency) ** 2
    confirmed = _edge_scores(graph, columns, rng) > _SIGNIFICANT
    if confirmed.any() and not confirmed.all():
        variances[~confirmed] *= min(variances[confirmed].sum() / variances[~confirmed].sum(), 1)
    return np.sqrt(variances)


def _edge_scores(graph: Graph, columns: sparse.csr_array, rng: np.random.Generator) -> Floats:
    """Return each attribute's covariance across edges, in standard errors."""
    adjacency, by_node = graph.adjacency, columns.T.tocsr()
    tails = entry_rows(adjacency)
    edges = np.flatnonzero(tails < adjacency.indices)
    values = int(np.diff(by_node.indptr)[tails].sum())
    if values > _SAMPLED_VALUES:
        edges = rng.choice(edges, len(edges) * _SAMPLED_VALUES // values + 1, replace=False)
    tails, heads, weights = tails[edges], adjacency.indices[edges], adjacency.data[edges]
    ends = np.bincount(tails, weights, graph.n) + np.bincount(heads, weights, graph.n)
    means, variances = moments(columns, ends / ends.sum())
    products = by_node[tails] * by_node[heads]
    # The observed spread keeps one lucky edge between a rare attribute's carriers from counting.
    spreads = np.maximum(weights**2 @ products.power(2), variances**2 * (weights @ weights))
    return divide(weights @ products - weights.sum() * means**2, np.sqrt(spreads))


def _components(
    columns: sparse.csr_array, rank: int, rng: np.random.Generator, workers: Workers
) -> Floats:
    """Return the nodes' scores on about the first principal components, by subspace iteration."""
    by_attribute, by_node = Operand(columns.tocsr()), Operand(columns.T.tocsr())
    loadings = rng.standard_normal((columns.shape[0], rank))
    for step in range(_POWER_STEPS + 1):
        scores = by_node.times(loadings, workers)
        scores -= scores.mean(axis=0)
        if step < _POWER_STEPS:
            loadings = np.ascontiguousarray(np.linalg.qr(by_attribute.times(scores, workers))[0])
    return scores
