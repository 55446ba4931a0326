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


def test_a_column_that_alone_explains_the_score_is_named_while_that_score_is_on_show(app, tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(120).repeat(3) % 2
    dose, (noise, other) = rng.normal(size=360) + 2 * labels, rng.normal(size=(2, 360))
    for name, columns in (
        ("one", (dose, noise)),
        ("both", (noise + 2 * labels + 9 * other, other)),
    ):
        rows = (
            f"b{k // 3},{labels[k]},{first:.4f},{second:.4f}"
            for k, (first, second) in enumerate(zip(*columns, strict=True))
        )
        (tmp_path / f"{name}.csv").write_text("\n".join(["bag,label,dose,other", *rows]))
    app.open(tmp_path / "one.csv")
    app.train("mean-lda")
    assert "column 'dose'" in (held_out := app.stage.caveat.text())
    app.click(app.transport.cross_validate)
    assert "column 'dose'" in app.stage.caveat.text() and app.stage.caveat.text() != held_out
    app.open(tmp_path / "both.csv")
    assert not app.stage.caveat.isVisible()
    app.train()
    assert app.shown.frame.test.auc > 0.75 and not app.stage.caveat.isVisible()
