"""The default start: the partition with the shortest description, or the best one of k parts."""

import numpy as np

from nmf_kernel.arrays import Floats, Ints
from nmf_kernel.problem import Problem, Start
from nmf_kernel.start.counts import dispersions, tempered
from nmf_kernel.start.groups import SIZE, Groups, copies, renumbered, singletons
from nmf_kernel.start.ladder import Ladder

#: Small graphs are searched several times, until this many links have been.
_ATTEMPT_ENTRIES = 200_000
_MAX_ATTEMPTS = 16


def multilevel_start(problem: Problem, rng: np.random.Generator) -> Start:
    """Return a start from the hard-row limit of the Poisson model."""
    graph = tempered(problem.graph.positive)
    parts = problem.parts if problem.k is None else np.zeros(graph.n, np.int32)
    base, units = singletons(graph, parts), None
    if problem.constraints is not None:
        from nmf_kernel.start.constrained import contracted

        units, base = contracted(base, problem.constraints, problem.workers)
    dispersion = dispersions(graph, parts)
    if problem.k is None:
        labels = _shortest_description(base, dispersion, problem, rng)
    else:
        from nmf_kernel.start.exact_k import partition_into

        labels = partition_into(problem.k, Ladder(base, dispersion, problem, rng))
    if units is not None:
        labels = labels[units]
    placed = graph.linked & (labels >= 0)
    labels[placed] = renumbered(labels[placed])[0]
    labels[~placed] = -1
    return Start.from_labels(labels)


def _shortest_description(
    base: Groups, dispersion: Floats, problem: Problem, rng: np.random.Generator
) -> Ints:
    attempts = int(np.clip(_ATTEMPT_ENTRIES // (base.entries + base.n), 1, _MAX_ATTEMPTS))
    ladder = Ladder(copies(base, attempts), np.tile(dispersion, attempts), problem, rng)
    parts = ladder.base.parts
    shortest = np.zeros(len(ladder.wholes))
    labels = parts + ladder.base.n
    for level in ladder.levels(ladder.finest):
        counts = np.bincount(level.groups.parts)
        better = (level.lengths < shortest - 1e-9) & (2 * counts <= ladder.wholes[:, SIZE])
        if better.any():
            shortest[better] = level.lengths[better]
            np.copyto(labels, level.labels, where=better[parts])
    best = shortest.reshape(attempts, -1).argmin(axis=0)
    return labels.reshape(attempts, -1)[best[base.parts], np.arange(base.n)]
