import time

from mimn_engine.numerics.threads import run_all, thread_count
from mimn_engine.progress import watching


def test_workers_begin_no_task_while_the_watcher_holds_the_job_up():
    begun, meanwhile = [], []

    def work(task):
        begun.append(task)
        time.sleep(0.001)

    def hold(*_):
        before = len(begun)
        time.sleep(0.03)
        meanwhile.append(len(begun) - before)

    with watching(hold):
        run_all(work, range(200), "Working")
    assert sorted(begun) == list(range(200)) and max(meanwhile) <= thread_count()
