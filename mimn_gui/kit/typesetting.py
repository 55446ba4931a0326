"""TeX formulas as outlines, through matplotlib's mathtext, and so as pictures for Qt and as SVG.

A formula's first use takes milliseconds and may import matplotlib, so a widget asks a `Typesetter` first.
"""

import html
import math
import re
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PySide6.QtCore import QBuffer, QEvent, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPainterPath, QTransform
from PySide6.QtWidgets import QLabel

from mimn_engine.progress import report
from mimn_gui.kit import theme
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.runner import Runner

# As in Pandoc, there is no space just inside the signs and no digit after them, so "$5 or $6" is text.
FORMULA = re.compile(r"(?<!\\)\$(?!\s)([^$\n]+)(?<![\s\\])\$(?!\d)")
# mathtext reads one line, and puts space round a sign only if it is spelled out.
_SPELLED = str.maketrans(
    {"\n": " ", "≥": r"\geq ", "≤": r"\leq ", "∈": r"\in ", "≈": r"\approx ", "×": r"\times ", "−": "-"}
)
_LONGEST = 1000  # characters
_SIZE = 1.2  # times the text around it, since its letters are small for their size
_MARGIN = 0.06  # this and all other lengths are in ems of the text around it
_MOST_LIFT = 0.08  # of a formula above the baseline, so that its subscripts stay within the line
_QT_MIDDLE = 0.13  # where Qt puts the middle of an image, above the baseline


@dataclass(frozen=True)
class _Outline:
    path: QPainterPath  # from the left end of the baseline, with y downwards
    width: float
    ascent: float
    descent: float


_outlines: dict[str, _Outline | None] = {}  # None for a formula that does not parse
_one_at_a_time = threading.Lock()  # all threads share mathtext's parser


def _outline(tex: str) -> _Outline | None:
    if tex not in _outlines:
        with _one_at_a_time:
            _outlines[tex] = _traced(tex) if tex.strip() and len(tex) <= _LONGEST else None
    return _outlines[tex]


def _traced(tex: str) -> _Outline | None:
    from matplotlib.font_manager import FontProperties
    from matplotlib.path import Path
    from matplotlib.textpath import TextPath

    font = FontProperties(family="STIXGeneral", math_fontfamily="stix")
    try:
        traced = TextPath((0, 0), f"${tex.translate(_SPELLED)}$", size=_SIZE, prop=font, usetex=False)
    except Exception:  # mostly ValueError, but deep nesting and odd arguments raise others
        return None
    path = QPainterPath()
    path.setFillRule(Qt.FillRule.WindingFill)
    draw: dict[int, Callable[..., None]] = {2: path.lineTo, 4: path.quadTo, 6: path.cubicTo}
    for points, code in traced.iter_segments(simplify=False):
        if code != Path.CLOSEPOLY:
            (path.moveTo if code == Path.MOVETO else draw[len(points)])(*points)
    path = QTransform.fromScale(1, -1).map(path)
    box = path.boundingRect().adjusted(-_MARGIN, -_MARGIN, _MARGIN, _MARGIN)
    return _Outline(path.translated(-box.left(), 0), box.width(), -box.top(), box.bottom())


def _text_descent() -> float:
    font = QFont()
    font.setPixelSize(100)
    return QFontMetricsF(font).descent() / 100


def need_centring(formulas: Iterable[str]) -> bool:
    """Whether any reaches too far down to stand on the bottom of a line, as the others do best.

    Qt then centres it and parts the lines, so all the formulas of that text must be centred.
    """
    deepest = max((outline.descent for outline in map(_outline, formulas) if outline), default=0)
    return deepest - _MARGIN > _text_descent() + _MOST_LIFT


