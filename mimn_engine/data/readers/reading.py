"""One attempt to read something: what was asked, and what has come to light."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from mimn_engine.data.options import LoadOptions
from mimn_engine.data.questions import NeedsChoice, listed, quoted, setting
from mimn_engine.errors import MimnError


@dataclass
class Preview:
    """The top of a table."""

    columns: list[str]  # as the `roles` option takes them
    rows: list[list[str]]
    row_numbers: list[int]
    roles: list[str]


@dataclass
class Reading:
    """Readers fill this in as they go, so the import dialog has something to show even after an error."""

    options: LoadOptions = field(default_factory=LoadOptions)
    wants_preview: bool = False
    model_features: frozenset[str] = frozenset()  # columns that a trained model takes as features
    notices: list[str] = field(default_factory=list)
    preview: Preview | None = None
    classes: list[str] = field(default_factory=list)  # before `positive_class` merges them
    stated_positive: str | None = None  # the class that the file itself calls positive
    bag_column: str = ""  # the name of the column that the bags came from
    sheets: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)  # of the second table
    applicable: set[str] = field(default_factory=set)  # the options that mean something for this format

    def choose_sheet(self, names: list[str], likely: list[str], noun: str) -> str:
        """The one that the `sheet` option names, or else the only likely one."""
        self.sheets, wanted = names, self.options.sheet
        if wanted is None:
            found, problem = likely or names[:1], f"More than one {noun} holds data"
        else:
            found = [name for name in names if name.casefold() == str(wanted).casefold()][:1]
            likely, problem = names, f"There is no {noun} {quoted(str(wanted))}, only"
        if len(found) == 1:
            return found[0]
        raise NeedsChoice(
            f"{problem}: {listed(map(quoted, likely))}.",
            f"Name one with {setting('sheet')}.",
            {f"Read {quoted(name)}": {"sheet": name} for name in likely},
        )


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
