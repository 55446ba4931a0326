"""The settings that every method has. Free of scikit-learn, so that forms can be built before it loads."""

from dataclasses import dataclass
from typing import Annotated, Any

from mimn_engine.parameters import Choice, Seed

ScalingChoice = Annotated[
    str,
    Choice(
        "Scaling",
        "How features are rescaled, from the training bags alone. Automatic is one shared scale for "
        "sparse counts such as word frequencies, and per feature otherwise.",
        {"auto": "Automatic", "standard": "Per feature", "shared": "One shared scale", "none": "None"},
        advanced=True,
    ),
]


@dataclass(repr=False, eq=False, kw_only=True)
class MethodSettings:
    scaling: ScalingChoice = "auto"
    random_state: Seed = 0
    # The label whose bags hold positive instances. None takes the one a person would expect.
    positive_class: Any = None
