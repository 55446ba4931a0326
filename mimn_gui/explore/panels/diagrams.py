"""The model itself, beside the main view: its network, its loss landscape or its formulas."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QTabBar, QWidget

from mimn_engine.data.summary import counted
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.look import DIAGRAMS
from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.state.terrain import why_no_landscape
from mimn_gui.explore.views.landscape import LandscapePlot
from mimn_gui.explore.views.network import NetworkPlot
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.plot import OnDemand
from mimn_gui.kit.typesetting import MathLabel
from mimn_gui.kit.widgets import STRETCH, Line, column, label, named, row, set_role, tool_button

_FORMULAS = {"network": ("Potential", "Attention", "Bag score"), "landscape": ("Loss",)}  # by their titles
_PARAGRAPH = "<p style='margin: 0 0 8px 0'><b>{}</b><br>{}</p>"
_FLIP_HINT = "Click a label to flip it, or the other box."
_LEAST_LINES = 26  # of height, below which a diagram needs its formulas' room


@guarded
class Diagrams(QFrame):
    def __init__(self, explorer: Explorer, model: ModelState) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._explorer, self._model, look = explorer, model, explorer.look
        self.tabs = named(QTabBar(drawBase=False, expanding=False), "Diagrams")
        for title in DIAGRAMS.values():
            self.tabs.addTab(title)
        self.tabs.currentChanged.connect(lambda index: look.change(details=list(DIAGRAMS)[index]))
        self.back = tool_button(
            "✕", "Back to the curves and details", lambda: look.change(details="bag"), "flat"
        )
        self.network = OnDemand(self._new_network, legend=False)
        self.landscape = OnDemand(lambda: LandscapePlot(model))
        self.title, self.sentence, self.formulas = Line(role="strong"), label(wrap=True), MathLabel()
        self.message = label(role="muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.reset = tool_button(
            "Undo flips", "Go back to the best labelling", lambda: self.network.plot.reset()
        )
        self.pin = tool_button("Pin", "Pin this run's path (P)", explorer.pins.pin_current)
        self.unpin = tool_button("Clear", "Remove the pinned runs", explorer.pins.clear)
        self.all_formulas, self._sheet = MathLabel(), named(QScrollArea(widgetResizable=True), "Formulas")
        self._sheet.setWidget(self.all_formulas)
        self.formulas.setSizePolicy(self.sentence.sizePolicy())
        pages = column(self.network, self.landscape, self._sheet, self.message)
        header = row(self.tabs, STRETCH, self.back, spacing=4)
        titles = row(self.title, self.unpin, self.pin, spacing=4, grow=0)
        layout = column(
            header, titles, pages, row(self.sentence, self.reset, grow=0), self.formulas, spacing=3, grow=2
        )
        layout.setContentsMargins(8, 2, 8, 6)
        self.setLayout(layout)
        signals = model.details_changed, explorer.terrain.changed, explorer.pins.changed, look.hover_changed
        self._follower = Follower(self, self.draw, *signals, explorer.controls_changed)

    def _new_network(self) -> NetworkPlot:
        plot = NetworkPlot(self._model)
        plot.changed.connect(self._follower.invalidate)
        return plot

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._follower.invalidate()

    def draw(self) -> None:
        shown = self._model.shown
        if (name := shown.look.details) not in DIAGRAMS:
            return
        self.tabs.blockSignals(True)
        self.tabs.setCurrentIndex(list(DIAGRAMS).index(name))
        self.tabs.blockSignals(False)
        lines = _formula_lines(shown)
        page: QWidget
        if name == "network":
            page, message = self.network, self._draw_network(shown)
        elif name == "landscape":
            page, message = self.landscape, self._draw_landscape(shown)
        else:
            page, message = self._sheet, ""
            method = shown.model.abilities
            set_role(self.all_formulas, "caption" * bool(self._explorer.spotlight))
            rows = [(method.title, method.describe(shown.model.settings)), *lines]
            self.all_formulas.show_html("".join(_PARAGRAPH.format(*map(escape, each)) for each in rows))
        self.message.setText(message)
        pictured, line_height = not message and page is not self._sheet, self.fontMetrics().lineSpacing()
        self.formulas.show_html(
            "<br>".join(escape(line) for title, line in lines if title in _FORMULAS.get(name, ()))
        )
        self.sentence.setMinimumHeight(2 * line_height + 2)  # the nodes must not move under the pointer
        wanted: dict[QWidget, bool] = {
            each: each is page and not message for each in (self.network, self.landscape, self._sheet)
        }
        has_chrome, is_network = not self._explorer.spotlight, page is self.network
        wanted |= {
            self.tabs: has_chrome,
            self.back: has_chrome,
            self.message: bool(message),
            self.title: pictured,
            self.pin: pictured and page is self.landscape and has_chrome,
            self.unpin: page is self.landscape and bool(self._explorer.pins.pins) and has_chrome,
            self.sentence: pictured and (has_chrome or is_network),
            self.reset: pictured and is_network and bool(self.network.plot.forced),
            self.formulas: pictured and has_chrome and self.height() >= _LEAST_LINES * line_height,
        }
        for widget in sorted(wanted, key=wanted.__getitem__):
            widget.setVisible(wanted[widget])

    def _draw_network(self, shown: Shown) -> str:
        """Draw the selected bag's network, or return why there is none."""
        if shown.target.is_numbers or shown.target.is_label_sets:
            return f"The network is drawn for bags of one class each, and these have {shown.target.kind}."
        if not shown.has_network:
            return f"{shown.model.abilities.title} has no network to draw."
        if shown.frame is None:
            return "Training…" if shown.run else "Train a model to see how it judges the selected bag."
        if shown.frame.explanation is None and shown.frame.prediction.attention is None:
            return " "  # the frame is a moment behind the look
        plot = self.network.plot
        plot.draw()
        assert plot.content is not None
        self.title.setText(plot.qualifier)
        hint = _FLIP_HINT * (plot.content.can_flip and not plot.forced and not self._explorer.spotlight)
        self.sentence.setText(f"{plot.content.sentence}{hint}".strip())
        return ""

    def _draw_landscape(self, shown: Shown) -> str:
        terrain, pins = self._explorer.terrain, self._explorer.pins.pins
        if (why := why_no_landscape(shown)) or (survey := terrain.survey(shown)) is None:
            return why or terrain.status or "Mapping the loss…"
        assert shown.frame is not None
        self.landscape.plot.draw(survey, pins)
        step, by_hand = survey.run.steps[shown.frame.request.index].snapshot, shown.frame.line_loss
        assert step is not None
        title = (
            f"Your weights: loss {sum(by_hand):,.2f}"
            if by_hand
            else f"Step {shown.frame.request.index}: loss {step.loss:,.2f}"
        )
        elsewhere = 0 if terrain.behind else sum(pin not in survey.pinned for pin in pins)
        self.title.setText(
            title + f" ({counted(elsewhere, 'pinned run')} not in this plane)" * bool(elsewhere)
        )
        self.sentence.setText(
            "This run's loss at the best intercept and last count weights. Click to try a point."
        )
        return ""


def _formula_lines(shown: Shown) -> list[tuple[str, str]]:
    """A trained model knows what its automatic settings came to."""
    model = shown.frame.model if shown.frame else None
    lines = model.formula_lines() if model else shown.model.abilities.formula(shown.model.settings)
    classes = ("Classes", "Each has its own decision against the rest, and the highest wins")
    return lines + [classes] * (shown.target.is_many_classes and bool(lines))
