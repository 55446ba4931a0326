import csv
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication

from mimn_engine import load, load_model, make_gaussian_bags, save_dataset
from mimn_gui.explore.state.pins import why_not_comparable
from mimn_gui.export import capture
from mimn_gui.kit.plot import Plot
from mimn_gui.shell.crash import CrashReporter
from tests.gui.driving import LEFT, PLAIN
from tests.own_methods import export_own_run
from tests.public_data import public_file


def write_table(path, columns="bag label a b c", seed=0, classes=("healthy", "sick")):
    rng = np.random.default_rng(seed)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns.split(), extrasaction="ignore")
        writer.writeheader()
        for bag in range(24):
            for k, values in enumerate(rng.normal(size=(4, 3))):
                values[0] += 6 * (k == 0) * (bag % len(classes))
                writer.writerow(
                    {"bag": f"00{bag}", "label": classes[bag % len(classes)]}
                    | dict(zip("abc", values, strict=True))
                )
    return path


@pytest.fixture
def table(tmp_path):
    (tmp_path / "study").mkdir()
    return write_table(tmp_path / "study" / "patients.csv")


def test_a_dropped_file_opens_and_is_remembered(launch, table):
    app = launch()
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(table)])
    app.window.dropEvent(QDropEvent(QPointF(300, 300), Qt.DropAction.CopyAction, dropped, LEFT, PLAIN))
    app.settle()
    assert "24 bags, 96 instances, 3 features" in app.data_panel.summary.text()
    assert "12 positive (sick)" in app.data_panel.summary.text()
    later = launch()
    later.window.menus.recent.aboutToShow.emit()
    later.window.menus.recent.actions()[0].trigger()
    later.settle()
    assert later.dataset.checksum() == app.dataset.checksum()


def test_musk_and_corel_train(app):
    app.open(public_file("uci/clean1.data"))
    app.train()
    assert app.shown.frame.test.auc > 0.7
    app.open(public_file("cells/imagefeatures.mat"))
    app.set(app.data_panel, positive_class="2")
    app.train()
    assert app.dataset.labels.sum() == 100 and app.shown.frame.test.auc > 0.7


def test_many_classes_are_painted_by_class_and_one_can_be_chosen(app, tmp_path):
    app.open(write_table(tmp_path / "three.csv", classes=("ash", "birch", "cedar")))
    app.train()
    app.look.change(focus=None)
    app.settle()
    assert [entry.text for entry in app.stage.canvas().legend_entries[:4]] == [
        "background",
        "ash",
        "birch",
        "cedar",
    ]
    for name in ("cedar", "ash"):
        app.set(app.data_panel, positive_class=name)
        assert app.dataset.class_names[1] == name and app.dataset.labels.sum() == 8


@pytest.mark.parametrize("content", [b"", b"\x80\x04\x95pickle.", b"\x00\xff" * 99])
@pytest.mark.parametrize("name", ["bad.mat", "bad.mimn", "bad.mimn-workspace", "bad.mimn-lesson"])
def test_an_unreadable_file_leaves_data_and_model(app, tmp_path, name, content):
    app.train(max_iter=3)
    run = app.shown.run
    (tmp_path / name).write_bytes(content)
    app.open(tmp_path / name)
    assert name in app.window.banner.text() and app.shown.run is run and app.shown.frame is not None


def test_a_table_in_doubt_opens_the_import_dialog(app, tmp_path):
    path = tmp_path / "two.csv"
    path.write_text(
        "bag,label,class,a\n" + "".join(f"{k // 2},{k // 2 % 2},{k // 4 % 2},{k / 7}\n" for k in range(16))
    )
    app.open(path)
    dialog = app.window.opening.dialog
    assert dialog.isVisible()
    dialog.reject()
    app.window.opening.import_data(str(path), {"label_column": "class", "roles": {"label": "ignore"}})
    app.settle()
    app.window.opening.dialog.accept()
    app.settle()
    assert app.dataset.labels.tolist() == [0, 0, 1, 1] * 2 and app.dataset.feature_names == ("a",)


