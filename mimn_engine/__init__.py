"""Multiple instance learning: data, estimators and experiments, with no Qt.

Names are imported on first use, because scikit-learn takes longer to load than the window does to open.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "Bags": "data.bags",
    "Dataset": "data.dataset",
    "MIMNClassifier": "markov.estimator",
    "MimnError": "errors",
    "TrainedModel": "trained_model",
    "bag_distances": "dissimilarity.distances",
    "compare": "evaluation.comparison",
    "evaluate": "evaluation.metrics",
    "holdout_split": "evaluation.splits",
    "load": "data.loading",
    "load_model": "trained_model",
    "make_concept_or_distribution": "data.generators",
    "make_digit_bags": "data.generators",
    "make_gaussian_bags": "data.generators",
    "make_method": "methods",
    "make_noisy_images": "data.generators",
    "make_slides": "data.generators",
    "method_names": "methods",
    "save_dataset": "data.writing",
    "save_model": "trained_model",
    "tune": "evaluation.tuning",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
