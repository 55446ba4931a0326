"""The loss of a ragged batch of bags, and its gradient."""

import numpy as np
from scipy.special import expit

from mimn_engine.data.bags import Bags
from mimn_engine.neural.layers import Layers, backward, forward
from mimn_engine.neural.pooling import pool
from mimn_engine.neural.start import OnlyMarks
from mimn_engine.neural.targets import Targets
from mimn_engine.progress import report
from mimn_engine.teaching.opinion import Opinion

_WHOLE_BAG, _SHARE_SEEN = 256, 1 / 8  # instances; of a larger bag a step sees that many, or this share
_BATCH_VALUES = 1 << 23  # instances × (features + activations) in a step
_FEWEST_SEEN = 16
_PREPARED_VALUES = 1 << 23  # up to so many are prepared once, and not in every step
_TAUGHT_ROWS = 256  # instances in a step's loss on an opinion, which weighs as much as the bags' loss


class Objective:
    """The mean loss of the bags' outputs against their targets.

    A large bag is stood in for by an importance sample: half of it is drawn evenly, and half by the weights
    that the instances last had. So a rare instance, once found, is seen in every step.
    """

    def __init__(self, layers: Layers, bags: Bags, targets: Targets, pooling: str) -> None:
        self._layers, self._bags, self._targets, self._pooling = layers, bags, targets, pooling
        self.gradient = np.zeros_like(layers.vector)
        self._weights, self._slopes = layers.parts(), layers.parts(self.gradient)
        self._sizes = bags.sizes
        self._interest = bags.spread((1 / self._sizes).astype(np.float32))
        self._most_rows = _BATCH_VALUES // (bags.n_features + 4 * layers.n_hidden)
        self._all_inputs = (
            layers.squashed(bags.instances[:]) if bags.instances.size <= _PREPARED_VALUES else None
        )

    def at(self, chosen: np.ndarray, kept: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each chosen bag's weighted loss; `gradient` becomes that of their mean. `kept` is bags × units."""
        batch, chances = self._sample(chosen, rng)
        kept, dtype = batch.spread(kept), self.gradient.dtype
        seen = forward(self._weights, self._inputs(batch.instances), kept)
        attention, logits = pool(self._pooling, batch, seen.scores, seen.bids - np.log(chances, dtype=dtype))
        self._interest[batch.instances] = (attention * chances).max(axis=1)
        report()
        losses, by_logits = self._targets.losses(chosen, logits)
        by_scores = attention * batch.spread((by_logits / len(chosen)).astype(dtype))
        by_bids = by_scores * (seen.scores - batch.spread(logits))
        backward(self._weights, seen, kept, by_scores, by_bids, self._slopes)
        return losses

    def add_instances(self, opinion: Opinion | OnlyMarks, rng: np.random.Generator) -> None:
        """Add to `gradient` that of the cross-entropy between some instances' scores and their chances."""
        sample, targets = opinion.sample, opinion.targets
        costs = sample.weights * sample.certainties
        # Half of them are likely positive ones, however rare those are.
        odds = costs / costs.sum() + costs * targets / (costs @ targets + 1e-30)
        drawn = rng.choice(len(odds), _TAUGHT_ROWS, p=odds / odds.sum())
        seen = forward(self._weights, self._inputs(sample.rows[drawn]))
        pulls = np.sqrt((costs / odds)[drawn, None])
        pulls /= pulls.sum()
        slopes, kept = np.empty_like(self.gradient), np.ones_like(seen.hidden)
        # Attention must learn them too, or the many negative scores would outvote a bag's positive ones.
        by_scores, by_bids = (
            ((expit(values) - targets[drawn, None]) * pulls).astype(slopes.dtype)
            for values in (seen.scores, seen.bids)
        )
        backward(self._weights, seen, kept, by_scores, by_bids, self._layers.parts(slopes))
        self.gradient += slopes

    def _inputs(self, rows: np.ndarray) -> np.ndarray:
        if self._all_inputs is None:
            return self._layers.squashed(self._bags.instances.take(rows, axis=0))
        return self._all_inputs.take(rows, axis=0)

    def _sample(self, chosen: np.ndarray, rng: np.random.Generator) -> tuple[Bags, np.ndarray]:
        """Bags of row numbers, and as a column the chance that each row had."""
        sizes = self._sizes[chosen]
        whole = Bags.from_sizes(self._bags.rows_of(chosen), sizes)
        quotas = np.minimum(sizes, np.maximum(_WHOLE_BAG, _SHARE_SEEN * sizes))
        if quotas.sum() > self._most_rows:
            quotas = np.minimum(quotas, max(_FEWEST_SEEN, self._most_rows // len(chosen)))
        if (quotas == sizes).all():
            return whole, np.ones((whole.n_instances, 1), np.float32)
        interest = self._interest[whole.instances] + 1e-12
        interest /= whole.spread(np.add.reduceat(interest, whole.starts))
        chances = np.minimum(whole.spread(quotas / 2) * (interest + whole.spread(1 / sizes)), 1)
        chances[whole.spread(quotas == sizes)] = 1
        drawn = np.diff(np.floor(chances.cumsum() + rng.random()), prepend=0) > 0  # leaves no bag empty
        sample = Bags.from_sizes(whole.instances[drawn], np.add.reduceat(drawn, whole.starts, dtype=np.intp))
        return sample, chances[drawn, None]
