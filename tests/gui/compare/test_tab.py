import threading
import time
from dataclasses import replace

import pytest
from PySide6.QtCore import QObject, Qt

from mimn_engine import compare, make_gaussian_bags, make_method, save_dataset
from mimn_engine.data.questions import NeedsChoice
from mimn_engine.data.source import Source
from mimn_engine.evaluation import comparison as engine
from mimn_engine.evaluation import entries
from mimn_engine.evaluation.entries import Entry
from mimn_gui.compare import changes
from mimn_gui.compare import state as state_module
from mimn_gui.compare.tab import CompareTab
from mimn_gui.importing.dialog import ImportDialog
from mimn_gui.kit import theme
from tests.data_files import write_doses

SOURCE = Source("gaussian", {"n_bags": 30, "spread": 0.9})
LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def open_tab(qtbot, monkeypatch):
    monkeypatch.setattr(entries, "STARTING_METHODS", ("mean-lda",))
    tabs = []

    def make():
        tabs.append(tab := CompareTab())
        qtbot.addWidget(tab)
        tab.set_current(SOURCE, SOURCE.open(), Entry("nearest-bags", {"n_neighbors": 3}))
        tab.state.n_jobs = 1
        tab.resize(1280, 600)
        tab.show()
        tab.state.set_protocol("folds", 3)
        settle(qtbot, tab)
        return tab

    yield make
    for tab in tabs:
        tab.shutdown()


@pytest.fixture
def tab(open_tab, monkeypatch):
    """Runs its folds on its thread, which spares these tests the start of a process."""
    start = engine.start_workers
    monkeypatch.setattr(engine, "start_workers", lambda datasets, *_: start(datasets))
    return open_tab()


def settle(qtbot, tab):
    qtbot.waitUntil(lambda: not (tab.state.editing or tab.state.running or tab.writer.busy), timeout=60_000)


def run(qtbot, tab):
    qtbot.mouseClick(tab.run_button, LEFT)
    settle(qtbot, tab)


def shown(tab, row, column=0):
    return tab.results.model().index(row, column).data()


def test_one_click_gives_pythons_table_and_a_cell_leads_to_its_wrong_bags(open_tab, qtbot):
    tab = open_tab()
    assert tab.minimumSizeHint().width() <= 1280 and tab.minimumSizeHint().height() <= 600
    assert tab.status.text() == "6 folds to run." and not tab.has_unsaved_results()
    run(qtbot, tab)
    expected = compare(SOURCE, ["nearest-bags:n_neighbors=3", "mean-lda"], folds=3)
    assert shown(tab, 0) == expected[0, 0].estimate().percent()
    with qtbot.waitSignal(tab.explore_requested) as signal:
        qtbot.mouseClick(tab.details.open, LEFT)
    [case] = signal.args
    model = make_method(case.method, **case.settings).fit(
        case.dataset.bags[case.train], case.dataset.labels[case.train]
    )
    wrong = case.test[model.predict(case.dataset.bags[case.test]) != case.dataset.labels[case.test]]
    assert case.misclassified.tolist() == wrong.tolist()
    assert len(wrong) == max(len(expected[0, 0].misclassified(split)) for split in range(3)) > 0
    assert case.source == SOURCE and not state_module.unfinished_setup().exists()


def test_results_follow_the_set_up_and_return_with_it(tab, qtbot, tmp_path):
    run(qtbot, tab)
    before = shown(tab, 0)
    tab.panel.protocol.changed.emit("random_state", 1)
    settle(qtbot, tab)
    assert shown(tab, 0) == "·" and not tab.details.open.isEnabled()
    tab.panel.protocol.changed.emit("random_state", 0)
    tab.panel.add_method("mimn", {"optimizer": "svm", "potential": "gmimn"})
    settle(qtbot, tab)
    assert shown(tab, 0) == before and tab.status.text() == "3 folds to run."
    run(qtbot, tab)
    tab.results.setCurrentIndex(tab.results.model().index(2, 0))
    assert shown(tab, 2) == "failed" and "cannot train GMIMN" in tab.details.summary.text()
    tab.measure.setCurrentIndex(tab.measure.findData("auc"))
    tab.baseline.setCurrentIndex(1)
    theme.apply("dark")
    assert shown(tab, 0).startswith(tab.state.comparison[0, 0].estimate("auc").percent())
    assert "below LDA on means" in tab.caption.text() and not tab.grab().isNull()
    tab.export_to(str(tmp_path / "missing" / "table.md"))
    settle(qtbot, tab)
    assert tab.has_unsaved_results() and "Could not write" in tab.banner.text()
    tab.export_to(str(tmp_path / "table.md"))
    settle(qtbot, tab)
    assert not tab.has_unsaved_results() and "AUC in %" in (tmp_path / "table.md").read_text(encoding="utf-8")


