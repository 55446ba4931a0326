"""All that the views show of one step, worked out off the GUI thread so that they stay in step."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.numerics.measures import Scores
from mimn_engine.results import Prediction
from mimn_gui.explore.state.run import Run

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
    given: bool  # whether instance labels are also wanted given the true bag labels


@dataclass(frozen=True, eq=False)
class Shading:
    window: Window
    grid: Bags  # embedded, and so the same for every step
    scores: np.ndarray  # rows run upwards
    boundary: np.ndarray  # points × 2, with NaN between separate lines


@dataclass(frozen=True, eq=False)
class Frame:
    request: FrameRequest
    model: Any
    prediction: Prediction
    train: Scores | None
    test: Scores | None  # on all the bags, for a model trained elsewhere
    score_range: float = 1.0  # one colour scale, from minus this to this, for all bags
    line_loss: tuple[float, float] | None = None  # hinge and penalty of the dragged boundary
    given: Prediction | None = None
    shading: Shading | None = None
    explanation: Any = None  # of the selected bag, where `explains_bags`


def explains_bags(run: Run) -> bool:
    return run.choice.abilities.explains_bags and len(run.data.dataset.class_names) == 2


def make_frame(request: FrameRequest, previous: Frame | None) -> Frame:
    run, dataset = request.run, request.run.data.dataset
    assert run.latest is not None
    if previous is not None and previous.request.run is not run:
        previous = None
    same_model = previous is not None and (previous.request.index, previous.request.line) == (
        request.index,
        request.line,
    )
    frame = replace(previous, request=request) if previous and same_model else _predict(request)
    if request.given and frame.given is None and explains_bags(run) and dataset.labels is not None:
        frame = replace(frame, given=frame.model.infer_given(run.latest.embedded, dataset.labels))
    has_scores = frame.prediction.instance_scores is not None and frame.prediction.decision.ndim == 1
    if has_scores and request.window and (frame.shading is None or frame.shading.window != request.window):
        frame = replace(
            frame, shading=_shade(frame.model, request.window, previous.shading if previous else None)
        )
    if explains_bags(run):
        frame = replace(frame, explanation=frame.model.explain_bag(dataset.bags[request.selected]))
    return frame


def _predict(request: FrameRequest) -> Frame:
    run, data = request.run, request.run.data
    assert run.latest is not None
    model: Any = run.model_at(request.index)
    line_loss = None
    if request.line is not None:
        model = model.with_boundary(np.array(request.line[:2]), request.line[2])
        train = data.parts["train"].bags
        line_loss = model.objective(run.latest.embedded[train], data.dataset.required_labels()[train])
    prediction = (request.line is None and run.latest.prediction) or model.infer(run.latest.embedded)
    return Frame(
        request,
        model,
        prediction,
        None if run.applied else data.scores(prediction, "train"),
        data.scores(prediction, "all" if run.applied else "test"),
        _score_range(prediction.instance_scores),
        line_loss,
    )


def _score_range(scores: np.ndarray | None) -> float:
    """A size that few scores on the weaker side pass, so that rare positives are not washed out."""
    if scores is None:
        return 1.0
    sample = scores[:: 1 + len(scores) // 5000]
    sides = [np.quantile(side, 0.95) for side in (sample[sample > 0], -sample[sample < 0]) if len(side)]
    return float(f"{max(min(sides), max(sides) / 3):.2g}") if sides else 1.0


def _shade(model: Any, window: Window, earlier: Shading | None) -> Shading:
    from contourpy import contour_generator  # not needed for the first paint

    x, y = np.linspace(window[0], window[2], GRID), np.linspace(window[1], window[3], GRID)
    if earlier is not None and earlier.window == window:
        grid = earlier.grid
    else:
        points = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
        grid = model.embed(Bags(points, np.arange(len(points) + 1)))
    scores = model.infer(grid).instance_scores.reshape(GRID, GRID)
    lines: Any = contour_generator(x, y, scores, line_type="ChunkCombinedNan").lines(0.0)
    return Shading(window, grid, scores, np.empty((0, 2)) if lines[0][0] is None else lines[0][0])
