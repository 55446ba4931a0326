"""The real window: launch, frame rates, pauses, the answer to a slider and to Stop, and memory.

Needs a display; without one, run it under `xvfb-run -a -s "-screen 0 1280x660x24"`.
Arguments choose what to run: `launch`, and the names in `PARTS`.
"""

import gc
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from inspect import signature
from itertools import groupby
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication

from mimn_engine import make_gaussian_bags, make_slides, method_names, save_dataset
from mimn_engine.data.options import BUILTIN, ROLES
from mimn_engine.data.source import Source
from mimn_engine.extras import has_extra
from mimn_engine.methods import DEFAULT_METHOD, DEFAULT_REGRESSOR
from mimn_gui.explore.state.data import DataChoice
from mimn_gui.explore.state.look import DISTANCE_VIEWS
from mimn_gui.explore.state.run import ModelChoice
from mimn_gui.kit import prompts, runner
from mimn_gui.launch import open_window
from tests.benchmarks.painting import magnetic_tiles
from tests.benchmarks.timing import Row, main, seconds
from tests.data_files import reviews, write_pictures
from tests.gui.driving import LEFT, Driver, wait
from tests.own_folders import own_folders
from tests.public_data import BENCHMARK_SETS, public_file

# Each ends the process once its plot has been painted.
PAINTED = """
import os, pyqtgraph as pg
paint = pg.GraphicsView.paintEvent
pg.GraphicsView.paintEvent = lambda self, event: (paint(self, event), os._exit(0))
"""
BARE = PAINTED + "app = pg.mkQApp(); plot = pg.PlotWidget(); plot.resize(1280, 660); plot.show(); app.exec()"
OURS = PAINTED + "from mimn_gui import app; app.main([])"
CAMELYON = {"n_bags": 400, "n_patches": 5695, "tumour_share": 0.01}


class Paints(QObject):
    """When the main view was painted, and what it showed."""

    def __init__(self, app, canvas=None):
        super().__init__()
        self.canvas, self.seen = canvas or app.stage.canvas(), []
        self.canvas.viewport().installEventFilter(self)

    def first_after(self, began, data):
        """When it first showed a model of other data."""
        return next(
            (at for at, shown in self.seen if at > began and shown.frame and shown.data is not data), None
        )

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            self.seen.append(self.record(self.canvas.shown))
        return False

    def record(self, shown):
        return time.perf_counter(), shown


class PaintedSteps(Paints):
    """Keeps step numbers only. Kept frames would make each new one wait for fresh memory."""

    def record(self, shown):
        return shown.frame and shown.frame.request.index


@contextmanager
def pauses():
    """Gives a list of the gaps between ticks of a 2 ms timer, in milliseconds."""
    ticks, gaps, timer = [time.perf_counter()], [], QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()
    yield gaps
    timer.stop()
    gaps += (1000 * np.diff([*ticks, time.perf_counter()])).tolist()


def longest_pause(app, what, start):
    with pauses() as gaps:
        began = time.perf_counter()
        start()
        app.settle()
        took = time.perf_counter() - began
    assert app.window.banner.property("role") != "problem" or not app.window.banner.text(), (
        app.window.banner.text()
    )
    return Row(f"longest pause: {what} ({took:.2f} s)", max(gaps), "ms", target="100")


def generate(app, name, **options):
    app.data.open(DataChoice(Source(name, options)))
    app.settle()


def fit(app, method="mimn", mode="end", **settings):
    app.explorer.reset()
    app.model.choose(ModelChoice.of(method, **settings))
    app.model.train(mode)


def frame_rate(app, what, target="30"):
    """New steps painted per second, with the playback asking for them as fast as it can."""
    paints, playback = PaintedSteps(app), app.model.playback
    timer = QTimer(interval=8)
    timer.timeout.connect(lambda: playback.seek((playback.index + 1) % playback.length))
    timer.start()
    wait(2000)
    timer.stop()
    return Row(f"playback: {what}", len(list(groupby(paints.seen))) / 2, "fps", target=target)


def launch(folder):
    """Both have their bytecode, as when installed, whatever this shell says about writing it."""
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
    start = partial(subprocess.run, env=environment, check=True)
    turns = [
        [seconds(partial(start, [sys.executable, "-c", code]), 1) for code in (BARE, OURS)] for _ in range(16)
    ]
    bare, ours = np.median(turns[1:], axis=0)
    yield Row("first painted window (median)", ours, "s", bare, "bare pyqtgraph", "1.6 ×")


