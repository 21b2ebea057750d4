"""Sparse Gram matrices H' diag(w) H, which stand in for the pairs of nodes without an edge.

Two columns meet only if some row holds both, so there are O(n) entries whatever k is.
"""

from typing import NamedTuple

import numpy as np

from nmf_kernel.arrays import Floats
from nmf_kernel.runtime.compiled import compiled, inlined, prefetch
from nmf_kernel.solvers.rows.factor import Rows

#: Slots for each pair that a table may hold; fuller tables are slow to probe.
_SLOTS_PER_PAIR = 1.5
_ROWS_PER_CALL = 500_000


class Gram(NamedTuple):
    """One symmetric k x k matrix for each layer of node masses w.

    Attributes
    ----------
    diagonal : (k, layers) array
    pairs : (slots, 1 + layers) array
        An open hash table of the entries above the diagonal. A slot's key, or 0 if it is free,
        sits beside its values, so that a look-up touches one cache line.
    room : (1,) array
        How many more pairs the table takes.
    """

    diagonal: Floats
    pairs: Floats
    room: np.ndarray


def gram_of(rows: Rows, masses: Floats, k: int) -> Gram:
    """Return the Gram matrices of `rows`, with room for the rows to change."""
    n, width = rows.columns.shape
    sizes = np.count_nonzero(rows.values, axis=1)
    held, per_row = int(sizes @ (sizes - 1)) // 2, width * (width - 1) // 2
    # The spare room is proportional to n, which pays for the next rebuilding.
    room = min(held + held // 2 + per_row * n // 8, k * (k - 1) // 2) + width * width
    layers = masses.shape[1]
    pairs = np.zeros((int(_SLOTS_PER_PAIR * room) + 1, 1 + layers))
    gram = Gram(np.zeros((k, layers)), pairs, np.array([room]))
    for first in range(0, n, _ROWS_PER_CALL):
        _add_rows(first, min(first + _ROWS_PER_CALL, n), rows, masses, gram)
    return gram


def squared_norms(gram: Gram) -> Floats:
    """Return each layer's squared Frobenius norm."""
    above = gram.pairs[:, 1:]
    return np.square(gram.diagonal).sum(axis=0) + 2 * np.einsum("sl,sl->l", above, above)


@inlined
def _key(gram: Gram, p: int, q: int) -> int:
    return min(p, q) * len(gram.diagonal) + max(p, q)


@inlined
def _home(gram: Gram, key: int) -> int:
    """Fibonacci hashing, scaled to the table by a product in place of a division."""
    mixed = (np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    return int(np.intp((mixed * np.uint64(len(gram.pairs))) >> np.uint64(32)))


@inlined
def prefetch_pair(gram: Gram, p: int, q: int) -> None:
    """Announce a look-up of the columns `p` and `q`."""
    prefetch(gram.pairs, _home(gram, _key(gram, p, q)) * gram.pairs.shape[1])


@inlined
def slot_of(gram: Gram, p: int, q: int) -> int:
    """Return the slot of two distinct columns, or the free slot, all zeros, that they would get."""
    key = _key(gram, p, q)
    slot = _home(gram, key)
    while gram.pairs[slot, 0] != key and gram.pairs[slot, 0] != 0:
        slot = slot + 1 if slot + 1 < len(gram.pairs) else 0
    return slot


@inlined
def add_entry(gram: Gram, p: int, q: int, product: float, masses: Floats, node: int) -> None:
    """Add `product` times the node's masses to entry (p, q) and its mirror image."""
    if p == q:
        for layer in range(masses.shape[1]):
            gram.diagonal[p, layer] += product * masses[node, layer]
        return
    slot = slot_of(gram, p, q)
    if gram.pairs[slot, 0] == 0:
        gram.pairs[slot, 0] = _key(gram, p, q)
        gram.room[0] -= 1
    for layer in range(masses.shape[1]):
        gram.pairs[slot, 1 + layer] += product * masses[node, layer]


@compiled
def _add_rows(first: int, last: int, rows: Rows, masses: Floats, gram: Gram) -> None:
    columns, values = rows
    for node in range(first, last):
        for a in range(columns.shape[1]):
            for b in range(a + 1 if columns[node, a] >= 0 else 0):
                p, q = np.intp(columns[node, a]), np.intp(columns[node, b])
                add_entry(gram, p, q, values[node, a] * values[node, b], masses, node)
