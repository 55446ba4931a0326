import threading
from typing import Annotated
from unittest.mock import patch

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QAbstractSlider, QComboBox, QDialog, QLineEdit, QScrollBar
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

from mimn_engine import MIMNClassifier, holdout_split, make_gaussian_bags, method_names
from mimn_engine.base import BagClassifier, estimator
from mimn_engine.data.source import Source
from mimn_engine.methods import METHODS, register_method
from mimn_engine.parameters import Real
from mimn_engine.progress import report
from mimn_engine.results import Prediction
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.kit import runner
from tests.gui.driving import is_orange, wait


@pytest.fixture
def endless(monkeypatch):
    """Makes a Markov fit hang after its third step, until it is cancelled."""
    steps, threads = MIMNClassifier._fit_steps, []

    def hanging(self, bags, labels):
        threads.append(threading.current_thread())
        for snapshot, _ in zip(steps(self, bags, labels), range(3), strict=False):
            yield snapshot
        while True:
            threading.Event().wait(0.002)
            report()

    monkeypatch.setattr(MIMNClassifier, "_fit_steps", hanging)
    return threads


def start(app):
    app.transport.play.click()
    app.until(lambda: app.model.playback.length == 3 and app.shown.frame is not None)


def test_first_launch_is_ready_to_train(app):
    assert app.shown.colour == "bag" and len(app.stage.canvas().cloud.data) == 2000
    assert app.window.focusWidget() is app.transport.play
    assert "Press Train" in app.stage.status.text()
    assert not app.window.findChildren(QDialog)
    assert app.window.minimumSizeHint().width() <= 1280 and app.window.minimumSizeHint().height() <= 660


@pytest.mark.parametrize("optimizer", ["bgd", "sgd", "svm", "lp", "qp"])
def test_the_window_gives_the_numbers_of_python(app, optimizer):
    if optimizer == "qp":
        pytest.importorskip("cvxopt")
    app.set(app.data_panel, rule="rmimn", n_bags=60, spread=0.6)
    app.train(potential="rmimn", optimizer=optimizer)
    data = make_gaussian_bags(rule="rmimn", n_bags=60, spread=0.6)
    train, test = (data.subset(part) for part in holdout_split(data))
    model = MIMNClassifier(potential="rmimn", optimizer=optimizer).fit(train.bags, train.labels)
    assert [step.snapshot.loss for step in app.model.run.steps] == model.loss_curve_
    scores = app.shown.frame.test
    assert scores.accuracy == accuracy_score(test.labels, model.predict(test.bags))
    assert scores.auc == pytest.approx(roc_auc_score(test.labels, model.decision_function(test.bags)))
    assert scores.instance_f1 == pytest.approx(
        f1_score(test.truth, np.concatenate(model.predict_instances(test.bags)))
    )
    assert f"held-out {scores.accuracy:.2f}" in app.transport.scores.text()
    assert model.stop_reason_ in app.stage.status.text()
    legend = [entry.text for entry in app.explore.curves.accuracy.plot.legend_entries]
    assert ("labels changed" in legend) == (optimizer == "svm")


def test_curves_boundary_and_labels_stay_in_step(app):
    app.train(init="random")
    scatter = app.stage.canvas()
    for index in (0, 5, 2):
        app.transport.scrubber.setValue(index)
        app.settle()
        model = app.model.run.model_at(index)
        assert app.explore.curves.loss.plot.curves[0].yData[-1] == pytest.approx(model.loss_curve_[index])
        drawn = np.column_stack([scatter.cloud.data["x"], scatter.cloud.data["y"]])[
            is_orange(scatter.cloud.data)
        ]
        expected = app.dataset.bags.instances[model.predict_all(app.dataset.bags).instance_labels == 1]
        assert set(map(tuple, drawn)) == set(map(tuple, expected))
        boundary = np.column_stack(scatter.model_layer.boundary.getData())
        assert np.abs(boundary @ model.coef_ + model.intercept_).max(initial=0) < 1e-9
    app.click(app.transport.forward)
    assert app.shown.frame.request.index == 3
    app.click(app.transport.back)
    assert app.shown.frame.request.index == 2 and app.transport.position.text().startswith("2/")


def test_playback_is_paced_and_can_be_paused(app):
    app.transport.play.click()
    app.until(lambda: app.model.run.finished and app.model.playback.index > 0)
    app.transport.play.click()
    paused_at = app.model.playback.index
    wait(60)
    assert app.model.playback.index == paused_at < len(app.model.run.steps) - 1
    assert app.transport.play.text() == "Play"


def test_training_runs_off_the_gui_thread_and_stop_keeps_its_steps(app, endless):
    start(app)
    assert endless != [threading.main_thread()]
    app.click(app.transport.stop)
    assert len(app.shown.run.steps) == 3 and app.shown.run.outcome == "Stopped before the end."
    app.until(lambda: not runner.running_threads())


