"""A fit's last stage when there are marks: a network that paints as they suggest.

The networks before it keep a say in the bags' labels, as far as the marks bear out their painting.
"""

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.markov.combining import width
from mimn_engine.markov.inference import Network
from mimn_engine.markov.parts import Parts
from mimn_engine.numerics.calibration import even_odds_point
from mimn_engine.numerics.decisions import standing_out_cut
from mimn_engine.teaching.boundary import Boundary
from mimn_engine.teaching.opinion import Opinion

_LEAST_RATIO = 1.5  # of the positive bags' density to the negative bags', where instances are painted
# The overlaps with the opinion over which the untaught scores come to be kept, and their share then.
_AGREEING, _KEPT = (0.8, 1.0), (0.0, 0.6)


def taught(
    parts: Parts, bags: Bags, labels: np.ndarray, opinion: Opinion, untaught: np.ndarray
) -> np.ndarray:
    """The weights of a snapshot, from a two-class model's parts, embedded bags and painting scores."""
    network = Network(bags, parts.potential.unnormalised())
    boundary = Boundary.fit(bags.instances[opinion.sample.rows], opinion)
    weights = np.pad(boundary.weights, (0, 2 * parts.potential.n_bins))
    scores = network.scores(weights)
    scores[opinion.sample.rows] = boundary.left_out

    # A fit to guessed labels is noisier than a painting that was right already.
    kept = float(np.interp(opinion.agreement(opinion.targets > 0.5), _AGREEING, _KEPT))
    factor = kept / (1 - kept) * float(scores.std() / (untaught.std() or 1))
    weights[: bags.n_features + 1] += factor * parts.instance[0, : bags.n_features + 1]
    weights[bags.n_features] += factor * (untaught - network.scores(parts.instance[0])).mean()
    scores += factor * untaught
    # Marks that are all positive would otherwise spread the paint far into the background.
    excess = max(standing_out_cut(bags, scores, labels, _LEAST_RATIO), 0.0)
    weights[bags.n_features] -= excess
    scores -= excess

    network.cardinality_weights(weights)[0] = even_odds_point(network.infer(weights, scores).decision, labels)
    share, before = opinion.untaught_say, parts.predictions(bags, None, shifted=False)[0].decision
    # The decisions keep their scale, and with it their calibration.
    multiple = width(before) / width(network.infer(weights, scores).decision)
    return parts.behind(weights * multiple * (1 - share), share)
