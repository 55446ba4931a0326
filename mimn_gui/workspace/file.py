"""Workspaces: the data or its reference, the settings, the run and the selection, in one file."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.source import Source
from mimn_engine.saving.documents import write_document
from mimn_engine.saving.trained_model import TrainedModel
from mimn_engine.schema import Fields, migration, restore, saved
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.marks import Marks
from mimn_gui.explore.state.pins import Pin
from mimn_gui.explore.state.run import Step
from mimn_gui.kit.documents import read_saved
from mimn_gui.lessons.lesson import Lesson
from mimn_gui.lessons.results import Attempt
from mimn_gui.lessons.scene import Scene, checked_bags, checked_data, checked_model

WORKSPACE_SUFFIX = ".mimn-workspace"
KEPT_GENERATED_BYTES = 50_000_000  # smaller generated sets are kept whole, whatever becomes of generators


@saved("kept-comparison")
@dataclass(frozen=True)
class KeptComparison:
    record: str  # as an exported run
    embedded: dict[str, Dataset]  # by name, the data that has no file to be read from again
    measure: str | None
    baseline: int | None
    spread: str


@saved("kept-run")
@dataclass(frozen=True)
class KeptRun:
    model: TrainedModel
    steps: list[Step] | None  # None if the model was trained elsewhere
    fits: bool  # whether the model is on show, or left over from other data or settings


@saved("workspace", version=5)
@dataclass(frozen=True)
class Workspace:
    scene: Scene
    checksum: str = ""  # of the data file's content
    generated: Dataset | None = None
    runs: list[KeptRun | None] = field(default_factory=lambda: [None])  # one for each of the scene's models
    pins: list[Pin] = field(default_factory=list)
    draft: Lesson | None = None
    attempts: dict[str, Attempt] = field(default_factory=dict)  # at the goals of lessons
    left_drawings: list[DataChoice] = field(default_factory=list)  # that other data has replaced
    left_marks: list[Marks] = field(default_factory=list)  # likewise
    comparison: KeptComparison | None = None
    folder: str = ""  # where it was saved

    def checked(self) -> "Workspace":
        runs = list(filter(None, self.runs))
        if len(self.runs) != len(self.scene.models):
            raise ValueError("its runs are not those of its models")
        played = [pin.steps for pin in self.pins] + [run.steps for run in runs if run.steps and run.steps[1:]]
        if any(run.steps == [] for run in runs) or not all(
            steps and all(step.snapshot for step in steps) for steps in played
        ):
            raise ValueError("its steps are missing")
        for run in runs:
            run.model.check("Its model", [step.snapshot for step in run.steps or () if step.snapshot])
        for dataset in self.comparison.embedded.values() if self.comparison else ():
            checked_bags(dataset)
        for attempt in self.attempts.values():
            attempt.check()
        for marks in self.left_marks:
            marks.check()
        return replace(
            self,
            scene=self.scene.checked(),
            generated=checked_bags(self.generated),
            pins=[replace(pin, choice=checked_model(pin.choice)) for pin in self.pins],
            draft=self.draft and self.draft.checked(),
            left_drawings=list(map(checked_data, self.left_drawings)),
        )

    def with_source(self, source: Source) -> "Workspace":
        return replace(self, scene=replace(self.scene, data=replace(self.scene.data, source=source)))


@migration("workspace", to_version=2)
def _give_the_parts_their_kinds(fields: Fields) -> Fields:
    """Version 1 kept a pin's settings in the scene, and each drawing as a whole scene."""
    scene = restore(Scene, {}, fields["scene"])
    if scene.data.source is not None and scene.data.source.is_path:  # its run knew of no given split
        scene = replace(scene, data=scene.data.with_options_beneath({"given_split": "none"}))
    pins = zip(scene.pinned, fields["pins"], strict=True)
    return fields | {
        "scene": scene,
        "comparison": None,
        "pins": [restore(Pin, {}, pin | {"choice": choice}) for choice, pin in pins],
        "collected": [restore(Scene, {}, flat) for flat in fields["collected"]],
        "left_drawings": [restore(Scene, {}, flat).data for flat in fields["left_drawings"]],
    }


@migration("workspace", to_version=3)
def _make_a_lesson_of_the_scenes(fields: Fields) -> Fields:
    scenes = tuple(fields.pop("collected"))
    draft = restore(Lesson, {"lesson": 2}, {"title": "My lesson", "scenes": scenes}) if scenes else None
    return fields | {"draft": draft, "attempts": {}}


@migration("workspace", to_version=4)
def _keep_a_run_for_each_pane(fields: Fields) -> Fields:
    fields = dict(fields)
    run = {"model": fields.pop("model"), "steps": fields.pop("steps"), "fits": fields.pop("model_fits")}
    return fields | {"runs": [None if run["model"] is None else restore(KeptRun, {}, run)]}


@migration("workspace", to_version=5)
def _leave_no_marks(fields: Fields) -> Fields:
    return fields | {"left_marks": []}


def write_workspace(path: str, workspace: Workspace) -> None:
    draft, folder = workspace.draft and workspace.draft.stored_at(path), str(Path(path).resolve().parent)
    write_document(path, "workspace", replace(workspace, draft=draft, folder=folder))


def read_workspace(path: str) -> Workspace:
    workspace = read_saved(path, "workspace", Workspace)
    workspace = replace(workspace, draft=workspace.draft and workspace.draft.found_at(path))
    data = workspace.scene.data
    if data.source is None or not data.source.is_path:
        return workspace
    return workspace.with_source(data.source.followed(workspace.folder, Path(path).resolve().parent))
