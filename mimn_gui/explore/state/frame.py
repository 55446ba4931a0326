"""All that the views show of one step, worked out off the GUI thread so that they stay in step."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mimn_engine.data.bags import Bags, singletons
from mimn_engine.numerics.attribution import Contributions, Effects
from mimn_engine.numerics.projection import Plane
from mimn_engine.numerics.sampling import evenly
from mimn_engine.numerics.scores import Scores
from mimn_engine.results import Prediction
from mimn_gui.explore.state.data import Part
from mimn_gui.explore.state.run import Run
from mimn_gui.explore.state.scale import Scale
from mimn_gui.explore.state.score_planes import BagPlane, Ending, bag_plane, in_focus, score_plane

if TYPE_CHECKING:
    from mimn_engine.evaluation.out_of_fold import OutOfFold

GRID = 72  # scores along each side of the shading

Window = tuple[float, float, float, float]  # left, bottom, right, top
Line = tuple[float, float, float]  # a·x + b·y + c = 0, positive where above 0


@dataclass(frozen=True)
class FrameRequest:
    run: Run
    index: int
    line: Line | None  # a boundary dragged by hand, in place of the learned one
    selected: int
    window: Window | None  # the part of the plane on screen
    wanted: frozenset[str]  # of the frame's optional fields, those that the look calls for
    part: Part
    finished: bool  # the run
    focus: int | None = None
    instance: int | None = None
    unseen: "OutOfFold | None" = None  # in place of the run's own prediction

    @property
    def step(self) -> tuple[object, ...]:
        """All that decides the prediction in focus."""
        return self.run, self.index, self.line, self.finished, self.focus, self.unseen


@dataclass(frozen=True, eq=False)
class Shading:
    window: Window
    grid: Bags  # embedded, and so the same for every step
    scores: np.ndarray  # rows run upwards
    boundary: np.ndarray  # points × 2, with NaN between separate lines
    best_labels: np.ndarray | None = None  # of label sets with none in focus: the one that each score is for


@dataclass(frozen=True, eq=False)
class Probed:
    row: int | None  # of the instance that is explained, if it is one
    probe: Any
    embedded: Bags  # the same for every step
    effects: Effects


@dataclass(frozen=True, eq=False)
class Frame:
    request: FrameRequest
    model: Any
    prediction: Prediction
    focused: Prediction  # the class in focus against the rest, or else the prediction itself
    ending: Ending
    train: Scores | None
    test: Scores | None  # on all the bags, if cross-validated or trained elsewhere
    interval: tuple[float, float] | None  # of the accuracy in `test`
    score_range: float = 1.0  # one colour scale, from minus this to this, for all bags
    value_scale: Scale | None = None  # in its place, where instances have values
    line_loss: tuple[float, float] | None = None  # hinge and penalty of the dragged boundary
    given: Prediction | None = None  # with instance labels given the true bag labels
    shading: Shading | None = None
    past_own_boundary: np.ndarray | None = None  # per instance, where there is shading: by its place alone
    explanation: Any = None  # of the selected bag, where `explains_bags` or its network is wanted
    score_plane: Plane | None = None
    bag_plane: BagPlane | None = None
    contributions: Probed | None = None  # of the selected instance, or else of the selected bag's best
    slopes: Probed | None = None

    @property
    def judge(self) -> Any:
        """The model that predicted the selected bag."""
        unseen = self.request.unseen
        return self.model if unseen is None else unseen.models[unseen.fold_of[self.request.selected]]

    @property
    def judged(self) -> Prediction:
        """Of the selected bag alone, on the scale of `judge`, to which its explanation adds up."""
        bag, unseen = self.request.selected, self.request.unseen
        unit = 1.0 if unseen is None else unseen.units[unseen.fold_of[bag]].decision
        own = self.prediction.of_bags(np.array([bag]))
        return replace(own, decision=unit * own.decision)

    @property
    def explained_class(self) -> int | None:
        """The class to explain, of more than two: the one in focus, or the selected bag's predicted one."""
        if self.request.focus is not None or not self.request.run.data.dataset.target.is_many_classes:
            return self.request.focus
        return int(self.prediction.labels[self.request.selected])


def explains_bags(run: Run) -> bool:
    return run.choice.abilities.explains_bags and run.data.dataset.target.is_two_classes


def make_frame(request: FrameRequest, previous: Frame | None) -> Frame:
    from mimn_engine.numerics.threads import cores_from_blas  # not needed for the first paint

    with cores_from_blas():  # its idle threads spin, on the core that draws the frame before
        return _frame(request, previous)


