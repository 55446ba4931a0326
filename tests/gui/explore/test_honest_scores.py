"""No figure in the window flatters the model."""

import numpy as np

from mimn_engine import compare, make_gaussian_bags, save_dataset
from mimn_gui.tuning.dialog import TuneDialog


def tune(app):
    app.click(app.model_panel.tune_button)
    dialog = app.window.findChild(TuneDialog)
    app.until(dialog.use.isEnabled)
    app.click(dialog.use)


def test_what_tune_chose_is_chosen_again_in_each_fold(app, launch, answers, tmp_path):
    app.set(app.data_panel, n_bags=40, spread=1.2)
    app.train("nearest-bags")
    tune(app)
    answers.append(tmp_path / "tuned.mimn-workspace")
    app.menu("Save Workspace")
    (later := launch()).open(tmp_path / "tuned.mimn-workspace")
    cell = compare(app.dataset, "nearest-bags:tune")[0, 0]
    assert len({fold.settings["n_neighbors"] for fold in cell.folds}) > 1
    wrong = np.sort(np.concatenate([cell.misclassified(split) for split in range(10)]))
    for window in (app, later):
        window.menu("Cross-validate")
        np.testing.assert_array_equal(np.flatnonzero(window.shown.wrong), wrong)
    app.menu("Compare")
    assert app.window.compare_tab().state.setup.entries[0].grid == cell.entry.grid


def test_a_setting_that_is_then_typed_in_is_not_tuned(app):
    app.set(app.data_panel, n_bags=30)
    app.train(potential="rmimn", kernel="linear", max_iter=3)
    tune(app)
    assert list(app.model.choice.as_entry().grid) == ["C", "rho"]
    app.set(app.model_panel, rho=0.35)
    entry = app.model.choice.as_entry()
    assert list(entry.grid) == ["C"] and entry.settings["rho"] == 0.35


def test_unbalanced_data_leads_with_balanced_accuracy(app, tmp_path):
    app.train()
    assert (
        app.transport.scores.text().startswith("Accuracy")
        and "majority 0.50" in app.transport.more_scores.text()
    )
    data = make_gaussian_bags(n_bags=160, spread=0.9)
    rare = data.subset(np.r_[np.flatnonzero(data.labels == 0), np.flatnonzero(data.labels)[:20]])
    save_dataset(rare, tmp_path / "rare.csv")
    app.open(tmp_path / "rare.csv")
    app.train()
    scores, (low, high) = app.shown.frame.test, app.shown.frame.interval
    assert app.transport.scores.text() == f"Balanced accuracy: held-out {scores.balanced_accuracy:.2f}"
    assert "majority 0.80" in app.transport.more_scores.text() and low < scores.balanced_accuracy < high
    assert f"(copying {scores.baseline('instance_f1'):.2f})" in app.transport.painting.text()
    assert f"positive above {app.shown.frame.model.threshold_:.2f}" in app.details("bag").sentence.text()
