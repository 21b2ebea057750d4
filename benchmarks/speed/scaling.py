"""How time and memory grow with the graph."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse

import nmf_kernel
from benchmarks.datasets import Network
from benchmarks.speed.jobs import its_value, ours
from benchmarks.speed.measure import Call, Job, measure
from benchmarks.speed.processes import load_matrix, save_matrix
from benchmarks.speed.report import Row, figure
from benchmarks.speed.run import Run, label
from nmf_kernel.arrays import csr_parts

MOST_TIME, MOST_MEMORY = 15, 11


def scaling(run: Run) -> Iterator[Row]:
    """The cost of ten times the edges, on one thread. Memory is the graph's and the fit's."""
    networks = list(map(run.planted, (100_000, 1_000_000, 10_000_000)))
    for method in ("auto", "ncnmf", "snmf"):
        yield from _growth(method, networks)
    with TemporaryDirectory() as scratch:
        save_matrix(Path(scratch), networks[1].adjacency)
        for kind, mapped in (("in memory", False), ("memory-mapped", True)):
            job = Job("ours", partial(_prepare_lending, Path(scratch), mapped), its_value)
            result = measure(job, networks[1], patience=0)
            work, goal = f"a CSR matrix {kind}", "score (arrays copied) 0"
            yield Row(work, result, goal=goal, met=result.score == 0, required=True)


def _growth(method: str, networks: list[Network]) -> Iterator[Row]:
    last = None
    for network in networks:
        work = f"{method}, {label(network)}"
        # Enough patience that the largest graph gets as many calls as the others.
        result = measure(ours(method=method, threads=1), network, patience=30)
        graph_bytes = sum(part.nbytes for part in csr_parts(network.adjacency))
        cost = np.array([result.seconds, graph_bytes + result.peak_bytes])
        extra = {"bytes per edge": figure(cost[1] / (network.adjacency.nnz / 2))}
        if last is None:
            yield Row(work, result, extra=extra)
        else:
            time, memory = cost / last
            extra |= {"x time": figure(time), "x memory": figure(memory)}
            margin = min(MOST_TIME / time, MOST_MEMORY / memory)
            goal = f"at most {MOST_TIME}x and {MOST_MEMORY}x"
            yield Row(work, result, None, goal, margin >= 1, True, margin, extra)
        last = cost


def _prepare_lending(folder: Path, mapped: bool, _: Network) -> Call:
    return partial(_count_copies, load_matrix(folder, mapped=mapped))


def _count_copies(matrix: sparse.csr_array) -> int:
    used = nmf_kernel.fit(matrix, seed=0).graph.adjacency
    pairs = zip(csr_parts(matrix), csr_parts(used), strict=True)
    return sum(not np.shares_memory(*pair) for pair in pairs)
