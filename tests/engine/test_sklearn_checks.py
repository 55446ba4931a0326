"""scikit-learn's own estimator checks, through an adapter that makes each row of a table a bag."""

from functools import cache

import numpy as np
import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator

from mimn_engine.data.bags import Bags, stacked
from mimn_engine.methods import all_methods
from tests.engine.catalogue import light_model, lighten_auto

# These ask for scikit-learn's own wording or kind of error about tables. test_contract.py covers bad bags.
NOT_APPLICABLE = {
    "check_complex_data",
    "check_dtype_object",
    "check_estimator_sparse_array",
    "check_estimator_sparse_matrix",
    "check_estimator_sparse_tag",
    "check_estimators_empty_data_messages",
    "check_fit2d_predict1d",
    "check_n_features_in_after_fitting",
    "check_requires_y_none",
    "check_supervised_y_2d",
}
# These reach a method's own code. The others test what all methods inherit, so one of each kind will do.
FOR_EVERY_METHOD = {
    "check_classifiers_multilabel_output_format_predict_proba",
    "check_classifiers_train",
    "check_regressors_train",
    "check_dict_unchanged",
    "check_dont_overwrite_parameters",
    "check_estimators_overwrite_params",
    "check_fit2d_1feature",
    "check_methods_sample_order_invariance",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
}


class RowsAreBags:
    def fit_steps(self, rows, y, groups=None, instance_labels=None):
        return super().fit_steps(_as_bags(rows), y, groups, instance_labels)

    def embed(self, rows):
        return super().embed(_as_bags(rows))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = True, False
        return tags


def _as_bags(rows):
    return rows if isinstance(rows, Bags) else stacked(np.asarray(rows)[:, None])


@cache
def adapted(name):
    model = light_model(name)
    kind = type(f"Rows{type(model).__name__}", (RowsAreBags, type(model)), {"__module__": __name__})
    globals()[kind.__name__] = kind  # where pickle looks for it
    return kind(**model.get_params())


def checks_for(name):
    """The first variant of each check, by name."""
    checks = {}
    for _, check in estimator_checks_generator(adapted(name)):
        checks.setdefault(getattr(check, "func", check).__name__, check)
    return checks


@pytest.mark.parametrize("name", all_methods())
def test_checks_of_each_method(name, monkeypatch):
    lighten_auto(monkeypatch)
    checks = checks_for(name)
    for check in sorted(FOR_EVERY_METHOD & set(checks)):
        checks[check](adapted(name))


@pytest.mark.parametrize(
    ("name", "check"),
    [
        (name, check)
        for name in ("mean-lda", "extra-trees-regressor")
        for check in sorted(set(checks_for(name)) - FOR_EVERY_METHOD - NOT_APPLICABLE)
    ],
)
def test_checks_of_what_all_inherit(name, check):
    checks_for(name)[check](adapted(name))
