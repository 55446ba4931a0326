"""The scores of the step on show in a few words, for the bar along the bottom and the panes' headings."""

from mimn_engine.data.summary import counted
from mimn_engine.numerics.measures import MEASURES
from mimn_engine.numerics.scores import LabelSetScores, Scores
from mimn_gui.explore.state.shown import Shown

# By the leading measure, the widest text that `bag_scores` may give.
WIDEST_SCORES = {
    "accuracy": "A · Accuracy: cross-validated 0.00 (0,000 of 0,000)   ",
    "balanced_accuracy": "95% CI 0.00–0.00 · accuracy 0.00, majority 0.00 · AUC 0.00  ",
    "r2": "RMSE 0.0000 (0.000) · MAE 0.0000 (0.000) · ρ 0.00 (0)     ",
    "ranking_average_precision": "A · Ranking precision: cross-validated 0.00               ",
}
WIDEST_PAINTING = "top is true 0.00 (chance 0.00) · AUC 0.00  "
_SHORT_TITLES = {"ranking_average_precision": "Ranking precision"}


def _short_title(measure: str) -> str:
    return _SHORT_TITLES.get(measure, MEASURES[measure].title)


def bag_scores(shown: Shown) -> tuple[str, str]:
    """The leading measure on bags that the model has not seen, and a line of what is needed to judge it."""
    if shown.frame is None:
        return "", ""
    train, test, leading = shown.frame.train, shown.frame.test, shown.data.leading_measure
    marks = [counted(shown.marks_learned, "mark")] * bool(shown.marks_learned)
    if test is None:
        facts = [f"train {_two_places(getattr(train, leading))}", *marks] if train else []
        return "No bags are held out" * bool(train), " · ".join(facts)
    headline = f"{_short_title(leading)}: {shown.test_name} {_two_places(getattr(test, leading))}"
    if shown.target.is_numbers:
        return f"{headline} (the mean gets {_two_places(test.baseline(leading))})", _of_numbers(test)
    if isinstance(test, LabelSetScores):
        return headline, _of_label_sets(shown, test)
    if leading == "accuracy":
        headline += f" ({round(test.accuracy * test.n_bags):,} of {test.n_bags:,})"
    return headline, " · ".join(marks + _of_classes(shown, test))


def _of_classes(shown: Shown, test: Scores) -> list[str]:
    assert shown.frame is not None and shown.frame.interval is not None
    majority, interval = (
        f"majority {test.baseline('accuracy'):.2f}",
        "95% CI {:.2f}–{:.2f}".format(*shown.frame.interval),
    )
    facts = [majority, interval]
    if shown.data.leading_measure != "accuracy":
        facts = [interval, f"accuracy {test.accuracy:.2f}, {majority}"]
    return facts + ([] if test.auc is None else [f"AUC {test.auc:.2f}"])


def _of_numbers(test: Scores) -> str:
    """Each error has that of predicting the mean in brackets."""
    errors = []
    for name in ("rmse", "mae"):
        measure, trivial = MEASURES[name], test.baseline(name) or 0
        errors.append(
            f"{measure.title} {measure.plain_text(getattr(test, name), trivial)} ({measure.text(trivial)})"
        )
    return " · ".join([*errors, f"ρ {_two_places(test.spearman)}"])


def _of_label_sets(shown: Shown, test: LabelSetScores) -> str:
    facts = [
        f"by frequency {_two_places(test.baseline(test.leading_measure))}",
        f"mean AUC {_two_places(test.auc)}",
    ]
    if shown.focus is not None:
        facts.append(f"{shown.class_phrase(shown.focus)} {_two_places(test.per_label[shown.focus].auc)}")
    return " · ".join(facts)


def instance_scores(shown: Shown) -> tuple[str, str]:
    """Likewise for the painted instances, where their true labels or values are on show."""
    scores = (shown.frame.test or shown.frame.train) if shown.frame else None
    if scores is None or shown.truth is None:
        return "", ""
    if isinstance(scores, LabelSetScores) and shown.focus is not None:
        scores = scores.per_label[shown.focus]
    lines = [
        f"{MEASURES[name].title} {getattr(scores, name):z.2f} (copying {_two_places(scores.baseline(name))})"
        for name in ("instance_f1", "instance_spearman")
        if getattr(scores, name) is not None
    ]
    if scores.top_instance is not None:
        top = f"top is true {scores.top_instance:.2f} (chance {scores.baseline('top_instance'):.2f})"
        auc = f"AUC {scores.auc_within_bags:.2f}"
        lines += [f"{top} · {auc}"] if lines else [f"Instance {auc} within bags", top]
    headline, more, *_ = [*lines, "", ""]
    return headline, more


def figures(shown: Shown) -> list[str]:
    """The scores, most telling first, or why there are none."""
    if shown.frame is None:
        return ["Training…" if shown.run else "Changed: press Train" if shown.stale else "Not trained"]
    part, scores = (shown.test_name, shown.frame.test) if shown.frame.test else ("train", shown.frame.train)
    if scores is None:
        return []
    leading = shown.data.leading_measure
    which = {"balanced_accuracy": ", balanced", "r2": " R²", "ranking_average_precision": " ranking"}
    texts = [f"{part.capitalize()}{which.get(leading, '')} {_two_places(getattr(scores, leading))}"]
    if shown.marks_learned:
        texts[0] += f" ({counted(shown.marks_learned, 'mark')})"
    if shown.truth is not None and scores.instance_f1 is not None:
        texts.append(f"inst. F1 {scores.instance_f1:.2f}")
    if scores.auc is not None:
        texts.append(f"AUC {scores.auc:.2f}")
    if scores.rmse is not None:
        texts.append(f"RMSE {MEASURES['rmse'].text(scores.rmse)}")
    return [*texts, f"{MEASURES[leading].baseline} {_two_places(scores.baseline(leading))}"]


def _two_places(value: float | None) -> str:
    return "–" if value is None else f"{value:z.2f}"
