"""The table of our methods beside the hosts' own."""

import random
import sys

import networkx as nx
import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock
from routes import as_igraph

import igraph_nmf
import nx_nmf
from nmf_kernel.analysis import compare as kernel


def networkx_table(G, methods=("poisson",), truth=None, **options):
    return nx_nmf.compare(G, methods, truth, seed=0, **options)


def igraph_table(G, methods=("poisson",), truth=None, **options):
    g = as_igraph(G)
    for name in {name for _, attributes in G.nodes(data=True) for name in attributes}:
        g.vs[name] = [value for _, value in G.nodes(data=name)]
    weights = iter(g.es["weight"]) if g.is_weighted() else None
    return igraph_nmf.compare(g, methods, truth, weights=weights, seed=0, **options)


@pytest.fixture(params=[networkx_table, igraph_table])
def table_of(request):
    return request.param


CLIQUES = [set(range(first, first + 6)) for first in (0, 6, 12, 18)]
LABELS = {node: f"c{node // 6}" for node in range(24)}


def ring(kind=nx.Graph):
    return kind(nx.ring_of_cliques(4, 6))


def test_our_rows_score_the_fit_of_the_same_seed_on_both_hosts():
    G = nx.les_miserables_graph()
    table = networkx_table(G, None)
    assert list(table.index[:4]) == ["poisson", "snmf", "ncnmf", "Louvain"]
    fit = nx_nmf.fit(G, seed=0)
    assert table.loc["poisson"].drop("seconds").to_dict() == pytest.approx(
        {
            "communities": fit.k,
            "overlapping nodes": sum(sum(node in c for c in fit.cover()) > 1 for node in G),
            "modularity": nx.community.modularity(G, fit.partition()),
            "EQ": nx_nmf.metrics.overlapping_modularity(G, fit.cover()),
            "conductance": sum(nx.conductance(G, c, weight="weight") for c in fit.partition())
            / fit.k,
        }
    )
    twin = igraph_table(G, None)
    assert twin[:3].drop(columns="seconds").equals(table[:3].drop(columns="seconds"))
    # The weighted optimum is 0.567. Leiden on CPM, or without the weights, falls well short.
    assert min(*table["modularity"][3:], *twin["modularity"][3:]) > 0.555


def test_every_installed_peer_runs(table_of):
    leiden = table_of is igraph_table or hasattr(nx.community, "constant_potts_model")
    graspologic = kernel.find_spec("graspologic_native") is not None
    peers = ["Louvain"] + ["Leiden"] * leiden + ["graspologic Leiden"] * graspologic
    assert list(table_of(ring()).index) == ["poisson", *peers]
    assert list(table_of(ring(), "Poisson", peers=False).index) == ["poisson"]


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_any_kind_of_graph_with_loops_and_isolated_nodes(table_of, kind):
    G = ring(kind)
    G.add_weighted_edges_from([(0, 0, 50), (1, 2, 2.5), (3, 15, 0)])
    G.add_nodes_from([24, 25])
    table = table_of(G, truth=CLIQUES)
    assert table[["communities", "NMI", "ARI", "F1"]].to_numpy() == pytest.approx(
        table[["communities"]].assign(communities=4, NMI=1, ARI=1, F1=1).to_numpy()
    )
    assert table["modularity"].round(9).nunique() == 1


@pytest.mark.parametrize("n", [0, 3])
def test_a_graph_without_edges(table_of, n):
    assert not table_of(nx.empty_graph(n))[["communities", "modularity"]].any(axis=None)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_peers_see_the_positive_edges_of_a_signed_graph(table_of, kind):
    G = ring(kind)
    G.add_edges_from([(3, 9), (10, 16), (17, 23)], weight=-2)
    table = table_of(G, None, CLIQUES)
    assert list(table.index[:2]) == ["signed", "Louvain (positive edges)"]
    assert table["F1"].eq(1).all()
    assert table["frustration"].tolist() == pytest.approx(
        [nx_nmf.metrics.frustration(G, CLIQUES, normalized=True)] * len(table)
    )