def playback(app):
    for what, name, options in (
        ("2,000 points", "gaussian", {}),
        ("10,000 points", "gaussian", {"n_bags": 1000}),
        ("200 images", "images", {"spread": 0.3}),
        ("maps of 5,695 patches", "slides", CAMELYON | {"n_bags": 40}),
    ):
        generate(app, name, **options)
        fit(app, init="random", max_iter=40)
        app.settle()
        app.look.change(colour="score")  # which repaints every point at every step
        app.settle()
        yield frame_rate(app, what)


def diagrams(app):
    """The network and the landscape, beside the main view."""
    for what, options in (("2,000 points", {}), ("bags of 100,000", {"n_bags": 8, "bag_size": 100_000})):
        generate(app, "gaussian", **options)
        fit(app, kernel="linear", init="random", max_iter=40)
        app.settle()
        for name in ("network", "landscape")[: 2 - bool(options)]:
            yield longest_pause(app, f"open the {name}, {what}", partial(app.look.change, details=name))
            yield frame_rate(app, f"{name}, {what}")
        app.look.change(details="bag")


def views(app):
    """The views of real data, with every instance drawn."""
    for n_bags, n_patches, target in ((100, 1000, "60"), (200, 5000, "60"), (100_000, 10, "30")):
        size = f"{n_bags * n_patches:,} instances in {n_bags:,} bags"
        generate(app, "slides", n_bags=n_bags, n_patches=n_patches)
        fit(app, kernel="linear", max_iter=20, calibration="none")
        app.settle()
        for what, look in (
            ("score axes", {"view": "instances", "colour": "inferred"}),
            ("score axes, coloured by score", {"colour": "score"}),
            ("bags by score", {"view": "bags", "colour": "inferred"}),
            ("t-SNE", {"view": "instances", "axes": "tsne"}),
        )[: 3 if n_patches == 10 else 4]:
            yield longest_pause(app, f"show {what}, {size}", lambda look=look: app.look.change(**look))
            with pauses() as gaps:
                began = np.array([time.thread_time(), time.process_time()])
                rate = frame_rate(app, f"{what}, {size}", target)
                own, both = 1000 * ([time.thread_time(), time.process_time()] - began) / (2 * rate.value)
            yield rate
            yield Row("  longest pause meanwhile", max(gaps), "ms", target="100")
            # Unlike the rate, these mean something on a busy machine. The two threads run side by side.
            yield Row("  processor time per frame: drawing", own, "ms")
            yield Row("  processor time per frame: predicting", both - own, "ms")
            app.settle()
        low, high = np.transpose(app.stage.canvas().view_box.viewRange())
        corners = np.array([low, high, (high[0], low[1])])
        yield longest_pause(
            app,
            f"lasso half of {size}, and list them",
            lambda corners=corners: app.look.select_instances(
                app.stage.canvas().rows_inside(corners), details="instances"
            ),
        )
        app.look.change(details="bag")


def slider(app):
    generate(app, "gaussian")
    fit(app, potential="rmimn")
    app.settle()
    for panel, name in ((app.model_panel, "rho"), (app.model_panel, "C"), (app.data_panel, "spread")):
        yield slider_wait(app, panel, name, name)


def slider_wait(app, panel, name, what):
    paints, waits = Paints(app), []
    for notch in range(30, 50, 2):
        before, began = app.shown.run, time.perf_counter()
        app.field(panel, name).slider.setValue(notch)
        app.settle()
        fresh = (at for at, shown in paints.seen if at > began and shown.frame and shown.run is not before)
        waits.append(next(fresh) - began)
    return Row(f"slider to retrained picture: {what} (median)", 1000 * np.median(waits), "ms", target="100")


