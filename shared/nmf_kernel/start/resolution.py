"""Levels finer or coarser than the automatic one."""

from dataclasses import replace

import numpy as np

from nmf_kernel.arrays import Ints, entry_rows
from nmf_kernel.graph.checked import Graph
from nmf_kernel.problem import Start
from nmf_kernel.start.groups import links_matrix, with_links
from nmf_kernel.start.levels import implied_resolutions
from nmf_kernel.start.search import Level, Search


def with_cores_pinned(start: Start, graph: Graph) -> Start:
    """Pin the half of each community with the most of its weight inside.

    Left to itself, a solver would merge a level finer than the evidence back to the automatic one.
    """
    labels, adjacency = start.labels, graph.positive.adjacency
    rows = entry_rows(adjacency)
    inside = np.bincount(
        rows, adjacency.data * (labels[rows] == labels[adjacency.indices]), graph.n
    )
    order = np.lexsort((-inside / np.maximum(graph.positive.degrees, 1e-300), labels))
    ranks = np.arange(graph.n) - np.searchsorted(labels[order], labels[order])
    core = order[2 * ranks < np.bincount(labels + 1)[labels[order] + 1]]
    pinned = np.full(graph.n, -1, np.int32)
    pinned[core] = labels[core]
    return replace(start, pinned=pinned)


def rescaled(labels: Ints, factor: float, search: Search) -> Ints:
    """Return the partition at `factor` times the resolution that `labels` imply.

    A finer level only splits communities and a coarser one only merges them, so levels nest.
    """
    level = search.level(labels)
    resolutions = factor * implied_resolutions(level.groups)
    if factor < 1:
        return search.coarsen(level, resolutions).labels
    matrix = links_matrix(search.base)
    matrix.data[labels[entry_rows(matrix)] != labels[matrix.indices]] = -np.inf
    fenced = Level(search.singletons().labels, with_links(search.base, matrix))
    return search.coarsen(fenced, resolutions).labels
