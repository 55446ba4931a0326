"""The data on show: where it came from, which bags are held out, and what the views need to draw it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.editing import is_drawable, is_paintable
from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.options import NONE
from mimn_engine.data.provenance import options_in
from mimn_engine.data.source import Source
from mimn_engine.data.splits import has_given_holdout, holdout_split, split_around
from mimn_engine.data.summary import Summary, summarize
from mimn_engine.errors import MimnError
from mimn_engine.numerics.class_weights import balanced_weights
from mimn_engine.numerics.feature_space import FeatureSpace
from mimn_engine.numerics.instance_measures import InstanceMeasures, KnownInstances
from mimn_engine.numerics.intervals import balanced_count, design_effect, wilson_interval
from mimn_engine.numerics.measures import leading_measure_for
from mimn_engine.numerics.patches import patch_boxes
from mimn_engine.numerics.projection import Plane, plane_of
from mimn_engine.numerics.scores import Scores, score
from mimn_engine.numerics.word_scores import Vocabulary
from mimn_engine.parameters import Integer, Real
from mimn_engine.results import Prediction
from mimn_engine.saving.trained_model import TrainedModel
from mimn_engine.schema import saved
from mimn_gui.explore.state.look import STORED_AXES
from mimn_gui.explore.state.scale import Scale

TestShare = Annotated[
    float, Real("Held out", "The share of bags kept from training, to test on.", 0, 0.9, advanced=True)
]
DataSeed = Annotated[
    int,
    Integer("Seed", "Decides the generated bags and which bags are held out.", 0, 2**31 - 1, advanced=True),
]


@saved("data-choice")
@dataclass(frozen=True)
class DataChoice:
    """Everything that decides the data and its split."""

    source: Source | None = field(default_factory=lambda: Source("gaussian"))
    drawing: Dataset | None = None  # the bags themselves, where they have no source
    test_share: TestShare = 0.25
    seed: DataSeed = 0
    test_bags: tuple[int, ...] | None = None  # a fixed split, which overrides the share and the seed

    @property
    def seeded_source(self) -> Source | None:
        if self.source is None or not self.source.is_generated:
            return self.source
        return replace(self.source, options={"random_state": self.seed} | self.source.options)

    def with_options_beneath(self, options: dict[str, Any]) -> "DataChoice":
        """These options fill in what the source leaves out."""
        source = self.source
        return (
            self
            if source is None
            else replace(self, source=replace(source, options=options | source.options))
        )

    @property
    def title(self) -> str:
        return self.source.title if self.source else self.drawing.name if self.drawing else ""

    @property
    def is_file(self) -> bool:
        return self.source is not None and not self.source.is_generated


@dataclass(frozen=True, eq=False)
class Part:
    """Some of the bags, with their instances' rows."""

    bags: np.ndarray
    rows: np.ndarray
    index: np.ndarray | slice  # picks the same rows from an array, more quickly


