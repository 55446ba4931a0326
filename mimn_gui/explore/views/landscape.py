"""The loss over the plane of two weights, with the paths that the optimizers took."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QMouseEvent

from mimn_gui.explore.state.model_state import ModelState
from mimn_gui.explore.state.pins import Pin
from mimn_gui.explore.state.terrain import Survey
from mimn_gui.kit import theme
from mimn_gui.kit.guard import guarded
from mimn_gui.kit.items import Points, SmoothImage, Style, rgb
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import Curve, Plot, pen

_SHADES = 64
_MOST_DOTS = 40  # a path of more steps is only a line


@guarded
class LandscapePlot(Plot):
    """A click or a drag tries the weights under the pointer as the boundary."""

    def __init__(self, model: ModelState) -> None:
        super().__init__("Loss landscape")
        self._model, self.view_box = model, self.plotItem.vb
        self.qualifier = "at the best intercept for each pair of weights"
        self.ground, self.contours = self.add(SmoothImage()), self.add_curve(1)
        self.dots, self.ends, self.now = (self.add(Points(), z) for z in (3, 4, 5))
        self.paths: list[Curve] = []
        self.survey: Survey | None = None
        self._theme = theme.current()
        self.viewport().setCursor(Qt.CursorShape.CrossCursor)

    def draw(self, survey: Survey, pins: list[Pin]) -> None:
        shown, colours, landscape = self._model.shown, theme.current(), survey.landscape
        assert shown.frame is not None
        shades = tuple(colours.tint(colours.accent, each) for each in np.linspace(0.55, 0.02, _SHADES))
        if (survey, colours) != (self.survey, self._theme):
            self.survey, self._theme = survey, colours
            self._draw_ground(survey, shades)
            self.set_axis_labels(*(f"weight of {shown.data.space.name(k)}" for k in range(2)))
        # The colours are those of the loss curves.
        runs = [
            (pin, survey.pinned[pin], colours.series[2:][index])
            for index, pin in enumerate(pins)
            if pin in survey.pinned and pin.choice != survey.run.choice
        ]
        own = Pin.of(survey.run)
        runs.append((own, survey.path[: shown.frame.request.index + 1], colours.text))
        self._draw_paths([(path, colour) for _, path, colour in runs])
        by_hand = shown.frame.line_loss
        style = Style("", colours.error if by_hand else colours.text, "d" if by_hand else "o")
        self.now.show_markers(shown.frame.model.coef_[None], style, 12, edge=colours.surface)
        ends = f"{landscape.losses.min():,.2f}", f"{landscape.losses.max():,.0f}"
        drawn = [pin for pin, _, _ in runs]
        legend = [LegendEntry("loss (log scale)", ramp=shades[::9], ends=ends)]
        legend += [LegendEntry(pin.title(drawn), colour) for pin, _, colour in runs]
        legend.append(LegendEntry("start", colours.muted, "s"))
        self.set_legend(legend + [LegendEntry("yours", colours.error, "d")] * bool(by_hand))

    def _draw_ground(self, survey: Survey, shades: tuple[str, ...]) -> None:
        colours, landscape = theme.current(), survey.landscape
        x, y = landscape.x, landscape.y
        across, up = x[1] - x[0], y[1] - y[0]
        pixels = rgb(shades)[np.round(landscape.heights * (_SHADES - 1)).astype(np.intp)]
        box = QRectF(x[0] - across / 2, y[0] - up / 2, len(x) * across, len(y) * up)
        self.ground.setImage(pixels, autoLevels=False, levels=None, rect=box)
        ink = pen(colours.tint(colours.accent, 0.6), 0.8)
        self.contours.setData(*landscape.contours.T, connect="finite", pen=ink)
        self.show_range((x[0], x[-1]), (y[0], y[-1]))

    def _draw_paths(self, paths: list[tuple[np.ndarray, str]]) -> None:
        while len(self.paths) < len(paths):
            self.paths.append(self.add_curve(2))
        for index, curve in enumerate(self.paths):
            curve.setVisible(index < len(paths))
        for curve, (path, colour) in zip(self.paths, paths, strict=False):
            curve.setData(*path.T, pen=pen(colour, 2))
        steps = [path if len(path) <= _MOST_DOTS else path[-1:] for path, _ in paths]
        codes = np.repeat(np.arange(len(paths)), [len(each) for each in steps])
        self.dots.show_points(np.vstack(steps), codes, tuple(Style("", colour) for _, colour in paths), 5)
        ends = np.vstack([path[[0, -1]] for path, _ in paths])
        styles = tuple(Style("", colour, symbol) for _, colour in paths for symbol in "so")
        self.ends.show_points(ends, np.arange(len(ends)), styles, 9, edge=theme.current().surface)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        model, point = self._model, self.point_of(event)
        current = self.survey is not None and self.survey.run is model.current_run
        if (
            self.survey
            and current
            and event.buttons() & Qt.MouseButton.LeftButton
            and not model.shown.cross_validated
        ):
            if model.look.current.tool != "line":
                model.look.change(tool="line")
            if not model.playback.at_end:  # the ground has the last step's count weights
                model.playback.seek(model.playback.length - 1)
            model.set_line(self.survey.landscape.nearest(point.x(), point.y())[0])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
