"""What is drawn under and over the scatter's points: the model, and the chosen bags."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QRectF

from mimn_engine.numerics.projection import Plane
from mimn_engine.numerics.sampling import evenly
from mimn_engine.results import Region
from mimn_gui.explore.state.frame import GRID, Frame, Shading
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.views.canvas import Canvas
from mimn_gui.explore.views.paint import mistake_name
from mimn_gui.explore.views.palette import Paint
from mimn_gui.kit import theme
from mimn_gui.kit.items import Points, SmoothImage, Style, rgb, show_segments
from mimn_gui.kit.legend import LegendEntry
from mimn_gui.kit.plot import pen

_MOST_SPOKES = 40
_MOST_EDGED = 200  # of a larger bag, only those in the top layer are picked out
_MOST_OUTLINED = 6000
_MOST_CROSSES = 300
_MOST_LINKS = 1500
_LINK_WIDTHS = (1.8, 2.6, 3.6)
_BELIEF_GRADES = 10
_SHADES = 128
_TURN = np.linspace(0, 2 * np.pi, 65)
_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])


class ModelLayer:
    """Score shading, the boundary and learned regions. A projection gets none: they would be false there."""

    def __init__(self, canvas: Canvas) -> None:
        self.shading = canvas.add(SmoothImage(), -10)
        self.boundary = canvas.add_curve(5)
        self.regions = canvas.add_curve(6)

    def draw(self, shown: Shown) -> list[LegendEntry]:
        colours, frame = (
            theme.current(),
            None if shown.data.plane.note or shown.cross_validated else shown.frame,
        )
        shading, regions = frame.shading if frame else None, frame.model.regions() if frame else []
        if shown.target.is_numbers and shown.colour != "score":  # the legend is then of another scale
            shading = None
        self.shading.setVisible(shading is not None)
        has_boundary = shading is not None and not shown.target.is_numbers
        self.boundary.setVisible(has_boundary)
        self.regions.setVisible(bool(regions))
        legend = []
        if frame is not None and shading is not None:
            self._shade(shading, frame)
        if frame is not None and shading is not None and has_boundary:
            self.boundary.setData(*shading.boundary.T, connect="finite", pen=pen(colours.text, 1.8))
            name = shown.score_name if shown.can_focus else "score"
            legend.append(LegendEntry("your boundary" if frame.request.line else f"{name} = 0", colours.text))
        if regions:
            reach = 100 * (1 + np.ptp(evenly(shown.data.plane.points, 1000)))
            outlines = np.concatenate([_outline(region, reach) for region in regions])
            self.regions.setData(*outlines.T, connect="finite", pen=pen(colours.series[2], 2.5))
            legend.append(
                LegendEntry(regions[0].name if len(regions) == 1 else "learned regions", colours.series[2])
            )
        return legend

    def _shade(self, shading: Shading, frame: Frame) -> None:
        colours, scores = theme.current(), shading.scores
        image = np.empty((GRID, GRID, 4), np.uint8)
        if frame.value_scale is not None:
            image[..., :3] = _shades(colours)[frame.value_scale.levels(scores, _SHADES).astype(np.intp)]
            image[..., 3] = 62
        else:
            codes = (scores > 0).astype(np.intp) if shading.best_labels is None else shading.best_labels
            sizes = np.abs(scores) if shading.best_labels is None else scores.clip(0)
            image[..., :3] = rgb(colours.series)[codes % len(colours.series)]
            image[..., 3] = 52 * np.tanh(1.5 * sizes / frame.score_range) ** 0.7
        self.shading.setImage(image, autoLevels=False, levels=None)
        left, bottom, right, top = shading.window
        across, up = (right - left) / (GRID - 1), (top - bottom) / (GRID - 1)
        self.shading.setRect(QRectF(left - across / 2, bottom - up / 2, GRID * across, GRID * up))


@lru_cache
def _shades(colours: theme.Theme) -> np.ndarray:
    return rgb(colours.shades(_SHADES))


def _outline(region: Region, reach: float) -> np.ndarray:
    points = region.centre + np.minimum(region.radii, reach) * (_SQUARE if region.shape == "box" else _CIRCLE)
    return np.concatenate([points, [(np.nan, np.nan)]])


class BeliefLayer:
    """Rings on the training instances that the step took for positive. A ring's area is the belief."""

    def __init__(self, canvas: Canvas) -> None:
        self.kept, self.new = canvas.add(Points(), 2), canvas.add(Points(), 3)

    def draw(self, shown: Shown, plane: Plane, size: float) -> list[LegendEntry]:
        hidden = shown.applied or shown.cross_validated or shown.part_name == "test"
        beliefs = None if hidden or shown.frame is None else shown.frame.model.beliefs()
        self.kept.setVisible(beliefs is not None)
        self.new.setVisible(beliefs is not None and beliefs.strengths is None)
        if beliefs is None or shown.frame is None:
            return []
        points = plane.points[shown.data.parts["train"].rows[beliefs.rows]]
        (kept, new), request = theme.current().series[2:4], shown.frame.request
        if beliefs.strengths is not None:
            grades = np.rint(beliefs.strengths * _BELIEF_GRADES).astype(np.intp)
            rings = tuple(
                Style("", kept, size=(k / _BELIEF_GRADES) ** 0.5) for k in range(1, _BELIEF_GRADES + 1)
            )
            self.kept.show_points(points[grades > 0], grades[grades > 0] - 1, rings, size + 10, 0.2, kept)
            return [LegendEntry(beliefs.name, kept, "ring")]
        before = request.run.model_at(max(0, request.index - 1)).beliefs() or beliefs
        is_new = ~np.isin(beliefs.rows, before.rows)
        self.kept.show_markers(points[~is_new], Style("", kept), size + 5, 0, kept)
        self.new.show_markers(points[is_new], Style("", new, "d"), size + 6, 0.2, new)
        return [LegendEntry(beliefs.name, kept, "ring"), LegendEntry("new at this step", new, "d")]


