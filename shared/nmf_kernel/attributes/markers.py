"""The attributes that set a community apart from all other nodes."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from nmf_kernel.arrays import Floats, Ints, entry_rows, one_hot, places_in_runs
from nmf_kernel.attributes.scaling import standardised
from nmf_kernel.graph.features import Features

#: At most about this share of the communities would get a marker from attributes that are noise.
_FALSE_ALARMS = 0.05


class Marker(NamedTuple):
    """An attribute, its mean in a community and elsewhere, and their gap in standard errors."""

    name: Hashable
    inside: float
    outside: float
    score: float


def find_markers(features: Features, labels: Ints, k: int, top: int) -> list[list[Marker]]:
    """Return up to `top` markers for each of the `k` communities, strongest first."""
    n = len(labels)
    scaled, kept = standardised(features.matrix)
    raw = sparse.csr_array(features.matrix[:, kept].T)
    members = one_hot(np.where(labels < k, labels, -1), k)
    sums, scaled_sums = raw @ members, scaled @ members
    attributes, communities = (abs(sums) + abs(scaled_sums)).nonzero()
    markers: list[list[Marker]] = [[] for _ in range(k)]
    if k < 2 or not len(attributes):
        return markers

    sizes = members.sum(axis=0)[communities]
    inside = np.ravel(sums[attributes, communities]) / sizes
    outside = (raw.sum(axis=1)[attributes] - sizes * inside) / (n - sizes)
    expected = sizes * scaled.sum(axis=1)[attributes] / n
    scores = np.ravel(scaled_sums[attributes, communities]) - expected
    scores /= np.sqrt(sizes * (n - sizes) / (n - 1))
    binary = (np.bincount(entry_rows(raw), raw.data != 1, len(kept)) == 0)[attributes]
    scores[binary] = _presence_scores(inside[binary], outside[binary], sizes[binary], n)

    clear = np.flatnonzero(np.abs(scores) > np.sqrt(2 * np.log(len(kept) / _FALSE_ALARMS)))
    clear = clear[np.lexsort((attributes[clear], -np.abs(scores[clear]), communities[clear]))]
    ranks = places_in_runs(communities[clear])
    for at in clear[ranks < top]:
        figures = float(inside[at]), float(outside[at]), float(scores[at])
        markers[communities[at]].append(Marker(features.names[kept[attributes[at]]], *figures))
    return markers


def _presence_scores(inside: Floats, outside: Floats, sizes: Floats, n: int) -> Floats:
    """Return the root of the G statistic, which unlike a z-score holds for rare attributes.

    Absence scores 0, or each category would mark all communities but its own.
    """
    overall = (sizes * inside + (n - sizes) * outside) / n
    nats = sum(
        count * (rel_entr(share, overall) + rel_entr(1 - share, 1 - overall))
        for count, share in ((sizes, inside), (n - sizes, outside.clip(0, 1)))
    )
    return np.sqrt(2 * np.maximum(nats, 0)) * (inside > outside)
