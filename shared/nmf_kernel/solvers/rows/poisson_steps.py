"""The Poisson model's step on one row, compiled."""

import math
from typing import NamedTuple

import numpy as np

from nmf_kernel.arrays import Bools, Csr, Floats, Ints
from nmf_kernel.runtime.compiled import compiled, inlined, prefetch, vectorised
from nmf_kernel.solvers.rows.factor import Rows

#: The most communities that one node is in.
WIDTH = 4
#: A row is rebuilt from its own communities and the few that most of its neighbours are in.
_OUTSIDERS = 3
CANDIDATES = WIDTH + _OUTSIDERS
_EM_STEPS = 3
#: A row that changes by more than these shares of its degree is visited again, or its neighbours.
_UNSETTLED, _NOTICED = 0.1, 0.5
#: The least expected weight of a membership, as a share of the node's degree.
_LEAST_SHARE = 1e-6
#: The rows of a thread's notes on a node's candidates: the community, the weight that a unit of
#: theta expects, the cost of membership, theta to enter at, the best row so far, and a trial.
_NAME, _LOAD, _COST, _ENTRY, _BEST, _TRIAL = range(6)


class State(NamedTuple):
    """What a step reads besides the rows.

    Attributes
    ----------
    degrees, pinned, waiting : arrays by node
    totals, costs : arrays by community
        H's column sum, and the nats that a membership costs.
    scales : array by community
        Empty if shares are free. Otherwise a node with t communities has theta = scale / t.
    count_costs : array
        The nats that it costs to have t memberships.
    """

    degrees: Floats
    pinned: Bools
    waiting: Bools
    totals: Floats
    costs: Floats
    scales: Floats
    count_costs: Floats


class Constants(NamedTuple):
    """eps / 2m, the weight of one observation, and the cost per degree of a further membership."""

    rate: float
    dispersion: float
    surcharge: float


def make_scratch(threads: int, k: int, longest_row: int) -> tuple[Floats, Ints, Floats, Floats]:
    """Return each thread's sums by community, communities met, table by neighbour, and notes."""
    return (
        np.zeros((threads, k + 8, 2)),
        np.empty((threads, k + 16), np.uint32),
        np.empty((threads, CANDIDATES + 1, longest_row + 8)),
        np.empty((threads, 8, CANDIDATES + 1)),
    )


@inlined
def _add_log(total: float, product: float, weight: float, ratio: float) -> tuple[float, float]:
    """Add weight * ln(ratio) to total + ln(product), with no logarithm for a unit weight."""
    if weight != 1:
        return total + weight * math.log(ratio), product
    if product > 1e200:
        return total + math.log(product), ratio
    return total, product * ratio


@compiled
def measure(
    first: int,
    last: int,
    _thread: int,
    adjacency: Csr,
    rows: Rows,
    rate: float,
    logs: Floats,
    explained: Floats,
) -> None:
    """Sum A ln(mu / background), and each membership's share of A, over each row's lower edges.

    An item is two rows from opposite ends, so that items have equal work.
    """
    indptr, indices, weights = adjacency
    columns, values = rows
    for item in range(2 * first, 2 * last):
        node = len(columns) - 1 - item // 2 if item % 2 else item // 2
        if item == len(columns):
            break
        total, product = 0.0, 1.0
        for slot in range(WIDTH):
            explained[node, slot] = 0
        for entry in range(indptr[node], indptr[node + 1]):
            other = np.uint32(indices[entry])
            if other > node:
                break
            mean = rate
            for slot in range(WIDTH):
                if columns[node, slot] >= 0:
                    mean += values[node, slot] * _value(rows, other, columns[node, slot])
            total, product = _add_log(total, product, weights[entry], mean / rate)
            for slot in range(WIDTH):
                if columns[node, slot] >= 0:
                    term = values[node, slot] * _value(rows, other, columns[node, slot])
                    explained[node, slot] += weights[entry] * term / mean
        logs[node] = total + math.log(product)


@inlined
def _value(rows: Rows, node: int, column: int) -> float:
    value = 0.0
    for slot in range(WIDTH):
        value += rows.values[node, slot] * (rows.columns[node, slot] == column)
    return value


