"""A workspace or lesson with a wrong field or array is refused, or else works in the window."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest

from mimn_engine import MimnError, make_gaussian_bags, save_dataset
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.explore.state.sweep import SweepChoice
from mimn_gui.kit import prompts
from mimn_gui.lessons.draft import Draft
from mimn_gui.lessons.goal import Goal
from mimn_gui.lessons.handout.film import Film
from mimn_gui.lessons.handout.page import Student, page
from mimn_gui.lessons.lesson import Lesson, read_lesson, write_lesson
from mimn_gui.lessons.staging import recorded
from mimn_gui.workspace.file import read_workspace
from tests.mutation import MUTATIONS, edited_zip


@pytest.fixture
def files(app, tmp_path):
    """With panes, attention, a pin, a goal and its result, a sweep, a selection and carried data."""
    save_dataset(make_gaussian_bags(n_bags=12, bag_size=3), tmp_path / "bags.csv")
    app.open(tmp_path / "bags.csv")
    models = [ModelChoice.of("attention", epochs=2), ModelChoice.of("mimn", kernel="linear", max_iter=1)]
    models.append(ModelChoice.of("witness-svm"))
    app.panes.arrange(models, 1)
    app.train()
    app.menu("Pin This Run")
    app.look.select_instances(np.arange(5))
    scene = replace(recorded(app.explorer), caption="A *goal*", goal=Goal("auc", 0.1), controls=("C",))
    swept = replace(scene, others=(), chosen=0, pinned=(), sweep=SweepChoice("data", "test_share", "auc"))
    lesson = Lesson("Lab", (scene, swept))
    write_lesson(str(tmp_path / "whole.mimn-lesson"), lesson)
    app.window.lessons.draft = Draft(lesson)
    app.window.lessons.start(lesson)
    app.settle()
    app.window.results.note()
    assert app.window.results.attempts
    (tmp_path / "bags.csv").unlink()
    app.window.saving.writing_job(str(tmp_path / "whole.mimn-workspace"))()
    return tmp_path


def use(app, path):
    window = app.window
    app.open(path)
    for step, details in enumerate(("network", "instances")):
        app.look.change(details=details)
        app.transport.scrubber.setValue(step)
        app.settle()
    if (lesson := window.lessons.lesson or window.lessons.draft.lesson).scenes:
        page(lesson, [Film()] * len(lesson.scenes), Student("", window.results.of(lesson)))
    window.saving.writing_job(str(path))()


def test_a_file_fails_on_opening_or_never(app, files, monkeypatch):
    monkeypatch.setattr(prompts, "ask", lambda *_, **__: "Discard")
    for seed in range(MUTATIONS // 2):
        kind, read = ("workspace", read_workspace) if seed % 3 else ("lesson", read_lesson)
        whole = (files / f"whole.mimn-{kind}").read_bytes()
        (path := files / f"{seed}.mimn-{kind}").write_bytes(edited_zip(whole, np.random.default_rng(seed)))
        with contextlib.suppress(MimnError):
            read(str(path))
            use(app, path)
