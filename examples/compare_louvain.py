"""Louvain beside the NMF methods, on Les Miserables or on a graph file of your own."""

import argparse
import csv
import unicodedata
from pathlib import Path

import networkx as nx

import nx_nmf

READERS = {".gexf": nx.read_gexf, ".gml": nx.read_gml, ".graphml": nx.read_graphml}
DELIMITERS = {".csv": ",", ".tsv": "\t"}
HEADERS = [["source", "target"], ["from", "to"]]
METHODS = ["poisson", "snmf", "ncnmf", "rwmf"]


def read_edge_list(path: Path) -> nx.Graph:
    """Read lines of ``u v``, ``u v weight`` or ``u v {attributes}``; repeated edges add up."""
    delimiter = DELIMITERS.get(path.suffix.lower())
    text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    G, widths = nx.MultiGraph(), set()
    for number, line in enumerate(text.splitlines(), 1):
        cells = next(csv.reader([line], delimiter=delimiter)) if delimiter else line.split(None, 2)
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if not cells or cells[0].startswith(("#", "%")):
            continue
        widths.add(len(cells))
        header = not G and [cell.lower() for cell in cells[:2]] in HEADERS
        try:
            if header or len(widths) > 1 or len(cells) not in (2, 3) or not all(cells):
                raise ValueError
            data = True if cells[-1].endswith("}") else [("weight", float)]
            edge = nx.parse_edgelist(["\n".join(cells)], comments=None, delimiter="\n", data=data)
            G.add_edges_from(edge.edges(data=True))
        except (IndexError, TypeError, ValueError):
            raise ValueError(
                f"line {number} is {line!r}. Every line must be 'u v', or every line 'u v weight', "
                "split by commas in a .csv file, tabs in a .tsv file and spaces in any other. "
                "Begin a header or a title with #."
            ) from None
    return G


def report(G: nx.Graph, picture: Path) -> None:
    """Print the scores and the overlapping nodes of each method, and draw the default's."""
    fit = nx_nmf.fit(G, seed=0)
    methods = ["signed"] if fit.method == "signed" else METHODS
    print(f"{len(G)} nodes, {G.number_of_edges()} edges\n")
    table = nx_nmf.compare(G, methods, seed=0)
    print(table.to_string(float_format="{:.3f}".format, index_names=False))

    print("\nOverlapping nodes, the strongest bridges first")
    for method in methods:
        nodes = nx_nmf.fit(G, method=method, seed=0).to_pandas()
        shared = nodes[nodes["communities"].map(len) > 1]
        names = ", ".join(map(str, shared.nlargest(6, "bridge_score").index))
        print(f"{method:8} {names or 'none'}{', ...' * (len(shared) > 6)}")

    picture.parent.mkdir(parents=True, exist_ok=True)
    nx_nmf.draw(G, fit).figure.savefig(picture, dpi=100, bbox_inches="tight")
    print(f"\nSaved {picture}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help=f"{', '.join(READERS)} or an edge list")
    parser.add_argument(
        "--picture", type=Path, default="results/communities.png", help="default: %(default)s"
    )
    arguments = parser.parse_args()
    path = arguments.file
    try:
        reader = READERS.get(path.suffix.lower(), read_edge_list) if path else None
        graph = reader(path) if reader else nx.les_miserables_graph()
        if nx_nmf.fit(graph).k == 0:
            raise ValueError("it has no edges.")
    except (OSError, SyntaxError, ValueError, nx.NetworkXError) as error:
        parser.exit(1, f"Cannot use {path}: {error}\n")
    report(graph, arguments.picture)
