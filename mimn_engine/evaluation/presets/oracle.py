"""The check of inference in the thesis's Table 1."""

from typing import Any

from mimn_engine.data.dataset import Dataset
from mimn_engine.errors import MimnError
from mimn_engine.evaluation.entries import Entry
from mimn_engine.numerics.gaps import filled_for_training


class InstanceOracle(Entry):
    """A Markov network whose weights come from an SVM that is told the training instances' true labels."""

    kind = "InstanceOracle"
    refittable = False

    def train(self, data: Dataset, random_state: int) -> tuple[Any, dict[str, Any]]:
        from sklearn.svm import LinearSVC

        if data.truth is None:
            raise MimnError(f"{data.name or 'The data'} has no true instance labels, which this row needs.")
        model, settings = super().train(data, random_state)
        known = data.truth >= 0
        svm = LinearSVC(dual=False).fit(filled_for_training(data.bags)[0].instances[known], data.truth[known])
        return model.with_boundary(svm.coef_[0], svm.intercept_[0]), settings
