"""A seeded random walk through the real window. `python -m tests.gui.walk STEPS SEED` takes a long one."""

import os
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QModelIndex, Qt, qInstallMessageHandler
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QInputDialog,
    QLineEdit,
    QSlider,
    QTabBar,
    QTableView,
)
from sklearn.metrics import confusion_matrix, multilabel_confusion_matrix

from mimn_engine import make_digit_bags, make_gaussian_bags, save_dataset
from mimn_engine.data.benchmarks import fetching
from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.readers.encoders import choice as encoder_choice
from mimn_engine.data.readers.encoders import worker as encoder_worker
from mimn_engine.data.readers.single_cell import h5ad_file
from mimn_engine.data.source import Source
from mimn_engine.errors import MimnError
from mimn_engine.extras import has_extra
from mimn_engine.methods import methods_for
from mimn_gui.explore.panels.pane import Pane
from mimn_gui.explore.state.data import DataChoice, loading_job
from mimn_gui.explore.state.look import AXES, BRUSHES, DIAGRAMS, DISTANCE_VIEWS
from mimn_gui.explore.state.marks import NO_MARKS
from mimn_gui.explore.state.run import ModelChoice, training_steps
from mimn_gui.explore.views.agreement import Agreement
from mimn_gui.explore.views.confusion import Confusion
from mimn_gui.explore.views.landscape import LandscapePlot
from mimn_gui.explore.views.mark_layer import MOST_DRAWN
from mimn_gui.explore.views.network import NetworkPlot
from mimn_gui.explore.views.paint import marker_paint
from mimn_gui.export import capture
from mimn_gui.kit import prompts, runner
from mimn_gui.kit.cloud import MOST_MARKERS
from mimn_gui.kit.plot import Plot
from mimn_gui.kit.runner import Runner
from mimn_gui.launch import open_window
from mimn_gui.lessons.handout.dialog import HandoutDialog
from mimn_gui.lessons.lesson import read_lesson, write_lesson
from tests.data_files import cells, documents, reviews, write_pictures
from tests.gui.driving import LEFT, Driver, wait
from tests.gui.networks import check_network
from tests.gui.other_targets import slides_with
from tests.gui.walk_compare import check_compare, use_compare
from tests.own_folders import own_folders
from tests.pyramids import write_cohort

TOP = QModelIndex()
TYPED = ("a", " ", "\n", "**", "$", "$$", "x_1", "\\frac", "- ", "<b>", "ρ")
_FEW_VALUES, _PATIENCE = 20_000, 10
SMALL = {
    "gaussian": {"n_bags": 24, "bag_size": 5},
    "images": {"n_bags": 12, "image_size": 5},
    "slides": {"n_bags": 12, "n_patches": 60, "n_features": 4},
    "spices": {"n_bags": 20},
    "ink": {"n_bags": 16},
    "digits": {"n_bags": 16},
    "assumption": {"n_bags": 16, "n_features": 4},
}


def offline(benchmark):
    raise MimnError(f"Could not download {benchmark.title}: a walk uses no network.")


