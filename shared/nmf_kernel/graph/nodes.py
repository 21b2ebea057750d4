"""The caller's names for nodes: looking them up, and quoting them in errors."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from nmf_kernel.arrays import Ints
from nmf_kernel.graph.checked import Graph

_NODES_IN_A_MESSAGE = 6


class Aliases(Mapping[Hashable, int]):
    """The rows of a second name for each node, indexed only if one is looked up.

    A name that several nodes share stands for none of them, and an integer always means a row.
    """

    def __init__(self, names: Sequence[Any]) -> None:
        self.names = names

    @cached_property
    def _rows(self) -> dict[Hashable, int]:
        usable = {
            row: name
            for row, name in enumerate(self.names)
            if isinstance(name, Hashable) and not isinstance(name, int | np.integer | None)
        }
        counts = Counter(usable.values())
        return {name: row for row, name in usable.items() if counts[name] == 1}

    def __getitem__(self, name: Hashable) -> int:
        return self._rows[name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __bool__(self) -> bool:
        return bool(self.names)


def is_gap(value: Any) -> bool:
    """Whether `value` is one of the ways to say that a node has none: None, NaN, NaT or NA."""
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def quoted(node: Any) -> str:
    """Return a node as the caller would type it."""
    return repr(node.item() if isinstance(node, np.generic) else node)


def node_name(nodes: Sequence[Hashable], aliases: Mapping[Hashable, int], row: int) -> str:
    """Quote the node in `row`, by its alias if it has one."""
    return quoted(next((name for name in aliases if aliases[name] == row), nodes[row]))


def display_names(graph: Graph) -> Sequence[Any]:
    """Return what to call each node in a table or a picture: its alias, if it has one."""
    if not isinstance(graph.aliases, Aliases):
        return graph.nodes
    pairs = zip(graph.nodes, graph.aliases.names, strict=True)
    return [node if is_gap(name) else name for node, name in pairs]


def listed(names: Iterable[str], count: int) -> str:
    """Join the first few of `count` names."""
    first = [name for _, name in zip(range(_NODES_IN_A_MESSAGE), names, strict=False)]
    return ", ".join(first) + (f" and {count - len(first):,} more" if count > len(first) else "")


def name_rows(graph: Graph, rows: Sequence[int] | Ints) -> str:
    """Quote the first few nodes of `rows`, for an error message."""
    return listed((node_name(graph.nodes, graph.aliases, row) for row in rows), len(rows))


def find_rows(graph: Graph, nodes: Sequence[Any]) -> Ints:
    """Return the row of each node or alias, or -1 for one that the graph lacks."""
    row_of = graph.rows.get
    rows = (row_of(node, -1) if isinstance(node, Hashable) else -1 for node in nodes)
    return np.fromiter(rows, np.int32, len(nodes))


def rows_of(graph: Graph, nodes: Iterable[Any], argument_name: str) -> Ints:
    """Return the row of each node or alias, or raise an error that names the unknown ones."""
    nodes = nodes.tolist() if isinstance(nodes, np.ndarray) else list(nodes)
    rows = find_rows(graph, nodes)
    if (rows >= 0).all():
        return rows
    unknown = list(dict.fromkeys(quoted(nodes[at]) for at in np.flatnonzero(rows < 0)))
    remedy = (
        "Use indices, or names that belong to one node each."
        if graph.aliases
        else f"Use the graph's own, such as {name_rows(graph, range(min(graph.n, 2))) or 'none'}."
    )
    raise ValueError(
        f"{argument_name} names nodes that are not in the graph: "
        f"{listed(unknown, len(unknown))}. {remedy}"
    )
