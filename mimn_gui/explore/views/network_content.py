"""What the drawn network says of the selected bag. Its numbers are rounded so that they add up as written."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from mimn_engine.data.summary import counted
from mimn_engine.numerics.decisions import highest
from mimn_gui.explore.state.shown import Shown
from mimn_gui.explore.views.written_sums import decimals_for, first_distinct, folded, rounded_to_sum

if TYPE_CHECKING:
    from mimn_engine.markov.explanation import Labelling


@dataclass(frozen=True)
class Node:
    """One instance, or all that have no line of their own."""

    row: int | None
    name: str
    score: float
    score_text: str
    weight: float  # from 0 to 1: its hidden label, or its attention beside the bag's highest
    weight_text: str
    term: float
    flipped: bool = False


@dataclass(frozen=True, eq=False)
class Total:
    """A box that adds up."""

    side: int  # the bag label that it speaks for
    title: str
    lines: list[tuple[str, float]]
    count_weights: np.ndarray | None = None  # of the counts 0 … m
    count: int = 0


@dataclass(frozen=True, eq=False)
class Content:
    rows: slice  # of the bag
    headings: tuple[str, str]  # of the weights and of the terms
    nodes: list[Node]
    totals: list[Total]
    side: int  # of the total that the nodes feed
    decision: float
    decision_name: str
    decimals: int
    sentence: str

    @property
    def can_flip(self) -> bool:
        return len(self.totals) > 1


def signed(value: float, decimals: int) -> str:
    text = f"{value:+z.{decimals}f}" if math.isfinite(value) else "-∞"
    return text.replace("-", "−") if value else "0"


def content_of(shown: Shown, room: int, side: int | None, forced: Mapping[int, bool]) -> Content:
    """The diagram's content in `room` lines, for the bag label `side` and with some instances `forced`."""
    assert shown.frame is not None
    bag, dataset = shown.frame.request.selected, shown.data.dataset
    rows, explanation = dataset.bags.span(bag), shown.frame.explanation
    if explanation is None:
        return _weighed(shown, rows, room)
    if side is None:  # as in the main view
        side = int(dataset.required_labels()[bag] if shown.colour == "given" else explanation.decision > 0)
    decimals = decimals_for(explanation.totals.max(axis=1))
    # The decision is rounded first, so that it reads here as it does everywhere else.
    decision, lower = round(explanation.decision, decimals), round(explanation.totals[0].max(), decimals)
    labellings = [explanation.labelling(k, forced if k == side else None) for k in range(2)]
    totals = [
        _total(shown, k, labellings[k], lower + k * decision, decimals, bool(forced) and k == side)
        for k in range(2)
    ]
    wanted = chain(_selected(shown, rows), forced, explanation.telling(side))
    scores, factor = explanation.instance_scores, explanation.factor
    own = sorted(first_distinct(wanted, len(scores), room), key=lambda index: (-scores[index], index))
    terms = rounded_to_sum(folded(labellings[side].terms, own), totals[side].lines[0][1], decimals)
    labels, nodes, plain = folded(labellings[side].labels, own), [], math.isclose(factor, 1)
    for index, label, term in zip(own, labels, terms, strict=False):
        text = signed(term if label else scores[index], decimals) if plain else signed(scores[index], 2)
        name, row = shown.instance_name(rows.start + index), rows.start + index
        nodes.append(Node(row, name, scores[index], text, label, f"{label:.0f}", term, index in forced))
    if others := len(scores) - len(own):
        count = f"{labels[-1]:,.0f} on" if labels[-1] else "0"
        nodes.append(Node(None, f"{others:,} more", 0, "", labels[-1] / others, count, terms[-1]))
    sentence = "" if plain else f"{factor:.3g} is the factor for a bag of {len(scores):,}. "
    sentence += "ψ₊ includes what the whole bag adds. " * explanation.has_whole_bag
    sentence = _price(totals[side], decimals) if forced else sentence
    headings = "label\nhᵢ", "adds\n" + f"{factor:.3g} " * (not plain) + "hᵢsᵢ"
    return Content(rows, headings, nodes, totals, side, decision, "F(+) − F(−)", decimals, sentence)


