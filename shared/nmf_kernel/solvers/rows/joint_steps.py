"""The joint model's compiled passes, on rows of shares that sum to one."""

import math
from typing import NamedTuple

import numpy as np

from nmf_kernel.arrays import Floats, Index, Ints
from nmf_kernel.runtime.compiled import choose, compiled, inlined, vectorised
from nmf_kernel.runtime.links import Links, weight_at
from nmf_kernel.solvers.rows.factor import Rows

#: The most communities that one node is in.
WIDTH = 4
_BISECTIONS = 6
#: The rows of the table of a node's neighbours: the edge's weight and density, and how the
#: density changes with the share that is being moved.
_WEIGHT, _DENSITY, _CHANGE = range(3)


class Terms(NamedTuple):
    """What a step on a row reads besides the rows.

    Attributes
    ----------
    degrees, nearest, points : arrays by node
        `nearest` is the community that its attributes suggest, and `points` holds those.
    densities, volumes, fixed, pull, naming : arrays by community
        A share of c costs a node ``fixed[c] - point @ pull[c]`` for each unit, and ``naming[c]``
        once, in units of edge weight.
    rate : float
        The background's density.
    sparsity : float
        What each membership costs, for a unit of the node's degree.
    """

    degrees: Floats
    nearest: Ints
    points: Floats
    densities: Floats
    volumes: Floats
    fixed: Floats
    pull: Floats
    naming: Floats
    rate: float
    sparsity: float


@inlined
def _share(rows: Rows, node: Index, column: Index) -> float:
    value = 0.0
    for slot in range(WIDTH):
        value += choose(rows.columns[node, slot] == column, rows.values[node, slot], 0.0)
    return value


@inlined
def _density(rows: Rows, densities: Floats, rate: float, node: Index, other: Index) -> float:
    """Return the model's mean for a pair, over the product of their degrees."""
    for slot in range(WIDTH):
        column = rows.columns[node, slot]
        if column < 0:
            break
        rate += densities[column] * rows.values[node, slot] * _share(rows, other, column)
    return rate


@compiled
def measure(
    first: int,
    last: int,
    _thread: int,
    links: Links,
    rows: Rows,
    densities: Floats,
    rate: float,
    logs: Floats,
    explained: Floats,
) -> None:
    """Sum, over each row's edges, the log density and the weight that each slot explains."""
    for node in range(first, last):
        for entry in range(links.starts[node], links.ends[node]):
            other, weight = links.others[entry], weight_at(links, entry)
            if other > node:
                break
            density = _density(rows, densities, rate, node, other)
            logs[node] += weight * math.log(density)
            for slot in range(WIDTH):
                column = rows.columns[node, slot]
                if column < 0:
                    break
                part = densities[column] * rows.values[node, slot] * _share(rows, other, column)
                explained[node, slot] += weight * part / density


@vectorised
def _price(rows: Rows, terms: Terms, node: Index, column: int) -> float:
    """Return the part of the row's gradient that does not depend on the row."""
    degree, price = terms.degrees[node], terms.fixed[column]
    for direction in range(terms.points.shape[1]):
        price -= terms.points[node, direction] * terms.pull[column, direction]
    others = terms.volumes[column] - degree * _share(rows, node, column)
    return price + degree * terms.densities[column] * others


@vectorised
def _pull(table: Floats, degree: Index, amount: float) -> float:
    """Return the slope of the edges' log-likelihood once `amount` has been moved."""
    total = 0.0
    for edge in range(degree):
        change = table[_CHANGE, edge]
        total += table[_WEIGHT, edge] * change / (table[_DENSITY, edge] + amount * change)
    return total


@inlined
def _gain(table: Floats, degree: Index, amount: float) -> float:
    """Return what moving `amount` adds to the edges' log-likelihood."""
    total = 0.0
    for edge in range(degree):
        if table[_CHANGE, edge]:
            ratio = amount * table[_CHANGE, edge] / table[_DENSITY, edge]
            total += table[_WEIGHT, edge] * math.log1p(ratio)
    return total


@inlined
def _amount(
    table: Floats, degree: Index, price: float, most: float, entry: float, held: float
) -> float:
    """Return the best amount to move: none, all of `most`, or the convex minimum in between.

    A unit moved costs `price`. Moving any costs `entry`, and moving all saves `held`.
    """
    whole = _gain(table, degree, most) - price * most - entry + held
    low, high = 0.0, most
    if _pull(table, degree, low) > price > _pull(table, degree, high):
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (middle, high) if _pull(table, degree, middle) > price else (low, middle)
    if low and _gain(table, degree, low) - price * low - entry > max(whole, 1e-9):
        return low
    return most if whole > 1e-9 else 0.0


