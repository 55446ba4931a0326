import csv
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from mimn_engine import make_gaussian_bags, save_dataset
from mimn_engine.evaluation import comparison as engine
from mimn_engine.evaluation import entries
from mimn_engine.user_folders import state_folder
from tests.gui.workspace.test_files import write_table

LAUNCH = """
import sys
from PySide6.QtWidgets import QApplication
from mimn_gui.launch import open_window
from tests.gui.driving import Driver, wait
app = Driver(open_window(QApplication([])))
"""
DRAW = """
app.menu("New Drawing")
app.drag((0.2, 0.2), (0.6, 0.5))
app.until(lambda: app.window.recovery._kept == app.window.saving.revision and app.window.settled)
print(len(app.dataset.bags), app.dataset.checksum(), flush=True)
wait(120_000)
"""
RECOVER = """
app.click(app.window.recovery_banner.remedy_button)
print(len(app.dataset.bags), app.dataset.checksum(), *app.window.saving.unsaved_work(), flush=True)
app.window.shutdown()
"""


@pytest.fixture
def compared(launch, monkeypatch, tmp_path):
    """A window with a finished comparison, of a file and of drawn bags."""
    monkeypatch.setattr(entries, "STARTING_METHODS", ())
    start = engine.start_workers
    monkeypatch.setattr(engine, "start_workers", lambda datasets, *_: start(datasets))
    app = launch()
    app.choose(app.model_panel.method, "mean-lda")
    app.menu("Flip Selected Bag")
    app.menu("Compare")
    tab = app.window.compare_tab()
    tab.add_files([write_table(tmp_path / "patients.csv")])
    app.settle()
    app.click(tab.run_button)
    app.choose(tab.measure, "specificity")
    return app


def test_a_kill_and_a_restart_bring_back_a_drawing(pytestconfig):
    run = {"cwd": pytestconfig.rootpath, "text": True}
    with subprocess.Popen([sys.executable, "-c", LAUNCH + DRAW], stdout=subprocess.PIPE, **run) as drawing:
        drawn = drawing.stdout.readline().split()
        drawing.kill()
    assert drawn[0] == "3"
    again = subprocess.run([sys.executable, "-c", LAUNCH + RECOVER], capture_output=True, timeout=120, **run)
    assert again.stdout.split() == [*drawn, "the", "recovered", "work"], again.stderr
    assert not list((state_folder() / "recovery").rglob("*.*"))


def test_the_work_of_an_open_window_is_not_offered_and_saved_work_is_not_kept(launch, answers, tmp_path):
    app = launch()
    app.menu("Flip Selected Bag")
    app.window.recovery.autosave()
    app.settle()
    assert len(list((state_folder() / "recovery").rglob("*.mimn-workspace"))) == 1
    other = launch()
    other.window.recovery.start()
    assert other.window.recovery_banner.isHidden() and not other.window.recovery.left_behind()
    answers.append(tmp_path / "work.mimn-workspace")
    app.menu("Save Workspace")
    app.window.recovery.autosave()
    assert not list((state_folder() / "recovery").rglob("*.mimn-workspace"))


@pytest.mark.parametrize("data_changes", [False, True])
def test_a_workspace_keeps_a_comparison_with_its_results(compared, launch, answers, tmp_path, data_changes):
    table = repr(compared.window.compare_tab().state.table)
    assert "the comparison's results" in compared.window.saving.unsaved_work() and "Specificity" in table
    answers.append(tmp_path / "work.mimn-workspace")
    compared.menu("Save Workspace")
    assert compared.window.saving.unsaved_work() == []
    if data_changes:
        write_table(tmp_path / "patients.csv", seed=1)
    later = launch()
    later.open(tmp_path / "work.mimn-workspace")
    later.menu("Compare")
    tab = later.window.compare_tab()
    assert repr(tab.state.table) == table and later.window.saving.unsaved_work() == []
    assert ("has changed" in tab.banner.text()) == data_changes and tab.details.open.isEnabled()


