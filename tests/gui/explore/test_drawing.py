import numpy as np
import pytest

from mimn_engine.data.editing import add_bag


def use(app, tool):
    app.click(app.stage.tools[tool])


def test_one_stroke_is_one_bag_and_the_model_follows(app):
    app.menu("New Drawing")
    app.train()
    view = app.stage.canvas().view_box.viewRange()
    use(app, "negative")
    app.drag((-1, 0), (1, 0.2))
    bag = app.dataset.bags[2]
    assert app.dataset.labels.tolist() == [1, 0, 0] and len(bag) > 3 and app.shown.selected == 2
    np.testing.assert_allclose(bag[:, 1], 0.1 + 0.1 * bag[:, 0], atol=0.03)
    assert len(app.shown.frame.prediction.decision) == 3
    assert app.stage.canvas().view_box.viewRange() == view


def test_every_edit_can_be_undone_and_redone(app):
    app.set(app.data_panel, n_bags=8, bag_size=3)
    history = [app.dataset]
    held_out = app.data.current.held_out
    instances = app.dataset.bags.instances
    row = int(instances[:, 0].argmax())
    for tool, start, end in (
        ("move", instances[row], (0, 0)),
        ("flip", (0, 0), None),
        ("erase", (0, 0), None),
    ):
        use(app, tool)
        app.drag(start, end)
        history.append(app.dataset)
    np.testing.assert_allclose(history[1].bags.instances[row], 0, atol=0.02)
    assert np.flatnonzero(history[2].labels != history[0].labels).tolist() == [row // 3]
    np.testing.assert_array_equal(history[3].bags.instances, np.delete(instances, row, axis=0))
    np.testing.assert_array_equal(app.data.current.held_out, held_out)
    for command, expected in (("Undo", history[2::-1]), ("Redo", history[1:])):
        for dataset in expected:
            app.menu(command)
            assert app.dataset.checksum() == dataset.checksum()


def test_deleting_a_bag_keeps_the_others_on_their_side_of_the_split(app):
    def test_ids():
        return {app.dataset.bag_ids[bag] for bag in app.data.current.parts["test"].bags}

    before = test_ids()
    app.menu("Delete Selected Bag")
    assert len(app.dataset.bags) == 199 and test_ids() == before - {"1"}


def test_one_class_and_the_last_bag_get_messages(app):
    app.menu("New Drawing")
    app.train()
    app.menu("Delete Selected Bag")
    assert "No training bag is of the class “positive”" in app.window.banner.text()
    app.menu("Delete Selected Bag")
    assert "last point stays" in app.window.banner.text() and len(app.dataset.bags) == 1


def test_painting_an_image_changes_its_features_picture_and_truth(app):
    app.generate("images", n_bags=10)
    use(app, "paint")
    corner = app.stage.canvas().sheet.boxes[1, :2]
    app.drag(corner + np.array([0.5, 0.5]), corner + np.array([3.5, 0.5]))
    assert app.dataset.instance_labels[1].nonzero()[0].tolist() == [0, 1, 2, 3]
    assert (app.dataset.bags[1][:4] == (0, 1, 0)).all() and (
        app.dataset.pictures.images[1][0, :4] == (0, 255, 0)
    ).all()
    app.menu("Undo")
    assert not app.dataset.instance_labels[1].any()


def test_a_dragged_boundary_shows_its_own_labels_and_loss(app):
    use(app, "line")
    learned = app.shown.frame.model
    app.drag((0, 0), (-1, -1))
    frame = app.shown.frame
    np.testing.assert_allclose(frame.model.coef_, learned.coef_)
    assert frame.model.intercept_ == pytest.approx(
        learned.intercept_ + learned.coef_.sum(), rel=0.05, abs=0.2
    )
    expected = app.dataset.bags.instances @ frame.model.coef_ + frame.model.intercept_ > 0
    np.testing.assert_array_equal(frame.prediction.instance_labels, expected)
    assert sum(frame.line_loss) > 3 * app.model.run.steps[-1].snapshot.loss
    assert app.explore.curves.loss.plot.legend_entries[-1].text.startswith("yours")
    use(app, "select")
    assert app.shown.frame.model.intercept_ == learned.intercept_


def test_a_drawing_that_other_data_replaced_comes_back(app):
    app.menu("Flip Selected Bag")
    drawing = app.dataset.checksum()
    app.generate("images")
    assert app.window.saving.unsaved_work() == ["your drawing"]
    app.menu("Undo")
    assert app.dataset.checksum() == drawing


def test_a_stroke_while_other_data_is_on_its_way_is_dropped(app):
    use(app, "positive")
    app.explorer.drawing.start_blank()
    app.drag((0, 0), (1, 0))
    assert len(app.dataset.bags) == 2


def test_an_error_under_the_pointer_is_reported_and_not_a_crash(app, qtbot, monkeypatch):
    monkeypatch.setattr(app.stage.canvas(), "describe_at", lambda point: [][0])
    with qtbot.captureExceptions() as errors:
        app.hover((0, 0))
    assert [kind for kind, _, _ in errors] == [IndexError]


@pytest.mark.parametrize("target", ["labels", "count"])
def test_a_stroke_that_ends_after_the_target_has_changed_is_dropped(app, target):
    app.generate("gaussian", target=target)
    before = app.dataset
    app.explorer.drawing.edit(lambda dataset: add_bag(dataset, np.zeros((2, 2)), 0))
    app.settle()
    assert app.dataset is before and not app.explorer.drawing.can_undo
