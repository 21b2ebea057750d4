"""Bayesian NMF, which prunes superfluous communities."""

from dataclasses import dataclass, replace

import numpy as np

from nmf_kernel.arrays import Ints
from nmf_kernel.method import parameter
from nmf_kernel.problem import Model, Problem, Solution, Start
from nmf_kernel.recipes._parts import Adapted, diagonal, loops
from nmf_kernel.similarity import sparse_matrix
from nmf_kernel.solvers.dense import (
    SYMMETRIC,
    TWO_FACTOR,
    DenseModel,
    Divergence,
    Relevance,
    SquaredError,
)
from nmf_kernel.solvers.dense.terms import divide

#: A column's prior counts the nodes of this many typical communities. Counting all nodes prunes
#: real communities once there are many.
_SIZES_COUNTED = 2.5
#: Moving a column has to save this much squared error: that of one typical edge.
_WORTH_A_MOVE = 2.0


@dataclass(frozen=True, kw_only=True)
class BayesianNMF(Adapted):
    """KL(X, W H') with automatic relevance determination. A given k is a ceiling.

    Parameters
    ----------
    a : float
        The shape of the Gamma prior on each column's precision. A larger one prunes more.
    b : float, optional
        Its rate: 0.5, or 2 if `published`. A larger one prunes less.
    published : bool
        If True, X is A + D scaled to [0, 1], and each column's prior counts all n nodes.
    """

    name = "bnmf"
    source = "Psorakis, Roberts, Ebden and Sheldon (2011)"
    cost = "O(mk)"
    uses_direction = True
    prunes = True

    a: float = parameter(5.0, high=1e9)
    b: float | None = parameter(None, low=1e-9, high=1e9)

    def model(self, problem: Problem) -> Model:
        matrix, warm_up = sparse_matrix(problem, directed=True), None
        if self.published:
            matrix = matrix + diagonal(matrix.sum(axis=1))
            matrix, nodes = matrix / (matrix.max() or 1), float(problem.graph.n)
        else:
            matrix = matrix + loops(problem.graph)
            sizes = self._natural_sizes(problem)
            nodes = min(_SIZES_COUNTED * float(np.median(sizes)), problem.graph.n)
            # Given columns to spare, the squared error would harden them into halves of groups.
            if (problem.k or 0) <= len(sizes):
                warm_up = _Reseating(problem, SquaredError(matrix, SYMMETRIC))
        relevance = Relevance(nodes + self.a - 1, self.setting(self.b, 0.5, 2.0))
        return DenseModel(problem, Divergence(matrix, TWO_FACTOR), relevance, warm_up=warm_up)

    def _natural_sizes(self, problem: Problem) -> Ints:
        """The sizes of the multilevel communities, the same for every restart."""
        free = replace(problem, k=None, constraints=None)
        labels = self.start(free, np.random.default_rng(0)).labels
        return np.bincount(labels[labels >= 0])


@dataclass(frozen=True, kw_only=True)
class InitialisedBayesianNMF(BayesianNMF):
    """`bnmf`, started from NNDSVD."""

    name = "ibnmf"
    source = "Tang, Xu, Feng and Yang (2014)"
    default_init = "nndsvd"


class _Reseating(DenseModel):
    """Moves the weakest column to the worst-fitted node, for as long as that lowers the objective.

    Among many equal communities a rough start gives some two columns and others none, and
    relevance determination can drop a column but never add one.
    """

    def solve(self, start: Start, rng: np.random.Generator) -> Solution:
        best, graph = super().solve(start, rng), self.problem.graph
        while True:
            squares = np.square(best.factors["H"])
            fitted = graph.adjacency @ squares.sum(axis=1)
            node = np.where(graph.linked, divide(fitted, graph.degrees), np.inf).argmin()
            around = [node, *graph.adjacency[[node]].indices]
            membership, weakest = best.strengths.copy(), squares.sum(axis=0).argmin()
            membership[around] = membership[:, weakest] = 0
            membership[around, weakest] = 1
            again = super().solve(Start(membership, pinned=start.pinned), rng)
            if best.objective[-1] - again.objective[-1] <= _WORTH_A_MOVE:
                return best
            best = again
