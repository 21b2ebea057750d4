"""The default start: the partition with the shortest description, or the best one of k parts."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Bools, Ints, entry_rows
from nmf_kernel.graph.checked import Graph
from nmf_kernel.problem import Problem, Start
from nmf_kernel.readout.partition import spread_labels
from nmf_kernel.start.counts import tempered
from nmf_kernel.start.descent import descend
from nmf_kernel.start.groups import INSIDE, SIZE, VOLUME, renumbered
from nmf_kernel.start.search import Search

#: No merge pays for a link this faint, and on a large graph nearly all links are.
_FAINT = 0.02
#: A community that sends out less of its volume than this is all but a component.
_LOOSE = 0.005
#: Fewer nodes than this are not searched again.
_LEAST_NESTED = 12


def multilevel_start(problem: Problem, rng: np.random.Generator) -> Start:
    """Return a start from the limit of the Poisson model in which each row has one entry."""
    counts = replace(problem, graph=tempered(problem.graph.positive))
    graph, k = counts.graph, problem.k
    labels = _shortest(counts, problem.parts, rng)
    if problem.resolution != 1:
        from nmf_kernel.start.resolution import rescaled

        labels = rescaled(labels, problem.resolution, Search(counts, problem.parts, rng))
    labels = _without_gaps(labels, graph)
    if k is not None and k != labels.max() + 1:
        from nmf_kernel.start.exact_k import partition_into, solid_count

        if solid_count(labels, graph, k) >= k:
            labels = _without_gaps(partition_into(labels, counts, rng), graph)
        else:
            # Communities are cut each as a graph of its own, whose background is not the whole's.
            apart = replace(counts, graph=_inside(graph, labels, graph.linked), features=None)
            finer = _without_gaps(_shortest(apart, apart.parts, rng), apart.graph)
            labels = _without_gaps(partition_into(finer, apart, rng), apart.graph)
            labels = spread_labels(graph, labels)
    return Start.from_labels(labels)


def _shortest(problem: Problem, parts: Ints, rng: np.random.Generator) -> Ints:
    """Return the labels with the shortest description, for each part on its own."""
    search = Search(problem, parts, rng, many=True, faint=_FAINT)
    level = descend(search)
    lengths, sums = search.lengths(level), level.groups.sums
    unstructured = (lengths > -1e-9) & ~search.conflicted
    lengths[unstructured] = 0
    whole = unstructured[level.groups.parts]
    communities = search.best(level.labels, lengths)
    names = np.where(whole, level.groups.n + level.groups.parts, np.arange(len(whole)))
    labels = names[communities]

    # One density between all communities misfits a graph of loosely tied regions, and merges each
    # region whole. So a region is searched again, as it would be without those few ties.
    loose = 2 * sums[:, INSIDE] > (1 - _LOOSE) * sums[:, VOLUME]
    loose &= sums[:, SIZE] >= _LEAST_NESTED
    loose &= ~whole & (sums[:, SIZE] < search.wholes[level.groups.parts, SIZE])
    if problem.constraints is not None:
        loose[communities[problem.constraints.groups >= 0]] = False
    again = loose[communities]
    if problem.features is None and again.any():
        rows = np.flatnonzero(again)
        regions = _inside(problem.graph, labels, again).restrict(rows)
        apart = replace(problem, graph=regions, constraints=None)
        nested = _shortest(apart, regions.components, rng)
        labels[rows] = np.where(regions.linked, labels.max() + 1 + nested, -1)
        labels = spread_labels(problem.graph, labels)
    return labels


def _inside(graph: Graph, labels: Ints, chosen: Bools) -> Graph:
    """Return the graph of the `chosen` nodes' edges inside their communities."""
    rows = np.flatnonzero(chosen)
    some = graph.adjacency[rows]
    tails = rows[entry_rows(some)]
    kept = labels[tails] == labels[some.indices]
    indptr = np.concatenate([[0], np.bincount(tails[kept], minlength=graph.n).cumsum()])
    entries = some.data[kept], some.indices[kept], indptr.astype(np.int32)
    return Graph(graph.nodes, sparse.csr_array(entries, shape=graph.adjacency.shape))


def _without_gaps(labels: Ints, graph: Graph) -> Ints:
    placed = graph.linked & (labels >= 0)
    numbers = np.full(graph.n, -1, np.int32)
    numbers[placed] = renumbered(labels[placed])[0] if placed.any() else 0
    return numbers
