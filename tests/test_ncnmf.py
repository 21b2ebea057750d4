"""The recipes `snmf` and `ncnmf`: their objectives, and that their factors do the work."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from nmf_kernel import fit
from nmf_kernel.generators import planted_cover, planted_partition
from nmf_kernel.graph.matrix import graph_from_matrix
from nmf_kernel.metrics import nmi
from nmf_kernel.problem import Problem
from nmf_kernel.recipes.ncnmf import NCNMF
from nmf_kernel.similarity import WeightedJaccard, check_similarity
from nmf_kernel.solvers.dense import Factors

both = pytest.mark.parametrize("method", ["snmf", "ncnmf"])
KARATE = nx.to_numpy_array(nx.karate_club_graph(), weight=None)


def laplacian(S):
    return np.diag(S.sum(axis=1)) - S


def test_snmf_minimises_the_normalised_error():
    d = KARATE.sum(axis=1)
    X = KARATE / np.sqrt(np.outer(d + d.mean(), d + d.mean()))
    result = fit(KARATE, 3, method="snmf", seed=0)
    H = result.factors["H"].toarray()
    assert result.objective[-1] == pytest.approx(((X - H @ H.T) ** 2).sum())


def test_published_snmf_is_stationary_for_the_plain_error():
    result = fit(KARATE, 2, method="snmf", published=True, tol=1e-14, seed=0)
    H = result.factors["H"].toarray()
    assert result.objective[-1] == pytest.approx(((KARATE - H @ H.T) ** 2).sum())
    assert np.abs(np.minimum(4 * (H @ H.T - KARATE) @ H, H)).max() < 1e-5


@pytest.mark.parametrize("published", [False, True])
def test_snmf_on_an_operator_finds_the_factor_of_its_matrix(published):
    options = {"method": "snmf", "published": published, "seed": 0, "tol": 1e-10}
    S = KARATE + np.eye(34)
    explicit = fit(KARATE, 2, similarity=S, **options).factors["H"].toarray()
    implicit = fit(KARATE, 2, similarity=aslinearoperator(S), **options).factors["H"]
    # By default the rows leave out weak memberships.
    assert explicit == pytest.approx(implicit, abs=1e-3 if published else 0.1)


@pytest.mark.parametrize("similarity", [None, KARATE @ KARATE])
def test_ncnmf_minimises_its_documented_objective(similarity):
    lam, alpha, d = 0.4, 0.1, KARATE.sum(axis=1)
    labels, m = np.arange(34) // 17, d.sum() / 2
    problem = Problem(graph_from_matrix(KARATE))
    if similarity is None:
        S = WeightedJaccard().build(problem).toarray()
    else:
        S = similarity - np.diag(similarity.diagonal())
        S *= 2 * m / S.sum()
    same = (labels[:, None] == labels) & ~np.eye(34, dtype=bool)
    inside = KARATE[same].sum() / 2
    expected = m * np.outer(d, d)[same].sum() / (4 * m**2 - d @ d)
    inner, outer = (inside + 0.5) / (expected + 0.5), (m - inside + 0.5) / (m - expected + 0.5)
    gamma = (inner - outer) / np.log(inner / outer)

    options = {"lam": lam, "alpha": alpha, "similarity": similarity}
    result = fit(KARATE, method="ncnmf", init=[range(17), range(17, 34)], seed=0, **options)
    H = result.factors["H"].toarray()
    null = outer * ((d @ H) ** 2).sum() + (gamma - outer) * ((H.T * d @ H) ** 2).sum()
    value = -2 * np.trace(H.T @ KARATE @ H) + (1 + lam / 2) * null / m
    value += lam * np.trace(H.T @ laplacian(S) @ H) + alpha * d @ (H * (1 - H)).sum(axis=1)
    assert result.objective[-1] == pytest.approx(value)
    assert H.sum(axis=1) == pytest.approx(1)


def test_published_ncnmf_has_the_terms_of_the_worked_example():
    S = np.array([[0, 2, 1], [2, 0, 2], [1, 2, 0]]) / 3
    H = np.array([[3, 1], [2, 2], [1, 2]]) / 4
    graph = graph_from_matrix(nx.to_numpy_array(nx.path_graph(3)))
    problem = Problem(graph, similarity=check_similarity(S, graph))
    model = NCNMF(published=True, lam=1, alpha=1).model(problem)
    values = [term.value(Factors({"H": H}, problem.workers)) for term in model.terms]
    assert values == pytest.approx([567 / 256, 11 / 48, 29 / 16])


def test_published_ncnmf_is_stationary_for_the_papers_objective():
    result = fit(KARATE, 2, method="ncnmf", published=True, tol=1e-12, seed=0)
    problem = Problem(graph_from_matrix(KARATE))
    L = laplacian(WeightedJaccard(published=True, hops=3).build(problem).toarray())
    H, d = result.factors["H"], KARATE.sum(axis=1)[:, None]
    value = ((KARATE - H @ H.T) ** 2).sum() + 0.1 * (
        np.trace(H.T @ L @ H) + (d * H * (1 - H)).sum()
    )
    assert result.objective[-1] == pytest.approx(value)
    gradient = 4 * (H @ H.T - KARATE) @ H + 0.2 * (L @ H - d * H)
    assert np.abs(np.minimum(gradient - gradient.min(axis=1, keepdims=True), H)).max() < 1e-3


def test_each_of_ncnmfs_options_changes_the_factors():
    A, _ = planted_cover(600, sizes=(40, 80), seed=0)
    base = fit(A, method="ncnmf", seed=0).factors["H"]
    purity = {}
    for option, value in ("lam", 0), ("alpha", 0), ("hops", 1):
        H = fit(A, method="ncnmf", seed=0, **{option: value}).factors["H"]
        assert abs(H - base).max() > 1e-3
        purity[option] = (H**2).sum()
    assert purity["alpha"] < (base**2).sum() < purity["lam"]


def test_hops_and_similarity_exclude_each_other():
    with pytest.raises(ValueError, match="only one"):
        fit(KARATE, method="ncnmf", hops=3, similarity="jaccard")


@both
def test_random_and_scrambled_starts_recover_the_communities(method):
    A, truth = planted_partition(1000, mean_degree=15, mu=0.3, sizes=(20, 100), seed=0)
    k, rng = truth.max() + 1, np.random.default_rng(0)
    assert nmi(fit(A, k, method=method, init="random", n_init=10, seed=0), truth) > 0.95
    scrambled = np.where(rng.random(1000) < 0.2, rng.permutation(truth), truth)
    init = [np.flatnonzero(scrambled == label).tolist() for label in range(k)]
    assert nmi(scrambled, truth) < 0.8
    assert nmi(fit(A, method=method, init=init, seed=0), truth) > 0.97


@both
def test_rows_are_soft_where_nodes_overlap(method):
    A, cover = planted_cover(1000, sizes=(40, 80), seed=0)
    shared = np.bincount([node for community in cover for node in community]) > 1
    strongest = fit(A, method=method, seed=0).membership.toarray().max(axis=1)
    assert strongest[shared].mean() < 0.8 < 0.97 < strongest[~shared].mean()


@both
def test_weak_structure_in_the_weights_keeps_every_community(method):
    truth = np.arange(90) // 30
    upper = np.triu(np.random.default_rng(0).random((90, 90)) + 0.3 * (truth[:, None] == truth), 1)
    assert nmi(fit(upper + upper.T, method=method, seed=0), truth) == pytest.approx(1)


@both
def test_ring_of_cliques_keeps_every_clique(method):
    A = nx.to_scipy_sparse_array(nx.ring_of_cliques(30, 5))
    assert nmi(fit(A, method=method, seed=0), np.arange(150) // 5) == pytest.approx(1)


def test_small_components_do_not_blur_a_large_one():
    A, _ = planted_partition(600, mean_degree=15, mu=0.4, sizes=(30, 80), seed=0)
    triangles = sparse.kron(sparse.eye_array(5000), 1 - np.eye(3))
    alone = fit(A, method="ncnmf", seed=0)
    beside = fit(sparse.block_diag([A, triangles], format="csr"), method="ncnmf", seed=0)
    peaks = [result.membership[:600].toarray().max(axis=1).mean() for result in (alone, beside)]
    assert peaks[1] == pytest.approx(peaks[0], abs=0.02)
