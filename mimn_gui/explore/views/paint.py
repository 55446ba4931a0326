"""What each colouring means, for the scatter, the images and the patch map alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from mimn_gui.explore.state.shown import Shown
from mimn_gui.kit import theme
from mimn_gui.kit.items import Style
from mimn_gui.kit.legend import LegendEntry

_SCORE_LEVELS = 16  # on each side of zero
_DIM = 0.3
_KEENEST = 4  # times an even share of the attention, where its scale ends
_MOST_ENLARGED = 200  # selected instances
NAMED_CLASSES = 20


@dataclass(frozen=True, eq=False)
class Paint:
    title: str
    styles: tuple[Style, ...]
    values: np.ndarray  # per instance, or per bag
    per_bag: bool = False
    to_codes: Callable[[np.ndarray], np.ndarray] | None = None
    ramp_ends: tuple[str, str] | None = None  # if the styles are the steps of one scale
    qualifier: str = ""  # of the title
    score_name: str = ""
    n_classes: int = 0  # the last styles, if they are the classes that can be put in focus
    selection: np.ndarray | None = None  # per instance; the others are faded

    @cached_property
    def all_styles(self) -> tuple[Style, ...]:
        """What the codes index: with instances selected, faded copies of the styles come first."""
        if self.selection is None:
            return self.styles
        growth = 1.4 if np.count_nonzero(self.selection) <= _MOST_ENLARGED else 1
        own = (replace(style, size=growth * style.size) for style in self.styles)
        return (*_faded(self.styles, theme.current()), *own)

    def codes(self, rows: np.ndarray | slice, owner: np.ndarray) -> np.ndarray:
        """The index of each of these instances' style."""
        # Narrow, since fresh memory for millions of them costs more than working them out.
        values = self.values.astype(np.int32)[owner[rows]] if self.per_bag else self.values[rows]
        codes = (self.to_codes(values) if self.to_codes else values).astype(np.int32, copy=False)
        return codes if self.selection is None else codes + np.int32(len(self.styles)) * self.selection[rows]

    def bag_codes(self, bags: np.ndarray, selection: np.ndarray | None) -> np.ndarray:
        """Likewise for a colouring of whole bags, given the bags that hold a selected instance."""
        codes = self.values[bags].astype(np.intp)
        return codes if selection is None else codes + len(self.styles) * np.isin(bags, selection)

    def legend(self, symbol: str | None = None) -> list[LegendEntry]:
        if self.ramp_ends is not None:
            ramp = tuple(each.colour for each in self.styles)
            return [LegendEntry(self.score_name, ramp=ramp, ends=self.ramp_ends)]
        first = len(self.styles) - self.n_classes
        entries = [
            LegendEntry(
                style.name, style.colour, symbol or style.symbol, pick=k - first if k >= first else None
            )
            for k, style in enumerate(self.styles)
        ]
        if len(entries) > NAMED_CLASSES + 1:
            return [
                *entries[:NAMED_CLASSES],
                LegendEntry(f"and {len(entries) - NAMED_CLASSES} more", symbol="", pick=0),
            ]
        return entries[::-1] if len(entries) == 2 else entries


def class_styles(shown: Shown, pattern: str = "{}") -> tuple[Style, ...]:
    colours, named = theme.current(), shown.class_name if pattern == "{}" else shown.class_phrase
    return tuple(
        Style(pattern.format(named(k)), colours.colour(k), theme.SYMBOLS[k % len(theme.SYMBOLS)])
        for k in range(len(shown.data.dataset.class_names))
    )


def mistake_name(shown: Shown) -> str:
    if shown.focus is None:
        return "misclassified"
    return f"missed or falsely {shown.class_phrase(shown.focus)}"


def bag_paint(shown: Shown, colour: str) -> Paint:
    """A colouring of whole bags: "predicted", "errors", or else their labels."""
    return _fading_the_rest(_bag_paint(shown, colour), shown)


def paint_for(shown: Shown) -> Paint:
    return _fading_the_rest(_instance_paint(shown), shown)


def _fading_the_rest(paint: Paint, shown: Shown) -> Paint:
    return replace(paint, selection=shown.selection.mask) if shown.selection else paint


def _bag_paint(shown: Shown, colour: str) -> Paint:
    dataset, colours = shown.data.dataset, theme.current()
    if shown.frame is not None and colour == "predicted":
        return _by_class(shown, "Predicted bag labels", "predicted: {}", shown.frame.focused.labels)
    if (labels := shown.data.labels_in_focus(shown.focus)) is None:
        return Paint(
            "Bags", (Style("bag with no label", colours.muted),), np.zeros(len(dataset.bags), int), True
        )
    if shown.frame is not None and colour == "errors":
        wrong = Style("bag misclassified", colours.error, "x", 1.2, outlined=True)
        styles = (_right("bag classified correctly"), wrong)
        return Paint("Misclassified bags", styles, shown.frame.prediction.labels != dataset.labels, True)
    pattern = (
        "{} bag" if (shown.class_name(0), shown.class_name(1)) == ("negative", "positive") else "bag: {}"
    )
    return _by_class(shown, "Bag labels", pattern, labels)


