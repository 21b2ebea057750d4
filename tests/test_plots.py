"""What the pictures hold, through both hosts."""

import html
import io
import re
from types import SimpleNamespace

import igraph as ig
import matplotlib as mpl
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from routes import as_igraph
from scipy import sparse
from scipy.spatial import KDTree

import igraph_nmf
import nmf_kernel
import nx_nmf
from nmf_kernel import plot
from nmf_kernel.arrays import one_hot
from nmf_kernel.generators import planted_partition
from nmf_kernel.plot.layout import community_layout

ODD = ["$x_1$", "_a", r"$\nope$", "a&<b>", r"\$5"]


def new_axes():
    return Figure(figsize=(8, 6), dpi=40).subplots()


def part(ax, gid):
    (found,) = (collection for collection in ax.collections if collection.get_gid() == gid)
    return found


def written(ax, gid="name"):
    return [text.get_text() for text in ax.texts if text.get_gid() == gid]


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def rendered_texts(ax):
    """Return the strings that reach an SVG file whole; typeset mathematics does not."""
    svg = io.StringIO()
    for text in ax.texts:
        text.set_path_effects([])  # Older versions turn text with a halo into outlines.
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    return set(map(html.unescape, re.findall(r"<text[^>]*>([^<]+)</text>", svg.getvalue())))


@pytest.fixture(params=["networkx", "igraph"])
def host(request):
    """The package, with the copying of a NetworkX graph into its host and the fitting of one."""
    if request.param == "networkx":
        return SimpleNamespace(
            plot=nx_nmf.plot,
            draw=nx_nmf.draw,
            track=nx_nmf.track,
            graph=lambda G: G,
            fit=nx_nmf.fit,
        )

    def graph(G):
        g = as_igraph(G)
        g.vs["name"] = list(G)
        return g

    def fit(g, **options):
        return igraph_nmf.fit(g, weights="weight" if g.is_weighted() else None, **options)

    return SimpleNamespace(
        plot=igraph_nmf.plot, draw=igraph_nmf.draw, track=igraph_nmf.track, graph=graph, fit=fit
    )


def bow_tie():
    """Cliques of nine and seven that share "both", and a node on its own."""
    left, right = [*ODD, "f", "g", "h"], list("uvwxyz")
    G = nx.compose(nx.complete_graph([*left, "both"]), nx.complete_graph([*right, "both"]))
    G.add_node("alone")
    return G


def test_draw_shows_every_node_and_edge_and_a_pie_of_the_strengths(host):
    G = bow_tie()
    graph, ax = host.graph(G), new_axes()
    fit = host.fit(graph, seed=0)
    assert host.draw(graph, fit, ax=ax, overlap=0.3) is ax
    assert part(ax, "nodes").get_facecolors()[:, :3] == pytest.approx(plot.colors(fit)[fit.labels])
    assert len(part(ax, "solid edges").get_segments()) == G.number_of_edges()
    assert sorted(written(ax)) == sorted(G)
    assert legend_of(ax) == ["0 (9)", "1 (6)", "isolated (1)", "in several (1)"]

    row = list(G).index("both")
    slices = [
        path.vertices - part(ax, "nodes").get_offsets()[row]
        for path in part(ax, "pies").get_paths()
    ]
    areas = np.array([x[:-1] @ y[1:] - x[1:] @ y[:-1] for x, y in map(np.transpose, slices)])
    assert areas / areas.sum() == pytest.approx(fit.membership.toarray()[row], abs=0.01)
    assert "in several (1)" not in legend_of(host.draw(graph, fit, new_axes(), overlap=False))


@pytest.mark.parametrize("picture", ["draw", "adjacency", "membership"])
def test_names_are_drawn_as_typed(host, picture):
    graph = host.graph(bow_tie())
    fit = host.fit(graph, known={"f": "$c_1$", "z": "_d"}, seed=0)
    shown = (graph, fit) if picture == "draw" else (fit,)
    texts = rendered_texts(getattr(host.plot, picture)(*shown, ax=new_axes()))
    titles = {"draw": ["0: $c_1$ (9)", "1: _d (6)"], "membership": ["0: $c_1$", "1: _d"]}
    assert texts >= {*ODD, *titles.get(picture, [])}