def _total(
    shown: Shown, side: int, labelling: "Labelling", best: float, decimals: int, by_hand: bool
) -> Total:
    assert shown.frame is not None
    count, k = int(np.count_nonzero(labelling.labels)), shown.frame.explained_class
    parts = np.array([labelling.terms.sum(), labelling.count_weight])
    total = round(parts.sum(), decimals) if by_hand else best
    parts = rounded_to_sum(parts, total, decimals) if math.isfinite(total) else parts.round(decimals)
    lines = [("instances", parts[0]), (f"ψ{'₋₊'[side]}({count:,})", parts[1])]
    lines += [("yours", total)] * by_hand + [(f"{'best, ' * by_hand}F({'−+'[side]})", best)]
    kind = ("negative", "positive")[side] if k is None else "not " * (not side) + shown.class_phrase(k)
    return Total(side, f"if {kind}", lines, shown.frame.explanation.count_weights[side], count)


def _weighed(shown: Shown, rows: slice, room: int) -> Content:
    assert shown.frame is not None
    prediction, k = shown.frame.prediction, shown.frame.explained_class
    assert prediction.attention is not None and prediction.own_scores is not None
    weights, scores = prediction.attention[k or 0, rows], prediction.own_scores[k or 0, rows]
    exact = weights.astype(np.float64) * scores
    sides = np.array([exact[exact > 0].sum(), exact[exact < 0].sum()])
    decimals = decimals_for(sides)
    logit = round(float(np.ravel(shown.frame.judged.decision)[k or 0]), decimals)
    wanted = chain(_selected(shown, rows), [int(weights.argmax())], highest(np.abs(exact), room).tolist())
    own = sorted(first_distinct(wanted, len(exact), room), key=lambda index: (-exact[index], index))
    terms, shares = rounded_to_sum(folded(exact, own), logit, decimals), folded(weights, own)
    places = decimals_for([weights.max()])
    texts = [f"{share:.{places}f}" for share in rounded_to_sum(shares, 1, places)]
    nodes = []
    for index, share, text, term in zip(own, shares / weights.max(), texts, terms, strict=False):
        row, score = rows.start + index, scores[index]
        nodes.append(Node(row, shown.instance_name(row), score, signed(score, 2), share, text, term))
    if others := len(exact) - len(own):
        nodes.append(
            Node(None, f"{others:,} more", 0, "", shares[-1] / others / weights.max(), texts[-1], terms[-1])
        )
    lines = [("for", terms[terms > 0].sum()), ("against", terms[terms < 0].sum()), ("Σ aᵢsᵢ", logit)]
    total = Total(1, "weighted sum" if k is None else f"for {shown.class_phrase(k)}", lines)
    sentence = "The weights add up to 1. Only a score says for or against."
    return Content(
        rows, ("weight\naᵢ", "adds\naᵢsᵢ"), nodes, [total], 1, logit, "the bag's logit", decimals, sentence
    )


def verdict(shown: Shown) -> tuple[str, str]:
    """The bag's predicted label, and with more than two classes its strongest rival to the class on show."""
    assert shown.frame is not None
    prediction, bag = shown.frame.prediction, shown.frame.request.selected
    name = shown.class_phrase(prediction.labels[bag])
    if not shown.target.is_many_classes:
        return name, ""
    decisions = shown.frame.judged.decision[0]
    rival = next(k for k in np.argsort(-decisions) if k != shown.frame.explained_class)
    return name, f"vs {shown.class_phrase(rival)} {signed(decisions[rival], 2)}"


def _selected(shown: Shown, rows: slice) -> list[int]:
    row = shown.instance
    return [row - rows.start] if row is not None and rows.start <= row < rows.stop else []


def _price(total: Total, decimals: int) -> str:
    (_, yours), (_, best) = total.lines[-2:]
    if math.isfinite(yours):
        return f"Your labelling costs {max(0, best - yours):.{decimals}f}. The model keeps the best one."
    return f"Forbidden: {total.title}, the bag cannot hold {counted(total.count, 'positive instance')}."
