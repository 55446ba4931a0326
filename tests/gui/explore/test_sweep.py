"""Sweeping a slider."""

import threading

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from mimn_engine import make_gaussian_bags, make_method
from mimn_engine.data.splits import holdout_split
from mimn_engine.progress import report
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.explore.state.sweep import SweepChoice
from mimn_gui.export import capture


@pytest.fixture
def panel(app):
    """A sweep of the spread, for two quick models."""
    app.panes.arrange([ModelChoice.of("simple-mil"), ModelChoice.of("nearest-bags")])
    app.set(app.data_panel, n_bags=40, spread=0.6)
    app.menu("Sweep a Slider")
    return app.explore.sweep


def drawn(panel):
    return [int(np.isfinite(line.yData).sum()) for line in panel.plot.lines[:2]]


def held_out_auc(method, spread, **settings):
    data = make_gaussian_bags(n_bags=40, spread=spread, random_state=0)
    train, test = holdout_split(data, 0.25, 0)
    model = make_method(method, **settings).fit(data.bags[train], data.labels[train])
    return roc_auc_score(data.labels[test], model.decision_function(data.bags[test]))


def test_a_declined_method_is_asked_about_once(app, answers, monkeypatch):
    monkeypatch.setattr("mimn_engine.long_jobs._LONG_SECONDS", 1e-12)
    app.panes.arrange([ModelChoice.of("simple-mil"), ModelChoice.of("nearest-bags")])
    answers += ["", "Start Anyway"]
    app.menu("Sweep a Slider")
    assert drawn(app.explore.sweep) == [11, 0] and list(answers) == ["Start Anyway"]
    answers.clear()


def test_each_point_is_what_python_gives(app, panel):
    app.choose(panel.measure, "auc")
    for line, method in zip(panel.plot.lines, ("simple-mil", "nearest-bags"), strict=False):
        np.testing.assert_allclose(line.yData, [held_out_auc(method, spread) for spread in line.xData])
    assert capture(panel.plot).x.label == "Spread"
    assert app.explorer.sweep.values == [tenths / 10 for tenths in range(1, 11)]
    app.choose(panel.slider, "model shrinkage")
    swept, level = panel.plot.lines[:2]
    expected = [held_out_auc("simple-mil", 0.6, shrinkage=value) for value in swept.xData]
    np.testing.assert_allclose(swept.yData, expected)
    np.testing.assert_allclose(level.yData, held_out_auc("nearest-bags", 0.6))


def test_only_points_for_the_settings_as_they_stand_are_drawn(app, panel):
    app.set(app.data_panel, spread=0.2)
    assert drawn(panel) == [10, 10] and not panel.run.isVisible()
    app.set(app.model_panel, shrinkage=0.5)
    assert drawn(panel) == [0, 10] and "10 of 20" in panel.remark.text()
    app.click(panel.run)
    assert drawn(panel) == [10, 10]
    app.set(app.data_panel, n_bags=30)
    assert drawn(panel) == [0, 0]
    app.choose(app.data_panel.source, "digits")
    assert "gone" in panel.remark.text() and not panel.plot.legend_entries


def test_stop_keeps_the_points_so_far(app, panel, monkeypatch):
    fits = []

    def endless_fourth(method, **settings):
        fits.append(method)
        while len(fits) == 4:
            report()
            threading.Event().wait(0.001)
        return make_method(method, **settings)

    monkeypatch.setattr("mimn_gui.explore.state.sweep.make_method", endless_fourth)
    app.set(app.data_panel, n_bags=30)
    panel.run.click()
    app.until(lambda: drawn(panel) == [2, 1])
    app.click(panel.run)
    assert drawn(panel) == [2, 1] and panel.run.text() == "Update"
    app.click(panel.run)
    assert drawn(panel) == [10, 10] and len(fits) == 21


def test_without_held_out_bags_it_says_so(app, panel):
    app.set(app.data_panel, test_share=0)
    app.click(panel.run)
    assert drawn(panel) == [0, 0] and "No bags are held out" in panel.remark.text()


def test_workspaces_and_scenes_keep_it(app, panel, reopen_and_stage):
    app.choose(panel.measure, "auc")
    reopened, staged = reopen_and_stage()
    for later in (reopened, staged):
        assert later.explorer.sweep.choice == SweepChoice("data", "spread", "auc")
        np.testing.assert_array_equal(later.explore.sweep.plot.lines[1].yData, panel.plot.lines[1].yData)


def test_a_model_with_a_word_under_the_sliders_name_stays_as_it_is(app):
    app.panes.arrange([ModelChoice.of("miles"), ModelChoice.of("mimn", kernel="linear")])
    app.set(app.data_panel, n_bags=20)
    app.explorer.sweep.choose(SweepChoice("model", "penalty"))
    app.settle()
    swept, still = app.explore.sweep.plot.lines[:2]
    assert np.isfinite(swept.yData).all() and np.ptp(still.yData) == 0
