"""Building a sparse matrix a block of rows at a time, unless it is too large."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Floats, Ints
from nmf_kernel.runtime.memory import require_memory
from nmf_kernel.runtime.workers import MAX_CALL_WORK, Workers

#: A builder refuses to take more steps than this, which are about a minute's work.
MAX_WORK = 1e11
#: The numbers that a block holds while it is made.
BLOCK_ENTRIES = 2**20
CSR_ENTRY_BYTES = 12
#: The blocks and the whole exist side by side, and a recipe may copy the whole.
_PEAK_ENTRY_BYTES = 3 * CSR_ENTRY_BYTES
_SAMPLED_ROWS = 64

SPARSE_REMEDY = "Use similarity='weighted_jaccard' or 'adjacency', which stay on the edges."


def require_work(steps: float, what: str, remedy: str) -> None:
    """Raise `ValueError`, with the estimate and the remedy, if `steps` exceed `MAX_WORK`."""
    if steps > MAX_WORK:
        raise ValueError(
            f"{what} would take about {steps:.0e} steps, and the limit is {MAX_WORK:.0e}. {remedy}"
        )


def stack_rows(
    n: int,
    rows_of: Callable[[Ints], sparse.csr_array],
    workers: Workers,
    what: str,
    remedy: str = SPARSE_REMEDY,
    *,
    row_work: Floats | None = None,
) -> sparse.csr_array:
    """Return the matrix whose rows `rows_of` makes, after judging its size by a sample of them.

    `row_work` is the steps that each row takes, where these are more than its entries.
    """
    if row_work is not None:
        require_work(row_work.sum(), what, remedy)
    row_entries = float(n)
    if n * n > BLOCK_ENTRIES:
        sample = np.random.default_rng(0).choice(n, _SAMPLED_ROWS, replace=False)
        row_entries = sum(rows_of(rows).nnz for rows in np.split(sample, 8)) / _SAMPLED_ROWS
    require_memory(_PEAK_ENTRY_BYTES * n * row_entries, what, remedy)
    work = np.cumsum(np.maximum(np.zeros(n) if row_work is None else row_work, row_entries))
    groups = np.split(np.arange(n), np.flatnonzero(np.diff(work // BLOCK_ENTRIES)) + 1)
    blocks = {}

    def fill(first: int, last: int, _thread: int) -> None:
        for group in range(first, last):
            blocks[group] = rows_of(groups[group])
            blocks[group].sort_indices()

    # A sparse product and its sorting take several steps for each entry.
    workers.split(fill, len(groups), MAX_CALL_WORK * (len(groups) - 1))
    return sparse.csr_array(sparse.vstack([blocks[group] for group in sorted(blocks)], "csr"))
