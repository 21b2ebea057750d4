"""Symmetric NMF."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nmf_kernel.method import Method, choice
from nmf_kernel.problem import Model, Problem, Solution, Start
from nmf_kernel.similarity import DataMatrix, data_matrix, is_operator, operator, row_sums
from nmf_kernel.solvers.rows.quadratic import Quadratic, minimise


@dataclass(frozen=True, kw_only=True)
class SymmetricNMF(Method):
    """||X - H H'||^2, for X = (D + mean d)^-1/2 A (D + mean d)^-1/2.

    Parameters
    ----------
    published : bool
        If True, X is A itself, whose hubs draw most of the fit.
    """

    name = "snmf"
    source = "Wang, Li, Wang, Zhu and Ding (2011)"
    cost = "O(m)"

    published: bool = choice(False, True)

    def model(self, problem: Problem) -> Model:
        matrix = data_matrix(problem)
        if not self.published:
            matrix = _normalised(matrix)
        if not is_operator(matrix):
            return _RowModel(problem, sparse.csr_array(matrix))
        from nmf_kernel.solvers.dense import SYMMETRIC, DenseModel, SquaredError

        return DenseModel(problem, SquaredError(matrix, SYMMETRIC))

    def has_dense_factors(self, problem: Problem) -> bool:
        return problem.similarity is not None


def _normalised(matrix: DataMatrix) -> DataMatrix:
    """Divide by the degrees, each raised by their mean so that leaves do not take over."""
    degrees = row_sums(matrix)
    scales = (degrees + (degrees.sum() / max(np.count_nonzero(degrees), 1) or 1)) ** -0.5
    if is_operator(matrix):
        return operator(
            len(scales), lambda block: scales[:, None] * (matrix @ (scales[:, None] * block))
        )
    matrix = sparse.csr_array(matrix)
    values = np.repeat(scales, np.diff(matrix.indptr))
    values *= scales[matrix.indices]
    values *= matrix.data
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


class _RowModel:
    def __init__(self, problem: Problem, matrix: sparse.csr_array) -> None:
        self.matrix, self._problem = matrix, problem
        self._objective = Quadratic(
            matrix,
            matrix.diagonal(),
            masses=np.ones((matrix.shape[0], 1)),
            crowding=1.0,
            backgrounds=np.zeros(1),
            simplex=False,
            constant=float(np.einsum("e,e", matrix.data, matrix.data)),
        )

    def solve(self, start: Start, rng: np.random.Generator) -> Solution:
        return minimise(self._objective, start, self._problem, rng)
