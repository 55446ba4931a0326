"""A set-up, in the form in which lessons and workspaces keep it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from mimn_engine.data.benchmarks.catalogue import BENCHMARKS, Benchmark
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.provenance import check_recipe
from mimn_engine.data.source import Source
from mimn_engine.dissimilarity.metrics import METRIC
from mimn_engine.parameters import check_settings, parameters_of
from mimn_engine.schema import Fields, migration, restore, saved
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.look import DETAILS, DIAGRAMS, NO_DETAILS, Look
from mimn_gui.explore.state.marks import NO_MARKS, Marks
from mimn_gui.explore.state.panes import MOST_PANES
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.explore.state.spotlight import MOST_SUBJECTS, SUBJECTS
from mimn_gui.explore.state.sweep import SweepChoice
from mimn_gui.lessons import unstated
from mimn_gui.lessons.captions import as_markdown
from mimn_gui.lessons.goal import Goal

WRITTEN = ("caption", "notes", "subject", "controls", "methods", "goal")  # and not read from the window


@saved("scene", version=7)
@dataclass(frozen=True)
class Scene:
    data: DataChoice
    model: ModelChoice
    look: Look
    caption: str = ""  # Markdown
    training: Literal["no", "start", "play", "end"] = "no"  # any but "no" is the playback's mode
    controls: tuple[str, ...] | None = None  # the only settings on offer; None for all
    pinned: tuple[ModelChoice, ...] = ()
    goal: Goal | None = None
    checksum: str = ""  # of a data file's content, where that is known
    carried: Dataset | None = None  # a copy of that content, which is shown in place of the file
    others: tuple[ModelChoice, ...] = ()  # in panes after `model`'s
    chosen: int = 0  # the pane whose settings and details are on show
    sweep: SweepChoice | None = None
    marks: Marks = NO_MARKS
    subject: tuple[str, ...] = ()  # what fills the screen in Present; with none, the whole window does
    notes: str = ""  # for the speaker, in Markdown
    methods: tuple[str, ...] = ()  # the only ones to choose from, if "method" is a control; none for all

    @property
    def is_sealed(self) -> bool:
        """Whether its goal keeps the held-out bags from the student."""
        return self.goal is not None and self.goal.part == "sealed"

    @property
    def models(self) -> tuple[ModelChoice, ...]:
        return (self.model, *self.others)

    @property
    def shows_truth(self) -> bool:
        """Whether it is about the true instance labels, which Present would otherwise hide."""
        return bool(self.subject) and self.look.colour in ("truth", "errors")

    @property
    def missing_benchmark(self) -> Benchmark | None:
        """The public data set that it shows, if that would have to be downloaded first."""
        benchmark = BENCHMARKS.get(self.data.source.location) if self.data.source else None
        return benchmark if benchmark and self.carried is None and not benchmark.is_downloaded else None

    def checked(self) -> "Scene":
        METRIC.check(self.look.metric)
        self.look.check()
        self.marks.check()
        if self.goal is not None:
            self.goal.check()
        if self.sweep is not None:
            self.sweep.check()
        if len(self.subject) > MOST_SUBJECTS or not set(self.subject) <= set(SUBJECTS):
            raise ValueError(f"a scene is about at most {MOST_SUBJECTS} of: {', '.join(SUBJECTS)}")
        if not 0 <= self.chosen < len(self.models) <= MOST_PANES:
            raise ValueError(f"a scene has at most {MOST_PANES} models, of which one is chosen")
        pinned, others = (tuple(map(checked_model, each)) for each in (self.pinned, self.others))
        data, model, carried = checked_data(self.data), checked_model(self.model), checked_bags(self.carried)
        return replace(self, data=data, model=model, pinned=pinned, others=others, carried=carried)


def subjects_of(scene: Scene) -> dict[str, str]:
    """The titles of the parts that it could be about, by name."""
    details, model = scene.look.details, scene.models[scene.chosen]
    has_curves = scene.training != "no" and model.abilities.has_loss_curve
    is_there = {
        "details": details != NO_DETAILS,
        "bins": details == "weights" and model.settings.get("potential") == "gmimn",
        "loss": has_curves or bool(scene.pinned),
        "accuracy": has_curves and not scene.pinned,
        "sweep": scene.sweep is not None,
    }
    titles = SUBJECTS | {"details": (DETAILS | DIAGRAMS).get(details, SUBJECTS["details"])}
    return {name: title for name, title in titles.items() if is_there.get(name, True)}


def checked_bags(dataset: Dataset | None) -> Dataset | None:
    if dataset is not None:
        check_recipe(dataset.recipe or {})
    return dataset and dataset.checked()


def checked_model(choice: ModelChoice) -> ModelChoice:
    """A choice from a file, with the settings that its method has gained since."""
    settings = dict(choice.settings)
    if choice.method in unstated.SETTINGS:
        settings = unstated.SETTINGS[choice.method] | unstated.OF_EVERY_METHOD | settings
    check_settings(choice.abilities.parameters, settings, choice.method)
    choice = replace(ModelChoice.of(choice.method, **settings), tuned=choice.tuned)
    if choice.tuned is not None:
        choice.as_entry()  # which checks the search
    return choice


def checked_data(choice: DataChoice) -> DataChoice:
    """Likewise, with the options that its generator has gained."""
    source, choice = choice.source, replace(choice, drawing=checked_bags(choice.drawing))
    if source is None and choice.drawing is None:
        raise ValueError("a scene has no data")
    check_settings(
        parameters_of(DataChoice), {"test_share": choice.test_share, "seed": choice.seed}, "the split"
    )
    if source is None or not source.is_generated:
        has_pictures = source is not None and "tiles" in source.options
        return choice.with_options_beneath({"encoder": unstated.ENCODER} if has_pictures else {})
    check_settings(GENERATORS[source.location].parameters, source.options, source.location)
    return choice.with_options_beneath(unstated.OPTIONS.get(source.location, {}))


@migration("scene", to_version=2)
def _give_the_parts_their_kinds(flat: Fields) -> Fields:
    """Version 1 was flat, left the tiles of pictures to their default, and pinned only Markov networks."""
    location, options = flat["source"], flat["options"]
    if location and location not in unstated.OPTIONS and _may_hold_pictures(Path(location)):
        options = {"tiles": unstated.TILES} | options
    source = None if location is None else restore(Source, {}, {"location": location, "options": options})
    data = {name: flat[name] for name in ("drawing", "test_share", "seed", "test_bags")}
    models = [(flat["method"], flat["settings"]), *(("mimn", settings) for settings in flat["pinned"])]
    model, *pinned = (
        restore(ModelChoice, {}, {"method": name, "settings": settings}) for name, settings in models
    )
    return {name: flat[name] for name in ("caption", "training", "controls")} | {
        "data": restore(DataChoice, {}, data | {"source": source}),
        "model": model,
        "look": restore(Look, {}, flat["look"] | unstated.LOOK),
        "pinned": tuple(pinned),
    }


@migration("scene", to_version=3)
def _set_no_goal(fields: Fields) -> Fields:
    return fields | {"goal": None}


@migration("scene", to_version=4)
def _keep_the_caption_plain(fields: Fields) -> Fields:
    return fields | {"caption": as_markdown(fields["caption"]), "checksum": "", "carried": None}


@migration("scene", to_version=5)
def _show_one_model(fields: Fields) -> Fields:
    return fields | {"others": (), "chosen": 0, "sweep": None}


@migration("scene", to_version=7)
def _have_no_marks_and_present_the_whole_window(fields: Fields) -> Fields:
    return fields | {"marks": NO_MARKS, "subject": (), "notes": "", "methods": ()}


def _may_hold_pictures(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in ("", ".zip")
