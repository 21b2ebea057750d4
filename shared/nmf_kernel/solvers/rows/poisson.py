"""The Poisson model on sparse rows.

    A_ij ~ Poisson(mu_ij),    mu_ij = sum_c H_ic H_jc + eps d_i d_j / 2m

    J = sum_{i<j} (mu_ij - A_ij ln mu_ij) / phi  +  sum_{H_ic > 0} (ln(N / n_c) + s d_i / phi)

The second sum is the cost of memberships, of which community c has n_c out of N. Without it every
stray edge would buy one.
"""

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import entry_rows
from nmf_kernel.problem import Problem, Solution, Start
from nmf_kernel.solvers.rows.factor import start_rows, to_csr
from nmf_kernel.solvers.rows.poisson_rows import Counts, PoissonRows
from nmf_kernel.solvers.rows.poisson_state import WIDTH
from nmf_kernel.solvers.stopping import Trace

_FREE_SWEEPS = 30


class PoissonModel:
    """Symmetric KL factorisation with a degree-corrected background; s is the `sparsity`."""

    def __init__(self, problem: Problem, sparsity: float) -> None:
        self.problem, self.sparsity, self.counts = (
            problem,
            sparsity,
            Counts(problem.graph, problem.workers),
        )

    @property
    def matrix(self) -> sparse.csr_array:
        """The weights as counts."""
        return self.counts.graph.adjacency

    def solve(self, start: Start, rng: np.random.Generator) -> Solution:
        """Sweep over the rows whose neighbourhood changed, and refit eps and n_c in between."""
        counts, graph = self.counts, self.counts.graph
        pinned = np.zeros(graph.n, np.bool_) if start.pinned is None else start.pinned >= 0
        shares = start_rows(start, WIDTH)
        fitted = PoissonRows(counts, shares, start.k, pinned, self.problem.workers, rng)
        trace = Trace(
            self.problem, max_iter=100, tol=float(np.clip(graph.adjacency.nnz * 1.5e-8, 3e-5, 3e-2))
        )
        going = trace.record(self._objective(fitted))
        if not start.informed:
            _explore(fitted)
        while going and fitted.state.waiting.any():
            fitted.refit_background()
            fitted.sweep(self.sparsity)
            going = trace.record(self._objective(fitted))
        H = to_csr(fitted.rows, start.k)
        H.data *= graph.degrees[entry_rows(H)]
        strengths = H.copy()
        strengths.data *= fitted.state.totals[H.indices]
        factors = {"H": H, "eps": np.array(fitted.rate * counts.volume)}
        return Solution(factors, strengths, trace.objective, trace.stop_reason)

    def _objective(self, fitted: PoissonRows) -> float:
        loss = fitted.loss()
        further = np.flatnonzero(fitted.rows.columns[:, 1] >= 0)
        extras = (fitted.rows.columns[further, 1:] >= 0).sum(axis=1)
        surcharge = self.sparsity * (extras * fitted.state.degrees[further]).sum()
        naming = (fitted.sizes * fitted.state.costs).sum()
        return (loss + surcharge) / self.counts.dispersion + naming


def _explore(fitted: PoissonRows) -> None:
    """Let structure emerge from noise, which as it is could pay for no membership."""
    fitted.state.costs[:] = 0
    for _ in range(_FREE_SWEEPS):
        fitted.sweep(0.0)
        fitted.wake_all()
    fitted.loss()
