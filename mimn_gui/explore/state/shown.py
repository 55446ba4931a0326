"""What the views draw: one consistent, unchanging picture of the state."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mimn_engine.schema import saved
from mimn_gui.explore.state.data import Data, Part
from mimn_gui.explore.state.frame import Frame, explains_bags
from mimn_gui.explore.state.run import ModelChoice, Run

VIEWS = {
    "pictures": "Images",
    "patches": "Patch map",
    "instances": "Instances",
    "matrix": "Dissimilarities",
    "map": "Map of bags",
}
DISTANCE_VIEWS = ("matrix", "map")
COLOURS = {
    "bag": "Bag label",
    "inferred": "Inferred label",
    "given": "Inferred, given bag label",
    "score": "Score",
    "predicted": "Predicted bag label",
    "truth": "True label",
    "errors": "Errors",
}
PARTS = {"all": "All bags", "train": "Training", "test": "Held out"}
DETAILS = {"bag": "Bag", "weights": "Weights", "bags": "All bags", "scores": "Scores", "nearest": "Nearest"}
CLOCKS = {"iterations": "Iterations", "seconds": "Seconds"}


@saved("look")
@dataclass(frozen=True)
class Look:
    """How the user wants to see things. Where a wish cannot be met, `Shown` has what is drawn instead."""

    view: str = "pictures"
    colour: str = "inferred"
    part: str = "all"
    details: str = "bag"
    clock: str = "iterations"
    metric: str = "meanmin"
    selected: int = 0
    partner: int | None = None  # a second bag, whose links to the selected one are drawn
    tool: str = "select"
    truth_hidden: bool = False


@dataclass(frozen=True, eq=False)
class Shown:
    data: Data
    model: ModelChoice
    look: Look
    run: Run | None = None  # for this data and, except while a slider is ahead of it, these settings
    frame: Frame | None = None
    stale: bool = False  # there is a result, but for other data or settings

    @cached_property
    def views(self) -> dict[str, str]:
        dataset = self.data.dataset
        missing = {"pictures": dataset.pictures is None, "patches": dataset.coordinates is None}
        return {name: title for name, title in VIEWS.items() if not missing.get(name)}

    @property
    def view(self) -> str:
        return self.look.view if self.look.view in self.views else next(iter(self.views))

    @property
    def truth(self) -> np.ndarray | None:
        return None if self.look.truth_hidden else self.data.dataset.truth

    @cached_property
    def colours(self) -> dict[str, str]:
        trained, labelled = self.frame is not None, self.data.dataset.labels is not None
        instances = self.frame is not None and self.frame.prediction.instance_labels is not None
        available = {
            "bag": True,
            "inferred": instances,
            "given": instances and labelled and self.run is not None and explains_bags(self.run),
            "score": instances,
            "predicted": trained,
            "truth": self.truth is not None,
            "errors": trained and labelled,
        }
        return {name: title for name, title in COLOURS.items() if available[name]}

    @property
    def colour(self) -> str:
        return next(name for name in (self.look.colour, "predicted", "bag") if name in self.colours)

    @property
    def applied(self) -> bool:
        return self.run is not None and self.run.applied

    @property
    def parts(self) -> dict[str, str]:
        undivided = self.applied or not all(len(part.bags) for part in self.data.parts.values())
        return {"all": PARTS["all"]} if undivided else PARTS

    @property
    def part_name(self) -> str:
        return self.look.part if self.look.part in self.parts else "all"

    @property
    def part(self) -> Part:
        return self.data.parts[self.part_name]

    @property
    def selected(self) -> int:
        return min(self.look.selected, len(self.data.dataset.bags) - 1)

    def bag_after(self, by: int) -> int:
        """The next bag on show (1) or the previous one (−1), going round at the ends."""
        bags = self.part.bags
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
        return "these bags" if self.applied else "held-out"

    @property
    def tools(self) -> tuple[str, ...]:
        if self.view == "pictures" and self.data.paintable:
            return ("select", "paint", "erase", "flip")
        if self.view != "instances" or not self.data.drawable:
            return ()
        straight = self.model.has_straight_boundary and not self.applied
        return ("select", "positive", "negative", "move", "erase", "flip") + ("line",) * straight

    @property
    def tool(self) -> str:
        return self.look.tool if self.look.tool in self.tools else "select"

    def class_name(self, label: int) -> str:
        return self.data.dataset.class_names[label]

    def describe_bag(self, bag: int) -> str:
        """Such as "Bag 17: positive, predicted negative (held out)"."""
        dataset = self.data.dataset
        facts = ["no label" if dataset.labels is None else self.class_name(dataset.labels[bag])]
        if not facts[0][:1].isalpha():  # a bare number would read as part of the bag's name
            facts[0] = f"class {facts[0]}"
        if self.frame is not None:
            decision = self.frame.prediction.decision[bag]
            facts.append(
                f"predicted {self.class_name(decision.argmax() if decision.ndim else int(decision > 0))}"
            )
        held_out = " (held out)" if self.data.held_out[bag] and len(self.parts) > 1 else ""
        return f"Bag {dataset.bag_ids[bag]}: {', '.join(facts)}{held_out}"

    def describe_instance(self, row: int) -> str:
        dataset, bag = self.data.dataset, int(self.data.owner[row])
        ids = dataset.instance_ids
        facts = [f"Instance {row - dataset.bags.offsets[bag] + 1 if ids is None else ids[row]}"]
        prediction = self.frame.prediction if self.frame else None
        if prediction and prediction.instance_scores is not None and prediction.instance_labels is not None:
            facts.append(f"score {prediction.instance_scores[row]:+.2f}")
            facts.append(f"inferred {'+' if prediction.instance_labels[row] else '−'}")
        if self.truth is not None and self.truth[row] >= 0:
            facts.append(f"truly {'+' if self.truth[row] else '−'}")
        return f"{', '.join(facts)}  ·  {self.describe_bag(bag)}"