def test_changing_the_data_in_mid_run_drops_the_run(app, endless):
    start(app)
    app.generate("images")
    assert app.shown.run is None and app.shown.view == "pictures" and app.shown.colour == "bag"
    app.until(lambda: not runner.running_threads())


def test_closing_in_mid_run_ends_the_thread(app, endless):
    start(app)
    assert app.window.close()
    assert not runner.running_threads()


def test_a_quick_model_follows_the_slider_to_its_last_value(app):
    app.train(potential="rmimn")
    slider = app.field(app.model_panel, "rho").slider
    for notch in (10, 20, 30, 25):
        slider.setValue(notch)
        wait(3)
    app.settle()
    assert app.shown.frame.model.rho == 0.3 and not app.shown.stale
    app.field(app.data_panel, "spread").slider.setValue(45)
    app.settle()
    np.testing.assert_array_equal(
        app.shown.run.data.dataset.bags.instances, make_gaussian_bags(spread=0.5).bags.instances
    )


def test_a_slow_result_never_looks_current_after_a_change(app, monkeypatch):
    monkeypatch.setattr("mimn_gui.explore.state.phases.QUICK_SECONDS", 0)
    app.train()
    app.set(app.model_panel, C=5)
    assert app.shown.frame is None and app.shown.colour == "bag" and app.transport.scores.text() == ""
    assert "changed" in app.stage.status.text() and not app.stage.canvas().model_layer.boundary.isVisible()
    app.set(app.model_panel, C="auto")
    assert app.shown.frame is not None
    for seed in (1, 0):
        app.set(app.data_panel, seed=seed)
        assert (app.shown.frame is not None) == (seed == 0)


def test_a_fit_stopped_before_its_first_step_leaves_the_earlier_model(app, monkeypatch):
    app.train()
    earlier = app.model.run

    def never_steps(*_):
        while True:
            threading.Event().wait(0.002)
            report()

    monkeypatch.setattr("mimn_gui.explore.state.model_state.training_steps", never_steps)
    app.choose(app.model_panel.method, "apr")
    app.transport.play.click()
    assert app.model.training.kept is earlier
    app.menu("Stop")
    app.choose(app.model_panel.method, "mimn")
    assert app.shown.run is earlier and app.shown.frame is not None


def test_only_the_settings_that_apply_are_shown(app):
    def visible():
        return {name for name, field in app.model_panel.form.fields.items() if field.isVisible()}

    assert not {"rho", "kappa"} & visible()
    app.set(app.model_panel, potential="gmimn", momentum=0.5)
    assert {"kappa", "momentum"} <= visible() and "rho" not in visible()
    app.set(app.model_panel, optimizer="lp")
    assert "lp_solver" in visible() and "momentum" not in visible()


def test_bad_settings_are_named_and_nothing_is_lost(app):
    app.train(potential="rmimn")
    run, data = app.model.run, app.data.current
    app.set(app.model_panel, rho=7)
    assert "at most 1" in app.window.banner.text() and app.shown.run is run
    app.set(app.data_panel, bag_size="1,000")
    assert "commas" in app.window.banner.text() and app.data.current is data
    app.set(app.model_panel, potential="gmimn", optimizer="svm")
    assert "cannot train GMIMN" in app.window.banner.text() and app.model.run.steps
    app.generate("digits", n_bags=5000)
    assert "fewer" in app.window.banner.text() and app.field(app.data_panel, "n_bags").box.text() == "160"


def test_every_method_trains_and_says_what_it_lacks(app):
    app.set(app.data_panel, n_bags=24, bag_size=4)
    for name in method_names():
        app.train(name)
        method, curves = METHODS[name], app.explore.curves
        assert ("inferred" in app.shown.colours) == method.labels_instances, name
        assert curves.loss.isVisible() == method.has_loss_curve != curves.message.isVisible(), name
        assert (
            "judges whole bags" in app.explore.details.pages["bag"].sentence.text()
        ) != method.labels_instances
        assert app.stage.canvas().model_layer.regions.isVisible() == (
            name in ("apr", "diverse-density", "em-dd")
        )


@pytest.mark.parametrize("name", ["apr", "em-dd", "instance-svm"])
def test_witnesses_and_regions_follow_the_playback(app, name):
    app.set(app.data_panel, n_bags=80, spread=0.6)
    app.train(name)
    scatter, training = app.stage.canvas(), app.dataset.bags[app.shown.data.parts["train"].bags].instances
    assert app.explore.curves.loss.plot.legend_entries[0].text == METHODS[name].loss_name
    marked = []
    for index in (0, 1):
        app.transport.scrubber.setValue(index)
        app.settle()
        model, layer = app.model.run.model_at(index), scatter.beliefs
        kept, new = (
            set(zip(each.data["x"], each.data["y"], strict=True)) for each in (layer.kept, layer.new)
        )
        marked.append(set(map(tuple, training[model.beliefs().rows])))
        assert kept | new == marked[-1] and new == marked[-1] - marked[0]
        for region in model.regions():
            assert np.nanmax(scatter.model_layer.regions.xData) == region.centre[0] + region.radii[0]
    assert new
    app.look.change(part="test")
    app.settle()
    assert not layer.kept.isVisible() and not layer.new.isVisible()