def picture(tex: str, pixels: float, colour: str, ratio: float, centred: bool = False) -> QImage | None:
    """To go with text `pixels` high, on a screen of this device pixel ratio. None if it does not parse."""
    if (outline := _outline(tex)) is None:
        return None
    if not (centred or need_centring([tex])):
        baseline = math.ceil(pixels * outline.ascent)
        height = baseline + round(pixels * _text_descent())
    else:
        height = math.ceil(2 * pixels * max(outline.ascent - _QT_MIDDLE, outline.descent + _QT_MIDDLE))
        baseline = round(height / 2 + pixels * _QT_MIDDLE)
    baseline = min(baseline, math.floor(height - pixels * (outline.descent - _MARGIN)))
    width = math.ceil(pixels * outline.width)
    image = QImage(round(width * ratio), round(height * ratio), QImage.Format.Format_ARGB32_Premultiplied)
    if image.isNull():
        return None
    image.setDevicePixelRatio(ratio)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(0, round(baseline * ratio) / ratio)
        painter.scale(pixels, pixels)
        painter.fillPath(outline.path, QColor(colour))
    return image


def qt_html(tex: str, pixels: float, colour: str, ratio: float, centred: bool = False) -> str:
    """`picture` as a tag for Qt's rich text, on the baseline of the words around it."""
    if (image := picture(tex, pixels, colour, ratio, centred)) is None:
        return html.escape(tex)
    place = "middle" if centred or need_centring([tex]) else "bottom"
    buffer, size = QBuffer(), image.deviceIndependentSize().toSize()
    image.save(buffer, "PNG")  # type: ignore[call-overload]  # the stubs want bytes, which PySide refuses
    return (
        f'<img src="data:image/png;base64,{buffer.data().toBase64().toStdString()}" alt="{html.escape(tex)}" '
        f'width="{size.width()}" height="{size.height()}" style="vertical-align: {place}">'
    )


def svg(tex: str) -> str:
    """An element for a web page, which takes the size, colour and baseline of the words around it."""
    if (outline := _outline(tex)) is None:
        return html.escape(tex)
    elements = map(outline.path.elementAt, range(outline.path.elementCount()))
    steps = "".join(f"{'MLC '[each.type.value]}{each.x:.3f} {each.y:.3f}" for each in elements)
    width, height = f"{outline.width:.3f}", f"{outline.ascent + outline.descent:.3f}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{html.escape(tex)}" '
        f'width="{width}em" height="{height}em" viewBox="0 {-outline.ascent:.3f} {width} {height}" '
        f'style="vertical-align: {-outline.descent:.3f}em"><path fill="currentColor" d="{steps}"/></svg>'
    )


def can_set(tex: str) -> bool:
    """False for a formula that is shown as its source."""
    return _outline(tex) is not None


class Typesetter(Runner):
    def prepare(self, formulas: Iterable[str], then: Callable[[], object]) -> None:
        """Calls `then` when these can be drawn without a pause, which is at once if they have been before."""

        def trace() -> None:
            for tex in new:
                report()
                _outline(tex)

        if new := [tex for tex in formulas if tex not in _outlines]:
            self.start(trace, lambda _: then())
        else:
            self.cancel()
            then()


@guarded
class MathLabel(QLabel):
    """Rich text whose `$…$` are typeset, in the theme's colour and size."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.source, self.typesetter = "", Typesetter(self)
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        theme.changes.changed.connect(self._prepare)

    def show_rows(self, rows: Iterable[tuple[str, str]]) -> None:
        """Each a title and a line, both plain text but for their formulas."""
        cells = (
            f"<tr><td valign='middle'><nobr><b>{html.escape(title)}</b></nobr></td>"
            f"<td valign='middle'>{html.escape(line)}</td></tr>"
            for title, line in rows
        )
        self.show_html(f"<table cellpadding='3'>{''.join(cells)}</table>")

    def show_html(self, source: str) -> None:
        if source != self.source:
            self.source = source
            self._prepare()

    def _prepare(self) -> None:
        self.typesetter.prepare(map(html.unescape, FORMULA.findall(self.source)), self._draw)

    def _draw(self) -> None:
        colours = theme.current()
        self.ensurePolished()
        centred = need_centring(map(html.unescape, FORMULA.findall(self.source)))
        style = self.fontInfo().pixelSize(), colours.text, self.devicePixelRatioF(), centred
        self.setText(FORMULA.sub(lambda found: qt_html(html.unescape(found[1]), *style), self.source))

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.DevicePixelRatioChange, QEvent.Type.FontChange):
            self._prepare()
        return super().event(event)
