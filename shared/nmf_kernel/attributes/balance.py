"""How far to trust the attributes: as far as makes them predict the links best.

A node's attributes give odds for its community, and so do its links. Overrated attributes are
sure where the links disagree, and underrated ones fail to foresee them. The weight in between
maximises the likelihood of the links given the attributes, which takes no labels.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar

from nmf_kernel.arrays import Floats
from nmf_kernel.attributes.embedding import Embedded
from nmf_kernel.attributes.prototypes import Prototypes

#: Added to a direction's variance within communities, which for a category may be zero.
_VARIANCE_FLOOR = 0.05
_TRUST_RANGE = 1e-3, 2.0
#: Nodes are sampled until they make this many pairs with the communities.
SAMPLED_PAIRS, _FEWEST_SAMPLED = 100_000, 400


class Balance(NamedTuple):
    """A weight for each direction, and the nats a node that the attributes then save in naming."""

    weights: Floats
    saving: float


def sampled(nodes: np.ndarray, k: int) -> np.ndarray:
    """Return enough of `nodes` to find a balance on, the same ones for any run."""
    wanted = max(SAMPLED_PAIRS // k, _FEWEST_SAMPLED)
    if wanted >= len(nodes):
        return nodes
    return nodes[np.linspace(0, len(nodes) - 1, wanted).astype(np.intp)]


def find_balance(
    features: Embedded,
    prototypes: Prototypes,
    nodes: np.ndarray,
    shares: sparse.csr_array,
    by_links: Floats,
) -> Balance:
    """Return the balance for `nodes`, whose links have the log-likelihoods `by_links`."""
    variances = prototypes.errors / prototypes.sizes.sum() + _VARIANCE_FLOOR
    weights, shares = features.relevance / variances, shares[nodes]
    scores = prototypes.held_out_scores(features.coordinates[nodes], shares, weights)
    naming = prototypes.naming
    # The search is coarse, so single precision will do, and short rows are quicker by columns.
    relative = by_links - by_links.max(axis=1, keepdims=True)
    rough, links = (np.asfortranarray(x.clip(-1e30, 1e30), np.float32) for x in (scores, relative))

    def surprise(log_trust: float) -> float:
        odds = math.exp(log_trust) * rough - naming.astype(np.float32)
        return float((_log_sums(odds) - _log_sums(odds + links)).sum(dtype=np.float64))

    best = minimize_scalar(surprise, bounds=np.log(_TRUST_RANGE), options={"xatol": 0.2})
    scores *= np.exp(best.x)
    saving = (shares * scores).sum() - _log_sums(scores - naming).sum()
    return Balance(np.exp(best.x) * weights, float(saving) / len(nodes))


def _log_sums(logs: Floats) -> Floats:
    """`scipy.special.logsumexp` by rows, in a fraction of its time."""
    peaks = logs.max(axis=1)
    return peaks + np.log(np.exp(np.maximum(logs - peaks[:, None], -50)).sum(axis=1))
