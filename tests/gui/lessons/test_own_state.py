"""Nothing passes from one scene to the next, or from a lesson to the user's own data."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from mimn_engine import make_gaussian_bags, save_dataset
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.lessons.handout.dialog import HandoutDialog
from mimn_gui.lessons.shipped import lesson_from

COMMON = {"source": "gaussian", "options": {"n_bags": 24}, "settings": {"kernel": "linear"}, "controls": []}


def lesson_of(*scenes):
    own = [{"caption": "Look", "training": "end"} | scene for scene in scenes]
    return lesson_from({"title": "Own", "common": COMMON, "scenes": own})


def start(app, lesson):
    app.choose(app.transport.speed, "inf")
    app.window.lessons.start(lesson)
    app.settle()


@pytest.mark.parametrize("view", ["instances", "bags", "map"])
def test_a_drawn_scene_does_not_inherit_a_zoom(app, view):
    lesson = lesson_of(
        {"look": {"view": view}}, {"look": {"view": view, "tool": "negative"}, "controls": ["tools"]}
    )
    drawn = DataChoice(None, make_gaussian_bags(n_bags=24), test_bags=(0, 1))
    start(app, lesson.with_scenes(1, 2, replace(lesson.scenes[1], data=drawn)))
    canvas = app.stage.canvas()
    canvas.view_box.setRange(xRange=(5, 5.1), yRange=(5, 5.1))
    canvas.view_box.sigRangeChangedManually.emit((True, True))
    app.menu("Next Scene")
    arrived = canvas.view_box.viewRange()
    canvas.fit()
    np.testing.assert_allclose(arrived, canvas.view_box.viewRange(), atol=0.3)


@pytest.mark.parametrize(
    ("look", "controls", "armed"),
    [
        ({"tool": "negative"}, ["C"], "select"),
        ({"tool": "negative"}, ["line"], "select"),
        ({"tool": "negative"}, ["tools"], "negative"),
        ({"tool": "line"}, ["line"], "line"),
        ({"tool": "mark_positive", "marking": True}, ["tools"], "select"),
        ({"tool": "mark_positive", "marking": True}, ["marks"], "mark_positive"),
    ],
)
def test_only_a_tool_on_offer_is_armed(app, look, controls, armed):
    start(app, lesson_of({}, {"look": look, "controls": controls}))
    app.menu("Next Scene")
    before = app.dataset
    app.drag((0, 0), (1, 1))
    assert app.shown.tool == armed and (app.dataset is before) == (armed != "negative")
    for command in ("Flip Selected Bag", "Delete Selected Bag"):
        assert app.window.menus.actions[command].isEnabled() == (controls == ["tools"])


@pytest.mark.parametrize("leaves_first", [False, True])
def test_own_data_gets_the_users_own_models_and_panels_back(app, tmp_path, leaves_first):
    save_dataset(make_gaussian_bags(n_bags=16), tmp_path / "own.csv")
    app.train("milboost")
    app.details("weights")
    own = app.panes.choices
    scene = {"others": [{"method": "miles"}], "sweep": {"side": "model", "name": "C"}}
    start(app, lesson_of(scene, {"look": {"part": "test", "details": "none", "colour": "errors"}}))
    app.menu("Next Scene")
    if leaves_first:
        app.menu("Leave Lesson")
        assert app.model.choice.method == "mimn" and app.shown.frame and app.explore.curves.isVisible()
    app.open(tmp_path / "own.csv")
    look = app.look.current
    assert (look.part, look.details, look.colour) == ("all", "weights", "inferred")
    assert app.panes.choices == own and app.explore.curves.isVisible() and not app.explorer.sweep.choice


def test_a_model_that_was_changed_after_the_lesson_is_the_users(app):
    start(app, lesson_of({}))
    app.menu("Leave Lesson")
    app.set(app.model_panel, C=7)
    app.generate("spices")
    assert (app.model.choice.settings["C"], app.model.choice.settings["kernel"]) == (7, "linear")


def test_a_method_does_not_keep_the_settings_of_an_earlier_scene(app):
    first = {"method": "milboost", "settings": {"n_rounds": 3}, "controls": ["method"]}
    start(app, lesson_of(first, {"controls": ["method"]}))
    app.choose(app.model_panel.method, "mimn")
    app.menu("Next Scene")
    app.choose(app.model_panel.method, "milboost")
    assert app.model.choice.settings["n_rounds"] != 3


def test_shift_and_an_arrow_move_the_scenes_control_wherever_the_focus_is(app):
    ratio = {"settings": {"potential": "rmimn", "rho": 0.5}, "controls": ["rho"]}
    start(app, lesson_of(ratio, {"controls": ["seed"]}, {"training": "start"}))
    app.window.activateWindow()
    app.until(app.window.isActiveWindow)

    def press(key):
        QTest.keyClick(app.window.windowHandle(), key, Qt.KeyboardModifier.ShiftModifier)
        app.settle()

    focusable = (each for each in app.window.findChildren(QWidget) if each.focusPolicy() and each.isVisible())
    for widget in {type(each): each for each in focusable if each.isEnabled()}.values():
        widget.setFocus()
        press(Qt.Key.Key_Right)
        assert app.model.choice.settings["rho"] == 0.55, widget
        press(Qt.Key.Key_Down)
        assert app.model.choice.settings["rho"] == 0.5, widget
    app.menu("Next Scene")
    for key, seed in ((Qt.Key.Key_Left, 0), (Qt.Key.Key_Up, 1)):
        press(key)
        assert app.data.choice.seed == seed
    app.menu("Next Scene")
    press(Qt.Key.Key_Right)
    assert app.explorer.playback.index == 1


def test_a_name_can_be_typed_into_the_hand_out_dialog_at_once(app):
    start(app, lesson_of({"goal": {"measure": "auc", "value": 0.5}}))
    app.menu("Export Hand-out")
    dialog = app.window.findChild(HandoutDialog)
    QTest.keyClicks(dialog.focusWidget(), "Ada L")
    assert dialog.name.text() == "Ada L" and dialog.with_results.isChecked()


def test_the_landscape_and_the_playback_name_the_same_step(app):
    start(app, lesson_of({"look": {"details": "landscape"}}))
    for step in (app.explorer.playback.length - 1, 3):
        app.transport.scrubber.setValue(step)
        app.settle()
        assert app.explore.diagrams.title.text().startswith(f"Step {step}:")
