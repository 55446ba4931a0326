"""What the network makes of each instance, and the gradient of that.

    x̃ = tanh(x / L)    h = relu(W x̃ + b)    s = w·h + c    e = u·(tanh(V h + b_V) ⊙ σ(U h + b_U))

s is the instance's own score and e its bid for attention. Each output has its own w, c and u.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mimn_engine.schema import saved

_SOFT_LIMIT = 2.0  # in standard deviations


class Activations(NamedTuple):
    inputs: np.ndarray
    hidden: np.ndarray
    halves: np.ndarray  # tanh(V h + b_V) beside tanh(½(U h + b_U)), which is the gate on −1 … 1
    gated: np.ndarray
    scores: np.ndarray  # instances × outputs
    bids: np.ndarray


class Parts(NamedTuple):
    first: np.ndarray  # W
    first_bias: np.ndarray
    gates: np.ndarray  # V beside ½U: one product and one tanh serve both
    gates_bias: np.ndarray
    bidder: np.ndarray  # u
    scorer: np.ndarray  # w
    scorer_bias: np.ndarray


@saved("attention-layers")
@dataclass(frozen=True, eq=False)
class Layers:
    """All the weights are one vector, so that an optimizer's step is a few operations."""

    vector: np.ndarray
    n_features: int
    n_hidden: int
    n_gates: int  # 0 for a pooling that learns no attention
    n_outputs: int
    soft_limit: float = _SOFT_LIMIT

    @classmethod
    def initial(
        cls, n_features: int, n_hidden: int, n_gates: int, n_outputs: int, rng: np.random.Generator
    ) -> "Layers":
        """Every score starts at 0, and the attention nearly even."""
        size = (n_features + 1) * n_hidden + (n_hidden + 1) * (2 * n_gates + n_outputs) + n_gates * n_outputs
        layers = cls(np.zeros(size, np.float32), n_features, n_hidden, n_gates, n_outputs)
        parts = layers.parts()
        for matrix, gain in ((parts.first, _SOFT_LIMIT), (parts.gates, 1.0), (parts.bidder, 0.1)):
            matrix[:] = rng.standard_normal(matrix.shape, np.float32) * gain / max(1, len(matrix)) ** 0.5
        return layers

    def parts(self, vector: np.ndarray | None = None) -> Parts:
        """Views of the weights, or of another vector in their order."""
        hidden, gates, outputs = self.n_hidden, self.n_gates, self.n_outputs
        shapes = [(self.n_features, hidden), (1, hidden), (hidden, 2 * gates), (1, 2 * gates)]
        shapes += [(gates, outputs), (hidden, outputs), (1, outputs)]
        ends = np.cumsum([rows * columns for rows, columns in shapes])
        pieces = np.split(self.vector if vector is None else vector, ends[:-1])
        return Parts(*map(np.reshape, pieces, shapes))

    def squashed(self, instances: np.ndarray) -> np.ndarray:
        """Bounded inputs: no long tail outweighs the other features."""
        inputs = instances / self.soft_limit
        return np.tanh(inputs, out=inputs).astype(self.vector.dtype, copy=False)


def forward(parts: Parts, inputs: np.ndarray, kept: np.ndarray | None = None) -> Activations:
    """`kept` multiplies the hidden units: dropout."""
    hidden = inputs @ parts.first
    hidden += parts.first_bias
    np.maximum(hidden, 0, out=hidden)
    if kept is not None:
        hidden *= kept
    halves = hidden @ parts.gates
    halves += parts.gates_bias
    np.tanh(halves, out=halves)
    n_gates = len(parts.bidder)
    gated = halves[:, :n_gates] * (0.5 * halves[:, n_gates:] + 0.5)
    scores = hidden @ parts.scorer + parts.scorer_bias
    return Activations(inputs, hidden, halves, gated, scores, gated @ parts.bidder)


def backward(
    parts: Parts, seen: Activations, kept: np.ndarray, by_scores: np.ndarray, by_bids: np.ndarray, out: Parts
) -> None:
    """Write the gradient into `out`, from the loss's derivatives by each instance's scores and bids."""
    n_gates, ones = len(parts.bidder), np.ones((1, len(kept)), kept.dtype)
    by_gated = np.dot(by_bids, 0.5 * parts.bidder.T)  # `dot` is the quicker where one output makes it outer
    by_halves = 1 - np.square(seen.halves)
    by_halves[:, :n_gates] *= by_gated * (seen.halves[:, n_gates:] + 1)
    by_halves[:, n_gates:] *= by_gated * seen.halves[:, :n_gates]
    by_hidden = np.hstack([by_halves, by_scores]) @ np.hstack([parts.gates, parts.scorer]).T
    by_hidden *= kept
    by_hidden *= seen.hidden > 0
    sources = (seen.inputs.T, ones, seen.hidden.T, ones, seen.gated.T, seen.hidden.T, ones)
    slopes = (by_hidden, by_hidden, by_halves, by_halves, by_bids, by_scores, by_scores)
    for source, slope, target in zip(sources, slopes, out, strict=True):
        np.matmul(source, slope, out=target)
