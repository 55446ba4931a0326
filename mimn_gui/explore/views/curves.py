"""Loss and score as training goes, or several pinned runs on one objective."""

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from mimn_engine.numerics.measures import MEASURES
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.look import CLOCKS
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.pins import Pin, can_pin, why_not_comparable
from mimn_gui.explore.state.run import Run, Step
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.state.terrain import why_no_landscape
from mimn_gui.kit import theme
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import Curve, OnDemand, Plot, pen, round_span, score_floor
from mimn_gui.kit.widgets import Chooser, Line, column, framed, label, row, tool_button

_MOST_POINTS = 400
_AXIS_TITLES = {"r2": "R²", "ranking_average_precision": "ranking"}  # the plot has room for one word

Series = tuple[LegendEntry, np.ndarray, np.ndarray]


class CurvePlot(Plot):
    def __init__(self, caption: str) -> None:
        super().__init__(caption)
        self.curves: list[Curve] = []

    def show_series(
        self, series: Sequence[Series], x_range: tuple[float, float], y_range: tuple[float, float]
    ) -> None:
        while len(self.curves) < len(series):
            self.curves.append(self.add_curve(-len(self.curves)))
        for curve, (entry, x, y) in zip(self.curves, series, strict=False):
            line = pen(entry.colour, 1.8 if len(x) > 1 else 5, entry.symbol == "dash")
            # A single point still shows, as a short, thick line.
            x, y = (x + np.array([0, 0.005 * x_range[1]]), np.repeat(y, 2)) if len(x) == 1 else (x, y)
            curve.setData(x, y, pen=line, connect="finite")
        for index, curve in enumerate(self.curves):
            curve.setVisible(index < len(series))
        self.set_legend([entry for entry, _, _ in series if entry.text])
        self.show_range(x_range, y_range, 0.04)