class Walker:
    def __init__(self, app, folder, seed, patch, skipped=("Quit",)):
        self.app, self.window, self.folder, self.rng, self.skipped = (
            app,
            app.window,
            folder,
            Random(seed),
            skipped,
        )
        self.log, self.checked, self._methods = [], Counter(), {}
        write_pictures(folder / "pictures", per_class=4)
        write_cohort(folder / "scans")
        reviews().to_csv(folder / "reviews.csv", index=False)
        documents(reviews()).to_csv(folder / "documents.csv", index=False)
        if has_extra("cells"):
            cells().write_h5ad(folder / "cells.h5ad")
        patch(encoder_choice, "has_extra", lambda extra: False)
        patch(fetching, "download", offline)
        save_dataset(make_gaussian_bags(n_bags=16), folder / "plane.csv")
        save_dataset(make_digit_bags(n_bags=12), folder / "digits.npz")
        for name, target in (("counts.csv", "count"), ("birds.csv", "labels")):
            save_dataset(make_gaussian_bags(n_bags=16, target=target), folder / name)
        (folder / "bad.mat").write_bytes(b"\x00\x01" * 50)
        (folder / "unlabelled.csv").write_text("bag,x₁,x₂\na,1,2\na,0,1\nb,3,1\n", encoding="utf-8")
        (folder / "three.csv").write_text(
            "bag,label,f\n" + "".join(f"{k // 2},{'abc'[k // 2 % 3]},{k * k % 7.5}\n" for k in range(24))
        )
        (folder / "classes.csv").write_text(
            "bag,label,f,g,h\n"
            + "".join(
                f"{k // 2},{'abcd'[k // 2 % 4]},{k * k % 7.5},{k // 2 % 4},{k % 5}\n" for k in range(64)
            )
        )
        (folder / "doubt.csv").write_text("bag,label,class,f\n1,0,1,0.5\n2,1,1,0.7\n3,1,0,0.1\n")
        patch(QFileDialog, "getOpenFileName", lambda *_: (self.any_file(), ""))
        patch(
            QFileDialog,
            "getSaveFileName",
            lambda *args: (str(folder / "saved"), self.rng.choice(args[3].split(";;"))),
        )
        patch(QFileDialog, "getExistingDirectory", lambda *_: str(folder))
        patch(QInputDialog, "getText", lambda *_: ("", False))
        patch(prompts, "ask", lambda parent, question, *answers: self.rng.choice([*answers, ""]))

    def walk(self, steps):
        moves = {
            self.menu: 5,
            self.button: 5,
            self.chooser: 5,
            self.slider: 4,
            self.pointer: 4,
            self.lasso: 1.5,
            self.mark: 3,
            self.answer: 2,
            self.view: 3,
            self.diagram: 3,
            self.legend: 1,
            self.tab: 2,
            self.row: 1,
            self.small_data: 1.5,
            self.open: 1,
            self.resize: 0.3,
            self.train: 2,
            self.panes: 2,
            self.edit_lesson: 3,
            self.do_the_lab: 2,
            self.present_scene: 1.5,
            self.method: 3,
            self.scrub: 2,
            self.own_pictures: 0.5,
            self.whole_slides: 0.5,
            self.text_or_cells: 1,
            self.other_target: 3,
            self.slides_with_other_target: 0.5,
        }
        moves |= {} if "Compare" in self.skipped else {self.compare: 1.5}
        moves |= {} if "Export Hand-out" in self.skipped else {self.hand_out: 0.2}
        for step in range(steps):
            move = self.rng.choices(list(moves), list(moves.values()))[0]
            self.log.append((move.__name__, move()))
            wait(self.rng.choice([0, 0, 1, 5, 20]))
            self.use_dialogs()
            if step % 10 == 9:
                self.check()

    def use_dialogs(self):
        for _ in range(self.rng.randint(0, 6)):
            dialogs = [each for each in self.window.findChildren(QDialog) if each.isVisible()]
            if dialogs and not isinstance(dialogs[-1], QFileDialog):
                move = self.rng.choice([self.button, self.chooser, self.slider, self.typing])
                self.log.append((type(dialogs[-1]).__name__, move(dialogs[-1])))
                wait(self.rng.choice([0, 20, 100]))
        for dialog in self.window.findChildren(QDialog):
            dialog.reject()

    def small_source(self):
        name, options = self.rng.choice(list(SMALL.items()))
        if target := GENERATORS[name].parameters.get("target"):
            options = options | {"target": self.rng.choice(list(target.titles))}
        return name, options

    def any_file(self):
        return str(self.rng.choice(sorted(path for path in self.folder.iterdir() if path.name[0] != ".")))

    def _any(self, kind, within=None):
        found = [
            each
            for each in (within or self.window.centralWidget()).findChildren(kind)
            if each.isVisible() and each.isEnabled()
        ]
        return self.rng.choice(found) if found else None

    def menu(self):
        actions = self.window.menus.actions
        name = self.rng.choice(
            [name for name, action in actions.items() if action.isEnabled() and name not in self.skipped]
        )
        actions[name].trigger()
        return name

    def button(self, within=None):
        button = self._any(QAbstractButton, within)
        if button is None or getattr(button, "menu", lambda: None)() is not None:
            return None
        name = button.accessibleName()
        button.click()
        return name

    def chooser(self, within=None):
        if (
            (box := self._any(QComboBox, within))
            and box.count()
            and box.itemText(index := self.rng.randrange(box.count()))
        ):
            name = box.itemText(index)
            box.setCurrentIndex(index)
            return name

    def slider(self, within=None):
        if slider := self._any(QSlider, within):
            name = slider.accessibleName()
            for _ in range(self.rng.randint(1, 3)):
                slider.setValue(self.rng.randint(slider.minimum(), slider.maximum()))
            return name

    def typing(self, within):
        if (box := self._any(QLineEdit, within)) and not box.isReadOnly():
            box.selectAll()
            box.insert(text := self.rng.choice([*TYPED, "0", "2", "-1", "0.5, 2"]))
            box.editingFinished.emit()
            return text

    def tab(self):
        if tabs := self._any(QTabBar):
            tabs.setCurrentIndex(0 if tabs is self.window.tabs else self.rng.randrange(tabs.count()))

    def row(self):
        if (table := self._any(QTableView)) and table.model() and table.model().rowCount():
            table.selectRow(self.rng.randrange(table.model().rowCount()))

    def pointer(self):
        canvas = self.rng.choice(self.app.stage.grid.panes).canvas()
        self.app.panes.choose(canvas.model_state)
        if not canvas.isVisible():
            return None
        start, end = ([self.rng.uniform(*axis) for axis in canvas.view_box.viewRange()] for _ in range(2))
        self.app.mouse(QEvent.Type.MouseMove, start)
        shift = self.rng.choice([Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier])
        self.app.drag(start, self.rng.choice([None, end]), shift, settle=False)
        return canvas.shown.tool

    def lasso(self):
        if (canvas := self.app.stage.canvas()).isVisible():
            corners = [[self.rng.uniform(*axis) for axis in canvas.view_box.viewRange()] for _ in range(5)]
            self.app.lasso(corners, Qt.KeyboardModifier.ShiftModifier, settle=False)

    def mark(self):
        """With a brush, or by a key on what a lasso caught."""
        self.window.tabs.setCurrentIndex(0)
        if self.rng.random() < 0.5:
            self.app.look.change(marking=True, tool=self.rng.choice(list(BRUSHES)))
            return self.pointer()
        self.lasso()
        wait(5)
        name = self.rng.choice(["Mark Selection Positive", "Mark Selection Negative", "Unmark Selection"])
        self.window.menus.actions[name].trigger()
        return name

    def answer(self):
        actions, asking = self.window.menus.actions, self.app.explorer.asking
        actions["What Should I Look at Next?"].trigger()
        deadline = time.monotonic() + _PATIENCE
        self.app.until(lambda: asking.row is not None or not asking.active or time.monotonic() > deadline)
        if asking.row is not None:
            data = self.app.data
            assert (
                data.current.trained_on[data.current.owner[asking.row]] and asking.row not in data.marks.rows
            )
            self.checked["question"] += 1
        actions[name := self.rng.choice(["Yes, It Is Positive", "No, It Is Negative", "Skip It"])].trigger()
        return name

    def view(self):
        shown = self.app.shown
        look = {"view": self.rng.choice(list(shown.views)), "axes": self.rng.choice(list(AXES))}
        self.app.look.change(**look)
        return look

    def diagram(self):
        """Opens one, or uses the one that is open."""
        plot = self._any(NetworkPlot) or self._any(LandscapePlot)
        if plot is None or self.rng.random() < 0.2:
            self.app.look.change(details=(name := self.rng.choice(list(DIAGRAMS))))
            return name
        boxes = [box.center().toTuple() for box, _ in getattr(plot, "targets", {}).values()]
        point = self.rng.choice([*boxes, [self.rng.uniform(*axis) for axis in plot.view_box.viewRange()]])
        self.app.mouse(QEvent.Type.MouseMove, point, canvas=plot)
        self.app.mouse(QEvent.Type.MouseButtonPress, point, LEFT, canvas=plot)
        return point

    def legend(self):
        if (legend := self.app.stage.classes).isVisible():
            _, box = self.rng.choice(list(legend.places(legend.width())))
            QTest.mouseClick(legend, LEFT, pos=box.center().toPoint())

    def small_data(self):
        self.app.data.open(DataChoice(source := Source(*self.small_source())))
        return source.location

    def other_target(self):
        """As the generator's own control does, so that quick models follow."""
        choice = self.app.data.choice
        if choice.source is None or choice.source.location not in ("gaussian", "digits"):
            choice = DataChoice(Source("gaussian", SMALL["gaussian"]))
            self.app.data.open(choice)
            self.app.until(lambda: not self.app.data.loader.busy)
        target = self.rng.choice(["classes", "count", "share", "maximum", "labels", "labels", "labels"])
        options = choice.source.options | SMALL[choice.source.location] | {"target": target}
        self.app.data.adjust(replace(choice, source=replace(choice.source, options=options), test_bags=None))
        return target

    def slides_with_other_target(self):
        dataset = slides_with(self.rng.choice(["numbers", "label sets"]))
        self.app.data.open(DataChoice(None, dataset))
        self.app.until(lambda: not self.app.data.loader.busy)
        return self.method()

    def method(self):
        """Trains each of the catalogue in turn."""
        self.window.tabs.setCurrentIndex(0)
        if self.app.dataset.bags.instances.size > _FEW_VALUES or self.app.dataset.labels is None:
            self.small_data()
            self.app.until(lambda: not self.app.data.loader.busy)
        target = self.app.dataset.target
        waiting, names = self._methods.setdefault(target.kind, []), list(methods_for(target))
        waiting += [] if waiting else self.rng.sample(names, len(names))
        self.app.model.choose(ModelChoice.of(name := waiting.pop()))
        self.app.model.train("end")
        deadline = time.monotonic() + _PATIENCE
        self.app.until(lambda: self.window.settled or time.monotonic() > deadline)
        self.scrub()
        self.check()
        return name

    def own_pictures(self):
        self.app.data.open(DataChoice(Source(str(self.folder / "pictures"), {"tiles": 3})))
        self.app.until(lambda: not self.app.data.loader.busy)
        self.app.look.change(view=self.rng.choice(["gallery", "pictures"]), colour="score")
        return self.method()

    def whole_slides(self):
        """Without the extra, this is a refusal."""
        self.app.data.open(DataChoice(Source(str(self.folder / "scans"), {"patch_size": 32})))
        self.app.until(lambda: not self.app.data.loader.busy)
        self.app.look.change(view=self.rng.choice(["gallery", "slide"]), colour="score")
        return self.method()

    def text_or_cells(self):
        """Without their extra, the cells are a file that is not there."""
        name, view = self.rng.choice(
            [("reviews.csv", "reading"), ("documents.csv", "quotes"), ("cells.h5ad", "categories")]
        )
        self.app.data.open(DataChoice(Source(str(self.folder / name))))
        self.app.until(lambda: not self.app.data.loader.busy)
        self.app.look.change(view=view)
        return name, self.method()

    def scrub(self):
        scrubber = self.app.transport.scrubber
        scrubber.setValue(self.rng.randint(0, scrubber.maximum()))

    def compare(self):
        return use_compare(self)

    def hand_out(self):
        """Of the scene on show alone, since each takes seconds."""
        lessons = self.window.lessons
        if lessons.scene is None or self.app.dataset.bags.instances.size > _FEW_VALUES:
            return None
        lesson = replace(lessons.lesson, scenes=(replace(lessons.scene, sweep=None),))
        (page := self.folder / "saved.html").unlink(missing_ok=True)
        dialog, written = HandoutDialog(lesson, self.window.results, self.window), []
        dialog.written.connect(written.append)
        dialog.with_results.setChecked(named := self.rng.random() < 0.5)
        dialog.name.setText("<b>ρ")
        dialog.show()
        dialog.export.click()
        self.app.until(lambda: not dialog._runner.busy, 300)
        assert written, dialog.status.text()
        text = page.read_text(encoding="utf-8")
        assert text.count('id="scene-') == 1 and ("&lt;b&gt;ρ: " in text) == named
        if 'class="still"' not in text and not (named and lessons.scene.is_sealed):
            cause = text.split("This scene has no picture. ")[1].partition("<")[0]
            assert self.fails_in_the_window(), cause
        self.checked["hand-out"] += 1

    def fails_in_the_window(self):
        """Whether the scene on show, staged afresh, lacks its data or a model."""
        lessons, failures = self.window.lessons, []
        connection = self.app.explorer.failed.connect(failures.append)
        lessons.show(lessons.index)
        self.app.until(lambda: self.window.settled, 300)
        self.app.explorer.failed.disconnect(connection)
        return bool(failures or lessons.problem or lessons.awaited)

    def open(self):
        self.window.open_path(path := self.any_file())
        return path

    def resize(self):
        self.window.resize(self.rng.randint(1100, 1900), self.rng.randint(600, 1000))

    def panes(self):
        name = self.rng.choice(["Add Model", "Add Model", "Remove Model", "Next Model", "Sweep a Slider"])
        self.window.menus.actions[name].trigger()
        return name

    def train(self):
        self.window.tabs.setCurrentIndex(0)
        self.app.transport.play.click()

    def edit_lesson(self):
        editor, lessons = self.window.editor, self.window.lessons
        if not editor.isVisible() or lessons.scene is None:
            self.window.tabs.setCurrentIndex(0)
            self.window.authoring.edit_current() if lessons.scene else editor.add_scene()
            return "open"
        editor.draw()
        place, count = lessons.index, editor.scenes.count()
        editor.offered.menu().aboutToShow.emit()
        buttons = (editor.add, editor.record, editor.delete, editor.up, editor.undo, editor.redo, editor.save)
        edits = {
            "select": lambda: editor.scenes.setCurrentRow(self.rng.randrange(count)),
            "drag": lambda: editor.scenes.model().moveRow(TOP, place, TOP, self.rng.randint(0, count)),
            "type": lambda: editor.caption.insertPlainText("".join(self.rng.choices(TYPED, k=5))),
            "notes": lambda: editor.notes.insertPlainText("".join(self.rng.choices(TYPED, k=5))),
            "about": lambda: editor.subject.setCurrentIndex(self.rng.randrange(editor.subject.count())),
            "offer": self.rng.choice(editor.offered.menu().actions()).trigger,
            "goal": lambda: editor.measure.setCurrentIndex(self.rng.randrange(editor.measure.count())),
            "value": lambda: editor.value.setValue(self.rng.random()),
        } | {button.accessibleName(): button.click for button in buttons}
        edits[name := self.rng.choice(list(edits))]()
        return name

    def present_scene(self):
        """Any of the course, on the stage."""
        window, lessons = self.window, self.window.lessons
        window.tabs.setCurrentIndex(0)
        lessons.start_course(place := self.rng.randrange(len(lessons.course)), self.rng.randrange(6))
        if not window.presenting:
            window.toggle_presenting()
        deadline = time.monotonic() + _PATIENCE
        self.app.until(lambda: not self.app.data.loader.busy or time.monotonic() > deadline)
        return place, lessons.index

    def do_the_lab(self):
        lessons, results = self.window.lessons, self.window.results
        if lessons.asks_for_name:
            lessons.sign(self.rng.choice(["Ada", "<b>ρ"]))
        elif results.can_hand_in:
            results.hand_in("Because", Runner(self.window), lambda: self.checked.update(["hand-in"]))
        else:
            self.window.tabs.setCurrentIndex(0)
            lessons.start_course(len(lessons.course) - 1, self.rng.randrange(5))

    def check_lesson(self):
        lessons, editor, bar = self.window.lessons, self.window.editor, self.window.scene_panel
        scene, draft, standing = lessons.scene, lessons.draft.lesson, lessons.standing
        assert (bar.isVisible(), editor.isVisible()) == (scene is not None, lessons.editing)
        is_staged = self.window.presenting and scene and scene.subject and not lessons.shows_whole_window
        assert self.window.tabs.isVisible() != bool(is_staged)
        self.checked["stage"] += bool(is_staged)
        if scene is not None:
            assert bar.caption.text() == scene.caption
            if standing is not None and not lessons.asks_for_name:
                assert standing.verdict in bar.standing.text().replace("✓ Met earlier", "Not yet")
        if standing and standing.met and not (scene.controls or scene.is_sealed):
            assert self.app.dataset.checksum() == loading_job(scene.data, scene.carried)().dataset.checksum()
        if scene is not None and lessons.editing:
            assert (editor.scenes.count(), editor.scenes.currentRow()) == (len(draft.scenes), lessons.index)
            assert editor.caption.toPlainText() == scene.caption and self.app.explorer.controls is None
        if draft.scenes:
            write_lesson(path := str(self.folder / "draft.mimn-lesson"), draft)
            for read, written in zip(read_lesson(path).scenes, draft.scenes, strict=True):
                assert (read.caption, read.goal, read.model) == (written.caption, written.goal, written.model)

    def check(self):
        """Once all is quiet, what is drawn is what the state holds, and the state is what the model says."""
        app = self.app
        wait(30)
        if not self.window.settled:
            self.window.escape()
            if self.window._compare:
                self.window.compare_tab().state.cancel()
        self.window.tabs.setCurrentIndex(0)
        app.settle()
        if self.window._compare:
            check_compare(self)
        self.check_lesson()
        if not (lessons := self.window.lessons).has_picture:
            notice = self.window.download_notice if lessons.awaited else self.window.name_notice
            assert notice.isVisible() and not app.stage.isVisible()
            return
        shown = app.shown
        assert app.data.choice == app.data.current.choice
        if app.stage.isVisible():
            assert (app.stage.view.currentData(), app.stage.colour.currentData()) == (
                shown.view,
                shown.colour,
            )
        assert app.explorer.offers_tool(shown.tool)
        for plot in self.window.findChildren(Plot):
            capture(plot)  # raises for an item that cannot be exported
            if plot.isVisible() and isinstance(plot, NetworkPlot):
                assert plot.shown is shown and shown.frame.request.selected == shown.selected
                check_network(plot)
            if plot.isVisible() and isinstance(plot, Confusion) and plot.shown.frame:
                self._check_confusion(plot)
            if plot.isVisible() and isinstance(plot, Agreement) and plot.shown.frame:
                self._check_agreement(plot)
            if plot.isVisible() and isinstance(plot, LandscapePlot):
                assert plot.survey.run is shown.run
                np.testing.assert_allclose([plot.now.data[axis][0] for axis in "xy"], shown.frame.model.coef_)
        if app.model_panel.isVisible():
            assert app.model_panel.form.values() == app.model.choice.settings
            assert app.model_panel.method.currentData() == app.model.choice.method
        assert [
            pane
            for pane in app.stage.findChildren(Pane)
            if pane.isVisible() != (pane.model in app.panes.models and app.stage.isVisible())
        ] == []
        for pane in app.stage.grid.panes:
            self._check_pane(pane.model, pane.canvas())
        if app.explorer.sweep.parameter is not None and app.explorer.spotlight.lights("sweep"):
            self._check_sweep(app.explorer.sweep, app.explore.sweep.plot)

    def _check_confusion(self, plot):
        shown, dataset = plot.shown, plot.shown.data.dataset
        assert shown is plot.model_state.shown
        if dataset.labels is not None:
            pair = (labels[plot.tally.bags] for labels in (dataset.labels, shown.frame.prediction.labels))
            if dataset.target.is_label_sets:
                expected = multilabel_confusion_matrix(*pair).reshape(-1, 4)[:, ::-1]
            else:
                expected = confusion_matrix(*pair, labels=range(len(dataset.class_names)))
            np.testing.assert_array_equal(plot.counts, expected)
            self.checked["confusion"] += 1

    def _check_agreement(self, plot):
        shown = plot.shown
        assert shown is plot.model_state.shown
        pairs = np.column_stack([shown.data.dataset.labels, shown.frame.prediction.decision])[plot.bags]
        assert set(zip(plot.cloud.data["x"], plot.cloud.data["y"], strict=True)) == set(map(tuple, pairs))
        self.checked["predicted against true"] += 1

    def _check_step(self, shown, canvas):
        """What only some methods and views show of a step."""
        frame, bags = shown.frame, shown.data.dataset.bags
        self.checked.update([shown.run.choice.method, shown.view, shown.target.kind])
        if (weights := frame.focused.attention) is not None:
            np.testing.assert_allclose(np.add.reduceat(weights, bags.starts, axis=1), 1, rtol=1e-4)
        if not self.app.stage.isVisible():
            return
        if shown.view == "instances" and canvas.beliefs.kept.isVisible():
            rows = shown.data.parts["train"].rows[frame.model.beliefs().rows]
            layers = [each for each in (canvas.beliefs.kept, canvas.beliefs.new) if each.isVisible()]
            ringed, believed = (
                {x for each in layers for x in each.data["x"]},
                set(canvas.plane.points[rows, 0].astype(float)),
            )
            assert (
                ringed == believed if len(layers) == 2 and len(rows) <= MOST_MARKERS else ringed <= believed
            )
            self.checked["beliefs"] += 1
        if shown.view == "slide" and (tissue := shown.data.dataset.tissue):
            assert {region.file for region, _ in canvas.tissue.items} <= {tissue.files[shown.selected]}
            assert range(len(shown.data.owner))[bags.span(shown.selected)] == canvas.rows
            self.checked["tissue"] += 1
        if shown.view == "quotes" and shown.scores is not None and canvas.isVisible():
            ranked = shown.scores[[each.rows.start for each in canvas.page]]
            assert (np.diff(ranked) <= 0).all() and set(ranked) <= set(shown.scores[shown.listed_rows])
        if shown.view == "gallery" and shown.scores is not None:
            best = np.sort(shown.scores[shown.listed_rows])[::-1]
            np.testing.assert_array_equal(shown.scores[canvas.sheet.rows], best[: len(canvas.sheet.rows)])
        if shown.view in DISTANCE_VIEWS and canvas.isVisible():
            assert canvas.matrix is self.app.explorer.distances_of[canvas.model_state].matrix(shown)

    def _check_marks(self, shown, canvas):
        """They suit these bags, are drawn, and only those of the training bags were learned from."""
        data, marks = shown.data, self.app.data.marks
        assert shown.marks == marks
        marks.check_against(data.dataset)
        if shown.frame is not None and not (shown.applied or shown.run.interrupted):
            learnable = data.trained_on[data.owner[marks.rows]] & shown.model.abilities.learns_from_marks
            assert len(shown.run.marks) == learnable.sum() and shown.marks_learned in (0, learnable.sum())
            assert shown.run.model_at(-1).n_marks_ == learnable.sum() or shown.run.trained
            self.checked["marks"] += bool(learnable.any())
        if (
            shown.view == "instances"
            and canvas.isVisible()
            and canvas.plotItem.isVisible()
            and len(marks) <= MOST_DRAWN
        ):
            expected = canvas.plane.points[np.intersect1d(marks.rows, shown.part.rows), 0]
            np.testing.assert_array_equal(canvas.mark_layer.marks.data["x"], expected)

    def _check_sweep(self, sweep, plot):
        """One drawn point is what the sliders would give."""
        app, choice = self.app, sweep.choice
        drawn = [
            (model, value, y)
            for model, line in zip(app.panes.choices, plot.lines, strict=False)
            for value, y in zip(sweep.values, line.yData, strict=True)
            if np.isfinite(y)
        ]
        if drawn:
            (model, value, y), data = self.rng.choice(drawn[:2]), app.data.current
            settings, marks = dict(model.settings), app.data.marks if choice.side == "model" else NO_MARKS
            if choice.side == "data":
                source = replace(
                    data.choice.source, options=data.choice.source.options | {choice.name: value}
                )
                data = loading_job(replace(data.choice, source=source, test_bags=None))()
            elif choice.name in settings:
                settings[choice.name] = value
            *_, last = training_steps(data, ModelChoice(model.method, settings), marks)
            scores = data.scores(last.model.infer(last.embedded), "test")
            np.testing.assert_allclose(getattr(scores, choice.measure), y, rtol=1e-5, err_msg=str(model))

    def _check_pane(self, model, canvas):
        app, shown = self.app, model.shown
        assert (shown.data, shown.model, shown.look) == (app.data.current, model.choice, app.look.current)
        assert shown.run is model.current_run and (shown.frame is None) == (shown.run is None)
        assert shown.data.dataset.labels is None or model.choice.method in methods_for(shown.target)
        assert canvas.shown is shown or not canvas.isVisible()
        self._check_marks(shown, canvas)
        if shown.frame is not None:
            assert model.playback.index == app.transport.scrubber.value() or not app.transport.isVisible()
            assert shown.frame.request.index == min(model.playback.index, len(shown.run.steps) - 1)
            assert shown.cross_validated == (shown.look.cross_validated and shown.run.can_refit)
            self._check_step(shown, canvas)
            bags = np.array([shown.selected]) if shown.cross_validated else shown.data.parts["all"].bags
            if shown.frame.judge is not None:
                expected = shown.frame.judge.predict_all(shown.data.dataset.bags[bags])
                found = shown.frame.prediction.decision[bags]
                np.testing.assert_allclose(found, expected.decision, rtol=1e-4, atol=1e-5)
        if not app.stage.isVisible():
            return
        by_score = shown.view == "bags" or (shown.view == "instances" and shown.axes == "score")
        if by_score and shown.scores is not None:
            np.testing.assert_array_equal(canvas.plane.points[:, 0], shown.scores)
        if shown.view == "instances" or (by_score and shown.frame is not None):
            paint, rows, drawn = marker_paint(shown), shown.part.rows, canvas.cloud.data
            symbols = [paint.all_styles[code].symbol for code in paint.codes(rows, shown.data.owner)]
            expected = set(zip(canvas.plane.points[rows, 0].astype(float), symbols, strict=True))
            found = set(zip(drawn["x"], drawn["symbol"], strict=True))
            assert found == expected if len(rows) <= MOST_MARKERS else found <= expected


