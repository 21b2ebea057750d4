"""The experiments of Su, Guan, Chen and Huang (2023)."""

import random
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from benchmarks.datasets import Network
from benchmarks.papers import figures
from benchmarks.papers.protocol import Record, Stored, Study, Trial, agreement, model_row
from benchmarks.peers import to_igraph
from nmf_kernel import metrics
from nmf_kernel.similarity import Adjacency, Jaccard, WeightedJaccard

WEB_KB = ("texas", "cornell", "washington", "wisconsin")
#: Each network's share of the runs.
NETWORKS = {
    **dict.fromkeys(WEB_KB, 1.0),
    "gene": 0.25,
    "citeseer": 0.1,
    "reality-call": 0.05,
    "bzr": 0.05,
}
RIVALS = ("pnmf", "gnmf", "snmf", "onmf", "mnmf", "nnsed", "danmf", "hpnmf")
MAX_ITER = 500
PUBLISHED = {"method": "ncnmf", "published": True, "max_iter": MAX_ITER}
SIMILARITIES = {
    "adjacency": Adjacency(),
    "jaccard": Jaccard(),
    "2 hops": WeightedJaccard(published=True, hops=2),
    "3 hops": WeightedJaccard(published=True, hops=3),
}
#: The paper's (lam, alpha) for each ablation, and then those of ``published=True``.
SIMILARITY_WEIGHTS = ((100, 1), (0.1, 0.1))
TERM_WEIGHTS = ((0, 0), (10, 0), (0, 10), (10, 10), (0.1, 0), (0, 0.1), (0.1, 0.1))
WEIGHTS = (0.001, 0.01, 0.1, 1, 10, 100, 1000)
GRID_SHARE = 0.1


def _scores(network: Network, found: Any) -> dict[str, float]:
    pairs = {"F": metrics.pairwise_f, "ARI": metrics.ari}
    return agreement(network, found) | {
        name: metric(found, network.labels) for name, metric in pairs.items()
    }


def rivals(study: Study) -> None:
    """NCNMF and its rivals on the eight networks, as published and with our defaults."""

    def records() -> Iterator[Record]:
        for network, share in NETWORKS.items():
            trials = study.trials(study.load(network), share, _scores)
            stored = Stored.of(SIMILARITIES["3 hops"], trials[0].graph)
            for published, name, trial in product((True, False), ("ncnmf", *RIVALS), trials):
                options = {"method": name, "published": published, "max_iter": MAX_ITER}
                if options == PUBLISHED:
                    options["similarity"] = stored
                yield from trial.fits(model_row(name, options), **options)
            for trial in trials:
                yield from _baselines(trial)

    table = study.table("ncnmf-rivals", records())
    for score in ("F", "accuracy", "NMI"):
        path, title = study.out / f"ncnmf-rivals-{score}.png", "NCNMF and its rivals"
        figures.heat_maps(path, title, table, score, ["model", "settings"], "network", [])


def _baselines(trial: Trial) -> Iterator[Record]:
    network = trial.network
    random.seed(trial.seed)  # igraph draws from Python's generator.
    found = {
        "label propagation": to_igraph(network.adjacency).community_label_propagation().membership,
        "one cluster": np.zeros(network.n, int),
        "random labels": np.random.default_rng(trial.seed).integers(trial.k, size=network.n),
    }
    for name, labels in found.items():
        yield trial.baseline({"model": name, "settings": "baseline"}, labels)


def ablations(study: Study) -> None:
    """The published objective with other similarities, and without its penalties."""
    by_similarity, by_term = [], []
    for network, share in NETWORKS.items():
        trials = study.trials(study.load(network), share, _scores)
        for name, similarity in SIMILARITIES.items():
            stored = Stored.of(similarity, trials[0].graph)
            for weights, trial in product(SIMILARITY_WEIGHTS, trials):
                by_similarity += _published(trial, stored, *weights, similarity=name)
    for network in WEB_KB:
        trials = study.trials(study.load(network), score=_scores)
        stored = Stored.of(SIMILARITIES["3 hops"], trials[0].graph)
        for weights, trial in product(TERM_WEIGHTS, trials):
            by_term += _published(trial, stored, *weights)
    table = study.table("ncnmf-similarity", by_similarity)
    table = table.sort_values("lam", kind="stable", ascending=False)
    path, title = study.out / "ncnmf-similarity.png", "Published NCNMF by its similarity"
    figures.heat_maps(path, title, table, "F", ["lam", "alpha", "similarity"], "network", [])
    table = study.table("ncnmf-terms", by_term)
    path, title = study.out / "ncnmf-terms.png", "Published NCNMF by its terms"
    figures.heat_maps(path, title, table, "F", ["lam", "alpha"], "network", [])


def grid(study: Study) -> None:
    """The paper's 49 pairs of weights on its small networks, and on one with clear communities."""
    records = []
    for network in (*WEB_KB, "football"):
        trials = study.trials(study.load(network), GRID_SHARE, _scores)
        stored = Stored.of(SIMILARITIES["3 hops"], trials[0].graph)
        for lam, alpha, trial in product(WEIGHTS, WEIGHTS, trials):
            records += _published(trial, stored, lam, alpha)
    table = study.table("ncnmf-grid", records)
    for score in ("F", "NMI"):
        path, title = study.out / f"ncnmf-grid-{score}.png", "Published NCNMF by its weights"
        figures.heat_maps(path, title, table, score, ["lam"], "alpha", ["network"])


def _published(
    trial: Trial, stored: Stored, lam: float, alpha: float, **row: str
) -> Iterator[Record]:
    weights = {"lam": lam, "alpha": alpha}
    row = model_row("ncnmf", PUBLISHED) | weights | row
    return trial.fits(row, similarity=stored, **weights, **PUBLISHED)
