"""Building a sparse matrix a block of rows at a time, unless it is too large."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Ints
from nmf_kernel.runtime.memory import require_memory
from nmf_kernel.runtime.workers import Workers

#: A builder refuses to take more steps than this, which are about a minute's work.
MAX_WORK = 1e11
#: The numbers that a block holds while it is made.
BLOCK_ENTRIES = 2**20
CSR_ENTRY_BYTES = 12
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
    row_scratch: int = 0,
) -> sparse.csr_array:
    """Return the matrix whose rows `rows_of` makes, after judging its size by a sample of them.

    `row_scratch` is how many numbers a row takes while it is made, if more than it keeps.
    """
    row_entries = float(n)
    if n * n > BLOCK_ENTRIES:
        sample = np.random.default_rng(0).choice(n, _SAMPLED_ROWS, replace=False)
        row_entries = sum(rows_of(rows).nnz for rows in np.split(sample, 8)) / _SAMPLED_ROWS
    # The blocks and the whole exist side by side.
    require_memory(2 * CSR_ENTRY_BYTES * n * row_entries, what, remedy)
    height = max(int(BLOCK_ENTRIES // max(row_entries, row_scratch, 1)), 1)
    blocks: list[sparse.csr_array | None] = [None] * -(-n // height)

    def fill(first: int, last: int, _thread: int) -> None:
        for block in range(first, last):
            rows = rows_of(np.arange(block * height, min((block + 1) * height, n)))
            rows.sort_indices()
            blocks[block] = rows

    workers.split(fill, len(blocks), (len(blocks) - 1) * BLOCK_ENTRIES)
    return sparse.csr_array(sparse.vstack(blocks, format="csr"))
