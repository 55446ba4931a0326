"""What is drawn where the score is the horizontal axis: the boundary, and the threshold for whole bags."""

from PySide6.QtGui import QFontMetrics

from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.kit import theme
from mimn_gui.kit.labels import Label, Labels
from mimn_gui.kit.plot import Bars, line_height, pen, plot_font

_LEAST_GAP = 0.02  # of the view's width; a threshold nearer to the boundary would only blur it


class ScoreSides:
    def __init__(self, canvas: Canvas, shaded: bool = True) -> None:
        self._canvas, self._view = canvas, canvas.view_box
        self.line, self.threshold = (canvas.add_curve(5, antialias=False) for _ in range(2))
        self.names = canvas.add(Labels(), 7)
        self.washes = [canvas.add(Bars(), -10) for _ in range(2 * shaded)]
        self._wanted, self._threshold, self._has_two_sides = False, 0.0, True
        self._drawn: object = None
        self._view.sigRangeChanged.connect(self._fill_view)
        self._view.sigResized.connect(self._fill_view)

    def draw(self, wanted: bool, threshold: float | None, has_two_sides: bool = True) -> None:
        """If it `has_two_sides`, they are shaded in the colours of negative and positive."""
        self._wanted, self._threshold, self._has_two_sides = wanted, threshold or 0.0, has_two_sides
        self._fill_view()

    def _fill_view(self) -> None:
        colours, ((left, right), (bottom, top)) = theme.current(), self._view.viewRange()
        at = self._threshold if abs(self._threshold) > _LEAST_GAP * (right - left) else 0.0
        for item in (self.line, self.names):
            item.setVisible(self._wanted)
        for wash in self.washes:
            wash.setVisible(self._wanted and self._has_two_sides)
        self.threshold.setVisible(self._wanted and at != 0)
        key = (colours, at, left, right, bottom, top, self._view.size())
        if not self._wanted or self._drawn == key:
            return
        self._drawn = key
        self.line.setData([0, 0], [bottom, top], pen=pen(colours.text, 2))
        self.threshold.setData([at, at], [bottom, top], pen=pen(colours.text, 1, dashed=True))
        starts, edges = sorted((0, at)), (min(left, 0, at), max(right, 0, at))
        for wash, start, edge, colour in zip(self.washes, starts, edges, colours.series, strict=False):
            wash.setOpts(x0=[start], x1=[edge], y0=bottom, y1=top, brush=colours.tint(colour, 0.09))
        self.names.show_labels(self._named(at))

    def _named(self, at: float) -> list[Label]:
        """Each name stands on the side away from the other line. Without room there, they take a row each."""
        (left, right), ends = self._view.viewRange()
        foot, head = ends[::-1] if self._view.yInverted() else ends
        row = (head - foot) * line_height() / max(1, self._view.height())
        per_pixel, metrics = self._canvas.pixel_size[0], QFontMetrics(plot_font())
        lines, turned = [("boundary", 0.0, at > 0), ("bag threshold", at, at < 0)][: 1 + (at != 0)], False
        labels: list[Label] = []
        for name, x, before in lines:
            width, gap = (metrics.horizontalAdvance(each) * per_pixel for each in (name, "  "))
            room, other = (x - left, right - x)[:: 1 if before else -1]
            if room < min(other, width + gap):
                before, turned = not before, True
            if left < x < right:
                x = max(x - gap, left + width) if before else min(x + gap, right - width)
            y = foot + row * (turned and bool(labels))
            labels.append(Label(name, x, y, theme.current().text, (before, 1)))
        return labels
