"""Bayesian NMF, which prunes superfluous communities."""

from dataclasses import dataclass, replace

import numpy as np

from nmf_kernel.method import parameter
from nmf_kernel.problem import Model, Problem
from nmf_kernel.recipes._parts import Adapted, diagonal, loops
from nmf_kernel.similarity import sparse_matrix
from nmf_kernel.solvers.dense import TWO_FACTOR, DenseModel, Divergence, Relevance


@dataclass(frozen=True, kw_only=True)
class BayesianNMF(Adapted):
    """KL(X, W H') with automatic relevance determination. A given k is a ceiling.

    Parameters
    ----------
    a, b : float
        The shape and the rate of the Gamma prior on each column's precision.
    published : bool
        If True, X is A + D scaled to [0, 1], and each column's prior counts all n nodes.
    """

    name = "bnmf"
    source = "Psorakis, Roberts, Ebden and Sheldon (2011)"
    cost = "O(mk)"
    uses_direction = True
    prunes = True

    a: float = parameter(5.0, high=1e9)
    b: float = parameter(2.0, low=1e-9, high=1e9)

    def model(self, problem: Problem) -> Model:
        matrix, graph = sparse_matrix(problem, directed=True), problem.graph
        if self.published:
            matrix = matrix + diagonal(matrix.sum(axis=1))
            matrix, members = matrix / (matrix.max() or 1), float(graph.n)
        else:
            matrix = matrix + loops(graph)
            natural = self.start(
                replace(problem, k=None, constraints=None), np.random.default_rng(0)
            )
            members = graph.n / natural.k
        relevance = Relevance(max(members + self.a - 1, 0), self.b)
        return DenseModel(problem, Divergence(matrix, TWO_FACTOR), relevance)


@dataclass(frozen=True, kw_only=True)
class InitialisedBayesianNMF(BayesianNMF):
    """`bnmf`, started from NNDSVD."""

    name = "ibnmf"
    source = "Tang, Xu, Feng and Yang (2014)"
    default_init = "nndsvd"