@inlined
def _replace_row(rows: Rows, state: State, node: int, proposals: Rows, place: int) -> None:
    for slot in range(WIDTH):
        if rows.columns[node, slot] >= 0:
            state.totals[rows.columns[node, slot]] -= rows.values[node, slot] * state.degrees[node]
        column, value = proposals.columns[place, slot], proposals.values[place, slot]
        rows.columns[node, slot], rows.values[node, slot] = column, value
        if column >= 0:
            state.totals[column] += value * state.degrees[node]


@compiled
def commit(due: Ints, rows: Rows, state: State, proposals: Rows) -> None:
    """Give the nodes of a round their proposed rows."""
    for place in range(len(due)):
        _replace_row(rows, state, due[place], proposals, place)


@inlined
def _gain_bound(weight: float, odds: float) -> float:
    """Bound, by Jensen's inequality, the likelihood that one membership adds.

    `weight` leads to the community's members, and is `odds` times what the background explains.
    """
    return weight * (math.log(odds) - 1 + 1 / odds) if odds > 1 else 0.0


@inlined
def _list_candidates(
    node: int,
    adjacency: Csr,
    rows: Rows,
    state: State,
    constants: Constants,
    sums: Floats,
    met: Ints,
    notes: Floats,
) -> tuple[int, int]:
    """Note the node's communities, then those that might pay. Return how many each list has."""
    indptr, indices, weights = adjacency
    seen = 0
    for entry in range(indptr[node], indptr[node + 1]):
        other = np.uint32(indices[entry])
        for slot in range(WIDTH):
            if rows.columns[other, slot] < 0:
                break
            column = np.uint32(rows.columns[other, slot])
            met[seen] = column
            seen += sums[column, 0] == 0
            sums[column, 0] += weights[entry]
            sums[column, 1] += weights[entry] * rows.values[other, slot]

    degree, held, count, hurdle = state.degrees[node], 0, 0, 0.0
    while count < held + _OUTSIDERS:
        own = count < WIDTH and rows.columns[node, count] >= 0
        name, value = -1, 0.0
        if own:
            name, value = rows.columns[node, count], rows.values[node, count]
        elif not state.pinned[node]:
            most = 0.0
            for index in range(seen):
                if sums[met[index], 0] > most:
                    name, most = met[index], sums[met[index], 0]
        if name < 0:
            break
        total = state.totals[name]
        load = degree * max(total - degree * value, 1e-6 * total)
        weight, odds = sums[name, 0], sums[name, 1] / (constants.rate * load)
        cost = state.costs[name] * constants.dispersion + constants.surcharge * degree
        worth = _gain_bound(weight, odds) - cost
        sums[name, 0] = 0
        if own:
            held += 1
            hurdle = min(hurdle, worth)
        elif worth < hurdle and count:
            break
        notes[_NAME, count], notes[_LOAD, count], notes[_COST, count] = name, load, cost
        notes[_ENTRY, count] = max(weight * (1 - 1 / odds), _LEAST_SHARE * degree) / load
        notes[_BEST, count] = value
        count += 1
    for index in range(seen):
        sums[met[index], 0] = sums[met[index], 1] = 0
    return held, count


@vectorised
def _fit_trial(
    notes: Floats, count: int, table: Floats, weights: Floats, steps: int, least: float
) -> float:
    """Take EM steps on the trial row's entries, and return its log-likelihood.

    `table` holds each candidate's theta / rate at the neighbours.
    """
    row, loads, ratios, degree = notes[_TRIAL], notes[_LOAD], table[CANDIDATES], len(weights)
    for step in range(steps + 1):
        for edge in range(degree):
            ratios[edge] = 1
        for candidate in range(count):
            value = row[candidate]
            for edge in range(degree if value else 0):
                ratios[edge] += value * table[candidate, edge]
        if step == steps:
            break
        for edge in range(degree):
            ratios[edge] = weights[edge] / ratios[edge]
        for candidate in range(count):
            if row[candidate]:
                pull = 0.0
                for edge in range(degree):
                    pull += ratios[edge] * table[candidate, edge]
                row[candidate] = max(row[candidate] * pull, least) / loads[candidate]
    total, product = 0.0, 1.0
    for edge in range(degree):
        total, product = _add_log(total, product, weights[edge], ratios[edge])
    for candidate in range(count):
        total -= row[candidate] * loads[candidate]
    return total + math.log(product)