class MistakeLayer:
    """A cross on the best instance of each misclassified bag, while they are few enough to be told apart."""

    def __init__(self, canvas: Canvas) -> None:
        self.crosses = canvas.add(Points(), 4)

    def draw(self, shown: Shown, plane: Plane | None) -> list[LegendEntry]:
        wrong = (
            None
            if plane is None or shown.wrong is None
            else shown.listed_bags[shown.wrong[shown.listed_bags]]
        )
        self.crosses.setVisible(wrong is not None and len(wrong) <= _MOST_CROSSES)
        if plane is None or wrong is None:
            return []
        colours, bags = theme.current(), shown.data.dataset.bags
        if len(wrong) > _MOST_CROSSES:
            return [LegendEntry("too many mistakes to show", symbol="")]
        rows = [bags.starts[bag] + plane.points[bags.span(bag), 0].argmax() for bag in wrong]
        size, edge = (20, colours.surface) if len(rows) < 25 else (11 if len(rows) < 60 else 7, "")
        self.crosses.show_markers(plane.points[rows], Style("", colours.error, "x"), size, edge=edge)
        return [LegendEntry(f"bag {mistake_name(shown)}", colours.error, "x")]


class SelectionLayer:
    """The selected bag, and the links that make its distance to a second one."""

    def __init__(self, canvas: Canvas) -> None:
        self._distances = canvas.distances
        self.rows = np.empty(0, np.intp)
        self.ties = canvas.add_curve(7)
        self.links = [canvas.add_curve(8) for _ in _LINK_WIDTHS]
        self.selected, self.partner = canvas.add(Points(), 10), canvas.add(Points(), 9)

    def draw(self, shown: Shown, plane: Plane, paint: Paint, size: float) -> list[LegendEntry]:
        colours, dataset = theme.current(), shown.data.dataset

        def mark(item: Points, bag: int, edge: str) -> np.ndarray:
            rows = np.r_[dataset.bags.span(bag)]
            codes, grown = paint.codes(rows, shown.data.owner), 4 if len(rows) <= _MOST_SPOKES else 2
            layers = np.array([style.layer for style in paint.all_styles], np.int8)[codes]
            order = np.argsort(layers, kind="stable")
            if len(rows) > _MOST_EDGED:
                order = order[layers[order] > 0][-_MOST_EDGED:]
            item.show_points(
                plane.points[rows[order]], codes[order], paint.all_styles, size + grown, edge=edge
            )
            return rows[order]

        self.selected.setVisible(bool(shown.highlighted))
        if not shown.highlighted:
            self.rows = np.empty(0, np.intp)
            for item in (self.ties, self.partner, *self.links):
                item.hide()
            return []
        self.rows = mark(self.selected, shown.selected, colours.text)
        self.ties.setVisible(shown.partner is None)
        self.partner.setVisible(shown.partner is not None)
        legend = [LegendEntry(f"bag {dataset.bag_ids[shown.selected]}", colours.text, "ring")]
        if shown.partner is None:
            self._tie(evenly(plane.points[dataset.bags.span(shown.selected)], _MOST_OUTLINED))
        else:
            mark(self.partner, shown.partner, colours.series[3])
            legend.append(LegendEntry(f"bag {dataset.bag_ids[shown.partner]}", colours.series[3], "ring"))
        return legend + self._link(shown, plane.points)

    def _tie(self, points: np.ndarray) -> None:
        """Spokes from its centre for a small bag, and an outline round a large one."""
        if len(points) <= _MOST_SPOKES:
            starts, ends, strength = np.broadcast_to(points.mean(axis=0), points.shape), points, 0.45
        else:
            # Not `@`, which would wake BLAS's threads and leave them spinning on the next frame's core.
            reaches = np.einsum("ak,kp->ap", _CIRCLE, (points / (np.ptp(points, axis=0) + 1e-30)).T.copy())
            hull = points[reaches.argmax(axis=1)]
            starts, ends, strength = hull[:-1], hull[1:], 0.9
        show_segments(self.ties, starts, ends, pen(theme.current().tint(theme.current().text, strength), 1))

    def _link(self, shown: Shown, points: np.ndarray) -> list[LegendEntry]:
        links = self._distances.links(shown)
        for curve in self.links:
            curve.setVisible(links is not None)
        if links is None or shown.partner is None:
            return []
        colour, bags = theme.current().text, shown.data.dataset.bags
        kept = np.argsort(-links.weights, kind="stable")[:_MOST_LINKS]
        starts = points[bags.offsets[shown.selected] + links.rows[kept]]
        ends = points[bags.offsets[shown.partner] + links.columns[kept]]
        # Heavier flows get thicker lines, where there are few enough to tell apart.
        shares = links.weights[kept] / links.weights.max(initial=1e-300) * (1 if len(kept) < 100 else 0.3)
        for grade, (curve, width) in enumerate(zip(self.links, _LINK_WIDTHS, strict=True)):
            chosen = np.ceil(shares * len(_LINK_WIDTHS)) == grade + 1
            show_segments(curve, starts[chosen], ends[chosen], pen(colour, width))
        return [LegendEntry(f"distance {links.distance:.3g}", colour)]
