"""What each colouring means where the bags' labels are numbers."""

from dataclasses import replace

import numpy as np

from mimn_gui.explore.state.scale import Scale
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.views.palette import (
    LEVELS,
    Paint,
    signed_levels,
    signed_styles,
    unsigned_styles,
    value_styles,
)
from mimn_gui.kit import theme


def bag_number_paint(shown: Shown, colour: str) -> Paint | None:
    """The colouring "predicted", "errors", or else by the true numbers. None for bags that have none."""
    labels, name = shown.data.dataset.labels, shown.target.names[0]
    if shown.frame is not None and colour == "predicted":
        predicted = shown.frame.prediction.decision
        return _scaled("Predicted numbers", f"predicted {name}", predicted, shown.number_scale, True)
    if labels is None:
        return None
    if shown.frame is not None and colour == "errors":
        reach = Scale.around(0, float(labels.std())).high  # the usual error of predicting the mean
        errors, ends = shown.frame.prediction.decision - labels, (f"−{reach:g}", f"+{reach:g}")
        paint = Paint("Errors", signed_styles(theme.current()), errors, True, ramp_ends=ends, is_wash=True)
        return replace(paint, to_codes=lambda each: signed_levels(each, reach), score_name="predicted − true")
    return _scaled("Bags' numbers", f"bag's {name}", labels, shown.number_scale, True)


def value_paint(shown: Shown) -> Paint | None:
    """The colouring on show if it is of the instances' values, and else None."""
    colour, run, values = shown.colour, shown.run, shown.scores
    if colour == "truth" and shown.truth is not None:
        return _true_values(shown.truth)
    if colour == "sure" and run is not None and run.stability is not None:
        scale = Scale.around(0, float(np.quantile(run.stability, 0.98)))
        paint = _scaled("How much values vary", "standard deviation over refits", run.stability, scale)
        return replace(paint, styles=unsigned_styles(theme.current()))
    if colour in ("score", "sure") and values is not None and shown.frame and shown.frame.value_scale:
        return _scaled("Instance values", shown.score_name, values, shown.frame.value_scale)
    return None


def _scaled(title: str, name: str, values: np.ndarray, scale: Scale, per_bag: bool = False) -> Paint:
    paint = Paint(title, value_styles(theme.current()), values, per_bag, score_name=name, is_wash=True)
    return replace(paint, to_codes=lambda each: scale.levels(each, LEVELS), ramp_ends=scale.ends)


def _true_values(truth: np.ndarray) -> Paint:
    """Instances whose value is unknown are faded."""
    is_known = ~np.isnan(truth)
    known = truth[is_known] if is_known.any() else np.zeros(1)
    scale = Scale.around(float(known.min()), float(known.max()))
    paint = _scaled("True instance values", "true value", np.nan_to_num(truth), scale)
    return paint if is_known.all() else replace(paint, selection=is_known)