def _frame(request: FrameRequest, previous: Frame | None) -> Frame:
    run, dataset, wanted = request.run, request.run.data.dataset, request.wanted
    assert run.latest is not None
    if previous is not None and previous.request.run is not run:
        previous = None
    same_step = previous is not None and previous.request.step == request.step
    frame = replace(previous, request=request) if previous and same_step else _predict(request, previous)
    if "given" in wanted and frame.given is None and explains_bags(run) and dataset.labels is not None:
        frame = replace(frame, given=frame.model.infer_given(run.latest.embedded, dataset.labels))
    if "bag_plane" in wanted and (frame.bag_plane is None or frame.bag_plane.part is not request.part):
        frame = replace(frame, bag_plane=bag_plane(frame.ending, frame.focused, request.part))
    explanation = None
    if explains_bags(run) or ("network" in wanted and run.choice.abilities.explains_bags):
        explanation = frame.judge.explain_bag(dataset.bags[request.selected], frame.explained_class)
    frame = replace(frame, explanation=explanation)
    if (scores := frame.focused.instance_scores) is None:
        return frame
    if "score_plane" in wanted and frame.score_plane is None:
        frame = replace(frame, score_plane=score_plane(frame.ending, scores))
    one_score = frame.focused.decision.ndim == 1
    can_shade = one_score or dataset.target.is_label_sets
    if can_shade and request.window and (frame.shading is None or frame.shading.window != request.window):
        frame = replace(frame, shading=_shade(frame, request.window, previous.shading if previous else None))
    if frame.shading is not None and frame.past_own_boundary is None and dataset.target.is_classes:
        frame = replace(
            frame, past_own_boundary=_scores_of(frame.model, run.latest.embedded, request.focus) > 0
        )
    if one_score and "slopes" in wanted and frame.slopes is None and not hasattr(frame.model, "coef_"):
        frame = replace(frame, slopes=_slopes(frame, previous.slopes if previous else None))
    explained = _contributions(frame, scores, previous) if "contributions" in wanted else None
    return replace(frame, contributions=explained)


def _predict(request: FrameRequest, previous: Frame | None) -> Frame:
    run, data = request.run, request.run.data
    assert run.latest is not None
    model: Any = run.model_at(request.index)
    line_loss = None
    if request.line is not None:
        model = model.with_boundary(np.array(request.line[:2]), request.line[2])
        train = data.parts["train"].bags
        line_loss = model.objective(run.latest.embedded[train], data.dataset.required_labels()[train])
        prediction = model.infer(run.latest.embedded)
    else:
        prediction = request.unseen.prediction if request.unseen else run.prediction_at(request.index)
    focused, ending = in_focus(prediction, request.focus), Ending(run, request.focus, request.finished)
    if previous and (previous.ending.focus, previous.ending.finished) == (ending.focus, ending.finished):
        ending = previous.ending
    all_unseen = run.applied or request.unseen is not None
    tested = "all" if request.unseen else run.tested_part
    return Frame(
        request,
        model,
        prediction,
        focused,
        ending,
        None if all_unseen else data.scores(prediction, "train"),
        data.scores(prediction, tested),
        data.interval(prediction, tested),
        _score_range(focused.instance_scores),
        _value_scale(ending, prediction),
        line_loss,
    )


def _score_range(scores: np.ndarray | None) -> float:
    """A size that rare positives reach, so are not washed out, and that common ones seldom pass."""
    if scores is None:
        return 1.0
    sample = evenly(scores, 5000)
    above, below = (
        np.quantile(side, 0.95) if len(side) else 0 for side in (sample[sample > 0], -sample[sample < 0])
    )
    weaker, stronger = sorted((above or below, below or above))
    size = above if np.median(sample) > 0 else max(weaker, stronger / 3)
    return float(f"{size:.2g}") or 1.0


def _value_scale(ending: Ending, prediction: Prediction) -> Scale | None:
    """That of the last step once there is one, so that a playback shows the values spreading out."""
    if prediction.kind != "numbers" or prediction.instance_scores is None:
        return None
    if ending.finished:
        return ending.value_scale
    return Scale.of_instances(prediction.instance_scores, ending.run.data.dataset.bags)


def _scores_of(model: Any, embedded: Bags, focus: int | None) -> np.ndarray:
    scores = in_focus(model.infer_alone(embedded), focus).instance_scores
    assert scores is not None
    return scores


def _shade(frame: Frame, window: Window, earlier: Shading | None) -> Shading:
    from contourpy import contour_generator  # not needed for the first paint

    x, y = np.linspace(window[0], window[2], GRID), np.linspace(window[1], window[3], GRID)
    if earlier is not None and earlier.window == window:
        grid = earlier.grid
    else:
        points = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
        grid = frame.model.embed(singletons(points))
    found = in_focus(frame.model.infer_alone(grid), frame.request.focus)
    assert found.instance_scores is not None
    scores = found.instance_scores.reshape(GRID, GRID)
    if found.kind == "numbers":
        return Shading(window, grid, scores, np.empty((0, 2)))
    best = None if found.class_scores is None else np.argmax(found.class_scores, axis=0).reshape(GRID, GRID)
    lines: Any = contour_generator(x, y, scores, line_type="ChunkCombinedNan").lines(0.0)
    return Shading(window, grid, scores, np.empty((0, 2)) if lines[0][0] is None else lines[0][0], best)


def _slopes(frame: Frame, earlier: Probed | None) -> Probed:
    probe = frame.ending.slopes
    embedded = earlier.embedded if earlier and earlier.probe is probe else frame.model.embed(probe.bags)
    return Probed(
        None, probe, embedded, probe.effects(_scores_of(frame.model, embedded, frame.request.focus))
    )


def _contributions(frame: Frame, scores: np.ndarray, previous: Frame | None) -> Probed | None:
    request, data = frame.request, frame.request.run.data
    row, focus = request.instance, frame.explained_class
    if row is None:
        rows = data.dataset.bags.span(request.selected)
        row = rows.start + int(scores[rows].argmax())
    if frame.focused.decision.ndim > 1 and frame.prediction.class_scores is None:
        return None
    earlier = previous.contributions if previous and previous.request.unseen is request.unseen else None
    if earlier is not None and earlier.row == row:
        probe, embedded = earlier.probe, earlier.embedded
    else:
        probe = Contributions.of(data.space, row)
        embedded = frame.judge.embed(probe.bags)
    return Probed(row, probe, embedded, probe.effects(_scores_of(frame.judge, embedded, focus)))