def test_a_saved_model_is_applied_to_unlabelled_bags_by_feature_name(launch, answers, table, tmp_path):
    app = launch()
    app.open(table)
    app.train()
    app.transport.scrubber.setValue(0)  # the finished model is saved, wherever the playback stands
    answers.append(tmp_path / "model")
    app.menu("Save Model")
    model = load_model(tmp_path / "model.mimn")
    np.testing.assert_array_equal(model.estimator.coef_, app.model.run.model_at(-1).coef_)
    later = launch()
    later.open(tmp_path / "model.mimn")
    assert "not for the data on show" in later.window.banner.text()
    answers += [write_table(tmp_path / "new.csv", "c a bag b", seed=1), tmp_path / "out.csv"]
    later.click(later.window.banner.remedy_button)
    expected = model.predict(load(write_table(tmp_path / "same.csv", seed=1)))
    np.testing.assert_array_equal(later.shown.frame.prediction.decision, expected.decision)
    later.menu("Bag Predictions")
    rows = list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 25 and "007" in rows[8][0] and "sick" in rows[8]


def test_a_workspace_comes_back_whole_when_its_folder_moves(launch, answers, table, tmp_path):
    app = launch()
    app.open(table)
    app.set(app.data_panel, seed=5)
    app.train(optimizer="lp")
    app.menu("Pin This Run")
    app.train(optimizer="bgd", potential="rmimn", rho=0.25)
    app.look.change(selected=9, colour="score")
    answers.append(table.with_name("work.mimn-workspace"))
    app.menu("Save Workspace")
    assert app.window.saving.unsaved_work() == []
    table.parent.rename(tmp_path / "moved")
    later = launch()
    later.open(tmp_path / "moved" / "work.mimn-workspace")
    assert (later.shown.look, later.shown.model) == (app.shown.look, app.shown.model)
    np.testing.assert_array_equal(later.data.current.held_out, app.data.current.held_out)
    np.testing.assert_array_equal(later.shown.frame.prediction.decision, app.shown.frame.prediction.decision)
    for kept, original in zip(
        later.explore.curves.loss.plot.curves[:2], app.explore.curves.loss.plot.curves, strict=False
    ):
        np.testing.assert_array_equal(kept.yData, original.yData)
    assert later.window.saving.unsaved_work() == []


def test_moved_or_changed_data_is_named_and_can_be_located(launch, answers, table, tmp_path):
    app = launch()
    app.open(table)
    app.train()
    app.menu("Pin This Run")
    answers.append(tmp_path / "work.mimn-workspace")
    app.menu("Save Workspace")
    table.rename(tmp_path / "elsewhere.csv")
    later = launch()
    later.open(tmp_path / "work.mimn-workspace")
    assert why_not_comparable(later.explorer.pins.pins) == ["their bags"]
    assert "moved or deleted" in later.window.banner.text() and len(later.dataset.bags) == 200
    answers += [write_table(tmp_path / "other.csv", seed=2), tmp_path / "elsewhere.csv"]
    later.click(later.window.banner.remedy_button)
    assert "not the data that was saved" in later.window.banner.text()
    later.click(later.window.banner.remedy_button)
    assert later.dataset.checksum() == app.dataset.checksum()
    assert [pin.of_other_bags for pin in later.explorer.pins.pins] == [False]


def test_a_reopened_model_shows_what_its_automatic_settings_came_to(launch, answers, tmp_path):
    app = launch()
    app.train(init="auto")
    shown = app.model_panel.form.fields["init"].currentText()
    answers.append(tmp_path / "model")
    app.menu("Save Model")
    later = launch()
    later.open(tmp_path / "model.mimn")
    assert later.model_panel.form.fields["init"].currentText() == shown != "Automatic"


