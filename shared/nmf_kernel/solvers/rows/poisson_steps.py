"""The Poisson model's step on one row, compiled."""

import math
from typing import NamedTuple

import numpy as np

from nmf_kernel.arrays import Floats, Index, Ints
from nmf_kernel.runtime.compiled import choose, compiled, inlined, prefetch, vectorised
from nmf_kernel.runtime.links import (
    CACHED_NODES,
    Links,
    prefetch_neighbours,
    prefetch_row,
    weight_at,
)
from nmf_kernel.solvers.rows.factor import Rows
from nmf_kernel.solvers.rows.poisson_state import WIDTH, State, add_log, replace_row, value_at

#: A row is rebuilt from its own communities and the few that most of its neighbours are in.
_OUTSIDERS = 3
CANDIDATES = WIDTH + _OUTSIDERS
_EM_STEPS = 2
#: A row that changes by this many times the slack wakes its neighbours too.
_NOTICED = 5
#: The least expected weight of a membership, as a share of the node's degree.
_LEAST_SHARE = 1e-6
#: The rows of a thread's notes on a node's candidates: the community, the weight that a unit of
#: theta expects, the cost of membership, its estimated net gain, theta to enter at, the best row
#: so far, and a trial.
_NAME, _LOAD, _COST, _WORTH, _ENTRY, _BEST, _TRIAL = range(7)
#: A swap is not tried unless the newcomer's estimated gain is this share of the leaver's.
_SWAP_SHARE = 0.6
#: The rows of a thread's table of neighbours that follow the candidates' own.
_WEIGHT, _RATIO = CANDIDATES, CANDIDATES + 1


class Constants(NamedTuple):
    """What stays fixed during a sweep."""

    dispersion: float
    #: The cost of a further membership, per unit of degree.
    surcharge: float
    #: A row that changes by more than this share of its degree is visited again.
    slack: float


def make_scratch(threads: int, k: int, longest_row: int) -> tuple[Floats, Ints, Floats, Floats]:
    """Return each thread's sums by community, communities met, table by neighbour, and notes."""
    return (
        np.zeros((threads, k + 8)),
        np.empty((threads, k + 16), np.uint32),
        np.empty((threads, CANDIDATES + 2, longest_row + 8)),
        np.empty((threads, 8, CANDIDATES + 1)),
    )


@inlined
def _gain(weight: float, odds: float) -> float:
    """Estimate the likelihood that one membership adds to the background alone.

    `weight` leads to the community's members, and is `odds` times what the background explains.
    """
    return weight * (math.log(odds) - 1 + 1 / odds) if odds > 1 else 0.0


@inlined
def _list_candidates(
    node: Index,
    links: Links,
    rows: Rows,
    state: State,
    constants: Constants,
    sums: Floats,
    met: Ints,
    notes: Floats,
) -> tuple[int, int]:
    """Note the node's communities, then those that might pay. Return how many each list has."""
    seen = 0
    for entry in range(links.starts[node], links.ends[node]):
        other, slot = links.others[entry], 0
        column = state.sole[other]
        if column < 0:
            column, slot = rows.columns[other, 0], 1
        while column >= 0:
            met[np.uintp(seen)] = column
            seen += sums[np.uint32(column)] == 0
            sums[np.uint32(column)] += weight_at(links, entry)
            column = rows.columns[other, slot] if 0 < slot < WIDTH else -1
            slot += 1

    degree, held, count, hurdle = state.degrees[node], 0, 0, 0.0
    component = state.components[node]
    while count < held + _OUTSIDERS:
        own = count < WIDTH and rows.columns[node, count] >= 0
        name, value = -1, 0.0
        if own:
            name, value = rows.columns[node, count], rows.values[node, count]
        elif not state.pinned[node]:
            most = 0.0
            for index in range(seen):
                name = choose(sums[met[index]] > most, np.intp(met[index]), name)
                most = max(most, sums[met[index]])
        if name < 0:
            break
        total = state.totals[name]
        load = degree * max(total - degree * value, 1e-6 * total)
        weight = sums[name]
        odds = weight / (state.rates[component] * degree * state.volumes[name])
        naming = state.log_memberships[component] - state.log_sizes[name]
        cost = naming * constants.dispersion + constants.surcharge * degree
        worth = _gain(weight, odds) - cost
        sums[name] = 0
        if own:
            held += 1
            hurdle = min(hurdle, worth)
        elif worth < hurdle and count:
            break
        notes[_NAME, count], notes[_LOAD, count], notes[_COST, count] = name, load, cost
        notes[_ENTRY, count] = max(weight * (1 - 1 / odds), _LEAST_SHARE * degree) / load
        notes[_WORTH, count], notes[_BEST, count] = worth, value
        count += 1
    for index in range(seen):
        sums[met[index]] = 0
    return held, count


@vectorised
def _fit_trial(
    notes: Floats, count: int, table: Floats, degree: Index, steps: int, least: float
) -> float:
    """Take EM steps on the trial row's entries, and return its log-likelihood.

    For each of `degree` neighbours, `table` holds the candidates' theta / rate and the weight.
    """
    for step in range(steps + 1):
        for edge in range(degree):
            table[_RATIO, edge] = 1
        for candidate in range(count):
            value = notes[_TRIAL, candidate]
            for edge in range(degree if value else 0):
                table[_RATIO, edge] += value * table[candidate, edge]
        for candidate in range(count if step < steps else 0):
            value, pull = notes[_TRIAL, candidate], 0.0
            if value:
                for edge in range(degree):
                    pull += table[_WEIGHT, edge] * table[candidate, edge] / table[_RATIO, edge]
                notes[_TRIAL, candidate] = max(value * pull, least) / notes[_LOAD, candidate]
    total, product = 0.0, 1.0
    for edge in range(degree):
        total, product = add_log(total, product, table[_WEIGHT, edge], table[_RATIO, edge])
    for candidate in range(count):
        total -= notes[_TRIAL, candidate] * notes[_LOAD, candidate]
    return total + math.log(product)


