"""The default start: the partition with the shortest description, or the best one of k parts."""

import numpy as np

from nmf_kernel.problem import Problem, Start
from nmf_kernel.start.counts import dispersions, tempered
from nmf_kernel.start.descent import descend
from nmf_kernel.start.groups import renumbered, singletons
from nmf_kernel.start.search import Search

#: Small graphs are searched several times over, until this many links have been.
_ATTEMPT_ENTRIES = 120_000
_MAX_ATTEMPTS = 12
#: No merge pays for a link this faint, and on a large graph nearly all links are.
_FAINT = 0.02


def multilevel_start(problem: Problem, rng: np.random.Generator) -> Start:
    """Return a start from the limit of the Poisson model in which each row has one entry."""
    graph = tempered(problem.graph.positive)
    parts = problem.parts
    base, units = singletons(graph, parts), None
    if problem.constraints is not None:
        from nmf_kernel.start.constrained import contracted

        units, base = contracted(base, problem.constraints, problem.workers)
    attempts = min(max(_ATTEMPT_ENTRIES // (base.entries + base.n), 1), _MAX_ATTEMPTS)
    dispersion = dispersions(graph, parts, problem.workers)
    if problem.k is not None:
        # Parts compete for the communities, so their evidence needs one unit.
        dispersion[:] = dispersions(graph, np.zeros_like(parts), problem.workers)
    faint = _FAINT if problem.k is None else 0.0
    search = Search(base, dispersion, problem, rng, attempts, faint)
    levels = descend(search)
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
