"""A student works against cross-validation on bags of their own, and is scored once on sealed ones."""

import csv
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from mimn_engine import MIMNClassifier, make_gaussian_bags, save_dataset
from mimn_engine.cli import main
from mimn_engine.data.source import Source
from mimn_engine.data.splits import holdout_split
from mimn_engine.hand_ins import seed_of
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.lessons.hand_in_dialog import HandInDialog
from mimn_gui.lessons.handout.dialog import HandoutDialog
from mimn_gui.lessons.lesson import read_lesson, write_lesson
from mimn_gui.lessons.sealing import Sealed
from mimn_gui.lessons.shipped import lesson_from, shipped_lessons

RING = {"layout": "ring", "n_bags": 80, "spread": 0.45}
GOAL = {"measure": "accuracy", "value": 0.75, "part": "sealed"}
LAB = lesson_from(
    {
        "title": "Rings",
        "common": {
            "source": "gaussian", "options": RING, "test_share": 0.5, "settings": {"kernel": "linear"},
            "training": "end", "goal": GOAL,
        },
        "scenes": [
            {"caption": "Bend it", "controls": ["kernel"]},
            {"caption": "Swap it", "controls": ["method"], "methods": ["apr", "set-kernel"]},
        ],
    }
).checked()  # fmt: skip


def start(app, name="Ada Lovelace", lesson=LAB):
    app.choose(app.transport.speed, "inf")
    app.window.lessons.start(lesson)
    app.settle()
    assert app.window.name_notice.isVisible() and not app.stage.isVisible()
    QTest.keyClicks(app.window.focusWidget(), name)
    QTest.keyClick(app.window.focusWidget(), Qt.Key.Key_Return)
    app.settle()
    return app.window.lesson_bar.goal_box


def hand_in(app, reason):
    app.click(app.window.scene_panel.goal_box.hand_in)
    [dialog] = [each for each in app.window.findChildren(HandInDialog) if each.isVisible()]
    dialog.reason.setPlainText(" \n")
    assert not dialog.hand_in.isEnabled()
    dialog.reason.setPlainText(reason)
    app.click(dialog.hand_in)
    said = dialog.status.text()
    app.click(dialog.cancel)
    return said


def test_the_window_has_only_the_open_bags_and_the_hand_in_scores_the_others(app):
    box, seed = start(app), seed_of("Ada Lovelace")
    whole = make_gaussian_bags(**RING, random_state=seed)
    train, sealed = holdout_split(whole, 0.5, seed)
    np.testing.assert_array_equal(app.dataset.bags.instances, whole.bags[train].instances)
    assert not app.transport.scores.isVisible() and "Not yet" in box.standing.text()

    app.set(app.model_panel, kernel="rbf")
    validated = app.window.lessons.standing.value
    app.menu("Cross-validate")
    assert validated == app.shown.frame.test.accuracy and "(majority 0.50)  ·  ✓ Met" in box.standing.text()
    app.menu("Cross-validate")

    model = MIMNClassifier(kernel="rbf").fit(whole.bags[train], whole.labels[train])
    expected = np.mean(model.predict(whole.bags[sealed]) == whole.labels[sealed])
    assert expected != validated
    assert f"it gets {expected:.3f} (majority 0.50), against {validated:.3f}" in hand_in(app, "A curve")
    assert not box.hand_in.isVisible() and f"{expected:.3f}" in box.sealed_score.text()


def test_a_goal_stays_ticked_and_a_hand_in_is_final(app):
    box, results = start(app), app.window.results
    app.set(app.model_panel, kernel="rbf")
    results.note()
    app.set(app.model_panel, kernel="linear")
    assert "✓ Met earlier" in box.standing.text() and box.property("role") == "met"
    hand_in(app, "A line, after all")
    handed_in = results.current
    assert (
        handed_in.hand_in.validated < GOAL["value"] <= handed_in.value and "Linear" in handed_in.settings[1]
    )
    app.set(app.model_panel, kernel="rbf")
    app.menu("Next Scene")
    assert box.property("role") == "card" and box.hand_in.isVisible()
    app.menu("Previous Scene")
    assert results.current is handed_in and not results.can_hand_in and "✓" in box.standing.text()


def test_only_the_methods_taught_are_offered_or_count(app):
    box = start(app)
    app.menu("Next Scene")
    chooser = app.model_panel.method
    assert {chooser.itemData(row) for row in range(chooser.count())} == {"mimn", "apr", "set-kernel", None}
    app.train("set-kernel")
    assert box.hand_in.isEnabled()
    app.model.choose(ModelChoice.of("nearest-bags"))
    app.train()
    assert box.standing.text().startswith("Only the methods on offer") and not box.hand_in.isEnabled()
    app.menu("Leave Lesson")
    assert chooser.findData("miles") >= 0 and app.transport.scores.isVisible() and len(app.dataset.bags) == 40


