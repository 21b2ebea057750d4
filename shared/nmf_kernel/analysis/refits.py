"""Applying the caller's settings to a graph that was derived from the caller's own."""

from typing import Any

import numpy as np

from nmf_kernel.arrays import Ints
from nmf_kernel.graph.checked import Graph
from nmf_kernel.pipeline import fit_graph
from nmf_kernel.result import Fit


def check_refittable(options: dict[str, Any]) -> None:
    """Refuse a ready-made similarity, which would stay the same whatever the edges."""
    if hasattr(options.get("similarity"), "shape"):
        raise ValueError(
            "similarity is a matrix, which cannot follow the graph from one fit to the next. "
            "Give a similarity's name or object, or make the matrix the graph."
        )


def placed_labels(fit: Fit) -> Ints:
    """Return the labels, with -1 for isolated nodes."""
    return np.where(fit.labels < fit.k, fit.labels, -1).astype(np.int32)


def refit(graph: Graph, k: int | None, method: str, seed: int, options: dict[str, Any]) -> Fit:
    """Fit `graph` without a bar, lowering `k` if fewer nodes than that have an edge."""
    if k is not None:
        k = min(k, int(np.count_nonzero(graph.linked))) or None
    return fit_graph(graph, k, method=method, seed=seed, **options | {"progress": False})
