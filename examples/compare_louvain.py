"""Louvain beside the NMF methods, on Les Miserables or on a graph file of your own."""

import argparse
import csv
import unicodedata
from collections import Counter
from pathlib import Path
from time import perf_counter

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


def compare(G: nx.Graph) -> None:
    """Print one line for each method."""
    print(f"{len(G)} nodes, {G.number_of_edges()} edges")
    print(f"{'method':8} {'communities':>11} {'modularity':>10} {'seconds':>8}  overlapping nodes")
    for method in ["louvain", *METHODS]:
        if method == "louvain":
            began = perf_counter()
            partition = cover = nx.community.louvain_communities(G, seed=0)
        else:
            # This first call also compiles the method, which the clock should not see.
            cover = nx_nmf.nmf_communities(G, method=method, overlap=True, seed=0)
            began = perf_counter()
            partition = nx_nmf.nmf_communities(G, method=method, seed=0)
        seconds = perf_counter() - began
        modularity = nx_nmf.metrics.modularity(G, partition)
        counts = Counter(node for community in cover for node in community)
        shared = [node for node in G if counts[node] > 1]
        names = ", ".join(map(str, sorted(shared, key=G.degree, reverse=True)[:4]))
        overlap = f"{len(shared)}: {names}{', ...' * (len(shared) > 4)}" if shared else "none"
        print(f"{method:8} {len(partition):11} {modularity:10.3f} {seconds:8.3f}  {overlap}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help=f"{', '.join(READERS)} or an edge list")
    path = parser.parse_args().file
    try:
        reader = READERS.get(path.suffix.lower(), read_edge_list) if path else None
        graph = reader(path) if reader else nx.les_miserables_graph()
        if nx_nmf.fit(graph, method="poisson").k == 0:
            raise ValueError("it has no edges.")
    except (OSError, SyntaxError, ValueError, nx.NetworkXError) as error:
        parser.exit(1, f"Cannot use {path}: {error}\n")
    compare(graph)
