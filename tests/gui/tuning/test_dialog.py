from PySide6.QtCore import Qt

from mimn_engine import load, make_gaussian_bags, tune
from mimn_gui.tuning.dialog import TuneDialog
from tests.data_files import write_doses

DATA = make_gaussian_bags(n_bags=30, spread=0.9)


def opened(qtbot, data, method, settings):
    dialog = TuneDialog(data, method, settings)
    qtbot.addWidget(dialog)
    dialog.open()
    return dialog


def finish(qtbot, dialog):
    qtbot.waitUntil(lambda: not dialog.runner.busy, timeout=60_000)


def test_it_finds_what_python_finds_and_forgets_it_when_the_search_changes(qtbot):
    dialog = opened(qtbot, DATA, "nearest-bags", {"scaling": "none"})
    assert not dialog.use.isEnabled()
    finish(qtbot, dialog)
    expected = tune(DATA, "nearest-bags", settings={"scaling": "none"})
    assert expected.best.estimate("accuracy").percent() in dialog.verdict.text()
    assert dialog.plots["n_neighbors"].plotItem.items
    qtbot.keyClicks(dialog.form.rows["n_neighbors"][1], "2 ")
    assert not dialog.use.isEnabled() and not dialog.plots["n_neighbors"].plotItem.items
    dialog.form.rows["n_neighbors"][1].setText("4")
    qtbot.mouseClick(dialog.start, Qt.MouseButton.LeftButton)
    finish(qtbot, dialog)
    with qtbot.waitSignal(dialog.accepted):
        qtbot.mouseClick(dialog.use, Qt.MouseButton.LeftButton)
    assert (dialog.best_settings["n_neighbors"], dialog.best_settings["scaling"]) == (4, "none")


def test_closing_stops_the_search_and_changes_nothing(qtbot):
    dialog = opened(qtbot, DATA, "mimn", {"potential": "rmimn"})
    assert list(dialog.plots) == ["C", "rho"]
    dialog.reject()
    assert not dialog.runner.busy and dialog.best_settings == {"potential": "rmimn"}


def test_too_few_bags_are_explained(qtbot):
    dialog = opened(qtbot, make_gaussian_bags(n_bags=6), "mimn", {})
    finish(qtbot, dialog)
    assert "3 folds or fewer" in dialog.banner.text() and not dialog.use.isEnabled()


def test_it_names_the_column_that_alone_explains_the_best_score(qtbot, tmp_path):
    dialog = opened(qtbot, load(write_doses(tmp_path / "doses.csv", "labels")), "nearest-bags", {})
    finish(qtbot, dialog)
    assert "column 'dose'" in dialog.banner.text()
