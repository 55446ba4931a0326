"""Marking instances in the real window, and the model's questions."""

from inspect import signature

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from mimn_engine import make_method
from mimn_engine.base import BagClassifier
from mimn_engine.data.source import Source
from mimn_gui.explore.state.data import DataChoice
from tests.gui.marking import INK, TUMOUR, around, inked, mark, marks_of, rows_near


@pytest.fixture
def app(app):
    return inked(app)


def press(app, key):
    app.window.activateWindow()
    app.until(app.window.isActiveWindow)
    QTest.keyClick(app.window, key)
    app.settle()


def test_the_first_screen_has_nothing_about_marks(launch):
    fresh = launch()
    assert not fresh.stage.mark.isVisible() and "mark" not in str(fresh.stage.canvas().legend_entries)
    fresh.train()
    assert fresh.stage.mark.isVisible()


def test_a_click_of_the_brush_retrains_on_the_same_data_and_leaves_the_zoom(app):
    canvas, data, before = app.stage.canvas(), app.data.current, app.shown.run
    row = rows_near(app, TUMOUR)[0]
    point = app.dataset.bags.instances[row]
    canvas.view_box.setRange(xRange=point[0] + (-0.05, 0.05), yRange=point[1] + (-0.05, 0.05))
    canvas.view_box.sigRangeChangedManually.emit([True, True])
    app.click(app.stage.mark_bar.brushes["mark_positive"])
    zoom, steps = canvas.view_box.viewRange(), []
    app.model.shown_changed.connect(lambda: app.shown.frame and steps.append(app.shown.frame.request.index))
    app.drag(point)
    assert marks_of(app) == {row: 1} and app.data.current is data
    assert app.shown.run is not before and app.shown.frame.model.n_marks_ == 1
    assert canvas.view_box.viewRange() == zoom and min(steps) > 0
    drawn = canvas.mark_layer.marks.data
    assert (drawn["x"].tolist(), drawn["symbol"].tolist()) == ([point[0]], ["plus"])
    assert {"marked positive", "marked negative"} <= {entry.text for entry in canvas.legend_entries}
    assert app.transport.more_scores.text().startswith("1 mark ·")
    app.click(app.stage.mark_bar.brushes["unmark"])
    app.drag(point)
    assert not marks_of(app) and "mark" not in app.transport.more_scores.text()


def test_marking_the_lassos_instances_mends_the_painting_and_can_be_undone(app):
    assert app.shown.frame.test.instance_f1 < 0.5
    app.lasso(around(INK), Qt.KeyboardModifier.ShiftModifier)
    caught = app.shown.selection.rows.tolist()
    app.click(app.stage.mark_bar.brushes["mark_negative"])
    assert marks_of(app) == dict.fromkeys(caught, 0) and app.shown.selection is None
    assert app.shown.frame.test.instance_f1 > 0.8
    app.click(app.stage.mark_bar.clear)
    assert not marks_of(app) and app.shown.frame.test.instance_f1 < 0.5
    app.menu("Undo")
    assert list(marks_of(app)) == caught and app.shown.frame.test.instance_f1 > 0.8
    app.menu("Undo")
    assert not marks_of(app) and not app.window.menus.actions["Undo"].isEnabled()
    app.menu("Redo")
    assert list(marks_of(app)) == caught


@pytest.mark.parametrize("view", ["instances", "bags"])
def test_keys_mark_the_clicked_instance(app, view):
    app.choose(app.stage.view, view)
    for key, label in ((Qt.Key.Key_Plus, 1), (Qt.Key.Key_Minus, 0), (Qt.Key.Key_U, None)):
        app.drag(app.stage.canvas().place_of(rows_near(app, TUMOUR)[0])[0])
        row = app.shown.instance
        press(app, key)
        assert marks_of(app).get(row) == label
        assert len(app.stage.canvas().mark_layer.marks.data) == len(marks_of(app)) == (label is not None)


@pytest.mark.parametrize(
    ("source", "view"),
    [
        (Source("images", {"n_bags": 12}), "pictures"),
        (Source("slides", {"n_bags": 12, "n_patches": 100, "n_features": 4}), "slide"),
        (Source("slides", {"n_bags": 12, "n_patches": 100, "n_features": 4}), "patches"),
        (Source("digits", {"n_bags": 16}), "gallery"),
    ],
)
def test_a_stroke_marks_what_it_crosses_on_pictures_and_slides(app, source, view):
    app.data.open(DataChoice(source))
    app.settle()
    app.train()
    app.click(app.stage.mark)
    app.choose(app.stage.view, view)
    app.click(app.stage.mark_bar.brushes["mark_negative"])
    canvas = app.stage.canvas()
    rows = canvas.sheet.rows[:3].tolist()
    start, end = (canvas.place_of(row)[0] for row in rows[::2])
    crossed = {canvas.row_at(point) for point in np.linspace(start, end, 5)} - {None}
    app.drag(start, end)
    assert crossed <= set(marks_of(app)) and len(crossed) > 1 and len(marks_of(app)) < 25
    assert set(marks_of(app).values()) == {0} and not app.window.banner.shows_error