class Curves(QFrame):
    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._explorer, self._model, self._pins = explorer, model, explorer.pins
        self.loss, self.accuracy = (
            OnDemand(lambda: CurvePlot("Loss")),
            OnDemand(lambda: CurvePlot("Accuracy")),
        )
        self.title = Line("Training", "strong")
        self.message = label(role="muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.remark = label(role="muted", wrap=True)  # under the plots
        self.clock = Chooser(
            "Horizontal axis",
            "Plot against iterations or time.",
            CLOCKS,
            lambda clock: self._model.look.change(clock=clock),
        )
        self.pin = tool_button(
            "Pin", "Pin this run, to compare the next ones with it (P)", self._pins.pin_current
        )
        self.unpin = tool_button("Clear", "Remove the pinned runs", self._pins.clear)
        self.landscape = tool_button(
            "Landscape",
            "Show the loss over the two weights (L)",
            lambda: model.look.change(details="landscape"),
        )
        plots = row(self.loss, self.accuracy, self.message, spacing=2)
        for index, share in enumerate((6, 5, 1)):
            plots.setStretch(index, share)
        self._header = framed(
            row(self.title, self.landscape, self.unpin, self.pin, self.clock, grow=0, spacing=4)
        )
        self.setLayout(
            column(
                self._header,
                plots,
                self.remark,
                margin=6,
                spacing=2,
                grow=1,
            )
        )
        Follower(self, self.draw, self._model.details_changed, self._pins.changed, explorer.controls_changed)

    def draw(self) -> None:
        shown, pins = self._model.shown, self._pins.pins
        run = shown.run if shown.run and shown.frame and shown.run.has_curve else None
        self.title.setText("Pinned runs" if pins else "Training")
        self.clock.show_value(shown.look.clock)
        spotlight = self._explorer.spotlight
        for widget, visible in (
            (self._header, not spotlight),
            (self.loss, pins or (run and spotlight.lights("loss"))),
            (self.clock, run or pins),
            (self.accuracy, run and not pins and spotlight.lights("accuracy")),
            (self.message, not (run or pins)),
            (self.pin, can_pin(run)),
            (self.unpin, pins),
            (self.landscape, not why_no_landscape(shown)),
        ):
            widget.setVisible(bool(visible))
        clock = _seconds if shown.look.clock == "seconds" else _iteration
        count = shown.frame.request.index + 1 if shown.frame else 0
        x_label = "seconds" if clock is _seconds else "iteration"
        remarks = [shown.frame.model.remarks() if shown.frame and (run or pins) else ""]
        if pins:
            remarks.insert(0, self._draw_pins(pins, run, count, clock, x_label))
        elif run:
            self._draw_run(shown, run, count, clock, x_label)
        else:
            self.message.setText(_why_no_curve(shown))
        self.remark.setText(" ".join(filter(None, remarks)))
        self.remark.setVisible(any(remarks) and (bool(pins) or not spotlight))

    def _draw_run(
        self, shown: Shown, run: Run, count: int, clock: Callable[[Step], float], x_label: str
    ) -> None:
        colours, steps = theme.current(), _thinned(run.steps[:count])
        snapshots = [step.snapshot for step in steps if step.snapshot]
        x, x_range = np.array([clock(step) for step in steps]), _x_range(run, clock)
        misfit, penalty = np.array([(each.data_loss, each.penalty) for each in snapshots]).T
        # The axis is scaled to the run, so a room needs the number to compare one run with the next.
        name = run.choice.abilities.loss_name + f" {misfit[-1] + penalty[-1]:.1f}" * bool(
            self._explorer.spotlight
        )
        losses = [(LegendEntry(name, colours.text), x, misfit + penalty)]
        if terms := run.choice.abilities.loss_terms:
            misfit_name = "misfit" if shown.target.is_label_sets else terms[0]  # stages differ in its kind
            losses += [
                (LegendEntry(misfit_name, colours.series[3]), x, misfit),
                (LegendEntry(terms[1], colours.series[2]), x, penalty),
            ]
        if shown.frame and shown.frame.line_loss:
            yours = np.full(2, sum(shown.frame.line_loss))
            losses.append(
                (LegendEntry(f"yours {yours[0]:.3g}", colours.error, "dash"), np.array(x_range), yours)
            )
        self.loss.plot.caption, self.loss.plot.qualifier = "Loss", ""
        self.loss.plot.show_series(losses, x_range, (0, _top(losses)))
        scored = [step for step in steps if step.train_score is not None] or steps
        at, train, test = np.array(
            [(clock(each), each.train_score, each.test_score) for each in scored], float
        ).T
        shares = [(LegendEntry("train", colours.tint(colours.muted, 0.65)), at, train)]
        if not np.isnan(test).all():
            shares.insert(0, (LegendEntry("held-out", colours.series[4]), at, test))
        if any(each.label_changes is not None for each in snapshots):
            changes = np.array([each.label_changes for each in snapshots], dtype=float) / len(
                run.data.parts["train"].rows
            )
            shares.append((LegendEntry("labels changed", colours.series[2]), x, changes))
        scores = (shown.frame.test or shown.frame.train) if shown.frame else None
        measure, plot = shown.data.curve_measure, self.accuracy.plot
        # Under plain accuracy the baseline lies near the plot's foot, and needs no line.
        if scores and shown.data.leading_measure != "accuracy":
            trivial = LegendEntry("majority" if measure == "accuracy" else "baseline", colours.muted, "dash")
            shares.append((trivial, np.array(x_range), np.full(2, scores.baseline(measure), float)))
        plot.caption = MEASURES[measure].title
        plot.show_series(shares, x_range, (score_floor(np.concatenate([y for _, _, y in shares])), 1))
        plot.set_axis_labels(x_label, _AXIS_TITLES.get(measure, MEASURES[measure].title.lower()))
        self.loss.plot.set_axis_labels(x_label, "loss" * bool(self._explorer.spotlight))

    def _draw_pins(
        self, pins: list[Pin], run: Run | None, count: int, clock: Callable[[Step], float], x_label: str
    ) -> str:
        """Returns a warning, if their losses cannot be compared."""
        colours, plot = theme.current(), self.loss.plot
        runs = [(pin, len(pin.steps), colours.series[2:][index]) for index, pin in enumerate(pins)]
        if run is not None and can_pin(run) and all(p.of_other_bags or p.choice != run.choice for p in pins):
            runs.append((Pin.of(run), count, colours.text))
        drawn = [pin for pin, _, _ in runs]
        cost = next((pin.cost for pin in drawn if pin.cost is not None), None)
        series, levels = [], []
        end = max(clock(pin.steps[-1]) for pin, _, _ in runs) or 1
        for pin, length, colour in runs:
            steps = _thinned(pin.steps[:length])
            loss = [pin.loss_at(step, cost) for step in steps]
            entry = LegendEntry(pin.title(drawn), colour)
            series.append((entry, np.array([clock(step) for step in steps]), np.array(loss)))
            if length == len(pin.steps):  # a short run would hide under the others, so its last loss runs on
                level = LegendEntry("", colours.tint(colour, 0.6), "dash")
                levels.append((level, np.array([clock(steps[-1]), end]), np.full(2, loss[-1])))
        terms = pins[0].choice.abilities.loss_terms
        if terms and all(pin.cost is not None for pin in drawn):
            plot.caption, plot.qualifier = f"{terms[0].capitalize()} + ‖w‖² / 2C", f"with C = {cost:.3g}"
            plot.set_axis_labels(x_label, f"{terms[0]} + L2")
        else:
            plot.caption, plot.qualifier = "Loss", ""
            names = {pin.choice.abilities.loss_name for pin in drawn}
            plot.set_axis_labels(x_label, names.pop() if len(names) == 1 else "loss")
        plot.show_series(series + levels, (0, end), (0, _top(series)))
        differing = why_not_comparable(drawn)
        return f"Losses not comparable: the runs differ in {', '.join(differing)}." if differing else ""


def _x_range(run: Run, clock: Callable[[Step], float]) -> tuple[float, float]:
    """While the run grows, the axis grows in a few jumps and not at every frame."""
    last = clock(run.steps[-1]) or 1
    return (0, last) if run.finished else round_span(0, last)


def _iteration(step: Step) -> float:
    return step.snapshot.iteration if step.snapshot else 0


def _seconds(step: Step) -> float:
    return step.seconds


def _thinned(steps: list[Step]) -> list[Step]:
    return [*steps[: -1 : 1 + len(steps) // _MOST_POINTS], steps[-1]]


def _top(series: Sequence[Series]) -> float:
    return round_span(0, max(float(np.max(y, initial=0, where=np.isfinite(y))) for _, _, y in series))[1]


def _why_no_curve(shown: Shown) -> str:
    method = shown.model.abilities
    if shown.run and shown.frame:
        summary = shown.frame.model.remarks()
        if shown.run.applied:
            return summary or "This model was trained earlier, so it has no curves for these bags."
        return summary or f"{method.title} fits in one go, so it has no loss curve."
    if shown.run:
        return "Training…"
    return (
        "The data or the settings have changed. Press Train."
        if shown.stale
        else "Press Train to watch the model learn."
    )
