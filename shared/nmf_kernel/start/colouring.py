"""Giving must-link groups columns so that no cannot-link or known label is violated."""

from collections import Counter
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Bools, Ints, entry_rows, strongest

#: Colouring is NP-hard, so the search gives up after undoing this many choices.
_MAX_RETREATS = 100_000


def colour(
    votes: sparse.csr_array, conflicts: sparse.csr_array, anchored: Bools, k: int | None
) -> Ints:
    """Return a column for each group, as high in its `votes` as the conflicts allow.

    Groups in `conflicts` get different columns, as do all `anchored` ones. Without `k`, a group
    that fits nowhere opens a new column.
    """
    columns = strongest(votes)
    rows = entry_rows(conflicts)
    clashes = (columns[rows] == columns[conflicts.indices]).any()
    if k is not None and (known := np.count_nonzero(anchored)) > k:
        raise ValueError(f"known has {known} different labels, more than k={k}. Raise k.")
    if (
        not clashes
        and (columns >= 0).all()
        and np.bincount(columns[anchored], minlength=1).max() < 2
    ):
        return columns
    search = _Search(votes, conflicts, anchored, k)
    if not search.run():
        raise ValueError(
            f"Found no partition into k={k} communities that satisfies the constraints. "
            "Raise k, leave it out, or drop some cannot-links."
        )
    return np.array(search.columns, np.int32)


class _Search:
    """Backtracking that takes the group with the most barred columns first (Brelaz, 1979)."""

    def __init__(
        self, votes: sparse.csr_array, conflicts: sparse.csr_array, anchored: Bools, k: int | None
    ) -> None:
        self.votes, self.k, self.anchored = votes, k, anchored.tolist()
        self.rivals = [row.tolist() for row in np.split(conflicts.indices, conflicts.indptr[1:-1])]
        self.columns = [-1] * len(anchored)
        self.barred: list[Counter[int]] = [Counter() for _ in self.columns]
        self.anchor_columns: set[int] = set()
        self.fresh = count(votes.shape[1])
        self.support = (votes @ np.ones(votes.shape[1])).tolist()
        self.queue: list[tuple[bool, int, float, int]] = []
        for group in range(len(anchored)):
            self._enqueue(group)

    def run(self) -> bool:
        """Colour every group, and return whether that worked."""
        path: list[tuple[int, Iterator[int]]] = []
        retreats = 0
        while self.queue:
            group = heappop(self.queue)[-1]
            if self.columns[group] >= 0:
                continue
            options = self._options(group)
            while (column := next(options, None)) is None:
                retreats += 1
                if not path or retreats > _MAX_RETREATS:
                    return False
                self._enqueue(group)
                group, options = path.pop()
                self._set(group, self.columns[group], -1)
            self._set(group, column, 1)
            path.append((group, options))
        return True

    def _enqueue(self, group: int) -> None:
        urgency = not self.anchored[group], -len(+self.barred[group]), -self.support[group]
        heappush(self.queue, (*urgency, group))

    def _options(self, group: int) -> Iterator[int]:
        span = slice(*self.votes.indptr[group : group + 2])
        voted = self.votes.indices[span][np.argsort(-self.votes.data[span], kind="stable")].tolist()
        rest = self.fresh if self.k is None else (c for c in range(self.k) if c not in voted)
        for columns in voted, rest:
            for column in columns:
                taken = self.anchored[group] and column in self.anchor_columns
                if not taken and not self.barred[group][column]:
                    yield column

    def _set(self, group: int, column: int, sign: int) -> None:
        """Give `group` its `column`, or with a `sign` of -1 take it back."""
        self.columns[group] = column if sign > 0 else -1
        if self.anchored[group]:
            self.anchor_columns ^= {column}
        for rival in self.rivals[group]:
            self.barred[rival][column] += sign
            if self.columns[rival] < 0:
                self._enqueue(rival)
