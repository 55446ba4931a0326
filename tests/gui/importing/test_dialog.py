import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QComboBox, QDialog, QMenu, QPushButton

from mimn_engine import load
from mimn_engine.progress import report
from mimn_gui.importing import dialog as import_dialog
from mimn_gui.importing.dialog import ImportDialog
from tests.data_files import WRITERS, assert_holds, sample, study, write_pictures, write_slides

FRAME = sample()
LEFT = Qt.MouseButton.LeftButton


class User:
    def __init__(self, qtbot, path, **options):
        self.qtbot, self.dialog = qtbot, ImportDialog(str(path), options)
        qtbot.addWidget(self.dialog)
        self.dialog.open()

    def wait(self):
        self.qtbot.waitUntil(lambda: not self.dialog.runner.busy, timeout=30_000)
        return self

    def click(self, text):
        (found,) = [b for b in self.dialog.findChildren(QPushButton) if b.text() == text and b.isVisible()]
        self.qtbot.mouseClick(found, LEFT)
        self.wait()

    def choose(self, name, text):
        (box,) = [
            b for b in self.dialog.findChildren(QComboBox) if b.accessibleName() == name and b.isVisible()
        ]
        assert box.findText(text) >= 0
        box.setCurrentText(text)
        self.wait()

    def select(self, first, last=None):
        headings = self.dialog.pane.table.horizontalHeader()
        for at, keys in (
            (first, Qt.KeyboardModifier.NoModifier),
            (last or first, Qt.KeyboardModifier.ShiftModifier),
        ):
            place = QPoint(headings.sectionViewportPosition(at) + 20, 8)
            self.qtbot.mouseClick(headings.viewport(), LEFT, keys, place)

    def headings(self):
        model = self.dialog.pane.table.model()
        return [model.headerData(at, Qt.Orientation.Horizontal) for at in range(model.columnCount())]

    def open(self):
        """Press Open. The options must give the same data again, as a saved workspace relies on them."""
        self.click("Open")
        assert self.dialog.result() == QDialog.DialogCode.Accepted
        assert load(self.dialog.path, **self.dialog.options).checksum() == self.dialog.dataset.checksum()
        return self.dialog.dataset


@pytest.fixture
def importing(qtbot, tmp_path):
    def importing(source, **options):
        if hasattr(source, "to_csv"):
            source.to_csv(tmp_path / "table.csv", index=False)
            source = tmp_path / "table.csv"
        return User(qtbot, source, **options).wait()

    return importing


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_opens(importing, tmp_path, name):
    WRITERS[name](FRAME, tmp_path / name)
    user = importing(tmp_path / name)
    assert f"12 bags, {len(FRAME)} instances, 4 features\n6 positive" in user.dialog.summary.text()
    assert user.dialog.pane.table.model().rowCount() >= 12
    assert_holds(user.open(), FRAME)


def test_roles_change_for_many_columns_at_once(importing):
    user = importing(FRAME)
    assert user.headings()[:3] == ["bag\nBag", "label\nBag label", "f0\nFeature"]
    user.select(2, 4)
    user.choose("Role", "Ignore")
    assert user.headings()[4] == "f2\nIgnore" and "1 feature\n" in user.dialog.summary.text()
    user.click("Reset roles")
    assert user.dialog.options == {}
    user.select(3)
    user.dialog.pane.table.customContextMenuRequested.emit(
        QPoint(user.dialog.pane.table.columnViewportPosition(3), 5)
    )
    menu = user.dialog.findChild(QMenu)
    next(action for action in menu.actions() if action.text() == "Ignore").trigger()
    menu.close()
    assert_holds(user.wait().open(), FRAME.drop(columns="f1"))