def main(steps, seed):
    problems = []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(own_folders(scratch))
        (folder := Path(scratch) / "files").mkdir()
        window = open_window(QApplication([]))
        walker = Walker(Driver(window), folder, seed, setattr)

        def problem(*details):
            problems.append(details)
            print(f"after action {len(walker.log)}: {walker.log[-5:]}", file=sys.stderr)

        sys.excepthook = lambda *error: (problem(*error), sys.__excepthook__(*error))
        qInstallMessageHandler(lambda kind, context, text: (problem(text), print(text, file=sys.stderr)))
        while len(walker.log) < steps and len(problems) < 10:
            try:
                walker.walk(10)
            except Exception:
                sys.excepthook(*sys.exc_info())
        window.shutdown()
        wait(500)
    for helper in (h5ad_file._process, encoder_worker._process):  # these wait for more work, by design
        if helper._executor:
            helper._executor.shutdown()
    workers = [
        child
        for child in psutil.Process().children(recursive=True)
        if "resource_tracker" not in " ".join(child.cmdline())
    ]
    print(f"{len(walker.log)} actions, {len(problems)} problems")
    print(f"Checked: {dict(walker.checked)}")
    print(f"{runner.running_threads()} threads and {len(workers)} processes left")
    return bool(problems or runner.running_threads() or workers)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