def test_the_shipped_lab_is_sealed_and_offers_what_the_lecture_taught():
    *lecture, lab = map(lesson_from, shipped_lessons().values())
    taught = {model.method for lesson in lecture for scene in lesson.scenes for model in scene.models}
    for scene in lab.scenes:
        assert scene.is_sealed and {scene.model.method, *scene.methods} <= taught
        assert bool(scene.methods) == ("method" in scene.controls)


def test_a_workspace_carries_on_and_starting_afresh_is_counted(app, launch, answers, tmp_path):
    start(app, "Grace Hopper")
    hand_in(app, "First")
    assert app.window.saving.unsaved_work() == ["the goals that you met"]
    answers.append(tmp_path / "lab.mimn-workspace")
    app.menu("Save Workspace")
    later = launch()
    later.open(tmp_path / "lab.mimn-workspace")
    later.window.lessons.start(LAB)
    later.settle()
    assert later.window.results.current.hand_in.reason == "First" and not later.window.results.can_hand_in

    later.click(later.window.lesson_bar.goal_box.student)
    later.window.name_notice.name.setText("Alan Turing")
    later.click(later.window.name_notice.start)
    assert later.window.results.can_hand_in and later.dataset.checksum() != app.dataset.checksum()

    start(afresh := launch(), "grace  HOPPER")
    hand_in(afresh, "Second")
    assert afresh.window.results.current.hand_in.count == 2


def test_a_teacher_edits_the_scenes_own_bags_and_the_file_keeps_the_lab(app, tmp_path):
    start(app)
    app.menu("Next Scene")
    app.menu("Edit This Lesson")
    editor, lessons = app.window.editor, app.window.lessons
    assert app.data.current.choice == lessons.scene.data and editor.measure.currentData() == "sealed accuracy"
    editor.offered.menu().aboutToShow.emit()
    next(each for each in editor.methods.actions() if each.text() == "MILES").trigger()
    app.click(editor.record)
    write_lesson(path := str(tmp_path / "a.mimn-lesson"), lessons.lesson)
    scene = read_lesson(path).scenes[1]
    assert scene.is_sealed and scene.methods == ("apr", "set-kernel", "miles") and scene.data.source
    app.click(editor.done)
    assert len(app.dataset.bags) == 40 and lessons.standing.value is not None


def test_a_files_patients_are_sealed_whole_and_each_student_gets_other_ones(tmp_path):
    bags = make_gaussian_bags(n_bags=40)
    save_dataset(replace(bags, groups=np.arange(40) // 4), tmp_path / "bags.npz")
    scene = replace(LAB.scenes[0], data=DataChoice(Source(str(tmp_path / "bags.npz")), test_bags=(0, 1)))
    patients = []
    for student in ("Ada", "Grace"):
        sealed = Sealed.of(scene, student)
        patients.append(set(sealed.whole.dataset.groups[sealed.whole.held_out]))
        assert patients[-1] and not patients[-1] & set(sealed.open_bags.drawing.groups)
    assert patients[0] != patients[1]


def test_a_scene_with_nothing_to_seal_says_so(app):
    scene = replace(LAB.scenes[0], data=replace(LAB.scenes[0].data, test_share=0.0))
    box = start(app, lesson=replace(LAB, scenes=(scene,)))
    assert "holds none out" in app.window.banner.text() and not box.hand_in.isVisible()


def test_the_hand_out_leads_with_the_solution_and_is_graded(app, answers, tmp_path):
    name = "=Zoë <b>"
    app.window.lessons.student, reason = name, 'A "curve"\n</blockquote> & so on'
    app.window.lessons.start(LAB)
    app.settle()
    app.set(app.model_panel, kernel="rbf")
    hand_in(app, reason)
    score = app.window.results.current.hand_in.sealed
    app.menu("Next Scene")
    app.menu("Export Hand-out")
    dialog = app.window.findChild(HandoutDialog)
    assert dialog.name.text() == name and dialog.name.isReadOnly() and "scene 2" in dialog.status.text()
    answers.append(tmp_path / "zoe.html")
    app.click(dialog.export)
    page = (tmp_path / "zoe.html").read_text(encoding="utf-8")
    assert (
        page.index("Bend it")
        < page.index("&lt;/blockquote&gt; &amp; so on</blockquote>")
        < page.index("<img")
    )
    assert page.count("<img") == 2 and "<label" not in page and not app.window.saving.unsaved_work()

    assert main(["grade", str(tmp_path), "--out", str(tmp_path / "class.csv")]) == 0
    with (tmp_path / "class.csv").open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["student"], row["goals_met"], row["handed_in"]) == (f"'{name}", "1", "1")
    assert (float(row["scene_1_sealed"]), row["scene_1_reason"], row["scene_2_sealed"]) == (score, reason, "")
