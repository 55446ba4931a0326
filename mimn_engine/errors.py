"""The one family of errors that users can mend."""


class MimnError(ValueError):
    """Bad input or a bad setting. The message names the cause and the remedy."""
