"""Tracking, warm starts and stability: ``python -m benchmarks.dynamics DATA``.

The command fails if misplaced nodes of a planted graph do not get the low confidences. A missed
target is only marked.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import adjusted_mutual_info_score, roc_auc_score
from sklearn.metrics.cluster import contingency_matrix

import nmf_kernel
import nx_nmf
from benchmarks import datasets
from benchmarks.catalogue import Row, timed
from benchmarks.datasets import Network
from benchmarks.peers import to_networkx
from nmf_kernel.arrays import Ints
from nmf_kernel.generators import planted_sequence

EVENTS = {2: "merge", 4: "birth", 6: "split", 8: "death"}
REAL = ("football", "polbooks", "polblogs", "email-eu-core", "cora")


def sequences(data: Path, seeds: int) -> list[Row]:
    """Mean AMI on planted sequences, and the events found in the very snapshot that has them."""
    rows = []
    for mu in 0.3, 0.5, 0.6, 0.7:
        for name, events, drift in ("static", {}, 0.0), ("changing", EVENTS, 0.02):
            runs = [_sequence(mu, events, drift, seed) for seed in range(seeds)]
            means, sums = pd.DataFrame(runs).mean(), pd.DataFrame(runs).sum().astype(int)
            row = {"mu": mu, "sequence": name, **means[["Louvain", "alone", "track"]]}
            row |= sums[["planted", "on time", "one off", "false"]]
            rows.append(row | {"0.1 better": row["track"] >= row["alone"] + 0.1})
    return rows


def _sequence(mu: float, events: dict[int, str], drift: float, seed: int) -> Row:
    matrices, truth = planted_sequence(12, 60, 11, events=events, drift=drift, mu=mu, seed=seed)
    graphs = list(map(to_networkx, matrices))
    tracking = nx_nmf.track(graphs, seed=seed)
    found = {
        "Louvain": [_louvain(G, seed) for G in graphs],
        "alone": [nx_nmf.fit(G, seed=seed).labels for G in graphs],
        "track": tracking.ids,
    }
    row = {name: np.mean(list(map(_ami, matrices, truth, found[name]))) for name in found}
    seen = [(event.snapshot, event.kind) for event in tracking.events]
    on_time = sum(event in seen for event in events.items())
    near = sum(any((t + lag, kind) in seen for lag in (-1, 0, 1)) for t, kind in events.items())
    counts = {"on time": on_time, "one off": near - on_time, "false": len(seen) - near}
    return row | counts | {"planted": len(events)}


def school(data: Path, seeds: int) -> list[Row]:
    """AMI with the classes of primary-school, hour by hour, and the events."""
    matrices = datasets.snapshots(data, "primary-school")
    truth = datasets.load(data, "primary-school").labels
    graphs = list(map(nx.from_scipy_sparse_array, matrices))
    tracking = nx_nmf.track(graphs, seed=0)
    rows: list[Row] = []
    for t, (matrix, G) in enumerate(zip(matrices, graphs, strict=True)):
        ids, score = tracking.ids[t], partial(_ami, matrix, truth)
        kinds = pd.Series([event.kind for event in tracking.events if event.snapshot == t])
        rows.append(
            {
                "snapshot": t,
                "present": np.count_nonzero(ids >= 0),
                "k": tracking.fits[t].k,
                "Louvain": score(_louvain(G, 0)),
                "alone": score(nx_nmf.fit(G, seed=0).labels),
                "track": score(ids),
                "events": ", ".join(f"{n} {kind}" for kind, n in kinds.value_counts().items()),
            }
        )
    means = pd.DataFrame(rows)[["Louvain", "alone", "track"]].mean()
    return [*rows, dict.fromkeys(rows[0], "") | {"snapshot": "mean", **means}]


def warm_start(data: Path, seeds: int) -> list[Row]:
    """Wall time in the kernel after 1% of a million edges are moved at random."""
    rows = []
    for mu in 0.3, 0.6:
        network = datasets.planted(100_000, mu=mu, seed=0)
        before = nmf_kernel.fit(network.adjacency, seed=0)
        changed = _rewired(network.adjacency, 0.01, np.random.default_rng(1))
        fit = partial(nmf_kernel.fit, changed, seed=1, progress=False)
        (cold, afresh), (warm, resumed) = timed(fit, 5), timed(partial(fit, init=before), 5)
        scores = {"cold F1": network.f1(afresh), "warm F1": network.f1(resumed)}
        met = cold >= 5 * warm and scores["warm F1"] >= scores["cold F1"] - 0.005
        times = {"cold seconds": cold, "warm seconds": warm, "speed-up": cold / warm}
        rows.append({"mu": mu, **times, **scores, "met": met})
    return rows


def confidence(data: Path, seeds: int) -> list[Row]:
    """How well low confidence marks the nodes outside their community's commonest true group."""
    planted: dict[str, Callable[..., Network]] = {
        "degree 20, mu 0.6": partial(datasets.planted, 3000, mu=0.6),
        "degree 8, mu 0.4": partial(datasets.planted, 3000, mu=0.4, mean_degree=8),
        "degree 5, mu 0.3": partial(datasets.planted, 3000, mean_degree=5, sizes=(20, 100)),
        "5 groups, mu 0.6": partial(datasets.planted, 1000, mu=0.6, sizes=(200, 200)),
        "LFR, mu 0.6": partial(datasets.lfr, 2000, 0.6),
    }
    rows = []
    for name, make in planted.items():
        means = pd.DataFrame(_confidence(make(seed=seed), seed) for seed in range(seeds)).mean()
        rows.append({"graph": name, **means, "required": 0.85})
    return rows + [{"graph": name, **_confidence(datasets.load(data, name), 0)} for name in REAL]


