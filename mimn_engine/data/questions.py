"""Errors that an option of `load` can mend. The window answers them with the import dialog."""

from collections.abc import Sequence

from mimn_engine.errors import MimnError


class NeedsChoice(MimnError):
    """The data can be read once the user decides something. `choices` are sensible values for `option`."""

    def __init__(self, message: str, option: str = "roles", choices: Sequence[object] = ()) -> None:
        super().__init__(message)
        self.option = option
        self.choices = tuple(choices)
