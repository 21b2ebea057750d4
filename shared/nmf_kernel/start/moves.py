"""Moving groups between communities, one at a time.

With one entry a row, and one density inside all communities and another between them, the Poisson
likelihood rises when a group moves to the community c with the largest

    weight(group, c) - price * volume(group) * volume(c)

where the price is a resolution divided by the volume of the graph.
"""

from typing import NamedTuple

import numpy as np

from nmf_kernel.arrays import Bools, Floats, Ints
from nmf_kernel.runtime.compiled import compiled, inlined, prefetch
from nmf_kernel.runtime.rounds import Rounds
from nmf_kernel.runtime.workers import Workers
from nmf_kernel.start.groups import ANCHORS, VOLUME, Groups

#: A sweep over fewer links than this is quicker on one thread than in rounds.
_ROUND_WORK = 400_000
_MAX_SWEEPS = 24
#: A sweep that moves a smaller share of the groups is the last.
_SETTLED_SHARE = 1e-3


class _State(NamedTuple):
    labels: Ints
    waiting: Bools
    volumes: Floats
    #: For each community, its groups and the known labels among them.
    members: Ints
    anchors: Ints
    prices: Floats
    #: The members that a community must keep.
    least: int


def move_groups(
    groups: Groups,
    labels: Ints,
    prices: Floats,
    rng: np.random.Generator,
    workers: Workers,
    *,
    keep_all: bool = False,
) -> int:
    """Improve `labels` in place, at each part's price, and return the number of moves.

    No move joins a cannot-link or two known labels, nor with `keep_all` empties a community.
    """
    n, k = groups.n, int(labels.max()) + 1
    tallies = np.zeros(k), np.zeros(k, np.int32), np.zeros(k, np.int32)
    state = _State(labels.view(np.uint32), np.ones(n, np.bool_), *tallies, prices, int(keep_all))
    _tally(groups, state)
    threads = workers.threads_for(groups.entries)
    scratch = np.zeros((threads, k + 8)), np.empty((threads, k + 16), np.uint32)
    rounds = Rounds(n, rng) if groups.entries > _ROUND_WORK else None
    order = rng.permutation(n).astype(np.int32) if rounds is None else rounds.order
    room = 0 if rounds is None else rounds.longest
    proposals = np.empty(room, np.uint32), np.empty(room)
    shared = groups, state, scratch, proposals
    settled = int(_SETTLED_SHARE * n)
    if rounds is None:
        return _visit(0, n, 0, order, *shared, _MAX_SWEEPS, settled)

    total, degree = 0, groups.entries / n
    for _ in range(_MAX_SWEEPS):
        if np.count_nonzero(state.waiting) * degree <= _ROUND_WORK:
            moves = _visit(0, n, 0, order, *shared, 1, settled)
        else:
            moves = 0
            for due in rounds.of(state.waiting):
                workers.split(_visit, len(due), len(due) * degree, due, *shared, 0, 0)
                moves += _commit(due, groups, state, proposals)
        total += moves
        if moves <= settled:
            break
    return total


@compiled
def _tally(groups: Groups, state: _State) -> None:
    for group in range(len(state.labels)):
        _count_in(groups, state, group, 1)


@inlined
def _count_in(groups: Groups, state: _State, group: int, sign: int) -> None:
    label = state.labels[group]
    state.volumes[label] += sign * groups.sums[group, VOLUME]
    state.members[label] += sign
    if groups.sums[group, ANCHORS]:
        state.anchors[label] += sign


@inlined
def _move(groups: Groups, state: _State, group: int, target: int) -> None:
    _count_in(groups, state, group, -1)
    state.labels[group] = target
    _count_in(groups, state, group, 1)


@compiled
def _visit(
    first: int,
    last: int,
    thread: int,
    order: Ints,
    groups: Groups,
    state: _State,
    scratch: tuple[Floats, Ints],
    proposals: tuple[Ints, Floats],
    sweeps: int,
    settled: int,
) -> int:
    """Sweep over the waiting groups and move each at once; with no `sweeps`, only propose."""
    starts, ends, others, weights = groups.links
    labels, waiting, volumes = state.labels, state.waiting, state.volumes
    weight_to, met = scratch[0][thread], scratch[1][thread]
    total = 0
    for _ in range(max(sweeps, 1)):
        moves = 0
        for place in range(first, last):
            group = order[place]
            if sweeps:
                if not waiting[group]:
                    continue
                waiting[group] = False
            elif place + 8 < last:
                prefetch(starts, order[place + 8])
                prefetch(groups.sums, 5 * order[place + 4])
                ahead = starts[order[place + 4]]
                prefetch(others, ahead)
                prefetch(others, ahead + 16)
                prefetch(weights, ahead)
                prefetch(weights, ahead + 8)
                prefetch(weights, ahead + 16)
            count = 0
            for entry in range(starts[group], ends[group]):
                label = labels[others[entry]]
                met[count] = label
                count += weight_to[label] == 0
                weight_to[label] += weights[entry]
            own = target = labels[group]
            volume = groups.sums[group, VOLUME]
            charge = volume * state.prices[groups.parts[group]]
            anchored = groups.sums[group, ANCHORS] > 0
            own_weight = target_weight = weight_to[own]
            # The margin keeps rounding errors from moving a group back and forth.
            best = own_weight - charge * (volumes[own] - volume) + 1e-9 * volume
            if state.members[own] <= state.least:
                best = np.inf
            for index in range(count):
                label = met[index]
                weight, weight_to[label] = weight_to[label], 0
                if weight > best:
                    gain = weight - charge * volumes[label]
                    if gain > best and not (anchored and state.anchors[label]):
                        best, target, target_weight = gain, label, weight
            if target != own:
                for entry in range(starts[group], ends[group]):
                    other = others[entry]
                    if not waiting[other] and labels[other] != target:
                        waiting[other] = True
            if not sweeps:
                proposals[0][place], proposals[1][place] = target, target_weight - own_weight
            elif target != own:
                _move(groups, state, group, target)
                moves += 1
        total += moves
        if moves <= settled:
            break
    return total


@compiled
def _commit(due: Ints, groups: Groups, state: _State, proposals: tuple[Ints, Floats]) -> int:
    """Make the proposed moves that still pay, now that others have moved."""
    moves = 0
    for place in range(len(due)):
        group, target = due[place], proposals[0][place]
        own = state.labels[group]
        if target == own:
            continue
        volume = groups.sums[group, VOLUME]
        growth = state.volumes[target] - state.volumes[own] + volume
        if (
            proposals[1][place] > volume * state.prices[groups.parts[group]] * growth
            and state.members[target] > 0
            and state.members[own] > state.least
            and not (groups.sums[group, ANCHORS] and state.anchors[target])
        ):
            _move(groups, state, group, target)
            moves += 1
        else:
            state.waiting[group] = True
    return moves
