"""The selected bag's network as a diagram: from its instances on the left to its label on the right."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFontMetrics, QMouseEvent, QPainterPath

from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.views.network_content import Content, Node, Total, content_of, signed, verdict
from mimn_gui.kit import theme
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.labels import Label, Labels
from mimn_gui.kit.plot import Plot, line_height, pen, plot_font
from mimn_gui.kit.sketch import Sketch, Stroked

# The view's unit is the height of a line of text, and y runs down.
_ROOMY = (28, 19)  # the text is sized so that the view is about this wide and high
_WIDE = 36  # from this width, the bag's label has a column of its own
_HEADING, _ROW, _NODE = 2.5, 1.75, 1.4  # heights
_NAME, _NUMBER, _BOX, _VERDICT = 3.2, 3.6, 9.0, 7.0  # widths
_MOST_LINES = 14


@guarded
class NetworkPlot(Plot):
    changed = Signal()  # something of the user's doing, which calls for `draw`

    def __init__(self, model: ModelState) -> None:
        super().__init__("Network")
        self._model, self.view_box, self.shown = model, self.plotItem.vb, model.shown
        self.show_axes(False)
        self.plotItem.grid.setContentsMargins(0, 0, 0, 0)
        self.view_box.invertY()
        self.view_box.setAspectLocked()
        self.sketch, self.labels = self.add(Sketch()), self.add(Labels(), 2)
        self.content: Content | None = None
        self.lit: Node | None = None
        self.side: int | None = None  # the bag label whose labelling is shown, once the user has chosen
        self.forced: dict[int, bool] = {}  # hidden labels, by their places in the bag
        self.targets: dict[tuple[str, int], tuple[QRectF, Callable[[], object]]] = {}  # of clicks
        self._bands: dict[int, QRectF] = {}  # by row
        self._tiles: list[pg.ImageItem] = []
        self._subject: object = None
        self._shapes: list[Stroked] = []
        self._texts: list[Label] = []
        self.view_box.sigResized.connect(self.changed)

    def reset(self) -> None:
        self.side, self.forced = None, {}
        self.changed.emit()

    def draw(self) -> None:
        self.shown = shown = self._model.shown
        assert shown.frame is not None
        bag = shown.frame.request.selected
        if (subject := (shown.data, bag, shown.frame.explained_class)) != self._subject:
            self._subject, self.side, self.forced = subject, None, {}
        pixels = np.maximum([self.view_box.width(), self.view_box.height()], 1)
        self.labels.zoom = float(np.clip((pixels / line_height() / _ROOMY).min(), 0.5, 1.4))
        self._metrics = QFontMetrics(plot_font(self.labels.zoom))
        width, height = (pixels / self._metrics.height()).tolist()
        self.show_range((0, width), (0, height))
        room = int(np.clip((height - _HEADING) // _ROW, 3, _MOST_LINES))
        self.content = content = content_of(shown, room, self.side, self.forced)
        self.qualifier = shown.describe_bag(bag)
        self._shapes, self._texts, self.targets, self._bands = [], [], {}, {}
        wide = width >= _WIDE
        column = width - 0.3 - _BOX - (_VERDICT + 1.5) * wide
        inlet = self._draw_totals(content, column, width, height, wide)
        self._draw_nodes(content, inlet, height)
        self.sketch.show_shapes(self._shapes)
        self.labels.show_labels(self._texts)

    def _draw_nodes(self, content: Content, inlet: QPointF, height: float) -> None:
        colours, nodes = theme.current(), content.nodes
        small = f"{0:.{content.decimals}f}"  # rounded away, unlike a term that is exactly 0
        terms = [signed(n.term, content.decimals) if n.term or not n.weight else small for n in nodes]
        texts = [node.score_text for node in nodes], [node.weight_text for node in nodes], terms
        # Wide enough for the usual numbers, so that the columns hold still while those change.
        widths = [_NAME] + [max(_NUMBER, *(self._width_of(text) + 0.6 for text in each)) for each in texts]
        gap = float(np.clip((inlet.x() - 2 - sum(widths)) / 6, 0, 2.5))
        ends = np.cumsum(np.add(widths, [0.4, 0.3 + gap, gap, gap / 2]))
        (name, score, weight, term), end = (ends - np.divide(widths, 2)).tolist(), float(ends[-1])
        step = min((height - _HEADING) / len(nodes), 1.5 * _ROW)
        top = (height + _HEADING - step * len(nodes)) / 2
        headings = ("instance\nxᵢ", "score\nsᵢ", *content.headings)
        for x, heading in zip((name, score, weight, term), headings, strict=True):
            for line, above in zip(heading.split("\n"), (1.7, 0.7), strict=True):
                self._text(line, x, top - above, colours.muted)
        largest = max(abs(node.term) for node in nodes) or 1
        strongest, self.lit = max(abs(node.score) for node in nodes) or 1, self._lit_node(content)
        for tile in self._tiles:
            tile.hide()
        for place, node in enumerate(nodes):
            y = top + step * (place + 0.5)
            band = QRectF(0.1, y - step / 2, end, step)
            if node is self.lit:
                self._box(band, "", colours.tint(colours.accent, 0.2))
            self._edge(QPointF(name, y), QPointF(weight, y), colours.border, 1.2)
            if node.weight or node.term:
                ink, thickness = colours.series[int(node.term > 0)], 1 + 4 * abs(node.term) / largest
                self._edge(QPointF(end, y), inlet, colours.tint(ink, 0.7), thickness)
            self._text(terms[place], end - 0.3, y, colours.text if node.term else colours.muted, 1)
            if node.row is None:
                self._pill(node.name, (0.4 + ends[1]) / 2, y, ends[1] - 0.4, colours.muted, 0.1)
            else:
                self._bands[node.row] = band
                self._draw_instance(node.row, node.name, place, QPointF(name, y), step)
                ink = colours.series[int(node.score > 0)]
                self._pill(
                    node.score_text, score, y, widths[1], ink, 0.08 + 0.4 * abs(node.score) / strongest
                )
            self._draw_weight(content, node, weight, y)

    def _draw_instance(self, row: int, name: str, place: int, middle: QPointF, step: float) -> None:
        """Its tile, if it is part of a picture, or else its name."""
        colours, data = theme.current(), self.shown.data
        ink, pictures = colours.accent if row == self.shown.instance else colours.muted, data.dataset.pictures
        if pictures is None:
            box = self._pill(name, middle.x(), middle.y(), _NAME, ink, 0.2 * (row == self.shown.instance))
        else:
            if place == len(self._tiles):
                self._tiles.append(self.add(pg.ImageItem(), 1))
            left, top, width, height = pictures.boxes[row].tolist()
            tile, box = self._tiles[place], _around(middle.x(), middle.y(), 0.85 * step, 0.85 * step)
            pixels = pictures.images[data.owner[row]][top : top + height, left : left + width]
            tile.setImage(pixels, autoLevels=False, levels=None, rect=box)
            tile.show()
            self._box(box, ink, "", 3, 0.05)
        self.targets["instance", row] = box, partial(self._model.look.select_instance, row)

    def _draw_weight(self, content: Content, node: Node, x: float, y: float) -> None:
        colours = theme.current()
        ink = colours.series[int(node.weight > 0)] if content.can_flip else colours.series[3]
        width = max(_NODE, self._width_of(node.weight_text) + 0.7)
        if node.flipped:
            self._box(_around(x, y, width + 0.4, _NODE + 0.4), colours.text, colours.surface, 2, _NODE)
        box = self._pill(node.weight_text, x, y, width, ink, 0.06 + 0.5 * node.weight)
        if content.can_flip and node.row is not None:
            flip = partial(self._flip, content.side, node.row - content.rows.start, not node.weight)
            self.targets["label", node.row] = box.adjusted(-0.4, -0.15, 0.4, 0.15), flip

    def _draw_totals(self, content: Content, left: float, width: float, height: float, wide: bool) -> QPointF:
        """With the bag's label, beside them or else among them. Returns where the nodes' edges end."""
        colours, (name, rival) = theme.current(), verdict(self.shown)
        tall, alone = 3.6 + bool(rival), len(content.totals) == 1
        if wide:
            label = _around(width - 0.3 - _VERDICT / 2, height / 2, _VERDICT, tall)
        else:
            label = _around(left + _BOX / 2, height / 2 + 5.5 * alone, _BOX, tall)
        for total in content.totals:
            size, fed = len(total.lines) + 1.6 + 1.0 * content.can_flip, total.side == content.side
            away = 0 if alone else (size + tall) / 2 + min(1.5, max(0.3, (height - tall) / 2 - 7))
            box = _around(left + _BOX / 2, height / 2 + (away, -away)[total.side], _BOX, size)
            ink = colours.muted if alone else colours.series[total.side]
            outlet = QPointF(box.right(), box.center().y()) if wide else box.center()
            self._edge(outlet, QPointF(label.left(), height / 2) if wide else label.center(), ink, 2)
            self._draw_total(content, total, box, ink, fed)
            if fed:
                inlet = QPointF(left, box.top() + 2 + content.can_flip)
            else:
                self.targets["total", total.side] = box, partial(self._turn_to, total.side)
        ink = colours.series[int(content.decision > 0)]
        self._box(label, ink, colours.tint(ink, 0.3), 2)
        lines = [
            content.decision_name,
            f"D = {signed(content.decision, content.decimals)}",
            rival,
            f"→ {name}",
        ]
        for place, line in enumerate(filter(None, lines)):
            y = label.top() + 0.8 + place
            self._text(line, label.center().x(), y, colours.text, room=label.width() - 0.4)
        return inlet

    def _draw_total(self, content: Content, total: Total, box: QRectF, ink: str, fed: bool) -> None:
        colours, left, right = theme.current(), box.left() + 0.5, box.right() - 0.5
        self._box(box, colours.tint(ink, 1 if fed else 0.5), colours.tint(ink, 0.07 * fed), 2 if fed else 1)
        self._text(total.title, box.center().x(), box.top() + 0.7, colours.text, room=_BOX - 0.6)
        top = box.bottom() - 0.1 - len(total.lines)
        if total.count_weights is not None:
            self._draw_potential(total, total.count_weights, QRectF(left, top - 0.85, right - left, 0.5), ink)
        for place, (name, value) in enumerate(total.lines):
            y, colour = top + place + 0.45, colours.text if np.isfinite(value) else colours.error
            self._text(name, left, y, colours.muted if place < 2 else colours.text, 0)
            self._text(signed(value, content.decimals), right, y, colour, 1)
        self._edge(QPointF(left, top + 1.97), QPointF(right, top + 1.97), colours.border, 1)

    def _draw_potential(self, total: Total, weights: np.ndarray, strip: QRectF, ink: str) -> None:
        """The counts from 0 to m: grey where forbidden, and stronger where they weigh more."""
        colours, firsts = theme.current(), np.append([0], 1 + np.flatnonzero(weights[1:] != weights[:-1]))
        bounds, allowed = np.append(firsts, [len(weights)]), weights[firsts][np.isfinite(weights[firsts])]
        shares = np.maximum(np.diff(bounds) / len(weights), 0.04)  # one count among thousands still shows
        edges = strip.left() + strip.width() * np.append([0], shares.cumsum() / shares.sum())
        for weight, start, end in zip(weights[firsts], edges, edges[1:], strict=False):
            strength = 0.3 + 0.7 * (weight - allowed.min()) / np.ptp(allowed) if np.ptp(allowed) else 0.7
            fill = colours.tint(ink, strength) if np.isfinite(weight) else colours.border
            self._box(QRectF(start, strip.top(), end - start, strip.height()), "", fill, radius=0)
        x = float(np.interp(total.count + 0.5, bounds, edges))
        self._box(_around(x, strip.center().y(), 0.25, 0.95), colours.surface, colours.text, radius=0.1)

    def _lit_node(self, content: Content) -> Node | None:
        row = self._model.look.hovered
        if row is None or not content.rows.start <= row < content.rows.stop:
            return None
        return next(node for node in content.nodes if node.row in (row, None))

    def _pill(self, text: str, x: float, y: float, width: float, ink: str, strength: float) -> QRectF:
        colours, box = theme.current(), _around(x, y, width, _NODE)
        self._box(box, ink, colours.tint(ink, strength), radius=_NODE / 2)
        self._text(text, x, y, colours.text, room=width - 0.1)
        return box

    def _box(self, box: QRectF, edge: str, fill: str, width: float = 1, radius: float = 0.4) -> None:
        path, radius = QPainterPath(), min(radius, box.height() / 2)
        path.addRoundedRect(box, radius, radius)
        self._shapes.append((path, pen(edge, width) if edge else pg.mkPen(None), pg.mkBrush(fill or None)))

    def _edge(self, start: QPointF, end: QPointF, colour: str, width: float) -> None:
        path, halfway = QPainterPath(start), (start.x() + end.x()) / 2
        path.cubicTo(halfway, start.y(), halfway, end.y(), end.x(), end.y())
        line = pen(colour, width)
        line.setCapStyle(Qt.PenCapStyle.FlatCap)
        self._shapes.append((path, line, pg.mkBrush(None)))

    def _text(self, text: str, x: float, y: float, colour: str, side: float = 0.5, room: float = 99) -> None:
        text = self._metrics.elidedText(
            text, Qt.TextElideMode.ElideMiddle, int(room * self._metrics.height())
        )
        self._texts.append(Label(text, x, y, colour, (side, 0.5)))

    def _width_of(self, text: str) -> float:
        return self._metrics.horizontalAdvance(text) / self._metrics.height()

    def _flip(self, side: int, index: int, label: bool) -> None:
        self.side = side
        if self.forced.pop(index, None) is None:
            self.forced[index] = label
        self.changed.emit()

    def _turn_to(self, side: int) -> None:
        self.side, self.forced = side, {}
        self.changed.emit()

    def _action_at(self, point: QPointF) -> Callable[[], object] | None:
        return next((action for box, action in self.targets.values() if box.contains(point)), None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point, shapes = self.point_of(event), Qt.CursorShape
        self.viewport().setCursor(shapes.PointingHandCursor if self._action_at(point) else shapes.ArrowCursor)
        rows = (row for row, band in self._bands.items() if band.contains(point))
        self._model.look.hover(next(rows, None) if self._up_to_date else None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        action = self._action_at(self.point_of(event))
        if action and event.button() == Qt.MouseButton.LeftButton and self._up_to_date:
            action()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self._model.look.hover(None)

    @property
    def _up_to_date(self) -> bool:
        return self.shown.data is self._model.data.current


def _around(x: float, y: float, width: float, height: float) -> QRectF:
    return QRectF(x - width / 2, y - height / 2, width, height)