def test_draw_takes_a_part_of_the_graph_positions_and_labels(host):
    G = bow_tie()
    fit = host.fit(host.graph(G), seed=0)
    some = nx.path_graph(["z", "both", "f"])
    pos = {"f": (0, 0), "both": (1, 5), "z": (2, 0), "g": (9, 9)}
    ax = host.draw(host.graph(some), fit, new_axes(), pos=pos, labels={"z": "Z"}, legend=False)
    assert part(ax, "nodes").get_offsets().tolist() == [[2, 0], [1, 5], [0, 0]]
    assert part(ax, "nodes").get_facecolors()[::2, :3] == pytest.approx(plot.colors(fit)[[1, 0]])
    assert (written(ax), ax.get_legend()) == (["Z"], None)
    assert written(host.draw(host.graph(G), fit, new_axes(), labels=["_a"])) == ["_a"]
    assert written(host.draw(host.graph(G), fit, new_axes(), labels=False)) == []


def test_draw_names_what_does_not_match(host):
    graph = host.graph(bow_tie())
    fit = host.fit(graph, seed=0)
    with pytest.raises(ValueError, match="the fit lacks: 'new'"):
        host.draw(host.graph(nx.path_graph(["f", "new"])), fit)
    with pytest.raises(ValueError, match=r"pos lacks .*'_a'"):
        host.draw(graph, fit, pos={"f": (0, 0)})
    with pytest.raises(TypeError, match="fit must be"):
        host.draw(graph, fit.partition())


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_the_legend_stays_in_the_figure_and_off_the_graph(layout):
    G, figure = nx.ring_of_cliques(40, 5), Figure(layout=layout)
    ax = nx_nmf.draw(G, nx_nmf.fit(G, seed=0), figure.subplots())
    figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    assert (box.min >= 0).all()
    assert (box.max <= figure.bbox.max).all()
    assert ax.transData.transform(part(ax, "nodes").get_offsets())[:, 0].max() < box.x0


def test_a_part_of_an_igraph_graph_needs_names():
    g = ig.Graph.Famous("Zachary")
    with pytest.raises(ValueError, match="give each vertex its own name"):
        igraph_nmf.draw(g.subgraph(range(5, 20)), igraph_nmf.fit(g, seed=0))


def test_negative_edges_stand_out(host):
    G = nx.relabel_nodes(nx.ring_of_cliques(2, 5), str)
    G.add_edges_from([("2", "7"), ("3", "8")], weight=-1)
    graph = host.graph(G)
    fit = host.fit(graph, seed=0)
    assert len(part(host.draw(graph, fit, new_axes()), "dashed edges").get_segments()) == 2
    assert (plot.adjacency(fit, new_axes()).images[0].get_array() < 0).sum() == 4


def test_the_adjacency_matrix_keeps_direction_and_weight():
    A = np.kron(np.ones((4, 4)), np.eye(2)) * 10 * (1 - np.eye(8))
    A[0, 1] = 3
    fit = nmf_kernel.fit(A, seed=0)
    ax = plot.adjacency(fit, new_axes())
    order = [int(text.get_text()) for text in ax.get_yticklabels()]
    assert fit.labels[order].tolist() == [0] * 4 + [1] * 4
    assert ax.images[0].get_array().filled(0) == pytest.approx(A[np.ix_(order, order)])


def test_the_heat_map_is_the_membership():
    fit = nx_nmf.fit(nx.karate_club_graph(), seed=0)
    ax = plot.membership(fit, new_axes())
    order = [int(text.get_text()) for text in ax.get_xticklabels()]
    assert (np.diff(fit.labels[order]) >= 0).all()
    assert ax.images[0].get_array().data == pytest.approx(fit.membership.toarray()[order].T)


def test_objectives_share_axes_and_keep_their_labels():
    fit, ax = nx_nmf.fit(nx.karate_club_graph(), seed=0), new_axes()
    for label in ODD:
        plot.objective(fit, ax, label=label)
    assert np.array_equal(ax.lines[0].get_ydata(), fit.objective)
    assert rendered_texts(ax) >= set(ODD)


