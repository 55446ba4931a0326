"""The methods that the contract tests run on: the whole catalogue, and some other kernels and poolings."""

from mimn_engine import make_method
from mimn_engine.auto import refitted, sampling, whole_bags
from mimn_engine.methods import METHODS, find_method

# Less search, for the tests that are about behaviour and not about accuracy.
_LIGHT = {"n_restarts": 2, "n_estimators": 12, "n_rounds": 15, "n_words": 12, "max_iter": 10, "epochs": 20}
_LIGHT |= {"cooling": 0.2}

CASES = [*METHODS, "mimn:rbf", "mimn:soft-rbf", "attention:max", "witness-svm:linear", "miles:linear"]
CASES += ["aw-svm:linear", "mica:linear"]


def lighten_auto(monkeypatch):
    """`auto` has no settings, and fits some thirty models."""
    monkeypatch.setattr(refitted, "_ITERATIONS", (3, 3))
    monkeypatch.setattr(whole_bags, "_TREES", 8)
    monkeypatch.setattr(refitted, "_EPOCHS", 2)
    monkeypatch.setattr(refitted, "_MAX_KERNEL_WORK", 0)  # "mimn:rbf" stands for these members
    monkeypatch.setattr(sampling, "_FOLDS", 3)


def method_of(case):
    return find_method(case.partition(":")[0])


def default_model(case, **settings):
    name, _, variant = case.partition(":")
    key = "pooling" if "pooling" in find_method(name).parameters else "kernel"
    return make_method(name, **({key: variant} if variant else {}), **settings)


def light_model(case, **settings):
    light = {name: value for name, value in _LIGHT.items() if name in method_of(case).parameters}
    return default_model(case, **light | settings)
