"""The random walk's moves in the Compare tab, and its check of that tab."""

from dataclasses import replace

import numpy as np

from mimn_engine import make_method
from mimn_engine.data.source import Source
from mimn_engine.evaluation.common_scale import Units
from mimn_engine.methods import all_methods
from mimn_gui.compare.setup import FoldCase
from tests.gui.driving import cells, wait

_RUN_SECONDS = 15


def use_compare(walker):
    rng, window = walker.rng, walker.window
    window.tabs.setCurrentIndex(1)
    tab = window.compare_tab()
    panel, state = tab.panel, tab.state
    state.n_jobs = 1

    def pick(widget):
        widget.setCurrentRow(rng.randrange(widget.count() or 1))

    def run():
        tab.run_button.click()
        for _ in range(_RUN_SECONDS * 20 * (rng.random() < 0.7)):  # or carry on while it runs
            if state.running:
                wait(50)

    def select():
        model = tab.results.model()
        row, column = (rng.randrange(count or 1) for count in (model.rowCount(), model.columnCount()))
        tab.results.setCurrentIndex(model.index(row, column))
        pick(tab.details.folds)

    moves = {
        "add data": lambda: state.add_data([Source(*walker.small_source())]),
        "add file": lambda: tab.add_files([walker.any_file()]),
        "add method": lambda: panel.add_method(rng.choice(list(all_methods())), {}),
        "remove data": lambda: (pick(panel.data_list), panel.remove_data.click()),
        "remove method": lambda: (pick(panel.method_list), panel.remove_method.click()),
        "edit method": lambda: (pick(panel.method_list), panel.edit_method.click()),
        "own set-up": lambda: panel.presets.setCurrentIndex(0),
        "run": run,
        "select": select,
        "each label": lambda: tab.by_label.isVisible() and tab.by_label.click(),
        "ranks": lambda: tab.by_rank.isVisible() and tab.by_rank.click(),
        "explore": tab.details.open.click,
        "export": lambda: tab.export_to(str(walker.folder / f"table.{rng.choice(['json', 'tex', 'csv'])}")),
        "chooser": walker.chooser,
        "slider": walker.slider,
    }
    names = [*rng.choices(list(moves), k=3), *rng.choice([[], ["run", "select"]])]
    for name in names:
        moves[name]()
        wait(rng.choice([0, 20]))
        walker.use_dialogs()
    return names


def check_compare(walker):
    """The table is the set-up's, its numbers follow from the folds, and a fold is what Python gives."""
    tab = walker.window.compare_tab()
    state, panel, table = tab.state, tab.panel, tab.state.table
    assert not state.running and tab.progress.isHidden()
    assert (panel.data_list.count(), panel.method_list.count()) == (
        len(state.setup.data),
        len(state.setup.entries),
    )
    if table is None:
        assert not cells(tab.results) and (state.obstacle or not (state.setup.data and state.setup.entries))
        return
    comparison, texts, cases = table.comparison, cells(tab.results), []
    assert comparison.entries == list(state.setup.entries)
    assert [column.dataset for column in state.comparison.columns] == [
        data for _, (_, data) in state.setup.data
    ]
    for cell, text in (
        pair for rows in zip(comparison.rows, texts, strict=False) for pair in zip(*rows, strict=False)
    ):
        if not cell.complete or not all(fold.has_predictions for fold in cell.folds):
            continue
        labels, splits = cell.column.dataset.labels, cell.column.splits
        if cell.column.kind == "numbers":
            errors = [np.abs(found.labels - labels[test]).mean() for _, test, found in cell.predictions()]
            np.testing.assert_allclose(cell.values("mae"), errors)
        else:
            right = [np.mean(found.labels == labels[test]) for _, test, found in cell.predictions()]
            np.testing.assert_allclose(cell.values("accuracy"), right)
            if table.measure == "accuracy" and cell.estimate("accuracy").spread is not None:
                assert abs(float(text.split()[0]) - 100 * np.mean(right)) < 0.051, text
        if cell.column.kind == "classes":
            wrong = [len(cell.misclassified(split)) / len(test) for split, (_, test) in enumerate(splits)]
            np.testing.assert_allclose(wrong, 1 - np.array(right))
        cases.append((cell, walker.rng.randrange(len(splits)), labels))
    if cases:
        cell, split, labels = walker.rng.choice(cases)
        if not state.by_label and (case := FoldCase.of(cell, split)):
            assert not set(case.train) & set(case.test)
            bags, groups = case.dataset.bags, cell.column.grouped.groups
            model = make_method(case.method, **case.settings)
            training = replace(case.dataset, groups=groups).subset(case.train)
            model.fit(training.bags, labels[case.train], **model.fit_arguments(training))
            found = model.predict_all(bags[case.test])
            if cell.column.plan.pooled:
                found = Units.of(model, training).divide(found)
            np.testing.assert_allclose(cell.folds[split].decision, found.ranking_scores, rtol=1e-3, atol=1e-4)
            walker.checked["fold"] += 1
