"""How much memory this process may use, and so which matrices fit in it."""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from mimn_engine.errors import MimnError

SETTING = "MIMN_MEMORY_GB"
_SHARE = 0.5  # a method that needs the whole matrix also makes a scaled copy of it


def fits(n_bytes: float) -> bool:
    """Whether a matrix of this size may be held in memory."""
    return n_bytes <= room()


def room() -> float:
    """The most bytes that one matrix may take."""
    if not (given := os.environ.get(SETTING)):
        return _SHARE * _allowed_bytes()
    with suppress(ValueError):
        if float(given) > 0:
            return _SHARE * float(given) * 1e9
    raise MimnError(f"{SETTING} must be a number of gigabytes above 0; it is {given!r}.")


def too_large(what: str, n_bytes: float, remedy: str) -> MimnError:
    """The refusal of `what`, which needs a whole matrix that does not fit."""
    return MimnError(
        f"{what} needs all the features in memory at once. They would take {in_gigabytes(n_bytes)}, "
        f"and there is room for {in_gigabytes(room())}. {remedy}"
    )


def in_gigabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e8 else f"{n_bytes / 1e9:.1g} GB"


@cache
def _allowed_bytes() -> int:
    """The computer's memory, or less under `ulimit`, a container or a job scheduler."""
    from psutil import virtual_memory

    limits = [virtual_memory().total]
    if sys.platform != "win32":
        import resource

        limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().strip().rpartition(":/")[2])
        for level in (group, *group.parents):
            with suppress(OSError, ValueError):  # it says "max" where there is no limit
                limits.append(int(Path("/sys/fs/cgroup", level, "memory.max").read_text()))
    return min(limit for limit in limits if limit > 0)
