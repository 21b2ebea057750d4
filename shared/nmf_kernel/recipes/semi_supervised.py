"""Models that weigh must-links, cannot-links and known labels against the graph."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import entry_rows
from nmf_kernel.method import Method, parameter
from nmf_kernel.problem import Model, Problem
from nmf_kernel.recipes._parts import Adapted, diagonal, weighted_sum
from nmf_kernel.recipes._priors import Priors
from nmf_kernel.similarity import SIMILARITIES, DataMatrix, data_matrix, row_sums, sparse_matrix
from nmf_kernel.solvers.dense import (
    SYMMETRIC,
    TWO_FACTOR,
    DenseModel,
    Divergence,
    Laplacian,
    LinkedDivergence,
    SquaredError,
    Term,
)


@dataclass(frozen=True, kw_only=True)
class SemiSupervisedSNMF(Adapted):
    """||X + gamma M - beta C - H H'||^2, where M marks the must-links and C the cannot-links.

    Parameters
    ----------
    gamma, beta : float, optional
        Both 1, the weight of a typical edge; 0.3 and 0.001 if `published`.
    published : bool
        If True, X is the diffusion kernel and not the adjacency.
    """

    name = "snmf_ss"
    source = "Ma, Gao, Yong and Fu (2010)"
    soft_constraints = True

    gamma: float | None = parameter(None, high=1e9)
    beta: float | None = parameter(None, high=1e9)

    def model(self, problem: Problem) -> Model:
        kernel, priors = SIMILARITIES["sk"]() if self.published else None, Priors.of(problem)
        matrix = weighted_sum(
            problem,
            (1, data_matrix(problem, kernel, rescale=not self.published)),
            (self.setting(self.gamma, 1.0, 0.3), priors.links()),
            (-self.setting(self.beta, 1.0, 0.001), priors.rifts()),
        )
        return DenseModel(problem, SquaredError(matrix, SYMMETRIC))


@dataclass(frozen=True, kw_only=True)
class Master1(Method):
    """||X - W H'||^2, where X is A + I with `alpha` on must-links and 0 on cannot-links.

    Parameters
    ----------
    alpha : float
        A must-link's weight, in typical edges. A heavier edge keeps its own.
    """

    name = "ss_master1"
    source = "Zhang (2013)"
    soft_constraints = True
    closed: ClassVar[bool] = False

    alpha: float = parameter(2.0, high=1e9)

    def model(self, problem: Problem) -> Model:
        matrix, priors = sparse_matrix(problem), Priors.of(problem, closed=self.closed)
        ends = entry_rows(matrix), matrix.indices
        weights = np.maximum(matrix.data - self.alpha * priors.are_linked(*ends), 0)
        weights[priors.are_apart(*ends)] = 0
        rest = sparse.csr_array((weights, matrix.indices, matrix.indptr), shape=matrix.shape)
        parts = (1, rest), (1, diagonal(problem.graph.linked)), (self.alpha, priors.links())
        return DenseModel(problem, SquaredError(weighted_sum(problem, *parts), TWO_FACTOR))


@dataclass(frozen=True, kw_only=True)
class Master2(Master1):
    """`ss_master1` with every constraint that follows from the given ones."""

    name = "ss_master2"
    source = "Zhang, Sun and Wang (2013)"
    closed = True


@dataclass(frozen=True, kw_only=True)
class _LinkRegularised(Adapted):
    """W H' with a penalty on the differences between must-linked rows of H."""

    source = "Yang, Cao, Jin, Wang and Meng (2015)"
    takes = frozenset({"must_link", "known", "similarity"})
    uses_direction = True
    soft_constraints = True

    lam: float = parameter(5.0, high=1e9)

    def links(self, problem: Problem) -> DataMatrix:
        """Return the must-links, scaled so that many pull a node no harder than one does."""
        priors = Priors.of(problem)
        if self.published:
            return priors.links()
        return priors.links(np.maximum(row_sums(priors.links()), 1) ** -0.5)

    def joined(self, problem: Problem, loss: Term, penalty: Term) -> Model:
        """Return the model, which is read off H unless some nodes may lack in-edges."""
        regularised = problem.graph.arcs is None and problem.constraints is not None
        strengths = TWO_FACTOR.target_masses if regularised else None
        return DenseModel(problem, loss, penalty, strengths=strengths)


@dataclass(frozen=True, kw_only=True)
class LinkRegularisedLSE(_LinkRegularised):
    """||X - W H'||^2 + lam tr(H'LH), with L the Laplacian of the must-links.

    Parameters
    ----------
    lam : float
        The weight of the must-links.
    published : bool
        If True, X has no loops, and each must-link counts 1 however many a node has.
    """

    name = "g_lse"

    def model(self, problem: Problem) -> Model:
        loss = SquaredError(self.data(problem), TWO_FACTOR)
        return self.joined(problem, loss, Laplacian(self.links(problem), self.lam, unit_basis=True))


@dataclass(frozen=True, kw_only=True)
class LinkRegularisedKL(_LinkRegularised):
    """KL(X, W H') + lam <H, L log H>, with L the Laplacian of the must-links.

    Parameters
    ----------
    lam : float
        The weight of the must-links.
    published : bool
        If True, each must-link counts 1 however many a node has.
    """

    name = "g_kl"
    cost = "O(mk)"

    def model(self, problem: Problem) -> Model:
        loss = Divergence(sparse_matrix(problem, directed=True), TWO_FACTOR)
        return self.joined(problem, loss, LinkedDivergence(self.links(problem), self.lam))
