"""How closely whole communities are tied to each other, which is no overlap of their nodes."""

import numpy as np

from nmf_kernel.arrays import Floats, Ints, divide, entry_rows, sums_by
from nmf_kernel.graph.checked import Graph
from nmf_kernel.runtime.workers import Workers
from nmf_kernel.start.groups import (
    INSIDE,
    VOLUME,
    links_matrix,
    merged,
    renumbered,
    singletons,
    with_rows,
)

#: A large component is judged by some of its communities: about this many entries' worth.
_SAMPLED_ENTRIES, _FEWEST_SAMPLED = 100_000, 8


def affinities(graph: Graph, labels: Ints, workers: Workers) -> Floats:
    """Return for each component what a typical node would gain by a second membership.

    The gain is in nats per unit of degree, for joining the community that the node's own is most
    closely tied to. It is about 0 if the edges between communities fall at random.
    """
    components, count = graph.components, graph.components.max() + 1
    if labels.max() < 2:
        return np.zeros(count)
    labels, k = renumbered(labels.astype(np.int32) + 1)
    homes = np.empty(k, np.intp)
    homes[labels] = components
    if (graph.linked & (homes.take(labels) != components)).any():
        # With k given, a community may span components. Each piece then counts as one.
        keys, pieces = np.unique(components * np.int64(k) + labels, return_inverse=True)
        labels, homes, k = pieces.astype(np.int32), keys // k, len(keys)
    entries = np.bincount(components, np.diff(graph.adjacency.indptr)).astype(np.intp)
    widths = np.bincount(homes, minlength=count)
    strides = np.minimum(entries // _SAMPLED_ENTRIES, widths // _FEWEST_SAMPLED) + 1
    # The ties between a component's only two communities are its background.
    sampled = (np.arange(k) % strides[homes] == 0) & (widths[homes] > 2)

    groups = merged(with_rows(singletons(graph, components), sampled[labels]), labels, k, workers)
    volumes, inside = groups.sums[:, VOLUME], groups.sums[:, INSIDE]

    def summed(values: Floats) -> Floats:
        return sums_by(homes, values * sampled, count)

    elsewhere = np.bincount(homes, volumes)[homes] - volumes
    rates = divide(summed(volumes - 2 * inside), summed(volumes * elsewhere))
    ties = links_matrix(groups)
    tails, heads, weights = entry_rows(ties), ties.indices, ties.data
    odds = np.maximum(divide(weights, rates[homes[tails]] * volumes[tails] * volumes[heads]), 1)
    gains = np.zeros(k)
    np.maximum.at(gains, tails, weights * (np.log(odds) - 1 + 1 / odds))
    return divide(summed(gains), summed(volumes))
