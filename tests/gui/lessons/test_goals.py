from dataclasses import replace

import pytest
from sklearn.metrics import roc_auc_score

from mimn_gui.lessons.goal import Goal, Standing
from mimn_gui.lessons.results import Results
from mimn_gui.lessons.shipped import lesson_from


def start(app, **goal):
    common = {"source": "gaussian", "options": {"n_bags": 40}, "settings": {"kernel": "linear"}}
    scene = {"caption": "Try", "controls": ["C", "n_bags", "tools"], "goal": goal}
    app.window.lessons.start(lesson_from({"title": "Lab", "common": common, "scenes": [scene]}).checked())
    app.settle()
    return app.window.lessons, app.window.lesson_bar


def test_a_goal_is_met_only_by_a_current_result_on_the_scenes_data(app):
    lessons, bar = start(app, measure="auc", value=0.9)
    assert (bar.goal.text(), bar.standing.text()) == ("Goal: Held-out AUC at least 0.9", "Train to check")
    app.train()
    test = app.shown.data.parts["test"].bags
    expected = roc_auc_score(app.dataset.labels[test], app.shown.frame.prediction.decision[test])
    assert bar.standing.text() == f"Now {expected:.3f}  ·  ✓ Met"

    app.model.set_setting("C", 3.0)  # the old picture stays up for a moment
    assert app.shown.frame is not None and not lessons.standing.met
    app.settle()
    assert lessons.standing.met

    app.set(app.data_panel, n_bags=60)
    assert len(app.dataset.bags) == 60 and lessons.standing.met
    app.data_panel.form.changed.emit("spread", 0.1)  # which the scene does not offer
    app.settle()
    assert app.shown.frame.test.auc > 0.9 and bar.standing.text().startswith(
        "Only the scene's own bags count"
    )
    app.data_panel.form.changed.emit("spread", 0.3)
    app.settle()
    assert lessons.standing.met

    app.menu("Cross-validate")
    assert not lessons.standing.met
    app.menu("Cross-validate")
    app.model.adopt(app.model.run.trained_model())
    app.settle()
    assert bar.standing.text().startswith("Only a model trained here counts")
    app.train()
    app.menu("Flip Selected Bag")
    assert not lessons.standing.met


@pytest.mark.parametrize("n_drafted", [0, 3])
def test_the_last_result_is_noted_on_leaving_for_a_draft_of_any_length(app, n_drafted):
    for _ in range(n_drafted):
        app.menu("Add Scene to My Lesson")
    lessons, _ = start(app, measure="auc", value=0.9)
    lab, results = lessons.lesson, app.window.findChild(Results)
    app.train()
    value, results.attempts = lessons.standing.value, {}
    app.window.menus.actions["Add Scene to My Lesson"].trigger()
    assert results.of(lab)[0].value == value
    assert len(lessons.lesson.scenes) == lessons.index + 1 == n_drafted + 1


def test_a_dragged_line_has_its_own_loss(app):
    lessons, _ = start(app, measure="loss", value=30, at_most=True)
    app.train()
    assert lessons.standing.met and lessons.standing.value == app.model.run.steps[-1].snapshot.loss
    app.model.set_line((-5.0, -5.0, 0.0))
    app.settle()
    assert not lessons.standing.met and lessons.standing.value == sum(app.shown.frame.line_loss)


def test_a_measure_that_the_method_lacks_is_not_met(app):
    lessons, _ = start(app, measure="instance_f1", value=1, at_most=True)
    app.model.choose(type(app.model.choice).of("mean-lda"))
    app.train()
    assert not lessons.standing.met and "Not measured" in lessons.standing.verdict


def test_the_number_agrees_with_the_verdict():
    goal = Goal("accuracy", 0.95)
    assert Standing(goal, 0.94996).number == "0.94996" and not Standing(goal, 0.94996).met
    assert Standing(goal, (0.9 + 1) / 2 - 1e-16).met


@pytest.mark.parametrize("fault", [{"measure": "__class__"}, {"value": float("nan")}, {"value": 95}])
def test_a_goal_is_plain_data(fault):
    with pytest.raises(ValueError, match="a goal"):
        replace(Goal("auc", 0.5), **fault).check()