@pytest.mark.parametrize("truth", ["label", "some", "fellows", LABELS, CLIQUES, CLIQUES[:2]])
def test_truth_in_every_form(table_of, truth):
    G = ring()
    nx.set_node_attributes(G, LABELS, "label")
    nx.set_node_attributes(G, {node: LABELS[node] for node in range(0, 24, 2)}, "some")
    nx.set_node_attributes(G, {node: CLIQUES[node // 6] for node in G}, "fellows")
    scores = table_of(G, truth=truth, peers=False).loc["poisson", ["NMI", "ARI", "F1"]]
    assert scores.tolist() == pytest.approx([1, 1, 1])


@pytest.mark.parametrize("by_node", [False, True])
def test_an_overlapping_truth_scores_the_cover(table_of, by_node):
    cover = [set(range(9)), set(range(8, 17))]
    G = nx.compose_all([nx.complete_graph(sorted(community)) for community in cover])
    truth = {node: [c for c in (0, 1) if node in cover[c]] for node in G} if by_node else cover
    table = table_of(G, {"poisson": {"overlap": 0.5}, "snmf": {"overlap": False}}, truth)
    assert table["overlapping nodes"][:3].tolist() == [1, 0, 0]
    assert table.loc["poisson", ["overlapping NMI", "F1"]].tolist() == pytest.approx([1, 1])
    assert table["F1"][1:].tolist() == pytest.approx([(1 + 16 / 17) / 2] * (len(table) - 1))


def test_a_row_has_its_own_title_and_arguments(table_of):
    table = table_of(ring(), {"poisson": {}, "two": {"method": "auto", "k": 2}}, k=3, peers=False)
    assert table["communities"].to_dict() == {"poisson": 3, "two": 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": ["poisson", "nope"]}, "Unknown method 'nope'"),
        ({"methods": {"mine": "snmf"}}, r"methods\['mine'\] must be the arguments"),
        ({"method": "snmf"}, r"pass methods=\['snmf'\]"),
        ({"truth": "nope"}, "truth names the node attribute 'nope'"),
        ({"truth": [{0, 99}]}, "truth names nodes that are not in the graph: 99"),
        ({"truth": {}}, "truth puts no node"),
    ],
)
def test_mistakes_are_named_before_any_fit(table_of, arguments, message, monkeypatch):
    monkeypatch.delattr("nmf_kernel.host.fit_graph")
    with pytest.raises((TypeError, ValueError), match=message):
        table_of(ring(), **arguments)


def test_the_graph_and_the_global_generator_are_left_alone(table_of):
    G, state = nx.gnm_random_graph(60, 150, seed=0), random.getstate()
    first, second = (table_of(G).drop(columns="seconds") for _ in range(2))
    assert first.equals(second)
    assert random.getstate() == state
    assert nx.utils.graphs_equal(G, nx.gnm_random_graph(60, 150, seed=0))


@pytest.mark.parametrize(("first_call", "seconds"), [("imports", 2), ("compiles", 2), (None, 1)])
def test_a_call_that_imports_or_compiles_is_timed_again(first_call, seconds, monkeypatch):
    calls = []

    def search():
        calls.append(len(calls) + 1)
        if len(calls) == 1 and first_call == "imports":
            monkeypatch.setitem(sys.modules, "newly_imported", sys)
        if len(calls) == 1 and first_call == "compiles":
            with global_compiler_lock:
                pass

    # On this clock the first call takes 1 and the second 2.
    monkeypatch.setattr(kernel, "perf_counter", lambda: sum(calls))
    assert kernel._timed(search)[1] == seconds


def test_a_row_does_not_depend_on_the_order_of_a_peers_answer(monkeypatch):
    G, rng = nx.gnm_random_graph(200, 900, seed=0), np.random.default_rng(0)
    labels = rng.integers(30, size=200)
    answers = [{node: labels[node] for node in rng.permutation(200).tolist()} for _ in range(20)]
    searches = {f"peer {i}": answer.copy for i, answer in enumerate(answers)}
    monkeypatch.setattr(kernel, "_graspologic", lambda graph, seed: searches)
    rows = networkx_table(G, truth=rng.integers(7, size=200)).loc[list(searches)]
    assert len(rows.drop(columns="seconds").drop_duplicates()) == 1
