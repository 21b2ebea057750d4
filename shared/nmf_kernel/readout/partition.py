"""From fitted strengths to a partition."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Ints, Matrix, one_hot, strongest
from nmf_kernel.graph.checked import Graph
from nmf_kernel.problem import Solution


def spread_labels(graph: Graph, labels: Ints) -> Ints:
    """Give each node without a label that of its neighbours, as far as positive edges lead.

    A node next to labelled ones follows most of its weight, and one further out the nearest.
    """
    lost = np.flatnonzero((labels < 0) & graph.linked)
    if not len(lost) or labels.max() < 0:
        return labels
    adjacency, labels = graph.positive.adjacency, labels.copy()
    labels[lost] = strongest(adjacency[lost] @ one_hot(labels))
    beside, further = lost[labels[lost] >= 0], labels[lost] < 0
    if len(beside) and further.any():
        from scipy.sparse.csgraph import dijkstra

        nearest = dijkstra(
            adjacency[lost][:, lost],
            indices=np.flatnonzero(~further),
            unweighted=True,
            min_only=True,
            return_predecessors=True,
        )[2]
        labels[lost] = np.where(nearest >= 0, labels[lost[np.maximum(nearest, 0)]], -1)
    return labels


def file_components(graph: Graph, labels: Ints) -> Ints:
    """Put all components still without a label in the smallest community, which dilutes least."""
    lost = (labels < 0) & graph.linked
    if not lost.any():
        return labels
    sizes = np.bincount(labels[labels >= 0], minlength=1)
    smallest = np.where(sizes > 0, sizes, len(labels)).argmin()
    return np.where(lost, np.int32(smallest), labels)


def by_size(labels: Ints) -> tuple[Ints, Ints]:
    """Renumber `labels` by falling size, then by first node. Also return the old numbers."""
    nodes = np.flatnonzero(labels >= 0)
    sizes = np.bincount(labels[nodes])
    firsts = np.full(len(sizes), len(labels))
    np.minimum.at(firsts, labels[nodes], nodes)
    old = np.lexsort((firsts, -sizes))[: np.count_nonzero(sizes)]
    new = np.full(len(sizes) + 1, -1, np.int32)
    new[old] = np.arange(len(old))
    return new.take(labels), old


def with_columns(
    solution: Solution, columns: Ints, parts: tuple[Ints, Ints] | None = None
) -> Solution:
    """Return `solution` with the given `columns`, of which -1 is an empty one.

    `parts` names a part for each node and for each new column, which is emptied outside its part.
    """
    n, k = solution.strengths.shape

    def picked(matrix: Matrix, by_node: bool) -> Matrix:
        if isinstance(matrix, np.ndarray):
            result = matrix[:, columns] * (columns >= 0)
            return result * (parts[0][:, None] == parts[1]) if parts and by_node else result
        return _picked_entries(matrix, columns, parts if by_node else None)

    factors = dict(solution.factors)
    for letter, factor in factors.items():
        if letter.startswith("S") and factor.shape == (k, k):
            picker = one_hot(columns, k)
            factors[letter] = picker @ (picker @ factor.T).T
        elif factor.shape[1:] == (k,) and letter[0] in "HWB":
            factors[letter] = picked(factor, letter[0] in "HW" and factor.shape[0] == n)
    return replace(solution, factors=factors, strengths=picked(solution.strengths, True))


def _picked_entries(
    matrix: sparse.csr_array, columns: Ints, parts: tuple[Ints, Ints] | None
) -> sparse.csr_array:
    k = matrix.shape[1]
    kept = np.flatnonzero(columns >= 0).astype(np.int32)
    if parts is None:
        new = np.full(k, -1, np.int32)
        new[columns[kept]] = kept
        indices = new.take(matrix.indices)
    else:
        keys = parts[1][kept].astype(np.int64) * k + columns[kept]
        order = np.argsort(keys)
        wanted = np.repeat(parts[0].astype(np.int64) * k, np.diff(matrix.indptr)) + matrix.indices
        found = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
        indices = np.where(keys[found] == wanted, kept[found], -1)
    entries = np.where(indices >= 0, matrix.data, 0), np.maximum(indices, 0), matrix.indptr.copy()
    result = sparse.csr_array(entries, shape=(matrix.shape[0], len(columns)))
    result.eliminate_zeros()
    result.sort_indices()
    return result
