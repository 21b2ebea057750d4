"""The sparse-row solver for squared losses, against its literal dense objective."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from nmf_kernel.graph.matrix import graph_from_matrix
from nmf_kernel.problem import Problem, Start, StopReason
from nmf_kernel.runtime import workers
from nmf_kernel.solvers.rows import quadratic
from nmf_kernel.solvers.rows.factor import start_rows, to_csr
from nmf_kernel.solvers.rows.quadratic import Quadratic, descend, minimise

KINDS = ["orthant", "simplex", "concave", "signed"]


def instance(kind, n=120, **options):
    rng = np.random.default_rng(0)
    upper = sparse.triu(nx.to_scipy_sparse_array(nx.gnm_random_graph(n, 5 * n, seed=0)), 1) * 1.0
    upper.data = rng.uniform(-1 if kind == "signed" else 0.2, 2, upper.nnz)
    matrix = sparse.csr_array(upper + upper.T)
    masses = rng.uniform(0.5, 2, (n, 2))
    objective = Quadratic(
        matrix,
        diagonal=rng.uniform(0, 6 if kind == "concave" else 0.5, n),
        masses=masses,
        crowding=0.1,
        backgrounds=np.array([0.01, -0.03 if kind == "signed" else 0.005]),
        simplex=kind != "orthant",
        constant=7.0,
    )
    return objective, Problem(graph_from_matrix(matrix), **options)


def literal(objective, H):
    """Return the objective and its gradient."""
    M = objective.matrix.toarray() + np.diag(objective.diagonal)
    W = objective.masses
    M = M - W @ np.diag(objective.backgrounds) @ W.T / 2
    G = H.T @ np.diag(W[:, 0]) @ H
    value = objective.constant - 2 * np.trace(H.T @ M @ H) + objective.crowding * (G**2).sum()
    return value, -4 * M @ H + 4 * objective.crowding * W[:, :1] * (H @ G)


def solved(objective, problem, start):
    solution = minimise(objective, start, problem, np.random.default_rng(1))
    return solution, solution.factors["H"].toarray()


def noise(k, n=120, **options):
    return Start(np.random.default_rng(2).random((n, k)), informed=False, **options)


@pytest.fixture(params=["by turns", "in rounds"])
def schedule(request, monkeypatch):
    if request.param == "in rounds":
        monkeypatch.setattr(quadratic, "MIN_SHARED_WORK", 1)


@pytest.mark.parametrize("k", [1, 3, 40])
@pytest.mark.parametrize("kind", KINDS)
def test_objective_is_exact_and_never_rises(kind, k, schedule):
    objective, problem = instance(kind)
    solution, H = solved(objective, problem, noise(k))
    assert solution.objective[-1] == pytest.approx(literal(objective, H)[0], rel=1e-10)
    assert (np.diff(solution.objective) <= 0).all()
    assert solution.objective[-1] < solution.objective[0] or k == 1
    assert solution.stop_reason is not StopReason.MAX_ITER
    assert H.min() >= 0
    assert not objective.simplex or np.allclose(H.sum(axis=1), 1)


@pytest.mark.parametrize("kind", KINDS)
def test_rows_end_stationary(kind, schedule):
    objective, problem = instance(kind, tol=1e-15, max_iter=5000)
    _, H = solved(objective, problem, noise(3))
    gradient = literal(objective, H)[1]
    if objective.simplex:
        gradient -= (gradient * H).sum(axis=1, keepdims=True)
    assert np.abs(gradient[H > 0]).max() < 1e-4
    offered = abs(objective.matrix) @ H > 0
    assert gradient[offered].min() > -1e-4


def test_gram_table_grows_as_rows_soften(schedule, monkeypatch):
    builds = []
    build = quadratic.gram_of
    monkeypatch.setattr(quadratic, "gram_of", lambda *parts: builds.append(1) or build(*parts))
    objective, problem = instance("orthant")
    solution, H = solved(objective, problem, Start.from_labels(np.arange(120) % 60))
    assert len(builds) > 1
    assert solution.objective[-1] == pytest.approx(literal(objective, H)[0], rel=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_pinned_rows_keep_their_column_alone(kind):
    pinned = np.where(np.arange(120) < 30, np.arange(120) % 6, -1)
    _, H = solved(*instance(kind), noise(6, pinned=pinned))
    assert ((H[:30] > 0) == np.eye(6, dtype=bool)[pinned[:30]]).all()


@pytest.mark.parametrize("width", [1, 4])
def test_an_empty_simplex_row_is_a_community_of_its_own(width, schedule):
    objective, problem = instance("signed")
    rows = start_rows(
        Start.from_labels(np.where(np.arange(120) < 40, np.arange(120) % 5, -1)), width
    )

    def value():
        H = to_csr(rows, 5).toarray()
        return literal(objective, np.hstack([H, np.diag(~H.any(axis=1))]))[0]

    first = value()
    trace = descend(objective, rows, 5, None, problem, np.random.default_rng(0))
    assert trace.objective[[0, -1]] == pytest.approx([first, value()], rel=1e-10)
    assert (rows.columns[:, 0] >= 0).sum() > 80


@pytest.mark.parametrize("kind", ["orthant", "signed"])
def test_threads_change_nothing(kind, monkeypatch):
    monkeypatch.setattr(quadratic, "MIN_SHARED_WORK", 1)
    monkeypatch.setattr(workers, "MIN_SHARED_WORK", 10)
    results = []
    for n_jobs in 1, 3:
        with workers.Workers(n_jobs) as team:
            results.append(solved(*instance(kind, workers=team), noise(9)))
    assert np.array_equal(results[0][0].objective, results[1][0].objective)
    assert np.array_equal(results[0][1], results[1][1])