@dataclass(frozen=True, eq=False)
class Data:
    choice: DataChoice
    dataset: Dataset
    original: Dataset  # as it was read; `dataset` may have been rearranged for a model from elsewhere
    checksum: str  # of the bags as their file gave them; empty for other sources
    held_out: np.ndarray  # per bag
    parts: dict[str, Part]  # "all", "train" and "test"
    owner: np.ndarray  # per instance, its bag
    summary: Summary
    space: FeatureSpace
    plane: Plane  # the two features, or the principal components of more
    vocabulary: Vocabulary | None  # of text
    stored_layouts: dict[str, Plane]  # the maps of cells that the file holds, by `Look.axes`

    @property
    def full_choice(self) -> DataChoice:
        """The choice with every option that shaped the bags, so that no later default alters a saved one."""
        source = self.choice.source
        if source is None or not source.is_generated:
            return self.choice.with_options_beneath(options_in(self.original.recipe))
        defaults = GENERATORS[source.location].defaults
        return self.choice.with_options_beneath(
            {name: defaults[name] for name in defaults if name != "random_state"}
        )

    @property
    def is_encoded_text(self) -> bool:
        """Whether its features stand for words, and mean nothing one by one."""
        return self.vocabulary is not None and (self.dataset.recipe or {}).get("encoder", NONE) != NONE

    @property
    def rearranged(self) -> bool:
        return self.original is not self.dataset

    @cached_property
    def content_checksum(self) -> str:
        """`checksum`, for bags from any source."""
        return self.checksum or self.original.checksum()

    @property
    def why_not_markable(self) -> str:
        """Empty if its instances can be marked."""
        if self.dataset.labels is None:
            return "Marks are for training, which needs bags with labels."
        if self.dataset.target.is_numbers:
            return "Marks need two classes, and these bags have numbers."
        if not self.dataset.target.is_two_classes:
            return "Marks need two classes. Choose a Positive class."
        return "These bags are arranged for the model that was opened. Press Reset first." * self.rearranged

    @cached_property
    def trained_on(self) -> np.ndarray:
        """Whether each bag is a training bag."""
        return np.isin(np.arange(len(self.held_out)), self.parts["train"].bags)

    def patch_side(self, bag: int) -> float:
        """A patch's side in a bag's coordinates: as stated, or else guessed from their spacing."""
        if bag not in self._patch_sides:
            coordinates = self.dataset.coordinates
            assert coordinates is not None
            boxes = patch_boxes(
                [coordinates[self.dataset.bags.span(bag)]], self.dataset.patch_sizes_or_nan[[bag]]
            )
            self._patch_sides[bag] = float(boxes[0, 2])
        return self._patch_sides[bag]

    @cached_property
    def _patch_sides(self) -> dict[int, float]:
        return {}

    @cached_property
    def holds_out_its_own(self) -> bool:
        return has_given_holdout(self.dataset)

    @cached_property
    def drawable(self) -> bool:
        return is_drawable(self.dataset)

    @cached_property
    def paintable(self) -> bool:
        return is_paintable(self.dataset)

    @cached_property
    def _known_instances(self) -> dict[str, KnownInstances]:
        """The instances with true labels, by part; empty if the data has none."""
        if self.dataset.truth is None:
            return {}
        return {name: KnownInstances.of(self.dataset, part.bags) for name, part in self.parts.items()}

    @cached_property
    def leading_measure(self) -> str:
        """From all the bags, so that another split does not change it."""
        labels = self.dataset.labels
        return "accuracy" if labels is None else leading_measure_for(self.dataset.target.kind, labels)

    @property
    def curve_measure(self) -> str:
        """The measure that is followed from step to step of a run."""
        return "accuracy" if self.dataset.target.is_classes else self.leading_measure

    @cached_property
    def number_scale(self) -> Scale:
        """The range of the bags' labels, where those are numbers."""
        return Scale.of_numbers(self.dataset.required_labels())

    @cached_property
    def has_whole_numbers(self) -> bool:
        """Whether every label is a whole number, as a count is."""
        return self.dataset.labels is not None and not (self.dataset.labels % 1).any()

    def labels_in_focus(self, focus: int | None) -> np.ndarray | None:
        """With a class or a label in focus, 1 for its bags and 0 for the rest."""
        labels = self.dataset.labels
        if labels is None or focus is None:
            return labels
        return labels[:, focus] if self.dataset.target.is_label_sets else (labels == focus).astype(np.int64)

    def spread_labels(self, focus: int | None) -> np.ndarray:
        """Per instance, its bag's 0 or 1 of `labels_in_focus`. The last one asked for is kept."""
        if focus not in self._spread_labels:
            self._spread_labels.clear()
            labels = np.asarray(self.labels_in_focus(focus), np.int8)
            self._spread_labels[focus] = self.dataset.bags.spread(labels)
        return self._spread_labels[focus]

    @cached_property
    def _spread_labels(self) -> dict[int | None, np.ndarray]:
        return {}

    def scores(self, prediction: Prediction, part: str) -> Scores | None:
        """How good the prediction is on one part; None where that has no labelled bags."""
        dataset, chosen = self.dataset, self.parts[part]
        if dataset.labels is None or len(chosen.bags) == 0:
            return None
        known = self._known_instances.get(part)
        own = prediction.of_bags(chosen.bags)
        instances = InstanceMeasures(known, prediction) if known else None
        return score(dataset.labels[chosen.bags], own, instances, len(dataset.class_names))

    @cached_property
    def _group_codes(self) -> np.ndarray | None:
        groups = self.dataset.groups
        return None if groups is None else np.unique(groups, return_inverse=True)[1]

    def interval(self, prediction: Prediction, part: str) -> tuple[float, float] | None:
        """The 95% interval of an accuracy. A patient's bags are less evidence than as many patients."""
        labels, bags, codes = self.dataset.labels, self.parts[part].bags, self._group_codes
        if labels is None or len(bags) == 0 or not self.dataset.target.is_classes:
            return None
        is_right = prediction.labels[bags] == labels[bags]
        effect = 1 if codes is None else design_effect(is_right, codes[bags])
        weights, count = np.ones(len(bags)), float(len(bags))
        if self.leading_measure == "balanced_accuracy":
            weights, count = balanced_weights(labels[bags]), balanced_count(labels[bags])
        return wilson_interval(np.mean(is_right * weights) * count / effect, count / effect)


