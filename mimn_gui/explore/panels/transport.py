"""The bar along the bottom: train, play, step and scrub, with the scores of the step on show."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap, QPolygonF
from PySide6.QtWidgets import QWidget

from mimn_gui.explore.panels.score_lines import WIDEST_PAINTING, WIDEST_SCORES, bag_scores, instance_scores
from mimn_gui.explore.state.explorer import Explorer
from mimn_gui.explore.state.playback import SPEEDS
from mimn_gui.kit import theme
from mimn_gui.kit.fields import Slider
from mimn_gui.kit.follow import Follower
from mimn_gui.kit.widgets import Chooser, Line, button, column, framed, label, row, tool_button

# Each icon is polygons on a 12 × 12 grid. Fonts differ too much in these signs to rely on them.
_BAR = [(0, 1), (2.5, 1), (2.5, 11), (0, 11)]
_SHAPES: dict[str, list[list[tuple[float, float]]]] = {
    "play": [[(2, 0.5), (11.5, 6), (2, 11.5)]],
    "pause": [[(x + left, y) for x, y in _BAR] for left in (2, 7.5)],
    "stop": [[(1.5, 1.5), (10.5, 1.5), (10.5, 10.5), (1.5, 10.5)]],
    "back": [[(x + 1, y) for x, y in _BAR], [(11, 1), (3.5, 6), (11, 11)]],
    "forward": [[(x + 8.5, y) for x, y in _BAR], [(1, 1), (8.5, 6), (1, 11)]],
}


def _icon(name: str, colour: str) -> QIcon:
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setWindow(QRectF(0, 0, 12, 12).toRect())
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        for shape in _SHAPES[name]:
            painter.drawPolygon(QPolygonF([QPointF(*corner) for corner in shape]))
    return QIcon(pixmap)


class Transport(QWidget):
    def __init__(self, explorer: Explorer) -> None:
        super().__init__()
        self._explorer, self._playback, panes = explorer, explorer.playback, explorer.panes
        self.play = button(
            "Train", "Train the model, or pause and resume the playback (T)", panes.play_or_pause, "primary"
        )
        self.stop = tool_button("", "Stop (Esc)", explorer.stop)
        self.reset = button("Reset", "Forget the trained model (Ctrl+R)", explorer.reset)
        self.back = tool_button("", "One step back (,)", lambda: panes.step(-1))
        self.forward = tool_button("", "One step forward (.)", lambda: panes.step(1))
        self.scrubber = Slider("Step", "Drag to any step of the run.")
        self.scrubber.valueChanged.connect(self._playback.seek)
        self.position = label(role="muted")
        self.scores, self.more_scores = Line(role="strong"), Line(role="muted")
        self.painting, self.more_painting = Line(role="strong"), Line(role="muted")
        for line in (self.scores, self.more_scores, self.painting, self.more_painting):
            line.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._painting_box = framed(column(self.painting, self.more_painting, spacing=0))
        self._scores_box = framed(column(self.scores, self.more_scores, spacing=0))
        self.cross_validate = button(
            "Cross-validate",
            "Train these settings on each of up to ten folds, and paint every bag from the one that did not "
            "see it. Groups stay together. (X)",
            lambda: explorer.model.cross_validate(not explorer.look.current.cross_validated),
        )
        self.cross_validate.setCheckable(True)
        self.speed = Chooser(
            "Playback speed",
            "How fast the steps are shown. Training itself runs flat out.",
            SPEEDS,
            self._playback.set_speed,
        )
        layout = row(
            self.play,
            self.stop,
            self.reset,
            self.back,
            self.forward,
            self.scrubber,
            self.position,
            self.speed,
            self._painting_box,
            self._scores_box,
            self.cross_validate,
        )
        layout.setStretch(5, 1)
        for figures in (8, 9):
            layout.setStretch(figures, 100)  # up to their width
        layout.insertStretch(8, 0)
        self.setLayout(layout)
        self._play_icon = ""
        self._styled: theme.Theme | None = None
        Follower(
            self,
            self.draw,
            panes.shown_changed,
            panes.busy_changed,
            self._playback.changed,
            explorer.controls_changed,
        )
        # These measures sort all the instances, which is too dear for every frame of a large playback.
        Follower(self, self._draw_instance_scores, panes.details_changed)

    def _draw_instance_scores(self) -> None:
        texts = instance_scores(self._explorer.panes.chosen.shown)
        for line, text in zip((self.painting, self.more_painting), texts, strict=True):
            line.setText(text)

    def draw(self) -> None:
        panes, playback = self._explorer.panes, self._playback
        model, runs = panes.chosen, [each.shown.run for each in panes.models]
        if self._styled != theme.current():
            self._restyle()
        length = playback.length if any(runs) else 0
        trains = not all(runs) or any(not each.is_refitting for each in panes.untrained)
        self.play.setText(
            "Train" if trains else "Pause" if playback.playing else "Replay" if playback.at_end else "Play"
        )
        if (icon := "pause" if playback.playing and not trains else "play") != self._play_icon:
            self._play_icon = icon
            self.play.setIcon(_icon(icon, "#ffffff"))
        self.stop.setEnabled(any(each.busy for each in panes.models) or playback.playing)
        self.reset.setEnabled(any(each.run for each in panes.models))
        self.back.setEnabled(length > 1)
        self.forward.setEnabled(length != 1)
        self.scrubber.setEnabled(length > 1)
        self.scrubber.blockSignals(True)
        self.scrubber.setMaximum(max(0, length - 1))
        self.scrubber.blockSignals(False)
        self.scrubber.show_value(playback.index)
        self.position.setText(f"{playback.index}/{length - 1}" if length > 1 else "")
        self.speed.show_value(playback.speed)
        for line, text in zip((self.scores, self.more_scores), bag_scores(model.shown), strict=True):
            line.setText(
                f"{panes.letter(model)} · {text}" if text and panes.several and line is self.scores else text
            )
        self._fit_scores(model.shown.data.leading_measure, bool(model.data.training_marks))
        wanted = model.look.current.cross_validated
        self.cross_validate.setChecked(wanted)
        can_refit = any(run and run.can_refit for run in runs)
        self._show_parts(can_refit and (wanted or self._explorer.controls is None))

    def _show_parts(self, offers_cross_validation: bool) -> None:
        """On the stage there is a playback only if the scene is about it, and Train only if it is needed."""
        panes, spotlight = self._explorer.panes, self._explorer.spotlight
        plays = not spotlight or spotlight.has_playback
        is_stale = any(each.shown.stale and not (each.busy or each.is_refitting) for each in panes.models)
        in_headings = spotlight and panes.several
        has_scores = not (in_headings or self._explorer.has_sealed_bags)
        wanted: dict[QWidget, bool] = {
            self.play: plays or is_stale,
            self._painting_box: has_scores and panes.shown.truth is not None and not (spotlight and plays),
            self._scores_box: has_scores,
            self.cross_validate: offers_cross_validation and not spotlight,
        }
        wanted |= dict.fromkeys((self.scrubber, self.position), plays)
        wanted |= dict.fromkeys((self.stop, self.reset, self.back, self.forward, self.speed), not spotlight)
        for part in sorted(wanted, key=wanted.__getitem__):  # those that go make room first
            part.setVisible(wanted[part])

    def _fit_scores(self, leading_measure: str, has_marks: bool) -> None:
        """To the widest text that they may get, so that the scrubber holds still during a playback."""
        widest = "000 marks" * has_marks + WIDEST_SCORES[leading_measure]
        width = self.more_scores.fontMetrics().horizontalAdvance(widest)
        self._scores_box.setMaximumWidth(width)

    def _restyle(self) -> None:
        self._styled = colours = theme.current()
        size = QSize(1, 1) * round(12 * colours.scale)
        for widget, name in ((self.stop, "stop"), (self.back, "back"), (self.forward, "forward")):
            widget.setIcon(_icon(name, colours.text))
            widget.setIconSize(size)
            widget.setFixedSize(QSize(1, 1) * self.reset.sizeHint().height())
        self.play.setIconSize(size)
        self.play.setFixedWidth(round(100 * colours.scale))
        self.more_scores.ensurePolished()
        self._painting_box.setMaximumWidth(self.more_scores.fontMetrics().horizontalAdvance(WIDEST_PAINTING))
        self.scrubber.setMinimumWidth(round(50 * colours.scale))
        self.position.setFixedSize(round(66 * colours.scale), self.reset.sizeHint().height())
