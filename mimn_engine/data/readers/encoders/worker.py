"""The networks' work, done in a helper process.

Importing PyTorch would stall the window for seconds, and nothing else can stop it in the middle of its work.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mimn_engine.data.readers.helper_process import HelperProcess
from mimn_engine.errors import MimnError

T = TypeVar("T")

_process = HelperProcess("The encoder's process died. If memory ran out, use fewer tiles or a smaller model.")


def encode_in_worker(network: str, *arguments: Any) -> np.ndarray:
    """The function `encode` of the module of that name, which lies beside this one."""
    return _in_worker(_encode, network, *arguments)


def processor_settings_in_worker(folder: Path) -> dict[str, Any]:
    """`picture_network.processor_settings`."""
    return _in_worker(_processor_settings, folder)


def _in_worker(function: Callable[..., T], *arguments: Any) -> T:
    return _process.run(partial(_with_failure_explained, function, *arguments))


def _encode(network: str, *arguments: Any) -> np.ndarray:
    features = import_module(f"{__package__}.{network}").encode(*arguments)
    if not np.isfinite(features).all():
        raise ValueError("its features are not numbers")
    return features


def _processor_settings(folder: Path) -> dict[str, Any]:
    from mimn_engine.data.readers.encoders.picture_network import processor_settings

    return processor_settings(folder)


def _with_failure_explained(function: Callable[..., T], *arguments: Any) -> T:
    try:
        return function(*arguments)
    except Exception as error:  # a model's files can set off nearly any type
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise MimnError(f"The encoder does not run ({cause}). Get it again, or name another.") from error
