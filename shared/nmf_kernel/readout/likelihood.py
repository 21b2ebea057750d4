"""The likelihood cover: a node is in the set of communities that describes its edges best."""

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Ints
from nmf_kernel.graph.checked import Graph
from nmf_kernel.problem import Start
from nmf_kernel.runtime.workers import Workers
from nmf_kernel.solvers.rows.factor import start_rows, to_csr
from nmf_kernel.solvers.rows.poisson_rows import Counts, PoissonRows
from nmf_kernel.solvers.rows.poisson_state import WIDTH

_SWEEPS = 4
#: A node begins in the communities that have this share of its strongest.
_FIRST_SHARE = 0.2


def likelihood_cover(
    graph: Graph, strengths: sparse.csr_array, labels: Ints, workers: Workers
) -> sparse.csr_array:
    """Return the cover that the Poisson model favours when a node's communities share it equally.

    With t memberships held, another must add more log-likelihood than

        ln(N / n_c) + ln((N_t + 1) / (N_{t+1} + 1)) - ln(t + 1)

    where community c has n_c of the N memberships, and N_t nodes have t. So the rarer overlap is
    in a graph, the more evidence it takes.
    """
    k = strengths.shape[1]
    shares = start_rows(Start(strengths), WIDTH)
    held = shares.values >= _FIRST_SHARE * shares.values[:, :1]
    held &= shares.columns >= 0
    shares.columns[~held] = -1
    shares.values[:] = held / np.maximum(held.sum(axis=1), 1)[:, None]
    free = np.zeros(graph.n, np.bool_)
    fitted = PoissonRows(Counts(graph, workers), shares, k, free, workers, np.random.default_rng(0))
    fitted.state = fitted.state._replace(scales=fitted.scales)
    orderings = np.log(np.arange(1, WIDTH + 1)).cumsum()
    for sweep in range(_SWEEPS):
        fitted.loss()
        fitted.refit_background()
        rarity = -np.log1p(fitted.row_lengths[1:]) if sweep else 0
        fitted.state.count_costs[1:] = rarity - orderings
        fitted.state.waiting[:] |= fitted.state.contested
        fitted.sweep(surcharge=0.0)
    return to_csr(fitted.rows, k).astype(np.bool_)
