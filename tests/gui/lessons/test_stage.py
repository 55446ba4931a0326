"""In Present, a scene's subject fills the screen beside its caption and its own controls."""

from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel, QTabBar, QTableView

from mimn_engine.schema import restore
from mimn_gui.explore.state.look import Look
from mimn_gui.kit import theme
from mimn_gui.kit.plot import Plot, plot_font
from mimn_gui.lessons.captions import stray_tex
from mimn_gui.lessons.lesson import read_lesson, write_lesson
from mimn_gui.lessons.scene import Scene
from mimn_gui.lessons.shipped import lesson_from, shipped_lessons
from tests.gui.lessons.test_own_state import lesson_of, start

SCREEN = (1366, 768)
BINS = {"settings": {"potential": "gmimn", "kappa": 4}, "look": {"details": "weights"}}


def present(app, lesson):
    app.pretend_screen(*SCREEN)
    app.window.setWindowState = lambda state: None  # the tests' own screen is too small to fill
    app.window.resize(*SCREEN)
    start(app, lesson)
    app.menu("Present")


def visible(app, kind):
    return [each for each in app.window.findChildren(kind) if each.isVisible()]


@pytest.mark.parametrize(
    ("scene", "captions"),
    [
        ({}, ["Instance labels"]),
        ({"look": {"view": "bags"}}, ["Bags by score"]),
        ({"subject": ["bins"], **BINS}, ["Weight of each bin"]),
        ({"subject": ["details"], "look": {"details": "network"}}, ["Network"]),
        ({"subject": ["accuracy"]}, ["Accuracy"]),
        ({"subject": ["view", "loss"]}, ["Instance labels", "Loss"]),
        ({"subject": ["sweep"]}, ["Instance labels"]),  # it has none, and an empty stage would be no use
    ],
)
def test_the_subject_has_the_screen_and_nothing_else_is_offered(app, scene, captions):
    present(app, lesson_of(scene))
    plots, lectern = visible(app, Plot), app.window.lectern
    assert sorted(plot.caption for plot in plots) == captions
    assert sum(plot.width() * plot.height() for plot in plots) > 0.42 * SCREEN[0] * SCREEN[1]
    assert not visible(app, QTabBar) + visible(app, QComboBox) + visible(app, QTableView)
    assert all(lectern.isAncestorOf(button) for button in visible(app, QAbstractButton))
    assert not (
        app.stage.status.isVisible() or app.window.menuBar().isVisible() or lectern.settings.isVisible()
    )
    sizes = [plot_font().pixelSize(), *(each.font().pixelSize() for each in visible(app, QLabel))]
    assert min(sizes) >= round(SCREEN[1] / 40) and app.window.size().toTuple() == SCREEN


def test_a_scenes_controls_work_on_the_stage_and_its_sweep_follows(app):
    swept = {"subject": ["sweep"], "sweep": {"side": "model", "name": "C"}, "controls": ["spread"]}
    present(app, lesson_of(swept, {"controls": ["method"]}))
    setup = app.window.lectern.setup
    assert setup.data.form.fields["spread"].isVisible() and not setup.model.isVisible()
    app.menu("Slider Up")
    assert app.data.choice.source.options["spread"] > 0.3 and None not in app.explorer.sweep.results[0]
    app.menu("Next Scene")
    assert not app.transport.play.isVisible()
    app.choose(setup.model.method, "simple-mil")
    app.click(app.transport.play)
    assert app.shown.frame and not app.transport.play.isVisible()


def test_the_settings_the_truth_and_the_whole_window_are_a_click_away_for_one_scene(app):
    present(app, lesson_of({}, {}, {"look": {"colour": "errors"}}, {}))
    lectern = app.window.lectern
    app.click(lectern.reveal_settings)
    assert lectern.settings.isVisible() and "Linear" in lectern.settings.text()
    app.menu("Reveal or Hide True Labels")
    app.menu("Whole Window, or Back")
    assert app.explore.setup.isVisible() and app.window.tabs.isVisible() and not lectern.isVisible()
    has_truth = []
    for _ in range(3):
        app.click(app.window.scene_panel.next)
        assert lectern.isVisible() and not lectern.settings.isVisible()
        has_truth.append(app.shown.truth is not None)
    assert has_truth == [False, True, False]
    app.menu("Present")
    assert theme.current().scale == 1 and app.window.lesson_bar.isVisible() and not lectern.isVisible()


def test_an_error_is_seen_on_a_stage_without_a_view(app):
    present(app, lesson_of({"subject": ["loss"]}))
    app.explorer.report_failure("Something to mend")
    assert app.window.banner.isVisible()
    app.menu("Leave Lesson")
    assert app.stage.isAncestorOf(app.window.banner) and app.window.banner.isVisible()