def test_a_stopped_run_keeps_its_cells_and_a_new_window_resumes_it(tab, open_tab, qtbot, monkeypatch):
    train, trained = Entry.train, []

    def hang_on_lda(entry, data, random_state):
        while entry.method == "mean-lda":
            engine.report()
        return train(entry, data, random_state)

    monkeypatch.setattr(Entry, "train", hang_on_lda)
    qtbot.mouseClick(tab.run_button, LEFT)
    qtbot.waitUntil(lambda: "±" in shown(tab, 0), timeout=20_000)
    qtbot.mouseClick(tab.run_button, LEFT)
    assert not tab.state.running and tab.status.text() == "3 folds to run."
    tab.shutdown()
    monkeypatch.setattr(
        Entry, "train", lambda entry, *a, **k: trained.append(entry.method) or train(entry, *a, **k)
    )
    again = open_tab()
    qtbot.mouseClick(again.banner.remedy_button, LEFT)
    settle(qtbot, again)
    assert again.state.comparison.finished and trained == ["mean-lda"] * 3


def test_only_the_gui_thread_changes_the_state(tab, qtbot, tmp_path, monkeypatch):
    threads, state = set(), tab.state

    class Watched(list):
        def __setitem__(self, place, value):
            threads.add(threading.current_thread())
            super().__setitem__(place, value)

    def set_attribute(self, name, value):
        threads.add(threading.current_thread())
        QObject.__setattr__(self, name, value)

    for cell in state.comparison.cells:
        cell.folds = state._results[cell.key] = Watched(cell.folds)
    monkeypatch.setattr(type(state), "__setattr__", set_attribute)
    save_dataset(make_gaussian_bags(n_bags=12), tmp_path / "more.csv")
    tab.add_files([tmp_path / "more.csv"])
    run(qtbot, tab)
    state.comparison.export(tmp_path / "run.json")
    state.open_setup(tmp_path / "run.json", then_run=True)
    settle(qtbot, tab)
    assert state.comparison.finished and len(state.setup.data) == 2
    assert threads == {threading.main_thread()}


def test_bad_files_and_too_few_bags_are_explained(tab, qtbot, tmp_path):
    save_dataset(make_gaussian_bags(n_bags=8), tmp_path / "good.csv")
    tab.add_files([tmp_path / "absent.csv", tmp_path / "good.csv", tmp_path / "good.csv"])
    settle(qtbot, tab)
    assert "absent.csv" in tab.banner.text() and tab.panel.data_list.count() == 2
    tab.state.set_protocol("folds", 20)
    settle(qtbot, tab)
    assert "15 folds or fewer" in tab.hint.text() and not tab.run_button.isEnabled()
    tab.state.add_data([replace(SOURCE.open(), labels=None)])
    settle(qtbot, tab)
    assert "no bag labels" in tab.banner.text()


def test_a_row_can_be_edited_and_tuned(tab, qtbot):
    tab.panel.method_list.setCurrentRow(0)
    dialog = tab.panel.edit_entry()
    dialog.tuned.setChecked(True)
    values = dialog.search.rows["n_neighbors"][1]
    values.setText("1,5")
    dialog.accept()
    assert "whole number" in dialog.banner.text() and dialog.isVisible()
    values.setText("1, 5")
    dialog.accept()
    settle(qtbot, tab)
    run(qtbot, tab)
    assert tab.state.setup.entries[0].grid["n_neighbors"] == (1, 5)
    assert "n_neighbors=" in tab.details.folds.item(0).text()


def test_a_preset_shows_published_figures_and_gives_the_own_set_up_back(tab, qtbot):
    presets = tab.panel.presets
    for name, text in (("thesis-1", "(100.0 ± 0.0)"), ("thesis-figure-3", "·")):
        presets.setCurrentIndex(presets.findData(name))
        settle(qtbot, tab)
        assert text in shown(tab, 0)
    assert tab.details.sweep.isVisible()
    presets.setCurrentIndex(presets.findData("thesis-7"))
    tab.state.add_data([SOURCE])
    settle(qtbot, tab)
    tab.panel.set_menu.aboutToShow.emit()
    tab.panel.set_menu.actions()[0].trigger()
    settle(qtbot, tab)
    assert "(50.4 ± 4.7)" in shown(tab, 0)
    presets.setCurrentIndex(0)
    settle(qtbot, tab)
    assert tab.state.comparison.row_names == ["Nearest bags (k-NND), n_neighbors=3", "LDA on means"]


@pytest.mark.parametrize("preset", ["thesis-7", "slides", "thesis-figure-3"])
def test_numbers_under_a_preset_get_their_own_measure(tab, qtbot, preset):
    tab.state.choose_preset(preset)
    settle(qtbot, tab)
    for item in tab.state.setup.data:
        tab.state.replace_item("data", item, [])
    tab.state.add_data([Source("gaussian", {"n_bags": 30, "target": "count"})])
    tab.state.run()
    settle(qtbot, tab)
    assert tab.state.table.measure == "r2" and tab.state.comparison.finished
    assert "(" not in shown(tab, 0)


