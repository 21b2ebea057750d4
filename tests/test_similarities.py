"""The data matrices against their literal dense formulas, and what is done with them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse
from scipy.sparse.csgraph import shortest_path
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import nmf_kernel
from nmf_kernel import similarity as sim
from nmf_kernel.generators import planted_partition
from nmf_kernel.graph.edges import graph_from_edges
from nmf_kernel.graph.matrix import graph_from_matrix
from nmf_kernel.metrics import nmi
from nmf_kernel.problem import Problem
from nmf_kernel.runtime import memory
from nmf_kernel.runtime.workers import Workers
from nmf_kernel.similarity import operators, spectra

KARATE = graph_from_matrix(nx.to_numpy_array(nx.karate_club_graph(), weight=None))
NAMES = sorted(sim.SIMILARITIES)


def dense(matrix):
    return matrix @ np.eye(matrix.shape[1])


def from_networkx(G):
    return graph_from_matrix(nx.to_scipy_sparse_array(G))


def messy_graph(directed):
    """Weighted, with a second component, an isolated node and, if directed, a sink."""
    rng = np.random.default_rng(1)
    A = np.zeros((23, 23))
    A[:20, :20] = rng.uniform(0.5, 3, (20, 20)) * (rng.random((20, 20)) < 0.15)
    A[20, 21] = 2
    np.fill_diagonal(A, 0)
    return graph_from_matrix(A if directed else A + A.T)


@pytest.mark.parametrize(
    ("similarity", "first", "far", "total"),
    [
        (sim.Adjacency(), 1, 0, 156),
        (sim.SH(background=True), 0.742857, 0.228571, 875.886),
        (sim.SA(background=True), 0.758199, 0.205372, 641.2),
        (sim.Regular(normalized=False), 23.9755, 15.1177, 56867.5),
        (sim.SK(normalized=False), 0.050903, 0.0121367, 34),
        (sim.SK(), 0.374575, 0.148542, 84.9894),
        (sim.Signal(), 0.330479, 0.14086, 142.907),
        (sim.Heat(), 0.0944744, 0.0198809, 39.4584),
        (sim.LRW(), 0.0129087, 0.00529677, 2),
        (sim.LRW(superposed=True), 0.0520112, 0.0168352, 6),
        (sim.NRW(), 0.0546844, 0.0346826, 23.2103),
        (sim.Jaccard(), 0.5, 0.129032, 183.666),
        (sim.Jaccard(closed=False), 0.388889, 0.137931, 202.777),
        (sim.SC(), 8, 4, 1212),
        (sim.SP(radius=5), 0.5, 0.333333, 389.033),
        (sim.CommonNeighbors(), 7, 4, 1212),
        (sim.Cosine(), 0.690268, 0.228665, 282.639),
        (sim.Katz(), 0.143397, 0.0412451, 24.4222),
    ],
    ids=str,
)
def test_values_on_the_karate_club(similarity, first, far, total):
    X = dense(similarity.build(Problem(KARATE)))
    assert_allclose([X[0, 1], X[0, 33], X.sum()], [first, far, total], rtol=1e-5)


def literal_formulas(graph):
    n, eye, power = graph.n, np.eye(graph.n), np.linalg.matrix_power
    A, U = graph.directed_adjacency.toarray(), graph.adjacency.toarray()
    B, V = A / A[A > 0].mean() + eye, U / U[U > 0].mean()
    P, Q = (M / np.maximum(M.sum(axis=1, keepdims=True), 1e-300) for M in (A, U))
    lengths, shared = (B * B).sum(axis=1), (V + eye) @ (V + eye)
    hamming, widest = lengths[:, None] + lengths - 2 * B @ B.T, np.sort(lengths)[-2:].sum()
    flow = 0.6 * (P.T - np.diag(A.any(axis=1))) + 0.4 / n
    walk = U.sum(axis=1, keepdims=True) / U.sum() * power(Q, 2)
    hops = shortest_path(U, unweighted=True)

    def unit_diagonal(K):
        return K / np.sqrt(np.outer(K.diagonal(), K.diagonal()))

    return {
        sim.SH(background=True): 1 - hamming / widest,
        sim.SH(): 2 * B @ B.T / widest,
        sim.SA(background=True): (1 + np.corrcoef(B)) / 2,
        sim.SA(): B @ B.T / np.outer(B.std(axis=1), B.std(axis=1)) / (2 * n),
        sim.Regular(alpha=0.9): unit_diagonal(linalg.inv(eye - 0.9 * U / linalg.eigvalsh(U)[-1])),
        sim.SK(beta=0.7): unit_diagonal(linalg.expm(0.7 * (V - np.diag(V.sum(axis=1))))),
        sim.Signal(steps=2): B @ B / linalg.norm(B @ B, axis=1, keepdims=True),
        sim.Heat(alpha=2, gamma=0.6, steps=4): power(eye + flow / 2, 4),
        sim.LRW(steps=2): walk + walk.T,
        sim.NRW(restart=0.3, steps=3): sum(0.3 * power(0.7 * P, s) for s in (1, 2, 3)),
        sim.Jaccard(): shared / (shared.diagonal()[:, None] + shared.diagonal() - shared),
        sim.SC(eta=0.5): V + 0.5 * V @ V * (1 - eye),
        sim.SP(radius=23): 1 / (1 + hops),
        sim.SP(): (hops <= 2) / (1 + hops),
        sim.CommonNeighbors(): A @ A.T,
        sim.CommonNeighbors(closed=True): B @ B.T,
        sim.Cosine(): unit_diagonal(B @ B.T),
        sim.Katz(beta=0.05): linalg.inv(eye - 0.05 * A) - eye,
    }


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("tabulated", [False, True])
def test_products_match_the_literal_formulas(directed, tabulated, monkeypatch):
    if not tabulated:
        monkeypatch.setattr(operators, "SMALL_NODES", 0)
    graph = messy_graph(directed)
    for similarity, expected in literal_formulas(graph).items():
        matrix = similarity.build(Problem(graph))
        assert_allclose(dense(matrix), expected, atol=1e-6, err_msg=str(similarity))
        assert_allclose(dense(matrix.T), expected.T, atol=1e-6, err_msg=str(similarity))


@pytest.mark.parametrize("name", NAMES)
def test_a_recipe_gets_a_symmetric_matrix_of_the_adjacencys_total(name):
    graph = messy_graph(directed=True)
    problem = Problem(graph, similarity=sim.check_similarity(name, graph))
    stored = sim.sparse_matrix(problem)
    assert stored.has_canonical_format
    assert stored.data.min() > 0
    assert not stored.diagonal().any()
    for X in (dense(sim.data_matrix(problem)), stored.toarray()):
        assert X.min() >= 0
        assert_allclose(X, X.T, atol=1e-12)
        assert X.sum() == pytest.approx(graph.adjacency.sum())


@pytest.mark.parametrize("name", NAMES)
def test_defaults_recover_planted_groups_from_noise(name):
    G = nx.planted_partition_graph(4, 30, 0.35, 0.02, seed=1)
    A = nx.to_scipy_sparse_array(G)
    fit = nmf_kernel.fit(A, 4, method="snmf", similarity=name, init="random", n_init=3, seed=0)
    assert nmi(fit.labels, np.arange(120) // 30) > 0.9


def test_no_matrix_depends_on_the_threads():
    graph = graph_from_matrix(planted_partition(1500, seed=0)[0])
    block = np.random.default_rng(0).random((graph.n, 40))
    with Workers(3) as workers:
        for name in NAMES:
            build = sim.SIMILARITIES[name]().build
            alone, shared = build(Problem(graph)), build(Problem(graph, workers=workers))
            assert_array_equal(alone @ block, shared @ block, err_msg=name)


def test_estimated_norms_are_close():
    graph = graph_from_matrix(planted_partition(1300, mean_degree=8, seed=0)[0])
    signal, columns = sim.Signal().build(Problem(graph)), np.eye(graph.n, 100)
    assert np.abs(linalg.norm(signal.T @ columns, axis=0) - 1).mean() < 0.1
    assert sim.squared_norm(signal) == pytest.approx(np.sum(dense(signal) ** 2), rel=0.1)
    for kernel in (sim.SK(), sim.Regular()):
        assert np.abs((kernel.build(Problem(graph)) @ columns).diagonal() - 1).mean() < 0.1


@pytest.mark.parametrize("G", [nx.path_graph(500), nx.star_graph(50), nx.cycle_graph(9)])
def test_spectral_radius(G):
    A = nx.to_scipy_sparse_array(G, dtype=float)
    assert spectra.spectral_radius(A) == pytest.approx(linalg.eigvalsh(A.toarray())[-1], rel=1e-3)


def test_entries_of_an_operator_are_its_edges_and_its_communities():
    A, labels = planted_partition(600, mean_degree=12, mu=0.2, sizes=(50, 80), seed=0)
    problem = Problem(graph_from_matrix(A))
    # The largest entries of this matrix are in the columns of the nodes with fewest edges.
    matrix = sim.SH(background=True).build(problem)
    stored = sim.entries(matrix, problem)
    rows, columns = stored.nonzero()
    assert_allclose(stored.data, dense(matrix)[rows, columns])
    assert stored.multiply(A).nnz == A.nnz
    assert A.nnz < stored.nnz <= A.nnz + 32 * 600
    assert np.mean(labels[rows] == labels[columns]) > 0.6


@pytest.mark.parametrize(
    "similarity", [sim.Jaccard(), sim.SP(), sim.WeightedJaccard(published=True)], ids=str
)
def test_a_hub_that_explodes_the_matrix_is_refused(similarity, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 50e6)
    # Few of the nodes are at the hub, so that an even sample of the rows could miss it.
    leaves = np.arange(1, 1500)
    graph = graph_from_edges(range(300_000), np.zeros_like(leaves), leaves)
    with pytest.raises(MemoryError, match=r"would need about .* GB.* Use "):
        similarity.build(Problem(graph))


def test_work_without_end_is_refused():
    leaves = np.arange(1, 300_000)
    star = Problem(graph_from_edges(range(300_000), np.zeros_like(leaves), leaves))
    with pytest.raises(ValueError, match="smaller beta"):
        sim.SK().build(star)
    with pytest.raises(ValueError, match="needs only products"):
        sim.sparse_matrix(star, sim.Cosine())
    with pytest.raises(ValueError, match=r"beta below 0\.141"):
        sim.Katz(beta=0.15).build(Problem(KARATE))


@pytest.mark.parametrize(
    "form", [np.asarray, np.ndarray.tolist, sparse.coo_matrix, sparse.csc_array, aslinearoperator]
)
def test_the_callers_matrix_follows_a_part_of_the_graph(form):
    X = np.random.default_rng(0).random((34, 34))
    similarity = sim.check_similarity(form(X.copy()), KARATE)
    part = KARATE.restrict(np.arange(1, 34, 2)).restrict(np.array([0, 3, 4]))
    matrix, expected = similarity.build(Problem(part)), X[np.ix_([1, 7, 9], [1, 7, 9])]
    assert_allclose(dense(matrix), expected)
    assert_allclose(dense(matrix.T), expected.T)
    assert sim.squared_norm(matrix) == pytest.approx(np.sum(expected**2))


def test_the_callers_matrix_is_tidied_in_a_copy():
    graph = from_networkx(nx.path_graph(3))
    X = sparse.csr_array(([1.0, 2, 3, 0], [2, 1, 1, 0], [0, 3, 4, 4]), shape=(3, 3))
    matrix = sim.check_similarity(X, graph).build(Problem(graph))
    assert (matrix.indices.tolist(), matrix.data.tolist()) == ([1, 2], [5, 1])
    assert X.data.tolist() == [1, 2, 3, 0]


def test_a_table_is_read_by_its_labels():
    graph = graph_from_edges("abc", np.array([0, 1]), np.array([1, 2]))
    table = pd.DataFrame(np.arange(9).reshape(3, 3), index=list("abc"), columns=list("abc"))
    similarity = sim.check_similarity(table.loc[list("cab"), list("bca")], graph)
    assert_array_equal(similarity.build(Problem(graph)), table)


def broken(**arrays):
    matrix = sparse.csr_array(np.ones((3, 3)))
    for name, values in arrays.items():
        getattr(matrix, name)[: len(values)] = values
    return matrix


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        ("jacard", ValueError, "Unknown similarity 'jacard'.* jaccard"),
        (len, TypeError, "must be a name"),
        (np.ones((3, 3), complex), TypeError, "real numbers"),
        (np.ones((3, 4)), ValueError, r"shape \(3, 4\).* 3 nodes"),
        (np.eye(3), ValueError, "zero for every pair"),
        (1 - 2 * np.eye(3, k=1), ValueError, r"-1.0 for the nodes \(0, 1\)"),
        (broken(data=[1, 1, np.nan]), ValueError, r"nan for the nodes \(0, 2\)"),
        (broken(data=[np.inf]), ValueError, "finite"),
        (broken(indices=[7]), ValueError, "malformed"),
        (broken(indices=[-1]), ValueError, "malformed"),
        (broken(indptr=[0, 50]), ValueError, "malformed"),
        (pd.DataFrame(np.ones((3, 3)), index=list("xyz")), ValueError, "not the graph's nodes"),
        (aslinearoperator(-np.eye(3, k=1)), ValueError, "negative"),
        (LinearOperator((3, 3), lambda x: x, dtype=float), TypeError, "rmatvec"),
    ],
)
def test_a_bad_similarity_is_refused(value, error, message):
    with pytest.raises(error, match=message):
        sim.check_similarity(value, from_networkx(nx.path_graph(3)))


@pytest.mark.parametrize(
    ("kind", "parameters", "error"),
    [
        (sim.Heat, {"alpha": 20}, ValueError),
        (sim.Regular, {"alpha": 1}, ValueError),
        (sim.WeightedJaccard, {"hops": 0}, ValueError),
        (sim.WeightedJaccard, {"hops": 1.5}, TypeError),
    ],
)
def test_a_bad_parameter_is_named(kind, parameters, error):
    with pytest.raises(error, match=next(iter(parameters))):
        kind(**parameters)
