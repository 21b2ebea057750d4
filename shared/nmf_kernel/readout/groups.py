"""Communities as Python collections."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Ints


def cut(items: Ints, bounds: Ints) -> list[list[int]]:
    """Return the runs of `items` between successive `bounds`."""
    values = items.tolist()
    return [values[first:last] for first, last in pairwise(bounds.tolist())]


def label_groups(labels: Ints) -> list[list[int]]:
    """Return the rows of each label, in the order of the labels."""
    sizes = np.bincount(labels)
    # NumPy sorts 16-bit integers in linear time.
    order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return cut(order, np.append(0, np.cumsum(sizes)))


def cover_groups(members: sparse.csr_array) -> list[list[int]]:
    """Return the distinct communities of an n x k indicator, largest first.

    A node in none becomes a singleton.
    """
    columns = members.tocsc()
    groups = cut(columns.indices, columns.indptr)
    groups += np.flatnonzero(np.diff(members.indptr) == 0)[:, None].tolist()
    distinct = {tuple(group): group for group in groups if group}
    return sorted(distinct.values(), key=len, reverse=True)


def node_sets(nodes: Sequence[Hashable], groups: list[list[int]]) -> list[set[Any]]:
    """Return groups of rows as sets of nodes."""
    if isinstance(nodes, range) and nodes == range(len(nodes)):
        return list(map(set, groups))
    return [set(map(nodes.__getitem__, group)) for group in groups]