def test_the_column_that_loses_a_role_does_not_become_a_feature(importing):
    user = importing(FRAME.assign(f0=FRAME.bag // 7), label_column="label", positive_class=0)
    user.select(2)
    user.choose("Role", "Bag label")
    assert_holds(user.open(), FRAME.assign(label=FRAME.bag // 7).drop(columns="f0"))


def test_a_question_is_answered_inline(importing):
    truth = FRAME.label * ~FRAME.bag.duplicated()
    user = importing(FRAME.assign(label=truth), label_column="label")
    assert (
        "column 'label' gives bag '2'" in user.dialog.problem.text()
        and "--" not in user.dialog.problem.text()
    )
    user.qtbot.keyClick(user.dialog, Qt.Key.Key_Return)
    assert user.dialog.isVisible() and not user.dialog.open_button.isEnabled()
    user.click("Use it as the instance label")
    assert not user.dialog.question.isVisible()
    assert user.open().truth.tolist() == truth.tolist()


def test_one_of_many_labels(importing):
    birds = {name: FRAME.bag // 2**at % 2 for at, name in enumerate(["<b>owl", "jay", "tit", "wren"])}
    user = importing(FRAME.drop(columns="label").assign(**birds))
    assert user.dialog.dataset.class_names == tuple(birds)
    user.choose("Positive class", "jay")
    assert_holds(user.open(), FRAME.assign(label=birds["jay"]))


def test_ratings_are_classes_or_numbers(importing):
    user = importing(FRAME.assign(label=FRAME.bag % 4 + 1))
    assert "taken as classes" in user.dialog.notices.text()
    user.choose("The label is", "A number")
    assert user.open().labels.tolist() == [2.0, 3.0, 4.0, 1.0] * 3


def test_the_positive_class_and_copied_bags(importing):
    frame = FRAME.assign(label=np.array(["cat", "dog", "fox"])[FRAME.bag % 3])
    frame.loc[99], frame.loc[100] = [13, "cat", 1, 2, 3, 4], [14, "dog", 1, 2, 3, 4]
    user = importing(frame)
    assert "3 classes" in user.dialog.summary.text() and "exact copies" in user.dialog.notices.text()
    user.choose("Positive class", "fox")
    assert "4 positive (fox), 10 negative" in user.dialog.summary.text()
    assert user.open().class_names == ("not fox", "fox")


def test_the_decimal_mark_and_the_encoding(importing, tmp_path):
    (path := tmp_path / "a.csv").write_text("bag;label;size\nžlč;1;1,234\nb;0;5,678\n", "cp1250")
    user = importing(path)
    user.click("It is a decimal mark")
    user.choose("Encoding", "Central European")
    dataset = user.open()
    assert (dataset.bag_ids[0], dataset.bags.instances[0, 0]) == ("žlč", 1.234)


def test_a_label_table_for_slides(importing, tmp_path, answers):
    write_slides(tmp_path / "slides")
    (tmp_path / "cohort.csv").write_text("slide,her2,er\ns0,1,0\ns1,0,0\ns2,1,1\n")
    user = importing(tmp_path / "slides")
    assert "No bag labels" in user.dialog.summary.text()
    answers.append(tmp_path / "cohort.csv")
    user.click("Choose…")
    user.click("The label is column 'her2'")
    user.choose("Its label column", "er")
    assert "'s3'" in user.dialog.notices.text()
    assert user.open().labels.tolist() == [0, 0, 1]


def test_tiles_for_pictures(importing, tmp_path):
    write_pictures(tmp_path / "pictures")
    user = importing(tmp_path / "pictures")
    user.choose("Tiles across", "4")
    assert user.open().bags.sizes.tolist() == [12] * 4


def test_an_unreadable_file_says_why(importing, tmp_path):
    dialog = importing(tmp_path / "gone.csv").dialog
    assert dialog.problem.text().startswith("There is no such file") and not dialog.open_button.isEnabled()


def test_progress_shows_and_cancel_ends_the_thread(qtbot, monkeypatch):
    threads, ended = [], threading.Event()

    def endless(path, reading):
        threads.append(threading.current_thread())
        try:
            while not ended.wait(0.002):
                report(0.25, "Reading")
        finally:
            ended.set()

    monkeypatch.setattr(import_dialog, "read", endless)
    user = User(qtbot, "big.csv")
    qtbot.waitUntil(lambda: user.dialog.progress.value() * 4 == user.dialog.progress.maximum() > 0)
    user.click("Cancel")
    assert ended.wait(5) and threads != [threading.main_thread()]
    assert (user.dialog.result(), user.dialog.dataset) == (QDialog.DialogCode.Rejected, None)


def test_groups_split_gaps_and_unlabelled_bags_are_shown_and_can_be_changed(importing):
    frame, patient = study()
    frame = frame.assign(f1=frame.f1.mask(frame.index == 20), label=frame.label.mask(patient == 0))
    user = importing(frame.assign(who=100 + patient, when=np.where(patient > 17, "test", "train")))
    assert user.headings()[-2:] == ["who\nGroup (patient)", "when\nSplit or fold"]
    assert "Given split: train (68), test (24)\n23 groups" in user.dialog.summary.text()
    user.choose("Groups", "None")
    user.choose("Given split", "None")
    user.choose("Missing values", "Leave those rows out")
    user.choose("Unlabelled bags", "Keep, to predict on")
    dataset = user.open()
    assert (dataset.groups, dataset.split, dataset.labels, dataset.bags.n_instances) == (
        None,
        None,
        None,
        287,
    )


def test_a_giveaway_can_be_put_back_in_a_format_without_columns(importing, tmp_path):
    frame, bag = study(n_patients=30, n_slides=1)
    np.savez(tmp_path / "a.npz", features=frame.iloc[:, 1:], bag_ids=bag, labels=frame.label)
    user = importing(tmp_path / "a.npz")
    assert "6 features" in user.dialog.summary.text()
    user.click("Use as features")
    assert user.open().bags.n_features == 7


def test_an_encoder_a_table_of_groups_and_bags_by_patient_are_chosen(importing, answers, tmp_path):
    for name in ("uni", "conch"):
        write_slides(tmp_path / "slides" / name)
    (tmp_path / "who.csv").write_text("slide,donor\ns0,a\ns1,a\ns2,b\ns3,b\n")
    user = importing(tmp_path / "slides")
    user.click("Read 'uni'")
    answers.append(tmp_path / "who.csv")
    user.choose("Groups", "From a table…")
    assert user.dialog.dataset.groups.tolist() == list("aabb")
    user.choose("Bags by", "donor")
    assert user.open().bag_ids == ["a", "b"]
