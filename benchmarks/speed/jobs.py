"""Our calls through each host, and the peers', as jobs."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from types import ModuleType
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

import igraph_nmf
import nmf_kernel
import nx_nmf
from benchmarks.datasets import Network
from benchmarks.peers import PEERS, to_igraph, to_networkx
from benchmarks.speed.measure import Call, Job, Measurement, measure
from nmf_kernel import metrics


@dataclass(frozen=True)
class Host:
    """An entry point: its graphs, the call that its users make, and what they run today."""

    module: ModuleType
    convert: Callable[[sparse.csr_array], Any]
    communities: Callable[..., Any]
    peers: tuple[str, ...]

    def weights(self, graph: Any) -> dict[str, str]:
        """Return the keyword that makes the host read the graph's weights, if it needs one."""
        return {"weights": "weight"} if self.module is igraph_nmf and graph.is_weighted() else {}


def _kernel_communities(matrix: Any, k: int | None, *, overlap: Any = None, **options: Any) -> Any:
    """Return labels as compiled peers do, or sets of nodes if `overlap` is true or false."""
    fit = nmf_kernel.fit(matrix, k, **options)
    if overlap is None:
        return fit.labels
    return fit.cover(overlap) if overlap else fit.partition()


HOSTS = {
    "NetworkX": Host(nx_nmf, to_networkx, nx.community.nmf_communities, ("NetworkX Louvain",)),
    "igraph": Host(igraph_nmf, to_igraph, igraph_nmf.community_nmf, ("Leiden", "Louvain")),
    "kernel": Host(nmf_kernel, sparse.csr_array, _kernel_communities, ("PLM",)),
}


def accuracy(network: Network, found: Any) -> float:
    """Return best-match F1, or the modularity if no communities are known."""
    found = found if isinstance(found, np.ndarray) else list(found)
    if network.truth:
        return network.f1(found)
    return metrics.overlapping_modularity(network.adjacency, found)


def ours(
    host: str = "kernel",
    *,
    name: str = "ours",
    threads: int | None = None,
    knowledge: Callable[[Network], dict[str, Any]] = lambda _: {},
    **options: Any,
) -> Job:
    """Return our call through `host`. `knowledge` gives the arguments that depend on the graph."""

    def prepare(network: Network) -> Call:
        entry = HOSTS[host]
        graph = entry.convert(network.adjacency)
        given = {"k": None, "seed": 0, "n_jobs": threads or -1, **entry.weights(graph)}
        return partial(entry.communities, graph, **given | knowledge(network) | options)

    return Job(name, prepare, accuracy, threads)


def true_k(network: Network) -> dict[str, int]:
    """Return the number of known communities as an argument."""
    return {"k": network.k}


def peer(name: str, threads: int | None = None) -> Job:
    """Return a peer's search, on a graph that is already its own."""
    other = PEERS[name]

    def prepare(network: Network) -> Call:
        return partial(other.detect, other.convert(network.adjacency), network.k, 0)

    return Job(name, prepare, lambda network, found: accuracy(network, other.read(found)), threads)


def fastest(
    jobs: Iterable[Job], network: Network, *, limit: float = 300, **settings: float
) -> Measurement:
    """Measure the fastest of `jobs`. One that falls clearly behind is not waited for."""
    results = []
    for job in jobs:
        results.append(measure(job, network, limit=limit, **settings))
        if results[-1].finished:
            limit = min(limit, math.ceil(1.2 * results[-1].seconds))
    return min(results, key=lambda result: (not result.crashed, result.timed_out, result.seconds))


@cache
def fastest_peer(
    names: tuple[str, ...], network: Network, threads: int | None, **settings: float
) -> Measurement:
    """Measure the fastest of the named peers, once for all the rows that it serves."""
    return fastest((peer(name, threads) for name in names), network, **settings)


def metric(name: str, host: str = "kernel") -> Job:
    """Return a metric of a partition that has a tenth of the known labels wrong."""

    def prepare(network: Network) -> Call:
        entry = HOSTS[host]
        function, found = getattr(entry.module.metrics, name), blurred_labels(network)
        if name not in metrics.GRAPH_METRICS:
            return partial(function, found, network.labels)
        graph = entry.convert(network.adjacency)
        return partial(function, graph, found, **entry.weights(graph))

    return Job("ours", prepare, its_value)


def its_value(_: Network, found: float) -> float:
    """Score a job whose answer is a number already."""
    return float(found)


def blurred_labels(network: Network) -> np.ndarray:
    """Return the known labels, with a tenth of them drawn anew."""
    rng = np.random.default_rng(0)
    redrawn = rng.random(network.n) < 0.1
    return np.where(redrawn, rng.integers(network.k, size=network.n), network.labels)
