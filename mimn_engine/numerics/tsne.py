"""t-SNE on a sample of the training instances, with every other instance put beside its nearest of those.

scikit-learn's cannot be stopped, holds the interpreter lock for long, and cannot place further points.
L. van der Maaten and G. Hinton, Visualizing Data using t-SNE, JMLR 9, 2008.
"""

import numpy as np

from mimn_engine.numerics.feature_space import FeatureSpace
from mimn_engine.numerics.projection import Plane, principal_directions
from mimn_engine.progress import in_chunks, report, stage

_LANDMARKS = 1500
_DIMENSIONS = 30  # principal components, in which distances are measured
_PERPLEXITY = 30
_STEPS, _EARLY_STEPS, _EXAGGERATION = 400, 100, 12
_BLOCK_ROWS = 128  # a block of pairs this tall stays in the processor's cache
_NEIGHBOURS = 3
_PLACED_ROWS = 32 * _BLOCK_ROWS


def tsne_plane(space: FeatureSpace) -> Plane:
    directions = principal_directions(space.scaled_sample(), _DIMENSIONS)[0]
    rows = np.random.default_rng(0).permutation(space.sample_rows)[:_LANDMARKS]
    landmarks = space.along(directions, rows).astype(np.float32)
    layout, points = tsne(landmarks), np.empty((space.bags.n_instances, 2), np.float32)
    for chunk in in_chunks(len(points), _PLACED_ROWS):
        with stage(chunk.start / len(points), "Placing the other instances"):
            reduced = space.along(directions, chunk).astype(np.float32)
            points[chunk] = _beside_neighbours(reduced, landmarks, layout)
    points[rows] = layout
    placed = f", fitted on {len(rows):,} instances" * (len(rows) < len(points))
    return Plane.of(points[:, 0], points[:, 1], ("t-SNE 1", "t-SNE 2"), f"t-SNE{placed}")


def tsne(points: np.ndarray) -> np.ndarray:
    """Exact t-SNE, started from the first two coordinates."""
    layout = (1e-4 * points[:, :2] / (points[:, 0].std() or 1)).astype(np.float32)
    if len(points) < 3:
        return layout
    affinities, rate = _affinities(points), max(len(points) / _EXAGGERATION, 200)
    velocity, gains = np.zeros_like(layout), np.ones_like(layout)
    for step in range(_STEPS):
        report(step / _STEPS, "Laying out t-SNE")
        early = step < _EARLY_STEPS
        gradient = _gradient(layout, affinities, _EXAGGERATION if early else 1)
        gains = np.where(gradient * velocity < 0, gains + 0.2, gains * 0.8).clip(0.01)
        velocity = (0.5 if early else 0.8) * velocity - rate * gains * gradient
        layout += velocity
    return layout


def _affinities(points: np.ndarray) -> np.ndarray:
    """Symmetric, and summing to 1. Each point's Gaussian is bisected to the same perplexity."""
    count, lengths = len(points), np.square(points).sum(axis=1)
    wanted, chances = np.log(min(_PERPLEXITY, count / 3)), np.empty((count, count), np.float32)
    for rows in in_chunks(count, _BLOCK_ROWS):
        squares = lengths - 2 * points[rows] @ points.T
        own = np.arange(len(squares)), np.arange(count)[rows]
        squares[own] = squares.max(axis=1)
        squares -= squares.min(axis=1, keepdims=True)
        squares /= squares.mean(axis=1, keepdims=True).clip(1e-30)
        log_sharpness = np.zeros((len(squares), 1), np.float32)
        for halving in range(16):
            energies = np.minimum(squares * np.exp(log_sharpness), 50)
            weights = np.exp(-energies)
            weights[own] = 0
            total = weights.sum(axis=1, keepdims=True)
            entropy = np.log(total) + (weights * energies).sum(axis=1, keepdims=True) / total
            log_sharpness += np.sign(entropy - wanted) * 8 / 2**halving
        chances[rows] = weights / total
    return (chances + chances.T) / (2 * count)


def _gradient(layout: np.ndarray, affinities: np.ndarray, exaggeration: float) -> np.ndarray:
    """A quarter of the gradient of the Kullback-Leibler divergence."""
    lengths, ones = np.square(layout).sum(axis=1), np.ones(len(layout), np.float32)
    # Their product is 1 + the squared distance.
    left, right = np.column_stack([layout, ones, lengths + 1]), np.vstack([-2 * layout.T, lengths, ones])
    pull, push, total = np.empty_like(left), np.empty_like(left), -float(len(layout))
    for rows in in_chunks(len(layout), _BLOCK_ROWS):
        kernel = np.reciprocal(left[rows] @ right)
        total += float((kernel @ ones).sum())
        pull[rows] = (affinities[rows] * kernel) @ left
        push[rows] = np.square(kernel, out=kernel) @ left
    force = exaggeration * pull - push / total
    return force[:, 2:3] * layout - force[:, :2]


def _beside_neighbours(points: np.ndarray, landmarks: np.ndarray, layout: np.ndarray) -> np.ndarray:
    """A mean of the nearest landmarks' places, in which those far from the very nearest count for little."""
    placed, lengths = np.empty((len(points), 2), np.float32), np.square(landmarks).sum(axis=1)
    right = np.vstack([-2 * landmarks.T, lengths])
    for rows in in_chunks(len(points), 2 * _BLOCK_ROWS):
        block, each = points[rows], np.arange(rows.stop - rows.start)
        squares = np.column_stack([block, np.ones(len(block), np.float32)]) @ right
        nearest = np.empty((_NEIGHBOURS, len(block)), np.intp)
        for found in nearest:
            found[:] = squares.argmin(axis=1)
            squares[each, found] = np.inf
        places, gaps = layout[nearest], np.square(landmarks[nearest] - block).sum(axis=2) + 1e-12
        weights = (gaps[0] / gaps) ** 2 / (1 + np.square(places - places[0]).sum(axis=2) / 25)
        placed[rows] = np.einsum("kn,knd->nd", weights / weights.sum(axis=0), places)
    return placed
