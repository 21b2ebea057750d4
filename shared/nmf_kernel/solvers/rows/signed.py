"""A model of friends inside communities and enemies between them.

With rows of H on the simplex, and for each sign its degrees d and total weight 2m, it minimises

    J(H) = b+ (-2 tr(H'A+H) + (omega ||H'd+||^2 + (gamma+ - omega) ||H'D+H||^2) / m+)
         - b- (-2 tr(H'A-H) + gamma- ||H'd-||^2 / m-)

The first line is a squared error of the positive edges over a background. The second charges for
negative edges inside communities beyond their expectation. For hard rows and b = gamma = 1, J is
signed modularity times -4 (m+ + m-). The parameters come from a partition: with them, J on hard
rows follows the likelihood of its densities, so a sign counts as far as it tells groups apart.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nmf_kernel.arrays import Ints
from nmf_kernel.graph.checked import Graph
from nmf_kernel.problem import Problem, Solution, Start
from nmf_kernel.runtime.workers import Workers
from nmf_kernel.solvers.rows.planted import Layer, divided_components
from nmf_kernel.solvers.rows.quadratic import Quadratic, minimise

#: A sign that tells nothing still breaks ties, with this share of the other's weight.
_LEAST_WEIGHT = 0.05
#: Fewer nodes have too few pairs to tell their scales from their communities.
_LEAST_DENSE = 10
_BALANCING_SWEEPS = 12
#: Balanced weights count in full up to about this many medians, and by their logarithm beyond.
_OUTLYING = 10


class Calibration(NamedTuple):
    """The weights b and the resolutions gamma, each for the positive and the negative edges.

    `background` is omega, as a share of gamma+.
    """

    weights: tuple[float, float] = (1.0, 1.0)
    resolutions: tuple[float, float] = (1.0, 1.0)
    background: float = 0.5

    def finer(self, factor: float) -> "Calibration":
        """Return the calibration for communities that are about `factor` times as many."""
        positive, negative = self.resolutions
        return self._replace(resolutions=(positive * factor, negative / factor))


def has_enemies(graph: Graph) -> bool:
    """Whether a pair has a negative weight, once the arcs of a directed graph are added up."""
    return graph.weight_range[0] < 0


def is_dense(graph: Graph) -> bool:
    """Whether most pairs of linked nodes have a signed weight, as in a correlation matrix."""
    n = int(np.count_nonzero(graph.linked))
    return has_enemies(graph) and n >= _LEAST_DENSE and 2 * graph.adjacency.nnz > n * (n - 1)


def balanced(graph: Graph) -> Graph:
    """Return a dense `graph` without its nodes' scales, such as the units of covariances.

    Outlying weights are damped, or a few of them would decide.
    """
    adjacency = graph.adjacency.copy()
    _equalise_rows(adjacency)
    adjacency.data = np.arcsinh(adjacency.data / (_OUTLYING * np.median(np.abs(adjacency.data))))
    # The outliers had a say in the first scales.
    _equalise_rows(adjacency)
    return Graph(graph.nodes, adjacency)


def _equalise_rows(matrix: sparse.csr_array) -> None:
    """Scale rows and columns alike, in place, until each row's entries have a mean square of 1."""
    entries = np.diff(matrix.indptr)
    squares, factors = matrix.power(2), np.ones(len(entries))
    for _ in range(_BALANCING_SWEEPS):
        sums = squares @ factors
        factors = np.sqrt(np.divide(factors * entries, sums, out=factors, where=sums > 0))
    factors = np.sqrt(factors)
    matrix.data *= np.repeat(factors, entries) * factors[matrix.indices]


@dataclass(frozen=True, eq=False)
class Layers:
    """A graph's positive and negative edges."""

    positive: Layer
    negative: Layer

    @classmethod
    def of(cls, graph: Graph, workers: Workers) -> "Layers":
        """Split `graph` by sign."""
        hostile = Graph(graph.nodes, -graph.adjacency).positive
        return cls(Layer(graph.positive, workers), Layer(hostile, workers))

    def calibration(self, labels: Ints) -> Calibration:
        """Return the parameters that are likeliest for `labels`."""
        friends, enemies = self.positive.densities(labels), self.negative.densities(labels)
        positive = max(friends.contrast, 0) / self.positive.dispersion
        negative = max(-enemies.contrast, 0) / self.negative.dispersion
        most = max(positive, negative)
        if most == 0:
            return Calibration(resolutions=(1.0, 0.0))
        weights = max(positive / most, _LEAST_WEIGHT), max(negative / most, _LEAST_WEIGHT)
        # Strangers attract each other only where enemies are shown to stay apart.
        resolutions = friends.resolution, enemies.log_mean if negative else 0.0
        return Calibration(weights, resolutions, friends.background / friends.resolution)

    def objective(self, calibration: Calibration) -> Quadratic:
        """Return J."""
        friends, enemies = self.positive.graph, self.negative.graph
        positive, negative = calibration.weights
        matrix = positive * friends.adjacency - negative * enemies.adjacency
        masses = np.column_stack([self.positive.masses, self.negative.masses])
        edge_terms = Quadratic(matrix, np.zeros(friends.n), masses, 0.0, np.zeros(2), simplex=True)
        return self.recalibrated(edge_terms, calibration)

    def recalibrated(self, objective: Quadratic, calibration: Calibration) -> Quadratic:
        """Return `objective` for other resolutions, and the weights that it has."""
        (weights, resolutions, share), layers = calibration, (self.positive, self.negative)
        positive, negative = (
            2 * weight * resolution / (layer.volume or 1)
            for weight, resolution, layer in zip(weights, resolutions, layers, strict=True)
        )
        backgrounds = np.array([share * positive, -negative])
        return replace(objective, crowding=(1 - share) * positive, backgrounds=backgrounds)


class SignedModel:
    """The model on one graph, calibrated anew on each start that is more than noise."""

    def __init__(self, problem: Problem) -> None:
        self._problem, graph = problem, problem.graph
        self._graph = balanced(graph) if is_dense(graph) else graph

    @property
    def matrix(self) -> sparse.csr_array:
        """The signed weights, balanced if the graph is dense."""
        return self._graph.adjacency

    def solve(self, start: Start, rng: np.random.Generator) -> Solution:
        """Fit H."""
        problem, graph = self._problem, self._graph
        graph = divided_components(graph, start.labels) if start.informed else graph
        layers = Layers.of(graph, problem.workers)
        calibration = layers.calibration(start.labels) if start.informed else Calibration()
        parts = problem.parts if problem.k is None and start.informed else None
        return minimise(replace(layers.objective(calibration), parts=parts), start, problem, rng)
