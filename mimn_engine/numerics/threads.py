"""Independent NumPy jobs on all the cores that BLAS may use, with progress and cancel."""

import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

from mimn_engine.progress import WAIT_SECONDS, Cancelled, awaited, report, watching

T = TypeVar("T")

_THREADED_VALUES = 2_000_000
_SLOW_VALUES = 1_000_000  # in an array, from which one call on it can outlast Stop's patience
_BLAS_LIMIT = threading.Lock()  # the limit is process-wide, so one job at a time may set and restore it


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController  # the window's first paint must not wait for these

    return ThreadpoolController().select(user_api="blas")


@cache
def _cores() -> int:
    """Counting them reads files, which takes as long as a small job."""
    from joblib import cpu_count

    return cpu_count()


def thread_count() -> int:
    """No more than BLAS has: joblib's workers, threadpoolctl and OMP_NUM_THREADS all limit that."""
    # The largest, because cvxopt brings a BLAS of its own that always has one thread.
    allowed = max((library.num_threads for library in _blas().lib_controllers), default=0)
    return min(_cores(), allowed or _cores())


@contextmanager
def cores_from_blas() -> Iterator[int]:
    """Keep BLAS to one thread, and give the number of cores that it had."""
    if not _BLAS_LIMIT.acquire(blocking=False):
        yield 1
        return
    try:
        count = thread_count()
        with _blas().limit(limits=1):
            yield count
    finally:
        _BLAS_LIMIT.release()


def blas_for(n_values: int) -> AbstractContextManager[object]:
    """One BLAS thread for work on so few values that waking the others would take longer than the work."""
    return cores_from_blas() if n_values < _THREADED_VALUES else nullcontext()


def stoppable(call: Callable[..., T], *arguments: Any) -> T:
    """Make a call that cannot report. On a large array it runs `on_own_thread`, so that Stop answers."""
    report()
    if max(getattr(each, "size", 0) for each in arguments) < _SLOW_VALUES:
        return call(*arguments)
    return on_own_thread(call, *arguments)


def on_own_thread(call: Callable[..., T], *arguments: Any) -> T:
    """Wait for a call that releases the GIL. A cancel returns at once, and leaves it to end by itself."""
    pool = ThreadPoolExecutor(1, "long-call")
    running = pool.submit(copy_context().run, call, *arguments)
    pool.shutdown(wait=False)
    return awaited(running)


def run_all(work: Callable[[T], None], tasks: Collection[T], message: str, in_parallel: bool = True) -> None:
    """Call `work` on every task. A cancel returns at once; running tasks end at their next `report()`."""
    waiting, stop, done = iter(tasks), threading.Event(), [0]
    reporting = threading.Lock()  # a watcher that holds the job up holds its workers up too

    def obey(*_: object) -> None:
        with reporting:
            if stop.is_set():
                raise Cancelled

    def drain() -> None:
        with watching(obey):
            for task in waiting:
                obey()
                work(task)
                done[0] += 1

    report(0.0, message)
    with cores_from_blas() as cores:
        count = cores if in_parallel else 1
        pool = ThreadPoolExecutor(count, "bag-pairs")
        workers = [pool.submit(drain) for _ in range(min(count, len(tasks)))]
        try:
            while workers:
                finished, running = wait(workers, WAIT_SECONDS, FIRST_EXCEPTION)
                for worker in finished:
                    worker.result()
                workers = list(running)
                with reporting:
                    report(done[0] / len(tasks), message)
        finally:
            stop.set()
            pool.shutdown(wait=not workers)
