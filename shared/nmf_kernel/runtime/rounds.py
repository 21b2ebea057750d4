"""Sweeps over nodes whose result does not depend on the number of threads.

A sweep is cut into rounds. In a round, threads propose changes from a frozen state, and then one
thread commits them in order.
"""

from collections.abc import Iterator

import numpy as np

from nmf_kernel.arrays import Bools, Ints

ROUNDS = 16
#: Longer rounds would keep Ctrl-C waiting, and their proposals would leave the cache.
MAX_ROUND_NODES = 65_536
#: Up to this many consecutive nodes share a round, and so their cache lines.
_LONGEST_RUN = 16


class Rounds:
    """A seeded division of `n` nodes into rounds, each in increasing order for locality."""

    def __init__(self, n: int, rng: np.random.Generator) -> None:
        count = min(max(ROUNDS, -(-n // MAX_ROUND_NODES)), 2**16)
        run = min(n // 2048 + 1, _LONGEST_RUN)
        round_of = rng.integers(count, size=-(-n // run), dtype=np.uint16)
        runs = np.argsort(round_of, kind="stable").astype(np.int32)
        order = (runs[:, None] * np.int32(run) + np.arange(run, dtype=np.int32)).ravel()
        #: All nodes, round after round.
        self.order = order[order < n]
        sizes = np.bincount(round_of) * run
        sizes[round_of[-1]] -= -n % run
        self._rounds = np.split(self.order, np.cumsum(sizes)[:-1])
        #: The most nodes in one round, hence the room that proposals need.
        self.longest = max(map(len, self._rounds))

    def of(self, waiting: Bools) -> Iterator[Ints]:
        """Yield each round's waiting nodes, as they are when it comes, and clear their flags."""
        everyone = waiting.all()  # Only a node's own round clears its flag.
        for nodes in self._rounds:
            due = nodes if everyone else nodes[waiting.take(nodes)]
            if len(due):
                waiting[due] = False
                yield due
