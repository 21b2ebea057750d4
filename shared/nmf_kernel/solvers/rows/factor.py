"""A factor whose rows hold a few entries each."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Csr, Floats, Ints, aligned_zeros, csr_parts
from nmf_kernel.problem import Start
from nmf_kernel.runtime.compiled import compiled


class Rows(NamedTuple):
    """An n x k factor as two n x width arrays.

    A row's entries come first; the slots after them have column -1 and value 0.
    """

    columns: Ints
    values: Floats


def empty_rows(n: int, width: int) -> Rows:
    """Return `n` rows without entries."""
    return Rows(np.full((n, width), -1, np.int32), aligned_zeros((n, width), np.float64))


def start_rows(start: Start, width: int) -> Rows:
    """Return the start's largest entries, each row summing to 1. A pinned row has its pin alone."""
    rows = empty_rows(start.membership.shape[0], width)
    _keep_largest(csr_parts(sparse.csr_array(start.membership)), rows)
    if start.pinned is not None:
        held = np.flatnonzero(start.pinned >= 0)
        rows.columns[held], rows.values[held] = -1, 0
        rows.columns[held, 0], rows.values[held, 0] = start.pinned[held], 1
    return rows


def to_csr(rows: Rows, k: int) -> sparse.csr_array:
    """Return `rows` as an n x k matrix."""
    n, width = rows.columns.shape
    filled = np.flatnonzero(rows.columns.ravel() >= 0)
    indptr = np.zeros(n + 1, np.int32)
    np.cumsum(np.bincount(filled // width, minlength=n), out=indptr[1:])
    entries = rows.values.ravel()[filled], rows.columns.ravel()[filled], indptr
    matrix = sparse.csr_array(entries, shape=(n, k))
    matrix.sort_indices()
    return matrix


@compiled
def _keep_largest(matrix: Csr, rows: Rows) -> None:
    indptr, indices, data = matrix
    columns, values = rows
    width = columns.shape[1]
    for node in range(len(columns)):
        for entry in range(indptr[node], indptr[node + 1]):
            slot = width
            while slot > 0 and values[node, slot - 1] < data[entry]:
                slot -= 1
                if slot + 1 < width:
                    columns[node, slot + 1] = columns[node, slot]
                    values[node, slot + 1] = values[node, slot]
            if slot < width:
                columns[node, slot], values[node, slot] = indices[entry], data[entry]
        total = 0.0
        for slot in range(width):
            total += values[node, slot]
        for slot in range(width if total > 0 else 0):
            values[node, slot] /= total
