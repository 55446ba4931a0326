"""The straight boundary, in any features, that best paints what an opinion holds to be positive."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from mimn_engine.numerics.threads import stoppable
from mimn_engine.numerics.whitening import scatter
from mimn_engine.teaching.opinion import Opinion

_PENALTIES = (1.0, 10.0, 100.0)  # in units of the instances' total variance
_RECALL = 2.0  # β² of the F measure: chances are thin in their tail, and new bags score lower


@dataclass(frozen=True, eq=False)
class Boundary:
    weights: np.ndarray  # (w, b)
    left_out: np.ndarray  # each point's score as if it were new
    merit: float  # the F measure that the opinion expects of it

    @classmethod
    def fit(cls, points: np.ndarray, opinion: Opinion) -> "Boundary":
        """`points` are the features of the opinion's sample.

        The penalty rises for as long as that improves the merit, as it does with few positive instances among
        noisy features.
        """
        best = None
        # Not by the sample's weights, which would only add noise where it leaves easy instances out.
        for weights, left_out in _ridges(points, opinion.targets, opinion.sample.certainties):
            cut, merit = _best_cut(left_out, opinion)
            if best is not None and merit <= best.merit:
                break
            weights[-1] -= cut
            best = cls(weights, left_out - cut, merit)
        assert best is not None
        return best


def _ridges(
    points: np.ndarray, targets: np.ndarray, costs: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each penalty, (w, b) of a weighted ridge regression, and each point's value in a fit without it."""
    shares = costs / costs.sum()
    centre, level, roots = shares.astype(points.dtype) @ points, shares @ targets, np.sqrt(costs)
    rows = (points - centre) * roots[:, None].astype(points.dtype)
    unit = float(np.sqrt(np.square(rows, dtype=np.float64).sum() / costs.sum())) or 1.0
    rows, aims = (rows / unit).astype(np.float32), (targets - level) * roots
    is_wide = rows.shape[1] > len(rows)
    gram = scatter([rows.T if is_wide else rows])
    diagonal = gram.diagonal() + 1e-6 * np.trace(gram)
    for penalty in _PENALTIES:
        np.fill_diagonal(gram, diagonal + penalty)
        root = stoppable(np.linalg.cholesky, gram).astype(np.float32)
        whiten = partial(solve_triangular, root, lower=True, check_finite=False)
        if is_wide:
            inverse = stoppable(whiten, np.eye(len(root), dtype=np.float32))
            pulls = inverse.T @ (inverse @ aims.astype(np.float32))
            direction, errors = pulls @ rows, pulls / np.square(inverse).sum(axis=0)
        else:
            whitened = stoppable(whiten, rows.T)
            halfway = whitened @ aims.astype(np.float32)
            direction = whiten(halfway, trans="T")
            errors = (aims - halfway @ whitened) / (1 - np.square(whitened).sum(axis=0)).clip(1e-3)
        direction = direction.astype(np.float64) / unit
        yield np.concatenate([direction, [level - centre @ direction]]), targets - errors / roots


def _best_cut(scores: np.ndarray, opinion: Opinion) -> tuple[float, float]:
    """The cut, halfway between two scores, with the best expected F measure, and that measure."""
    order = np.argsort(-scores)
    order = order[opinion.sample.in_positive[order]]
    weights = opinion.sample.weights[order]
    painted, hits = weights.cumsum(), (weights * opinion.targets[order]).cumsum()
    merits = (1 + _RECALL) * hits / (painted + _RECALL * hits[-1] + 1e-30)
    last = int(merits.argmax())
    return float(scores[order[last : last + 2]].mean()), float(merits[last])
