"""Workspaces: the data or its reference, the settings, the run and the selection, in one file."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.source import Source
from mimn_engine.errors import MimnError
from mimn_engine.saving.documents import read_document, write_document
from mimn_engine.saving.trained_model import TrainedModel
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.pins import Pin
from mimn_gui.explore.state.run import Step
from mimn_gui.lessons.scene import Scene

WORKSPACE_SUFFIX = ".mimn-workspace"
KEPT_GENERATED_BYTES = 50_000_000  # smaller generated sets are kept whole, whatever becomes of generators


@dataclass(frozen=True)
class Workspace:
    scene: Scene
    checksum: str = ""  # of the data file's content
    generated: Dataset | None = None
    model: TrainedModel | None = None
    steps: list[Step] | None = None  # None if the model was trained elsewhere
    model_fits: bool = False  # whether the model is on show, or left over from other data or settings
    pins: list[Pin] = field(default_factory=list)
    collected: list[Scene] = field(default_factory=list)  # for a lesson
    left_drawings: list[DataChoice] = field(default_factory=list)  # that other data has replaced

    def with_source(self, source: Source) -> "Workspace":
        return replace(self, scene=replace(self.scene, data=replace(self.scene.data, source=source)))


def write_workspace(path: str, workspace: Workspace) -> None:
    plain = vars(workspace) | {
        "scene": workspace.scene.to_plain(),
        "pins": [{"steps": pin.steps, "cost": pin.cost} for pin in workspace.pins],
        "collected": [scene.to_plain() for scene in workspace.collected],
        "left_drawings": [replace(workspace.scene, data=each).to_plain() for each in workspace.left_drawings],
        "folder": str(Path(path).resolve().parent),
    }
    write_document(path, "workspace", plain)


def read_workspace(path: str) -> Workspace:
    plain, name = read_document(path, "workspace"), Path(path).name
    try:
        scene = Scene.from_plain(plain["scene"])
        pins = [
            Pin(choice, _steps(pin["steps"]), float(pin["cost"]))
            for choice, pin in zip(scene.pinned, plain["pins"], strict=True)
        ]
        if (model := plain["model"]) is not None:
            model.check(name)
        steps = None if plain["steps"] is None else _steps(plain["steps"])
        collected = [Scene.from_plain(each) for each in plain["collected"]]
        drawings = [Scene.from_plain(each).data for each in plain["left_drawings"]]
        workspace = Workspace(
            scene,
            str(plain["checksum"]),
            plain["generated"],
            model,
            steps,
            bool(plain["model_fits"]),
            pins,
            collected,
            drawings,
        )
        if scene.data.source is not None and scene.data.is_file:
            workspace = workspace.with_source(
                _followed(scene.data.source, plain["folder"], Path(path).resolve().parent)
            )
    except MimnError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise MimnError(f"{name} is damaged ({error}). Restore it from a copy.") from error
    return workspace


def _steps(steps: Any) -> list[Step]:
    if not steps or not all(isinstance(step, Step) for step in steps):
        raise ValueError("its steps are missing")
    return list(steps)


def _followed(source: Source, saved_in: str, found_in: Path) -> Source:
    """Data that was moved together with its workspace is found at the same place relative to it."""

    def follow(path: str) -> str:
        with suppress(ValueError):  # on Windows, paths on two drives have no relative form
            if (beside := found_in / os.path.relpath(path, saved_in)).exists():
                return str(beside.resolve())
        return path

    labels = source.options.get("labels")
    return Source(follow(source.location), source.options | ({"labels": follow(labels)} if labels else {}))
