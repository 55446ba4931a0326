"""Bags that have a set of labels, in the real window."""

import numpy as np
import pytest
from sklearn.metrics import label_ranking_average_precision_score, multilabel_confusion_matrix, roc_auc_score

from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.look import DETAILS
from mimn_gui.explore.views.paint import paint_for
from mimn_gui.export import capture
from tests.gui.driving import cells
from tests.gui.other_targets import slides_with


@pytest.fixture
def birds(app):
    app.set(app.data_panel, n_bags=60, spread=0.8, target="labels")
    app.train("simple-mil")
    return app


def names_painted(shown):
    paint = paint_for(shown)
    return np.array([style.name for style in paint.all_styles])[paint.codes(slice(None), shown.data.owner)]


def test_all_labels_have_their_colours_until_one_is_in_focus(birds):
    app, names = birds, np.array(["background", "jay", "owl", "wren"])
    inferred, truth = app.shown.frame.prediction.instance_labels, app.dataset.truth
    assert app.shown.focus is None and app.stage.classes.isVisible()
    assert (names_painted(app.shown) == names[inferred]).all()
    app.choose(app.stage.colour, "truth")
    assert (names_painted(app.shown) == names[truth]).all()
    app.choose(app.stage.colour, "errors")
    assert ((names_painted(app.shown) == "right") == (inferred == truth)).all()
    app.menu("Next Class in Focus")
    assert ((names_painted(app.shown) == "right") == ((inferred == 1) == (truth == 1))).all()
    app.choose(app.stage.colour, "bag")
    assert (
        (names_painted(app.shown) == "bag: jay") == app.dataset.bags.spread(app.dataset.labels[:, 0])
    ).all()


def test_each_label_has_scikit_learns_measures_and_its_row_puts_it_in_focus(birds):
    app, test = birds, birds.data.current.parts["test"].bags
    labels, scores = app.dataset.labels[test], app.shown.frame.prediction.ranking_scores[test]
    page = app.details("scores")
    held_out = {title: value for title, _, value, _ in cells(page.measures)}
    assert (
        held_out["Ranking average precision"]
        == f"{label_ranking_average_precision_score(labels, scores):.3f}"
    )
    assert held_out["AUC, mean"] == f"{roc_auc_score(labels, scores):.3f}"
    assert [row[2] for row in cells(page.labels)] == [
        f"{x:.3f}" for x in roc_auc_score(labels, scores, average=None)
    ]
    page.labels.selectRow(2)
    app.settle()
    assert app.shown.focus == 2 and "wren" in app.transport.more_scores.text()


def test_a_click_on_a_labels_mistakes_selects_their_bags(birds):
    app, labels, said = birds, birds.dataset.labels, birds.shown.frame.prediction.labels
    app.choose(app.stage.view, "confusion")
    counts = app.stage.canvas().counts
    np.testing.assert_array_equal(counts, multilabel_confusion_matrix(labels, said).reshape(-1, 4)[:, ::-1])
    k = counts[:, 2].argmax()
    app.drag((2.5, k + 0.5))
    assert app.shown.focus == k
    np.testing.assert_array_equal(app.shown.listed_bags, np.flatnonzero(said[:, k] > labels[:, k]))


def test_two_labels_are_not_taken_for_two_classes_in_any_view(app):
    app.data.open(DataChoice(None, slides_with("label sets")))
    app.settle()
    app.train("simple-mil")
    assert app.shown.can_focus and not app.explorer.offers_marks
    for focus in (None, 1):
        for view, colour in zip(app.shown.views, [*app.shown.colours] * 2, strict=False):
            app.look.change(view=view, colour=colour, focus=focus)
            app.settle()
            assert capture(app.stage.canvas()).layers
        for name in DETAILS:
            app.details(name)
    assert app.model.run.stability.shape == (3, app.dataset.bags.n_instances)
    np.testing.assert_allclose(app.model.run.stability.sum(axis=0), 1, rtol=1e-6)