def _by_class(shown: Shown, title: str, pattern: str, labels: np.ndarray) -> Paint:
    if shown.focus is not None:
        names = (pattern.format(name) for name in ("others", shown.class_phrase(shown.focus)))
        rest, own = (
            Style(name, theme.current().series[k], theme.SYMBOLS[k], lift=k) for k, name in enumerate(names)
        )
        return Paint(title, (rest, own), labels, True)
    styles = class_styles(shown, "{}" if shown.many_classes else pattern)
    return Paint(title, styles, labels, True, n_classes=len(styles) * shown.many_classes)


def _instance_paint(shown: Shown) -> Paint:
    colour, frame, colours = shown.colour, shown.frame, theme.current()
    if colour == "truth" and shown.truth is not None:
        return _where_known(Paint("True instance labels", _two_labels("truly"), shown.truth), shown.truth)
    if frame is None or frame.focused.instance_labels is None or frame.focused.instance_scores is None:
        return _bag_paint(shown, colour)
    inferred = frame.focused.instance_labels
    if colour == "given" and frame.given is not None and frame.given.instance_labels is not None:
        return Paint(
            "Instance labels",
            _two_labels("inferred"),
            frame.given.instance_labels,
            qualifier="given the true bag label",
        )
    if colour == "sure" and shown.run is not None and shown.run.painted_shares is not None:
        shares, name = shown.run.painted_shares - 0.5, "positive in refits"
        styles, ends = _score_styles(colours), ("never", "always")
        paint = Paint("How often instances are painted positive", styles, shares, ramp_ends=ends)
        return replace(paint, to_codes=lambda values: _levels(values, 0.5), score_name=name)
    if colour in ("inferred", "given", "sure"):
        given = "given the predicted bag label"
        if shown.focus is not None:
            rest, own = _two_labels("inferred")
            named = (
                replace(rest, name="the rest"),
                replace(own, name=f"inferred {shown.class_phrase(shown.focus)}"),
            )
            return Paint("Instance labels", named, inferred, qualifier=given)
        if shown.many_classes:
            classes = _class_labels(shown)
            return Paint("Instance labels", classes, inferred, qualifier=given, n_classes=len(classes) - 1)
        return _with_overruled(
            Paint("Instance labels", _two_labels("inferred"), inferred, qualifier=given), shown
        )
    if colour == "score":
        scores, span, name = frame.focused.instance_scores, frame.score_range, shown.score_name
        styles, ends = _score_styles(colours), (f"−{span:g}", f"+{span:g}")
        return Paint(
            "Instance scores", styles, scores, False, lambda s: _levels(s, span), ends, score_name=name
        )
    if colour == "attention":
        sizes = shown.data.dataset.bags.sizes
        weights = frame.focused.attention_in(sizes) * np.repeat(sizes, sizes)
        paint = Paint("Attention", _attention_styles(colours), weights, to_codes=_attention_levels)
        ends = ("0", f"{_KEENEST} × even")
        return replace(paint, ramp_ends=ends, qualifier="whether for or against", score_name="weight")
    if colour == "errors" and shown.truth is not None:
        styles = (
            _right("right"),
            Style("missed positive", colours.series[4], "s", 1.3, outlined=True),
            Style("false positive", colours.error, "x", 1.5, outlined=True),
        )
        claimed = np.asarray(frame.prediction.instance_labels) > 0
        errors = (claimed != shown.truth).view(np.uint8) << claimed
        return _where_known(Paint("Errors in the instance labels", styles, errors), shown.truth)
    return _bag_paint(shown, colour)


def _with_overruled(paint: Paint, shown: Shown) -> Paint:
    """Instances that lie past a drawn boundary, but are not labelled positive, get a paler colour."""
    past = shown.past_the_boundary
    if past is None or not (overruled := past & (paint.values == 0)).any():
        return paint
    colours = theme.current()
    pale = Style("overruled by its bag", colours.tint(colours.positive, 0.5), "o", brightness=_DIM)
    return replace(paint, styles=(*paint.styles, pale), values=paint.values + 2 * overruled.view(np.uint8))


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


def _levels(scores: np.ndarray, span: float) -> np.ndarray:
    """Exactly the scores above zero get the upper half of the levels."""
    levels = scores * (_SCORE_LEVELS / span)
    np.ceil(levels, out=levels).clip(1 - _SCORE_LEVELS, _SCORE_LEVELS, out=levels)
    levels += _SCORE_LEVELS - 1
    return levels


def _attention_levels(weights: np.ndarray) -> np.ndarray:
    return np.minimum(weights * (_SCORE_LEVELS / _KEENEST), _SCORE_LEVELS - 1)


@lru_cache
def _attention_styles(colours: theme.Theme) -> tuple[Style, ...]:
    """In a colour of neither class, as attention has no sign."""
    return tuple(
        Style(
            "",
            colours.tint(colours.series[3], 0.2 + 0.8 * share),
            "o",
            0.7 + 0.7 * share,
            0.15 + 0.85 * share,
        )
        for share in np.linspace(0, 1, _SCORE_LEVELS).tolist()
    )


@lru_cache(maxsize=8)
def _faded(styles: tuple[Style, ...], colours: theme.Theme) -> tuple[Style, ...]:
    grey = colours.tint(colours.muted, 0.33)
    return tuple(Style(each.name, grey, each.symbol, 0.8 * each.size, _DIM / 3, lift=-1) for each in styles)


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