def test_the_list_goes_to_any_scene_and_any_lesson(app):
    lessons = app.window.lessons
    present(app, lesson_of({}))
    lessons.start_course(1)
    app.settle()
    app.menu("Go to Scene")
    menu = app.window.lectern.scenes.menu()
    assert menu.isVisible() and menu.actions()[1].text().startswith("&2  With 200 bags")
    QTest.keyClick(menu, Qt.Key.Key_2)
    app.settle()
    assert lessons.index == 1 and len(app.dataset.bags) == 200
    menu.course.actions()[0].trigger()
    app.settle()
    assert (lessons.place, lessons.index) == (0, 0)


def test_notes_are_in_a_window_of_their_own_where_a_clicker_works(app):
    present(app, lesson_of({"notes": "Ask **first**"}, {"caption": "Then $x$ & more"}))
    assert not any("Ask" in each.text() for each in visible(app, QLabel))
    app.menu("Speaker Notes")
    notes = app.window.notes
    assert notes.isWindow() and notes.notes.toPlainText() == "Ask first"
    assert notes.coming.text() == "Next: Then … & more"
    notes.activateWindow()
    app.until(notes.isActiveWindow)
    QTest.keyClick(notes.windowHandle(), Qt.Key.Key_PageDown)
    app.settle()
    assert app.window.lessons.index == 1 and "no notes" in notes.notes.toPlainText()
    app.menu("Leave Lesson")
    assert not notes.isVisible()


def test_every_caption_of_the_course_fits_its_column_at_full_size(app):
    present(app, lesson_of({"controls": ["C", "seed"], "goal": {"measure": "auc", "value": 0.9}}))
    caption = app.window.lectern.caption
    for plain in shipped_lessons().values():
        for scene in lesson_from(plain).scenes:
            caption.show_caption(scene.caption, 1)
            app.settle()
            assert caption.document().size().height() <= caption.height(), scene.caption
            assert caption.document().defaultFont().pixelSize() >= SCREEN[1] / 36, scene.caption


def test_the_editor_sets_a_subject_and_notes_which_the_file_keeps(app, tmp_path):
    app.train()
    app.menu("Network")
    app.add_scene("Look")
    editor, lessons = app.window.editor, app.window.lessons
    assert lessons.scene.subject == ("view", "details") and editor.subject.findData("sweep") < 0
    app.choose(editor.subject, "loss")
    editor.notes.setPlainText("Pause here")
    app.set(app.model_panel, C=2)
    app.click(editor.record)
    write_lesson(path := str(tmp_path / "a.mimn-lesson"), lessons.lesson)
    [scene] = read_lesson(path).scenes
    assert (scene.subject, scene.notes, scene.model.settings["C"]) == (("loss",), "Pause here", 2)
    with pytest.raises(ValueError, match="a scene is about"):
        replace(scene, subject=("__class__",)).checked()


def test_an_older_scene_presents_the_whole_window_with_all_of_the_bag_tab(app):
    [scene] = lesson_of({}).scenes
    of_look = {name: value for name, value in vars(scene.look).items() if name not in ("highlight", "totals")}
    fields = {name: value for name, value in vars(scene).items() if name not in ("subject", "notes")}
    older = restore(Scene, {"scene": 5}, fields | {"look": restore(Look, {"look": 1}, of_look)})
    present(app, replace(lesson_of({}), scenes=(older,)))
    assert app.window.lesson_bar.isVisible() and app.explore.details.pages["bag"].counts.isVisible()


def test_the_editor_fits_the_smallest_window_and_points_out_tex_that_it_cannot_set(app):
    app.train()
    app.menu("Pin This Run")
    app.menu("Show or Hide Details")
    app.add_scene(r"Fine: $\alpha$, and $5 or $6.")
    editor, least = app.window.editor, app.window.minimumSizeHint()
    assert not editor.tex_problem.isVisible() and least.width() <= 1280 and least.height() <= 660
    editor.caption.setPlainText(r"Not $\begin{cases} a \end{cases}$")
    app.settle()
    assert editor.tex_problem.isVisible() and r"\begin{cases}" in editor.tex_problem.text()


@pytest.mark.parametrize(
    ("caption", "stray"),
    [
        (r"\(x\) and \alpha", [r"\(", r"\alpha"]),
        (r"$\alpha$, $$\beta$$, `\gamma`, C:\data\slides and 5 \* 3", []),
    ],
)
def test_tex_outside_a_formula_is_found(caption, stray):
    assert stray_tex(caption) == stray


def test_a_scene_whose_data_is_stopped_still_takes_the_stage(app):
    app.pretend_screen(*SCREEN)
    app.menu("Present")
    app.window.lessons.start(lesson_of({}))
    app.data.stop()
    app.settle()
    assert "did not open" in app.window.lessons.problem
    assert app.window.lectern.isVisible() and not app.window.tabs.isVisible()
