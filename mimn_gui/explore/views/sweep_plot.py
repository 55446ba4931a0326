"""Each model's held-out score against the swept slider."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtWidgets import QFrame

from mimn_engine.data.summary import counted
from mimn_engine.numerics.measures import MEASURES, Measure
from mimn_engine.numerics.scores import Scores
from mimn_engine.parameters import Real
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.panes import MOST_PANES
from mimn_gui.explore.state.sweep import Outcome, SweepChoice
from mimn_gui.kit import theme
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.items import Points, Style, show_segments
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import Plot, pen, round_span, score_floor
from mimn_gui.kit.widgets import Chooser, column, framed, label, row, tool_button


class SweepPlot(Plot):
    def __init__(self) -> None:
        super().__init__("Sweep")
        self.lines = [self.add_curve(place) for place in range(MOST_PANES)]
        self._marks = [self.add(Points(), place + 0.5) for place in range(MOST_PANES)]
        self._now = self.add_curve(-1)

    def show_scores(
        self,
        parameter: Real,
        values: list[float],
        scores: dict[str, np.ndarray],
        now: list[float],
        measure: Measure,
    ) -> None:
        """`scores` are by title, with NaN for those that are missing. `now` is where the sliders stand."""
        colours, place = theme.current(), np.log10 if parameter.log else np.array
        x, legend = place(values), []
        for index, (line, marks) in enumerate(zip(self.lines, self._marks, strict=True)):
            title, y = list(scores.items())[index] if index < len(scores) else ("", np.full(len(x), np.nan))
            style, known = Style(title, colours.series[2 + index], theme.SYMBOLS[index]), np.isfinite(y)
            # Later models are drawn thinner, so that equal scores leave all of them in sight.
            bulk = len(scores) - index
            line.setData(x, y, pen=pen(style.colour, 1 + 0.5 * max(bulk, 0)), connect="finite")
            line.setVisible(bool(known.any()))
            marks.show_markers(np.column_stack([x, y])[known], style, 5.5 + 1.5 * max(bulk, 0))
            legend += [LegendEntry(title, style.colour, style.symbol)] * bool(known.any())
        heights = np.concatenate(list(scores.values()))
        bottom, top = score_floor(heights), 1.0
        if measure.unit == "target":
            bottom, top = 0.0, round_span(0, np.nanmax([*heights, 0]))[1]
        stands = place([value for value in now if values[0] <= value <= values[-1]])
        starts, ends = (
            np.column_stack([stands, np.full(len(stands), end)])
            for end in (2 * bottom - top, 2 * top - bottom)
        )
        show_segments(self._now, starts, ends, pen(colours.muted, 1, dashed=True))
        self.set_legend(legend + [LegendEntry("now", colours.muted, "dash")] * bool(len(stands)))
        if parameter.log:
            powers = range(math.ceil(x[0]), math.floor(x[-1]) + 1)
            self.show_ticks("bottom", [(power, f"{10.0**power:g}") for power in powers])
        else:
            self.show_ticks(
                "bottom", [(value, parameter.in_words(value)) for value in values[:: 1 + (len(values) > 6)]]
            )
        self.show_range((x[0], x[-1]), (bottom, top), 0.05)


class SweepPanel(QFrame):
    def __init__(self, explorer: Explorer) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._explorer, self._sweep = explorer, explorer.sweep
        self.slider = Chooser("Swept slider", "The slider to sweep.", {}, self._choose_slider).shrinkable(4)
        self.measure = Chooser(
            "Measure", "What is measured on the held-out bags.", {}, self._sweep.set_measure
        ).shrinkable(4)
        self.run = tool_button("Stop", "Stop the sweep, or work out what it lacks", self._stop_or_start)
        self.remove = tool_button("✕", "Close the sweep (S)", lambda: self._sweep.choose(None), "flat")
        self.plot, self.remark = SweepPlot(), label(role="muted", wrap=True)
        top = row(label("Sweep", "strong"), self.slider, self.measure, self.remove, spacing=4)
        top.setStretch(1, 3)
        top.setStretch(2, 2)
        self._header = framed(top)
        foot = row(self.remark, self.run, grow=0)
        self.setLayout(column(self._header, self.plot.with_legend(), foot, margin=6, spacing=2, grow=1))
        Follower(self, self.draw, self._sweep.changed, explorer.look.changed, explorer.controls_changed)

    def draw(self) -> None:
        explorer, sweep = self._explorer, self._sweep
        if (choice := sweep.choice) is None:
            return
        titles = {f"{side} {name}": each.label for (side, name), each in sweep.sliders.items()}
        self.slider.offer(titles)
        self.slider.show_value(f"{choice.side} {choice.name}")
        self._header.setVisible(not explorer.spotlight)
        self.remove.setVisible(explorer.controls is None)
        results, parameter = sweep.results, sweep.parameter
        outcomes = [outcome for own in results for outcome in own]
        scores = [outcome for outcome in outcomes if isinstance(outcome, Scores)]
        measured = [name for name in MEASURES if any(getattr(each, name) is not None for each in scores)]
        offered = (name for name in MEASURES if name in (choice.measure, *measured))
        self.measure.offer({name: MEASURES[name].title for name in offered})
        self.measure.show_value(choice.measure)
        self.plot.plotItem.setVisible(parameter is not None)
        if parameter is None:
            self.plot.set_legend([])
        else:
            self._plot(choice, parameter, results)
        self.run.setText("Stop" if sweep.runner.busy else "Update")
        self.run.setVisible(sweep.runner.busy or None in outcomes)
        self.remark.setText(self._remark(choice.measure, outcomes, scores))

    def _plot(self, choice: SweepChoice, parameter: Real, results: list[list[Outcome | None]]) -> None:
        panes, measure = self._explorer.panes, MEASURES[choice.measure].title
        scores = {
            panes.title(model): np.array([getattr(each, choice.measure, None) for each in own], dtype=float)
            for model, own in zip(panes.models, results, strict=True)
        }
        source = panes.data.current.full_choice.source
        now = [each.settings[choice.name] for each in panes.choices if choice.moves(each)]
        now = [source.options[choice.name]] if source and choice.side == "data" else now
        self.plot.caption = f"{measure} on held-out bags against {parameter.label}"
        self.plot.set_axis_labels(parameter.label, measure)
        self.plot.show_scores(
            parameter, self._sweep.values, scores, list(set(now) - {None}), MEASURES[choice.measure]
        )

    def _remark(self, measure: str, outcomes: list[Outcome | None], scores: list[Scores]) -> str:
        missing = outcomes.count(None)
        if not outcomes:
            return "That slider is gone. Choose another."
        if self._sweep.runner.busy:
            return f"Sweeping: {len(outcomes) - missing} of {len(outcomes)}…"
        if missing:
            return f"{missing} of {len(outcomes)} points are not worked out for these settings."
        if problem := next((each for each in outcomes if isinstance(each, str)), ""):
            return problem
        counts = sorted({each.n_bags for each in scores})
        bags = f"{counts[0]:,}" + f" to {counts[-1]:,}" * (len(counts) > 1)
        text = f"Each point is one fit, scored on {bags} held-out bags."
        marks, choice = self._explorer.data.training_marks, self._sweep.choice
        if choice and any(model.usable(marks) for model in self._explorer.panes.choices):
            of_other_bags = " Each has new bags, and so no marks."
            text += of_other_bags if choice.side == "data" else f" With {counted(len(marks), 'mark')}."
        if trivial := [value for each in scores if (value := each.baseline(measure)) is not None]:
            written = MEASURES[measure].text if MEASURES[measure].unit == "target" else "{:z.2f}".format
            span = " to ".join(dict.fromkeys([written(min(trivial)), written(max(trivial))]))
            text += f" {MEASURES[measure].baseline.capitalize()}: {span}."
        return text

    def _choose_slider(self, key: str) -> None:
        side: Any
        side, name = key.split()
        if self._sweep.choice is not None:
            self._sweep.choose(replace(self._sweep.choice, side=side, name=name))

    def _stop_or_start(self) -> None:
        self._sweep.runner.cancel() if self._sweep.runner.busy else self._sweep.start()
