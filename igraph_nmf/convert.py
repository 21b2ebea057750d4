"""Reading an igraph graph's edges and weights into arrays."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain
from typing import Any

import igraph as ig
import numpy as np

from nmf_kernel.arrays import Floats, Ints
from nmf_kernel.graph.weights import as_floats, check_weights, shown


def edge_ends(graph: ig.Graph) -> tuple[Ints, Ints]:
    """Return the two ends of each edge; for a directed one, the source and then the target."""
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int32, 2 * graph.ecount())
    return ends[::2], ends[1::2]


def edge_weights(graph: ig.Graph, weights: Any) -> Floats | None:
    """Return the weights that an attribute's name or a sequence gives, with 1 for unset ones."""
    if weights is None:
        return None
    values = _attribute(graph, weights) if isinstance(weights, str) else _sequence(graph, weights)
    numbers = as_floats(values)
    if np.isfinite(numbers).all():
        # The clustering's modularity is lazy, and must not see the caller's later changes.
        return numbers.copy()

    def edge_name(edge: int) -> str:
        ends = graph.es[edge].tuple
        return f"{edge} {tuple(graph.vs[ends]['name']) if graph.is_named() else ends}"

    return check_weights([1 if value is None else value for value in values], edge_name)


def _attribute(graph: ig.Graph, name: str) -> list[Any]:
    values = graph.es[name] if name in graph.edge_attributes() else []
    if graph.ecount() and all(value is None for value in values):
        raise ValueError(
            f"weights={name!r} names an attribute that no edge has a value of; the edge "
            f"attributes are {graph.edge_attributes()}. Correct the name, or pass weights=None."
        )
    return values


def _sequence(graph: ig.Graph, weights: Any) -> list[Any] | np.ndarray:
    wanted = "weights must be an edge attribute's name, or one number for each edge in order"
    if isinstance(weights, Mapping | Set) or not isinstance(weights, Iterable):
        raise TypeError(f"{wanted}; got {shown(weights)}.")
    values = np.asanyarray(weights) if hasattr(weights, "__array__") else list(weights)
    shape = getattr(values, "shape", None) or (len(values),)
    if shape != (graph.ecount(),):
        raise ValueError(f"{wanted}; got shape {shape} for {graph.ecount()} edges.")
    return values
