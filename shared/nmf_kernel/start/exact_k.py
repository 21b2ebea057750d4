"""Reaching a given number of communities, by merging those of a finer level."""

import math

import numpy as np

from nmf_kernel.arrays import Floats, Ints
from nmf_kernel.runtime.compiled import compiled, inlined
from nmf_kernel.start.groups import ANCHORS, INSIDE, SQUARES, VOLUME, Groups, merged, renumbered
from nmf_kernel.start.ladder import THOROUGH_ENTRIES, Ladder
from nmf_kernel.start.levels import densities, implied_resolution

#: The partner of a group that gives up its community.
_NOWHERE = -1


def partition_into(k: int, ladder: Ladder) -> Ints:
    """Return labels for `k` communities, with -1 for the components that get none of them.

    The base is a single part, so that components compete for the communities.
    """
    finest, k = ladder.finest, min(k, _count(ladder.base))
    while True:
        levels = [level for level in ladder.levels(finest) if _count(level.groups) >= k]
        if levels:
            break
        finest *= 8
    levels = list({level.groups.n: level for level in levels}.values())
    levels.sort(key=lambda level: level.lengths[0])
    tried = levels if ladder.base.entries <= THOROUGH_ENTRIES else levels[:1]
    candidates = [_merge_down(k, level.labels, level.groups, ladder) for level in tried]
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _count(groups: Groups) -> int:
    return int(np.count_nonzero(groups.sums[:, VOLUME]))


def _merge_down(k: int, labels: Ints, groups: Groups, ladder: Ladder) -> tuple[float, Ints]:
    """Make the cheapest merges until `k` communities are left, and return their length too."""
    active = groups.sums[:, VOLUME] > 0
    changed = False
    while (surplus := int(np.count_nonzero(active)) - k) > 0:
        partners, losses = np.empty(groups.n, np.int32), np.empty(groups.n)
        _find_partners(
            groups, active, ladder.wholes[0], densities(groups.sums)[1], k, partners, losses
        )
        unions = np.arange(groups.n, dtype=np.int32)
        order = np.argsort(losses, kind="stable")[: max(surplus // 3, 1)]
        _unite(order, partners, unions, active, np.zeros(groups.n, np.bool_))
        unions, count = renumbered(unions)
        active = np.bincount(unions, active) > 0
        labels, groups = unions.take(labels), merged(groups, unions, count, ladder.workers)
        changed = True
    for _ in range(2 * changed):
        labels, groups = ladder.refine(
            labels, groups, implied_resolution(groups.sums), keep_all=True
        )
    return ladder.lengths(groups)[0], np.where(active[labels], labels, -1)


@inlined
def _evidence(inside: float, volume: float, squares: float, rate: float) -> float:
    """The log-likelihood that a community gains over the background's `rate`."""
    expected = max(rate * (volume * volume - squares), 1e-300)
    if inside <= expected:
        return 0.0
    return inside * math.log(inside / expected) - inside + expected


@compiled
def _find_partners(
    groups: Groups,
    active: Ints,
    whole: Floats,
    background: float,
    k: int,
    partners: Ints,
    losses: Floats,
) -> None:
    """Find for each group the neighbour with which it merges at the least loss."""
    links, sums = groups.links, groups.sums
    rate = background * whole[VOLUME] / 2 / (whole[VOLUME] ** 2 - whole[SQUARES])
    for group in range(len(partners)):
        partners[group], losses[group] = _NOWHERE, np.inf
        if not active[group]:
            continue
        inside, volume, squares = sums[group, INSIDE], sums[group, VOLUME], sums[group, SQUARES]
        alone = _evidence(inside, volume, squares, rate)
        for entry in range(links.starts[group], links.ends[group]):
            other, weight = links.others[entry], links.weights[entry]
            if weight < 0 or not active[other] or (sums[group, ANCHORS] and sums[other, ANCHORS]):
                continue
            loss = alone + _evidence(
                sums[other, INSIDE], sums[other, VOLUME], sums[other, SQUARES], rate
            )
            loss -= _evidence(
                inside + sums[other, INSIDE] + weight,
                volume + sums[other, VOLUME],
                squares + sums[other, SQUARES],
                rate,
            )
            if loss < losses[group]:
                partners[group], losses[group] = other, loss
        if partners[group] == _NOWHERE:
            # It will be filed under an unrelated community: the loss of mixing with a typical one.
            typical = whole[VOLUME] / k
            mixing = volume * math.log1p(typical / volume) + typical * math.log1p(volume / typical)
            losses[group] = mixing / 2


@compiled
def _unite(order: Ints, partners: Ints, unions: Ints, active: Ints, taken: Ints) -> None:
    for group in order:
        partner = partners[group]
        if partner == _NOWHERE:
            active[group] = False
        elif not taken[group] and unions[partner] == partner:
            unions[group] = partner
            taken[group] = taken[partner] = True
