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


def taught(parts: Parts, bags: Bags, labels: np.ndarray, opinion: Opinion) -> np.ndarray:
    """The weights of a snapshot, from the untaught parts of a model of two classes and its embedded bags."""
    sample, network = opinion.sample, Network(bags, parts.potential.unnormalised())
    boundary = Boundary.fit(bags.instances[sample.rows], opinion)
    weights = np.pad(boundary.weights, (0, 2 * parts.potential.n_bins))
    scores = network.scores(weights)
    scores[sample.rows] = boundary.left_out
    network.cardinality_weights(weights)[0] = even_odds_point(network.infer(weights, scores).decision, labels)

    before = parts.predictions(bags, None, shifted=False)[0]
    painted, in_positive = before.required_instances()[1][sample.rows], sample.weights * sample.in_positive
    overlap = 2 * in_positive @ (painted * opinion.targets) / (in_positive @ (painted + opinion.targets) or 1)
    share = overlap / (overlap + _LEAST_SAY)
    # The decisions keep their scale, and with it their calibration.
    multiple = width(before.decision) / width(network.infer(weights, scores).decision)
    return parts.behind(weights * multiple * (1 - share), share)
