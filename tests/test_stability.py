"""The consensus and the confidences, and running many fits."""

import _thread
import pickle
import threading
import time

import igraph as ig
import joblib
import networkx as nx
import numpy as np
import pytest
from routes import as_igraph
from sklearn.metrics import roc_auc_score
from sklearn.metrics.cluster import contingency_matrix

import igraph_nmf
import nx_nmf
from nmf_kernel.analysis.stability import thinned
from nmf_kernel.generators import planted_partition
from nmf_kernel.graph.matrix import graph_from_matrix
from nmf_kernel.metrics import ami
from nmf_kernel.runtime.many import run_many
from nmf_kernel.runtime.progress import Progress


def planted(n, **settings):
    adjacency, truth = planted_partition(n, seed=0, **settings)
    return nx.from_scipy_sparse_array(adjacency), truth


@pytest.mark.parametrize(("degree", "mu"), [(20, 0.62), (6, 0.3)])
def test_misplaced_nodes_get_the_low_confidences(degree, mu):
    G, truth = planted(1000, mean_degree=degree, mu=mu, sizes=(40, 150))
    result = nx_nmf.stability(G, seed=0)
    placed = contingency_matrix(result.labels, truth).argmax(axis=1)[result.labels] == truth
    linked = result.labels < result.fit.k
    assert 0.02 < 1 - placed[linked].mean() < 0.3
    assert roc_auc_score(placed[linked], result.node_confidence[linked]) >= 0.85
    assert ami(result.labels, truth) > ami(result.fit, truth) - 0.03


def test_communities_forced_on_noise_are_not_trusted_beside_real_ones():
    G = nx.disjoint_union_all([nx.gnm_random_graph(150, 750, seed=0), *[nx.complete_graph(12)] * 2])
    table = nx_nmf.stability(G, 6, n_runs=8, seed=0).to_pandas()
    assert table["community"].nunique() == 6
    assert table["community_confidence"][:150].max() < 0.7
    assert table["community_confidence"][150:].min() > 0.9


def test_hosts_and_thread_counts_agree():
    G = nx.les_miserables_graph()
    ours = nx_nmf.stability(G, n_runs=4, seed=3, n_jobs=1)
    theirs = igraph_nmf.stability(as_igraph(G), n_runs=4, seed=3, n_jobs=3, weights="weight")
    clustering = pickle.loads(pickle.dumps(theirs)).partition()
    assert type(clustering) is ig.VertexClustering
    assert [{ours.nodes[row] for row in rows} for rows in clustering] == ours.partition()
    assert np.array_equal(ours.node_confidence, theirs.node_confidence)
    assert 0 <= ours.node_confidence.min() < ours.node_confidence.max() <= 1


@pytest.mark.parametrize(
    ("G", "k"),
    [
        (nx.Graph(), None),
        (nx.empty_graph(2), None),
        (nx.path_graph(2), 2),
        (nx.Graph({0: [1], 2: [3], 4: []}), None),
        (nx.DiGraph([(0, 1), (1, 2), (3, 4, {"weight": -1})]), None),
    ],
)
def test_tiny_graphs_keep_every_node(G, k):
    result = nx_nmf.stability(G, k, n_runs=6, perturbation=0.6, seed=0)
    assert nx.community.is_partition(G, result.partition())
    assert len(result.community_confidence) == len(result.partition())
    assert result.to_pandas()["confidence"].between(0, 1).all()


def test_the_consensus_keeps_the_constraints():
    G = nx.ring_of_cliques(3, 6)
    pairs = {"must_link": iter([(1, 7)]), "cannot_link": iter([(13, 14)])}
    labels = nx_nmf.stability(G, n_runs=3, seed=0, **pairs).labels
    assert (labels[1] == labels[7], labels[13] == labels[14]) == (True, False)


@pytest.mark.parametrize("directed", [False, True])
def test_a_copy_lacks_the_asked_share_of_the_edges(directed):
    graph = graph_from_matrix(nx.adjacency_matrix(nx.gnm_random_graph(200, 4000, 0, directed)))
    copy = thinned(graph, 0.25, np.random.default_rng(0))
    assert (copy.arcs is not None) == directed
    assert (copy.directed_adjacency > graph.directed_adjacency).nnz == 0
    assert copy.directed_adjacency.nnz / graph.directed_adjacency.nnz == pytest.approx(0.75, 0.04)


def test_many_fits_show_one_bar(monkeypatch):
    from tqdm import auto

    bars, real = [], auto.tqdm
    monkeypatch.setattr(auto, "tqdm", lambda **how: bars.append(real(**how)) or bars[-1])
    nx_nmf.stability(nx.karate_club_graph(), n_runs=3, n_init=2, progress=True)
    assert [bar.n for bar in bars] == [3]


def test_ctrl_c_ends_running_fits_and_starts_no_more():
    started, ended, both = [], threading.Semaphore(0), threading.Barrier(2, _thread.interrupt_main)

    def endless(number):
        started.append(number)
        try:
            if number < 2:
                both.wait(10)
            for _ in range(2000):
                Progress().step("working")
                time.sleep(0.01)
        finally:
            ended.release()

    with pytest.raises(KeyboardInterrupt):
        run_many(endless, range(50), list, 2)
    assert ended.acquire(timeout=5)
    assert ended.acquire(timeout=5)
    assert len(started) <= 4


def test_a_dask_cluster_does_the_work_and_gives_the_same_result():
    distributed = pytest.importorskip("distributed")
    G, _ = planted(300, mu=0.55, sizes=(30, 60))

    def many_fits():
        result = nx_nmf.stability(G, n_runs=4, seed=0)
        methods = "poisson", "nmf_lse"
        fits = [nx_nmf.fit(G, 6, method=method, n_init=3, seed=0) for method in methods]
        return [result.labels, result.node_confidence, *(fit.membership.toarray() for fit in fits)]

    expected = many_fits()
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # Even without a dashboard the scheduler wants a fixed port, and warns if that is taken.
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, **local) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        found = many_fits()
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert all(map(np.array_equal, found, expected))
    assert sum(done.values()) == 4 + 3 + 3