def test_a_file_that_needs_a_choice_goes_through_the_import_dialog(tab, qtbot, tmp_path, monkeypatch):
    path = tmp_path / "bags.csv"
    save_dataset(SOURCE.open(), path)

    def ask(_):
        raise NeedsChoice("Which column is the label?")

    monkeypatch.setattr(changes, "open_data", lambda data: ask(data) if isinstance(data, Source) else data)
    tab.add_files([path])
    qtbot.waitUntil(lambda: getattr(tab.findChild(ImportDialog), "dataset", None) is not None, timeout=20_000)
    tab.findChild(ImportDialog).accept()
    settle(qtbot, tab)
    assert tab.state.comparison.columns[1].source.location == str(path)


def test_a_row_that_is_edited_is_titled_by_what_was_changed(tab, qtbot):
    tab.panel.method_list.setCurrentRow(0)
    tab.panel.edit_entry().accept()
    settle(qtbot, tab)
    assert tab.state.comparison.row_names[0] == "Nearest bags (k-NND), n_neighbors=3"


def test_escape_stops_a_comparison(app, monkeypatch):
    def endless(*_):
        while True:
            engine.report()
            yield {}, None
            time.sleep(0.01)

    monkeypatch.setattr(state_module, "_run", endless)
    app.menu("Compare")
    tab = app.window.compare_tab()
    tab.toggle_run()
    app.until(lambda: tab.state.runner.busy)
    app.menu("Stop")
    assert not tab.state.running and "to run" in tab.status.text()


def test_methods_wait_while_the_data_has_numbers_and_the_table_has_their_measures(qtbot, tab):
    classes, classifiers = tab.state.setup.data[0], tab.state.setup.entries
    tab.state.set_view(measure="auc")
    tab.state.add_data([Source("gaussian", {"n_bags": 30, "target": "share"})])
    settle(qtbot, tab)
    assert "in turn" in tab.hint.text()
    tab.state.replace_item("data", tab.state.setup.data[0], [])
    settle(qtbot, tab)
    assert [entry.method for entry in tab.state.setup.entries] == ["pooled"] and "aside" in tab.banner.text()
    run(qtbot, tab)
    assert tab.measure.currentData() == "r2" and tab.measure.findData("auc") < 0
    assert shown(tab, 0).startswith(f"{tab.state.comparison[0, 0].estimate('r2').mean:.3f}")
    assert tab.details.agreement.isVisible() and not tab.details.roc.isVisible()
    tab.state.replace_item("data", tab.state.setup.data[0], [classes])
    settle(qtbot, tab)
    assert tab.state.setup.entries == classifiers


def test_each_label_gets_a_column_and_the_exported_run_stays_whole(qtbot, tab, tmp_path):
    source = Source("gaussian", {"n_bags": 30, "target": "labels"})
    tab.state.replace_item("data", tab.state.setup.data[0], [("Birds", (source, source.open()))])
    settle(qtbot, tab)
    run(qtbot, tab)
    qtbot.mouseClick(tab.by_label, LEFT)
    qtbot.waitUntil(lambda: tab.state.by_label is not None)
    assert str(tab.state.table) == str(tab.state.comparison.table(per_label=True))
    assert tab.state.table.header[:3] == ["jay", "owl", "wren"] and not tab.details.open.isEnabled()
    tab.export_to(str(tmp_path / "run.json"))
    settle(qtbot, tab)
    tab.add_files([tmp_path / "run.json"])
    settle(qtbot, tab)
    assert tab.state.table.header == ["Birds"] and tab.state.comparison.finished


def test_a_finished_run_names_the_column_that_alone_explains_a_score(tab, qtbot, tmp_path):
    tab.add_files([str(write_doses(tmp_path / "doses.csv", "labels"))])
    settle(qtbot, tab)
    run(qtbot, tab)
    assert tab.banner.text().startswith("doses: By itself, column 'dose'")


def test_ranks_are_offered_over_several_data_sets_and_follow_the_measure(tab, qtbot, tmp_path):
    assert tab.by_rank.isHidden()
    tab.panel.add_method("extremes-lda", {})
    tab.state.add_data([Source(name, {"n_bags": 20}) for name in ("ink", "spices")])
    settle(qtbot, tab)
    qtbot.mouseClick(tab.by_rank, LEFT)
    assert tab.details.isHidden() and "once every fold has run" in tab.ranks.verdict.text()
    run(qtbot, tab)
    assert tab.minimumSizeHint().width() <= 1280
    for measure in ("auc", "fit_time"):
        tab.state.set_view(measure=measure)
        ranks = tab.state.comparison.table(measure).ranking.mean_ranks
        assert [shown(tab, row, 5) for row in range(3)] == [f"{rank:.2f}" for rank in ranks]
        assert [tab.ranks.plot.diagram.leaders[row][0][0] for row in range(3)] == ranks.tolist()
    assert "1 is the best" in tab.results.model().headerData(5, Qt.Horizontal, Qt.ToolTipRole)
    tab.export_to(str(tmp_path / "ranks.csv"), "CSV, mean ranks and their tests (*.csv)")
    settle(qtbot, tab)
    assert "friedman_p" in (tmp_path / "ranks.csv").read_text()
    tab.panel.method_list.setCurrentRow(2)
    qtbot.mouseClick(tab.panel.remove_method, LEFT)
    settle(qtbot, tab)
    assert tab.by_rank.isHidden() and tab.ranks.isHidden() and tab.details.isVisible()
