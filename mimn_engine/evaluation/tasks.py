"""Folds as tasks, and how they are handed to workers of any kind.

Every fold gets one BLAS thread wherever it runs. That keeps the cores from being oversubscribed, and keeps
rounding, and so the results, the same for any number of workers.
"""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.splits import Split
from mimn_engine.evaluation.folds import FoldResult, Trainer, run_fold
from mimn_engine.long_jobs import already_confirmed, confirm_if_long
from mimn_engine.methods import Method
from mimn_engine.numerics.threads import thread_count
from mimn_engine.progress import report, stage

_POLL_SECONDS = 0.02


@dataclass(frozen=True, eq=False)
class Task:
    key: tuple[int, int]  # the caller's name for it
    method: Method | None  # sent along, because a worker process knows none of the user's own
    dataset: int  # an index into the workers' data sets
    split: Split
    train: Trainer


class Workers:
    """Runs tasks one by one in this process."""

    size = 1

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        self.datasets = [replace(dataset, appearance=None, coordinates=None) for dataset in datasets]

    def confirm_if_long(self, job: str, seconds: float) -> None:
        """`seconds` are those of all tasks, one after another on this process's cores. A task gets one."""
        if seconds:
            confirm_if_long(job, seconds * thread_count() / self.size)

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[tuple[int, int], FoldResult]]:
        """Yield each task's key and result as it finishes. A task is drawn only when a worker is free."""
        for task in tasks:
            report()
            yield task.key, run_task(self.datasets[task.dataset], task)


class ParallelWorkers(Workers):
    """Keeps one task running in each of `size` slots."""

    def submit(self, slot: int, task: Task) -> Future[FoldResult]:
        raise NotImplementedError

    def result_of(self, slot: int, future: Future[FoldResult]) -> FoldResult:
        raise NotImplementedError

    def check(self) -> None:
        """Raise if the running tasks will never finish."""

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[tuple[int, int], FoldResult]]:
        waiting, free = iter(tasks), list(range(self.size))[::-1]
        running: dict[Future[FoldResult], tuple[int, Task]] = {}
        while True:
            report()
            self.check()
            while free and (task := next(waiting, None)) is not None:
                slot = free.pop()
                running[self.submit(slot, task)] = slot, task
            if not running:
                return
            for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                slot, finished = running.pop(future)
                free.append(slot)
                yield finished.key, self.result_of(slot, future)


def run_task(dataset: Dataset, task: Task) -> FoldResult:
    if task.method is not None:
        task.method.catalogue[task.method.name] = task.method
        _ = task.method.estimator  # its import must not count as fit time
    # A fit may be stopped, but its own fractions would make the whole run's progress bar jump.
    with _thread_pools().limit(limits=1), stage(), already_confirmed():
        return run_fold(dataset, task.split, task.train)


@cache
def _thread_pools() -> Any:
    """The controller of thread pools. It sees only loaded libraries, and cvxopt has a BLAS of its own."""
    with suppress(ImportError):
        import cvxopt.lapack  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
