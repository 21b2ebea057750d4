"""Matrices that are known only by their products."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from nmf_kernel.arrays import Floats, Ints
from nmf_kernel.runtime.memory import require_memory

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

#: Multiplies an n x k block by a matrix. It returns a new array, and leaves the block alone.
Product: TypeAlias = Callable[[Floats], Floats]

#: Up to this many nodes an n x n array is small, and norms are computed exactly.
SMALL_NODES = 1200
#: The columns from which the norms of a larger operator are estimated.
PROBES = 64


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


def long_series(
    n: int, times: Product, transposed: Product | None = None, *, passes: float
) -> "LinearOperator":
    """Return the `operator` of many passes, which on a small graph are made once for all."""
    if n > SMALL_NODES:
        return operator(n, times, transposed, passes=passes)
    table = times(np.eye(n))
    return operator(n, lambda block: table @ block, lambda block: table.T @ block)


def passes_of(matrix: "LinearOperator") -> float:
    """Return the sparse products behind one product with `matrix`, as far as they are known."""
    return getattr(matrix, "passes", 1)


def squared_row_norms(n: int, times: Product, *, exact_up_to: int = SMALL_NODES) -> Floats:
    """Return them exactly for a small matrix, and otherwise a repeatable, unbiased estimate.

    Each probe has random signs on its own share of the columns and zeros elsewhere, so only
    entries that share a probe disturb each other.
    """
    width = n if n <= exact_up_to else PROBES
    require_memory(48 * n * width, "Scaling the similarity", "Use similarity='adjacency'.")
    rng = np.random.default_rng(0)
    probes = np.zeros((n, width))
    probes[np.arange(n), rng.permutation(n) % width] = rng.choice([-1.0, 1.0], n)
    images = times(probes)
    return np.einsum("ij,ij->i", images, images)


def clipped(times: Product) -> Product:
    """Keep a non-negative matrix's products non-negative, where rounding would not."""

    def product(block: Floats) -> Floats:
        result = times(block)
        return np.maximum(result, 0, out=result) if block.min(initial=0) >= 0 else result

    return product


def identity_columns(n: int, columns: Ints) -> Floats:
    """Return these columns of the n x n identity."""
    block = np.zeros((n, len(columns)))
    block[columns, np.arange(len(columns))] = 1
    return block