def targets(app):
    """Numbers and label sets: a slider's retrain on small data, and the pauses on small and large."""
    for target, method in (("count", DEFAULT_REGRESSOR), ("labels", DEFAULT_METHOD)):
        for n_bags, bag_size in ((200, 10), (1000, 1000)):
            what = f"{target}, {n_bags * bag_size:,} instances"
            generate(app, "gaussian", target=target, n_bags=n_bags, bag_size=bag_size)
            yield longest_pause(app, f"train, {what}", partial(fit, app, method))
            if app.explorer.playback.length > 1:
                yield frame_rate(app, what)
            if app.model.liveness.is_quick:
                yield slider_wait(app, app.data_panel, "spread", what)
            for view in (name for name in app.shown.views if name not in DISTANCE_VIEWS):
                yield longest_pause(app, f"show {view}, {what}", partial(app.look.change, view=view))
            for name in ("scores", "bags", "instances", "bag"):
                yield longest_pause(
                    app, f"open the {name} tab, {what}", partial(app.look.change, details=name)
                )


def marks(app):
    for what, name in (("default data", "gaussian"), ("tumours and ink", "ink")):
        generate(app, name)
        yield mark_wait(app, what, "150")
    if has_extra("pictures"):
        app.data.open(DataChoice(None, magnetic_tiles()))
        app.settle()
        yield mark_wait(app, "magnetic tiles", "1000")


def mark_wait(app, what, target):
    """From a mark until the retrained model is painted, with the true labels as the answers."""
    fit(app)
    app.settle()
    app.explorer.asking.start()
    app.settle()
    paints, waits = Paints(app), []
    for _ in range(15):
        before, began = app.shown.run, time.perf_counter()
        app.explorer.asking.answer(int(app.dataset.truth[app.explorer.asking.row]))
        app.settle()
        painted = (at for at, shown in paints.seen if shown.frame and shown.run is not before)
        waits.append(next(at for at in painted if at > began) - began)
    app.explorer.asking.stop()
    app.explorer.marking.clear()
    return Row(f"mark to retrained picture: {what} (median)", 1000 * np.median(waits), "ms", target=target)


def panes(app):
    """From a slider of the data until the last of four panes is painted with its new model."""
    generate(app, "gaussian")
    app.look.change(details="none")
    for what, choices in (
        (
            "three potentials and Simple MIL",
            [
                *(ModelChoice.of(potential=name) for name in ("mimn", "rmimn", "gmimn")),
                ModelChoice.of("simple-mil"),
            ],
        ),
        (
            "four families",
            [ModelChoice.of(name) for name in ("mimn", "simple-mil", "nearest-bags", "mean-lda")],
        ),
    ):
        app.panes.arrange(choices)
        app.panes.train("end")
        app.settle()
        paints, waits, work = [Paints(app, pane.canvas()) for pane in app.stage.grid.panes], [], []
        for notch in range(30, 50, 2):
            before, began, spent = app.data.current, time.perf_counter(), time.process_time()
            app.field(app.data_panel, "spread").slider.setValue(notch)
            while None in (painted := [each.first_after(began, before) for each in paints]):
                wait(10)  # `settle` asks so often that it would slow the fits
            waits.append(max(painted) - began)
            work.append(time.process_time() - spent)
            app.settle()
        yield Row(
            f"slider to four retrained panes: {what} (median)", 1000 * np.median(waits), "ms", target="250"
        )
        yield Row("  processor time, all threads", 1000 * np.median(work), "ms")
    for view in ("bags", "map", "instances"):
        yield longest_pause(app, f"show {view} in four panes", partial(app.look.change, view=view))
    yield longest_pause(app, "sweep the spread", lambda: app.explorer.sweep.toggle())
    app.explorer.sweep.choose(None)
    app.panes.arrange([ModelChoice.of()])
    app.look.change(details="bag")


def large(app):
    yield longest_pause(app, "generate 2.3 million instances", lambda: generate(app, "slides", **CAMELYON))
    yield longest_pause(app, "train on them", lambda: fit(app, max_iter=30))
    for view in ("patches", "instances"):
        app.choose(app.stage.view, view)
        points = np.linspace(*np.transpose(app.stage.canvas().view_box.viewRange()), 60)[20:40]
        for what, act in (
            ("hover", app.hover),
            (
                "pan",
                lambda point: (
                    app.mouse(QEvent.Type.MouseMove, point, LEFT)
                    or app.stage.canvas().view_box.translateBy(x=0.01)
                ),
            ),
            ("select", lambda point: app.look.change(selected=app.shown.bag_after(1))),
        ):
            began = time.perf_counter()
            for point in points:
                act(point)
                wait(0)
                app.until(lambda: app.explorer.settled)
                QApplication.processEvents()
            yield Row(
                f"{what} on 2.3 million instances: {view}",
                1000 * (time.perf_counter() - began) / len(points),
                "ms",
            )


