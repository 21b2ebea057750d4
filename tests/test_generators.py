from collections import Counter

import numpy as np
import pytest

from nmf_kernel.generators import planted_cover, planted_partition, signed_groups


def assert_simple(adjacency):
    assert (adjacency.indices.dtype, adjacency.indptr.dtype) == (np.int32, np.int32)
    assert adjacency.dtype == np.float64
    assert adjacency.has_canonical_format
    assert (adjacency != adjacency.T).nnz == 0
    assert not adjacency.diagonal().any()
    assert set(np.abs(adjacency.data)) == {1}


@pytest.mark.parametrize("mu", [0, 0.3, 0.7])
def test_planted_partition_has_the_asked_degree_noise_and_sizes(mu):
    adjacency, labels = planted_partition(10_000, mu=mu, seed=0)
    assert_simple(adjacency)
    tails, heads = adjacency.nonzero()
    degrees, sizes = np.diff(adjacency.indptr), np.bincount(labels)
    assert degrees.mean() == pytest.approx(20, rel=0.01)
    assert degrees.max() > 8 * degrees.mean()
    assert np.mean(labels[tails] != labels[heads]) == pytest.approx(mu, abs=0.02)
    assert 30 <= sizes.min() < 40
    assert 250 < sizes.max() < 310
    assert np.mean(labels[1:] == labels[:-1]) < 0.05


@pytest.mark.parametrize(("overlapping", "memberships"), [(0.3, 2), (0.5, 3)])
def test_planted_cover_has_the_asked_overlap(overlapping, memberships):
    adjacency, cover = planted_cover(
        1000, mu=0, overlapping=overlapping, memberships=memberships, seed=0
    )
    assert_simple(adjacency)
    held = Counter(node for community in cover for node in community)
    several = round(1000 * overlapping)
    assert Counter(held.values()) == {1: 1000 - several, memberships: several}
    members = np.array([[node in community for community in cover] for node in range(1000)])
    tails, heads = adjacency.nonzero()
    assert (members[tails] & members[heads]).any(axis=1).all()


def test_signed_groups_has_exactly_the_asked_edges():
    adjacency, labels = signed_groups(4, 32, p_in=0.75, p_plus=0.25, p_minus=0.125, seed=0)
    assert_simple(adjacency)
    edges = adjacency.tocoo()
    kinds = Counter(zip(labels[edges.row] == labels[edges.col], edges.data > 0, strict=True))
    assert kinds == {
        (True, True): 1344,
        (True, False): 192,
        (False, True): 128,
        (False, False): 384,
    }


@pytest.mark.parametrize(
    ("generate", "size"), [(planted_partition, 600), (planted_cover, 600), (signed_groups, 4)]
)
def test_the_seed_fixes_the_graph(generate, size):
    first, again, other = (generate(size, seed=seed)[0] for seed in (1, 1, 2))
    assert (first != again).nnz == 0
    assert (first != other).nnz > 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: planted_partition(100, mu=1.5), "mu must be"),
        (lambda: planted_partition(100, mean_degree=100), "mean_degree must be"),
        (lambda: planted_partition(100, sizes=(50, 10)), r"sizes\[1\] must be"),
        (lambda: planted_partition(100, sizes=(5, 5)), "cannot hold"),
        (lambda: planted_cover(100, sizes=(100, 100), memberships=3), "too few"),
        (lambda: signed_groups(4, 8, degree=16), "do not fit"),
    ],
)
def test_impossible_requests_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
