"""Reading the files that the window saves."""

from pathlib import Path
from typing import Protocol, Self, TypeVar

from mimn_engine.errors import MimnError
from mimn_engine.saving.documents import read_document
from mimn_engine.schema import restore


class Checkable(Protocol):
    def checked(self) -> Self:
        """Complete and fit for use, which types alone do not show. Raises `ValueError` otherwise."""


T = TypeVar("T", bound=Checkable)


def read_saved(path: str, kind: str, cls: type[T]) -> T:
    content, name = read_document(path, kind), Path(path).name
    try:
        # Format 1 held the fields of the first version without a tag.
        found = restore(cls, {}, content) if isinstance(content, dict) else content
        if not isinstance(found, cls):
            raise TypeError(f"it holds no {kind}")
        return found.checked()
    except MimnError as error:
        raise MimnError(f"{name} could not be opened. {error}") from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise MimnError(f"{name} is damaged ({error}). Restore it from a copy.") from error
