"""The three experiments of the survey by Li, Jia and Yu (2016)."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import networkx as nx
import numpy as np

from benchmarks import datasets
from benchmarks.datasets import Network
from benchmarks.papers import figures
from benchmarks.papers.protocol import Record, Stored, Study, Trial, model_row
from nmf_kernel import methods
from nmf_kernel.similarity import SA, SH, SIMILARITIES, SP, Regular

#: Each network's share of the runs. The survey does not name its protein network.
NETWORKS = {
    **dict.fromkeys(("karate", "dolphins", "football", "polbooks"), 1.0),
    "polblogs": 0.25,
    "ppi-collins": 0.25,
}
#: Of the protein complexes, only so many of the largest are kept.
MAX_K = 20
#: The survey's cap. Our steps are far longer than its rules', and so need not go on to its 1e-10.
STOP = {"max_iter": 200, "tol": 1e-6}

MATRICES = (
    *("adjacency", "sh", "sa", "regular", "sk", "signal"),
    *("heat", "lrw", "nrw", "jaccard", "sc", "sp"),
)
#: The plain formulas, where our defaults depart from them.
PLAIN = {
    "sh": SH(background=True),
    "sa": SA(background=True),
    "regular": Regular(normalized=False),
    "sp": SP(radius=100),
}
MODELS: dict[str, Record] = {
    **{name: {"method": name} for name in ("nmf_lse", "nmf_kl", "snmf", "isnmf", "anmf", "ianmf")},
    "bnmtf, lse": {"method": "bnmtf", "loss": "lse"},
    "bnmtf, kl": {"method": "bnmtf", "loss": "kl"},
    "bnmf": {"method": "bnmf"},
    "ibnmf": {"method": "ibnmf", "init": "nndsvd"},
    "cdnmf": {"method": "cdnmf"},
    "nmfib": {"method": "nmfib"},
}
SEMI_SUPERVISED = ("g_lse", "g_kl", "snmf_ss", "ss_master1", "ss_master2")
#: The per cent of all pairs of nodes that are constrained.
GN_PAIRS, LFR_PAIRS = (1, 2, 5, 10, 20), (1, 2, 5, 10)
LFR_SHARE = 0.1


def matrices(study: Study) -> None:
    """`nmf_lse` on the twelve matrices, and on our four that depart from them."""
    similarities = {(name, "plain"): PLAIN.get(name, SIMILARITIES[name]()) for name in MATRICES}
    similarities |= {(name, "default"): SIMILARITIES[name]() for name in PLAIN}

    def records() -> Iterator[Record]:
        for network, share in NETWORKS.items():
            trials = study.trials(study.load(network, MAX_K), share)
            for (name, formula), similarity in similarities.items():
                began = time.process_time()
                stored = Stored.of(similarity, trials[0].graph)
                built = {"CPU seconds to build": time.process_time() - began}
                row = {"matrix": name, "formula": formula}
                for trial in trials:
                    first, *rest = trial.fits(row, method="nmf_lse", similarity=stored, **STOP)
                    yield from (first | {"effort": first["effort"] | built}, *rest)

    table = study.table("survey-matrices", records())
    path, title = study.out / "survey-matrices.png", "nmf_lse on each data matrix"
    figures.heat_maps(path, title, table, "NMI", ["matrix", "formula"], "network", [])


def models(study: Study) -> None:
    """The unsupervised models on the adjacency, all as published."""
    options = methods()["options"]
    records = []
    for network, share in NETWORKS.items():
        trials = study.trials(study.load(network, MAX_K), share)
        for (name, model), trial in product(MODELS.items(), trials):
            # A method without the option is as published already.
            mode = {"published": True} if "published" in options[model["method"]] else {}
            records += trial.fits({"model": name, "settings": "published"}, **model, **mode, **STOP)
    table = study.table("survey-models", records)
    path, title = study.out / "survey-models.png", "The unsupervised models, as published"
    figures.heat_maps(path, title, table, "NMI", ["model"], "network", [])


def constraints(study: Study) -> None:
    """The semi-supervised models against the share of constrained pairs, and by their kind."""
    gn = [Trial(_girvan_newman(seed), seed, 4) for seed in study.seeds()]
    graphs = (datasets.lfr(1000, 0.9, seed=seed) for seed in study.seeds(LFR_SHARE))
    lfr = [Trial(replace(g, name="LFR, mu 0.9"), seed, g.k) for seed, g in enumerate(graphs)]
    records = [
        record
        for trials, amounts in ((gn, GN_PAIRS), (lfr, LFR_PAIRS))
        for trial in trials
        for record in _by_amount(trial, amounts)
    ]
    table = study.table("survey-constraints", records)
    path, title = study.out / "survey-constraints.png", "The semi-supervised models"
    figures.curves(path, title, table, "% of pairs", ["NMI", "accuracy"], ["network", "settings"])

    table = study.table("survey-kinds", (record for trial in gn for record in _by_kind(trial)))
    path, title = study.out / "survey-kinds.png", "5% of the pairs on GN, as published"
    figures.heat_maps(path, title, table, "NMI", ["model"], "links", [])


def _by_amount(trial: Trial, amounts: tuple[int, ...]) -> Iterator[Record]:
    takes = methods()["takes"]
    plain = list(trial.fits({}, method="nmf_lse", **STOP))
    for amount, published in product(amounts, (True, False)):
        links, mode = _links(trial, amount), {"published": published}
        row = model_row("nmf_lse", mode) | {"% of pairs": amount}
        yield from (record | {"row": record["row"] | row} for record in plain)
        for name in SEMI_SUPERVISED:
            usable = {kind: pairs for kind, pairs in links.items() if kind in takes[name]}
            yield from trial.fits(row | {"model": name}, method=name, **usable, **mode, **STOP)


def _by_kind(trial: Trial) -> Iterator[Record]:
    links = _links(trial, 5)
    kinds = {"none": {}, **{kind: {kind: pairs} for kind, pairs in links.items()}, "both": links}
    for name, (kind, given) in product(("snmf_ss", "ss_master1", "ss_master2"), kinds.items()):
        row = {"model": name, "settings": "published", "links": kind}
        yield from trial.fits(row, method=name, published=True, **given, **STOP)


def _links(trial: Trial, per_cent: float) -> Record:
    """Draw pairs of nodes uniformly, and sort them by whether they share a community."""
    labels = trial.network.labels
    pairs = np.column_stack(np.triu_indices(len(labels), 1))
    # A stream apart from the one that made the graph and the start.
    rng = np.random.default_rng([trial.seed, 1])
    pairs = pairs[rng.permutation(len(pairs))[: round(len(pairs) * per_cent / 100)]]
    together = labels[pairs[:, 0]] == labels[pairs[:, 1]]
    return {"must_link": pairs[together], "cannot_link": pairs[~together]}


def _girvan_newman(seed: int) -> Network:
    """Four groups of 32, in which a node expects 8 neighbours inside and 8 outside."""
    graph = nx.planted_partition_graph(4, 32, 8 / 31, 8 / 96, seed=seed)
    adjacency = nx.to_scipy_sparse_array(graph, nodelist=range(128))
    return Network("GN, z_out 8", adjacency, graph.graph["partition"])
