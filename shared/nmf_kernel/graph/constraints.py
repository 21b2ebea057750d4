"""Prior knowledge: must-links, cannot-links and known labels."""

from collections.abc import Hashable
from dataclasses import dataclass

from nmf_kernel.arrays import Ints


@dataclass(frozen=True, eq=False)
class Constraints:
    """Prior knowledge by row number, free of contradictions.

    Attributes
    ----------
    must, cannot : (p, 2) arrays
        The distinct pairs as given, the lower row first.
    known : array
        For each node its index into `names`, or -1.
    names : tuple
        The known labels.
    groups : array
        For each node its must-link group, numbered from 0, or -1 if no constraint names it.
        Groups are closed under `must` and under sharing a known label.
    """

    must: Ints
    cannot: Ints
    known: Ints
    names: tuple[Hashable, ...]
    groups: Ints
