"""The instances placed by their scores: against what else varies, or in one row per bag."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from mimn_engine.numerics.attribution import Slopes
from mimn_engine.numerics.bag_rows import BagRows
from mimn_engine.numerics.projection import Plane, Span, as_points, drawn_in, remaining_direction, score_span
from mimn_engine.results import Prediction
from mimn_gui.explore.state.data import Data, Part
from mimn_gui.explore.state.run import Run
from mimn_gui.explore.state.scale import Scale

MOST_HEADED_GROUPS = 4  # more have no room for a line of text above each
_HEADING, _RULE = 0.05, 0.006  # of the view's height
_CROWDED_BAG = 30  # instances, which would hide each other on one line


def in_focus(prediction: Prediction, focus: int | None) -> Prediction:
    return prediction if focus is None else prediction.for_class(focus)


def margins_of(prediction: Prediction, labels: np.ndarray) -> np.ndarray:
    """Per bag, how far it is from being misclassified. A label set has the margin of its worst label."""
    if prediction.kind == "label sets":
        return np.where(labels == 1, prediction.decision, -prediction.decision).min(axis=1)
    return prediction.margins(labels)


@dataclass(frozen=True, eq=False)
class Ending:
    """What is taken from a run's last step, so that it holds still while the others are played."""

    run: Run
    focus: int | None
    finished: bool  # if not, it is of the last step so far

    @cached_property
    def prediction(self) -> Prediction:
        return in_focus(self.run.prediction_at(-1), self.focus)

    @property
    def scores(self) -> np.ndarray:
        return _placing_scores(self.run.data, self.prediction)

    @cached_property
    def value_scale(self) -> Scale:
        return Scale.of_instances(self.scores, self.run.data.dataset.bags)

    def _span_of(self, scores: np.ndarray) -> Span:
        """A score's axis takes in the boundary at 0. A value's has none, and may lie far from 0."""
        origin = float(scores.mean()) if self.prediction.kind == "numbers" else 0.0
        low, high = score_span(scores - origin if origin else scores)
        return low + origin, high + origin

    @cached_property
    def span(self) -> Span:
        """It takes in the first step's too, unless that would squeeze the last."""
        low, high = self._span_of(self.scores)
        if self.run.first is None or len(self.run.steps) == 1:
            return low, high
        start = in_focus(self.run.first.prediction or self.run.prediction_at(0), self.focus)
        first, last = self._span_of(_placing_scores(self.run.data, start))
        both = min(low, first), max(high, last)
        return both if both[1] - both[0] <= 2 * (high - low) else (low, high)

    @cached_property
    def remaining(self) -> tuple[np.ndarray, Span]:
        space = self.run.data.space
        places = remaining_direction(space, self.scores)
        places = drawn_in(places, places[space.sample_rows])
        return places, (float(places.min()), float(places.max()))

    @cached_property
    def slopes(self) -> Slopes:
        return Slopes.of(self.run.data.space, self.scores)

    def span_with(self, scores: np.ndarray) -> Span:
        """Widened in doubling steps where these scores need it, since a new range is dear and distracting."""
        (low, high), (first, last) = self._span_of(scores), self.span
        step = (last - first) / 4 or 1.0
        below, above = (
            step * 2 ** math.ceil(math.log2(max(1, excess / step))) if excess > step / 8 else 0
            for excess in (first - low, high - last)
        )
        return first - below, last + above


def score_plane(ending: Ending, scores: np.ndarray) -> Plane:
    places, span = ending.remaining
    names = ("score", "main direction that remains (asinh)")
    return Plane(as_points(scores, places), names, (ending.span_with(scores), span))


@dataclass(frozen=True, eq=False)
class BagPlane:
    part: Part
    rows: BagRows
    plane: Plane


def bag_plane(ending: Ending, prediction: Prediction, part: Part) -> BagPlane:
    """`prediction` is in focus. Bags without labels are placed by the predicted ones.

    Classes are groups of rows. Numbers are one group, from the highest down, and so are whole label sets,
    from the widest margin down.
    """
    data = ending.run.data
    bags, labels = data.dataset.bags, data.labels_in_focus(ending.focus)
    labels = prediction.labels if labels is None else labels
    decision = prediction.decision if prediction.decision.ndim == 1 else margins_of(prediction, labels)
    if prediction.kind != "classes":
        decision, labels = labels if prediction.kind == "numbers" else decision, np.zeros(len(bags), np.int64)
    groups = np.count_nonzero(np.bincount(labels[part.bags]))
    gap = _HEADING if groups <= MOST_HEADED_GROUPS else min(_RULE, 0.2 / groups)
    rows = BagRows.of(part.bags, labels[part.bags], decision[part.bags], gap)
    middles, heights = np.zeros((2, len(bags)), np.float32)
    middles[rows.bags], heights[rows.bags] = rows.middles, rows.bottoms - rows.tops
    scores, y = _placing_scores(data, prediction), bags.spread(middles)
    if prediction.instance_scores is not None and bags.n_instances > _CROWDED_BAG * len(bags):
        y += bags.spread(heights) * _offsets(len(y))
    return BagPlane(
        part, rows, Plane(as_points(scores, y), ("score", ""), (ending.span_with(scores), (0, 1)))
    )


def _placing_scores(data: Data, prediction: Prediction) -> np.ndarray:
    """Where a method scores whole bags only, each instance stands at its bag's decision."""
    if prediction.instance_scores is not None:
        return prediction.instance_scores
    decision, labels = prediction.decision, data.dataset.labels
    if decision.ndim > 1:
        decision = margins_of(prediction, prediction.labels if labels is None else labels)
    return data.dataset.bags.spread(decision)


@lru_cache(maxsize=1)
def _offsets(count: int) -> np.ndarray:
    return 0.7 * (np.random.default_rng(0).random(count, np.float32) - 0.5)