@inlined
def _transfer(rows: Rows, row: int, slot: int, column: int, amount: float) -> None:
    """Move `amount` of the share in `slot` to `column`, and leave no gap in the row."""
    columns, values = rows.columns[row], rows.values[row]
    values[slot] -= amount
    if values[slot] <= 0:
        for later in range(slot, WIDTH - 1):
            columns[later], values[later] = columns[later + 1], values[later + 1]
        columns[WIDTH - 1], values[WIDTH - 1] = -1, 0
    slot = 0
    while columns[slot] >= 0 and columns[slot] != column:
        slot += 1
    columns[slot] = column
    values[slot] += amount


@inlined
def _outsider(
    node: Index, links: Links, rows: Rows, terms: Terms, gains: Floats, met: Ints, table: Floats
) -> int:
    """Fill the table, and return the community that the node would gain most by, or -1.

    The candidates are its neighbours' and the nearest by attributes.
    """
    begin, seen = np.intp(links.starts[node]), 0
    for entry in range(begin, np.intp(links.ends[node])):
        edge, other, weight = entry - begin, links.others[entry], weight_at(links, entry)
        density = _density(rows, terms.densities, terms.rate, node, other)
        table[_WEIGHT, edge], table[_DENSITY, edge] = weight, density
        for slot in range(WIDTH):
            column = rows.columns[other, slot]
            if column < 0:
                break
            if not _share(rows, node, column):
                met[seen] = column
                seen += gains[column] == 0
                added = terms.densities[column] * rows.values[other, slot]
                gains[column] += max(weight * math.log1p(added / density), 1e-300)
    met[seen] = terms.nearest[node]
    seen += gains[met[seen]] == 0 and not _share(rows, node, met[seen])
    best, most = -1, -np.inf
    for index in range(seen):
        worth = gains[met[index]] - terms.naming[met[index]] - _price(rows, terms, node, met[index])
        gains[met[index]] = 0
        if worth > most:
            best, most = met[index], worth
    return best


@inlined
def _improve(
    node: Index,
    outsider: int,
    links: Links,
    rows: Rows,
    terms: Terms,
    table: Floats,
    new: Rows,
    place: int,
) -> None:
    """Offer each share of the row at `place` to the outsider, and then to its other communities."""
    begin, degree = np.intp(links.starts[node]), np.intp(links.ends[node] - links.starts[node])
    fee = terms.sparsity * terms.degrees[node]
    for offer in range(WIDTH * (WIDTH + 1)):
        slot = WIDTH - 1 - offer % WIDTH  # Backwards, since an emptied slot is closed up.
        giver = new.columns[place, slot]
        taker = outsider if offer < WIDTH else new.columns[place, offer // WIDTH - 1]
        if giver < 0 or taker < 0 or giver == taker:
            continue
        for edge in range(degree):
            other = links.others[begin + edge]
            table[_CHANGE, edge] = terms.densities[taker] * _share(rows, other, taker)
            table[_CHANGE, edge] -= terms.densities[giver] * _share(rows, other, giver)
        price = _price(rows, terms, node, taker) - _price(rows, terms, node, giver)
        most, fresh = new.values[place, slot], not _share(new, place, taker)
        entry, held = fresh * (fee + terms.naming[taker]), fee + terms.naming[giver]
        amount = _amount(table, degree, price, most, entry, held)
        if amount == most or (amount and not (fresh and new.columns[place, WIDTH - 1] >= 0)):
            _transfer(new, place, slot, taker, amount)
            for edge in range(degree):
                moved = table[_DENSITY, edge] + amount * table[_CHANGE, edge]
                table[_DENSITY, edge] = max(moved, terms.rate)


@compiled
def propose(
    first: int,
    last: int,
    thread: int,
    due: Ints,
    links: Links,
    rows: Rows,
    terms: Terms,
    scratch: tuple[Floats, Ints, Floats],
    proposals: Rows,
    at_once: bool,
) -> None:
    """Propose a better row for each node that is `due`, and commit it `at_once` if so told."""
    gains, met, table = scratch[0][thread], scratch[1][thread], scratch[2][thread]
    for place in range(first, last):
        node, out = np.intp(due[place]), 0 if at_once else place
        for slot in range(WIDTH):
            proposals.columns[out, slot] = rows.columns[node, slot]
            proposals.values[out, slot] = rows.values[node, slot]
        outsider = _outsider(node, links, rows, terms, gains, met, table)
        _improve(node, outsider, links, rows, terms, table, proposals, out)
        if at_once:
            commit(due[place : place + 1], rows, terms, proposals)


@compiled
def commit(due: Ints, rows: Rows, terms: Terms, proposals: Rows) -> None:
    """Give the nodes that are `due` their proposed rows, and keep the volumes true."""
    for place, node in enumerate(due):
        for slot in range(WIDTH):
            for source, row, sign in (rows, np.intp(node), -1.0), (proposals, place, 1.0):
                if source.columns[row, slot] >= 0:
                    volume = terms.degrees[node] * source.values[row, slot]
                    terms.volumes[source.columns[row, slot]] += sign * volume
            rows.columns[node, slot] = proposals.columns[place, slot]
            rows.values[node, slot] = proposals.values[place, slot]
