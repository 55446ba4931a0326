"""What each colouring means, for the scatter, the images and the patch map alike."""

from dataclasses import replace

import numpy as np

from mimn_engine.results import Prediction
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.views.number_paint import bag_number_paint, value_paint
from mimn_gui.explore.views.palette import DIM, LEVELS, Paint, signed_levels, signed_styles, unsigned_styles
from mimn_gui.kit import theme
from mimn_gui.kit.items import Style

_KEENEST = 4  # times an even share of the attention, where its scale ends


def class_styles(shown: Shown, pattern: str = "{}") -> tuple[Style, ...]:
    colours, named = theme.current(), shown.class_name if pattern == "{}" else shown.class_phrase
    return tuple(
        Style(pattern.format(named(k)), colours.colour(k), theme.SYMBOLS[k % len(theme.SYMBOLS)])
        for k in range(len(shown.data.dataset.class_names))
    )


def mistake_name(shown: Shown) -> str:
    if shown.focus is None:
        return "with a wrong label" if shown.target.is_label_sets else "misclassified"
    return f"missed or falsely {shown.class_phrase(shown.focus)}"


def bag_paint(shown: Shown, colour: str) -> Paint:
    """A colouring of whole bags: "predicted", "errors", or else their labels."""
    return _fading_the_rest(_bag_paint(shown, colour), shown)


def paint_for(shown: Shown) -> Paint:
    return _fading_the_rest(_instance_paint(shown), shown)


def marker_paint(shown: Shown) -> Paint:
    """`paint_for` where instances are markers. With two labels, a marker's shape says which its bag has."""
    paint = paint_for(shown)
    has_two_labels = shown.target.is_two_classes or shown.focus is not None
    if shown.colour in ("bag", "errors") or not has_two_labels or shown.data.dataset.labels is None:
        return paint
    shapes = _bag_paint(shown, "bag").styles
    return replace(paint, shapes=shapes, shape_codes=shown.data.spread_labels(shown.focus))


def _fading_the_rest(paint: Paint, shown: Shown) -> Paint:
    return replace(paint, selection=shown.selection.mask) if shown.selection else paint


def _bag_paint(shown: Shown, colour: str) -> Paint:
    dataset, colours = shown.data.dataset, theme.current()
    if shown.target.is_numbers and (paint := bag_number_paint(shown, colour)):
        return paint
    if shown.frame is not None and colour == "predicted":
        return _by_class(shown, "Predicted bag labels", "predicted: {}", shown.frame.focused.labels)
    if (labels := shown.data.labels_in_focus(shown.focus)) is None:
        return Paint(
            "Bags", (Style("bag with no label", colours.muted),), np.zeros(len(dataset.bags), int), True
        )
    if colour == "errors" and (is_wrong := shown.misclassified) is not None:
        wrong = Style("bag misclassified", colours.error, "x", 1.2, outlined=True)
        styles = (_right("bag classified correctly"), wrong)
        return Paint("Misclassified bags", styles, is_wrong, True)
    pattern = (
        "{} bag" if (shown.class_name(0), shown.class_name(1)) == ("negative", "positive") else "bag: {}"
    )
    return _by_class(shown, "Bag labels", pattern, labels)


def _by_class(shown: Shown, title: str, pattern: str, labels: np.ndarray) -> Paint:
    if shown.focus is not None:
        names = (pattern.format(name) for name in (shown.rest_name, shown.class_phrase(shown.focus)))
        rest, own = (
            Style(name, theme.current().series[k], theme.SYMBOLS[k], lift=k) for k, name in enumerate(names)
        )
        return Paint(title, (rest, own), labels, True)
    styles = class_styles(shown, "{}" if shown.can_focus else pattern)
    if shown.target.is_label_sets:
        return _by_label_set(title, pattern, styles, labels)
    return Paint(title, styles, labels, True, n_classes=len(styles) * shown.can_focus)


def _by_label_set(title: str, pattern: str, styles: tuple[Style, ...], labels: np.ndarray) -> Paint:
    """A bag with a single label has that label's colour."""
    counts = labels.sum(axis=1).clip(max=2)
    greys = {
        0: _right(pattern.format("no label")),
        2: Style(pattern.format("several labels"), theme.current().muted, size=0.75),
    }
    present = [count for count in greys if count in counts]
    codes = np.where(counts == 1, len(present) + labels.argmax(axis=1), np.searchsorted(present, counts))
    singles = (replace(style, lift=1) for style in styles)
    return Paint(title, (*map(greys.__getitem__, present), *singles), codes, True, n_classes=len(styles))


