"""Goals for a whole process: how soon it answers, and the memory that it fits in."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
from scipy import sparse

import nmf_kernel
from benchmarks import datasets
from benchmarks.speed.measure import REPEATS, Measurement, attempt, in_child, peak_bytes
from benchmarks.speed.report import Row, figure, race
from benchmarks.speed.run import Run
from nmf_kernel import generators, metrics

NCNMF_NETWORKS = (
    *("texas", "cornell", "washington", "wisconsin"),
    *("gene", "citeseer", "reality-call", "bzr"),
)
_CSR_PARTS = ("data", "indices", "indptr")
_SCRIPT = """
import networkx as nx
print([sorted(found) for found in nx.community.{}(nx.karate_club_graph(), seed=0)])
print(open("/proc/self/status").read())
"""


def start_up() -> Iterator[Row]:
    """Time a script on the karate club, with all Python code byte-compiled."""
    with TemporaryDirectory() as scratch:
        environment = {**os.environ, "PYTHONPYCACHEPREFIX": f"{scratch}/python"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)

        def script(name: str, function: str, cache: str, repeats: int = 1) -> Measurement:
            settings = {**environment, "NUMBA_CACHE_DIR": f"{scratch}/{cache}"}
            runs = [_run_script(name, function, settings) for _ in range(repeats)]
            return min(runs, key=lambda result: result.seconds)

        script("ours", "nmf_communities", "filled")  # It leaves the byte code and a Numba cache.
        first = script("ours", "nmf_communities", "empty")
        cached = script("our cached start", "nmf_communities", "filled", REPEATS)
        louvain = script("NetworkX Louvain", "louvain_communities", "filled", REPEATS)
    yield race("a new process, karate", cached, louvain, 1 / 5)
    yield race("the first call after installing", first, cached, 1 / 10)


def _run_script(name: str, function: str, environment: dict[str, str]) -> Measurement:
    command = [sys.executable, "-c", _SCRIPT.format(function)]
    began = time.perf_counter()
    output = subprocess.check_output(command, env=environment, text=True)
    seconds = time.perf_counter() - began
    found, status = output.split("\n", 1)
    clubs = dict(nx.karate_club_graph().nodes(data="club"))
    f1 = metrics.best_match_f1(list(map(set, json.loads(found))), clubs)
    return Measurement(name, seconds, peak_bytes(status), f1)


def published_ncnmf(run: Run) -> Iterator[Row]:
    """Fit the published NCNMF to its paper's networks, at their true k."""
    for name in NCNMF_NETWORKS[: 1 if run.quick else None]:
        yield _within(4, f"published ncnmf, {name}", partial(_fit_published, run.data, name))


def _fit_published(data: Path, name: str) -> Measurement:
    network = datasets.load(data, name)
    began = time.perf_counter()
    fit = nmf_kernel.fit(network.adjacency, network.k, method="ncnmf", published=True, seed=0)
    return Measurement("ours", time.perf_counter() - began, peak_bytes(), network.f1(fit))


def huge(run: Run) -> Iterator[Row]:
    """The default on 100M edges. MB is the whole of a new process, the graph included."""
    edges = run.size(100_000_000)
    with TemporaryDirectory() as scratch:
        in_child(partial(_save_planted, Path(scratch), edges))
        row = _within(8, f"auto, kernel, planted {edges:,}", partial(_fit_saved, Path(scratch)))
    yield replace(row, extra={"bytes per edge": figure(row.ours.peak_bytes / edges)})


def _save_planted(folder: Path, edges: int) -> None:
    adjacency, labels = generators.planted_partition(edges // 10, seed=0)
    save_matrix(folder, adjacency)
    np.save(folder / "labels.npy", labels)


def _fit_saved(folder: Path) -> Measurement:
    adjacency = load_matrix(folder)
    began = time.perf_counter()
    labels = nmf_kernel.fit(adjacency, seed=0).labels
    seconds, peak = time.perf_counter() - began, peak_bytes()
    f1 = metrics.best_match_f1(labels, np.load(folder / "labels.npy"))
    return Measurement("ours", seconds, peak, f1)


def _within(gigabytes: float, work: str, call: Callable[[], Measurement]) -> Row:
    result = attempt("ours", call, fresh=True)
    margin = gigabytes * 1e9 / result.peak_bytes
    return Row(
        work, result, goal=f"whole process in {gigabytes} GB", met=margin >= 1, margin=margin
    )


def save_matrix(folder: Path, matrix: sparse.csr_array) -> None:
    """Write a square matrix as three files that can be memory-mapped."""
    for part in _CSR_PARTS:
        np.save(folder / f"{part}.npy", getattr(matrix, part))


def load_matrix(folder: Path, *, mapped: bool = False) -> sparse.csr_array:
    """Read what `save_matrix` wrote."""
    parts = tuple(np.load(folder / f"{part}.npy", "r" if mapped else None) for part in _CSR_PARTS)
    return sparse.csr_array(parts, shape=(len(parts[2]) - 1,) * 2)