def test_a_large_graph_with_thousands_of_components_makes_a_bounded_picture():
    pairs = sparse.kron(sparse.eye(2000), np.ones((2, 2)))
    A = sparse.block_diag([planted_partition(3000, seed=0)[0], pairs, sparse.eye(500)], "csr")
    g = ig.Graph(A.shape[0], np.transpose(sparse.triu(A, 1).nonzero()))
    fit = igraph_nmf.fit(g, seed=0)
    ax = igraph_nmf.draw(g, fit, new_axes())
    assert len(part(ax, "nodes").get_offsets()) == 7500
    assert legend_of(ax)[20].startswith(f"{fit.k - 20:,} more")
    assert written(ax, None) == [f"A sample of 20,000 of the {g.ecount():,} edges"]
    matrix, heat = plot.adjacency(fit, new_axes()), plot.membership(fit, new_axes())
    assert matrix.images[0].get_array().sum() == pytest.approx(
        2 * g.ecount() * (400 / 7500) ** 2, rel=0.03
    )
    assert heat.images[0].get_array().shape == (200, 400)
    assert max(len(ax.texts), len(matrix.get_xticks()), len(heat.get_yticks())) <= 61


@settings(max_examples=12)
@given(st.lists(st.integers(1, 60), min_size=1, max_size=14), st.sampled_from([0, 0.01, 0.2]))
def test_no_two_nodes_of_a_layout_cover_each_other(sizes, density):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    drawn = np.triu(np.random.default_rng(0).random((len(labels),) * 2) < density, 1)
    edges = sparse.csr_array(drawn + drawn.T, dtype=float)
    positions, room = community_layout(edges, labels, one_hot(labels, len(sizes)))
    assert (KDTree(positions).query(positions, 2)[0][:, 1] >= 0.7 * room).all()


@pytest.mark.parametrize(
    "G", [nx.empty_graph(0), nx.empty_graph(3), nx.MultiDiGraph([(0, 1), (1, 1)])]
)
def test_the_smallest_graphs_have_pictures(G):
    fit, figure = nx_nmf.fit(G, seed=0), Figure(dpi=30)
    first, *others = figure.subplots(2, 2).flat
    assert len(written(nx_nmf.draw(G, fit, first))) == len(G)
    for picture, ax in zip((plot.adjacency, plot.membership, plot.objective), others, strict=True):
        assert picture(fit, ax) is ax
    figure.savefig(io.BytesIO())


def test_ribbons_are_as_thick_as_their_flows(host):
    def cliques(*groups):
        return host.graph(
            nx.compose_all([nx.complete_graph(list(map(str, group))) for group in groups])
        )

    apart = cliques(range(12), range(12, 20), range(20, 26))
    tracking = host.track(
        [apart, cliques(range(20), range(20, 25)), host.graph(nx.Graph())], seed=0
    )

    def heights(ax, gid):
        shapes = [
            path.vertices for c in ax.collections if c.get_gid() == gid for path in c.get_paths()
        ]
        return sorted(round(np.ptp(xy[xy[:, 0] == xy[0, 0], 1])) for xy in shapes)

    ax = host.plot.flow(tracking, new_axes(), titles=ODD[:3])
    assert (heights(ax, "ribbons"), heights(ax, "bars")) == ([5, 8, 12], [5, 6, 8, 12, 20])
    assert rendered_texts(ax) >= set(ODD[:3])
    assert heights(host.plot.flow(tracking, new_axes(), most=1), "bars") == [5, 12, 14, 20]
    steady = host.plot.flow(host.track([apart, apart], seed=0), new_axes(), most=1)
    assert heights(steady, "bars") == [2, 2, 12, 12]
    assert "without 12 nodes" in steady.get_title("right")
    with pytest.raises(ValueError, match="titles has 1 texts for 3"):
        host.plot.flow(tracking, titles=["one"])


@pytest.mark.parametrize("overlap", [False, 0.3])
def test_igraph_plots_our_results_as_its_own(overlap):
    g = as_igraph(bow_tie())
    ours = g.community_nmf(overlap=overlap, seed=0)
    own = ig.VertexCover(g, list(ours)) if overlap else ig.VertexClustering(g, ours.membership)

    def pixels(communities):
        ax, raw = new_axes(), io.BytesIO()
        ig.plot(communities, ax, layout="circle", mark_groups=True)
        ax.figure.savefig(raw, format="raw")
        return raw.getvalue()

    assert pixels(ours) == pixels(own)
