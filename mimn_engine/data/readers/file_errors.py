"""Errors while reading, as messages that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager

from mimn_engine.data.questions import NeedsChoice
from mimn_engine.errors import MimnError


@contextmanager
def damage_reported(kind: str) -> Iterator[None]:
    """Around a library's parser. On damaged input these raise nearly any type, and document none."""
    try:
        yield
    except (MimnError, MemoryError, PermissionError):
        raise
    except Exception as error:
        raise MimnError(
            f"This {kind} is cut short or damaged ({str(error)[:120] or type(error).__name__}). "
            "Copy or save it again."
        ) from error


@contextmanager
def errors_named(name: str) -> Iterator[None]:
    """Start each message with the name of the file that it is about."""
    try:
        yield
    except MimnError as error:
        if getattr(error, "file_name", None) != name:
            _name_file(error, name)
        raise
    except OSError as error:
        problem = f"It could not be read ({error.strerror or error}). Check the path and its permissions."
        raise _name_file(MimnError(problem), name) from error
    except MemoryError as error:
        problem = "There is not enough free memory to read it. Close other programs, or keep fewer bags."
        raise _name_file(MimnError(problem), name) from error


def _name_file(error: MimnError, name: str) -> MimnError:
    vars(error).update(file_name=name, unnamed=str(error))
    error.args = (f"{name}: {error}",)
    return error


def problem_of(error: MimnError) -> str:
    """The message for a place that already names the file, and offers the options itself."""
    return error.problem if isinstance(error, NeedsChoice) else getattr(error, "unnamed", str(error))