def text(app, folder):
    reviews(25_000).to_csv(path := folder / "reviews.csv", index=False)
    source = Source(str(path), {"encoder": BUILTIN})
    yield longest_pause(app, "open 100,000 sentences", lambda: app.data.open(DataChoice(source)))
    yield longest_pause(app, "train on them", lambda: fit(app, max_iter=30))
    canvas, rng = app.stage.canvas(), np.random.default_rng(0)
    moves = {
        "turn 200 pages": lambda: canvas.turn_page(1),
        "jump to 200 places": lambda: canvas.scroll_bar.setValue(rng.integers(canvas.scroll_bar.maximum())),
    }
    for what, move in moves.items():
        yield longest_pause(app, what, lambda move=move: [(move(), app.settle()) for _ in range(200)])
    yield frame_rate(app, "100,000 sentences")


def files(app, folder):
    for size, dataset in (
        ("2,000 rows", make_gaussian_bags()),
        ("200,000 rows × 32", make_slides(200, random_state=7)),
    ):
        save_dataset(dataset, folder / "bags.csv")
        yield longest_pause(app, f"open a CSV, {size}", lambda: app.open(folder / "bags.csv"))
        fit(app, max_iter=20)
        app.settle()
        for command, name in (
            ("Main View", "plot.png"), ("Main View", "plot.pdf"), ("Training as GIF", "run.gif"),
            ("Instance Predictions", "out.csv"), ("Data Set", "out.csv"), ("Save Model", "a.mimn"),
            ("Save Workspace As", "a.mimn-workspace"),
        ):  # fmt: skip
            prompts.file_to_save = lambda *_, name=name: str(folder / name)
            yield longest_pause(
                app,
                f"{command} to {Path(name).suffix}",
                partial(app.export if "GIF" in command else app.menu, command),
            )
        yield longest_pause(app, "open the workspace", lambda: app.open(folder / "a.mimn-workspace"))


def importing(app, folder):
    for size, dataset in (
        ("200,000 rows × 32", make_slides(200, random_state=7)),
        ("4,000 rows × 2,000", make_slides(40, n_patches=100, n_features=2000, random_state=7)),
    ):
        save_dataset(dataset, path := folder / "bags.csv")
        opening = app.window.opening
        yield longest_pause(app, f"import dialog on a CSV, {size}", partial(opening.import_data, str(path)))
        pane = opening.dialog.pane
        pane.table.selectColumn(len(pane.preview.columns) - 1)
        yield longest_pause(
            app, "  ignore a column", partial(pane.role_chooser.setCurrentText, ROLES["ignore"])
        )
        yield longest_pause(app, "  open it", opening.dialog.open_button.click)


def comparing(app):
    generate(app, "gaussian")
    yield longest_pause(app, "open the Compare tab", partial(app.window.tabs.setCurrentIndex, 1))
    tab = app.window.compare_tab()
    tab.state.add_data([Source("spices")])
    app.settle()
    yield longest_pause(
        app, f"run a comparison of {len(tab.state.comparison.cells)} cells", tab.run_button.click
    )
    assert all(cell.n_done == len(cell.folds) for cell in tab.state.comparison.cells)
    yield longest_pause(
        app, "show a cell", partial(tab.results.setCurrentIndex, tab.results.model().index(1, 1))
    )
    app.window.tabs.setCurrentIndex(0)


def pictures(app, folder):
    write_pictures(folder / "pictures", per_class=100, size=(320, 240), suffix=".jpg")
    yield longest_pause(app, "open 200 pictures", partial(app.open, folder / "pictures"))
    yield longest_pause(app, "train on them", partial(fit, app, kernel="linear", init="random", max_iter=40))
    yield longest_pause(app, "show their heat maps", partial(app.look.change, colour="score"))
    with pauses() as gaps:
        yield frame_rate(app, "heat maps")
    yield Row("  longest pause meanwhile", max(gaps), "ms", target="100")


