"""Diverse Density (Maron and Lozano-Pérez, 1998) and EM-DD (Zhang and Goldman, 2001).

A concept is a centre c and a weight w per feature; an instance is positive with probability
exp(−Σ w (x − c)²). All restarts are optimised at once, as an array of restarts × (c, log w) × features.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, ClassVar

import numpy as np

from mimn_engine.base import estimator, learned
from mimn_engine.classic.instance_method import MOST_MARKED, BestInstanceClassifier
from mimn_engine.classic.noisy_or import bag_losses
from mimn_engine.classic.starting_points import starting_points
from mimn_engine.data.bags import Bags
from mimn_engine.numerics.chunks import bag_blocks, map_rows
from mimn_engine.numerics.class_weights import balanced_weights
from mimn_engine.numerics.decisions import bag_maxima, best_instances, best_threshold
from mimn_engine.numerics.kernels import gaussian
from mimn_engine.numerics.sampling import evenly
from mimn_engine.numerics.threads import blas_for
from mimn_engine.parameters import Integer
from mimn_engine.progress import in_chunks, report
from mimn_engine.results import Beliefs, Region, Snapshot
from mimn_engine.schema import saved

Misfit = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
Progress = Iterator[tuple[int, np.ndarray, np.ndarray]]  # steps taken, the concepts, and their losses

_STEP = 0.1
_STAGES = (0.1, 0.2, 0.7)  # shares of the steps; after each stage the best quarter of the restarts goes on
_MOST_PROBABLE = 0.999  # so that a negative instance at the centre has a finite loss
_MOST_WEIGHT = 100.0  # a concept narrower than a tenth of the spread is lost in float32 rounding
_M_STEPS = 10
_MOST_SHOWN = 40  # snapshots, closer together at the start, where the concept moves most
_PIECE_VALUES = 1 << 19

Restarts = Annotated[
    int,
    Integer("Restarts", "Instances of positive bags from which the search starts.", 1, 1000, slider=(1, 200)),
]
Steps = Annotated[
    int,
    Integer(
        "Steps", "Gradient steps. More fit the training bags more closely.", 1, 10_000,
        slider=(1, 300), grid=(20, 50, 100, 200),
    ),
]  # fmt: skip


@saved("method/diverse-density", version=2)
@estimator
class DiverseDensityClassifier(BestInstanceClassifier):
    """Finds the concept under which the bag labels are most likely, with a noisy OR over instances."""

    n_restarts: Restarts = 100
    max_iter: Steps = 100

    weights_: tuple[tuple[np.ndarray, np.ndarray], float, Beliefs | None, str] = learned()

    has_witnesses: ClassVar[bool] = False

    def _seeks_nearness(self) -> bool:
        return True

    def _learn_steps(self, bags: Bags, labels: np.ndarray, rng: np.random.Generator) -> Iterator[Snapshot]:
        """The steps are those of the restart that wins."""
        bags, given = bags.in_single_precision(), bags
        with blas_for(bags.instances.size):  # as in a fold, since the search magnifies threads' rounding
            path = self._search(bags, labels, rng)
        last = path[-1][0]
        rows = closest_rows(bags, np.array([concept for _, concept, _ in path]))
        for (step, concept, loss), closest in zip(path, rows, strict=True):
            shape = concept[0].astype(float), np.exp(concept[1], dtype=float)
            maxima = (
                bag_maxima(given, _nearness(shape, given.instances))
                if step == last
                else -np.sqrt((bags.instances[closest] - concept[0]) ** 2 @ np.exp(concept[1]))
            )
            witnesses = Beliefs("witness", evenly(closest[labels == 1], MOST_MARKED).copy())
            weights = shape, best_threshold(maxima, labels), witnesses if self.has_witnesses else None, ""
            yield Snapshot(step, weights, loss, stop_reason="Took all the steps." if step == last else None)

    def _search(
        self, bags: Bags, labels: np.ndarray, rng: np.random.Generator
    ) -> list[tuple[int, np.ndarray, float]]:
        """The best restart's concept and loss, after some numbers of steps."""
        centres, reach = starting_points(bags, labels, self.n_restarts, rng)
        log_weights = np.broadcast_to(-np.log(np.maximum(reach, 1 / _MOST_WEIGHT))[:, None], centres.shape)
        concepts, done, path = np.stack([centres, log_weights], axis=1), 0, {}
        for stage, share in enumerate(_STAGES):
            report(stage / len(_STAGES), f"Refining {len(concepts)} concepts")
            steps, shown = max(1, round(share * self.max_iter)), -1
            for step, now, losses in self._improve(concepts, bags, labels, steps):
                if (
                    slot := int(_MOST_SHOWN * np.sqrt((done + step) / self.max_iter))
                ) > shown or step == steps:
                    path[done + step], shown = (now, losses), slot
            kept = np.argsort(losses, kind="stable")[: -(-len(concepts) // 4)]
            concepts, done = now[kept], done + steps
            path = {step: (then[kept], lost[kept]) for step, (then, lost) in path.items()}
        return [(step, then[0], float(lost[0])) for step, (then, lost) in path.items()]

    def _improve(self, concepts: np.ndarray, bags: Bags, labels: np.ndarray, steps: int) -> Progress:
        return _descend(partial(noisy_or_misfit, bags, labels), concepts, steps)

    def _score(self, instances: np.ndarray) -> np.ndarray:
        return _nearness(self.weights_[0], instances)

    def _region(self) -> Region:
        centre, weights = self.weights_[0]
        return Region("ellipse", "Concept", centre, -self.threshold_ / np.sqrt(weights))


@estimator
class EMDDClassifier(DiverseDensityClassifier):
    """Alternates between picking each bag's closest instance and fitting the concept to those alone."""

    n_restarts: Restarts = 30

    has_witnesses: ClassVar[bool] = True

    def _improve(self, concepts: np.ndarray, bags: Bags, labels: np.ndarray, steps: int) -> Progress:
        for done in (*range(0, steps, _M_STEPS), steps):
            misfit = partial(closest_misfit, bags.instances, closest_rows(bags, concepts), labels)
            (_, _, losses), *later = _descend(misfit, concepts, min(_M_STEPS, steps - done))
            yield done, concepts, losses
            concepts = later[-1][1] if later else concepts


def _nearness(shape: tuple[np.ndarray, np.ndarray], instances: np.ndarray) -> np.ndarray:
    centre, weights = shape
    return -np.sqrt(map_rows(lambda block: (block - centre) ** 2 @ weights, instances))


def _descend(misfit: Misfit, concepts: np.ndarray, steps: int) -> Progress:
    """Adam on every restart at once. Yields the best concept that each has seen, from step 0 on."""
    best, (least, gradient) = concepts, misfit(concepts)
    yield 0, best, least
    mean, square = np.zeros_like(concepts), np.zeros_like(concepts)
    for step in range(1, steps + 1):
        mean += 0.2 * (gradient - mean)
        square += 0.1 * (gradient**2 - square)
        direction = mean / (1 - 0.8**step) / (np.sqrt(square / (1 - 0.9**step)) + 1e-8)
        concepts = concepts - _STEP * direction
        concepts[:, 1] = concepts[:, 1].clip(-30, np.log(_MOST_WEIGHT))
        losses, gradient = misfit(concepts)
        better = losses < least
        best, least = np.where(better[:, None, None], concepts, best), np.where(better, losses, least)
        yield step, best, least


def _distances(concepts: np.ndarray, instances: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Restarts × instances, as two matrix products."""
    centres, weights = concepts[:, 0], np.exp(concepts[:, 1])
    distances = weights @ squares.T
    distances -= (2 * weights * centres) @ instances.T
    distances += (weights * centres**2).sum(axis=1, keepdims=True)
    return np.maximum(distances, 0, out=distances)


def _evidence(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """−log(1 − p) for each instance, and its derivative by the distance. Overwrites the distances."""
    minus_p = gaussian(distances)
    minus_p *= -_MOST_PROBABLE
    return -np.log1p(minus_p), minus_p / (1 + minus_p)


def _gradient(concepts: np.ndarray, total: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From the sums of g, g x and g x² over instances, g being the loss's derivative by the distance."""
    centres, weights = concepts[:, 0], np.exp(concepts[:, 1])
    by_centre = 2 * (centres * total - first)
    by_log_weight = second + centres * (centres * total - 2 * first)
    return np.stack([by_centre, by_log_weight], axis=1) * weights[:, None]


def noisy_or_misfit(bags: Bags, labels: np.ndarray, concepts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each concept's class-balanced mean negative log-likelihood, and its gradient."""
    shares = (balanced_weights(labels) / len(labels)).astype(concepts.dtype)
    loss, gradient = np.zeros(len(concepts)), np.zeros_like(concepts)
    for some, place, block in _pieces(bags, len(concepts)):
        squares = block.instances**2
        evidence, slopes = _evidence(_distances(concepts[some], block.instances, squares))
        losses, bag_slopes = bag_losses(np.add.reduceat(evidence, block.starts, axis=1), labels[place])
        slopes *= np.repeat(bag_slopes * shares[place], block.sizes, axis=1)
        slopes[np.abs(slopes) < 1e-20] = 0  # subnormal numbers would slow the products down
        loss[some] += losses @ shares[place]
        total = slopes.sum(axis=1, keepdims=True)
        gradient[some] += _gradient(concepts[some], total, slopes @ block.instances, slopes @ squares)
    return loss, gradient


def _pieces(bags: Bags, n_concepts: int) -> Iterator[tuple[slice, slice, Bags]]:
    """Some concepts, and a run of bags with its place. A very large bag meets a few concepts at a time."""
    for place, block in bag_blocks(bags, 4 * n_concepts):
        for some in in_chunks(n_concepts, _PIECE_VALUES // block.n_instances):
            yield some, place, block


def closest_rows(bags: Bags, concepts: np.ndarray) -> np.ndarray:
    """Restarts × bags: the row of the bag's closest instance."""
    rows = np.empty((len(concepts), len(bags)), np.int64)
    for some, place, block in _pieces(bags, len(concepts)):
        nearness = -_distances(concepts[some], block.instances, block.instances**2)
        copies = Bags.from_sizes(nearness.reshape(-1, 1), np.tile(block.sizes, len(nearness)))
        found = best_instances(copies, nearness.ravel()) % block.n_instances
        rows[some, place] = found.reshape(len(nearness), -1) + bags.offsets[place.start]
    return rows


def closest_misfit(
    instances: np.ndarray, rows: np.ndarray, labels: np.ndarray, concepts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As `noisy_or_misfit`, with each bag cut down to the one row that `rows` gives for the concept."""
    shares = (balanced_weights(labels) / len(labels)).astype(concepts.dtype)
    loss, gradient = np.zeros(len(concepts)), np.zeros_like(concepts)
    weights = np.exp(concepts[:, 1])
    for place in in_chunks(len(labels), _PIECE_VALUES // weights.size):
        offsets = instances.take(rows[:, place], axis=0) - concepts[:, :1]
        squares = offsets**2
        evidence, slopes = _evidence((squares @ weights[..., None])[..., 0])
        losses, bag_slopes = bag_losses(evidence, labels[place])
        slopes = (slopes * bag_slopes * shares[place])[:, None]
        loss += losses @ shares[place]
        gradient += np.concatenate([-2 * slopes @ offsets, slopes @ squares], axis=1)
    return loss, gradient * weights[:, None]
