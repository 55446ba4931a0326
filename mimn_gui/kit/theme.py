"""Colours and sizes. `current()` is the theme in use, and `changes.changed` announces a new one."""

import re
from dataclasses import dataclass, replace

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from mimn_gui.kit.assets import asset

FONT_PIXELS = 12
# pyqtgraph's marker names. Their count shares no factor with the colours', so that pairs rarely repeat.
SYMBOLS = ("o", "t1", "s", "d", "t", "p", "star")


@dataclass(frozen=True)
class Theme:
    name: str
    window: str
    surface: str  # behind plots, tables and fields
    text: str
    muted: str  # secondary text and axes
    border: str
    accent: str
    error: str
    series: tuple[str, ...]  # negative and positive come first; the first ten are safe for colour-blind eyes
    ramp: tuple[str, ...]  # for numbers, from low to high; it grows lighter all the way
    scale: float = 1.0  # of text, lines and markers

    @property
    def negative(self) -> str:
        return self.series[0]

    @property
    def positive(self) -> str:
        return self.series[1]

    def colour(self, index: int) -> str:
        return self.series[index % len(self.series)]

    def tint(self, colour: str, strength: float) -> str:
        """`colour` faded into the surface: 0 is the surface and 1 the colour itself."""
        return _mixed(self.surface, colour, strength)

    def shades(self, count: int) -> tuple[str, ...]:
        """`count` evenly spaced colours along the theme's `ramp`."""
        return shades_of(self.ramp, count)


def shades_of(ramp: tuple[str, ...], count: int) -> tuple[str, ...]:
    """`count` evenly spaced colours along a ramp."""
    last = len(ramp) - 1
    places = (divmod(step * last / (count - 1), 1) for step in range(count))
    return tuple(_mixed(ramp[int(k)], ramp[min(int(k) + 1, last)], way) for k, way in places)


def _mixed(first: str, second: str, share: float) -> str:
    start, end = QColor(first), QColor(second)
    channels = zip(
        (start.red(), start.green(), start.blue()), (end.red(), end.green(), end.blue()), strict=True
    )
    return "#" + "".join(f"{round(a + share * (b - a)):02x}" for a, b in channels)


LIGHT = Theme(
    "light", "#f1f3f6", "#ffffff", "#1c2430", "#5d6877", "#d5dae2", "#2563c9", "#c0262d",
    tuple(
        "#1f77b8 #e8820c #009e73 #c4569b #6f56c9 #8c6d31 #2bb3d4 #b9a700 #a33a2a #66717f "
        "#7fbf3f #123a7a #f2a0c0 #0b6b63 #5e1a5e #e9b877".split()
    ),
    ("#26359c", "#7a3bb0", "#c4449a", "#f0703a", "#f2b705"),
)  # fmt: skip
DARK = Theme(
    "dark", "#14181e", "#1d232c", "#e4e9f0", "#98a3b3", "#343d4a", "#3b78e0", "#ff7a7a",
    tuple(
        "#56b4e9 #ffa62b #2fc79a #e58bc3 #a796f5 #c9a66b #8fe3f0 #f0e442 #e8705a #aab4c2 "
        "#9be04f #3f6fe0 #ffd0e0 #1a8a92 #b048c8 #b86a1a".split()
    ),
    ("#3f62d9", "#9560db", "#de68ae", "#ff9557", "#ffe45c"),
)  # fmt: skip
THEMES = {theme.name: theme for theme in (LIGHT, DARK)}


class _Changes(QObject):
    changed = Signal()


changes = _Changes()
_current = LIGHT


def current() -> Theme:
    return _current


def choose(name: str, scale: float = 1.0) -> None:
    """Set the theme without its style sheet, under which building the window would be slow."""
    global _current
    _current = replace(THEMES[name], scale=scale)


def apply(name: str, scale: float = 1.0) -> None:
    global _current
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    theme = replace(THEMES[name], scale=scale)
    if theme == _current and app.styleSheet():
        return
    _current = theme
    if not app.styleSheet():
        app.setStyle("Fusion")
    app.setPalette(_palette(theme))
    app.setStyleSheet(_style_sheet(theme))
    changes.changed.emit()


def _palette(theme: Theme) -> QPalette:
    palette = QPalette(QColor(theme.surface), QColor(theme.window))
    role = QPalette.ColorRole
    for colour, roles in (
        (theme.surface, (role.Base, role.Button, role.ToolTipBase)),
        (theme.tint(theme.text, 0.035), (role.AlternateBase,)),
        (theme.text, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.accent, (role.Highlight, role.Link)),
        ("#ffffff", (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.tint(theme.muted, 0.6)))
    return palette


def _style_sheet(theme: Theme) -> str:
    def scaled(size: re.Match[str]) -> str:
        return size[0] if size[1] == "1" else f"{round(int(size[1]) * theme.scale)}px"

    return re.sub(r"(\d+)px", scaled, asset("style.qss").read_text(encoding="utf-8")) % {
        **vars(theme),
        "assets": asset("").as_posix(),
        "font": round(FONT_PIXELS * theme.scale),
        "small": round((FONT_PIXELS - 1) * theme.scale),
        "large": round((FONT_PIXELS + 2) * theme.scale),
        "faint": theme.tint(theme.muted, 0.6),
        "hover": theme.tint(theme.accent, 0.1),
        "chosen": theme.tint(theme.accent, 0.22),
        "success": theme.series[2],
        "success_tint": theme.tint(theme.series[2], 0.25),
        "error_tint": theme.tint(theme.error, 0.12),
    }
