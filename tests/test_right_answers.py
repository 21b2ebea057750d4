"""What the main methods find with default settings."""

from functools import cache

import networkit
import networkx as nx
import numpy as np
import pytest

import nx_nmf
from nmf_kernel import metrics

KARATE = nx.karate_club_graph()
main_methods = pytest.mark.parametrize("method", ["poisson", "snmf", "ncnmf", "rwmf"])


@cache
def lfr():
    networkit.setNumberOfThreads(1)
    networkit.setSeed(1, False)
    generator = networkit.generators.LFRGenerator(1000)
    generator.generatePowerlawDegreeSequence(15, 50, -2)
    generator.generatePowerlawCommunitySizeSequence(20, 100, -1)
    generator.setMu(0.3)
    G = nx.empty_graph(1000)
    G.add_edges_from(generator.generate().iterEdges())
    return G, np.unique(generator.getPartition().getVector(), return_inverse=True)[1]


@main_methods
def test_k_is_chosen_sensibly(method):
    assert 2 <= nx_nmf.fit(KARATE, method=method, seed=0).k <= 4
    assert 2 <= nx_nmf.fit(KARATE, method=method, weight=None, seed=0).k <= 4
    assert nx_nmf.fit(nx.ring_of_cliques(30, 5), method=method, seed=0).k == 30
    assert nx_nmf.fit(nx.gnm_random_graph(1000, 5000, seed=0), method=method, seed=0).k == 1


@main_methods
def test_the_karate_club_splits_as_it_did(method):
    fit = nx_nmf.fit(KARATE, 2, method=method, weight=None, seed=0)
    assert metrics.matched_accuracy(fit, nx.get_node_attributes(KARATE, "club")) >= 32 / 34


@main_methods
def test_lfr_is_recovered_by_the_factorisation_from_any_start(method):
    G, truth = lfr()
    k, rng = truth.max() + 1, np.random.default_rng(0)
    scrambled = np.where(rng.random(1000) < 0.2, rng.integers(k, size=1000), truth)
    sets = [np.flatnonzero(scrambled == label).tolist() for label in range(k)]
    assert metrics.nmi(nx_nmf.fit(G, method=method, seed=0), truth) >= 0.95
    assert metrics.nmi(nx_nmf.fit(G, method=method, init=sets, seed=0), truth) >= 0.98
    from_noise = nx_nmf.fit(G, k, method=method, init="random", n_init=10, seed=0)
    assert metrics.nmi(from_noise, truth) >= 0.9


@pytest.mark.parametrize("kind", ["directed", "acyclic", "bipartite"])
def test_the_default_recovers_groups_in_other_kinds_of_graph(kind):
    truth, scores = np.arange(200) % 4, []
    side = np.arange(200) < 100
    allowed = {
        "directed": ~np.eye(200, dtype=bool),
        "acyclic": np.tri(200, k=-1, dtype=bool),
        "bipartite": np.outer(side, ~side),
    }[kind]
    for seed in range(20):
        chances = np.where(truth[:, None] == truth, 0.4, 0.03) * allowed
        A = np.random.default_rng(seed).random((200, 200)) < chances
        G = nx.from_numpy_array(A, create_using=nx.Graph if kind == "bipartite" else nx.DiGraph)
        scores.append(metrics.nmi(nx_nmf.fit(G, seed=seed), truth))
    assert np.mean(scores) >= 0.95
