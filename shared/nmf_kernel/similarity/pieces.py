"""The sparse matrices from which similarities are put together."""

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Floats, reciprocal, refilled
from nmf_kernel.runtime.products import Operand
from nmf_kernel.runtime.workers import Workers
from nmf_kernel.similarity.operators import Product


def with_unit_mean(weights: sparse.csr_array) -> sparse.csr_array:
    """Return `weights` over their mean, for formulas that compare them with 1."""
    return weights / weights.data.mean() if weights.nnz else weights


def with_diagonal(matrix: sparse.csr_array, diagonal: Floats | float = 1.0) -> sparse.csr_array:
    """Return `matrix` plus a diagonal matrix."""
    n = matrix.shape[0]
    positions = np.arange(n + 1, dtype=np.int32)
    return matrix + sparse.csr_array((np.full(n, diagonal), positions[:-1], positions), (n, n))


def with_rows_scaled(matrix: sparse.csr_array, scales: Floats) -> sparse.csr_array:
    """Return diag(`scales`) `matrix`."""
    return refilled(matrix, matrix.data * np.repeat(scales, np.diff(matrix.indptr)))


def transitions(weights: sparse.csr_array) -> sparse.csr_array:
    """Return the steps of a random walk, which dies at a node with no way out."""
    return with_rows_scaled(weights, reciprocal(weights @ np.ones(weights.shape[1])))


def squared_rows(matrix: sparse.csr_array) -> Floats:
    """Return the squared length of each row."""
    return refilled(matrix, matrix.data**2) @ np.ones(matrix.shape[1])


def products(matrix: sparse.csr_array, workers: Workers) -> tuple[Product, Product]:
    """Return the threaded products with `matrix` and with its transpose."""
    operand = Operand(matrix)
    return (
        lambda block: operand.times(block, workers),
        lambda block: operand.transposed.times(block, workers),
    )
