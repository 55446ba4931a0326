"""Why the selected bag got its label."""

from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtWidgets import QSizePolicy, QWidget

from mimn_engine.data.summary import counted
from mimn_engine.numerics.sampling import evenly
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.score_planes import margins_of
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.views.paint import paint_for
from mimn_gui.kit import theme
from mimn_gui.kit.bar_plot import BarPlot
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.items import Points, Style
from mimn_gui.kit.labels import Label, Labels
from mimn_gui.kit.legend import Legend, LegendEntry
from mimn_gui.kit.plot import Bars, OnDemand, Plot, line_height, pen, round_span
from mimn_gui.kit.widgets import STRETCH, Line, column, framed, label, row, tool_button

_MOST_POINTS = 150
_MOST_MARKERS = 30


class CountPlot(Plot):
    """The bag's total score at each count of positives, if it is negative (left) and if it is positive."""

    def __init__(self) -> None:
        super().__init__("Total score by count of positives")
        self.forbidden = self.add(Bars(), -1)
        self.totals, self.levels = ([self.add_curve(z) for _ in range(2)] for z in (1, 0))
        self.markers, self.maxima = self.add(Points(), 2), self.add(Points(), 3)
        self.titles = self.add(Labels(), 4)

    def show_totals(self, explanation: Any) -> None:
        colours, whole = theme.current(), explanation.totals.shape[1] - 1
        # In a large bag, all that matters may happen in the first few counts.
        size = min(whole, max(_MOST_MARKERS, 2 * max(explanation.best_counts)))
        totals = explanation.totals[:, : size + 1]
        self.set_axis_labels("positive instances" + f" (of {whole:,})" * (size < whole))
        shift, grey = 1.15 * (size + 1), colours.tint(colours.muted, 0.17)
        best = np.array(
            [(k * shift + count, totals[k, count]) for k, count in enumerate(explanation.best_counts)]
        )
        allowed = np.isfinite(totals)
        low, high = round_span(totals[allowed].min(), totals[allowed].max())
        low, high = low - 0.04 * (high - low), high + 0.04 * (high - low)
        heading = (high - low) * line_height() / max(line_height(), self.plotItem.vb.height() - line_height())
        self.show_range((-0.5, shift + size + 0.5), (low, high + heading), 0.03)
        self.titles.show_labels(
            [
                Label(f"if {kind}", k * shift + size / 2, high, colours.series[k], (0.5, 1))
                for k, kind in enumerate(("negative", "positive"))
            ]
        )
        side, edges = np.nonzero(np.diff(allowed, prepend=True, append=True))
        ends = edges + side * shift - 0.5
        self.forbidden.setOpts(x0=ends[::2], x1=ends[1::2], y0=low, y1=high, brush=grey)
        for k in range(2):
            counts = np.flatnonzero(allowed[k])
            counts = np.union1d(evenly(counts, _MOST_POINTS), [explanation.best_counts[k], counts[-1]])
            self.totals[k].setData(k * shift + counts, totals[k, counts], pen=pen(colours.series[k], 1.6))
            self.levels[k].setData(
                [-0.5, shift + size + 0.5], [best[k, 1]] * 2, pen=pen(colours.tint(colours.series[k], 0.6), 1)
            )
        sides = [f"if {sign}: {total:.3g}" for sign, total in zip("−+", best[:, 1], strict=True)]
        legend = [LegendEntry(text, colours.series[k], "star") for k, text in enumerate(sides)]
        self.set_legend([LegendEntry("forbidden", grey, "s"), *legend])
        side, counts = np.nonzero(allowed & (size <= _MOST_MARKERS))
        dots, stars = (
            tuple(Style("", colour, symbol) for colour in colours.series[:2]) for symbol in ("o", "star")
        )
        self.markers.show_points(
            np.column_stack([side * shift + counts, totals[side, counts]]), side, dots, 5
        )
        self.maxima.show_points(best, np.arange(2), stars, 11, edge=colours.text)
        ticks = [
            (k * shift + count, f"{count:,}")
            for k in range(2)
            for count in sorted({0, size // 2, k * size * (size <= 10)})  # the left's end would touch a 0
        ]
        self.show_ticks("bottom", ticks)


def _score_plot() -> BarPlot:
    plot = BarPlot("Sorted instance scores", "sorted scores")
    plot.show_ticks("bottom", [])
    return plot


class Inspector(QWidget):
    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__()
        self._explorer, self._model = explorer, model
        self.title, self.margin = Line(role="strong"), Line(role="muted")
        self.scores, self.counts = (
            OnDemand(_score_plot, legend=False),
            OnDemand(self._count_plot, legend=False),
        )
        self._legend = Legend()  # one for both plots, which keeps them level
        self.scores.setToolTip(
            "The bag's instances, from the highest score to the lowest, times any factor for its size"
        )
        self.counts.setToolTip(
            "Grey counts are forbidden under that bag label. Stars mark each label's best total; the "
            "higher one wins."
        )
        self.sentence = label(wrap=True)
        plots = row(spacing=0)
        for box, share in ((self.scores, 2), (self.counts, 3)):
            box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
            plots.addWidget(box, share)
        self.network = tool_button(
            "Network", "Draw this bag's network (W)", lambda: model.look.change(details="network")
        )
        self.totals = tool_button(
            "Totals",
            "Also plot the bag's total at each count of positives, under each bag label",
            lambda: model.look.change(totals=not model.look.current.totals),
        )
        self.totals.setCheckable(True)
        self._plots = framed(
            column(row(self._legend, self.totals, self.network, spacing=3, grow=0), plots, spacing=0, grow=1)
        )
        layout = column(self.title, self._plots, self.sentence, self.margin, STRETCH, spacing=3)
        layout.setStretch(1, 100)
        self.setLayout(layout)
        self._follower = Follower(self, self.draw, self._model.details_changed, explorer.controls_changed)

    def _count_plot(self) -> CountPlot:
        plot = CountPlot()
        plot.plotItem.vb.sigResized.connect(self._follower.invalidate)  # the titles' room is in pixels
        return plot

    def draw(self) -> None:
        shown = self._model.shown
        frame, dataset = shown.frame, shown.data.dataset
        # The frame may be a moment behind the selection, and all that is shown here must be of one bag.
        bag = frame.request.selected if frame else shown.selected
        rows = dataset.bags.span(bag)
        scores = shown.scores
        explanation = frame.explanation if frame and not shown.can_focus else None
        self.title.setText(shown.describe_bag(bag))
        self._plots.setVisible(scores is not None)
        has_totals, has_buttons = explanation is not None and shown.look.totals, not self._explorer.spotlight
        self.counts.setVisible(has_totals)
        self.totals.setChecked(shown.look.totals)
        self.totals.setVisible(explanation is not None and has_buttons)
        self.network.setVisible(frame is not None and shown.has_network and has_buttons)
        legend: list[LegendEntry] = []
        if scores is not None:
            legend += self._draw_scores(shown, scores, rows, explanation)
        if has_totals:
            self.counts.plot.show_totals(explanation)
            legend += self.counts.plot.legend_entries
        self._legend.show_entries(legend)
        sentence = explanation.sentence + _probability(shown) if explanation else _sentence(shown, rows)
        self.sentence.setText(sentence)
        self.margin.setText(_margin(shown, bag))

    def _draw_scores(
        self, shown: Shown, scores: np.ndarray, rows: slice, explanation: Any
    ) -> list[LegendEntry]:
        """Returns their legend."""
        plot, order = self.scores.plot, rows.start + evenly(np.argsort(-scores[rows]), _MOST_POINTS)
        name = f"{shown.score_name}, sorted" if shown.can_focus else f"sorted {shown.score_noun}s"
        is_sized = explanation is not None and not np.isclose(explanation.factor, 1)
        plot.set_axis_labels(f"scores × {explanation.factor:.3g}" if is_sized else name)
        if shown.frame is None or shown.frame.focused.kind == "classes":
            heights = evenly(explanation.scores, _MOST_POINTS) if explanation else scores[order]
            plot.show_heights(heights, heights > 0)
            plot.set_legend([LegendEntry("above 0", theme.current().positive, "s")])
        else:
            paint = paint_for(replace(shown, look=replace(shown.look, colour="inferred")))
            codes, scale = paint.own_codes(order), shown.frame.value_scale
            least = (scale.low, scale.high) if scale else (0, 0)
            plot.show_heights(scores[order], codes, [style.colour for style in paint.styles], least)
            present = [
                LegendEntry(paint.styles[k].name, paint.styles[k].colour, "s") for k in np.unique(codes)
            ]
            plot.set_legend(paint.legend() if paint.ramp_ends else present)
        return list(plot.legend_entries)


def _sentence(shown: Shown, rows: slice) -> str:
    size = counted(rows.stop - rows.start, "instance")
    if shown.frame is None:
        return f"It holds {size}. Once a model is trained, this panel shows why the bag gets its label."
    labels = shown.frame.focused.instance_labels
    if shown.target.is_numbers and shown.scores is not None:
        own = shown.scores[rows].astype(np.float64)
        mean, total, highest = (shown.score_text(each) for each in (own.mean(), own.sum(), own.max()))
        if len(own) == 1:
            return f"Its only instance has the value {mean}."
        return f"The values of its {size} have a mean of {mean}, a sum of {total} and a maximum of {highest}."
    if labels is None:
        method, lacking = (
            shown.model.abilities.title,
            "value" if shown.target.is_numbers else "score or label",
        )
        return f"It holds {size}. {method} judges whole bags, and gives single instances no {lacking}."
    if shown.shows_all_labels:
        codes, counts = np.unique(labels[rows], return_counts=True)
        painted = (
            f"{count:,} as {shown.truth_text(code)}" for code, count in zip(codes, counts, strict=True)
        )
        return f"Of its {size}, the model labels {', '.join(painted)}."
    kind = "of that class" if shown.can_focus else "positive"
    kind = kind if shown.focus is None else shown.class_phrase(shown.focus)
    return f"The model labels {np.count_nonzero(labels[rows]):,} of its {size} as {kind}."


def _probability(shown: Shown) -> str:
    """Of the selected bag, where the classes' shares put the cut well away from a half."""
    frame = shown.frame
    assert frame is not None
    request, model = frame.request, frame.judge
    is_calibrated = request.finished and request.index == len(request.run.steps) - 1 and not request.line
    if not (is_calibrated and hasattr(model, "predict_proba")) or abs(model.threshold_ - 0.5) < 0.05:
        return ""
    chance = model.calibration_.probabilities(np.array([[frame.explanation.decision]]))[0, 1]
    return f" Probability {chance:.2f}; positive above {model.threshold_:.2f}."


def _margin(shown: Shown, bag: int) -> str:
    if shown.frame is None:
        return ""
    prediction, labels = shown.frame.judged, shown.data.dataset.labels
    if shown.target.is_numbers:
        if labels is None:
            return ""
        return f"Predicted − true: {shown.number_scale.text(prediction.decision[0] - labels[bag], '+')}"
    if shown.target.is_label_sets and shown.focus is not None:
        prediction, labels = prediction.for_class(shown.focus), shown.data.labels_in_focus(shown.focus)
    text = f"Decision {np.max(prediction.decision):+.2f}"
    if labels is None:
        return text
    margin = margins_of(prediction, labels[[bag]])[0]
    if prediction.kind == "label sets":
        return f"Margin of its worst label {margin:+.2f}"
    hinge = f" · hinge {max(0, 1 - margin):.2f}" if shown.frame.explanation else ""
    return f"{text} · margin {margin:+.2f}{hinge}"