def test_a_mark_against_its_bags_label_is_refused_and_the_rest_are_kept(app):
    bags, labels, message = app.dataset.bags, app.dataset.labels, app.stage.mark_bar.message
    negative, positive = (int(np.flatnonzero(labels == k)[0]) for k in (0, 1))
    mark(app, [bags.starts[negative]], 0)
    mark(app, [bags.starts[negative], bags.starts[positive]], 1)
    kept = {bags.starts[negative]: 0, bags.starts[positive]: 1}
    assert marks_of(app) == kept
    assert f"1 not marked: bag {app.dataset.bag_ids[negative]} is negative" in message.text()
    mark(app, np.r_[bags.span(positive)], 0)
    assert marks_of(app) == kept and "is positive, and such a bag holds at least one" in message.text()
    assert app.shown.frame is not None


def test_a_method_without_the_ability_says_so_and_keeps_its_result(app):
    app.train("mean-lda")
    run = app.shown.run
    mark(app, rows_near(app, TUMOUR)[:2], 1)
    assert app.shown.run is run and "cannot learn from marks" in app.stage.mark_bar.message.text()
    assert "mark" not in app.transport.more_scores.text() and not app.stage.mark_bar.ask.isEnabled()
    app.explorer.reset()
    app.train()
    assert not app.window.banner.text()


def test_many_classes_say_why_they_take_no_marks(app, tmp_path):
    (path := tmp_path / "three.csv").write_text(
        "bag,label,f\n" + "".join(f"{k // 2},{'abc'[k // 2 % 3]},{k * k % 7.5}\n" for k in range(24))
    )
    app.open(path)
    app.menu("Show or Hide the Brushes")
    assert "Marks need two classes" in app.window.banner.text() and not app.stage.mark_bar.isVisible()


def test_a_dear_fit_is_not_replaced_unasked_and_does_not_look_current(app, monkeypatch):
    monkeypatch.setattr("mimn_gui.explore.state.phases._MOST_SECONDS_PER_MARK", -1)
    app.model.liveness.is_quick, run = False, app.shown.run
    mark(app, rows_near(app, TUMOUR)[:1], 1)
    assert app.shown.stale and app.shown.frame is None and "the marks" in app.stage.status.text()
    app.menu("Undo")
    assert app.shown.run is run


@pytest.mark.parametrize(
    ("method", "settings", "carries_on"),
    [("mimn", {}, False), ("mimn", {"kernel": "linear"}, True), ("attention", {}, True), ("auto", {}, True)],
)
def test_marks_give_pythons_model_and_spare_a_new_fit_where_they_can(app, method, settings, carries_on):
    app.train(method, **settings)
    before, untaught = app.shown.scores, app.shown.run.latest.model
    app.model.liveness.is_quick = False
    mark(app, rows_near(app, INK)[:2], 0)
    mark(app, rows_near(app, TUMOUR)[:2], 1)
    training = app.data.marks.on(app.dataset).subset(app.data.current.parts["train"].bags)
    model, run = make_method(method, **settings), app.shown.run
    model.fit(training.bags, training.labels, **model.fit_arguments(training))
    expected = model.predict_all(app.dataset.bags).instance_scores
    np.testing.assert_allclose(app.shown.scores, expected, atol=1e-5)
    assert app.shown.marks_learned == 4 and (run.untaught and run.untaught.model) is (
        untaught if carries_on else None
    )
    app.menu("Clear Marks")
    np.testing.assert_array_equal(app.shown.scores, before)


def test_no_fit_sees_a_mark_on_a_held_out_bag(app, monkeypatch):
    seen = set()

    def watch(name):
        method = getattr(BagClassifier, name)

        def watched(*arguments, **named):
            given = signature(method).bind(*arguments, **named).arguments
            for bag, marks in zip(given["bags"], given.get("instance_labels") or (), strict=False):
                seen.update(map(tuple, bag[np.asarray(marks) >= 0].tolist()))
            return method(*arguments, **named)

        monkeypatch.setattr(BagClassifier, name, watched)

    watch("fit_steps")
    watch("teach_steps")
    run, hidden, known = app.shown.run, rows_near(app, INK, "test")[:3], rows_near(app, INK)[:12:3]
    mark(app, hidden, 0)
    assert app.shown.run is run and "3 on held-out bags" in app.stage.mark_bar.message.text()
    assert "but not used" in app.shown.describe_instance(hidden[0])
    expected = set(map(tuple, app.dataset.bags.instances[known].tolist()))

    def refit_a_second_pane():
        app.menu("Add Model")
        app.set(app.model_panel, C=2)
        assert "(4 marks)" in app.stage.pane.scores.text()
        app.menu("Remove Model")

    for fit in (
        lambda: mark(app, known, 0),
        lambda: app.menu("Cross-validate"),
        lambda: app.look.change(cross_validated=False, colour="sure"),
        lambda: (app.look.change(colour="inferred"), refit_a_second_pane()),
        lambda: app.menu("Sweep a Slider"),
    ):
        seen.clear()
        fit()
        app.settle()
        assert seen == expected and app.shown.marks_learned == 4


