"""The evidence for communities in a signed graph where most pairs have a weight.

Such weights are measurements and not rare events. They are read as

    A_ij = s_i s_j (u_i u_j + mean_ij + Gaussian noise)

with one mean for each community and one for the other pairs. The scales s and the loadings u >= 0
of a factor that all nodes share are fitted for each partition, so neither can pass for a community.
Weights with heavy tails are read on a logarithmic scale, if that describes them better.
"""

import math

import numpy as np

from nmf_kernel.arrays import Floats, Ints
from nmf_kernel.graph.checked import Graph

_SWEEPS = 8
#: Sample correlations are not quite independent: halving mere noise can save these nats a node.
_CHANCE = 0.1
#: Keeps the evidence finite when the communities explain every weight.
_LEAST_VARIANCE = 1e-4


class Correlations:
    """The weights of a balanced graph, as tables."""

    def __init__(self, graph: Graph) -> None:
        self._rows = np.flatnonzero(graph.linked)
        self._linear = graph.adjacency[self._rows][:, self._rows].toarray()
        median = np.median(np.abs(graph.adjacency.data))
        self._damped = median * np.arcsinh(self._linear / median)
        # What damping saves by merely shrinking the weights: the mean log of its slope.
        self._shrinkage = np.log1p(np.square(self._linear / median)).mean() / 2
        self._plain = self._misfit(np.zeros(len(self._rows), np.int32))

    def evidence(self, labels: Ints) -> float:
        """Return the nats that `labels` save over one community, less the cost of their means."""
        labels = labels[self._rows]
        sizes = np.bincount(labels)
        if sizes.max() == len(labels):
            return 0.0
        saved = math.comb(len(labels), 2) * (self._plain - self._misfit(labels))
        return float(saved - _CHANCE * len(labels) - np.log1p(sizes * (sizes - 1) / 2).sum() / 2)

    def _misfit(self, labels: Ints) -> float:
        """Return the nats for one weight, up to a constant."""
        linear, damped = (_log_noise(table, labels) for table in (self._linear, self._damped))
        return min(linear, damped + self._shrinkage)


def _log_noise(table: Floats, labels: Ints) -> float:
    """Return the log of the noise's deviation, for scales whose product is 1."""
    variances, loadings = _fitted(table, labels, np.ones(len(labels)))
    # Half a step: a row's variance also falls as the other rows are scaled.
    scales = variances**0.25
    scales /= np.exp(np.log(scales).mean())
    variances = _fitted(table / np.outer(scales, scales), labels, loadings / scales)[0]
    return math.log(variances.mean()) / 2


def _fitted(table: Floats, labels: Ints, loadings: Floats) -> tuple[Floats, Floats]:
    """Fit the means and the loadings by turns. Return each row's variance, and the loadings."""
    same, sizes = labels[:, None] == labels, np.bincount(labels)
    pairs = sizes * (sizes - 1.0)
    other_pairs = max(len(labels) * (len(labels) - 1) - pairs.sum(), 1)
    inside = np.bincount(labels, table.sum(axis=1, where=same))
    between = table.sum() - inside.sum()
    for sweep in range(_SWEEPS + 1):
        sums, squares = np.bincount(labels, loadings), loadings**2
        inner = (inside - sums**2 + np.bincount(labels, squares)) / np.maximum(pairs, 1)
        outer = (between - sums.sum() ** 2 + np.square(sums).sum()) / other_pairs
        if sweep < _SWEEPS:
            # Unlike BLAS, einsum rounds alike whatever the number of threads.
            pull = np.einsum("ij,j->i", table, loadings) - outer * (sums.sum() - sums[labels])
            pull -= inner[labels] * (sums[labels] - loadings)
            best = np.maximum(pull, 0) / (squares.sum() - squares + _LEAST_VARIANCE)
            loadings = (loadings + best) / 2
    errors = np.where(same, inner[labels], outer)
    errors -= table
    errors += np.outer(loadings, loadings)
    np.fill_diagonal(errors, 0)
    return np.einsum("ij,ij->i", errors, errors) / len(labels) + _LEAST_VARIANCE, loadings
