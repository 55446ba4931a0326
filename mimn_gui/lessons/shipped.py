"""The lessons that come with the app. They are short JSON files, in which the rest takes its default."""

import json
from typing import Any

import numpy as np

from mimn_engine.data.source import Source
from mimn_engine.methods import DEFAULT_METHOD
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.look import NO_DETAILS, Look
from mimn_gui.explore.state.marks import NO_MARKS, Marks
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.explore.state.sweep import SweepChoice
from mimn_gui.kit.assets import asset
from mimn_gui.lessons.goal import Goal
from mimn_gui.lessons.lesson import Lesson
from mimn_gui.lessons.scene import Scene


def shipped_lessons() -> dict[str, dict[str, Any]]:
    """Each one's JSON by its file's stem, in teaching order. Making a `Lesson` may import scikit-learn."""
    return {path.stem: json.loads(path.read_bytes()) for path in sorted(asset("lessons").glob("*.json"))}


def lesson_from(written: dict[str, Any]) -> Lesson:
    return Lesson(written["title"], tuple(_scene(written["common"], own) for own in written["scenes"]))


def _scene(common: dict[str, Any], own: dict[str, Any]) -> Scene:
    """Each starts from the lesson's "common" entries.

    Their settings are for the default method alone, and their options for their own source.
    """
    scene, look = common | own, common.get("look", {}) | own.get("look", {})
    options = ({} if "source" in own else common.get("options", {})) | own.get("options", {})
    shared = {} if "method" in own else common.get("settings", {})
    model, *pinned = (
        ModelChoice.of(own.get("method", DEFAULT_METHOD), **shared | settings)
        for settings in (own.get("settings", {}), *own.get("pinned", ()))
    )
    others = tuple(
        ModelChoice.of(
            each.get("method", DEFAULT_METHOD),
            **({} if "method" in each else common.get("settings", {})) | each.get("settings", {}),
        )
        for each in own.get("others", ())
    )
    look = {"highlight": False} | ({"details": NO_DETAILS} if others or "sweep" in own else {}) | look
    split = {name: scene[name] for name in ("test_share", "seed") if name in scene}
    return Scene(
        DataChoice(Source(scene["source"], options), **split),
        model,
        Look(**look),
        scene["caption"],
        scene.get("training", "no"),
        tuple(scene["controls"]),
        tuple(pinned),
        goal=Goal(**scene["goal"]) if "goal" in scene else None,
        others=others,
        chosen=own.get("chosen", 0),
        sweep=SweepChoice(**own["sweep"]) if "sweep" in own else None,
        marks=_marks(**own["marks"]) if "marks" in own else NO_MARKS,
        subject=tuple(scene.get("subject", ["view"])),
        notes=own.get("notes", ""),
        methods=tuple(own.get("methods", ())),
    )


def _marks(positive: list[int], negative: list[int]) -> Marks:
    """The marks that have these positive and negative rows."""
    rows = np.union1d(positive, negative).astype(np.intp)
    return Marks(rows, np.isin(rows, positive).astype(np.int8))
