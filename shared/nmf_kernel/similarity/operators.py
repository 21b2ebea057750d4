"""Matrices that are known only by their products."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from nmf_kernel.arrays import Floats

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

#: Multiplies an n x k block by a matrix. It returns a new array, and leaves the block alone.
Product: TypeAlias = Callable[[Floats], Floats]


def operator(
    n: int, times: Product, transposed: Product | None = None, *, passes: float = 1
) -> "LinearOperator":
    """Return the n x n operator with these products; without `transposed` it is symmetric.

    `passes` is the number of sparse products behind one of its own.
    """
    from scipy.sparse.linalg import LinearOperator

    def on_blocks(product: Product) -> Product:
        return lambda block: product(np.ascontiguousarray(block, np.float64).reshape(n, -1))

    forward, backward = on_blocks(times), on_blocks(transposed or times)
    matrix = LinearOperator(
        (n, n), matvec=forward, matmat=forward, rmatvec=backward, rmatmat=backward, dtype=np.float64
    )
    matrix.passes = passes
    return matrix


def passes_of(matrix: "LinearOperator") -> float:
    """Return the sparse products behind one product with `matrix`, as far as they are known."""
    return getattr(matrix, "passes", 1)


def unit_columns(n: int, columns: np.ndarray) -> Floats:
    """Return these columns of the n x n identity."""
    block = np.zeros((n, len(columns)))
    block[columns, np.arange(len(columns))] = 1
    return block


def reciprocal(values: Floats) -> Floats:
    """Return 1 / `values`, and 0 where they are not positive."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values > 0)