def test_annealed_beliefs_are_rings_whose_area_follows_them(app):
    app.set(app.data_panel, n_bags=24, bag_size=4)
    app.train("al-svm", cooling=0.3)
    scatter, sizes = app.stage.canvas(), []
    for index, temperature in ((0, "10.00"), (5, "0.02")):
        app.transport.scrubber.setValue(index)
        app.settle()
        assert f"belief at T = {temperature}" in [entry.text for entry in scatter.legend_entries]
        assert f"Temperature {temperature}" in app.explore.curves.remark.text()
        sizes.append(scatter.beliefs.kept.data["size"])
    assert len(sizes[0]) == 9 * 4 > len(sizes[1])
    assert (sizes[0] / sizes[1].max()) ** 2 == pytest.approx(0.5, abs=0.07)


def test_pinned_runs_share_one_objective(app):
    app.train(optimizer="lp", C=2)
    lp = app.shown.frame.model
    app.click(app.explore.curves.pin)
    app.train(optimizer="bgd")
    plot = app.explore.curves.loss.plot
    assert [entry.text for entry in plot.legend_entries] == ["Linear programs", "Gradient descent"]
    # The LP minimises the L1 form, but is drawn on the L2 form like the other.
    weights = lp.coef_ / lp.scaling_.factor
    hinge = app.explorer.pins.pins[0].steps[-1].snapshot.data_loss
    assert plot.curves[0].yData[-1] == pytest.approx(hinge + weights @ weights / 4)
    assert plot.curves[1].yData[-1] == pytest.approx(app.model.run.steps[-1].snapshot.loss)
    app.set(app.data_panel, seed=3)
    assert not app.explorer.pins.pins


def test_any_run_with_a_loss_curve_can_be_pinned(app):
    curves = app.explore.curves
    app.set(app.data_panel, n_bags=30)
    app.train("milboost", n_rounds=5)
    losses = [step.snapshot.loss for step in app.model.run.steps]
    app.click(curves.pin)
    app.train(n_rounds=8)
    plot = curves.loss.plot
    assert [entry.text for entry in plot.legend_entries] == ["MILBoost, Rounds 5", "MILBoost, Rounds 8"]
    assert plot.curves[0].yData.tolist() == losses and curves.title.text() == "Pinned runs"
    app.train("mimn")
    assert [entry.text for entry in plot.legend_entries] == ["MILBoost", "Markov network, Gradient descent"]
    assert (
        curves.remark.isVisible()
        and "Losses not comparable: the runs differ in method" in curves.remark.text()
    )


def test_a_method_registered_while_the_window_is_open_is_offered_and_trains(app):
    @estimator
    class Centroid(BagClassifier):
        radius: Annotated[float, Real("Radius", "How near counts as near.", 0)] = 1.0

        def _fit(self, bags, labels):
            self.centre_ = bags[labels == 1].instances.mean(axis=0)

        def _infer(self, embedded):
            scores = self.radius - np.linalg.norm(embedded.instances - self.centre_, axis=1)
            return Prediction(np.maximum.reduceat(scores, embedded.starts), scores, (scores > 0).astype(int))

    with patch.dict(METHODS):
        register_method("window-centroid", Centroid, labels_instances=True)
        app.model_panel.method.showPopup()
        app.model_panel.method.hidePopup()
        app.train("window-centroid", radius=2)
        assert app.shown.frame.model.radius == 2 and app.shown.colour == "inferred"
        app.train("mimn")


def test_keys_work_and_every_control_has_a_name(app):
    app.window.activateWindow()
    app.until(app.window.isActiveWindow)
    for key in (Qt.Key.Key_Period, Qt.Key.Key_Period, Qt.Key.Key_BracketRight, Qt.Key.Key_C):
        QTest.keyClick(app.window, key)
        app.settle()
    assert (app.shown.frame.request.index, app.shown.selected, app.shown.colour) == (1, 1, "given")
    for panel in (app.data_panel, app.model_panel):
        app.click(panel.form.more)
    for kind in (QAbstractButton, QAbstractSlider, QComboBox, QLineEdit):
        for widget in app.window.findChildren(kind):
            if widget.isVisible() and not isinstance(widget, QScrollBar):
                assert widget.accessibleName() and widget.toolTip(), widget
                assert widget.focusPolicy() & Qt.FocusPolicy.TabFocus, widget.accessibleName()


def test_a_control_that_is_about_to_be_replaced_changes_nothing(app):
    cost, spread = app.field(app.model_panel, "C"), app.field(app.data_panel, "spread")
    app.model.choose(chosen := ModelChoice.of("extra-trees"))
    cost.slider.setValue(70)
    app.data.open(opened := DataChoice(Source("assumption")))
    spread.slider.setValue(70)
    app.settle()
    assert (app.model.choice, app.data.current.choice) == (chosen, opened)