def _confidence(network: Network, seed: int) -> Row:
    result = nx_nmf.stability(to_networkx(network.adjacency), seed=seed)
    truth = np.unique(network.labels[network.scored], return_inverse=True)[1]
    found = np.unique(result.labels[network.scored], return_inverse=True)[1]
    placed = contingency_matrix(found, truth).argmax(axis=1)[found] == truth
    return {
        "fit AMI": network.ami(result.fit),
        "consensus AMI": network.ami(result.labels),
        "misplaced": 1 - placed.mean(),
        "AUC": roc_auc_score(placed, result.node_confidence[network.scored]),
    }


def _ami(matrix: sparse.csr_array, truth: Ints, found: Ints) -> float:
    linked = np.diff(matrix.indptr) > 0
    return adjusted_mutual_info_score(truth[linked], found[linked])


def _louvain(G: nx.Graph, seed: int) -> Ints:
    return Network(
        "", nx.adjacency_matrix(G), nx.community.louvain_communities(G, seed=seed)
    ).labels


def _rewired(adjacency: sparse.csr_array, share: float, rng: np.random.Generator) -> Any:
    edges = sparse.triu(adjacency, format="coo")
    moved = rng.choice(edges.nnz, round(share * edges.nnz), replace=False)
    edges.row[moved], edges.col[moved] = rng.integers(adjacency.shape[0], size=(2, len(moved)))
    half = sparse.csr_array(sparse.triu(edges + edges.T, 1))
    return (half + half.T).sign()


SECTIONS: dict[str, Callable[[Path, int], list[Row]]] = {
    "sequences": sequences,
    "school": school,
    "warm-start": warm_start,
    "confidence": confidence,
}


def main() -> None:
    """Run the chosen sections."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real networks")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--seeds", type=int, default=3, help="planted graphs of each kind")
    given, failed = parser.parse_args(), []
    for name in given.sections:
        print(f"\n{name}: {SECTIONS[name].__doc__}", flush=True)
        rows = SECTIONS[name](given.data, given.seeds)
        print(pd.DataFrame(rows).to_string(index=False, na_rep="", float_format="{:.3f}".format))
        failed += [row["graph"] for row in rows if row.get("AUC", 1) < row.get("required", 0)]
    sys.exit(f"The AUC is too low on: {'; '.join(failed)}." if failed else None)


if __name__ == "__main__":
    main()