def test_a_model_is_applied_to_the_bags_without_a_label_too(app, answers, tmp_path):
    app.train()
    (tmp_path / "new.csv").write_text("bag,label,x₁,x₂\na,1,1,2\nb,,0,1\nc,0,3,1\n", encoding="utf-8")
    answers.append(tmp_path / "new.csv")
    app.menu("To a File")
    assert app.dataset.bag_ids == ["a", "b", "c"] and len(app.shown.frame.prediction.labels) == 3


def test_unsaved_work_is_asked_about_and_saved_before_closing(launch, answers, tmp_path):
    app = launch()
    app.menu("Flip Selected Bag")
    answers += ["", "Save Workspace", tmp_path / "no folder" / "drawing.mimn-workspace"]
    for _ in range(2):
        assert not app.window.close()
        app.settle()
    assert "your drawing" in answers.asked[0]
    assert app.window.isVisible() and "Could not write" in app.window.banner.text()
    answers += ["Save Workspace", tmp_path / "drawing.mimn-workspace"]
    app.window.close()
    app.until(lambda: not app.window.isVisible())
    later = launch()
    later.open(tmp_path / "drawing.mimn-workspace")
    assert later.dataset.checksum() == app.dataset.checksum()


def test_a_model_and_a_drawing_left_behind_are_saved_too(launch, answers, tmp_path):
    app = launch()
    app.menu("Flip Selected Bag")
    app.train()
    drawing, decision = app.dataset.checksum(), app.shown.frame.prediction.decision
    app.generate("images")
    answers.append(tmp_path / "work.mimn-workspace")
    app.menu("Save Workspace")
    later = launch()
    later.open(tmp_path / "work.mimn-workspace")
    assert later.shown.view == "pictures" and later.shown.stale
    later.menu("Undo")
    later.menu("To the Bags on Show")
    assert later.dataset.checksum() == drawing
    np.testing.assert_array_equal(later.shown.frame.prediction.decision, decision)


def test_exports(app, answers, tmp_path):
    app.set(app.data_panel, n_bags=20, spread=0.7)
    app.menu("Flip Selected Bag")
    app.train(max_iter=3, init="random")
    scores = app.shown.frame.test
    for command, name in {
        "Main View": "plot.svg", "Training as GIF": "run.gif", "Data Set": "bags.csv",
        "Instance Predictions": "instances.csv", "Python Script": "again.py",
    }.items():  # fmt: skip
        answers.append(tmp_path / name)
        (app.export if name.endswith(".gif") else app.menu)(command)
    assert "<svg" in (tmp_path / "plot.svg").read_text()
    with Image.open(tmp_path / "run.gif") as animation:
        assert animation.n_frames == len(app.model.run.steps)
    np.testing.assert_allclose(load(tmp_path / "bags.csv").bags.instances, app.dataset.bags.instances)
    assert len((tmp_path / "instances.csv").read_text().splitlines()) == 201
    printed = subprocess.run(
        [sys.executable, tmp_path / "again.py"], capture_output=True, text=True, check=True
    ).stdout
    assert f"{scores.instance_f1:.2f}"[:3] in printed and f"{scores.accuracy:.2f}" in printed
    app.menu("Copy Main View")
    assert QApplication.clipboard().image().width() > 1000
    QApplication.clipboard().clear()


def test_an_export_never_overwrites_the_open_data(app, answers, table):
    app.open(table)
    before = table.read_bytes()
    answers.append(table)
    app.menu("Data Set")
    assert table.read_bytes() == before and "Choose another name" in app.window.banner.text()


def test_an_unexpected_error_shows_its_details_and_the_work_survives(app, monkeypatch):
    app.train()
    run, reporter = app.model.run, CrashReporter(app.window)
    monkeypatch.setattr(sys, "excepthook", reporter.hook)
    monkeypatch.setattr("mimn_gui.explore.state.model_state.training_steps", lambda *_: 1 / 0)
    app.set(app.model_panel, C=3)
    app.until(lambda: reporter.dialog is not None)
    reporter.dialog.copy.click()
    assert "ZeroDivisionError" in QApplication.clipboard().text()
    QApplication.clipboard().clear()
    assert app.model.run is run and app.transport.play.text() == "Train"


