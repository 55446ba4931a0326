"""What each colouring means, for the scatter, the images and the patch map alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from mimn_gui.explore.state.shown import Shown
from mimn_gui.kit import theme
from mimn_gui.kit.items import Style
from mimn_gui.kit.legend import LegendEntry

_SCORE_LEVELS = 16  # on each side of zero
_DIM = 0.3
_NAMED_CLASSES = 20


@dataclass(frozen=True, eq=False)
class Paint:
    title: str
    styles: tuple[Style, ...]
    values: np.ndarray  # per instance, or per bag
    per_bag: bool = False
    to_codes: Callable[[np.ndarray], np.ndarray] | None = None
    score_range: float | None = None
    qualifier: str = ""  # of the title

    def codes(self, rows: np.ndarray, owner: np.ndarray) -> np.ndarray:
        """The index of each of these instances' style."""
        values = self.values[owner[rows] if self.per_bag else rows]
        return (self.to_codes(values) if self.to_codes else values).astype(np.intp)

    def drawing_order(self, codes: np.ndarray) -> np.ndarray:
        """Positives and errors are rare, so they go on top. Classes of equal standing stay mixed."""
        return np.argsort(np.array([style.outlined for style in self.styles])[codes], kind="stable")

    def legend(self, symbol: str | None = None) -> list[LegendEntry]:
        if self.score_range is not None:
            ends = (f"−{self.score_range:g}", f"+{self.score_range:g}")
            return [
                LegendEntry("instance score", ramp=tuple(style.colour for style in self.styles), ends=ends)
            ]
        entries = [LegendEntry(style.name, style.colour, symbol or style.symbol) for style in self.styles]
        if len(entries) > _NAMED_CLASSES + 1:
            return [
                *entries[:_NAMED_CLASSES],
                LegendEntry(f"and {len(entries) - _NAMED_CLASSES} more", theme.current().surface),
            ]
        return entries[::-1] if len(entries) == 2 else entries


def class_styles(shown: Shown, pattern: str = "{}") -> tuple[Style, ...]:
    colours = theme.current()
    return tuple(
        Style(pattern.format(name), colours.colour(k), theme.SYMBOLS[k % len(theme.SYMBOLS)])
        for k, name in enumerate(shown.data.dataset.class_names)
    )


def bag_paint(shown: Shown, colour: str) -> Paint:
    """A colouring of whole bags: "predicted", "errors", or else their labels."""
    dataset, colours = shown.data.dataset, theme.current()
    two = len(dataset.class_names) == 2
    labelled = "{} bag" if dataset.class_names == ("negative", "positive") else "bag: {}" if two else "{}"
    if shown.frame is not None and colour == "predicted":
        styles = class_styles(shown, "predicted: {}" if two else "{}")
        return Paint("Predicted bag labels", styles, shown.frame.prediction.labels, True)
    if dataset.labels is None:
        return Paint(
            "Bags", (Style("bag with no label", colours.muted),), np.zeros(len(dataset.bags), int), True
        )
    if shown.frame is not None and colour == "errors":
        wrong = Style("bag misclassified", colours.error, "x", 1.2, outlined=True)
        styles = (_right("bag classified correctly"), wrong)
        return Paint("Misclassified bags", styles, shown.frame.prediction.labels != dataset.labels, True)
    return Paint("Bag labels", class_styles(shown, labelled), dataset.labels, True)


def paint_for(shown: Shown) -> Paint:
    colour, frame, colours = shown.colour, shown.frame, theme.current()
    if colour == "truth" and shown.truth is not None:
        return _where_known(Paint("True instance labels", _two_labels("truly"), shown.truth), shown.truth)
    if frame is None or frame.prediction.instance_labels is None or frame.prediction.instance_scores is None:
        return bag_paint(shown, colour)
    inferred = frame.prediction.instance_labels
    if colour == "given" and frame.given is not None and frame.given.instance_labels is not None:
        return Paint(
            "Instance labels",
            _two_labels("inferred"),
            frame.given.instance_labels,
            qualifier="given the true bag label",
        )
    if colour in ("inferred", "given"):
        styles = _two_labels("inferred") if frame.prediction.decision.ndim == 1 else _class_labels(shown)
        return Paint("Instance labels", styles, inferred, qualifier="given the predicted bag label")
    if colour == "score":
        scores, span = frame.prediction.instance_scores, frame.score_range
        return Paint(
            "Instance scores", _score_styles(colours), scores, False, lambda s: _levels(s / span), span
        )
    if colour == "errors" and shown.truth is not None:
        styles = (
            _right("right"),
            Style("missed positive", colours.series[4], "s", 1.3, outlined=True),
            Style("false positive", colours.error, "x", 1.5, outlined=True),
        )
        claimed = inferred > 0
        errors = (claimed != shown.truth).view(np.uint8) << claimed
        return _where_known(Paint("Errors in the instance labels", styles, errors), shown.truth)
    return bag_paint(shown, colour)


def _where_known(paint: Paint, truth: np.ndarray) -> Paint:
    if truth.min() >= 0:
        return paint
    styles = (*paint.styles, Style("no true label", theme.current().muted, "t"))
    return replace(paint, styles=styles, values=np.where(truth < 0, len(paint.styles), paint.values))


def _right(name: str) -> Style:
    return Style(name, theme.current().tint(theme.current().muted, 0.45), "o", 0.75, _DIM)


def _two_labels(how: str) -> tuple[Style, ...]:
    return (
        Style(f"{how} negative", theme.current().negative, "o", brightness=_DIM),
        Style(f"{how} positive", theme.current().positive, "t1", outlined=True),
    )


def _class_labels(shown: Shown) -> tuple[Style, ...]:
    classes = (Style(each.name, each.colour, each.symbol, outlined=True) for each in class_styles(shown))
    return (_right("background"), *classes)


def _levels(shares: np.ndarray) -> np.ndarray:
    """Exactly the scores above zero get the upper half of the levels."""
    return np.clip(np.ceil(shares * _SCORE_LEVELS), 1 - _SCORE_LEVELS, _SCORE_LEVELS) + _SCORE_LEVELS - 1


@lru_cache
def _score_styles(colours: theme.Theme) -> tuple[Style, ...]:
    middles = (np.arange(2 * _SCORE_LEVELS) + 0.5) / _SCORE_LEVELS - 1
    return tuple(
        Style(
            "",
            colours.tint(colours.series[share > 0], 0.22 + 0.78 * abs(share)),
            theme.SYMBOLS[share > 0],
            brightness=0.56 + 0.44 * share,
            outlined=level >= _SCORE_LEVELS,
        )
        for level, share in enumerate(middles.tolist())
    )