@inlined
def _choose_row(
    node: int,
    held: int,
    count: int,
    weights: Floats,
    state: State,
    constants: Constants,
    table: Floats,
    notes: Floats,
) -> None:
    """Refit the row, then try dropping each community, then each outsider joining or replacing."""
    best, trial, equal = notes[_BEST], notes[_TRIAL], len(state.scales) > 0
    best_score = -np.inf
    for attempt in range(1 + held + 2 * (count - held)):
        joining, leaving = -1, attempt - 1
        if attempt > held:
            joining, leaving = held + (attempt - held - 1) // 2, -1
            weakest = np.inf
            for candidate in range(count if (attempt - held) % 2 == 0 else 0):
                share = best[candidate] * notes[_LOAD, candidate]
                if 0 < share < weakest and candidate != joining:
                    leaving, weakest = candidate, share
        size = 0
        for candidate in range(count):
            trial[candidate] = notes[_ENTRY, candidate] if candidate == joining else best[candidate]
            if candidate == leaving:
                trial[candidate] = 0
            size += trial[candidate] > 0
        if not 0 < size <= WIDTH:
            continue
        score = -state.count_costs[size] * constants.dispersion
        for candidate in range(count):
            if trial[candidate]:
                score -= notes[_COST, candidate]
                if equal:
                    trial[candidate] = state.scales[np.intp(notes[_NAME, candidate])] / size
        steps = 0 if equal else 2 if count == 1 else _EM_STEPS
        score += _fit_trial(notes, count, table, weights, steps, _LEAST_SHARE * state.degrees[node])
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
    adjacency: Csr,
    rows: Rows,
    state: State,
    constants: Constants,
    scratch: tuple[Floats, Ints, Floats, Floats],
    proposals: Rows,
    at_once: bool,
) -> None:
    """Improve the waiting rows `at_once`, or else propose a row for each node of `order`."""
    indptr, indices, weights = adjacency
    sums, met = scratch[0][thread], scratch[1][thread]
    table, notes = scratch[2][thread], scratch[3][thread]
    for place in range(first, last):
        node = order[place]
        if at_once:
            if not state.waiting[node]:
                continue
            state.waiting[node] = False
        elif place + 4 < last:
            prefetch(indptr, order[place + 4])
            ahead = indptr[order[place + 2]]
            prefetch(indices, ahead)
            prefetch(indices, ahead + 16)
            prefetch(weights, ahead)
            prefetch(weights, ahead + 8)
            prefetch(weights, ahead + 16)
            for entry in range(indptr[order[place + 1]], indptr[order[place + 1] + 1]):
                prefetch(rows.columns, WIDTH * np.intp(indices[entry]))
                prefetch(rows.values, WIDTH * np.intp(indices[entry]))
        begin, end, degree = indptr[node], indptr[node + 1], state.degrees[node]
        held, count = _list_candidates(node, adjacency, rows, state, constants, sums, met, notes)
        for candidate in range(count):
            column = np.int32(notes[_NAME, candidate])
            for entry in range(begin, end):
                value = _value(rows, np.uint32(indices[entry]), column)
                table[candidate, entry - begin] = value / constants.rate
        _choose_row(node, held, count, weights[begin:end], state, constants, table, notes)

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
        if change > _UNSETTLED * degree:
            state.waiting[node] = True
        for entry in range(begin, end if change > _NOTICED * degree else begin):
            if not state.waiting[indices[entry]]:
                state.waiting[indices[entry]] = True
        if at_once:
            _replace_row(rows, state, node, proposals, 0)


@compiled
def tally(rows: Rows, degrees: Floats, totals: Floats, sizes: Floats, counts: Floats) -> float:
    """Add up H's columns, their members, and the nodes with t entries. Return H's squared norm."""
    squares = 0.0
    for node in range(len(degrees)):
        slot = 0
        while slot < WIDTH and rows.columns[node, slot] >= 0:
            value = rows.values[node, slot] * degrees[node]
            totals[rows.columns[node, slot]] += value
            sizes[rows.columns[node, slot]] += 1
            squares += value * value
            slot += 1
        counts[slot] += 1
    return squares
