"""The table that a fit shows in a notebook."""

from html import escape
from typing import TYPE_CHECKING

import numpy as np

from nmf_kernel.graph.nodes import display_names

if TYPE_CHECKING:
    from nmf_kernel.result import Fit

MAX_COMMUNITIES = 10
MAX_NODES = 5


def summary_html(fit: "Fit") -> str:
    """Return a table of the largest communities, with their best-connected nodes."""
    headings = ["community", "nodes", "best connected"] + ["known as"] * bool(fit.names)
    rows, names = [_row("th", headings)], display_names(fit.graph)
    for community in range(min(fit.k, MAX_COMMUNITIES)):
        members = np.flatnonzero(fit.labels == community)
        leading = members[np.argsort(-fit.graph.degrees[members], kind="stable")[:MAX_NODES]]
        listed = [str(names[row]) for row in leading] + ["..."] * (len(members) > MAX_NODES)
        cells = [community, f"{len(members):,}", ", ".join(listed), fit.names.get(community, "")]
        rows.append(_row("td", cells[: len(headings)]))
    if fit.k > MAX_COMMUNITIES:
        rest = np.count_nonzero((fit.labels >= MAX_COMMUNITIES) & (fit.labels < fit.k))
        rows.append(_row("td", [f"{fit.k - MAX_COMMUNITIES:,} more", f"{rest:,}"]))
    if isolated := np.count_nonzero(fit.labels >= fit.k):
        rows.append(_row("td", ["isolated", f"{isolated:,}"]))
    # The classes keep MathJax from typesetting a name such as $x$.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<caption>{escape(repr(fit))}</caption>{''.join(rows)}</table>"
    )


def _row(tag: str, cells: list) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"
