"""The process that runs the network.

Importing PyTorch would stall the window for seconds, and nothing else can stop it in the middle of a picture.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mimn_engine.errors import MimnError
from mimn_engine.processes import become_worker
from mimn_engine.progress import awaited, taking_turns

T = TypeVar("T")

_IDLE_SECONDS = 120  # after which it leaves, and its memory is free again
_turn = threading.Lock()  # so that one job's Cancel cannot end another's picture
_executor: Any = None


def encode_in_worker(*arguments: Any) -> np.ndarray:
    """`network.encode`."""
    return _in_worker(_encode, *arguments)


def processor_settings_in_worker(folder: Path) -> dict[str, Any]:
    """`network.processor_settings`."""
    return _in_worker(_processor_settings, folder)


def _in_worker(function: Callable[..., T], *arguments: Any) -> T:
    global _executor
    from joblib.externals.loky import ProcessPoolExecutor

    with taking_turns(_turn):
        try:
            _executor = _executor or ProcessPoolExecutor(
                1, timeout=_IDLE_SECONDS, initializer=become_worker, initargs=(os.getpid(),)
            )
            return awaited(_executor.submit(_with_failure_explained, function, *arguments))
        except BaseException as error:
            if _executor is not None and not isinstance(error, MimnError):
                _executor.shutdown(kill_workers=True)
                _executor = None
            if isinstance(error, BrokenExecutor):
                raise MimnError("The encoder's process died. If memory ran out, use fewer tiles.") from error
            raise


def _encode(*arguments: Any) -> np.ndarray:
    from mimn_engine.data.readers.encoders.network import encode

    features = encode(*arguments)
    if not np.isfinite(features).all():
        raise ValueError("its features are not numbers")
    return features


def _processor_settings(folder: Path) -> dict[str, Any]:
    from mimn_engine.data.readers.encoders.network import processor_settings

    return processor_settings(folder)


def _with_failure_explained(function: Callable[..., T], *arguments: Any) -> T:
    try:
        return function(*arguments)
    except Exception as error:  # a model's files can set off nearly any type
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise MimnError(f"The encoder does not run ({cause}). Get it again, or name another.") from error
