"""A caption, typeset. It is as tall as its text, up to a share of the window, and then it scrolls."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QTextEdit

from mimn_gui.kit import theme
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.typesetting import Typesetter, need_centring, qt_html
from mimn_gui.kit.widgets import named
from mimn_gui.lessons.captions import caption_html, formulas_in, with_stops_inside

_SIZES = range(theme.FONT_PIXELS + 4, theme.FONT_PIXELS - 2, -1)  # of a caption that fills its room
_STYLE = """
p, ul, ol, pre, blockquote, table, h1, h2, h3, h4, h5, h6 { margin-top: 2px; margin-bottom: 2px }
h1, h2, h3, h4, h5, h6 { font-size: medium }
th, td { padding-right: 12px }
"""


@guarded
class CaptionView(QTextEdit):
    def __init__(self) -> None:
        super().__init__(readOnly=True)
        named(self, "Caption").setProperty("role", "caption")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._caption, self._typesetter = "", Typesetter(self)
        self._share = 1.0
        self.document().setDocumentMargin(0)
        self.document().setDefaultStyleSheet(_STYLE)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        theme.changes.changed.connect(self._prepare)

    def text(self) -> str:
        """The caption as it was written."""
        return self._caption

    def show_caption(self, caption: str, share: float) -> None:
        self._share = share
        self._fit()
        if caption != self._caption:
            self._caption = caption
            self._prepare()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DevicePixelRatioChange:
            self._prepare()
        return super().event(event)

    def _prepare(self) -> None:
        self._typesetter.prepare(self._formulas(), self._draw)

    def _formulas(self) -> list[str]:
        return formulas_in(with_stops_inside(self._caption)) if self._caption else []

    def _draw(self) -> None:
        self._set_text(theme.FONT_PIXELS + 2)

    def _set_text(self, size: int) -> None:
        colours = theme.current()
        pixels, font = round(size * colours.scale), self.font()
        font.setPixelSize(pixels)
        self.document().setDefaultFont(font)
        style = pixels, colours.text, self.devicePixelRatioF(), need_centring(self._formulas())
        caption = with_stops_inside(self._caption)
        self.setHtml(caption and caption_html(caption, lambda tex: qt_html(tex, *style)))

    def _fit(self) -> None:
        self.setFixedHeight(
            round(min(self.document().size().height() + 1, self._share * self.window().height()))
        )


@guarded
class FillingCaption(CaptionView):
    """A caption that takes the room that it is given. A long text shrinks a little before it scrolls."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().height() != event.oldSize().height():
            self._prepare()

    def _draw(self) -> None:
        for size in _SIZES:
            self._set_text(size)
            if self.document().size().height() <= self.height():
                break

    def _fit(self) -> None:
        pass
