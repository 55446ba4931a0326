"""What the views draw: one consistent, unchanging picture of the state."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mimn_engine.data.appearance import Category
from mimn_engine.data.target import Target
from mimn_engine.data.words import isolated
from mimn_gui.explore.state.data import Data, Part
from mimn_gui.explore.state.frame import Frame, explains_bags
from mimn_gui.explore.state.look import (
    AXES,
    BRUSHES,
    COLOURS,
    DISTANCE_VIEWS,
    NUMBER_COLOURS,
    PARTS,
    STORED_AXES,
    Look,
    Selection,
)
from mimn_gui.explore.state.marks import NO_MARKS, Marks
from mimn_gui.explore.state.run import ModelChoice, Run
from mimn_gui.explore.state.scale import Scale
from mimn_gui.explore.state.view_kinds import VIEWS, views_of

_TICKS = 6
_QUOTED = 48  # characters of a sentence, in a line that says more of it
_SIGNS = {("0", "1"), ("-1", "1"), ("-1", "+1")}  # class names that only say negative and positive


@dataclass(frozen=True, eq=False)
class Shown:
    data: Data
    model: ModelChoice
    look: Look
    run: Run | None = None  # for this data and, except while a slider is ahead of it, these settings
    frame: Frame | None = None
    stale: bool = False  # there is a result, but for other data, settings or marks
    marks: Marks = NO_MARKS

    @cached_property
    def views(self) -> dict[str, str]:
        return views_of(self.data.dataset)

    @cached_property
    def view(self) -> str:
        return self.look.view if self.look.view in self.views else next(iter(self.views))

    @property
    def has_scatter(self) -> bool:
        """The distance views keep it beside them, where a pair's links are drawn."""
        return self.view in ("instances", *DISTANCE_VIEWS)

    @property
    def scores(self) -> np.ndarray | None:
        """The instances' scores for the class in focus."""
        return self.frame.focused.instance_scores if self.frame else None

    @cached_property
    def inferred_labels(self) -> np.ndarray | None:
        """The instances' inferred labels, coded as their true labels are."""
        if self.frame is None or (labels := self.frame.focused.instance_labels) is None:
            return None
        return self.frame.prediction.instance_labels if self.target.is_label_sets else labels > 0

    @property
    def axes_on_offer(self) -> dict[str, str]:
        stored = {name: name.removeprefix(STORED_AXES) for name in self.data.stored_layouts}
        if self.data.dataset.bags.n_features <= 2 and not stored:
            return {}
        titles = stored | AXES | {"score": self.score_noun.capitalize()}
        return {name: title for name, title in titles.items() if name != "score" or self.scores is not None}

    @cached_property
    def axes(self) -> str:
        """The data's own plane is "pca", which for two features is those features."""
        return self.look.axes if self.look.axes in self.axes_on_offer else "pca"

    @property
    def features(self) -> tuple[int, int]:
        first, second = (min(each, self.data.dataset.bags.n_features - 1) for each in self.look.features)
        return first, second

    @property
    def categories(self) -> dict[str, Category]:
        """The categories by which the cells can be summed up."""
        return cells.categories if (cells := self.data.dataset.cells) else {}

    @property
    def category(self) -> str:
        wanted = self.look.category
        likely = (name for name in self.categories if "type" in name.casefold())
        return wanted if wanted in self.categories else next(likely, next(iter(self.categories), ""))

    @property
    def target(self) -> Target:
        return self.data.dataset.target

    @property
    def can_focus(self) -> bool:
        """Whether there are several classes or labels, of which one can be shown against the rest."""
        return self.target.is_many_classes or self.target.is_label_sets

    @property
    def focus(self) -> int | None:
        """The frame may be a moment behind the look, and the words must go with its numbers."""
        if self.frame is not None:
            return self.frame.request.focus
        focus, count = self.look.focus, len(self.data.dataset.class_names)
        return min(focus, count - 1) if self.can_focus and focus is not None else None

    @property
    def shows_all_labels(self) -> bool:
        """Whether the bags have label sets, with no label in focus."""
        return self.target.is_label_sets and self.focus is None

    @property
    def score_name(self) -> str:
        if self.focus is not None:
            return f"score for {self.class_phrase(self.focus)}"
        if self.can_focus:
            return "highest score" if self.target.is_label_sets else "score for the bag's predicted class"
        return f"instance {self.score_noun}"

    @property
    def score_noun(self) -> str:
        """What the model gives an instance."""
        return "value" if self.target.is_numbers else "score"

    def score_text(self, score: float) -> str:
        """An instance's score with its sign, or its value."""
        scale = self.frame.value_scale if self.frame else None
        return f"{score:+.2f}" if scale is None else scale.text(score)

    @cached_property
    def number_scale(self) -> Scale:
        """The range of the bags' numbers: of the true ones, or else of those that a model has predicted."""
        if self.data.dataset.labels is None and self.frame is not None:
            return Scale.of_numbers(self.frame.prediction.decision)
        return self.data.number_scale

    @property
    def bag_threshold(self) -> float | None:
        """Only for scores that all come from one model and are for one class."""
        if self.frame is None or self.cross_validated or self.frame.focused.kind != "classes":
            return None
        if self.can_focus and self.focus is None:
            return None
        return self.frame.model.bag_threshold(self.focus or 0)

    @cached_property
    def wrong(self) -> np.ndarray | None:
        """Per bag, whether it is misclassified; with a class in focus, as that class against the rest.

        A label set is wrong if any of its labels is. A number is never simply right or wrong.
        """
        labels = self.data.labels_in_focus(self.focus)
        if self.frame is None or labels is None or self.target.is_numbers:
            return None
        return (self.frame.focused.labels != labels).reshape(len(labels), -1).any(axis=1)

    @property
    def misclassified(self) -> np.ndarray | None:
        """`wrong`, but a bag of one class is judged whatever class is in focus."""
        if self.wrong is None or self.frame is None or not self.target.is_classes:
            return self.wrong
        return self.frame.prediction.labels != self.data.dataset.labels

    @property
    def cross_validated(self) -> bool:
        return self.frame is not None and self.frame.request.unseen is not None

    @property
    def past_the_boundary(self) -> np.ndarray | None:
        """Per instance, whether it lies past the view's boundary, if that has one."""
        if self.frame is None or self.scores is None:
            return None
        if self.view == "bags" or (self.has_scatter and self.axes == "score"):
            return self.scores > 0
        return self.frame.past_own_boundary if self.has_scatter else None

    @property
    def caveat(self) -> str:
        """What the finished model says of its own painting."""
        run = self.run
        return run.model_at(-1).caveat() if run and run.finished and self.scores is not None else ""

    @property
    def description(self) -> str:
        """The model in words: as it was fitted, or else as it is set."""
        run = self.run
        fitted = run.model_at(-1).description() if run and run.finished and run.latest else ""
        return fitted or self.model.abilities.describe(self.model.settings)

    @property
    def truth(self) -> np.ndarray | None:
        return None if self.look.truth_hidden else self.data.dataset.truth

    @cached_property
    def colours(self) -> dict[str, str]:
        trained, labelled = self.frame is not None, self.data.dataset.labels is not None
        instances = self.scores is not None
        given = labelled and self.run is not None and explains_bags(self.run) and not self.cross_validated
        available = {
            "bag": True,
            "inferred": instances,
            "given": instances and given,
            "score": instances,
            "sure": instances and self.run is not None and self.run.can_refit and not self.cross_validated,
            "attention": self.frame is not None
            and self.frame.focused.attention is not None
            and not self.shows_all_labels,
            "predicted": trained,
            "truth": self.truth is not None,
            "errors": trained and labelled,
        }
        titles = NUMBER_COLOURS if self.target.is_numbers else COLOURS
        return {name: title for name, title in titles.items() if available[name]}

    @property
    def colour(self) -> str:
        fallbacks = ("score",) * self.target.is_numbers + ("predicted", "bag")
        return next(name for name in (self.look.colour, *fallbacks) if name in self.colours)

    @property
    def applied(self) -> bool:
        return self.run is not None and self.run.applied

    @cached_property
    def parts(self) -> dict[str, str]:
        if self.run is not None and self.run.applied:
            return {name: PARTS[name] for name in ("all", self.run.tested_part)}
        undivided = self.cross_validated or not all(len(part.bags) for part in self.data.parts.values())
        return {"all": PARTS["all"]} if undivided else PARTS

    @property
    def part_name(self) -> str:
        return self.look.part if self.look.part in self.parts else "all"

    @cached_property
    def part(self) -> Part:
        return self.data.parts[self.part_name]

    def judged_part(self, unseen_only: bool) -> str:
        """The name of the part on show, or else of the bags that the model has not seen, if there are any."""
        return self.part_name if not unseen_only else "test" if "test" in self.parts else "all"

    def part_phrase(self, name: str) -> str:
        return "cross-validated" if self.cross_validated else self.parts[name].lower()

    @property
    def selected(self) -> int:
        return min(self.look.selected, len(self.data.dataset.bags) - 1)

    @property
    def highlighted(self) -> list[int]:
        """The bags that a view picks out: the selected one, and its partner."""
        return [bag for bag in (self.selected, self.partner) if bag is not None and self.look.highlight]

    @property
    def instance(self) -> int | None:
        row, owner = self.look.instance, self.data.owner
        return row if row is not None and row < len(owner) and owner[row] == self.selected else None

    @property
    def selection(self) -> Selection | None:
        selection = self.look.selection
        return selection if selection and selection.mask.shape == self.data.owner.shape else None

    @cached_property
    def listed_bags(self) -> np.ndarray:
        """The bags with a selected instance, or else all on show."""
        if self.selection is None:
            return self.part.bags
        return np.flatnonzero(np.logical_or.reduceat(self.selection.mask, self.data.dataset.bags.starts))

    @property
    def listed_rows(self) -> np.ndarray:
        """The selected instances, or else all on show; beside one slide, only that slide's."""
        rows = (self.selection or self.part).rows
        if self.view != "slide":
            return rows
        own = np.r_[self.data.dataset.bags.span(self.selected)]
        return own[self.selection.mask[own]] if self.selection else own

    def bag_after(self, by: int) -> int:
        """The next listed bag (1) or the previous one (−1), going round at the ends."""
        bags = self.listed_bags
        place = int(bags.searchsorted(self.selected, "right" if by > 0 else "left")) + min(by, 0)
        return int(bags[place % len(bags)])

    @property
    def partner(self) -> int | None:
        partner = self.look.partner
        return (
            partner
            if partner is not None and self.selected != partner < len(self.data.dataset.bags)
            else None
        )

    @property
    def metric(self) -> str:
        """A method that has its own distance is shown with it."""
        return self.model.settings["metric"] if self.model.abilities.compares_bags else self.look.metric

    @property
    def needs_distances(self) -> bool:
        return self.view in DISTANCE_VIEWS or self.look.details == "nearest"

    @property
    def test_name(self) -> str:
        if self.run is not None and self.run.tested_part == "all":
            return "these bags"
        return "cross-validated" if self.cross_validated else "held-out"

    @property
    def marks_learned(self) -> int:
        """How many marks the result on show rests on."""
        if (frame := self.frame) is None:
            return 0
        if frame.request.unseen is not None:
            return frame.request.unseen.n_marks
        run = frame.request.run
        is_untaught = run.untaught and run.has_curve and frame.request.index < len(run.untaught.steps)
        return 0 if is_untaught else frame.model.n_marks_

    @cached_property
    def tools(self) -> tuple[str, ...]:
        """While the user marks, the brushes take the place of the tools that draw."""
        if self.look.marking and not self.data.why_not_markable:
            return ("select", "lasso", *BRUSHES) if VIEWS[self.view].has_instances else ()
        if self.view == "pictures" and self.data.paintable:
            return ("select", "paint", "erase", "flip")
        if self.view != "instances" or not self.data.drawable:
            return ("select", "lasso") if VIEWS[self.view].has_instances else ()
        fitted_straight = self.frame is None or hasattr(self.frame.model, "coef_")
        own_model = not (self.applied or self.cross_validated)
        straight = self.model.has_straight_boundary and fitted_straight and own_model
        return ("select", "positive", "negative", "move", "erase", "flip") + ("line",) * straight

    @property
    def tool(self) -> str:
        return self.look.tool if self.look.tool in self.tools else "select"

    def class_name(self, label: int) -> str:
        names = self.data.dataset.class_names or Target.classes().names
        return ("negative", "positive")[label] if tuple(names) in _SIGNS else names[label]

    def class_phrase(self, label: int) -> str:
        """For use among words, where a bare number would be misread."""
        name = self.class_name(label)
        return name if name[:1].isalpha() else f"{self.class_noun} {name}"

    @property
    def class_noun(self) -> str:
        return "label" if self.target.is_label_sets else "class"

    @property
    def rest_name(self) -> str:
        """What the bags without the class or the label in focus are called."""
        is_label = self.target.is_label_sets and self.focus is not None
        return f"no {self.class_phrase(self.focus or 0)}" if is_label else "others"

    def label_text(self, label: Any) -> str:
        """A bag's label of any kind: its class, its labels or its number."""
        if self.target.is_numbers:
            is_whole = self.data.has_whole_numbers and label % 1 == 0
            return f"{label:z.0f}" if is_whole else self.number_scale.text(label)
        if self.target.is_label_sets:
            return " & ".join(self.target.names[k] for k in np.flatnonzero(label)) or "none"
        return self.class_name(label)

    def number_ticks(self, numbers: np.ndarray, places: np.ndarray) -> list[tuple[float, str]]:
        """A few ticks for an axis along which bags stand at `places`, in the order of their `numbers`."""
        chosen = [int((k + 0.5) / _TICKS * len(numbers)) for k in range(_TICKS if len(numbers) else 0)]
        return [(float(places[k]), self.label_text(numbers[k])) for k in dict.fromkeys(chosen)]

    def truth_text(self, truth: float) -> str:
        """An instance's true label or value; empty where it is unknown."""
        if self.target.is_numbers:
            return "" if np.isnan(truth) else f"{truth:z.4g}"
        if self.target.is_label_sets:
            return self.class_phrase(int(truth) - 1) if truth > 0 else "" if truth < 0 else "background"
        return {0: "−", 1: "+"}.get(int(truth), "")

    def instance_name(self, row: int) -> str:
        dataset = self.data.dataset
        ids = dataset.instance_ids
        return str(row - dataset.bags.offsets[self.data.owner[row]] + 1 if ids is None else ids[row])

    def quoted_sentence(self, row: int, longest: int = _QUOTED) -> str:
        """An instance's words in quotation marks; empty unless the data is text."""
        sentences = self.data.dataset.sentences
        return "" if sentences is None else f"“{isolated(sentences[row], longest)}”"

    def place_of(self, row: int) -> str:
        """An instance's coordinates as text, for data that has them."""
        assert self.data.dataset.coordinates is not None
        return "({:.7g}, {:.7g})".format(*self.data.dataset.coordinates[row])

    @property
    def has_network(self) -> bool:
        method, target = self.model.abilities, self.target
        return (method.explains_bags or method.weighs_instances) and not (
            target.is_numbers or target.is_label_sets
        )

    def describe_bag(self, bag: int) -> str:
        """Such as "Bag 17: positive, predicted negative (held out)"."""
        dataset = self.data.dataset
        named = self.class_phrase if self.target.is_classes else self.label_text
        quantity = f"{self.target.names[0]} " if self.target.is_numbers else ""
        facts = ["no label" if dataset.labels is None else quantity + named(dataset.labels[bag])]
        if self.frame is not None:
            facts.append(f"predicted {self.label_text(self.frame.prediction.labels[bag])}")
        held_out = " (held out)" if self.data.held_out[bag] and len(self.parts) > 1 else ""
        if self.frame is not None and (unseen := self.frame.request.unseen):
            held_out = f" (fold {unseen.fold_of[bag] + 1})"
        return f"Bag {dataset.bag_ids[bag]}: {', '.join(facts)}{held_out}"

    def describe_instance(self, row: int) -> str:
        dataset, bag = self.data.dataset, int(self.data.owner[row])
        facts = [
            self.quoted_sentence(row)
            or f"{'Cell' if dataset.cells else 'Instance'} {self.instance_name(row)}"
        ]
        if category := self.categories.get(self.category):
            facts += filter(None, [category.levels[category.codes[row]]])
        if dataset.coordinates is not None:
            facts[0] += f" at {self.place_of(row)}"
        prediction = self.frame.focused if self.frame else None
        if prediction and prediction.instance_scores is not None:
            facts.append(f"{self.score_noun} {self.score_text(prediction.instance_scores[row])}")
        if (inferred := self.inferred_labels) is not None:
            facts.append(f"inferred {self.truth_text(inferred[row])}")
        if (mark := self.marks.label_of(row)) >= 0:
            facts.append(f"marked {'+' if mark else '−'}" + " but not used" * (not self.data.trained_on[bag]))
        if self.truth is not None and (truly := self.truth_text(self.truth[row])):
            facts.append(f"truly {truly}")
        return f"{', '.join(facts)}  ·  {self.describe_bag(bag)}"
