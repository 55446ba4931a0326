"""A fit's last stage when there are marks: a network that paints as they suggest.

The networks before it keep a say in the bags' labels, as far as the marks bear out their painting.
"""

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.markov.combining import width
from mimn_engine.markov.inference import Network
from mimn_engine.markov.parts import Parts
from mimn_engine.numerics.calibration import even_odds_point
from mimn_engine.teaching.boundary import Boundary
from mimn_engine.teaching.opinion import Opinion

_LEAST_SAY = 0.15  # of the taught network in a bag's decision, beside at most 1 for the untaught ones
_LO, _HI, _TOP = 0.8, 1.0, 0.6


def taught(
    parts: Parts, bags: Bags, labels: np.ndarray, opinion: Opinion, untaught: np.ndarray
) -> np.ndarray:
    """The weights of a snapshot, from the untaught parts of a model of two classes and its embedded bags."""
    sample, network = opinion.sample, Network(bags, parts.potential.unnormalised())
    before = parts.predictions(bags, None, shifted=False)[0]
    painted, in_positive = untaught[sample.rows] > 0, sample.weights * sample.in_positive
    overlap = 2 * in_positive @ (painted * opinion.targets) / (in_positive @ (painted + opinion.targets) or 1)
    believed = opinion.targets > 0.5
    hard = 2 * in_positive @ (painted * believed) / (in_positive @ (1.0 * painted + believed) or 1)
    boundary = Boundary.fit(bags.instances[sample.rows], opinion)
    weights = np.pad(boundary.weights, (0, 2 * parts.potential.n_bins))
    scores = network.scores(weights)
    own = parts.instance[0, : bags.n_features + 1].copy()
    own[-1] += (untaught - network.scores(parts.instance[0])).mean()
    kept = np.clip((hard - _LO) / (_HI - _LO), 0, _TOP)
    unit = kept * scores.std() / untaught.std()
    scores[sample.rows] = boundary.left_out
    weights *= 1 - kept
    weights[: len(own)] += unit * own
    scores = (1 - kept) * scores + unit * untaught
    network.cardinality_weights(weights)[0] = even_odds_point(network.infer(weights, scores).decision, labels)

    share = overlap / (overlap + _LEAST_SAY)
    # The decisions keep their scale, and with it their calibration.
    multiple = width(before.decision) / width(network.infer(weights, scores).decision)
    return parts.behind(weights * multiple * (1 - share), share)
