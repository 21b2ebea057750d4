"""The parts of the solver for dense factors."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import nnls
from scipy.sparse.linalg import aslinearoperator
from threadpoolctl import threadpool_info

import nmf_kernel
from nmf_kernel.generators import planted_partition
from nmf_kernel.graph.matrix import graph_from_matrix
from nmf_kernel.problem import Problem, Start
from nmf_kernel.runtime import memory
from nmf_kernel.runtime.workers import Workers
from nmf_kernel.solvers.dense import (
    SYMMETRIC,
    TWO_FACTOR,
    Box,
    DenseModel,
    Gini,
    Laplacian,
    Shape,
    SimplexRows,
    Slope,
    SquaredError,
)

A, TRUTH = planted_partition(150, mean_degree=12, mu=0.2, sizes=(40, 60), seed=0)
PROBLEM = Problem(graph_from_matrix(A))
START = Start.from_labels(TRUTH)


def solve(*terms, start=START, **settings):
    return DenseModel(PROBLEM, *terms, **settings).solve(start, np.random.default_rng(0))


@pytest.mark.parametrize("form", [lambda X: X.toarray(), aslinearoperator], ids=["dense", "lazy"])
def test_every_form_of_a_matrix_gives_the_same_factors(form):
    arcs = sparse.triu(A, format="csr")
    expected = solve(SquaredError(arcs, TWO_FACTOR)).factors
    for letter, factor in solve(SquaredError(form(arcs), TWO_FACTOR)).factors.items():
        np.testing.assert_allclose(factor, expected[letter], atol=1e-9)


def test_two_losses_share_a_factor_and_need_not_be_square():
    features = np.eye(START.k)[TRUTH] @ np.random.default_rng(0).random((START.k, 7))
    terms = SquaredError(A, SYMMETRIC), SquaredError(features, Shape("H", "F"), 3)
    solution = solve(*terms, reported=("H", "F"))
    H, F = solution.factors["H"], solution.factors["F"]
    literal = ((A.toarray() - H @ H.T) ** 2).sum() + 3 * ((features - H @ F.T) ** 2).sum()
    assert solution.objective[-1] == pytest.approx(literal)
    assert np.linalg.norm(features - H @ F.T) < 0.4 * np.linalg.norm(features)


def test_repeated_row_steps_reach_the_non_negative_least_squares_solution():
    rng = np.random.default_rng(0)
    basis, targets, rows = rng.random((20, 5)), rng.standard_normal((8, 20)), np.ones((8, 5))
    for _ in range(100):
        slope = Slope((rows @ basis.T - targets) @ basis, coupling=basis.T @ basis)
        rows = Box().step(rows, slope, 1.0, Workers())
    np.testing.assert_allclose(rows, [nnls(basis, target)[0] for target in targets], atol=1e-8)


def test_the_simplex_projection_is_that_of_sorting():
    rows = np.random.default_rng(0).standard_normal((200, 6)).round(1)
    thresholds = ((np.sort(rows)[:, ::-1].cumsum(axis=1) - 1) / np.arange(1, 7)).max(axis=1)
    expected = np.maximum(rows - thresholds[:, None], 0)
    np.testing.assert_allclose(SimplexRows().project(rows.copy(), Workers()), expected, atol=1e-12)


def test_a_simplex_model_descends_on_the_simplex_and_keeps_its_pins():
    degrees, dense = PROBLEM.graph.degrees, A.toarray()
    pinned = np.where(np.arange(150) < 5, (TRUTH + 1) % START.k, -1)
    terms = SquaredError(A, SYMMETRIC), Laplacian(A, 0.1), Gini(degrees, 0.2)
    start = Start.from_labels(TRUTH, pinned)
    solution = solve(*terms, start=start, feasible={"H": SimplexRows()})
    H = solution.factors["H"]
    smooth, impure = np.trace(H.T @ (np.diag(degrees) - dense) @ H), degrees @ (H * (1 - H))
    literal = ((dense - H @ H.T) ** 2).sum() + 0.1 * smooth + 0.2 * impure.sum()
    assert solution.objective[-1] == pytest.approx(literal)
    assert (np.diff(solution.objective) < 0).all()
    np.testing.assert_allclose(H.sum(axis=1), 1)
    assert (solution.strengths.argmax(axis=1)[:5] == pinned[:5]).all()


@pytest.mark.parametrize("method", ["anmf", "nmf_kl", "mnmf"])
def test_threads_change_no_bit_and_blas_gets_its_own_back(method):
    large, _ = planted_partition(3500, mean_degree=16, mu=0.3, sizes=(60, 120), seed=0)
    before = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    one, three = (nmf_kernel.fit(large, method=method, seed=0, tol=0.01, n_jobs=n) for n in (1, 3))
    assert np.array_equal(one.factors["H"], three.factors["H"])
    after = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    assert before.items() <= after.items()


def test_factors_that_memory_cannot_hold_are_refused(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**8)
    wide = Start(sparse.csr_array((150, 10**5)))
    with pytest.raises(MemoryError, match=r"100,000 communities.*GB.*poisson"):
        solve(SquaredError(A, TWO_FACTOR), start=wide)
