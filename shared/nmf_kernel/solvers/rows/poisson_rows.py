"""The rows of a Poisson fit as they change, and sweeps over them."""

import numpy as np

from nmf_kernel.arrays import Bools
from nmf_kernel.graph.checked import Graph
from nmf_kernel.runtime.links import Links
from nmf_kernel.runtime.rounds import Rounds
from nmf_kernel.runtime.workers import Workers
from nmf_kernel.solvers.rows.factor import Rows, empty_rows
from nmf_kernel.solvers.rows.poisson_state import WIDTH, State, commit, measure, tally
from nmf_kernel.solvers.rows.poisson_steps import Constants, make_scratch, visit
from nmf_kernel.start.counts import dispersions, tempered

#: A sweep over fewer entries than this is quicker on one thread than in rounds.
_ROUND_WORK = 200_000
_FIRST_BACKGROUND = 0.3


class Counts:
    """A graph's weights as counts, and the sums of them that the likelihood needs."""

    def __init__(self, graph: Graph, workers: Workers) -> None:
        self.graph = graph = tempered(graph)
        self.dispersion = float(dispersions(graph, np.zeros(graph.n, np.int32), workers)[0])
        self.volume = float(graph.degrees.sum())
        #: The sum of d_i d_j over pairs.
        self.pairs = (self.volume**2 - float(np.square(graph.degrees).sum())) / 2
        linked = graph.degrees[graph.linked]
        self.degree_logs = float((linked * np.log(linked)).sum())


class PoissonRows:
    """Rows of theta = H / d, made from `shares`, whose rows sum to 1 and which they overwrite."""

    def __init__(
        self,
        counts: Counts,
        shares: Rows,
        k: int,
        pinned: Bools,
        workers: Workers,
        rng: np.random.Generator,
    ) -> None:
        graph = counts.graph
        self.counts, self.rows, self.workers = counts, shares, workers
        self.links = Links.of_matrix(graph.adjacency, weighted=graph.weighted)
        self.entries = graph.adjacency.nnz
        shares.columns[~graph.linked], shares.values[~graph.linked] = -1, 0
        self.state = State(
            graph.degrees,
            pinned,
            waiting=graph.linked.copy(),
            contested=np.zeros(graph.n, np.bool_),
            sole=np.empty(graph.n, np.int32),
            sole_values=np.empty(graph.n),
            totals=np.zeros(k),
            volumes=np.zeros(k),
            costs=np.zeros(k),
            scales=np.zeros(0),
            count_costs=np.zeros(WIDTH + 1),
        )
        #: The members of each community, and the nodes with each number of memberships.
        self.sizes, self.row_lengths = np.zeros(k), np.zeros(WIDTH + 1)
        self.tally()
        self.scales = np.sqrt((1 - _FIRST_BACKGROUND) / np.maximum(self.state.totals, 1e-300))
        shares.values[:] *= self.scales.take(shares.columns)
        #: eps / 2m
        self.rate = _FIRST_BACKGROUND / counts.volume
        self._unexplained = _FIRST_BACKGROUND * counts.volume / 2

        self._rounds = Rounds(graph.n, rng) if self.entries > _ROUND_WORK else None
        self._order = self._rounds.order if self._rounds else rng.permutation(graph.n).astype("i4")
        self._proposals = empty_rows(self._rounds.longest if self._rounds else 1, WIDTH)
        longest = int(np.diff(graph.adjacency.indptr).max())
        self._scratch = make_scratch(workers.threads_for(self.entries), k, longest)

    def tally(self) -> float:
        """Recount the columns, price their memberships, and return H's squared norm."""
        for array in self.state.totals, self.state.volumes, self.sizes, self.row_lengths:
            array[:] = 0
        squares = tally(self.rows, self.state, self.sizes, self.row_lengths)
        self.state.costs[:] = np.log(self.sizes.sum() / np.maximum(self.sizes, 1))
        return squares

    def loss(self) -> float:
        """Return the sum of mu - A ln mu over pairs, and bring the tallies up to date."""
        counts, n = self.counts, len(self._order)
        squares, logs, unexplained = self.tally(), np.empty(n), np.empty(n)
        arguments = self.links, self.rows, self.state, self.rate, logs, unexplained
        self.workers.split(measure, (n + 1) // 2, self.entries / 2, *arguments)
        self._unexplained = float(unexplained.sum())
        expected = (np.square(self.state.totals).sum() - squares) / 2 + self.rate * counts.pairs
        return expected - logs.sum() - counts.degree_logs - counts.volume / 2 * np.log(self.rate)

    def refit_background(self) -> None:
        """Take an EM step for eps after `loss`. It stays worth a fraction of an edge at least."""
        self.rate = max(self._unexplained, 0.1 * self.counts.dispersion) / self.counts.pairs

    def refit_scale(self) -> None:
        """After `loss`, scale H to expect the weight that the background leaves to it."""
        explained = max(self.counts.volume - 2 * self._unexplained, 1e-6 * self.counts.volume)
        factor = np.sqrt(explained / np.square(self.state.totals).sum())
        for array in self.scales, self.rows.values, self.state.sole_values, self.state.totals:
            array *= factor

    def wake_all(self) -> None:
        """Have the next sweep visit every row."""
        self.state.waiting[:] = self.counts.graph.linked

    def sweep(self, surcharge: float = 0.0, slack: float = 0.1) -> None:
        """Visit each waiting row once."""
        state, n = self.state, len(self._order)
        constants = Constants(self.rate, self.counts.dispersion, float(surcharge), slack)
        shared = self.links, self.rows, state, constants, self._scratch, self._proposals
        degree = self.entries / n
        if self._rounds is None or np.count_nonzero(state.waiting) * degree <= _ROUND_WORK:
            visit(0, n, 0, self._order, *shared, True)
            return
        for due in self._rounds.of(state.waiting):
            self.workers.split(visit, len(due), len(due) * degree, due, *shared, False)
            commit(due, self.rows, state, self._proposals)
