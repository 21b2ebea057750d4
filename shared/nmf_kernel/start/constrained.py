"""Starts that honour prior knowledge."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nmf_kernel.arrays import Ints, one_hot
from nmf_kernel.graph.constraints import Constraints
from nmf_kernel.problem import Problem, Start
from nmf_kernel.runtime.workers import Workers
from nmf_kernel.start.colouring import colour
from nmf_kernel.start.groups import ANCHORS, Groups, links_matrix, merged, renumbered, with_links


def tied_components(components: Ints, constraints: Constraints) -> Ints:
    """Return `components` with those merged that share a must-link group."""
    bound = np.flatnonzero(constraints.groups >= 0)
    count = int(components.max()) + 1
    size = count + int(constraints.groups.max()) + 1
    ends = components[bound], count + constraints.groups[bound]
    ties = sparse.csr_array((np.ones(len(bound)), ends), shape=(size, size))
    return renumbered(connected_components(ties, directed=False)[1][components])[0]


def contracted(nodes: Groups, constraints: Constraints, workers: Workers) -> tuple[Ints, Groups]:
    """Return each node's unit, and the graph of units: must-link groups and free nodes.

    Cannot-links become links of weight -inf, which stay so in any sum and repel any move.
    """
    free = constraints.groups < 0
    first_free = int(constraints.groups.max()) + 1
    units = np.where(free, first_free + np.cumsum(free) - 1, constraints.groups).astype(np.int32)
    count = int(units.max()) + 1
    groups = merged(nodes, units, count, workers)
    groups.sums[units[constraints.known >= 0], ANCHORS] = 1
    if not len(constraints.cannot):
        return units, groups
    repulsions = _conflicts(units[constraints.cannot], count) * -np.inf
    return units, with_links(groups, links_matrix(groups) + repulsions)


def pinned_to_constraints(start: Start, problem: Problem) -> Start:
    """Return `start` with each constrained node pinned to a column that violates nothing.

    A must-link group keeps the column that holds most of it, unless a conflict moves it. Groups
    without any edge stay out, like other isolated nodes.
    """
    graph, constraints = problem.graph, problem.constraints
    assert constraints is not None
    count = int(constraints.groups.max()) + 1
    members = one_hot(constraints.groups, count).T.tocsr()
    active = members @ graph.linked > 0
    units = np.count_nonzero(active) + np.count_nonzero(graph.linked & (constraints.groups < 0))
    if problem.k is not None and units < problem.k:
        raise ValueError(
            f"The must-links leave only {units} groups of nodes, fewer than k={problem.k}. Lower k."
        )
    anchored = members @ (constraints.known >= 0) > 0
    labelled = one_hot(start.labels, start.k)
    # A group's own column comes first; if that is barred, the one that its edges lead to.
    votes = members @ (labelled * (1 + graph.positive.degrees.sum()))
    votes += members @ graph.positive.adjacency @ labelled
    conflicts = _conflicts(constraints.groups[constraints.cannot], count)
    columns = np.full(count + 1, -1, np.int32)
    kept = np.flatnonzero(active)
    columns[kept] = colour(votes[kept], conflicts[kept][:, kept], anchored[kept], problem.k)
    pinned = columns[constraints.groups]
    k = max(start.k, int(pinned.max()) + 1)
    membership = sparse.csr_array(sparse.csr_array(start.membership) * (pinned < 0)[:, None])
    membership.resize(graph.n, k)
    earlier = -1 if start.pinned is None else start.pinned
    return Start(membership + one_hot(pinned, k), pinned=np.where(pinned >= 0, pinned, earlier))


def _conflicts(pairs: Ints, count: int) -> sparse.csr_array:
    conflicts = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return conflicts + conflicts.T
