"""How much a file may hold, and the check that comes before memory is asked for."""

import os

from mimn_engine.errors import MimnError

MOST_BYTES = 32e9
MOST_COLUMNS = 100_000


def check_size(size: float, what: str = "The features would take") -> None:
    """Refuse more than the limit, or than this computer's memory where the system tells it."""
    memory = (
        os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else MOST_BYTES
    )
    if size > min(MOST_BYTES, memory):
        limit = (
            f"the limit is {MOST_BYTES / 1e9:g}"
            if size > MOST_BYTES
            else f"this computer has {memory / 1e9:.0f}"
        )
        raise MimnError(
            f"{what} about {size / 1e9:,.1f} GB, and {limit} GB. Keep fewer bags, instances or features."
        )


def check_columns(count: int) -> None:
    if count > MOST_COLUMNS:
        raise MimnError(
            f"The table has {count:,} columns, and the limit is {MOST_COLUMNS:,}. Keep fewer features, "
            "or save the data as .npz."
        )
