"""Attributes in any units, brought to one scale without filling in a sparse matrix."""

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Floats, Ints, Matrix, entry_rows
from nmf_kernel.runtime.memory import require_memory

#: Values are compressed beyond this multiple of their column's typical size.
_LINEAR_RANGE = 3.0
#: Bytes for each stored value at the peak of scaling and projecting.
_PEAK_BYTES = 72


def standardised(matrix: Matrix) -> tuple[sparse.csr_array, Ints]:
    """Return the columns that vary, each as a row of unit variance, and their numbers.

    A column is measured from its median, which keeps a sparse one sparse, and passes through an
    inverse hyperbolic sine, so that a few huge values cannot take up its variance. One that sets
    a single node apart, as an id does, is left out.
    """
    n = matrix.shape[0]
    require_memory(
        _PEAK_BYTES * float(matrix.size),
        f"Scaling {matrix.size:,} attribute values",
        "Pass fewer attributes, or a sparse matrix if most values are zero.",
    )
    values = sparse.csr_array(matrix.T) / 2  # The difference of two halves cannot overflow.
    values.eliminate_zeros()
    full = np.flatnonzero(2 * np.diff(values.indptr) > n)
    if len(full):
        block = values[full].toarray()
        block -= np.partition(block, (n - 1) // 2, axis=1)[:, (n - 1) // 2, None]
        others = np.setdiff1d(np.arange(values.shape[0]), full)
        values = sparse.vstack([values[others], sparse.csr_array(block)], format="csr")
        values = values[np.argsort(np.concatenate([others, full]))]
    kept = np.flatnonzero(np.diff(values.indptr) > 1)
    values = values[kept]
    owners, logs = entry_rows(values), np.log(np.abs(values.data))
    typical = np.bincount(owners, logs, len(kept)) / np.diff(values.indptr)
    ratios = np.exp(np.minimum(logs - typical[owners], 700))
    values.data = np.copysign(np.arcsinh(ratios / _LINEAR_RANGE), values.data)
    values.data /= np.sqrt(moments(values, np.full(n, 1 / n))[1])[owners]
    return values, kept


def moments(columns: sparse.csr_array, shares: Floats) -> tuple[Floats, Floats]:
    """Return the mean and variance of each row of `columns`, with nodes weighted by `shares`."""
    means = columns @ shares
    return means, np.maximum(columns.power(2) @ shares - means**2, 0)
