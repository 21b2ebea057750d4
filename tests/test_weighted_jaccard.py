"""The weighted Jaccard similarity: exact values, and the estimates on large graphs."""

from itertools import product

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nmf_kernel.generators import planted_partition
from nmf_kernel.graph.matrix import graph_from_matrix
from nmf_kernel.problem import Problem
from nmf_kernel.runtime.workers import Workers
from nmf_kernel.similarity import WeightedJaccard, neighbourhoods, weighted_jaccard
from nmf_kernel.similarity.weighted_jaccard import on_edges

WHEEL = nx.Graph([(3, 4), (3, 5), (3, 7), (4, 6), (4, 7), (5, 6), (5, 7), (6, 7)])
EARED = nx.Graph([*WHEEL.edges, (3, 8), (4, 9), (8, 9)])


def checked(G):
    return graph_from_matrix(nx.to_scipy_sparse_array(G, sorted(G)))


def published(G, **parameters):
    return WeightedJaccard(published=True, **parameters).build(Problem(checked(G))).toarray()


def literal(G, hops, omega):
    distances = nx.floyd_warshall_numpy(G, sorted(G), weight=None)
    shells = {p: 1.0 * (np.maximum(distances, 1) == p) for p in range(1, hops + 1)}
    S = np.zeros_like(distances)
    for p, q in product(shells, repeat=2):
        shared = shells[p] @ shells[q].T
        union = shells[p].sum(axis=1)[:, None] + shells[q].sum(axis=1) - shared
        S += omega ** (p * q) * shared / np.maximum(union, 1)
    np.fill_diagonal(S, 0)
    return S


@pytest.mark.parametrize(("hops", "expected"), [(1, [3 / 8, 3 / 11]), (2, [73 / 128, 361 / 605])])
def test_the_papers_example(hops, expected):
    assert_allclose([published(G, hops=hops)[0, 1] for G in (WHEEL, EARED)], expected)


def test_three_hops():
    assert_allclose([published(G)[0, 1] for G in (WHEEL, EARED)], [73 / 128, 361 / 605])
    assert_allclose(published(EARED, omega=0.5)[2, [3, 5, 6]], [133 / 320, 107 / 320, 41 / 96])
    path = nx.path_graph(5)
    assert_allclose(published(path)[0], [0, 63515 / 12288, 385 / 192, 375 / 128, 1125 / 256])
    assert_allclose(published(path, omega=0.5)[0], [0, 83 / 192, 1 / 3, 5 / 16, 3 / 16])


@pytest.mark.parametrize("hops", [1, 2, 3, 4])
@pytest.mark.parametrize(("n", "m"), [(64, 60), (130, 170), (70, 400)])
def test_both_forms_match_the_literal_formula(n, m, hops):
    G = nx.gnm_random_graph(n, m, seed=hops)
    expected, graph = literal(G, hops, 0.6), checked(G)
    assert_allclose(published(G, hops=hops, omega=0.6), expected)
    assert_allclose(
        on_edges(graph, hops, 0.6, Workers()).toarray(), expected * graph.adjacency.toarray()
    )


def test_the_default_is_scaled_to_the_degrees():
    G = nx.karate_club_graph()
    graph = checked(G)
    S = literal(G, 2, 34 / 78) * graph.adjacency.toarray()
    ratios = graph.degrees / S.sum(axis=1)
    S *= np.sqrt(np.outer(ratios, ratios))
    matrix = WeightedJaccard().build(Problem(graph))
    assert_allclose(matrix.toarray(), S * graph.degrees.sum() / S.sum())
    assert_array_equal(matrix.indices, graph.adjacency.indices)


@pytest.mark.parametrize(
    "make",
    [
        lambda: graph_from_matrix(planted_partition(6000, seed=0)[0]),
        lambda: checked(nx.barabasi_albert_graph(6000, 2, seed=0)),
        lambda: checked(nx.wheel_graph(12_000)),
    ],
    ids=["planted", "power law", "hub"],
)
def test_shared_bits_estimate_it_closely(make, monkeypatch):
    graph = make()
    omega = min(0.5, 2 * graph.n / graph.adjacency.nnz)
    estimate = on_edges(graph, 2, omega, Workers())
    assert (estimate != estimate.T).nnz == 0
    with Workers(3) as workers:
        assert_array_equal(on_edges(graph, 2, omega, workers).data, estimate.data)
    monkeypatch.setattr(weighted_jaccard, "EXACT_NODES", graph.n)
    errors = np.abs(estimate.data / on_edges(graph, 2, omega, Workers()).data - 1)
    assert 0 < errors.mean() < 0.02
    assert errors.max() < 0.25


def test_a_sample_stands_for_a_long_list_of_neighbours(monkeypatch):
    monkeypatch.setattr(neighbourhoods, "SCAN_BUDGET", 0)
    A = np.triu(np.random.default_rng(0).random((600, 600)) < 0.6, 1)
    adjacency = graph_from_matrix(1.0 * (A + A.T)).adjacency
    closed = adjacency.toarray() + np.eye(600)
    common = neighbourhoods.common_weight(adjacency, None, Workers())
    errors = np.abs(common / (closed @ closed)[adjacency.nonzero()] - 1)
    assert 0 < errors.mean() < 0.03
