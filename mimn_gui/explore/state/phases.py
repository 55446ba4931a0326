"""How one model keeps up with changes of its data, settings and marks. No Qt.

A model whose last fit was quick is trained again unasked, in a `Round` with the other models:

    AT_REST → AWAITING_DATA → REFITTING → PICTURED → AT_REST

Stop, a failure or the round's time limit leads from any phase straight back to `AT_REST`.
"""

from dataclasses import dataclass
from enum import Enum, auto

QUICK_SECONDS = 1.0  # after a fit this quick, a change retrains at once
_MOST_SECONDS_PER_MARK = 10  # a longer fit is too dear to be replaced unasked


class Phase(Enum):
    AT_REST = auto()  # in no round, though a fit that the user asked for may be running
    AWAITING_DATA = auto()  # in a round, whose bags may still be loading
    REFITTING = auto()
    PICTURED = auto()  # its new picture waits for those of the round's other models


@dataclass
class Liveness:
    """One model's phase, and what decides whether a change starts a refit."""

    phase: Phase = Phase.AT_REST
    is_quick: bool = False  # its last fit took under `QUICK_SECONDS`
    has_new_change: bool = False  # since its last fit began

    @property
    def is_in_round(self) -> bool:
        return self.phase is not Phase.AT_REST

    @property
    def has_had_its_turn(self) -> bool:
        """Whether further changes must wait for the next round."""
        return self.phase in (Phase.REFITTING, Phase.PICTURED)

    def join_round(self) -> None:
        if self.phase is Phase.AT_REST:
            self.phase = Phase.AWAITING_DATA

    def begin_fit(self) -> None:
        self.has_new_change = False
        if self.is_in_round:
            self.phase = Phase.REFITTING

    def end_fit(self, seconds: float, n_side_by_side: int) -> None:
        """`n_side_by_side` counts the fits that shared the processor, this one included."""
        self.is_quick = seconds < QUICK_SECONDS * n_side_by_side

    def finish_picture(self) -> None:
        self.phase = Phase.PICTURED

    def leave_round(self) -> None:
        self.phase = Phase.AT_REST

    def wants_refit(self, is_stale: bool, is_loading: bool) -> bool:
        """Only a quick model is trained unasked, and once for each change, so a failed fit is not retried."""
        return self.has_new_change and self.is_quick and is_stale and not is_loading

    def wants_refit_for_marks_only(self, seconds_per_mark: float) -> bool:
        """Whether a mark retrains a model that is too slow to follow a slider."""
        return not self.is_quick and seconds_per_mark <= _MOST_SECONDS_PER_MARK