def lessons(app, folder):
    yield longest_pause(app, "start lesson 3", lambda: app.window.lessons.start_course(2))
    yield longest_pause(app, "open the editor", lambda: app.menu("Edit This Lesson"))
    for what in ("the first", "another"):
        caption = rf"$\sum_i h_i s_i + {len(what)}$"
        yield longest_pause(
            app, f"typeset {what} formula", partial(app.window.editor.caption.setPlainText, caption)
        )
    prompts.file_to_save = lambda *_: str(folder / "lesson.html")
    yield longest_pause(app, "export its hand-out", lambda: app.export("Export Hand-out"))
    yield Row("  its size", (folder / "lesson.html").stat().st_size / 1e6, "MB")
    app.menu("Leave Lesson")


def scenes(app, chosen):
    """Every scene, with its playback at once at its end."""
    lessons = app.window.lessons
    app.explorer.playback.set_speed("inf")
    for place in range(len(lessons.course))[chosen]:
        turns = [partial(lessons.turn, 1)] * (len(lessons.course[place]["scenes"]) - 1)
        rows = [
            longest_pause(app, f"lesson {place + 1}, scene {number}", turn)
            for number, turn in enumerate([partial(lessons.start_course, place), *turns], 1)
        ]
        yield max(rows, key=lambda row: row.value)
    app.menu("Leave Lesson")


def early_course(app):
    return scenes(app, slice(11))


def late_course(app):
    return scenes(app, slice(11, None))


def memory(app):
    def cycles(count):
        for seed in range(count):
            generate(app, ("gaussian", "images")[seed % 2], random_state=seed)
            fit(app, max_iter=10)
            app.settle()
            app.explorer.reset()
        gc.collect()
        return psutil.Process().memory_info().rss / 1e6

    before = cycles(20)
    yield Row(
        "memory after 200 cycles of generate, train, reset", cycles(200), "MB", before, "before", "flat"
    )


def musk(app):
    yield longest_pause(app, "open Musk2", lambda: app.open(public_file(BENCHMARK_SETS["musk2"][0])))
    with pauses() as gaps:
        fit(app, restarts=100)
        app.until(lambda: app.shown.frame is not None)
        rate = frame_rate(app, "while bgd trains on Musk2")
        assert app.model.trainer.busy
    yield rate
    yield Row("longest pause meanwhile", max(gaps), "ms", target="100")
    yield from fits(app, [("mimn", {"optimizer": name}) for name in ("svm", "lp", "qp")])
    for view in ("matrix", "map"):
        yield longest_pause(app, f"show the {view}", lambda view=view: app.choose(app.stage.view, view))


def methods(app):
    return fits(app, [(name, {}) for name in method_names()[::2]])


def more_methods(app):
    return fits(app, [(name, {}) for name in method_names()[1::2]])


def fits(app, models):
    app.open(public_file(BENCHMARK_SETS["musk2"][0]))
    for method, settings in models:
        what = " ".join([method, *settings.values()])
        yield longest_pause(
            app, f"fit {what} on Musk2", lambda method=method, settings=settings: fit(app, method, **settings)
        )
        spent = app.model.run.steps[-1].seconds
        fit(app, method, **settings)
        wait(round(400 * spent))
        began = time.perf_counter()
        app.explorer.stop()
        app.until(lambda: not runner.running_threads())
        yield Row(
            f"Stop until the thread has ended: {what}",
            1000 * (time.perf_counter() - began),
            "ms",
            target="200",
        )


PARTS = (
    playback, diagrams, views, slider, targets, marks, panes, large, files, importing, comparing, pictures,
    text, lessons, early_course, late_course, memory, musk, methods, more_methods,
)  # fmt: skip


def run(parts=None):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(own_folders(scratch))
        if not parts or "launch" in parts:
            yield from launch(Path(scratch) / "bytecode")
        app = Driver(open_window(QApplication.instance() or QApplication([])))
        try:
            yield longest_pause(
                app, "loading the libraries after launch", lambda: app.until(gc.get_freeze_count)
            )
            for part in PARTS:
                if not parts or part.__name__ in parts:
                    yield from (
                        part(app, Path(scratch)) if "folder" in signature(part).parameters else part(app)
                    )
        finally:
            app.window.shutdown()


if __name__ == "__main__":
    main(lambda: run(sys.argv[1:]))
