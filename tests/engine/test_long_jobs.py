"""Jobs of many minutes say so before they start, and long library calls can be stopped."""

import threading

import numpy as np
import pytest

from mimn_engine import MimnError, compare, consent, long_jobs, make_gaussian_bags, make_method, tune
from mimn_engine.cli import main
from mimn_engine.data.bags import Bags
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.out_of_fold import out_of_fold
from mimn_engine.methods import METHODS
from mimn_engine.numerics import durations
from mimn_engine.numerics.threads import stoppable
from mimn_engine.progress import Cancelled, watching

DATA = make_gaussian_bags(n_bags=20)
PAIRWISE = [name for name, method in METHODS.items() if method.family == "Bag dissimilarities"]
JOBS = {
    "Training on 20 bags": lambda: make_method("set-kernel").fit(DATA.bags, DATA.labels),
    "Predicting 20 bags": lambda: make_method("nearest-bags").fit(DATA.bags, DATA.labels).predict(DATA.bags),
    "This comparison, above all Set": lambda: compare(DATA, ["mean-lda", "set-kernel:C=1/10"], folds=2),
    "Tuning": lambda: tune(DATA, "set-kernel", {"C": [1, 10]}, folds=2),
    "Cross-validating 20 bags": lambda: out_of_fold(DATA, Entry("set-kernel")),
}


@pytest.fixture
def all_is_long(monkeypatch):
    monkeypatch.setattr(long_jobs, "_LONG_SECONDS", 1e-12)
    yield
    consent.ask_with(None)


def shaped(n_bags, size):
    return Bags.from_sizes(np.empty((0, 32)), [size] * n_bags)


@pytest.mark.parametrize("name", PAIRWISE)
def test_estimates_grow_with_the_pairs(name):
    seconds = [METHODS[name].seconds({}, bags, bags) for bags in (shaped(100, 1000), shaped(1000, 1000))]
    assert seconds[0] > 0 and seconds[1] == pytest.approx(100 * seconds[0], rel=0.01)


@pytest.mark.parametrize("job", JOBS)
def test_python_warns_once_for_a_whole_job(job, all_is_long):
    with pytest.warns(RuntimeWarning) as caught:
        JOBS[job]()
    assert [str(each.message).startswith(job) for each in caught] == [True]


@pytest.mark.parametrize("job", JOBS)
def test_a_declined_job_compares_no_bags(job, all_is_long, monkeypatch):
    monkeypatch.setattr("mimn_engine.numerics.pairwise.run_all", lambda *_: pytest.fail("It started."))
    consent.ask_with(None, lambda notice: False)
    with pytest.raises(MimnError, match=f"Not started. {job}.* will take about"):
        JOBS[job]()


def test_a_yes_is_remembered(all_is_long):
    asked = []
    consent.ask_with(None, lambda notice: asked.append(notice) or True)
    for _ in range(2):
        JOBS["Training on 20 bags"]()
    assert len(asked) == 1


def test_a_command_says_so_and_goes_on(all_is_long, capsys):
    assert main(["run", "gaussian", "--method", "nearest-bags"]) == 0
    assert "Note: Predicting" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["nearest-bags", "dissimilarity-svm", "edge-graph", "mi-graph"])
def test_batches_leave_decisions_as_they_are(name, monkeypatch):
    model = make_method(name).fit(DATA.bags, DATA.labels)
    whole = model.decision_function(DATA.bags)
    monkeypatch.setattr(durations, "_BATCH_PAIRS", 60)
    monkeypatch.setattr(durations, "_FEWEST_IN_BATCH", 1)
    np.testing.assert_allclose(model.decision_function(DATA.bags), whole, atol=1e-9)


def test_a_long_call_is_left_behind():
    large, release, reports = np.broadcast_to(0, 10**7), threading.Event(), []

    def watcher(*_):
        reports.append(None)
        if len(reports) > 1:
            raise Cancelled

    with watching(watcher), pytest.raises(Cancelled):
        stoppable(lambda _: release.wait(30), large)
    release.set()
    assert stoppable(len, large) == 10**7
    with pytest.raises(ZeroDivisionError):
        stoppable(lambda _: 1 / 0, large)
