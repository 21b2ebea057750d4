"""Reaching a given number of communities, by merging those of a finer level."""

from typing import Any

import numpy as np

from nmf_kernel.arrays import Bools, Floats, Ints
from nmf_kernel.runtime.compiled import compiled
from nmf_kernel.start.groups import ANCHORS, VOLUME, Groups, merged, renumbered
from nmf_kernel.start.moves import OVERHEAD, worth
from nmf_kernel.start.search import Level, Search

#: The partner of a group that gives up its community.
_NOWHERE = -1
#: A community with less than this share of the mean volume is a scrap, such as a tiny component.
_SCRAP = 0.05


def partition_into(k: int, levels: list[Level], search: Search) -> tuple[Ints, Floats]:
    """Return labels for `k` communities in each attempt, and for each part its attempt's length.

    Components compete for the communities, and those that get none have the label -1.
    """
    attempts = search.attempts
    typical = np.bincount(attempts, search.wholes[:, VOLUME])[0] / k
    level = _coarsest_with(k, typical, levels, search)
    active = level.groups.sums[:, VOLUME] > 0
    while True:
        groups, owners = level.groups, attempts[level.groups.parts]
        surplus = np.bincount(owners, active).astype(np.intp) - k
        if surplus.max() <= 0:
            break
        partners, losses = np.empty(groups.n, np.int32), np.empty(groups.n)
        terms = search.terms(groups)
        terms[:, OVERHEAD] = 0
        _find_partners(groups, active, terms, partners, losses)
        alone = active & (partners == _NOWHERE)
        losses[alone] = _mixing(groups, typical, search)[alone]
        unions: Ints = np.arange(groups.n, dtype=np.int32)
        taken = np.zeros(groups.n, np.bool_)
        # A third of the way at a time, since each merge changes what the next ones cost.
        order, quotas = np.argsort(losses, kind="stable"), -(-surplus // 3)
        _unite(order, owners, quotas, partners, unions, active, taken)
        if taken.any():
            unions, count = renumbered(unions)
            active = np.bincount(unions, active) > 0
            level = Level(unions.take(level.labels), merged(groups, unions, count, search.workers))
            if search.thorough and surplus.max() < 4 * k:
                level = search.refine(level, keep_all=True)
    if level is not levels[-1]:
        level = search.refine(level, keep_all=True)
    lengths: Any = np.bincount(attempts, search.lengths(level))
    lengths += np.bincount(owners, _mixing(level.groups, typical, search) * ~active)
    return np.where(active[level.labels], level.labels, -1), lengths[attempts]


def _mixing(groups: Groups, typical: float, search: Search) -> Floats:
    """Return the nats lost if a group is filed under an unrelated community of `typical` volume."""
    volumes = np.maximum(groups.sums[:, VOLUME], 1e-200)
    lost = volumes * np.log1p(typical / volumes) + typical * np.log1p(volumes / typical)
    return lost / 2 / search.dispersion[groups.parts]


def _coarsest_with(k: int, typical: float, levels: list[Level], search: Search) -> Level:
    """Take for each attempt the last of `levels` that has `k` communities, scraps aside."""
    owners, labels = search.attempts[search.base.parts], search.singletons().labels
    for level in levels:
        groups, first = level.groups, level is levels[0]
        solid = groups.sums[:, VOLUME] > (0 if first else _SCRAP * typical)
        enough = np.bincount(search.attempts[groups.parts], solid) >= k
        if not first:
            # Every other attempt merges down from the small clusters, which finds other optima.
            enough[1::2] = False
        if enough.all() and level is levels[-1]:
            return level
        labels = np.where(enough[owners], level.names(), labels)
    return search.level(labels)


@compiled
def _find_partners(
    groups: Groups, active: Bools, terms: Floats, partners: Ints, losses: Floats
) -> None:
    """Find for each group the neighbour with which it merges at the least loss."""
    links, sums = groups.links, groups.sums
    for group in range(len(partners)):
        partners[group], losses[group] = _NOWHERE, np.inf
        if not active[group]:
            continue
        part = groups.parts[group]
        alone = worth(sums, group, sums, group, 0, 0.0, terms[part])
        for entry in range(links.starts[group], links.ends[group]):
            other, weight = np.intp(links.others[entry]), links.weights[entry]
            if weight < 0 or not active[other] or (sums[group, ANCHORS] and sums[other, ANCHORS]):
                continue
            loss = alone + worth(sums, other, sums, group, 0, 0.0, terms[part])
            loss -= worth(sums, other, sums, group, 1, weight, terms[part])
            if loss < losses[group]:
                partners[group], losses[group] = other, loss


@compiled
def _unite(
    order: Ints,
    owners: Ints,
    quotas: Ints,
    partners: Ints,
    unions: Ints,
    active: Bools,
    taken: Bools,
) -> None:
    """Go through each attempt's cheapest groups, and merge those whose partners are still free."""
    for group in order:
        if quotas[owners[group]] <= 0 or not active[group]:
            continue
        quotas[owners[group]] -= 1
        partner = partners[group]
        if partner == _NOWHERE:
            active[group] = False
        elif not taken[group] and not taken[partner]:
            unions[group] = partner
            taken[group] = taken[partner] = True