def _instance_paint(shown: Shown) -> Paint:
    colour, frame = shown.colour, shown.frame
    if colour == "attention" and frame is not None:
        return _attention_paint(frame.focused, shown.data.dataset.bags.sizes)
    if shown.target.is_numbers:
        return value_paint(shown) or _bag_paint(shown, colour)
    if colour == "truth" and shown.truth is not None:
        return _where_known(_truth_paint(shown, shown.truth), shown.truth)
    if frame is None or frame.focused.instance_labels is None or frame.focused.instance_scores is None:
        return _bag_paint(shown, colour)
    inferred = frame.focused.instance_labels
    if colour == "given" and frame.given is not None and frame.given.instance_labels is not None:
        given = "given the true bag label"
        return Paint("Instance labels", _two_labels("inferred"), frame.given.instance_labels, qualifier=given)
    if colour == "sure" and shown.run is not None and shown.run.stability is not None:
        return _stability_paint(shown, shown.run.stability, inferred)
    if colour in ("inferred", "given", "sure"):
        paint = _label_paint(shown, "Instance labels", "inferred", inferred, shown.can_focus)
        paint = replace(paint, qualifier="given the predicted bag label" + "s" * shown.target.is_label_sets)
        return paint if shown.can_focus else _with_overruled(paint, shown)
    if colour == "score":
        scores, span, name = frame.focused.instance_scores, frame.score_range, shown.score_name
        styles, ends = signed_styles(theme.current()), (f"−{span:g}", f"+{span:g}")
        return Paint(
            "Instance scores", styles, scores, False, lambda s: signed_levels(s, span), ends, score_name=name
        )
    if colour == "errors" and shown.truth is not None:
        return _where_known(_error_paint(shown, frame.prediction, shown.truth), shown.truth)
    return _bag_paint(shown, colour)


def _label_paint(shown: Shown, title: str, how: str, labels: np.ndarray, are_several: bool) -> Paint:
    """Instance labels: 0 and 1, unless they `are_several` with none in focus, when k + 1 is the k-th."""
    rest, own = _two_labels(how)
    if not are_several:
        return Paint(title, (rest, own), labels)
    if shown.focus is not None:
        name = f"{how} {shown.class_phrase(shown.focus)}"
        return Paint(title, (replace(rest, name="the rest"), replace(own, name=name)), labels)
    styles = (_right("background"), *(replace(each, outlined=True) for each in class_styles(shown)))
    return Paint(title, styles, labels, n_classes=len(styles) - 1, is_wash=shown.target.is_label_sets)


def _truth_paint(shown: Shown, truth: np.ndarray) -> Paint:
    """Only with label sets does a true label say which of several an instance has."""
    are_several = shown.target.is_label_sets
    labels = truth == shown.focus + 1 if are_several and shown.focus is not None else truth
    return _label_paint(shown, "True instance labels", "truly", labels, are_several)


def _error_paint(shown: Shown, prediction: Prediction, truth: np.ndarray) -> Paint:
    colours, claimed = theme.current(), np.asarray(prediction.instance_labels)
    are_several = shown.shows_all_labels
    if not shown.target.is_label_sets:
        claimed = claimed > 0
    elif shown.focus is not None:
        claimed, truth = claimed == shown.focus + 1, truth == shown.focus + 1
    styles = (
        _right("right"),
        Style("missed" if are_several else "missed positive", colours.series[4], "s", 1.3, outlined=True),
        Style("wrong label" if are_several else "false positive", colours.error, "x", 1.5, outlined=True),
    )
    return Paint("Errors in the instance labels", styles, (claimed != truth).view(np.uint8) << (claimed > 0))


def _stability_paint(shown: Shown, shares: np.ndarray, inferred: np.ndarray) -> Paint:
    """`shares` are those of `painting_stability`."""
    painted = "positive"
    if shown.shows_all_labels:
        shares, painted = shares[inferred, np.arange(len(inferred))], "as they are now"
    elif shown.target.is_label_sets and shown.focus is not None:
        shares, painted = shares[shown.focus + 1], shown.class_phrase(shown.focus)
    return Paint(
        f"How often instances are painted {painted}",
        signed_styles(theme.current()),
        shares - 0.5,
        to_codes=lambda values: signed_levels(values, 0.5),
        ramp_ends=("never", "always"),
        ramp_middle="half",
        score_name=f"{painted} in refits",
    )


def _attention_paint(prediction: Prediction, sizes: np.ndarray) -> Paint:
    return Paint(
        "Attention",
        unsigned_styles(theme.current()),
        prediction.attention_in(sizes) * np.repeat(sizes, sizes),
        to_codes=lambda weights: np.minimum(weights * (LEVELS / _KEENEST), LEVELS - 1),
        ramp_ends=("0", f"{_KEENEST} × even"),
        qualifier="" if prediction.kind == "numbers" else "whether for or against",
        score_name="weight",
    )


def _with_overruled(paint: Paint, shown: Shown) -> Paint:
    """Instances that lie past a drawn boundary, but are not labelled positive, get a paler colour."""
    past = shown.past_the_boundary
    if past is None or not (overruled := past & (paint.values == 0)).any():
        return paint
    colours = theme.current()
    pale = Style("overruled by its bag", colours.tint(colours.positive, 0.5), "o", brightness=DIM)
    return replace(paint, styles=(*paint.styles, pale), values=paint.values + 2 * overruled.view(np.uint8))


def _where_known(paint: Paint, truth: np.ndarray) -> Paint:
    if truth.min() >= 0:
        return paint
    unknown = Style("no true label", theme.current().muted, "t")
    if paint.n_classes:  # which must stay the last styles
        return replace(paint, styles=(unknown, *paint.styles), values=np.maximum(truth + 1, 0))
    styles = (*paint.styles, unknown)
    return replace(paint, styles=styles, values=np.where(truth < 0, len(paint.styles), paint.values))


def _right(name: str) -> Style:
    return Style(name, theme.current().tint(theme.current().muted, 0.45), "o", 0.75, DIM)


def _two_labels(how: str) -> tuple[Style, ...]:
    return (
        Style(f"{how} negative", theme.current().negative, "o", brightness=DIM),
        Style(f"{how} positive", theme.current().positive, "t1", outlined=True),
    )
