"""The settings that every method has. Free of scikit-learn, so that forms can be built before it loads."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from mimn_engine.parameters import Choice, Real, Seed

if TYPE_CHECKING:
    from mimn_engine.data.bags import Bags

ScalingChoice = Annotated[
    str,
    Choice(
        "Scaling",
        "How features are rescaled, from the training bags alone. Automatic is one shared scale for "
        "sparse counts such as word frequencies, and per feature otherwise; it draws wild values in.",
        {"auto": "Automatic", "standard": "Per feature", "shared": "One shared scale", "none": "None"},
        short_titles={"shared": "Shared"},
        advanced=True,
        shapes_loss=True,
    ),
]
Cost = Annotated[
    float,
    Real(
        "C", "The price of a training error: larger fits more closely.",
        1e-6, 1e6, log=True, grid=(0.1, 1.0, 10.0, 100.0, 1000.0), slider=(0.1, 1000),
    ),
]  # fmt: skip


@dataclass(repr=False, eq=False, kw_only=True)
class MethodSettings:
    scaling: ScalingChoice = "auto"
    random_state: Seed = 0

    published_grid: ClassVar[Mapping[str, tuple[Any, ...]]] = {}

    @property
    def has_straight_boundary(self) -> bool:
        return False

    def seconds_to_fit(self, bags: "Bags") -> float:
        """Roughly, from the bags' sizes alone. 0 for a method whose cost grows no faster than the data."""
        return 0.0

    def seconds_to_predict(self, bags: "Bags", training: "Bags | None" = None) -> float:
        """The estimated seconds of a prediction, after a fit on `training` or else as it is fitted now."""
        return 0.0

    def formula_lines(self) -> list[tuple[str, str]]:
        """Titled lines of text, with TeX between dollar signs."""
        return []

    def description(self) -> str:
        """What the method learns under these settings, in words; empty if they make no difference."""
        return ""
