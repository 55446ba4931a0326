"""The opening screen, automatic settings, and the room that the picture gets."""

import numpy as np
import pytest

from mimn_engine import MIMNClassifier
from mimn_engine.data.source import Source
from mimn_engine.evaluation.workers import affordable_jobs
from mimn_gui.compare.setup_panel import SetupPanel
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.explore.state.sweep import SweepChoice
from mimn_gui.kit import theme
from mimn_gui.kit.fields import slider_stops


@pytest.fixture
def opened(app):
    app.panes.start_at_random()
    app.settle()
    return app


def open_other_data(app):
    app.data.open(DataChoice(Source("spices", {"n_bags": 20})))
    app.settle()


def test_a_wrong_line_becomes_right_from_a_start_that_is_on_show(opened):
    start = opened.model_panel.form.fields["init"]
    assert start.isVisible() and start.currentText() == "Random"
    opened.train()
    accuracies = [step.test_score for step in opened.model.run.steps]
    assert max(accuracies[:3]) <= 0.6 and accuracies[-1] == 1
    opened.transport.scrubber.setValue(0)
    opened.settle()
    assert len(opened.shown.frame.shading.boundary) > 10


def test_other_data_and_comparisons_get_the_usual_start(opened):
    assert opened.model.own_choice == ModelChoice.of()
    opened.menu("Add Model")
    opened.choose(opened.model_panel.method, "apr")
    open_other_data(opened)
    opened.choose(opened.model_panel.method, "mimn")
    assert opened.panes.choices == (ModelChoice.of(),) * 2


def test_a_random_start_that_the_user_chose_stays(opened):
    opened.set(opened.model_panel, init="auto")
    opened.set(opened.model_panel, init="random")
    open_other_data(opened)
    assert opened.model.choice.settings["init"] == "random"


def test_one_line_says_what_a_bag_is_and_leads_to_the_first_lesson(opened):
    assert opened.stage.status.text().startswith("A bag is")
    opened.click(opened.stage.first_lesson)
    assert opened.window.lessons.lesson and "1 of" in opened.window.lesson_bar.title.text()
    assert not opened.stage.first_lesson.isVisible()


def test_auto_shows_its_value_with_the_handle_there(app):
    app.set(app.data_panel, n_bags=30)
    fields = app.model_panel.form.fields
    cost, stops = fields["C"], slider_stops(app.model.choice.abilities.parameters["C"])
    assert (cost.box.text(), cost.slider.value()) == ("Auto", 0)
    app.train()
    train = app.shown.data.parts["train"].bags
    expected = MIMNClassifier().fit(app.dataset.bags[train], app.dataset.labels[train]).C_
    assert float(cost.box.text().removeprefix("Auto ")) == pytest.approx(expected, rel=0.05)
    assert stops[cost.slider.value()] == pytest.approx(expected, rel=0.1)
    assert app.model.choice.settings["C"] is None and fields["kernel"].currentText() == "Auto: Linear"
    assert app.data_panel.form.fields["contamination"].box.text() == "Auto 0"
    app.set(app.model_panel, C="Auto 3")
    assert app.model.choice.settings["C"] == 3
    cost.slider.setValue(0)
    app.settle()
    assert stops[cost.slider.value()] == pytest.approx(expected, rel=0.1)
    open_other_data(app)
    assert (cost.box.text(), fields["kernel"].currentText()) == ("Auto", "Automatic")


def test_so_do_the_settings_of_a_comparison(app):
    app.menu("Compare")
    fields = app.window.compare_tab().findChild(SetupPanel).protocol.fields
    assert fields["kind"].currentText() == "Auto: k-fold"
    assert fields["n_jobs"].box.text() == f"Auto {affordable_jobs([app.dataset])}"


def test_while_presenting_empty_panels_give_way(app):
    app.set(app.data_panel, n_bags=30)
    app.menu("Present")

    def on_show():
        return app.explore.curves.isVisible(), app.explore.details.isVisible()

    assert on_show() == (False, False)
    app.train()
    assert on_show() == (True, True)
    app.train("mean-lda")
    assert on_show() == (False, False)
    app.look.change(details="scores")
    app.settle()
    assert on_show() == (False, True)


def test_four_panes_and_a_sweep_fit_a_full_hd_screen_at_a_scale_factor_of_two(app):
    app.pretend_screen(960, 540, 2)
    app.set(app.data_panel, n_bags=20)
    app.panes.arrange([ModelChoice.of("simple-mil")] * 4)
    app.panes.train("end")
    app.explorer.sweep.choose(SweepChoice("model", "shrinkage"))
    app.menu("Present")
    least = app.window.minimumSizeHint()
    assert least.width() <= 960 and least.height() <= 540


@pytest.mark.parametrize("name", theme.THEMES)
def test_the_highlighted_row_of_a_drop_down_can_be_read(app, name):
    app.window.set_theme(name)
    (chooser := app.stage.colour).showPopup()
    app.settle()
    view = chooser.view()
    row = view.viewport().grab(view.visualRect(view.currentIndex())).toImage()
    chooser.hidePopup()
    shades = [row.pixelColor(x, y).lightness() for x in range(3, 80) for y in range(3, row.height() - 3)]
    assert np.ptp(shades) > 140


def test_classes_called_0_and_1_are_named_and_the_matrix_is_square(app, tmp_path):
    (path := tmp_path / "b.csv").write_text(
        "bag,label,f\n" + "".join(f"b{k // 2},{k // 2 % 2},{k % 7}\n" for k in range(24))
    )
    app.open(path)
    assert [entry.text for entry in app.stage.canvas().legend_entries[:2]] == ["positive bag", "negative bag"]
    app.choose(app.stage.view, "matrix")
    box = app.stage.canvas().view_box
    app.until(lambda: abs(box.width() - box.height()) <= 2, 5)
