"""From single nodes to the shortest description."""

import numpy as np

from nmf_kernel.arrays import Bools, Floats, Ints
from nmf_kernel.start.groups import SIZE, VOLUME, links_matrix, with_links
from nmf_kernel.start.search import Level, Search

#: Each attempt's first resolution, as a multiple of the default.
_VARIETY = np.array([1, 2, 0.7, 1.4])
_MAX_STEPS = 8
#: A community is in doubt if it has this many nodes, and its largest cluster at most this share.
_DOUBTFUL_SIZE, _DOUBTFUL_SHARE = 100, 0.05
#: Doubts about a smaller share of a part's volume are let pass.
_LEAST_DOUBT = 0.05
_LADDER_STEP = 2.5


def descend(search: Search) -> list[Level]:
    """Return levels from small clusters to the shortest description that was found."""
    levels = _polished(search, _clusters(search))
    doubtful = _doubtful(levels[0], levels[-1], search)
    if doubtful.any():
        labels = levels[-1].names()
        members = np.flatnonzero(doubtful).astype(np.int32)
        labels[members] = members[_ladder(_among(members, search))]
        rung = search.level(labels)
        found, rival = levels[-1], _polished(search, rung)[-1]
        better = (search.lengths(rival) < search.lengths(found))[search.base.parts]
        if better.any():
            found = search.level(np.where(better, rival.names(), found.names()))
        levels += rung, found
    return levels


def _first_resolutions(search: Search) -> Floats:
    """Return resolutions at which modularity leaves the smallest real communities apart."""
    variety = _VARIETY[search.attempts % len(_VARIETY)]
    return variety * np.maximum(np.sqrt(search.wholes[:, SIZE]) / 8, 1.5)


def _clusters(search: Search) -> Level:
    return search.merge(search.singletons(), _first_resolutions(search), share=0.1)


def _polished(search: Search, first: Level) -> list[Level]:
    """Return `first` and the levels that merging and moving by description length lead to."""
    if not search.thorough:
        coarse = search.coarsen(first)
        # Nodes look again if they are not in the group that makes up most of their community.
        before, after = (level.groups.sums[:, SIZE].take(level.labels) for level in (first, coarse))
        fine = search.refine(coarse, waiting=before < 0.9 * after)
        return [first, fine if fine.groups is coarse.groups else search.coarsen(fine)]
    levels = [first]
    for _ in range(_MAX_STEPS):
        coarser = search.merge(levels[-1])
        if coarser is levels[-1] and len(levels) > 1:
            break
        levels.append(search.refine(coarser))
    return levels


def _doubtful(clusters: Level, found: Level, search: Search) -> Bools:
    """Return which of the base's groups are in communities that grew from very small clusters.

    In a large sparse community the first clusters are mere twigs. Merging them by description
    length is then a runaway, in which the first group to grow swallows its neighbours.
    """
    sums, parts = found.groups.sums, found.groups.parts
    doubtful = sums[:, SIZE] >= _DOUBTFUL_SIZE
    if doubtful.any():
        largest = np.zeros(found.groups.n)
        np.maximum.at(largest, found.labels, clusters.groups.sums[:, SIZE].take(clusters.labels))
        doubtful &= largest <= _DOUBTFUL_SHARE * sums[:, SIZE]
    # Where nothing was found that pays, all is in doubt.
    doubtful |= ((search.lengths(found) >= 0) & (search.wholes[:, SIZE] >= _DOUBTFUL_SIZE))[parts]
    enough = (
        np.bincount(parts, sums[:, VOLUME] * doubtful) > _LEAST_DOUBT * search.wholes[:, VOLUME]
    )
    return (doubtful & enough[parts]).take(found.labels)


def _among(members: Ints, search: Search) -> Search:
    """Return the search within some of the base's groups."""
    base = search.base
    if len(members) == base.n:
        return search
    base = with_links(base, links_matrix(base)[members][:, members])
    return search.within(base._replace(sums=base.sums[members], parts=base.parts[members]))


def _ladder(search: Search) -> Ints:
    """Return each part's best level as the resolution falls, which lets communities grow evenly."""
    resolutions, level = _first_resolutions(search), _clusters(search)
    labels, shortest = level.names(), search.lengths(level)
    going = np.ones(len(shortest), np.bool_)
    while going.any():
        resolutions = np.maximum(resolutions / _LADDER_STEP, 1)
        # At the bottom, any two groups with more than the usual weight between them may merge.
        merging = np.where(resolutions > 1, resolutions, search.backgrounds(level))
        level = search.refine(search.merge(level, merging), resolutions, share=search.slack / 4)
        lengths = search.lengths(level)
        better = lengths < shortest
        np.copyto(labels, level.names(), where=better[search.base.parts])
        # A few large communities may take several rounds at the last resolution to emerge.
        going &= (resolutions > 1) | (lengths < shortest - 0.02 * np.abs(shortest))
        going &= better | (shortest >= 0)
        shortest = np.minimum(shortest, lengths)
    return labels
