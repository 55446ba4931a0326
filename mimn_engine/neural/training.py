"""Adam on mini-batches of bags."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.neural.layers import Layers
from mimn_engine.neural.objective import Objective
from mimn_engine.neural.settings import AttentionSettings
from mimn_engine.neural.start import Detector, OnlyMarks, started_from
from mimn_engine.neural.targets import Targets
from mimn_engine.numerics.threads import blas_for
from mimn_engine.progress import report
from mimn_engine.results import Snapshot
from mimn_engine.teaching.opinion import Opinion
from mimn_engine.teaching.relevance import feature_relevance

_BATCH_BAGS = (16, 128)
_FEWEST_EPOCHS, _FEWEST_STEPS = 10, 150
_SNAPSHOTS, _SNAPSHOT_BYTES = 75, 1 << 26
_MEMORIES = (0.9, 0.99)  # Adam's β₁ and β₂
# In small bags, attention that sharpens before the scores mean anything memorises them. In large ones even
# attention never meets the few instances that tell, so it starts sharper and learns faster.
_ATTENTION_PACE = 0.2
_DETECTOR_PACE = 0.03  # any faster, and the first layer turns to the patients after all
_SMALL_BAG, _GREATEST_HASTE = 25, 50


def schedule(targets: Targets, settings: AttentionSettings) -> tuple[int, int]:
    """The epochs, and the bags in a batch."""
    n_bags, n_outputs = targets.values.shape
    batch_size = min(n_bags, settings.batch_size or int(np.clip(n_bags // 16, *_BATCH_BAGS)))
    epochs = max(_FEWEST_EPOCHS, math.ceil(_FEWEST_STEPS * n_outputs**0.5 / math.ceil(n_bags / batch_size)))
    return settings.epochs or epochs, batch_size


def train(
    bags: Bags,
    targets: Targets,
    settings: AttentionSettings,
    epochs: int,
    batch_size: int,
    detectors: list[Detector],
    opinion: Opinion | OnlyMarks | None = None,
) -> Iterator[Snapshot]:
    """A bounded number of snapshots. Their loss is the mean of each bag's loss when it was last met.

    Without `detectors` it starts from random weights. With an `opinion`, the instances' own scores are
    trained too.
    """
    rng = np.random.default_rng(settings.random_state)
    n_gates = max(4, settings.n_hidden // 4) if settings.pooling == "gated" else 0
    layers = Layers.initial(bags.n_features, settings.n_hidden, n_gates, targets.n_outputs, rng)
    haste = float(np.clip(np.median(bags.sizes) / _SMALL_BAG, 1, _GREATEST_HASTE))
    layers.parts().bidder[:] *= math.sqrt(haste)
    if detectors:
        layers = started_from(detectors, layers, rng)
    objective, weights = Objective(layers, bags, targets, settings.pooling), layers.vector
    n_batches = math.ceil(len(bags) / batch_size)
    n_steps = epochs * n_batches
    every = math.ceil(n_steps / np.clip(_SNAPSHOT_BYTES // weights.nbytes, 1, _SNAPSHOTS))
    rates = settings.learning_rate * _paces(
        layers, haste, 1 if isinstance(opinion, Opinion) else _ATTENTION_PACE
    )
    if detectors:
        layers.parts(rates).first[:] *= _DETECTOR_PACE
    if isinstance(opinion, Opinion):
        # A few positive instances are soon memorised through features that are only noise, so mute those.
        relevance = feature_relevance(layers.squashed(bags.instances[opinion.sample.rows]), opinion)
        for vector in (weights, rates):
            layers.parts(vector).first[:] *= relevance[:, None]
    mean, power = np.zeros((2, len(weights)), np.float32)
    losses, _ = targets.losses(np.arange(len(bags)), np.zeros(targets.values.shape))  # all scores start at 0

    def snapshot(step: int) -> Snapshot:
        reason = f"Finished epoch {epochs:,}." if step == n_steps else None
        return Snapshot(
            step, replace(layers, vector=weights.copy()), float(losses.mean()), stop_reason=reason
        )

    yield snapshot(0)
    batches = (each for _ in range(epochs) for each in np.array_split(rng.permutation(len(bags)), n_batches))
    for step, chosen in enumerate(batches, 1):
        report(step / n_steps)
        kept = (rng.random((len(chosen), settings.n_hidden)) >= settings.dropout) / (1 - settings.dropout)
        with blas_for(bags.instances.size):  # as in a fold, since training magnifies threads' rounding
            losses[chosen] = objective.at(chosen, kept.astype(np.float32), rng)
            if opinion is not None:
                objective.add_instances(opinion, rng)
        mean += (1 - _MEMORIES[0]) * (objective.gradient - mean)
        power += (1 - _MEMORIES[1]) * (np.square(objective.gradient) - power)
        unbiased = math.sqrt(1 - _MEMORIES[1] ** step) / (1 - _MEMORIES[0] ** step)
        # Over the second half, so that the last step is no gamble.
        cooling = min(1, 2.02 - 2 * step / n_steps)
        weights -= rates * (cooling * unbiased) * mean / (np.sqrt(power) + 1e-8)
        if step % every == 0 or step == n_steps:
            yield snapshot(step)


def _paces(layers: Layers, haste: float, attention_pace: float) -> np.ndarray:
    """Each weight's share of the learning rate. In the first layer it follows the weights' own size."""
    paces = np.ones_like(layers.vector)
    parts = layers.parts(paces)
    parts.first[:] = layers.soft_limit * min(4, 10 / math.sqrt(layers.n_features))
    parts.gates[:], parts.bidder[:] = attention_pace, attention_pace * haste
    return paces
