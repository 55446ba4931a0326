"""What a comparison costs beyond its fits, how it scales with workers, and how soon it stops."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

from mimn_engine import compare, make_gaussian_bags, make_method, tune
from mimn_engine.evaluation.comparison import Comparison
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.progress import Cancelled, watching
from tests.benchmarks.timing import Row, main, peak_megabytes, seconds


def bare_fits(data, splits, method, settings=({},)):
    with threadpool_limits(1):
        for train, test in splits:
            for each in settings:
                make_method(method, **each).fit(data.bags[train], data.labels[train]).predict(data.bags[test])


def overhead(n_bags):
    data = make_gaussian_bags(n_bags=n_bags, random_state=n_bags)
    splits, what = Protocol().plan(data).splits, f"10 folds of mimn, {n_bags:,} bags"
    ours, bare = (lambda: compare(data, "mimn")), (lambda: bare_fits(data, splits, "mimn"))
    yield Row(what, seconds(ours), "s", seconds(bare), "bare fits")
    yield Row(f"{what}: peak memory", peak_megabytes(ours), "MB", peak_megabytes(bare), "bare fits")


def reuse():
    data, grid = make_gaussian_bags(n_bags=150), [1, 3, 5, 9, 15, 25]
    splits = Protocol(folds=5).plan(data).splits
    settings = [{"metric": "emd", "n_neighbors": count} for count in grid]
    ours = seconds(lambda: tune(data, "nearest-bags", {"n_neighbors": grid}, {"metric": "emd"}), 2)
    bare = seconds(lambda: bare_fits(data, splits, "nearest-bags", settings), 1)
    yield Row("Tuning 6 values of k on emd, 150 bags", ours, "s", bare, "bare fits")


def scaling():
    data = make_gaussian_bags(n_bags=4000)
    one, two = (seconds(lambda n=n: compare(data, "mimn", repeats=6, n_jobs=n), 1) for n in (1, 2))
    yield Row("60 folds of mimn on 2 workers, with their start", two, "s", one, "1 process")


def cancel(n_jobs):
    comparison = Comparison.of(make_gaussian_bags(n_bags=4000), "mimn", Protocol(repeats=20))
    asked = []

    def watch(*_):
        if not asked and comparison[0, 0].n_done >= 3:
            asked.append(time.perf_counter() + 0.03)  # a click, in the middle of a fit
        if asked and time.perf_counter() >= asked[0]:
            raise Cancelled

    try:
        with watching(watch):
            comparison.run(n_jobs)
    except Cancelled:
        yield Row(
            f"From Stop until all work has ended, n_jobs={n_jobs}",
            time.perf_counter() - asked[0],
            target="0.2 s",
        )


def kill():
    with tempfile.TemporaryDirectory() as folder:
        words = ["-m", "mimn_engine", "compare", "gaussian", "-m", "mimn", "--repeats", "100", "--jobs", "2"]
        process = psutil.Popen(
            [sys.executable, *words, "--resume", folder],
            env=os.environ | {"TMPDIR": folder},
            stderr=subprocess.DEVNULL,
        )
        while process.poll() is None and not any(Path(folder).glob("*.jsonl")):
            time.sleep(0.05)
        children, start = process.children(recursive=True), time.perf_counter()
        process.kill()
        process.wait()
        while time.perf_counter() - start < 10 and any(map(_is_alive, children)):
            time.sleep(0.01)
        yield Row(
            f"From SIGKILL until its {len(children)} child processes have gone", time.perf_counter() - start
        )
        yield Row(
            "Copies of the data left on disk after SIGKILL",
            len(list(Path(folder).glob("mimn-workers-*"))),
            "",
        )


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def run():
    for n_bags in (200, 2000):
        yield from overhead(n_bags)
    yield from reuse()
    yield from scaling()
    for n_jobs in (1, 2):
        yield from cancel(n_jobs)
    yield from kill()


if __name__ == "__main__":
    main(run)
