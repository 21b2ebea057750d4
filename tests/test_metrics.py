import warnings
from itertools import combinations

import igraph as ig
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import nmf_kernel
from nmf_kernel import metrics
from nmf_kernel.graph.matrix import graph_from_matrix
from nmf_kernel.metrics import pairs

AGREEMENT = [
    getattr(metrics, name) for name in sorted({*metrics.__all__} - {*metrics.GRAPH_METRICS})
]
TWO_CLIQUES = nx.Graph([*combinations(range(4), 2), *combinations(range(3, 7), 2), (6, 7)])


def matrix_of(graph):
    return nx.to_scipy_sparse_array(graph, nodelist=sorted(graph))


def random_cover(rng, n=40):
    """Sets of very mixed sizes that hold every node."""
    sizes = rng.choice([1, 2, 5, n // 3, 3 * n // 4], rng.integers(1, 8))
    cover = [set(rng.choice(n, size, replace=False).tolist()) for size in sizes]
    rest = set(range(n)).difference(*cover)
    return cover + [rest] * bool(rest)


def sets_of(labels):
    return [set(np.flatnonzero(labels == label).tolist()) for label in np.unique(labels)]


@pytest.mark.parametrize("metric", AGREEMENT)
def test_every_form_of_input_scores_alike(metric):
    labels, truth = np.array([1, 1, -1, -1, -1, 7]), [{0, 1, 2}, {3, 4, 5}]
    expected = metric(sets_of(labels), truth)
    assert 0 < expected < 1
    forms = [
        labels,
        [str(label) for label in labels],
        dict(reversed(list(enumerate(labels)))),
        pd.Series(labels)[::-1],
        iter([[0, 1, 1], [], (2, 3, 4), frozenset({5})]),
        ig.VertexClustering(ig.Graph(6), [0, 0, 1, 1, 1, 2]),
        sparse.csr_array(np.eye(3)[[0, 0, 1, 1, 1, 2]]),
    ]
    assert [metric(form, truth) for form in forms] == pytest.approx([expected] * len(forms))
    assert metric(truth, truth) == pytest.approx(1)
    assert metric([0, 0, 0], [5, 5, 5]) == metric([], []) == 1


@pytest.mark.parametrize("metric", AGREEMENT)
def test_nodes_restricts_the_score(metric):
    truth = {"a": 0, "b": 0, "c": 1, "d": 1, "e": None}
    found = [{"a", "b", "e"}, {"c", "d"}, {"f"}]
    assert metric(found, truth, nodes="abcd") == pytest.approx(1)


def test_labels_follow_the_nodes_of_a_fit():
    names = list("fedcba")
    frame = pd.DataFrame(np.kron(np.eye(2), np.ones((3, 3))), names, names)
    fit = nmf_kernel.fit(frame, seed=0)
    assert metrics.nmi(fit, [0, 0, 0, 1, 1, 1]) == metrics.nmi(fit, [{*"abc"}, {*"def"}]) == 1
    assert metrics.modularity(frame, fit) == metrics.modularity(frame, [{*"abc"}, {*"def"}]) == 0.5


@pytest.mark.parametrize("seed", range(20))
def test_partition_scores_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(rng.integers(1, 30), size=60)
    found = np.where(rng.random(60) < rng.random(), rng.integers(25, size=60), truth)
    table = pd.crosstab(found, truth).to_numpy()
    matched = table[linear_sum_assignment(table, maximize=True)].sum()
    assert metrics.matched_accuracy(found, truth) == pytest.approx(matched / 60)
    assert metrics.omega(found, truth) == pytest.approx(adjusted_rand_score(found, truth))
    assert metrics.ami(found, truth) == pytest.approx(adjusted_mutual_info_score(found, truth))


@pytest.mark.parametrize("large", [0, 6, 500])
@pytest.mark.parametrize("seed", range(6))
def test_cover_scores_match_their_definitions(seed, large, monkeypatch):
    monkeypatch.setattr(pairs, "_LARGE", large)
    rng = np.random.default_rng(seed)
    found, truth = random_cover(rng), random_cover(rng)
    x, y = (
        np.array(
            [sum(u in part and v in part for part in cover) for u, v in combinations(range(40), 2)]
        )
        for cover in (found, truth)
    )
    chance = sum(np.mean(x == shared) * np.mean(y == shared) for shared in range(9))
    assert metrics.omega(found, truth) == pytest.approx((np.mean(x == y) - chance) / (1 - chance))
    pair_f = 2 * np.sum((x > 0) & (y > 0)) / (np.sum(x > 0) + np.sum(y > 0))
    assert metrics.pairwise_f(found, truth) == pytest.approx(pair_f)
    f1 = np.array([[2 * len(a & b) / (len(a) + len(b)) for b in truth] for a in found])
    assert metrics.best_match_f1(found, truth) == pytest.approx(
        (f1.max(0).mean() + f1.max(1).mean()) / 2
    )


def literal_overlapping_nmi(found, truth, n):
    def h(count):
        return -count * np.log(count / n) if count else 0

    def entropy(a):
        return h(len(a)) + h(n - len(a))

    def given(a, b):
        agreeing, differing = h(len(a & b)) + h(n - len(a | b)), h(len(a - b)) + h(len(b - a))
        return agreeing + differing - entropy(b) if agreeing >= differing else entropy(a)

    sides = (found, truth), (truth, found)
    shared = sum(entropy(a) - min(given(a, b) for b in y) for x, y in sides for a in x) / 2
    return shared / max(sum(map(entropy, found)), sum(map(entropy, truth)))


def test_overlapping_nmi_matches_its_definition():
    rng = np.random.default_rng(0)
    for _ in range(30):
        found, truth = random_cover(rng), random_cover(rng)
        expected = literal_overlapping_nmi(found, truth, 40)
        assert metrics.overlapping_nmi(found, truth) == pytest.approx(expected)


def test_overlapping_nmi_matches_a_small_community_with_a_disjoint_giant():
    found, truth = [{0}], [set(range(1, 71))]
    expected = literal_overlapping_nmi(found, truth, 100)
    assert expected > 0
    assert metrics.overlapping_nmi(found, truth, nodes=range(100)) == pytest.approx(expected)


def test_cover_scores_match_cdlib():
    with warnings.catch_warnings(action="ignore"):
        cdlib = pytest.importorskip("cdlib")
        evaluation = pytest.importorskip("cdlib.evaluation")
    rng = np.random.default_rng(0)
    for _ in range(5):
        covers = random_cover(rng), random_cover(rng)
        theirs = [cdlib.NodeClustering(list(map(list, c)), None, overlap=True) for c in covers]
        expected = evaluation.overlapping_normalized_mutual_information_MGH(*theirs).score
        assert metrics.overlapping_nmi(*covers) == pytest.approx(expected)
        assert metrics.omega(*covers) == pytest.approx(evaluation.omega(*theirs).score)


@pytest.mark.parametrize("directed", [False, True])
def test_modularity_matches_both_hosts(directed):
    rng = np.random.default_rng(0)
    graph = nx.gnp_random_graph(30, 0.2, seed=0, directed=directed)
    nx.set_edge_attributes(graph, {edge: rng.uniform(1, 9) for edge in graph.edges}, "weight")
    labels, adjacency = rng.integers(4, size=30), matrix_of(graph)
    expected = nx.community.modularity(graph, sets_of(labels), resolution=1.5)
    assert metrics.modularity(adjacency, labels, resolution=1.5) == pytest.approx(expected)
    expected = ig.Graph.from_networkx(graph).modularity(labels.tolist(), "weight")
    for metric in metrics.modularity, metrics.overlapping_modularity, metrics.signed_modularity:
        assert metric(graph_from_matrix(adjacency), labels) == pytest.approx(expected)


def test_conductance_matches_networkx_and_passes_over_isolated_nodes():
    graph = nx.karate_club_graph()
    cover = random_cover(np.random.default_rng(0), 34)
    expected = np.mean([nx.conductance(graph, part, weight="weight") for part in cover])
    graph.add_node(34)
    assert metrics.average_conductance(matrix_of(graph), [*cover, {34}]) == pytest.approx(expected)


def test_exact_values_of_a_cover():
    adjacency, cover = matrix_of(TWO_CLIQUES), [{0, 1, 2, 3}, {3, 4, 5, 6, 7}]
    assert metrics.overlapping_modularity(adjacency, cover) == pytest.approx(45 / 169)
    assert metrics.average_conductance(adjacency, cover) == pytest.approx(10 / 33)
    assert metrics.partition_density(adjacency, cover) == pytest.approx((6 + 7 / 2) / 13)
    links = {(u, v): int(v > 3) for u, v in TWO_CLIQUES.edges}
    assert metrics.partition_density(adjacency, links) == pytest.approx((6 + 7 / 2) / 13)
    links |= {(6, 7): -1, (1, 0): 0, (0, 0): 0}
    assert metrics.partition_density(adjacency, links) == pytest.approx(12 / 13)


def test_exact_values_on_a_signed_graph():
    graph = nx.Graph([(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (4, 5)])
    graph.add_edges_from([(3, 5), (0, 4), (1, 5)], weight=-1)
    adjacency, labels = 10 * matrix_of(graph), [0, 0, 0, 1, 1, 1]
    assert metrics.signed_modularity(adjacency, labels) == pytest.approx(31 / 108)
    assert metrics.frustration(adjacency, labels) == pytest.approx(20)
    assert metrics.frustration(sparse.triu(adjacency), labels) == pytest.approx(20)
    assert metrics.frustration(adjacency, labels, normalized=True) == pytest.approx(2 / 9)
    with pytest.raises(ValueError, match="signed_modularity"):
        metrics.modularity(adjacency, labels)


@pytest.mark.parametrize("name", metrics.GRAPH_METRICS)
@pytest.mark.parametrize("n", [0, 3])
def test_a_graph_without_edges_scores_zero(name, n):
    assert getattr(metrics, name)(np.zeros((n, n)), [{node} for node in range(n)]) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.nmi([{0, 1}, {1, 2}], [0, 0, 1]), "node 1 is in 2 .* overlapping_nmi"),
        (lambda: metrics.ari([0, 0, 1], {0: "a", 1: "b"}), "truth .* node 2 is in 0 .* nodes="),
        (lambda: metrics.omega([0, 0, 1], [0, 1]), "2 labels for 3 nodes"),
        (lambda: metrics.omega([{"0", "1"}], [{0, 1}]), "no node in common"),
        (lambda: metrics.omega([0, 1], [0, 1], nodes=["0"]), "nodes has no node of found"),
        (lambda: metrics.omega({0: {1, 2}}, [0]), "list of node sets"),
        (lambda: metrics.omega(np.eye(2), [0, 1]), "shape"),
        (lambda: metrics.nmi([0, 1], "club"), "truth must be"),
        (lambda: metrics.modularity(np.ones((3, 3)), [{0, 1}]), "node 2 is in 0"),
        (lambda: metrics.average_conductance(np.ones((3, 3)), [{0, 9}]), "not in the graph: 9"),
    ],
)
def test_unclear_input_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
