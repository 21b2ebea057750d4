"""The sweeps of Li, Xie, Xin and Mo (2018), which score a cover without known communities."""

from itertools import product
from typing import Any

import numpy as np
from scipy.sparse.csgraph import breadth_first_order

from benchmarks import datasets
from benchmarks.datasets import Network
from benchmarks.papers import figures
from benchmarks.papers.protocol import Record, Study, Trial, agreement, model_row
from benchmarks.peers import PEERS
from nmf_kernel import Fit, metrics

PUBLISHED = {"method": "rwmf", "published": True, "max_iter": 200}
MODEL = model_row("rwmf", PUBLISHED)
BETAS, GAMMAS = (0.01, 0.03, 0.1, 0.3), (0, 0.002, 0.004, 0.01)
ALPHAS = (0, 0.25, 0.5, 0.75, 1)
EXTRACT_NODES = 1000
#: The paper's rivals are clique percolation, which takes too long on polblogs, and COPRA, for
#: which its relative SLPA stands in. Louvain shows what EQ a partition can reach.
RIVALS = {"polblogs": ("Louvain",), "com-dblp extract": ("Louvain", "4-cliques", "SLPA")}
SCORES = ["EQ", "conductance"]
SHARE, GRID_SHARE = 0.25, 0.15


def _scores(network: Network, found: Any) -> dict[str, float]:
    """Score the paper's cover, and the one that our default rule reads off the same factors."""
    fitted = isinstance(found, Fit)
    covers = {
        "": found.cover() if fitted else found,
        " by our rule": found.cover("expected_edges") if fitted else found,
    }
    scores = {}
    for rule, cover in covers.items():
        scores[f"EQ{rule}"] = metrics.overlapping_modularity(network.adjacency, cover)
        scores[f"conductance{rule}"] = metrics.average_conductance(network.adjacency, cover)
    return scores


def _scores_with_truth(network: Network, found: Any) -> dict[str, float]:
    return _scores(network, found) | agreement(network, found)


def sweeps(study: Study) -> None:
    """k, beta and gamma on polblogs and an extract of com-dblp, and alpha on cora."""
    # A network, the paper's best k, and the values to try.
    cases = (
        (study.load("polblogs"), 2, (2, 3, 4, 6, 8, 10)),
        (_extract(datasets.load(study.data, "com-dblp")), 150, (10, 25, 50, 100, 150, 200)),
    )
    by_k: list[Record] = []
    by_weights: list[Record] = []
    by_rival: list[Record] = []
    for network, best, ks in cases:
        for k, seed in product(ks, study.seeds(SHARE)):
            by_k += Trial(network, seed, k, _scores).fits(MODEL | {"k": k}, **PUBLISHED)
        trials = [Trial(network, seed, best, _scores) for seed in study.seeds(GRID_SHARE)]
        for beta, gamma, trial in product(BETAS, GAMMAS, trials):
            weights = {"beta": beta, "gamma": gamma}
            by_weights += trial.fits(MODEL | {"k": best} | weights, **weights, **PUBLISHED)
        for name, seed in product(RIVALS[network.name], study.seeds(SHARE)):
            found = PEERS[name](network.adjacency, seed=seed)
            by_rival.append(Trial(network, seed, best, _scores).baseline({"model": name}, found))

    study.table("rwmf-rivals", by_rival)
    table = study.table("rwmf-k", by_k)
    figures.curves(study.out / "rwmf-k.png", "Published RWMF", table, "k", SCORES, ["network"])
    table = study.table("rwmf-weights", by_weights)
    for score in SCORES:
        path = study.out / f"rwmf-weights-{score}.png"
        figures.heat_maps(path, "Published RWMF", table, score, ["beta"], "gamma", ["network"])
    _alpha(study)


def _alpha(study: Study) -> None:
    cora, records = study.load("cora"), []
    for trial, alpha in product(study.trials(cora, score=_scores_with_truth), ALPHAS):
        row = MODEL | {"alpha": alpha}
        records += trial.fits(row, features=cora.features, alpha=alpha, **PUBLISHED)
    table = study.table("rwmf-alpha", records)
    path, title = study.out / "rwmf-alpha.png", "Published RWMF; alpha is the share of structure"
    figures.curves(path, title, table, "alpha", [*SCORES, "NMI"], ["network"])


def _extract(network: Network) -> Network:
    """Return the nodes that a breadth-first search from node 0 meets first."""
    order = breadth_first_order(network.adjacency, 0, return_predecessors=False)
    rows = np.sort(order[:EXTRACT_NODES])
    return Network(f"{network.name} extract", network.adjacency[rows][:, rows], [])
