"""Why the selected bag got its label."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QWidget

from mimn_engine.data.summary import counted
from mimn_engine.methods import find_method
from mimn_gui import theme
from mimn_gui.state.explorer import Explorer
from mimn_gui.state.shown import Shown
from mimn_gui.views.follow import Follower
from mimn_gui.views.items import Points
from mimn_gui.views.paint import Style
from mimn_gui.views.plot import BarPlot, Plot, pen, plot_font
from mimn_gui.widgets import STRETCH, Line, column, framed, label

_MOST_POINTS = 150
_MOST_MARKERS = 30


class CountPlot(Plot):
    """The bag's total score at each count of positives, if it is negative (left) and if it is positive."""

    def __init__(self) -> None:
        super().__init__("Total score by count of positives", "count of positive instances", "total")
        self.forbidden = self.add(pg.BarGraphItem(x0=[0], x1=[0], y0=0, height=0), -1)
        self.totals, self.levels = ([self.add_curve(z) for _ in range(2)] for z in (1, 0))
        self.markers, self.maxima = self.add(Points(), 2), self.add(Points(), 3)
        self.titles = [self.add(pg.TextItem(anchor=(0.5, 0.1)), 4) for _ in range(2)]

    def show_totals(self, explanation: Any) -> None:
        colours, whole = theme.current(), explanation.totals.shape[1] - 1
        # In a large bag, all that matters may happen in the first few counts.
        size = min(whole, max(_MOST_MARKERS, 2 * max(explanation.best_counts)))
        totals = explanation.totals[:, : size + 1]
        self.set_axis_labels("count of positive instances" + f" (of {whole:,})" * (size < whole), "total")
        shift = 1.08 * (size + 1)
        best = np.array(
            [(k * shift + count, totals[k, count]) for k, count in enumerate(explanation.best_counts)]
        )
        allowed = np.isfinite(totals)
        low, high = totals[allowed].min(), totals[allowed].max()
        span = (high - low) or 1
        low, high = low - 0.15 * span, high + 0.62 * span
        self.setRange(xRange=(-0.5, shift + size + 0.5), yRange=(low, high), padding=0)
        side, edges = np.nonzero(np.diff(allowed, prepend=True, append=True))
        edges = edges + side * shift - 0.5
        self.forbidden.setOpts(
            x0=edges[::2],
            x1=edges[1::2],
            y0=low,
            height=high - low,
            pen=pg.mkPen(None),
            brush=colours.tint(colours.muted, 0.17),
        )
        for k, word in enumerate(("negative", "positive")):
            counts = np.flatnonzero(allowed[k])
            counts = np.union1d(
                counts[:: 1 + len(counts) // _MOST_POINTS], [explanation.best_counts[k], counts[-1]]
            )
            self.totals[k].setData(k * shift + counts, totals[k, counts], pen=pen(colours.series[k], 1.6))
            self.levels[k].setData(
                [-0.5, shift + size + 0.5], [best[k, 1]] * 2, pen=pen(colours.tint(colours.series[k], 0.6), 1)
            )
            self.titles[k].setText(f"if {word}: {best[k, 1]:.2f}", colours.series[k])
            self.titles[k].setFont(plot_font())
            self.titles[k].setPos(k * shift + size / 2, high)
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
            for count in sorted({0, size // 2, size if size <= _MOST_MARKERS else 0})
        ]
        self.plotItem.getAxis("bottom").setTicks([ticks])


class Inspector(QWidget):
    def __init__(self, explorer: Explorer) -> None:
        super().__init__()
        self._session = explorer.session
        self.title, self.margin = Line(role="strong"), Line(role="muted")
        self.scores, self.counts = BarPlot("Sorted instance scores", y_label="score"), CountPlot()
        self.scores.plotItem.hideAxis("bottom")
        self.scores.setToolTip("The bag's instances, from the highest score to the lowest")
        self.counts.setToolTip(
            "Grey counts are forbidden under that bag label. Stars mark each label's best total; the "
            "higher one wins."
        )
        self.sentence = label(wrap=True)
        self._filler = framed(column(STRETCH))
        layout = column(
            self.title, self.scores, self.counts, self.sentence, self.margin, self._filler, spacing=2
        )
        for index, share in ((1, 2), (2, 5), (5, 1)):
            layout.setStretch(index, share)
        self.setLayout(layout)
        Follower(self, self.draw, self._session.shown_changed)

    def draw(self) -> None:
        shown = self._session.shown
        frame, dataset = shown.frame, shown.data.dataset
        # The frame may be a moment behind the selection, and all that is shown here must be of one bag.
        bag = frame.request.selected if frame else shown.selected
        rows = slice(*dataset.bags.offsets[bag : bag + 2])
        scores = frame.prediction.instance_scores if frame else None
        explanation = frame.explanation if frame else None
        self.title.setText(shown.describe_bag(bag))
        self.scores.setVisible(scores is not None)
        self.counts.setVisible(explanation is not None)
        self._filler.setVisible(scores is None)
        if scores is not None:
            ranked = np.sort(scores[rows])[::-1]
            self.scores.show_signed(ranked[:: 1 + len(ranked) // _MOST_POINTS])
        if explanation is not None:
            self.counts.show_totals(explanation)
        self.sentence.setText(explanation.sentence if explanation else _sentence(shown, rows))
        self.margin.setText(_margin(shown, bag))


def _sentence(shown: Shown, rows: slice) -> str:
    size = counted(rows.stop - rows.start, "instance")
    if shown.frame is None:
        return f"It holds {size}. Once a model is trained, this panel shows why the bag gets its label."
    labels = shown.frame.prediction.instance_labels
    if labels is None:
        method = find_method(shown.model.method).title
        return f"It holds {size}. {method} judges whole bags, and gives single instances no score or label."
    kind = "positive" if shown.frame.prediction.decision.ndim == 1 else "of that class"
    return f"The model labels {np.count_nonzero(labels[rows]):,} of its {size} as {kind}."


def _margin(shown: Shown, bag: int) -> str:
    if shown.frame is None:
        return ""
    prediction, labels = shown.frame.prediction, shown.data.dataset.labels
    text = f"Decision {np.max(prediction.decision[bag]):+.2f}"
    if labels is None:
        return text
    margin = prediction.margins(labels)[bag]
    hinge = f" · hinge loss {max(0, 1 - margin):.2f}" if shown.frame.explanation else ""
    return f"{text} · margin {margin:+.2f}{hinge}"