def test_a_workspace_keeps_its_split_even_if_the_seed_would_now_give_another(
    launch, answers, table, monkeypatch
):
    app = launch()
    app.open(table)
    answers.append(table.with_name("work.mimn-workspace"))
    app.menu("Save Workspace")
    monkeypatch.setattr("mimn_gui.explore.state.data.holdout_split", lambda *_: ([], [0]))
    later = launch()
    later.open(table.with_name("work.mimn-workspace"))
    np.testing.assert_array_equal(later.data.current.held_out, app.data.current.held_out)


def test_opening_a_model_asks_first_and_does_not_change_what_is_trained_on(app, answers, table, tmp_path):
    app.open(write_table(tmp_path / "narrow.csv", "bag label a b"))
    app.train()
    answers.append(tmp_path / "narrow.mimn")
    app.menu("Save Model")
    app.open(table)
    app.train()
    answers.append("Discard")
    app.open(tmp_path / "narrow.mimn")
    assert "the trained model" in answers.asked[-1] and app.shown.frame.model.n_features_in_ == 2
    app.click(app.transport.play)
    assert app.shown.frame.model.n_features_in_ == 3 and not app.shown.applied


def test_a_new_drawing_does_not_cost_the_last_one(launch, answers, tmp_path):
    app = launch()
    app.menu("Flip Selected Bag")
    first = app.dataset.checksum()
    app.menu("New Drawing")
    answers.append(tmp_path / "two.mimn-workspace")
    app.menu("Save Workspace")
    later = launch()
    later.open(tmp_path / "two.mimn-workspace")
    later.menu("Undo")
    assert later.dataset.checksum() == first


def test_heat_maps_are_written_for_slides(app, answers, tmp_path):
    assert not app.window.menus.actions["Heat Maps"].isEnabled()
    app.generate("slides", n_bags=4, n_patches=30)
    app.train("simple-mil")
    answers.append(tmp_path)
    app.menu("Heat Maps")
    assert len(list(tmp_path.glob("*_scores.png"))) == len(list(tmp_path.glob("*_scores.geojson"))) == 4


def test_escape_stops_the_heat_maps_but_no_save_behind_them(app, answers, tmp_path):
    app.generate("slides", n_bags=100, n_patches=30)
    app.train("simple-mil")
    answers.extend([tmp_path, tmp_path / "kept.mimn-workspace"])
    for name in ("Heat Maps", "Save Workspace"):
        app.window.menus.actions[name].trigger()
    app.window.escape()
    app.settle()
    assert len(list(tmp_path.glob("*_scores.png"))) < 100
    assert (tmp_path / "kept.mimn-workspace").exists()


def test_the_exported_weights_have_whole_names(app, tmp_path):
    names = "mean_nuclear_circumference_in_micrometres mean_nuclear_circularity_in_micrometres".split()
    save_dataset(replace(make_gaussian_bags(n_bags=20), feature_names=tuple(names)), tmp_path / "cells.csv")
    app.open(tmp_path / "cells.csv")
    app.train(kernel="linear", max_iter=3)
    app.look.change(details="weights")
    app.settle()
    [plot] = [each for each in app.explore.details.findChildren(Plot) if each.isVisible()]
    assert [label for _, label in capture(plot).y.ticks] == names


def test_a_comparison_opens_and_is_kept_without_the_code_of_its_methods(launch, answers, tmp_path):
    expected, first, second = export_own_run(tmp_path), launch(), launch()
    first.open(tmp_path / "run.json")
    answers.append(tmp_path / "kept.mimn-workspace")
    first.menu("Save Workspace")
    second.open(tmp_path / "kept.mimn-workspace")
    for app in (first, second):
        assert repr(app.window.compare_tab().state.comparison) == expected
    state = second.window.compare_tab().state
    state.n_jobs = 1
    state.set_protocol("folds", 2)
    state.run()
    second.until(lambda: not (state.running or state.editing))
    assert "register_method" in state.comparison["Own", 0].error and state.comparison["LDA", 0].complete
