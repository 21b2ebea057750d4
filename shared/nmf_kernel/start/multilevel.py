"""The default start: the partition with the shortest description, or the best one of k parts."""

import numpy as np

from nmf_kernel.problem import Problem, Start
from nmf_kernel.start.counts import dispersions, tempered
from nmf_kernel.start.groups import SIZE, renumbered, singletons
from nmf_kernel.start.search import Level, Search

#: Small graphs are searched several times over, until this many links have been.
_ATTEMPT_ENTRIES = 400_000
_MAX_ATTEMPTS = 12
#: Each attempt's first resolution, as a multiple of the default.
_VARIETY = np.array([1, 2, 0.7, 1.4])
_MAX_STEPS = 8


def multilevel_start(problem: Problem, rng: np.random.Generator) -> Start:
    """Return a start from the limit of the Poisson model in which each row has one entry."""
    graph = tempered(problem.graph.positive)
    parts = problem.parts if problem.k is None else np.zeros(graph.n, np.int32)
    base, units = singletons(graph, parts), None
    if problem.constraints is not None:
        from nmf_kernel.start.constrained import contracted

        units, base = contracted(base, problem.constraints, problem.workers)
    attempts = min(max(_ATTEMPT_ENTRIES // (base.entries + base.n), 1), _MAX_ATTEMPTS)
    dispersion = dispersions(graph, parts, problem.workers)
    search = Search(base, dispersion, problem, rng, attempts)
    levels = _descend(search, attempts)
    if problem.k is None:
        labels, lengths = levels[-1].labels, search.lengths(levels[-1])
        unstructured = lengths > -1e-9
        labels = np.where(
            unstructured[search.base.parts], search.base.n + search.base.parts, labels
        )
        lengths[unstructured] = 0
    else:
        from nmf_kernel.start.exact_k import partition_into

        labels, lengths = partition_into(problem.k, levels, search)
    best = lengths.reshape(attempts, -1).argmin(axis=0)
    labels = labels.reshape(attempts, -1)[best[base.parts], np.arange(base.n)]
    if problem.resolution != 1:
        from nmf_kernel.start.resolution import rescaled

        labels = rescaled(labels, problem.resolution, Search(base, dispersion, problem, rng))
    if units is not None:
        labels = labels[units]
    placed = graph.linked & (labels >= 0)
    labels[placed] = renumbered(labels[placed])[0]
    labels[~placed] = -1
    return Start.from_labels(labels)


def _descend(search: Search, attempts: int) -> list[Level]:
    """Return levels from small clusters to the shortest description that was found."""
    variety = np.resize(_VARIETY, attempts).repeat(len(search.wholes) // attempts)
    resolutions = variety * np.maximum(np.sqrt(search.wholes[:, SIZE]) / 8, 1.5)
    levels = [search.merge(search.singletons(), resolutions, share=0.1)]
    if not search.thorough:
        coarse = search.coarsen(levels[0])
        # Nodes look again if they are not in the cluster that makes up most of their community.
        sizes = (level.groups.sums[:, SIZE].take(level.labels) for level in (levels[0], coarse))
        fine = search.refine(coarse, waiting=next(sizes) < 0.9 * next(sizes))
        return [*levels, fine if fine.groups is coarse.groups else search.coarsen(fine)]
    for _ in range(_MAX_STEPS):
        coarser = search.merge(levels[-1])
        if coarser is levels[-1] and len(levels) > 1:
            break
        levels.append(search.refine(coarser))
    return levels
