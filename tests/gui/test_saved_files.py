"""Files in a released format, which every later version must open whole. They are never written again."""

import json
from pathlib import Path

import numpy as np
import pytest

from mimn_engine import MimnError
from mimn_gui.lessons.state import read_lesson
from mimn_gui.workspace.file import read_workspace

FOLDER = Path(__file__).parent / "saved" / "format-1"


def test_a_format_1_workspace_opens_whole(app):
    expected = json.loads((FOLDER / "expected.json").read_text())
    app.open(FOLDER / "drawing.mimn-workspace")
    explorer, shown = app.explorer, app.shown
    assert (shown.selected, shown.colour, shown.model.settings["rho"]) == (3, "score", 0.4)
    assert shown.data.parts["test"].bags.tolist() == expected["held_out"]
    np.testing.assert_allclose(shown.frame.prediction.decision, expected["decision"])
    np.testing.assert_allclose([step.snapshot.loss for step in shown.run.steps], expected["losses"])
    assert [pin.choice.settings["optimizer"] for pin in explorer.pins.pins] == ["lp"]
    assert [scene.caption for scene in app.window.lessons.collected] == ["Painted"]
    app.menu("Undo")
    assert app.dataset.pictures is not None


def test_a_format_1_lesson_opens_whole(app):
    app.open(FOLDER / "Mine.mimn-lesson")
    assert app.window.lesson_bar.caption.text() == "Painted" and app.explorer.controls == ("C",)
    assert app.dataset.labels.tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("name", "read"), [("drawing.mimn-workspace", read_workspace), ("Mine.mimn-lesson", read_lesson)]
)
def test_damaged_files_open_or_are_refused(tmp_path, name, read):
    whole, rng, refused = (FOLDER / name).read_bytes(), np.random.default_rng(0), 0
    for trial in range(60):
        damaged = bytearray(whole[: rng.integers(len(whole))] if trial % 2 else whole)
        for place in rng.integers(len(damaged) or 1, size=3 * bool(damaged)):
            damaged[place] = rng.integers(256)
        (tmp_path / name).write_bytes(damaged)
        try:
            read(str(tmp_path / name))
        except MimnError:
            refused += 1
    assert refused > 50
