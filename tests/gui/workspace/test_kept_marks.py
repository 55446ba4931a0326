"""Marks in workspaces, lessons and tables, and in Tune and Compare."""

import runpy
from dataclasses import replace

import numpy as np
import pytest

from mimn_engine import make_inked_tumours, save_dataset
from mimn_gui.compare.setup import FoldCase
from mimn_gui.explore.state.marks import Marks
from mimn_gui.lessons.lesson import Lesson, write_lesson
from mimn_gui.lessons.staging import scene_of
from mimn_gui.tuning.dialog import TuneDialog
from tests.gui.marking import INK, TUMOUR, inked, mark, marks_of, rows_near


@pytest.fixture
def app(app):
    """Four marks on training bags, and one on a held-out bag."""
    inked(app)
    mark(app, rows_near(app, TUMOUR)[:2], 1)
    mark(app, rows_near(app, INK)[:2] + rows_near(app, INK, "test")[:1], 0)
    return app


def test_a_workspace_and_a_scene_keep_the_marks_and_their_result(app, reopen_and_stage):
    assert "your marks" in app.window.saving.unsaved_work()
    for other in reopen_and_stage():
        assert marks_of(other) == marks_of(app) and other.shown.marks_learned == 4
        np.testing.assert_allclose(other.shown.scores, app.shown.scores)
        assert other.stage.mark_bar.isVisible() and not other.window.saving.unsaved_work()
        mark(other, rows_near(other, TUMOUR)[2:3], 1)
        assert other.shown.frame.model.n_marks_ == 5 and other.window.saving.unsaved_work()
    assert not app.window.saving.unsaved_work()


def test_a_reopened_model_learns_from_its_first_marks(launch, answers, tmp_path):
    first, second = inked(launch()), launch()
    answers.append(tmp_path / "plain.mimn-workspace")
    first.menu("Save Workspace")
    second.open(tmp_path / "plain.mimn-workspace")
    for each in (first, second):
        mark(each, rows_near(each, TUMOUR)[:2], 1)
    assert second.shown.marks_learned == 2
    np.testing.assert_allclose(second.shown.scores, first.shown.scores, atol=1e-5)


def test_a_result_from_before_the_last_mark_is_not_current_when_reopened(app, reopen_and_stage, monkeypatch):
    monkeypatch.setattr("mimn_gui.explore.state.phases._MOST_SECONDS_PER_MARK", -1)
    app.model.liveness.is_quick = False
    mark(app, rows_near(app, TUMOUR)[2:3], 1)
    reopened, _ = reopen_and_stage()
    assert len(marks_of(reopened)) == 6 and reopened.shown.stale


def test_a_workspace_keeps_the_marks_that_were_set_aside(app, reopen_and_stage):
    marks = marks_of(app)
    app.set(app.data_panel, spread=0.5)
    reopened, _ = reopen_and_stage()
    assert not marks_of(reopened)
    reopened.set(reopened.data_panel, spread=0.35)
    assert marks_of(reopened) == marks


def test_marks_wait_for_the_file_that_they_were_made_on(launch, answers, tmp_path):
    app, path, workspace = launch(), tmp_path / "bags.csv", tmp_path / "work.mimn-workspace"
    save_dataset(make_inked_tumours(n_bags=20), path)
    app.open(path)
    mark(app, rows_near(app, INK)[:2], 0)
    marks = marks_of(app)
    answers.append(workspace)
    app.menu("Save Workspace")
    app.set(app.data_panel, positive_class="negative")
    assert not marks_of(app)
    save_dataset(make_inked_tumours(n_bags=20, random_state=1), path)
    (other := launch()).open(workspace)
    assert "its marks come back with their bags" in other.window.banner.text()
    other.open(path)
    assert not marks_of(other)
    save_dataset(make_inked_tumours(n_bags=20), path)
    other.open(path)
    assert marks_of(other) == marks


