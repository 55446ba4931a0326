"""Slides in half precision that fill or exceed memory: `python -m tests.benchmarks.beyond_memory [GB ...]`.

Each job has a process of its own, whose private memory is capped at 3 GB, which only Linux enforces. A cohort
and its store take twice its size in the temporary folder, and are deleted afterwards.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import psutil

from tests.benchmarks.timing import Row, main
from tests.own_folders import own_folders

CAP = 3 * 10**9
WIDTH, MEAN_PATCHES, POOL = 1024, 10_000, 50_000


def write_cohort(folder, gigabytes, mean_patches=MEAN_PATCHES):
    """Slides whose patches are drawn from one pool. In every other slide, 1 to 10% are shifted."""
    rng = np.random.default_rng(0)
    pool = rng.standard_normal((POOL, WIDTH), np.float32)
    pool[POOL * 9 // 10 :] += 0.15 * rng.choice([-1, 1], WIDTH)
    pool, lines = pool.astype(np.float16), ["slide,label"]
    folder.mkdir(parents=True, exist_ok=True)
    for slide in range(round(gigabytes * 1e9 / (2 * WIDTH * mean_patches))):
        size = int(mean_patches * rng.uniform(0.5, 1.5))
        rows, count = rng.integers(POOL * 9 // 10, size=size), int(slide % 2 * size * rng.uniform(0.01, 0.1))
        rows[:count] = rng.integers(POOL * 9 // 10, POOL, count)
        with h5py.File(folder / f"slide_{slide}.h5", "w") as file:
            file["features"] = pool[rows]
            file["coords"] = 256 * np.column_stack(np.divmod(np.arange(size), int(size**0.5)))
        lines.append(f"slide_{slide},{'tumour' if slide % 2 else 'normal'}")
    (folder / "labels.csv").write_text("\n".join(lines))


def opening(data):
    return {}


def passes(data):
    """A pass as training makes it, in turn with bare reads of the same file."""
    from mimn_engine.numerics.scaled_view import scaled_view
    from mimn_engine.numerics.scaling import Scaling

    stored, weights = data.bags.instances, np.ones(WIDTH, np.float32)
    scaled = scaled_view(data.bags, Scaling(np.full(WIDTH, 0.1), np.full(WIDTH, 2.0))).instances

    def bare():
        halves, scores = np.empty((512, WIDTH), np.float16), []
        with stored.path.open("rb", buffering=0) as file:
            while count := file.readinto(halves) // (2 * WIDTH):
                scores.append(halves[:count].astype(np.float32) @ weights)

    times = {"pass": [], "bare": []}
    for name, job in 2 * [("pass", lambda: scaled @ weights), ("bare", bare)]:
        weights[0] += 1  # or the product would be remembered
        start = time.perf_counter()
        job()
        times[name].append(time.perf_counter() - start)
    return {name: min(each) for name, each in times.items()}


def training(data, method="mimn"):
    from mimn_engine import evaluate, make_method
    from mimn_engine.data.splits import holdout_split

    train, test = map(data.subset, holdout_split(data, 0.25, 0))
    model = make_method(method).fit(train.bags, train.labels)
    return {"auc": evaluate(test, model.predict_all(test.bags)).auc}


def cross_validation(data):
    from mimn_engine.data.splits import stratified_folds
    from mimn_engine.evaluation.entries import Entry
    from mimn_engine.evaluation.folds import run_fold

    folds = stratified_folds(data.labels, 3, None, 0)
    results = [run_fold(data, fold, lambda part: Entry("mimn").train(part, 0)) for fold in folds]
    assert not any(result.error for result in results), results
    return {"auc": float(np.mean([result.values["auc"] for result in results]))}


def in_the_window(folder):
    """Open, train, and look at each view; with the longest that the window did not answer."""
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    from mimn_gui.explore.state.look import AXES, DETAILS
    from mimn_gui.kit import theme
    from mimn_gui.shell.window import MainWindow
    from tests.gui.driving import Driver, wait

    application, ticks = QApplication([]), []
    theme.apply("light")
    (window := MainWindow()).show()
    app, timer = (
        Driver(window),
        QTimer(application, interval=2, timeout=lambda: ticks.append(time.perf_counter())),
    )

    def do(action, *arguments, **settings):
        action(*arguments, **settings)
        for _ in range(3):
            app.until(lambda: window.settled, 3600)
            wait(5)
        assert not window.banner.shows_error, window.banner.text()

    timer.start()
    do(window.open_path, str(folder))
    do(app.transport.speed.setCurrentIndex, app.transport.speed.findData("inf"))
    do(app.transport.play.click)
    assert app.shown.frame is not None
    for view in app.shown.views:
        do(app.look.change, view=view)
    for axes in AXES:
        do(app.look.change, view="instances", axes=axes)
    for page in DETAILS:
        do(app.look.change, view="slide", details=page)
    window.shutdown()
    return {"pause": float(np.diff(ticks).max())}


JOBS = {
    "first opening": opening,
    "opening": opening,
    "passes": passes,
    "mimn": training,
    **{name: lambda data, name=name: training(data, name) for name in ("attention", "extra-trees", "auto")},
    "3 folds of mimn": cross_validation,
    "window": in_the_window,
}


def do_job(name, folder, cap):
    import resource

    if cap:
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    from mimn_engine import load

    start = time.perf_counter()
    data = folder if JOBS[name] is in_the_window else load(folder)
    start = start if JOBS[name] is opening else time.perf_counter()
    found = JOBS[name](data) | {"seconds": time.perf_counter() - start}
    print(json.dumps(found | {"resident": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}))


def measured(name, root, cap):
    """What the job found, with the most private memory that its process was seen to hold."""
    command = [sys.executable, "-m", __spec__.name, "--job", name, str(root / "slides"), str(cap)]
    private = 0
    environment = {"QT_QPA_PLATFORM": "offscreen", **os.environ, **own_folders(root)}
    with psutil.Popen(command, stdout=subprocess.PIPE, env=environment) as child:
        while child.poll() is None:
            memory = child.memory_info()
            private = max(private, memory.rss - memory.shared)
            time.sleep(0.01)
        return json.loads(child.stdout.read()) | {"private": private}


def rows_for(gigabytes, root, names):
    """A cohort under 1.5 GB is given the computer's whole memory, in which it fits."""
    files = sum(file.stat().st_size for file in (root / "slides").iterdir()) / 1e9
    for name in names:
        is_capped, what = gigabytes > 1.5, f"{gigabytes:g} GB, {name}"
        if name == "passes" and not is_capped:
            continue
        found = measured(name, root, CAP * is_capped)
        if name == "passes":
            yield Row(what, found["pass"], "s", found["bare"], "bare read and product", "1.5 ×")
            continue
        yield Row(what, found["seconds"])
        if is_capped:
            yield Row(f"{what}: private memory", found["private"] / 1e9, "GB", target="3")
        else:
            yield Row(f"{what}: peak memory", found["resident"] / 1e9, "GB", files, "the files", "1.3 ×")
        if "pause" in found:
            yield Row(f"{what}: longest pause", found["pause"])
        if "auc" in found:
            yield Row(f"{what}: AUC on held-out slides", 100 * found["auc"], "%", 50, "chance")


def run():
    for gigabytes in map(float, sys.argv[1:] or (1, 2)):
        with TemporaryDirectory() as root:
            write_cohort(Path(root, "slides"), gigabytes)
            yield from rows_for(gigabytes, Path(root), JOBS)


if __name__ == "__main__":
    do_job(*sys.argv[2:4], int(sys.argv[4])) if sys.argv[1:2] == ["--job"] else main(run)
