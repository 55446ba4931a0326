"""A second process for libraries that would stall the window, or that a damaged file can hang or crash."""

import math
import os
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, wait
from typing import Any, TypeVar

from mimn_engine.errors import MimnError
from mimn_engine.processes import become_worker
from mimn_engine.progress import WAIT_SECONDS, report, taking_turns

T = TypeVar("T")

_IDLE_SECONDS = 120  # after which it leaves, and its memory is free again


class HelperProcess:
    """It starts with its first job, and does one at a time."""

    def __init__(self, if_lost: str) -> None:
        """`if_lost` is the message for a process that has died or hangs."""
        self._if_lost = if_lost
        self._turn = threading.Lock()  # so that one job's Cancel cannot end another's work
        self._executor: Any = None

    def run(self, job: Callable[[], T], patience: float = math.inf) -> T:
        """The job's result, if it comes within `patience` seconds. Cancel ends the process at once."""
        from joblib.externals.loky import ProcessPoolExecutor

        # loky replaces a process that has grown by 300 MB, as by loading a network. No job is lost to that.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        with taking_turns(self._turn):
            try:
                self._executor = self._executor or ProcessPoolExecutor(
                    1, timeout=_IDLE_SECONDS, initializer=become_worker, initargs=(os.getpid(),)
                )
                future, deadline = self._executor.submit(job), time.monotonic() + patience
                while not wait([future], WAIT_SECONDS).done and time.monotonic() < deadline:
                    report()
                return future.result(timeout=0)
            except BaseException as error:
                if self._executor is not None and not isinstance(error, MimnError):
                    self._executor.shutdown(kill_workers=True)
                    self._executor = None
                if isinstance(error, BrokenExecutor | TimeoutError):
                    raise MimnError(self._if_lost) from error
                raise
