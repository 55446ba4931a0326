"""From instances to bags: a bag's logit is Σ aᵢ sᵢ, with weights a that add up to 1."""

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.neural.layers import Layers, forward
from mimn_engine.numerics.chunks import map_rows


def pool(kind: str, bags: Bags, scores: np.ndarray, bids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights (instances × outputs) and the logits (bags × outputs).

    Without gates all bids are 0, so their softmax is the mean. Under "max", equal best scores share.
    """
    keys = scores if kind == "max" else bids
    gaps = keys - bags.spread(np.maximum.reduceat(keys, bags.starts))
    # The floor keeps denormal numbers, which are slow, out of the gradient.
    weights = (gaps == 0).astype(gaps.dtype) if kind == "max" else np.exp(np.maximum(gaps, -30))
    weights /= bags.spread(np.add.reduceat(weights, bags.starts))
    return weights, np.add.reduceat(weights * scores, bags.starts)


def outputs_of(layers: Layers, kind: str, bags: Bags) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The instances' scores and weights, and the bags' weighted sums, with a column for each output."""
    parts = layers.parts()

    def scores_and_bids(instances: np.ndarray) -> np.ndarray:
        return np.stack(forward(parts, layers.squashed(instances))[-2:], axis=1)

    scores, bids = map_rows(scores_and_bids, bags.instances, 4 * layers.n_hidden).swapaxes(0, 1)
    return scores, *pool(kind, bags, scores, bids)