def test_a_scenes_marks_are_not_put_on_a_changed_file(launch, tmp_path):
    app, path = launch(), tmp_path / "bags.csv"
    save_dataset(make_inked_tumours(n_bags=20), path)
    app.open(path)
    mark(app, rows_near(app, INK)[:2], 0)
    lesson = Lesson("Marked", (scene_of(app.explorer),))
    save_dataset(make_inked_tumours(n_bags=20, random_state=1), path)
    app.window.lessons.start(lesson)
    app.settle()
    assert not marks_of(app) and "They were made on other bags" in app.window.banner.text()


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([10**6], [0], "instances that these bags do not have"),
        ([3, 1], [0, 0], "not labels"),
        ([1], [7], "not labels"),
    ],
)
def test_damaged_marks_in_a_lesson_get_a_message(app, launch, tmp_path, rows, labels, message):
    scene = replace(scene_of(app.explorer), marks=Marks(np.array(rows), np.array(labels)), training="no")
    write_lesson(path := str(tmp_path / "odd.mimn-lesson"), Lesson("Odd", (scene,)))
    (other := launch()).open(path)
    assert message in other.window.banner.text() and not marks_of(other)


def test_marks_go_out_as_a_table_and_come_back_in(app, answers, tmp_path):
    marks, path = marks_of(app), tmp_path / "marks.csv"
    answers.append(path)
    app.menu("Export Marks")
    app.menu("Clear Marks")
    answers.append(path)
    app.menu("Import Marks")
    assert marks_of(app) == marks and app.shown.marks_learned == 4
    path.write_text("bag,instance,mark\nno such bag,1,0\n")
    answers.append(path)
    app.menu("Import Marks")
    assert "no such bag" in app.window.banner.text() and marks_of(app) == marks


def test_the_true_labels_become_marks_on_request_and_not_while_they_are_hidden(app):
    marks = marks_of(app)
    app.menu("Use the True Labels as Marks")
    assert list(marks_of(app).values()) == app.dataset.truth.tolist()
    assert app.shown.frame.model.n_marks_ == len(app.data.current.parts["train"].rows)
    app.menu("Undo")
    assert marks_of(app) == marks
    app.menu("Reveal or Hide True Labels")
    assert not app.window.menus.actions["Use the True Labels as Marks"].isEnabled()


def test_an_exported_script_learns_from_the_same_marks(app, answers, tmp_path, capsys):
    answers.append(tmp_path / "again.py")
    app.menu("Python Script")
    runpy.run_path(str(tmp_path / "again.py"))
    printed = capsys.readouterr().out
    assert (
        "Marks learned from: 4" in printed
        and f"instance_f1: {app.shown.frame.test.instance_f1:.3f}" in printed
    )


def test_a_fold_of_a_comparison_brings_its_own_marks_and_undo_brings_back_the_users(app):
    marks, source = marks_of(app), app.data.choice.seeded_source
    settings, bags = app.model.choice.settings, np.arange(40)
    app.window.opening.show_fold(
        FoldCase(source, app.dataset, "mimn", settings, bags[8:], bags[:8], bags[:0], "")
    )
    app.settle()
    assert not marks_of(app) and app.shown.frame.model.n_marks_ == 0
    assert "5 marks set aside" in app.window.notice.text()
    app.menu("Undo")
    assert marks_of(app) == marks


def test_tune_gets_the_training_bags_marks_and_counts_them(app):
    app.menu("Tune")
    dialog = app.window.findChild(TuneDialog)
    assert "their 4 marks" in dialog.note.text() and dialog.verdict.text().endswith("with 4 marks")


def test_compare_counts_the_training_bags_marks_and_says_when_they_have_changed(app):
    app.menu("Compare")
    tab = app.window.compare_tab()
    for entry in tab.state.setup.entries[1:]:
        tab.state.replace_item("entries", entry, ())
    tab.state.set_protocol("folds", 2)
    app.settle()
    app.click(tab.run_button)
    assert "4 marks" in tab.panel.data_list.item(0).text() and "With 4 marked" in tab.caption.text()
    app.menu("Explore")
    mark(app, rows_near(app, TUMOUR)[2:3], 1)
    app.menu("Compare")
    assert "marks in Explore have changed" in tab.banner.text() and tab.state.comparison.cells[0].n_done
    app.click(tab.banner.remedy_button)
    [cell] = tab.state.comparison.cells
    assert cell.n_marks == 5 and not cell.n_done
