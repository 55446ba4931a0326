import os
import time
from contextlib import closing
from dataclasses import replace

import psutil
import pytest

from mimn_engine import MimnError, compare, make_gaussian_bags
from mimn_engine.evaluation import cells, cluster
from mimn_engine.evaluation.comparison import Comparison
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.journal import Journal
from mimn_engine.evaluation.protocols import Protocol
from mimn_engine.progress import Cancelled, report, watching

DATA = make_gaussian_bags(n_bags=30, bag_size=4, spread=0.8)
METHODS = ["mimn:init=random,max_iter=10", "nearest-bags:n_neighbors=1/3"]
PROTOCOL = Protocol(folds=3)
WORKER_MODULE = "popen_loky_"  # in a worker's command line, followed by posix or win32


class Crash(Entry):
    def train(self, data, random_state):
        os._exit(1)


class Endless(Entry):
    def train(self, data, random_state):
        while True:
            report()
            time.sleep(0.01)


def outcomes(cells):
    return [[(fold.settings, fold.decision.tolist()) for fold in cell.folds] for cell in cells]


def stop_when(condition):
    def watch(*_):
        if condition():
            raise Cancelled

    return watching(watch)


def workers_alive():
    return {child for child in psutil.Process().children() if WORKER_MODULE in " ".join(child.cmdline())}


def test_processes_give_the_same_results_and_a_cancel_keeps_them_and_ends_the_workers():
    comparison = Comparison.of(DATA, [*METHODS, Endless("mimn")], PROTOCOL)
    busy, of_earlier_tests = [], workers_alive()

    def the_rest_is_done():
        busy[:] = workers_alive() - of_earlier_tests
        return all(cell.complete for cell in comparison.cells[:2])

    with pytest.raises(Cancelled), stop_when(the_rest_is_done):
        comparison.run(n_jobs=2)
    assert len(busy) == 2 and not any(worker.is_running() for worker in busy)
    assert outcomes(comparison.cells[:2]) == outcomes(compare(DATA, METHODS, PROTOCOL).cells)


def test_a_worker_that_dies_fails_only_its_own_cell():
    comparison = Comparison.of(DATA, [Crash("mimn"), "mean-lda"], PROTOCOL)
    list(comparison.steps(isolated=True))
    assert "worker process died" in comparison[0, 0].error
    assert comparison[1, 0].complete


def test_a_dask_cluster_gives_the_same_results_and_obeys_a_cancel(monkeypatch):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, processes=False, protocol="tcp://", host="127.0.0.1",
        dashboard_address=None, scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as local:  # fmt: skip
        comparison = Comparison.of(DATA, [*METHODS, Endless("mimn")], PROTOCOL)
        with pytest.raises(Cancelled), stop_when(lambda: all(c.complete for c in comparison.cells[:2])):
            comparison.run(scheduler=local.scheduler_address)
        assert outcomes(comparison.cells[:2]) == outcomes(compare(DATA, METHODS, PROTOCOL).cells)
        # This needs the threads that the endless fits held.
        assert compare(DATA, "mean-lda", PROTOCOL, scheduler=local.scheduler_address).finished
        with monkeypatch.context() as patch, pytest.raises(MimnError, match="has no workers"):
            patch.setattr(distributed.Client, "nthreads", lambda _: {})
            compare(DATA, "mean-lda", PROTOCOL, scheduler=local.scheduler_address)
        steps = Comparison.of(DATA, "mean-lda", Protocol(repeats=20)).steps(scheduler=local.scheduler_address)
        next(steps)
        local.close()
        with pytest.raises(MimnError, match="cluster was lost"):
            list(steps)


def test_an_unreachable_scheduler_is_explained(monkeypatch):
    def refuse(*_, **__):
        raise OSError("Timed out")

    monkeypatch.setattr(
        pytest.importorskip("distributed", reason="needs the cluster extra"), "Client", refuse
    )
    with pytest.raises(MimnError, match="Could not reach"), cluster.cluster_workers([DATA], "nowhere"):
        pass


def folds_run(folder, data=DATA, methods=METHODS, protocol=PROTOCOL):
    return len(list(Comparison.of(data, methods, protocol).steps(journal=Journal(folder))))


def test_a_killed_run_resumes_with_the_same_results(tmp_path):
    with closing(Comparison.of(DATA, METHODS, PROTOCOL).steps(journal=Journal(tmp_path))) as steps:
        for _ in range(3):
            next(steps)
    [file] = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-9])  # the kill came in the middle of a line
    assert folds_run(tmp_path) == 4
    assert folds_run(tmp_path) == 0
    resumed = compare(DATA, METHODS, PROTOCOL, resume=tmp_path)
    assert outcomes(resumed.cells) == outcomes(compare(DATA, METHODS, PROTOCOL).cells)


def test_nothing_is_resumed_from_other_data_settings_folds_or_versions(tmp_path, monkeypatch):
    methods = ["mean-lda"]
    assert [folds_run(tmp_path, data, methods) for data in (DATA, replace(DATA, name="renamed"))] == [3, 0]
    assert (
        folds_run(tmp_path, replace(DATA, bags=DATA.bags.with_instances(DATA.bags.instances + 1)), methods)
        == 3
    )
    assert folds_run(tmp_path, replace(DATA, truth=1 - DATA.truth), methods) == 3
    assert folds_run(tmp_path, methods=["mean-lda:scaling=none"]) == 3
    assert folds_run(tmp_path, DATA, methods, replace(PROTOCOL, random_state=1)) == 3
    monkeypatch.setattr(cells, "versions", lambda: {"numpy": "99"})
    assert folds_run(tmp_path, DATA, methods) == 3


def test_a_journal_that_cannot_be_written_does_not_stop_the_run(tmp_path):
    (tmp_path / "file").touch()
    journal = Journal(tmp_path / "file" / "folder")
    assert len(list(Comparison.of(DATA, "mean-lda", PROTOCOL).steps(journal=journal))) == 3
    assert "cannot be resumed" in journal.problem


def test_workers_need_no_standard_streams(tmp_path, monkeypatch):
    """As under pythonw.exe."""
    (tmp_path / "sitecustomize.py").write_text(
        f"import sys\nif {WORKER_MODULE!r} in ' '.join(sys.orig_argv):\n"
        f"    sys.stdout = sys.stderr = None\n    open({str(tmp_path / 'silenced')!r}, 'w').close()\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    comparison = Comparison.of(DATA, "mean-lda", PROTOCOL)
    assert [cell.error for cell, _ in comparison.steps(isolated=True)] == [None] * 3
    assert (tmp_path / "silenced").exists()


def test_an_unknown_scheme_is_explained_before_any_client_is_made(monkeypatch):
    monkeypatch.setattr("distributed.Client", None)
    with pytest.raises(MimnError, match="unknown address scheme"):
        compare(DATA, "mean-lda", PROTOCOL, scheduler="no-protocol://")