def loading_job(
    choice: DataChoice,
    opened: Dataset | None = None,
    checksum: str = "",
    model: TrainedModel | None = None,
) -> Callable[[], Data]:
    """The job that gets the data ready.

    `opened` spares reading the source again. Otherwise a `checksum` is what the file must still have.
    The features and classes are put in the order that `model` knows.
    """

    def open_data() -> Data:
        source = choice.seeded_source
        features, recipe = (model.feature_names, model.recipe) if model else (None, None)
        if source and checksum and choice.is_file:
            if (dataset := opened or source.open_saved(checksum, features, recipe)) is None:
                raise MimnError(
                    f"{source.title} is not the data that was saved: its bags, features or labels differ."
                )
        else:
            dataset = opened or (source.open(features, recipe) if source else choice.drawing)
        assert dataset is not None
        found = (checksum or dataset.checksum()) if choice.is_file else ""
        aligned = model.align(dataset) if model else dataset
        same = (
            aligned.bags is dataset.bags
            and aligned.labels is dataset.labels
            and aligned.target == dataset.target
        )
        return _prepare(choice, aligned, aligned if same else dataset, found)

    return open_data


def _prepare(choice: DataChoice, dataset: Dataset, original: Dataset, checksum: str) -> Data:
    bags = dataset.bags
    every = np.arange(len(bags))
    if choice.test_bags is not None:
        train, test = split_around(dataset, np.intersect1d(every, choice.test_bags).astype(np.intp))
    elif dataset.labels is not None:
        train, test = holdout_split(dataset, choice.test_share, choice.seed)
    else:
        train, test = every, every[:0]
    held_out = np.isin(every, test)
    masks = {"all": np.ones_like(held_out), "train": np.isin(every, train), "test": held_out}
    parts = {name: _part(bags, mask) for name, mask in masks.items()}
    space = FeatureSpace.of(dataset, parts["train" if len(train) else "all"].bags)
    owner = bags.spread(np.arange(len(bags), dtype=np.int32))
    return Data(
        choice,
        dataset,
        original,
        checksum,
        held_out,
        parts,
        owner,
        summarize(dataset),
        space,
        plane_of(space),
        None if dataset.sentences is None else Vocabulary.of(dataset.sentences),
        _stored_layouts(dataset),
    )


def _stored_layouts(dataset: Dataset) -> dict[str, Plane]:
    """A UMAP comes first, as it is what people know their cells by."""
    layouts, planes = dataset.cells.layouts if dataset.cells else {}, {}
    for entry in sorted(layouts, key=lambda entry: "umap" not in entry.casefold()):
        name = entry.removeprefix("X_")
        name = name.upper() if entry.startswith("X_") and len(name) <= 4 else name
        x, y = layouts[entry].T
        planes[f"{STORED_AXES}{name}"] = Plane.of(
            x, y, (f"{name} 1", f"{name} 2"), f"{entry}, as stored in the file"
        )
    return planes


def _part(bags: Bags, chosen: np.ndarray) -> Part:
    mask = bags.spread(chosen)
    return Part(np.flatnonzero(chosen), np.flatnonzero(mask), slice(None) if chosen.all() else mask)
