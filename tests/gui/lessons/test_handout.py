import base64
import io
import re
import tempfile
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import psutil
import pytest
from PIL import Image, ImageSequence

from mimn_engine.base import BagClassifier, estimator
from mimn_engine.data.source import Source
from mimn_engine.methods import METHODS, register_method
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.kit.runner import running_threads
from mimn_gui.lessons.handout.dialog import HandoutDialog
from mimn_gui.lessons.handout.film import film
from mimn_gui.lessons.shipped import lesson_from

LAB = {
    "title": "A <lab>",
    "common": {
        "source": "gaussian", "options": {"n_bags": 24}, "controls": ["C"],
        "settings": {"kernel": "linear", "init": "random", "max_iter": 3, "C": 0.001},
    },
    "scenes": [
        {"caption": "**Lower** $J$ ![a](a.png)", "training": "play", "others": [{"method": "simple-mil"}],
         "goal": {"measure": "loss", "value": 1, "at_most": True}},
        {"caption": "Gone"},
        {"caption": "Untried", "goal": {"measure": "auc", "value": 0.5}},
    ],
}  # fmt: skip


@pytest.fixture
def lab(app, tmp_path):
    lesson = lesson_from(LAB)
    gone = replace(lesson.scenes[1], data=DataChoice(Source(str(tmp_path / "gone.csv"))))
    app.choose(app.transport.speed, "inf")
    app.window.lessons.start(lesson.with_scenes(1, 2, gone))
    app.settle()
    return app


def picture(uri):
    return Image.open(io.BytesIO(base64.b64decode(uri.removeprefix("data:image/webp;base64,"))))


def test_a_hand_out_holds_the_lesson_and_the_students_results(lab, answers, tmp_path):
    loss, shown = lab.window.lessons.standing.value, lab.shown
    lab.menu("Export Hand-out")
    dialog = lab.window.findChild(HandoutDialog)
    dialog.name.setText("Zoë <b>")
    answers.append(tmp_path / "lab")
    dialog.export.click()
    lab.until(lambda: lab.window.settled, 300)
    assert "no picture for scene 2" in dialog.status.text() and lab.shown is shown
    page = (tmp_path / "lab.html").read_text(encoding="utf-8")
    for part in (
        "<h1>A &lt;lab&gt;",
        "<strong>Lower",
        'aria-label="J"',
        "Zoë &lt;b&gt;: ",
        f"<td>{loss:.3f}<td>",
        "No result",
        "Simple MIL",
        "Cost C: 0.001",
    ):
        assert part in page
    assert "<script" not in page and "url(" not in page and str(tmp_path) not in page and len(page) < 1e6
    assert set(re.findall('href="(.)', page)) == {"#"}
    result, still, moving, untrained = map(picture, re.findall('src="(.*?)"', page))
    first, *_, last = (np.array(frame.convert("RGB"), float) for frame in ImageSequence.Iterator(moving))
    ending = np.array(still.resize(moving.size), float)
    assert np.abs(last - ending).mean() < np.abs(first - ending).mean() and untrained.size == still.size
    assert np.array(result).std() > 10


def test_cancel_writes_nothing_and_leaves_nothing_behind(lab, answers, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    (path := tmp_path / "lab.html").write_text("earlier")
    before = set(psutil.Process().children())
    lab.menu("Export Hand-out")
    dialog = lab.window.findChild(HandoutDialog)
    answers.append(path)
    dialog.export.click()
    lab.until(lambda: "Scene 1" in dialog.status.text())
    [studio] = set(psutil.Process().children()) - before
    lab.click(dialog.cancel)
    lab.until(lambda: not running_threads())
    assert path.read_text() == "earlier" and not studio.is_running() and not list(scratch.iterdir())


def test_the_best_result_is_kept_and_saved(lab, launch, answers, tmp_path):
    window, lesson = lab.window, lab.window.lessons.lesson
    lab.menu("Next Scene")
    lab.menu("Next Scene")
    lab.train(C=10)
    best = window.lessons.standing
    window.results.note()
    lab.model.set_line((-5.0, -5.0, 0.0))
    lab.settle()
    assert best.met and not window.lessons.standing.met
    lab.menu("Leave Lesson")
    assert window.saving.unsaved_work() == ["the goals that you met"]
    answers.append(tmp_path / "lab.mimn-workspace")
    lab.menu("Save Workspace")
    assert not window.saving.unsaved_work()
    later = launch()
    later.open(tmp_path / "lab.mimn-workspace")
    attempt = later.window.results.of(lesson.checked())[2]
    assert attempt.value == best.value and "Cost C: 10" in attempt.settings[1]
    harder = replace(lesson.scenes[2], data=replace(lesson.scenes[2].data, seed=5))
    assert 2 not in later.window.results.of(lesson.with_scenes(2, 3, harder))


def test_a_scene_with_the_users_own_method_costs_no_other_scene_its_picture():
    @estimator
    class Own(BagClassifier):
        pass

    lesson = lesson_from(LAB)
    with patch.dict(METHODS):
        register_method("hand-out-own", Own)
        own = replace(lesson.scenes[1], others=(ModelChoice.of("hand-out-own"),))
        first, second = film(replace(lesson, scenes=(own, lesson.scenes[1])))
    assert "not built in" in first.problem and not first.still
    assert picture(second.still).width > 1000
