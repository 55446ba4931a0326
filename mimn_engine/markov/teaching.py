"""A fit's last stage when there are marks: a network that paints as they suggest.

The networks before it keep a say in the bags' labels, as far as the marks bear out their painting.
"""

from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from mimn_engine.data.bags import Bags
from mimn_engine.data.marks import NO_MARK
from mimn_engine.markov.combining import width
from mimn_engine.markov.inference import Network
from mimn_engine.markov.parts import Parts
from mimn_engine.numerics.calibration import even_odds_point
from mimn_engine.numerics.threads import stoppable
from mimn_engine.numerics.whitening import scatter
from mimn_engine.teaching.opinion import Opinion

_MARK_WEIGHT = 5.0  # beside 1 for an instance whose label is guessed
_PENALTY = 1.0  # in units of the instances' total variance
_RECALL = 2.0  # β² of the F measure: chances are thin in their tail, and new bags score lower
_LEAST_SAY = 0.15  # of the taught network in a bag's decision, beside at most 1 for the untaught ones


def taught(parts: Parts, bags: Bags, labels: np.ndarray, opinion: Opinion) -> np.ndarray:
    """The weights of a snapshot, from the untaught parts of a model of two classes and its embedded bags."""
    before = parts.predictions(bags, None, shifted=False)[0]
    sample, targets = opinion.sample, opinion.targets
    # Not by the sample's weights, which would only add noise where it leaves easy instances out.
    costs = np.where(sample.marks == NO_MARK, 1, _MARK_WEIGHT)
    network = Network(bags, parts.potential.unnormalised())
    weights = np.zeros(network.n_weights)
    weights[: bags.n_features + 1], left_out = _ridge(bags.instances[sample.rows], targets, costs)
    scores = network.scores(weights)
    scores[sample.rows] = left_out  # as for new instances, so that the boundary suits those
    in_positive = sample.weights * sample.in_positive
    cut = _best_cut(left_out, targets, in_positive)
    weights[bags.n_features] -= cut
    scores -= cut
    weights[-2 * parts.potential.n_bins : -parts.potential.n_bins] = even_odds_point(
        network.infer(weights, scores).decision, labels
    )
    painted = before.required_instances()[1][sample.rows]
    trust = 2 * in_positive @ (painted * targets) / (in_positive @ (painted + targets) or 1)
    # The decisions keep their scale, and with it their calibration.
    multiple = width(before.decision) / width(network.infer(weights, scores).decision)
    share = trust / (trust + _LEAST_SAY)
    return parts.behind(weights * multiple * (1 - share), share)


def _ridge(points: np.ndarray, targets: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(w, b) of a weighted ridge regression, and each point's value under a fit without it."""
    shares = costs / costs.sum()
    centre, level, roots = shares.astype(points.dtype) @ points, shares @ targets, np.sqrt(costs)
    rows = (points - centre) * roots[:, None].astype(points.dtype)
    unit = float(np.sqrt(np.square(rows, dtype=np.float64).sum() / costs.sum())) or 1.0
    rows, aims = (rows / unit).astype(np.float32), (targets - level) * roots
    is_wide = rows.shape[1] > len(rows)
    gram = scatter([rows.T if is_wide else rows])
    gram[np.diag_indices_from(gram)] += _PENALTY + 1e-6 * np.trace(gram)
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
    return np.concatenate([direction, [level - centre @ direction]]), targets - errors / roots


def _best_cut(scores: np.ndarray, chances: np.ndarray, weights: np.ndarray) -> float:
    """Halfway between two scores, where painting those above it has the best expected F measure."""
    order = np.argsort(-scores)
    order = order[weights[order] > 0]
    hits = np.cumsum((weights * chances)[order])
    last = int(np.argmax(hits / (weights[order].cumsum() + _RECALL * hits[-1])))
    return float(scores[order[last : last + 2]].mean())
