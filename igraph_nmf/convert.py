"""Reading an igraph graph's edges and weights into arrays."""

import ctypes
from collections.abc import Iterable, Mapping, Set
from typing import Any

import igraph as ig
import numpy as np

from nmf_kernel.arrays import Floats, Ints
from nmf_kernel.graph.weights import as_floats, check_weights, shown


class _Vector(ctypes.Structure):
    """The C library's ``igraph_vector_int_t``, with its addresses as integers."""

    _fields_ = tuple((name, ctypes.c_size_t) for name in ("begin", "storage_end", "end"))


class _EdgeTable(ctypes.Structure):
    """The head of ``igraph_t``: two columns of edge ends, their two orders and two indexes."""

    _fields_ = (("n", ctypes.c_int64), ("directed", ctypes.c_bool), ("vectors", _Vector * 6))


def edge_ends(graph: ig.Graph) -> tuple[Ints, Ints]:
    """Return the two ends of each edge; for a directed one, the source and then the target.

    `get_edgelist` makes three Python objects an edge, which takes longer than several sweeps
    and more memory than the fit. So the two columns are copied from the C structure, through
    the address that igraph offers to ctypes. Their layout is igraph's own affair: no pointer is
    followed unless all eight members are just what this graph implies.
    """
    n, m = graph.vcount(), graph.ecount()
    table = _EdgeTable.from_address(graph._raw_pointer())
    sizes = [vector.end - vector.begin for vector in table.vectors]
    implied = [8 * length for length in (m, m, m, m, n + 1, n + 1)]
    if (table.n, table.directed, sizes) == (n, graph.is_directed(), implied):
        addresses = (vector.begin for vector in table.vectors[:2])
        tails, heads = (
            np.frombuffer((ctypes.c_int64 * m).from_address(at), np.int64) for at in addresses
        )
    else:
        tails, heads = np.array(graph.get_edgelist(), np.int64).reshape(m, 2).T
    return tails.astype(np.int32), heads.astype(np.int32)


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
