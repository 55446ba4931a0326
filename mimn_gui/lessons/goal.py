"""What a scene asks a student to reach, and how the result on show stands against it."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from mimn_engine.hand_ins import HandIn
from mimn_engine.numerics.measures import MEASURES
from mimn_engine.schema import saved
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.frame import Frame
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.run import Run

GOAL_MEASURES = {name: measure.title for name, measure in MEASURES.items()} | {"loss": "Loss"}
GOAL_PARTS = {"sealed": "Cross-validated", "test": "Held-out", "train": "Training"}
# With "sealed", the student cannot see the held-out bags, and hands in one model to be scored on them.
GoalPart = Literal["sealed", "test", "train"]
_UNMEASURED = "Not measured for this model and data"


@saved("goal")
@dataclass(frozen=True)
class Goal:
    measure: str
    value: float
    part: GoalPart = "test"  # a loss is always of the training bags
    at_most: bool = False

    def check(self) -> None:
        if self.measure not in GOAL_MEASURES or self.part not in GOAL_PARTS:
            raise ValueError(f"a goal's measure is one of {', '.join(GOAL_MEASURES)}")
        if (self.measure, self.part) == ("loss", "sealed"):
            raise ValueError("a goal for the loss has no sealed bags")
        if not (math.isfinite(self.value) and self.value >= 0 and (self.value <= 1 or self.is_unbounded)):
            raise ValueError("a goal is a number from 0 to 1, or for a loss or an error from 0 up")

    @classmethod
    def usual(cls, measure: str, part: GoalPart) -> "Goal":
        """A goal to start from in the editor."""
        return (
            cls(measure, 1.0, part, at_most=True) if cls(measure, 0).is_unbounded else cls(measure, 0.9, part)
        )

    @property
    def is_unbounded(self) -> bool:
        """Whether it is a loss or an error, and not a score of at most 1."""
        return self.measure == "loss" or MEASURES[self.measure].unit == "target"

    @property
    def name(self) -> str:
        name = GOAL_MEASURES[self.measure]
        if self.measure == "loss":
            return name
        keeps_capital = name[:2].isupper() or self.measure == "spearman"
        return f"{GOAL_PARTS[self.part]} {name if keeps_capital else name[0].lower() + name[1:]}"

    def __str__(self) -> str:
        return f"{self.name} at {'most' if self.at_most else 'least'} {self.value:.10g}"

    def value_in(self, frame: Frame) -> float | None:
        if self.measure != "loss":
            return getattr(getattr(frame, self.part), self.measure, None)
        snapshot = frame.request.run.steps[frame.request.index].snapshot
        return sum(frame.line_loss) if frame.line_loss else snapshot.loss if snapshot else None

    def lead(self, value: float) -> float:
        """How far past the goal a value is; negative where it falls short."""
        return round(self.value - value if self.at_most else value - self.value, 10)


@dataclass(frozen=True)
class Standing:
    goal: Goal
    value: float | None = None  # None unless the result counts
    obstacle: str = ""  # why it does not
    baseline: float | None = None  # of a cross-validated value, which the window shows nowhere else

    @property
    def met(self) -> bool:
        return self.value is not None and self.goal.lead(self.value) >= 0

    @property
    def verdict(self) -> str:
        return self.obstacle or ("✓ Met" if self.met else "Not yet")

    @property
    def number(self) -> str:
        """With as many places as it takes for the number to agree with the verdict."""
        if self.value is None:
            return "–"
        texts = [f"{self.value:.{places}f}" for places in range(3, 11)]
        return next((text for text in texts if (self.goal.lead(float(text)) >= 0) == self.met), texts[-1])


def baseline_words(goal: Goal, baseline: float | None) -> str:
    """A baseline in brackets, to follow a score."""
    return "" if baseline is None else f" ({MEASURES[goal.measure].baseline} {baseline:z.2f})"


def hand_in_words(goal: Goal, hand_in: HandIn) -> str:
    return (
        f"On the sealed bags it gets {hand_in.sealed:.3f}{baseline_words(goal, hand_in.baseline)}, "
        f"against {hand_in.validated:.3f} in cross-validation"
    )


def standing(
    goal: Goal, model: ModelState, data: DataChoice | None, offered: Collection[str], is_validating: bool
) -> Standing:
    """`data` is the scene's, with all its options. Of those, the `offered` ones are the student's to set."""
    shown, frame, current = model.shown, model.shown.frame, model.data.current
    if model.data.loader.busy or model.data.choice != current.choice:
        return Standing(goal, obstacle="Loading…")
    if goal.part == "sealed":  # another seed would be another try at the folds
        offered = ()
    if data is None or current.full_choice not in (data, _adjusted(data, current.full_choice, offered)):
        return Standing(goal, obstacle="Only the scene's own bags count")
    if frame is None or shown.run is None or shown.run is not model.current_run:
        return Standing(goal, obstacle="Training…" if model.busy or model.is_refitting else "Train to check")
    if shown.applied:
        return Standing(goal, obstacle="Only a model trained here counts")
    if goal.part == "sealed":
        return _in_cross_validation(goal, shown.run, is_validating or model.busy or model.is_refitting)
    if shown.cross_validated:
        return Standing(goal, obstacle="Turn cross-validation off to check")
    value = goal.value_in(frame)
    return Standing(goal, value, _UNMEASURED * (value is None))


def _in_cross_validation(goal: Goal, run: Run, is_working: bool) -> Standing:
    if run.interrupted:
        return Standing(goal, obstacle="Only a whole training counts")
    if run.unseen is None:
        return Standing(goal, obstacle="Cross-validating…" if is_working else "Could not be cross-validated")
    scores = run.unseen_scores
    if scores is None or (value := getattr(scores, goal.measure, None)) is None:
        return Standing(goal, obstacle=_UNMEASURED)
    return Standing(goal, value, baseline=scores.baseline(goal.measure))


def _adjusted(data: DataChoice, like: DataChoice, offered: Collection[str]) -> DataChoice:
    """The scene's data with the offered controls where `like` has them. Moving one redraws a fixed split."""
    moved = replace(data, **{name: getattr(like, name) for name in ("test_share", "seed") if name in offered})
    if data.source and like.source:
        options = {name: each for name, each in like.source.options.items() if name in offered}
        moved = replace(moved, source=replace(data.source, options=data.source.options | options))
    return replace(moved, test_bags=None) if moved != data else data