@inlined
def _refit_sole(node: Index, links: Links, rows: Rows, state: State, notes: Floats) -> None:
    """Take the EM step of a row that has no community to weigh against its own."""
    column, rate, pull = state.sole[node], state.rates[state.components[node]], 0.0
    if len(state.scales):
        notes[_BEST, 0] = state.scales[column]
        return
    for entry in range(links.starts[node], links.ends[node]):
        shared = state.sole_values[node] * value_at(rows, state, links.others[entry], column)
        pull += weight_at(links, entry) * shared / (shared + rate)
    notes[_BEST, 0] = max(pull, _LEAST_SHARE * state.degrees[node]) / notes[_LOAD, 0]


@inlined
def _choose_row(
    node: Index,
    held: int,
    count: int,
    links: Links,
    rows: Rows,
    state: State,
    constants: Constants,
    table: Floats,
    notes: Floats,
) -> None:
    """Refit the row, then try dropping each community, then each outsider joining or replacing."""
    best, trial, equal = notes[_BEST], notes[_TRIAL], len(state.scales) > 0
    component = state.components[node]
    begin, end = np.intp(links.starts[node]), np.intp(links.ends[node])
    for entry in range(begin, end):
        table[_WEIGHT, entry - begin] = weight_at(links, entry)
    for candidate in range(count):
        column = np.int32(notes[_NAME, candidate])
        for entry in range(begin, end):
            value = value_at(rows, state, links.others[entry], column)
            table[candidate, entry - begin] = value * (1 / state.rates[component])
    best_score, least = -np.inf, _LEAST_SHARE * state.degrees[node]
    for attempt in range(1 + held + 2 * (count - held)):
        joining, leaving = -1, attempt - 1
        if attempt > held:
            joining, leaving = held + (attempt - held - 1) // 2, -1
            weakest = np.inf
            for candidate in range(count if (attempt - held) % 2 == 0 else 0):
                share = best[candidate] * notes[_LOAD, candidate]
                if 0 < share < weakest and candidate != joining:
                    leaving, weakest = candidate, share
            if leaving >= 0 and 0 < notes[_WORTH, joining] < _SWAP_SHARE * notes[_WORTH, leaving]:
                continue
        size = 0
        for candidate in range(count):
            trial[candidate] = notes[_ENTRY, candidate] if candidate == joining else best[candidate]
            if candidate == leaving:
                trial[candidate] = 0
            size += trial[candidate] > 0
        if not 0 < size <= WIDTH:
            continue
        score = -state.count_costs[component, size] * constants.dispersion
        for candidate in range(count):
            if trial[candidate]:
                score -= notes[_COST, candidate]
                if equal:
                    trial[candidate] = state.scales[np.intp(notes[_NAME, candidate])] / size
        score += _fit_trial(notes, count, table, end - begin, 0 if equal else _EM_STEPS, least)
        if score > best_score + 1e-9:
            best_score = score
            for candidate in range(count):
                best[candidate] = trial[candidate]


@compiled
def visit(
    first: int,
    last: int,
    thread: int,
    order: Ints,
    links: Links,
    rows: Rows,
    state: State,
    constants: Constants,
    scratch: tuple[Floats, Ints, Floats, Floats],
    proposals: Rows,
    at_once: bool,
) -> None:
    """Improve the waiting rows `at_once`, or else propose a row for each node of `order`."""
    sums, met = scratch[0][thread], scratch[1][thread]
    table, notes = scratch[2][thread], scratch[3][thread]
    for place in range(first, last):
        node = np.uint32(order[place])
        if at_once:
            if not state.waiting[node]:
                continue
            state.waiting[node] = False
        elif place + 8 < last:
            soon = np.intp(order[place + 4])
            prefetch(links.starts, order[place + 8])
            prefetch_row(links, soon)
            prefetch(rows.columns, WIDTH * soon)
            prefetch(rows.values, WIDTH * soon)
            prefetch(state.degrees, soon)
            if len(state.sole) > CACHED_NODES:
                prefetch_neighbours(links, order[place + 1], state.sole)
                prefetch_neighbours(links, order[place + 1], state.sole_values)
        held, count = _list_candidates(node, links, rows, state, constants, sums, met, notes)
        state.contested[node] = count > 1
        if count == held == 1:
            _refit_sole(node, links, rows, state, notes)
        else:
            _choose_row(node, held, count, links, rows, state, constants, table, notes)

        out, size, change = 0 if at_once else place, 0, 0.0
        for slot in range(WIDTH):
            proposals.columns[out, slot], proposals.values[out, slot] = -1, 0
        for candidate in range(count):
            before = rows.values[node, candidate] if candidate < held else 0.0
            after = notes[_BEST, candidate]
            change += abs(after - before) * notes[_LOAD, candidate]
            if (after > 0) != (before > 0):
                change = np.inf
            if after:
                proposals.columns[out, size] = notes[_NAME, candidate]
                proposals.values[out, size] = after
                size += 1
        if change > constants.slack * state.degrees[node]:
            state.waiting[node] = True
        if change > _NOTICED * constants.slack * state.degrees[node]:
            for entry in range(links.starts[node], links.ends[node]):
                state.waiting[links.others[entry]] = True
        if at_once:
            replace_row(rows, state, node, proposals, 0)
