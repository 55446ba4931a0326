"""Small widgets in the app's style. Qt takes labels and tooltips for HTML; these keep users' text as text."""

import html
from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QComboBox,
    QFrame,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from mimn_gui.kit.guard import guarded

W = TypeVar("W", bound=QWidget)

STRETCH = None  # in `row` and `column`: empty space that takes what is left


def tooltip(text: str) -> str:
    """Plain text as a tooltip that wraps."""
    return "<p>" + html.escape(text).replace("\n", "<br>") + "</p>" if text else ""


def named(widget: W, name: str) -> W:
    """The widget, with its name for screen readers."""
    widget.setAccessibleName(name)
    return widget


def describe(widget: QWidget, name: str, help: str = "") -> None:
    """Give a widget its accessible name and its tooltip."""
    widget.setAccessibleName(name)
    widget.setAccessibleDescription(help)
    widget.setToolTip(tooltip(help or name))


def set_role(widget: QWidget, role: str) -> None:
    """For a widget that is on show already."""
    if (widget.property("role") or "") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        QApplication.sendEvent(
            widget, QEvent(QEvent.Type.StyleChange)
        )  # which has a frame measure its border


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """`role` is "muted", "section", "strong", "caption" or "error"."""
    made = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setText(text)
    made.setProperty("role", role)
    if wrap:  # a long word such as a path must not widen the window
        policy = made.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        made.setSizePolicy(policy)
    return made


@guarded
class Line(QLabel):
    """One line of plain text that ends in … where it does not fit, and never moves its neighbours."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self._text = ""
        self.setText(text)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def text(self) -> str:
        return self._text

    def setText(self, text: str) -> None:
        """QLabel's own would lay out the whole window again, at every frame."""
        if text != self._text:
            self._text = text
            self.setAccessibleName(text)
            self.setToolTip(tooltip(text))
            self.update()

    def clear(self) -> None:
        self.setText("")

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), shown)


def button(text: str, help: str, clicked: Callable[[], object], role: str = "") -> QPushButton:
    """`role` is "primary" for the one main action."""
    made = QPushButton(text, autoDefault=False)
    made.setProperty("role", role)
    describe(made, text.replace("&", "").rstrip("…"), help)
    made.clicked.connect(lambda: clicked())
    return made


def tool_button(text: str, name: str, clicked: Callable[[], object], role: str = "") -> QToolButton:
    """A small button. `role` is "flat" for one without a frame."""
    made = QToolButton()
    made.setText(text)
    made.setProperty("role", role)
    describe(made, name)
    made.clicked.connect(lambda: clicked())
    return made


@guarded
class Chooser(QComboBox):
    """A combo box of named values. `on_chosen` hears the user's choices only, not `show_value`."""

    about_to_open = Signal()

    def __init__(
        self, name: str, help: str, titles: Mapping[str, str], on_chosen: Callable[[str], object]
    ) -> None:
        super().__init__(maxVisibleItems=30)
        describe(self, name, help)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._titles: dict[str, str] = {}
        self.offer(titles)
        self.currentIndexChanged.connect(lambda: on_chosen(self.currentData()))

    def shrinkable(self, characters: int = 6) -> "Chooser":
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(characters)
        return self

    def offer(self, titles: Mapping[str, str], separators_before: Collection[str] = ()) -> None:
        if titles != self._titles:
            self._titles = dict(titles)
            self.blockSignals(True)
            self.clear()
            for value, title in titles.items():
                if value in separators_before:
                    self.insertSeparator(self.count())
                self.addItem(title, value)
            self.blockSignals(False)

    def show_value(self, value: str) -> None:
        self.blockSignals(True)
        self.setCurrentIndex(self.findData(value))
        self.blockSignals(False)

    def showPopup(self) -> None:
        self.about_to_open.emit()
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 16)
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling a panel must not change the settings that pass under the pointer


class Progress(QProgressBar):
    def __init__(self) -> None:
        super().__init__(textVisible=False)
        named(self, "Progress")

    def show_share(self, share: float | None) -> None:
        """None if it is unknown. `setValue` alone would repaint the whole window at once."""
        self.setUpdatesEnabled(False)
        self.setRange(0, 0 if share is None else 1000)
        self.setValue(round(1000 * (share or 0)))
        self.setUpdatesEnabled(True)


def row(
    *parts: QWidget | QLayout | None, margin: int = 0, spacing: int = 6, grow: int | None = None
) -> QBoxLayout:
    """`grow` is the index of the part that takes the spare room."""
    layout = QBoxLayout(QBoxLayout.Direction.LeftToRight)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for index, part in enumerate(parts):
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, int(index == grow))
        else:
            layout.addWidget(part, int(index == grow))
    return layout


def column(
    *parts: QWidget | QLayout | None, margin: int = 0, spacing: int = 6, grow: int | None = None
) -> QBoxLayout:
    layout = row(*parts, margin=margin, spacing=spacing, grow=grow)
    layout.setDirection(QBoxLayout.Direction.TopToBottom)
    return layout


def framed(layout: QLayout, role: str = "") -> QFrame:
    """A widget around a layout. `role` is "card" for a raised surface."""
    frame = QFrame()
    frame.setProperty("role", role)
    frame.setLayout(layout)
    return frame


class Banner(QFrame):
    """An inline message, with at most one remedy to click. Hidden while it has nothing to say."""

    def __init__(self) -> None:
        super().__init__()
        self._text = label(wrap=True)
        self._text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._remedy: Callable[[], object] | None = None
        self.remedy_button = button("Remedy", "Do what the message suggests", self._use_remedy)
        close = tool_button("✕", "Dismiss the message", self.clear, "flat")
        self.setLayout(row(self._text, self.remedy_button, close, margin=6, grow=0))
        self.hide()

    @property
    def shows_error(self) -> bool:
        return bool(self.property("role") == "problem")

    def text(self) -> str:
        return self._text.text()

    def show_error(self, text: str, remedy: tuple[str, Callable[[], object]] | None = None) -> None:
        self.show_info(text, remedy, "problem")

    def show_info(
        self, text: str, remedy: tuple[str, Callable[[], object]] | None = None, role: str = "info"
    ) -> None:
        self._text.setText(text if len(text) <= 700 else text[:700] + "…")
        self.setAccessibleName(text)
        title, self._remedy = remedy or ("", None)
        self.remedy_button.setText(title)
        self.remedy_button.setVisible(remedy is not None)
        set_role(self, role)
        self.show()

    def clear(self) -> None:
        self._text.clear()
        self._remedy = None
        self.hide()

    def _use_remedy(self) -> None:
        remedy = self._remedy
        self.clear()
        if remedy:
            remedy()
