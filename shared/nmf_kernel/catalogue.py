"""The list of methods, as they declare themselves."""

from dataclasses import fields
from typing import TYPE_CHECKING

from nmf_kernel.method import Method, all_methods

if TYPE_CHECKING:
    import pandas as pd


def methods() -> "pd.DataFrame":
    """List each method with its source, the graphs and options that it takes, and its cost.

    Returns
    -------
    DataFrame
        One row for each name that ``method=`` takes, with these columns.

        - ``source``: the paper.
        - ``directed``: whether it uses direction. The others read a directed graph as A + A'.
        - ``signed``: whether it takes negative weights. All take positive ones.
        - ``constraints``: "hard" ones are never violated, and "soft" ones enter the objective.
        - ``takes``: those of the shared options that it honours and some methods do not.
        - ``options``: its own keywords.
        - ``cover``: the rule behind ``overlap=True``.
        - ``exact_k``: False if it prunes, so that k is a ceiling.
        - ``cost``: of one iteration, for n nodes, m edges and k communities.

    Examples
    --------
    >>> table = methods()
    >>> table.loc["bnmtf", "options"]
    ('published', 'loss', 'lam', 'masked')
    >>> table.index[table["signed"]].tolist()
    ['signed']
    """
    import pandas as pd

    rows = {name: _describe(recipe()) for name, recipe in all_methods().items()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def _describe(method: Method) -> dict[str, object]:
    return {
        "source": method.source,
        "directed": method.uses_direction,
        "signed": method.uses_signs,
        "constraints": "soft" if method.soft_constraints else "hard",
        "takes": tuple(sorted(method.takes)),
        "options": tuple(declared.name for declared in fields(method) if declared.init),
        "cover": getattr(method.cover, "__name__", method.cover),
        "exact_k": not method.prunes,
        "cost": method.cost,
    }
