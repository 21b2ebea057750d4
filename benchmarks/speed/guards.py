"""Promises that only a large graph can put to the test."""

import os
import resource
import signal
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import psutil

import nmf_kernel
from benchmarks import datasets
from benchmarks.datasets import Network
from benchmarks.speed.jobs import its_value, metric, ours
from benchmarks.speed.measure import Job, measure
from benchmarks.speed.report import Row, race
from benchmarks.speed.run import Run, build, label
from nmf_kernel import metrics
from nmf_kernel.similarity import SP

#: A hub stalls a fit if it makes it so many times slower.
STALL = 5
#: The address space that an oversized fit has left, and the seconds in which it must be refused.
MEMORY_CAP, REFUSAL_SECONDS = 2 * 10**9, 5
#: Ctrl-C comes so many seconds into a fit, to meet each of its stages.
INTERRUPT_AFTER = (0.2, 0.7, 1.5, 3, 6)
METRIC_SECONDS = 10


def guards(run: Run) -> Iterator[Row]:
    """Requirements on large graphs. A goal says what the score is, where it is not F1."""
    for check in (_constraints, _hub, _refusals, _interrupts, _thread_counts, _metrics):
        yield from check(run)


def _bounded(
    work: str, network: Network, call: Callable[[Network], float], what: str, most: float
) -> Row:
    """Require that `call` returns at most `most`."""
    job = Job("ours", lambda network: partial(call, network), its_value)
    result = measure(job, network, limit=120, patience=0)
    goal, met = f"score ({what}) at most {most}", result.score <= most
    margin = most / result.score if result.score else np.inf
    return Row(f"{work}, {label(network)}", result, None, goal, met, True, margin)


def _constraints(run: Run) -> Iterator[Row]:
    network = run.planted(1_000_000)
    for work, k in (("constraints, k chosen", None), ("constraints, k given", network.k)):
        yield _bounded(work, network, partial(_count_violations, k), "violations", 0)


def _count_violations(k: int | None, network: Network) -> int:
    """Constrain 6% of the nodes against the graph: neighbours apart, and strangers together."""
    rng = np.random.default_rng(0)
    tails, heads = network.adjacency.nonzero()
    chosen = rng.choice(len(tails), network.n // 100, replace=False)
    apart = np.column_stack([tails[chosen], heads[chosen]])
    free = rng.permutation(np.setdiff1d(np.arange(network.n), apart))
    together, named = free[: 4 * len(apart)].reshape(2, -1)
    together, names = together.reshape(-1, 2), np.arange(len(named)) % (network.k // 2)
    labels = nmf_kernel.fit(
        network.adjacency,
        k,
        must_link=together.tolist(),
        cannot_link=apart.tolist(),
        known=dict(zip(named.tolist(), names.tolist(), strict=True)),
        seed=0,
    ).labels
    pairings = len(set(zip(names, labels[named], strict=True)))
    misnamed = 2 * pairings - len(set(names)) - len(set(labels[named]))
    return misnamed + np.not_equal(*labels[together.T]).sum() + np.equal(*labels[apart.T]).sum()


def _hub(run: Run) -> Iterator[Row]:
    plain = build(datasets.planted, run.size(100_000) + 1, seed=0)
    network = build(datasets.with_hub, plain)
    for method in ("auto", "ncnmf"):
        with_hub = measure(ours(method=method), network, limit=120, patience=0)
        without = measure(ours(method=method, name="no hub"), plain, patience=0)
        work = f"{method}, a hub of degree {network.n - 1:,}"
        yield race(work, with_hub, without, 1 / STALL, least_score=0, required=True)


def _refusals(run: Run) -> Iterator[Row]:
    plain = replace(run, quick=False).planted(1_000_000)  # A smaller one would fit.
    hub = build(datasets.with_hub, plain)
    for work, network, options in (
        ("dense factors, k = 20,000", plain, {"method": "nmf_lse", "k": 20_000}),
        ("dense factors, k chosen", plain, {"method": "nmf_lse"}),
        ("a dense similarity", plain, {"method": "snmf", "similarity": SP(radius=100)}),
        ("published ncnmf", plain, {"method": "ncnmf", "published": True}),
        ("two hops from a hub", hub, {"method": "snmf", "similarity": "jaccard"}),
    ):
        refuse = partial(_seconds_to_refuse, options)
        yield _bounded(work, network, refuse, "seconds to refuse", REFUSAL_SECONDS)


def _seconds_to_refuse(options: dict[str, Any], network: Network) -> float:
    cap = psutil.Process().memory_info().vms + MEMORY_CAP
    resource.setrlimit(resource.RLIMIT_AS, (cap, resource.getrlimit(resource.RLIMIT_AS)[1]))
    began = time.perf_counter()
    try:
        nmf_kernel.fit(network.adjacency, seed=0, **options)
    except MemoryError as error:
        if "would need about" not in str(error):  # An allocation failed: that is no refusal.
            raise
        return time.perf_counter() - began
    return np.inf


def _interrupts(run: Run) -> Iterator[Row]:
    moments = INTERRUPT_AFTER[: 1 if run.quick else None]
    for method, k, make, edges in (
        ("auto", None, run.planted, 10_000_000),
        ("ncnmf", None, run.planted, 10_000_000),
        ("signed", None, run.signed, 5_000_000),
        ("nmf_lse", 100, run.planted, 1_000_000),
    ):
        measure(ours(method=method), make(100_000), patience=0)  # It compiles what is needed.
        interrupt = partial(_longest_wait, moments, {"method": method, "k": k})
        yield _bounded(f"Ctrl-C, {method}", make(edges), interrupt, "seconds to stop", 1)


def _longest_wait(moments: tuple[float, ...], options: dict[str, Any], network: Network) -> float:
    """Interrupt this child process at each moment, while it fits again and again."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    waits = []
    for moment in moments:
        # Waits count from when the signal is due, since the timer needs the interpreter too.
        due = time.perf_counter() + moment
        threading.Timer(moment, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            while True:
                nmf_kernel.fit(network.adjacency, seed=0, **options)
        except KeyboardInterrupt:
            waits.append(time.perf_counter() - due)
    return max(waits)


def _thread_counts(run: Run) -> Iterator[Row]:
    for method in ("auto", "ncnmf", "snmf", "signed"):
        network = (run.signed if method == "signed" else run.planted)(1_000_000)
        compare = partial(_count_differences, method)
        yield _bounded(f"{method} on 1, 2 and 5 threads", network, compare, "differences", 0)


def _count_differences(method: str, network: Network) -> int:
    first, *others = (
        nmf_kernel.fit(network.adjacency, method=method, seed=0, n_jobs=threads)
        for threads in (1, 2, 5)
    )
    cover = first.cover_matrix()
    return sum(
        np.count_nonzero(first.labels != other.labels)
        + np.sum(first.membership != other.membership)
        + np.sum(cover != other.cover_matrix())
        for other in others
    )


def _metrics(run: Run) -> Iterator[Row]:
    network = run.planted(10_000_000)
    # AMI is scikit-learn's, whose correction for chance costs nodes x communities.
    for name in (name for name in metrics.__all__ if name != "ami"):
        result = measure(metric(name), network, limit=60, patience=0)
        margin = METRIC_SECONDS / result.seconds
        work, goal = f"{name}, {network.n:,} nodes", f"at most {METRIC_SECONDS} seconds"
        yield Row(work, result, None, goal, margin >= 1, True, margin)
