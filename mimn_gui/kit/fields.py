"""The editor for each kind of declared parameter."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QSlider, QWidget

from mimn_engine.errors import MimnError
from mimn_engine.parameters import VARIES, Choice, Integer, Parameter, Real
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.widgets import Chooser, describe, row, set_role

_NOTCHES = 100
_NUDGES = 20  # from one end of a slider to the other


@guarded
class Slider(QSlider):
    def __init__(self, name: str, help: str) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        describe(self, name, help)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_value(self, value: int) -> None:
        if not self.isSliderDown():
            self.blockSignals(True)
            self.setValue(value)
            self.blockSignals(False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling a panel must not change the settings that pass under the pointer


class NumberField(QWidget):
    """A box to type in and, where the parameter has a useful range, a slider."""

    def __init__(
        self, parameter: Real, changed: Callable[[Any], object], rejected: Callable[[str], object]
    ) -> None:
        super().__init__()
        self._parameter, self._changed, self._rejected = parameter, changed, rejected
        self._value: Any = parameter.default
        self._chosen: Any = None
        self.box = QLineEdit()
        allowed = parameter.expected + (", or Auto" if parameter.automatic else "")
        describe(self.box, parameter.label, f"{parameter.help}\nType {allowed}.")
        self.box.editingFinished.connect(self._typed)
        self._stops = slider_stops(parameter)
        self.slider = Slider(f"{parameter.label} slider", parameter.help) if self._stops else None
        if self.slider is None:
            self.setLayout(row(self.box))
            return
        self.slider.setRange(0, len(self._stops) - 1)
        self.slider.valueChanged.connect(lambda notch: changed(self._stops[notch]))
        self.slider.sliderReleased.connect(self._place_handle, Qt.ConnectionType.QueuedConnection)
        layout = row(spacing=4)
        for part, share in (
            ((self.slider, 4), (self.box, 5)) if parameter.automatic else ((self.slider, 5), (self.box, 3))
        ):
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            layout.addWidget(part, share)
        self.setLayout(layout)

    def show_value(self, value: Any, chosen: Any = None) -> None:
        """`chosen` is what an automatic value has come to, if that is known."""
        text = f"{value:.10g}" if value is not None else f"Auto {_rounded(chosen)}".strip()
        if text != self.box.text() and (value != self._value or not self.box.isModified()):
            self.box.setText(text)
            self.box.setCursorPosition(0)
        set_role(self.box, "automatic" * (value is None))
        self._value, self._chosen = value, chosen
        self._place_handle()

    def nudge(self, by: int) -> None:
        """One step up or down, as from a key."""
        parameter = self._parameter
        if self.slider is not None:
            self.slider.setValue(self.slider.value() + by * max(1, round(len(self._stops) / _NUDGES)))
        elif isinstance(parameter, Integer) and self._value is not None:
            with suppress(MimnError):  # it is at the end of its range
                self._changed(parameter.parse(str(self._value + by)))

    def _place_handle(self) -> None:
        value = self._chosen if self._value is None and self._chosen != VARIES else self._value
        if self.slider is not None:
            gaps = [math.inf if stop is None or value is None else abs(stop - value) for stop in self._stops]
            self.slider.show_value(gaps.index(min(gaps)))

    def _typed(self) -> None:
        if not self.box.isModified():
            return
        self.box.setModified(False)
        text = self.box.text().strip()
        if self._parameter.automatic and text.lower().startswith("auto "):  # its number has been edited
            text = "" if text[5:] == _rounded(self._chosen) else text[5:]
        try:
            value = self._parameter.parse(text or "auto")
        except MimnError:
            self.show_value(self._value, self._chosen)
            point = " Write it without commas, as in 0.5 or 1000." if "," in text else ""
            self._rejected(
                f"{self._parameter.label} must be {self._parameter.expected}; got “{text}”.{point}"
            )
        else:
            self.show_value(value, self._chosen)
            self._changed(value)


def _rounded(chosen: Any) -> str:
    if chosen is None or chosen == VARIES:
        return chosen or ""
    return f"{chosen:.0f}" if chosen >= 10 else f"{chosen:.2g}" if chosen >= 0.01 else f"{chosen:.1g}"


class ChoiceField(Chooser):
    def __init__(self, parameter: Choice, changed: Callable[[Any], object]) -> None:
        super().__init__(parameter.label, parameter.help, parameter.titles, changed)
        self._parameter = parameter
        self.shrinkable()

    def show_value(self, value: str, chosen: Any = None) -> None:
        super().show_value(value)
        if (place := self.findData("auto")) >= 0:
            titles = self._parameter.titles
            known = value == "auto" and chosen is not None
            title = f"Auto: {self._parameter.in_words(chosen) if chosen in titles else chosen}"
            self.setItemText(place, title if known else titles["auto"])

    def nudge(self, by: int) -> None:
        self.setCurrentIndex(max(0, min(self.currentIndex() + by, self.count() - 1)))


def slider_stops(parameter: Real) -> list[Any]:
    """The round values that the slider's notches stand for."""
    if parameter.slider is None:
        return []
    low, high = parameter.slider
    shares = [notch / _NOTCHES for notch in range(_NOTCHES + 1)]
    if parameter.log:
        values = [float(f"{low * (high / low) ** share:.2g}") for share in shares]
    else:
        digits = 2 - math.floor(math.log10(high - low) + 0.5)
        values = [round(low + (high - low) * share, digits) for share in shares]
    stops = sorted({round(value) if isinstance(parameter, Integer) else value for value in values})
    return [None, *stops] if parameter.automatic else stops


Field = ChoiceField | NumberField


def field_for(
    parameter: Parameter, changed: Callable[[Any], object], rejected: Callable[[str], object]
) -> Field:
    if isinstance(parameter, Choice):
        return ChoiceField(parameter, changed)
    assert isinstance(parameter, Real)
    return NumberField(parameter, changed, rejected)
