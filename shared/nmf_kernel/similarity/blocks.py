"""Building a sparse matrix a block of rows at a time, unless it is too large."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Floats, Ints, refilled
from nmf_kernel.runtime.memory import require_memory
from nmf_kernel.runtime.workers import MAX_CALL_WORK, Workers
from nmf_kernel.similarity.operators import SMALL_NODES

#: A builder refuses to take more steps than this, which are about a minute's work.
MAX_WORK = 1e11
#: The numbers that a block holds while it is made.
BLOCK_ENTRIES = 2**20
CSR_ENTRY_BYTES = 12
#: The blocks and the whole exist side by side, and a recipe may copy the whole.
_PEAK_ENTRY_BYTES = 3 * CSR_ENTRY_BYTES
#: What making and sorting an entry takes. It also keeps their number within 32 bits.
_ENTRY_STEPS = 100
_SAMPLED_ROWS = 64


def require_work(steps: float, what: str, remedy: str) -> None:
    """Raise `ValueError`, with the estimate and the remedy, if `steps` exceed `MAX_WORK`."""
    if steps > MAX_WORK:
        raise ValueError(
            f"{what} would take about {steps:.0e} steps, and the limit is {MAX_WORK:.0e}. {remedy}"
        )


def walk_counts(edges: sparse.csr_array, steps: int) -> Floats:
    """Return a bound on the edges that a search follows in step `steps`, from each node."""
    pattern, walks = refilled(edges, np.ones(edges.nnz)), np.ones(edges.shape[0])
    for _ in range(steps):
        walks = np.minimum(pattern @ walks, edges.nnz)
    return walks + 1


def stack_rows(
    rows_of: Callable[[Ints], sparse.csr_array],
    row_work: Floats,
    workers: Workers,
    what: str,
    remedy: str,
) -> sparse.csr_array:
    """Return the square matrix whose rows `rows_of` makes, once a sample shows that it fits.

    Rows are sampled by their `row_work`, or else the few neighbours of a hub would be missed.
    """
    n = len(row_work)
    entries = float(n * n)
    if n > SMALL_NODES:
        chances = row_work / row_work.sum()
        sample = np.random.default_rng(0).choice(n, _SAMPLED_ROWS, p=chances)
        lengths = np.concatenate([np.diff(rows_of(rows).indptr) for rows in np.split(sample, 8)])
        entries = min(entries, float(np.mean(lengths / chances[sample])))
    require_memory(_PEAK_ENTRY_BYTES * entries, what, remedy)
    require_work(_ENTRY_STEPS * entries, what, remedy)
    work = np.cumsum(np.maximum(row_work, entries / max(n, 1)))
    groups = np.split(np.arange(n), np.flatnonzero(np.diff(work // BLOCK_ENTRIES)) + 1)
    blocks = {}

    def fill(first: int, last: int, _thread: int) -> None:
        for group in range(first, last):
            blocks[group] = rows_of(groups[group])
            blocks[group].sort_indices()

    # Each block is a call's worth of work.
    workers.split(fill, len(groups), MAX_CALL_WORK * (len(groups) - 1))
    return sparse.csr_array(sparse.vstack([blocks[group] for group in sorted(blocks)], "csr"))
