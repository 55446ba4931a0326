"""The programs solved by cvxopt, with a linear solver that uses their structure."""

from collections.abc import Callable
from typing import Any

import numpy as np
from cvxopt import matrix, solvers
from scipy.linalg import cho_factor, cho_solve, qr
from scipy.sparse import csr_array

from mimn_engine.errors import MimnError
from mimn_engine.markov.optimizers.concave_convex import Program
from mimn_engine.progress import report

_OPTIONS = {"show_progress": False, "maxiters": 60, "abstol": 1e-9, "reltol": 1e-4, "feastol": 1e-5}
_FREE_CURVATURE = 1e-8  # keeps a free weight that the cuts do not pin down from drifting away
_MAX_L1_FEATURES = 2000


def solve_l2(program: Program) -> np.ndarray | None:
    n_features, rows = program.n_penalised, program.rows
    if 0 < len(rows) < 0.7 * n_features:
        # The best w lies in the span of the cuts, which is the smaller space to search.
        span, triangle = qr(rows[:, :n_features].T, mode="economic", check_finite=False)
        solution = _solve_l2(np.column_stack([triangle.T, rows[:, n_features:]]), len(rows), program)
        return None if solution is None else np.append(span @ solution[: len(rows)], solution[len(rows) :])
    return _solve_l2(rows, n_features, program)


def _solve_l2(rows: np.ndarray, n_penalised: int, program: Program) -> np.ndarray | None:
    curvature = np.where(np.arange(rows.shape[1]) < n_penalised, 1 / program.C, 0)
    return _minimise(curvature, *_with_floors(rows, program))


def solve_l1(program: Program) -> np.ndarray | None:
    n_features, n_weights = program.n_penalised, program.rows.shape[1]
    if n_features > _MAX_L1_FEATURES:
        raise MimnError(
            f"cvxopt's linear programs are limited to {_MAX_L1_FEATURES:,} features; these have "
            f"{n_features:,}. Set lp_solver to 'highs'."
        )
    rows, offsets, groups = _with_floors(program.rows, program)
    # |wⱼ| / 2C is one more group: the greater of two rows.
    slopes = np.eye(n_features, n_weights) / (2 * program.C)
    return _minimise(
        np.zeros(n_weights),
        np.concatenate([rows, slopes, -slopes]),
        np.pad(offsets, (0, 2 * n_features)),
        np.append(groups, groups.max(initial=-1) + 1 + np.tile(np.arange(n_features), 2)),
    )


def _with_floors(rows: np.ndarray, program: Program) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, offsets and groups, with a row of zeros for each group that has a cut."""
    used, groups = np.unique(program.groups, return_inverse=True)
    floors = (0, len(used))
    return (
        np.pad(rows, (floors, (0, 0))),
        np.pad(program.offsets, floors),
        np.append(groups, range(len(used))),
    )


def _minimise(
    curvature: np.ndarray, rows: np.ndarray, offsets: np.ndarray, groups: np.ndarray
) -> np.ndarray | None:
    """Minimise ½ Σ curvature × z² + Σ ξ, where `row · z + offset ≤ ξ[group]`. cvxopt's x is (z, ξ)."""
    n_rows, n_weights = rows.shape
    if n_rows == 0:
        return np.zeros(n_weights)
    units = np.maximum(np.abs(rows).max(axis=0), np.sqrt(curvature))
    units[units == 0] = 1
    rows, curvature = rows / units, curvature / units**2
    curvature[curvature == 0] = _FREE_CURVATURE * min(1.0, curvature.max() or 1.0)
    by_group = csr_array((np.ones(n_rows), (groups, np.arange(n_rows))))
    n_groups = by_group.shape[0]
    diagonal = np.pad(curvature, (0, n_groups))

    def quadratic(x: matrix, y: matrix, alpha: float = 1.0, beta: float = 0.0) -> None:
        _view(y)[:] = alpha * diagonal * _view(x) + beta * _view(y)

    def constraints(x: matrix, y: matrix, alpha: float = 1.0, beta: float = 0.0, trans: str = "N") -> None:
        v = _view(x)
        if trans == "N":
            product = rows @ v[:n_weights] - v[n_weights:][groups]
        else:
            product = np.concatenate([v @ rows, -np.bincount(groups, v)])
        _view(y)[:] = alpha * product + beta * _view(y)

    def factor(scaling: dict[str, Any]) -> Callable[[matrix, matrix, matrix], None]:
        """Eliminates ξ, which leaves a system only as large as z."""
        report()
        roots = _view(scaling["di"])
        masses = np.bincount(groups, roots**2)
        by_group.data[:] = (roots**2 / masses[groups])[by_group.indices]
        means = by_group @ rows
        centred = rows - means[groups]
        centred *= roots[:, None]
        system = centred.T @ centred
        system.flat[:: n_weights + 1] += curvature + 1e-13 * system.diagonal()
        try:
            cholesky = cho_factor(system.T, overwrite_a=True, check_finite=False)
        except np.linalg.LinAlgError as error:
            raise ArithmeticError from error  # on which cvxopt returns its last iterate

        def solve(x: matrix, _: matrix, z: matrix) -> None:
            right, scaled = _view(x), roots * _view(z)
            step = right[:n_weights] + scaled @ centred + right[n_weights:] @ means
            step = cho_solve(cholesky, step, check_finite=False)
            lift = (right[n_weights:] - np.bincount(groups, roots * scaled)) / masses
            _view(z)[:] = centred @ step - roots * lift[groups] - scaled
            right[:n_weights], right[n_weights:] = step, lift + means @ step

        return solve

    costs = matrix(np.pad(np.ones(n_groups), (n_weights, 0)))
    try:
        with np.errstate(all="ignore"):
            result = solvers.coneqp(
                quadratic, costs, constraints, matrix(-offsets), kktsolver=factor, options=_OPTIONS
            )
    except (ArithmeticError, ValueError):  # cvxopt's ways of saying that rounding has overwhelmed it
        return None
    solution = _view(result["x"])[:n_weights] / units
    return solution if np.isfinite(solution).all() else None


def _view(vector: matrix) -> np.ndarray:
    return np.asarray(vector)[:, 0]
