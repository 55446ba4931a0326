"""Where folds run: in this process, in joblib's worker processes or on a Dask cluster."""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.matrices import is_beyond_memory
from mimn_engine.dissimilarity.reuse import reusing_matrices
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.folds import FoldResult
from mimn_engine.evaluation.tasks import ParallelWorkers, Task, Workers, run_task
from mimn_engine.processes import become_worker

_IDLE_SECONDS = 300  # ends the orphans of a killed run on Windows, where a parent's id never changes
_MEMORY_BUDGET, _IDLE_WORKER_BYTES = 4e9, 2e8
_CHUNKED_BYTES, _BYTES_PER_INSTANCE = 3e8, 100  # of a fit that reads its data in chunks
_ONE_THREAD = dict.fromkeys(
    "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS VECLIB_MAXIMUM_THREADS LOKY_MAX_CPU_COUNT".split(),
    "1",
)
_WORKER_DIED = "Its worker process died: it crashed, or was ended. If memory ran out, use fewer workers."


class ProcessWorkers(ParallelWorkers):
    """One executor per process, so that a crash fails the task that caused it and no other.

    `joblib.Parallel` blocks until a result arrives; its executor can be polled, and so stopped at once.
    """

    def __init__(self, datasets: Sequence[Dataset], size: int, reuse: bool) -> None:
        super().__init__(datasets)
        self.size, self._reuse = size, reuse
        self._executors: dict[int, Any] = {}
        self._folder = Path(tempfile.mkdtemp(prefix="mimn-workers-"))

    def submit(self, slot: int, task: Task) -> Future[FoldResult]:
        import joblib
        from joblib.externals.loky import ProcessPoolExecutor

        if slot not in self._executors:
            self._executors[slot] = ProcessPoolExecutor(
                1,
                timeout=_IDLE_SECONDS,
                initializer=_start_worker,
                initargs=(os.getpid(), self._folder, self._reuse),
                env=_ONE_THREAD,
            )
        path = self._folder / str(task.dataset)
        if not path.exists():
            try:
                joblib.dump(self.datasets[task.dataset], path)
            except OSError as error:
                raise MimnError(
                    f"Could not share the data with the workers through {self._folder.parent}: "
                    f"{error.strerror or error}. Free some space there."
                ) from error
        return self._executors[slot].submit(_run_in_worker, path, task)

    def result_of(self, slot: int, future: Future[FoldResult]) -> FoldResult:
        try:
            return future.result()
        except BrokenExecutor:
            self._executors.pop(slot).shutdown(kill_workers=True)
            return FoldResult(error=_WORKER_DIED)

    def close(self) -> None:
        stoppers = [
            threading.Thread(target=executor.shutdown, kwargs={"kill_workers": True})
            for executor in self._executors.values()
        ]
        for stopper in stoppers:
            stopper.start()
        for stopper in stoppers:
            stopper.join()
        shutil.rmtree(self._folder, ignore_errors=True)


@contextmanager
def start_workers(
    datasets: Sequence[Dataset],
    n_jobs: int | None = 1,
    scheduler: str | None = None,
    isolated: bool = False,
    reuse: bool = False,
) -> Iterator[Workers]:
    """`n_jobs` is a number of processes, −1 for one per core, or None for `affordable_jobs`.

    `isolated` gives even one job a process. With `reuse`, a task takes distance matrices from earlier tasks
    on the same bags, and so seems quicker.
    """
    n_jobs = affordable_jobs(datasets) if n_jobs is None else n_jobs
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, int) or (n_jobs < 1 and n_jobs != -1):
        raise MimnError(f"The number of workers must be at least 1, or -1 for one per core; got {n_jobs!r}.")
    if n_jobs == -1:
        from joblib import cpu_count

        n_jobs = cpu_count()
    with ExitStack() as stack:
        if scheduler is not None:
            from mimn_engine.evaluation.cluster import cluster_workers

            yield stack.enter_context(cluster_workers(datasets, scheduler))
        elif n_jobs > 1 or isolated:
            processes = ProcessWorkers(datasets, n_jobs, reuse)
            stack.callback(processes.close)
            yield processes
        else:
            if reuse:
                stack.enter_context(reusing_matrices())
            yield Workers(datasets)


def affordable_jobs(datasets: Sequence[Dataset]) -> int:
    """One for each core, within a modest budget of memory."""
    from joblib import cpu_count

    largest = max(_working_bytes(dataset.bags) for dataset in datasets)
    return max(1, min(cpu_count(), int(_MEMORY_BUDGET // (_IDLE_WORKER_BYTES + largest))))


def _working_bytes(bags: Bags) -> float:
    """A method may hold a few copies of the data, unless that does not fit in memory even once."""
    if is_beyond_memory(bags.instances):
        return _CHUNKED_BYTES + _BYTES_PER_INSTANCE * bags.n_instances
    return 4 * bags.instances.nbytes


_for_life = ExitStack()


def _start_worker(parent: int, folder: Path, reuse: bool) -> None:
    become_worker(parent, lambda: shutil.rmtree(folder, ignore_errors=True))
    if reuse:
        _for_life.enter_context(reusing_matrices())


@cache
def _shared_dataset(path: Path) -> Dataset:
    import joblib

    return joblib.load(path, mmap_mode="r")


def _run_in_worker(path: Path, task: Task) -> FoldResult:
    return run_task(_shared_dataset(path), task)
