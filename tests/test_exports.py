"""A fit leaves whole: into pandas, graph files, a notebook and cdlib."""

import warnings

import igraph as ig
import networkx as nx
import pytest
from routes import as_igraph

import igraph_nmf
import nx_nmf

NAME = '<b class="x">$Zoé$ & co'


@pytest.fixture(scope="module")
def G():
    G = nx.relabel_nodes(nx.les_miserables_graph(), {"Valjean": NAME})
    G.add_node("alone")
    return G


@pytest.fixture(scope="module")
def fit(G):
    return nx_nmf.fit(G, seed=0)


@pytest.fixture(scope="module")
def twin(G):
    g = as_igraph(G)
    g.vs["name"] = list(G)
    return igraph_nmf.fit(g, weights="weight", seed=0)


def test_both_hosts_give_one_table(G, fit, twin):
    table = fit.to_pandas()
    assert list(table.columns) == ["community", "strength", "communities", "role", "bridge_score"]
    assert list(table.index) == list(G)
    assert table.loc["alone"].tolist() == [fit.k, 0, (fit.k,), "outlier", 0]
    assert table["communities"].map(len).sum() == sum(map(len, fit.cover()))
    assert twin.to_pandas().equals(table.reset_index(drop=True))


@pytest.mark.parametrize("form", ["gexf", "graphml", "gml"])
def test_attributes_survive_networkxs_files(G, fit, form, tmp_path):
    annotated = G.copy()
    fit.annotate(annotated, "nmf_")
    getattr(nx, f"write_{form}")(annotated, tmp_path / "g")
    read = getattr(nx, f"read_{form}")(tmp_path / "g")
    for name, values in fit.node_attributes("nmf_").items():
        back = [read.nodes[node][name] for node in G]
        assert (back, list(map(type, back))) == (values, list(map(type, values)))


def test_attributes_survive_igraphs_graphml(twin, tmp_path):
    annotated = twin.native.copy()
    twin.annotate(annotated)
    annotated.write_graphml(str(tmp_path / "g"))
    read = ig.Graph.Read_GraphML(str(tmp_path / "g"))
    assert read.vs["name"] == annotated.vs["name"]
    for name, values in twin.node_attributes().items():
        assert read.vs[name] == pytest.approx(values)


def test_the_summary_names_nodes_and_escapes_them_on_both_hosts(fit, twin):
    assert "&lt;b class=&quot;x&quot;&gt;$Zoé$ &amp; co" in fit._repr_html_()
    assert "<td>isolated</td><td>1</td>" in fit._repr_html_()
    assert twin._repr_html_() == fit._repr_html_()


def test_results_load_into_cdlib(G, fit):
    with warnings.catch_warnings(action="ignore"):
        cdlib = pytest.importorskip("cdlib")
    # With nodes that are strings, cdlib indexes each community.
    partition, sets = list(map(list, fit.partition())), list(map(list, fit.cover()))
    crisp = cdlib.NodeClustering(partition, G, fit.method)
    assert crisp.newman_girvan_modularity().score == pytest.approx(
        nx.community.modularity(G, fit.partition())
    )
    cover = cdlib.NodeClustering(sets, G, fit.method, overlap=True)
    assert cover.node_coverage == 1
    assert sum(map(len, cover.to_node_community_map().values())) == fit.cover_matrix().nnz
    score = cover.overlapping_normalized_mutual_information_MGH(crisp).score
    assert score == pytest.approx(nx_nmf.metrics.overlapping_nmi(fit.cover(), fit.partition()))

    rows = zip(fit.nodes, fit.membership.toarray(), strict=True)
    shares = {node: {c: share for c, share in enumerate(row) if share} for node, row in rows}
    fuzzy = cdlib.FuzzyNodeClustering(sets, shares, G, fit.method, overlap=True)
    assert sum(fuzzy.allocation_matrix[NAME].values()) == pytest.approx(1)

    links = fit.edge_communities()
    groups = [[edge for edge in links if links[edge] == c] for c in range(fit.k)]
    mapped = cdlib.EdgeClustering(groups, G, fit.method).to_edge_community_map()
    assert set(mapped) == {edge for edge in links if links[edge] >= 0}
