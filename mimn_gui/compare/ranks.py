"""Under the table: the critical-difference plot."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QScrollArea, QWidget

from mimn_engine.evaluation.rank_diagram import RankDiagram, Text
from mimn_engine.evaluation.table import ResultTable
from mimn_engine.numerics.measures import FOLD_MEASURES
from mimn_gui.compare.table_view import MOST_COLOURED_ROWS
from mimn_gui.kit import theme
from mimn_gui.kit.labels import Label, Labels
from mimn_gui.kit.plot import fitted_text, line_height, plot_font
from mimn_gui.kit.widgets import Line, column, framed, label
from mimn_gui.tuning.plot import RedrawnPlot

_NAME_SHARE = 0.3  # of the width, at most, on each side
_LOOSEST = 1.5  # line spacing, where there is room


class RankPlot(RedrawnPlot):
    def __init__(self) -> None:
        super().__init__("Mean ranks")
        self.show_axes(False)
        self.diagram: RankDiagram | None = None
        self._colours: dict[int, str] = {}
        self.plotItem.vb.sigResized.connect(self._draw)

    def show_ranks(self, table: ResultTable, selected_row: int) -> None:
        """In the rows' colours, or among many rows with the selected one alone in colour."""
        colours, rows = theme.current(), table.comparison.row_names
        self.diagram = RankDiagram(table.ranking) if table.ranking else None
        for method, row in enumerate(map(rows.index, table.ranking.names if table.ranking else ())):
            if len(rows) <= MOST_COLOURED_ROWS:
                self._colours[method] = colours.colour(row)
            else:
                self._colours[method] = colours.accent if row == selected_row else colours.muted
        lines = self.diagram.top - self.diagram.bottom if self.diagram else 0
        self.setMinimumHeight(round(lines * line_height()))
        self._draw()

    def _draw(self) -> None:
        self.wipe()
        if (diagram := self.diagram) is None:
            return
        colours, box = theme.current(), self.plotItem.vb
        for line in diagram.scale:
            self.line(*line, colours.muted, 1)
        for method, line in diagram.leaders.items():
            self.line(*line, self._colours[method], 1.5)
        for line in diagram.bars:
            self.line(*line, colours.text, 3.5, z=1)
        room = _NAME_SHARE * box.width() / colours.scale
        names = [_label(name, fitted_text(name.text, room), colours.text) for name in diagram.names.values()]
        marks = [_label(mark, mark.text, colours.muted) for mark in diagram.scale_texts]
        self.add(Labels()).show_labels(names + marks)

        widest = max(QFontMetrics(plot_font()).horizontalAdvance(name.text) for name in names)
        share = min(_NAME_SHARE, widest / max(1, box.width())) + 0.02
        margin = (diagram.right - diagram.left) * share / (1 - 2 * share)
        bottom = min(diagram.bottom, diagram.top - box.height() / (_LOOSEST * line_height()))
        self.show_range((diagram.left - margin, diagram.right + margin), (bottom, diagram.top))


def _label(place: Text, text: str, colour: str) -> Label:
    return Label(text, place.x, place.y, colour, ((1 - place.side) / 2, 0.5))


class RankDetails(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.verdict, self.plot = Line(role="strong"), label(role="muted", wrap=True), RankPlot()
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroller.setWidget(self.plot)
        card = column(self.title, self.verdict, scroller, margin=8, spacing=2, grow=2)
        self.setLayout(column(framed(card, "card")))

    def show_ranks(self, table: ResultTable, selected_row: int) -> None:
        self.title.setText(f"{FOLD_MEASURES[table.measure].title}: mean ranks, of which 1 is the best")
        self.verdict.setText(
            "A bar joins methods that the tests cannot tell apart." if table.ranking else table.why_no_ranking
        )
        self.plot.show_ranks(table, selected_row)