def test_an_exported_run_opens_with_its_results_and_no_table_replaces_the_data(compared, launch, tmp_path):
    tab, before = compared.window.compare_tab(), (tmp_path / "patients.csv").read_bytes()
    tab.export_to(str(tmp_path / "patients.csv"))
    compared.settle()
    assert "is an input" in tab.banner.text() and (tmp_path / "patients.csv").read_bytes() == before
    tab.export_to(str(tmp_path / "run.json"))
    compared.settle()
    later = launch()
    later.open(tmp_path / "run.json")
    assert not later.window.exploring
    assert repr(later.window.compare_tab().state.comparison) == repr(tab.state.comparison)


def test_a_workspace_that_another_window_saved_is_not_replaced_unasked(launch, answers, tmp_path):
    path, first, second = tmp_path / "work.mimn-workspace", launch(), launch()
    answers.append(path)
    first.menu("Save Workspace")
    second.open(path)
    second.menu("Flip Selected Bag")
    for _ in range(2):
        second.menu("Save Workspace")
    theirs = path.read_bytes()
    answers += ["Save As…", tmp_path / "mine.mimn-workspace"]
    first.menu("Save Workspace")
    assert "changed on disk" in answers.asked[-2] and path.read_bytes() == theirs
    assert (tmp_path / "mine.mimn-workspace").exists()


def test_a_workspace_whose_data_changed_still_gives_its_model_drawing_and_scenes(launch, answers, tmp_path):
    app = launch()
    app.menu("Flip Selected Bag")
    drawing = app.dataset.checksum()
    app.add_scene("Mine")
    app.menu("Leave Lesson")
    app.open(write_table(tmp_path / "patients.csv"))
    app.train("mean-lda")
    model = app.model.run.trained_model()
    answers.append(tmp_path / "work.mimn-workspace")
    app.menu("Save Workspace")
    write_table(tmp_path / "patients.csv", seed=1)
    later = launch()
    later.open(tmp_path / "work.mimn-workspace")
    assert "without its data" in later.window.banner.text() and not later.window.saving.path
    assert [scene.caption for scene in later.window.lessons.draft.lesson.scenes] == ["Mine"]
    later.menu("Undo")
    assert later.dataset.checksum() == drawing
    answers.append(tmp_path / "patients.csv")
    later.menu("To a File")
    np.testing.assert_array_equal(
        later.shown.frame.prediction.decision, model.predict(later.dataset).decision
    )


def test_explore_holds_out_the_given_test_bags_and_knows_its_training_bags_again(app, answers, tmp_path):
    data = replace(make_gaussian_bags(n_bags=40), split=np.repeat(["test", "train"], [6, 34]))
    save_dataset(data, tmp_path / "bags.csv")
    app.open(tmp_path / "bags.csv")
    app.train("mean-lda")
    answers += [tmp_path / "out.csv", tmp_path / "out.csv", tmp_path / "model.mimn"]
    for rest in ("training", "held out"):
        app.menu("Bag Predictions")
        rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
        assert [row["part"] for row in rows] == ["held out"] * 6 + [rest] * 34
        app.menu("Cross-validate")
    app.menu("Save Model")
    app.open(tmp_path / "model.mimn")
    assert app.shown.frame.test.confusion.sum() == 6 and "flatter" not in app.window.banner.text()
    save_dataset(replace(data, split=None), tmp_path / "pooled.csv")
    answers.append(tmp_path / "pooled.csv")
    app.menu("To a File")
    assert "trained on 34 of these 40 bags" in app.window.banner.text()


def test_compare_takes_a_separate_test_set(compared, answers, tmp_path):
    tab = compared.window.compare_tab()
    answers.append(write_table(tmp_path / "new.csv", "c a b bag label", seed=5))
    tab.panel.data_menu.aboutToShow.emit()
    next(each for each in tab.panel.data_menu.actions() if "Test File for patients" in each.text()).trigger()
    compared.settle()
    compared.click(tab.run_button)
    assert "own test set (patients)" in tab.caption.text()
    assert tab.state.comparison[0, 1].column.splits[0][1].tolist() == list(range(24, 48))
