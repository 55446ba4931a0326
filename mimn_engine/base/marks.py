"""How a classifier learns from marked instances, and asks for more."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, Self

import numpy as np

from mimn_engine.base.shared import BagEstimator
from mimn_engine.data.bags import Bags
from mimn_engine.data.marks import count_marks
from mimn_engine.errors import MimnError
from mimn_engine.numerics.decisions import standing_out_cut
from mimn_engine.results import Snapshot
from mimn_engine.teaching.opinion import Opinion
from mimn_engine.teaching.questions import questions


class LearnsFromMarks(BagEstimator):
    """The part of a classifier that goes on from a finished fit, with marks.

    A method takes part by setting `learns_from_marks` and implementing `_teaching_steps`.
    """

    def _two_class_labels(self, y: Any, n_bags: int) -> np.ndarray:
        """The training labels again as the fit saw them: 1 for the positive class and 0 for the other."""
        raise NotImplementedError

    def _teaching_steps(self, bags: Bags, labels: np.ndarray, marks: np.ndarray) -> Iterator[Snapshot]:
        """Go on from the finished `_fit_steps`, with a mark or -1 for each instance."""
        raise NotImplementedError

    def _painting_scores(self, embedded: Bags, labels: np.ndarray) -> np.ndarray:
        """The instances' own scores, moved to be above 0 where they stand out from the negative bags."""
        found = self.infer_alone(embedded)
        scores = found.required_instances()[0] if found.own_scores is None else found.own_scores[0]
        return scores - standing_out_cut(embedded, scores, labels)

    def _all_steps(self, bags: Bags, labels: np.ndarray) -> Iterator[Snapshot]:
        marks, self._can_resume = self._marks, self.learns_from_marks
        self._before_marks: Self | None = None
        for snapshot in super()._all_steps(bags, labels):
            yield snapshot if marks is None else replace(snapshot, stop_reason=None)
        if marks is not None:
            yield from self._taught_steps(bags, labels, marks)

    @property
    def untaught(self) -> Self | None:
        """The model before any marks, if `teach_steps` can go on from it and end as a new fit would."""
        if not getattr(self, "_can_resume", False):
            return None
        return self._before_marks if self.n_marks_ else self

    def teach_steps(self, bags: Any, y: Any, instance_labels: Any) -> Iterator[Snapshot]:
        """The steps that marks add to a fit without them on the same bags, if it is its own `untaught`."""
        self._require_marks_ability()
        scaled, labels, marks = self._training_again(bags, y, instance_labels)
        if self.untaught is not self:
            raise MimnError("This fit cannot go on with marks. Fit it again with instance_labels.")
        return iter(()) if marks is None else self._taught_steps(scaled, labels, marks)

    def _taught_steps(self, bags: Bags, labels: np.ndarray, marks: np.ndarray) -> Iterator[Snapshot]:
        self._before_marks, self.loss_curve_ = copy.copy(self), list(self.loss_curve_)
        self.n_marks_, first = count_marks(marks), self.n_iter_ + 1
        return self._recorded(
            replace(
                step,
                iteration=first + step.iteration,
                stage="Learning from the marks." * (not step.stop_reason),
            )
            for step in self._teaching_steps(bags, labels, marks)
        )

    def suggest_instances(
        self, bags: Any, y: Any, n: int = 10, instance_labels: Any = None
    ) -> list[tuple[int, int]]:
        """Up to `n` (bag, instance) pairs of these training bags that are worth marking next, best first.

        They are unmarked instances of positive bags, since a negative bag's label answers for all of its own.
        """
        self._require_marks_ability()
        if not isinstance(n, int | np.integer) or n < 0:
            raise MimnError(f"n is how many instances to suggest; got {n!r}.")
        scaled, labels, marks = self._training_again(bags, y, instance_labels)
        opinion = Opinion(scaled, labels, marks, self._painting_scores(self._embed(scaled), labels))
        found = ((scaled.bag_of(row), row) for row in islice(questions(opinion), n))
        return [(bag, row - int(scaled.starts[bag])) for bag, row in found]

    def _training_again(
        self, bags: Any, y: Any, instance_labels: Any
    ) -> tuple[Bags, np.ndarray, np.ndarray | None]:
        """The scaled bags, their labels and their marks, as the fit saw them."""
        scaled = self._checked_and_scaled(bags)
        labels = self._two_class_labels(y, len(scaled))
        return scaled, labels, self._checked_marks(instance_labels, scaled, labels)
