"""What a scene is about. In Present that fills the screen, and all else goes."""

from dataclasses import dataclass

# "view" and "details" stand for whatever the look has open, so a new view or tab needs no entry here.
SUBJECTS = {
    "view": "The view",
    "details": "The open tab",
    "bins": "Count weights",
    "loss": "Loss curve",
    "accuracy": "Score curve",
    "sweep": "Sweep",
}
MOST_SUBJECTS = 2


@dataclass(frozen=True)
class Spotlight:
    """False while the whole window is on show."""

    subject: tuple[str, ...] = ()
    has_playback: bool = False

    def __bool__(self) -> bool:
        return bool(self.subject)

    def lights(self, *parts: str) -> bool:
        """Whether any of these may be seen."""
        return not self or any(part in self.subject for part in parts)