def test_marks_stay_with_their_bags_when_the_data_changes(app):
    mark(app, rows_near(app, TUMOUR)[:2], 1)
    marks = marks_of(app)
    app.set(app.data_panel, spread=0.5)
    assert not marks_of(app) and app.shown.frame.model.n_marks_ == 0
    assert "2 marks set aside" in app.window.notice.text()
    app.set(app.data_panel, spread=0.35)
    assert marks_of(app) == marks and app.shown.frame.model.n_marks_ == 2
    app.set(app.data_panel, test_share=0.5)
    assert marks_of(app) == marks


def test_marks_follow_their_instances_through_edits_and_undo(app):
    def marked_points():
        return app.dataset.bags.instances[app.data.marks.rows].tolist()

    first, *_, last = rows_near(app, TUMOUR)
    mark(app, [first, last], 1)
    points, owner = marked_points(), app.data.current.owner
    app.look.change(marking=False, selected=int(owner[first]))
    app.settle()
    app.menu("Flip Selected Bag")
    assert marked_points() == points[1:] and "took off 1 mark" in app.window.notice.text()
    app.menu("Delete Selected Bag")
    assert marked_points() == points[1:] and last not in marks_of(app)
    app.click(app.stage.tools["negative"])
    app.drag((0, 0), (1, 1))
    assert marked_points() == points[1:] and app.shown.frame.model.n_marks_ == 1
    mark(app, [0], 0)
    app.menu("Undo")
    assert marked_points() == points[1:] and app.data.choice.drawing is not None
    for _ in range(3):
        app.menu("Undo")
    assert marked_points() == points


def test_answers_to_the_models_questions_mend_the_painting(app):
    asking, bar, data = app.explorer.asking, app.stage.mark_bar, app.data.current
    app.choose(app.stage.part, "test")
    press(app, Qt.Key.Key_Q)
    skipped, asked = asking.row, []
    press(app, Qt.Key.Key_S)
    assert asking.row != skipped and not marks_of(app) and app.explorer.sweep.choice is None
    for turn in range(10):
        asked.append(row := asking.row)
        assert app.shown.instance == row and data.trained_on[data.owner[row]]
        assert app.stage.canvas().mark_layer.question.data["x"][0] == data.dataset.bags.instances[row, 0]
        button, key = (bar.yes, Qt.Key.Key_Y) if data.dataset.truth[row] else (bar.no, Qt.Key.Key_N)
        app.click(button) if turn % 2 else press(app, key)
    assert marks_of(app) == {row: data.dataset.truth[row] for row in asked}
    assert len(set(asked)) == 10 and skipped not in asked and app.shown.frame.test.instance_f1 > 0.8
    press(app, Qt.Key.Key_Escape)
    assert (
        not asking.active and not bar.yes.isVisible() and not len(app.stage.canvas().mark_layer.question.data)
    )


@pytest.mark.parametrize("method", ["attention", "auto"])
def test_the_other_methods_ask_and_learn_too(app, method, reopen_and_stage):
    app.train(method)
    app.click(app.stage.mark_bar.ask)
    for _ in range(2):
        app.explorer.asking.answer(int(app.dataset.truth[app.explorer.asking.row]))
        app.settle()
    assert app.shown.frame.model.n_marks_ == 2 and app.explorer.asking.row is not None
    for other in reopen_and_stage():
        np.testing.assert_allclose(other.shown.scores, app.shown.scores, atol=1e-5)


def test_marks_that_would_hide_the_picture_are_not_drawn_and_the_legend_says_so(app):
    app.set(app.data_panel, n_bags=200)
    app.menu("Use the True Labels as Marks")
    canvas = app.stage.canvas()
    assert (
        not len(canvas.mark_layer.marks.data) and canvas.legend_entries[-1].text == "too many marks to show"
    )
    app.choose(app.stage.part, "test")
    assert len(canvas.mark_layer.marks.data) == len(app.shown.part.rows)


def test_a_question_is_brought_into_view(app):
    canvas = app.stage.canvas()
    canvas.view_box.setRange(xRange=(50, 51), yRange=(50, 51))
    canvas.view_box.sigRangeChangedManually.emit([True, True])
    app.click(app.stage.mark_bar.ask)
    assert canvas.view_box.viewRect().contains(*map(float, canvas.place_of(app.explorer.asking.row)[0]))


def test_a_question_about_a_picture_shows_its_tile_and_other_data_ends_the_asking(app):
    app.generate("digits", n_bags=16)
    app.menu("What Should I Look at Next?")  # which trains first
    row, tile = app.explorer.asking.row, app.stage.mark_bar.tile
    assert app.shown.view == "slide" and row in app.stage.canvas().sheet.rows
    assert tile.isVisible() and not tile.pixmap().isNull()
    app.set(app.data_panel, n_bags=20)
    assert not app.explorer.asking.active and not tile.isVisible()
