"""Bags whose labels are numbers, in the real window."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from mimn_engine import make_gaussian_bags, make_regressor, save_dataset
from mimn_engine.methods import DEFAULT_REGRESSOR, METHODS, REGRESSORS
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.look import DETAILS, DIAGRAMS
from mimn_gui.explore.state.scale import Scale
from mimn_gui.explore.views.paint import paint_for
from mimn_gui.export import capture
from mimn_gui.kit import theme
from tests.gui.driving import cells
from tests.gui.other_targets import slides_with


@pytest.fixture
def counts(app):
    app.set(app.data_panel, n_bags=60, spread=0.7, target="count")
    app.train(pooling="sum", kernel="linear")
    return app


def offered(chooser):
    return {chooser.itemData(index) for index in range(chooser.count())} - {None}


def test_the_method_follows_the_kind_of_target_and_returns_with_its_settings(app):
    app.set(app.data_panel, n_bags=24)
    app.train(kernel="linear", potential="rmimn")
    classifier = app.model.choice
    app.set(app.data_panel, target="share")
    assert app.model.choice.method == DEFAULT_REGRESSOR and offered(app.model_panel.method) == set(REGRESSORS)
    assert app.shown.frame.prediction.kind == "numbers" and app.shown.run.data is app.data.current
    app.set(app.data_panel, target="classes")
    assert app.model.choice == classifier and offered(app.model_panel.method) == set(METHODS)


def test_a_method_gives_way_to_its_namesake_and_its_result_leaves_the_views(app):
    app.train("extra-trees", n_estimators=10)
    app.generate("digits", target="count")
    assert app.model.choice.method == "extra-trees-regressor"
    assert app.shown.frame is None and not app.transport.scores.text()


def test_the_scores_are_scikit_learns_beside_those_of_the_training_mean(counts):
    app, data = counts, counts.data.current
    train, test = (data.dataset.subset(data.parts[name].bags) for name in ("train", "test"))
    predicted = (
        make_regressor(pooling="sum", kernel="linear").fit(train.bags, train.labels).predict(test.bags)
    )
    mean, page = np.full(len(predicted), train.labels.mean()), app.details("scores")
    rows = {title: values for title, *values in cells(page.measures)}
    for title, measure in (("R²", r2_score), ("RMSE", root_mean_squared_error), ("MAE", mean_absolute_error)):
        expected = [measure(test.labels, each) for each in (predicted, mean)]
        np.testing.assert_allclose(list(map(float, rows[title][1:])), expected, atol=0.006)
    assert rows["Spearman's ρ"][1] == f"{spearmanr(test.labels, predicted).statistic:.3f}"
    assert f"held-out {r2_score(test.labels, predicted):.2f}" in app.transport.scores.text()
    np.testing.assert_allclose(
        page.agreement.plot.points, np.column_stack([test.labels, predicted]), atol=1e-4
    )
    assert app.model.run.steps[-1].test_score == pytest.approx(r2_score(test.labels, predicted), abs=1e-4)
    errors = [float(row[-1]) for row in cells(app.details("bags"))]
    assert errors == sorted(errors, reverse=True)


def test_colours_rise_with_the_value_on_a_scale_that_holds_still_in_a_playback(counts):
    app = counts
    paint, values = paint_for(app.shown), app.shown.scores
    codes = paint.codes(slice(None), app.shown.data.owner)[np.argsort(values)]
    assert (np.diff(codes) >= 0).all() and len(set(codes)) > 10
    assert (
        app.stage.canvas().model_layer.shading.isVisible()
        and not app.stage.canvas().model_layer.boundary.isVisible()
    )
    app.transport.scrubber.setValue(0)
    app.settle()
    assert np.ptp(app.shown.scores) < 1e-6 and paint_for(app.shown).ramp_ends == paint.ramp_ends


def test_a_click_on_predicted_against_true_selects_that_bag(counts):
    counts.choose(counts.stage.view, "agreement")
    errors = np.abs(counts.shown.frame.prediction.decision - counts.dataset.labels)
    counts.drag(counts.stage.canvas().points[errors.argmax()])
    assert counts.shown.selected == errors.argmax() != 0


def test_every_view_colouring_and_panel_draws_and_what_makes_no_sense_says_why(app):
    app.data.open(DataChoice(None, slides_with("numbers")))
    app.settle()
    app.train(pooling="mean", kernel="linear", penalty=1)
    assert set(app.shown.colours) == {"bag", "score", "sure", "predicted", "truth", "errors"}
    for view, colour in zip(app.shown.views, [*app.shown.colours] * 2, strict=False):
        app.look.change(view=view, colour=colour)
        app.settle()
        assert capture(app.stage.canvas()).layers
    app.look.change(view="bags")
    app.settle()
    assert app.stage.canvas().view_box.viewRange()[0][0] > 1500  # and not from 0
    for name in DETAILS:
        app.details(name)
    for name in list(DIAGRAMS)[:2]:
        app.look.change(details=name)
        app.settle()
        assert "class" in app.explore.diagrams.message.text()
    app.menu("Show or Hide the Brushes")
    assert "have numbers" in app.window.banner.text() and not app.stage.mark.isVisible()


def test_a_workspace_and_a_scene_bring_the_regressor_back(counts, reopen_and_stage):
    for other in reopen_and_stage():
        assert other.model.choice == counts.model.choice
        np.testing.assert_allclose(other.shown.scores, counts.shown.scores, atol=1e-5)


def test_a_model_gives_numbers_to_bags_without_labels_and_exports_them(counts, answers, tmp_path):
    app, new = counts, make_gaussian_bags(n_bags=8, target="count", random_state=5)
    expected = app.shown.frame.model.predict(new.bags)
    save_dataset(replace(new, labels=None, truth=None), tmp_path / "new.csv")
    answers += [tmp_path / "new.csv", tmp_path / "out.csv"]
    app.menu("To a File")
    app.look.change(colour="predicted", view="bags")
    app.menu("Bag Predictions")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as table:
        np.testing.assert_allclose(
            [float(row["predicted_value"]) for row in csv.DictReader(table)], expected, 1e-4
        )


@pytest.mark.parametrize("seed", range(20))
def test_a_scale_covers_its_range_and_tells_its_values_apart(seed):
    rng = np.random.default_rng(seed)
    low = rng.normal() * 10.0 ** rng.integers(-3, 4)
    high = low + 10 ** rng.uniform(-3, 4)
    scale, width = Scale.around(low, high), high - low
    assert (
        low - width / 2 < scale.low < low + width / 100 and high - width / 100 < scale.high < high + width / 2
    )
    assert scale.text(low + width / 3) != scale.text(low + width / 3 + width / 30)
    assert Scale.around(low, low).low < low < Scale.around(low, low).high


@pytest.mark.parametrize("colours", theme.THEMES.values())
def test_the_ramp_grows_lighter_all_the_way(colours):
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in colours.shades(16)])
    assert (np.diff(channels @ [0.3, 0.59, 0.11]) > 0).all()
