"""Data sets made on the spot, with their true instance labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators.assumption import make_assumption_test
from mimn_engine.data.generators.digits import make_digit_bags
from mimn_engine.data.generators.gaussian import make_gaussian_bags
from mimn_engine.data.generators.images import make_noisy_images
from mimn_engine.data.generators.ink import make_inked_tumours
from mimn_engine.data.generators.slides import make_slides
from mimn_engine.data.generators.spices import make_concept_or_distribution
from mimn_engine.parameters import Parameter, parameters_of


@dataclass(frozen=True)
class Generator:
    title: str
    make: Callable[..., Dataset]

    @property
    def parameters(self) -> dict[str, Parameter]:
        return parameters_of(self.make)

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in self.parameters.items()}

    @property
    def help(self) -> str:
        return (self.make.__doc__ or "").split("\n")[0]


GENERATORS = {
    "gaussian": Generator("Gaussian bags", make_gaussian_bags),
    "images": Generator("Noisy images", make_noisy_images),
    "spices": Generator("Chilli or spice shop", make_concept_or_distribution),
    "slides": Generator("Whole slides", make_slides),
    "digits": Generator("Handwritten digits", make_digit_bags),
    "assumption": Generator("Assumption test", make_assumption_test),
    "ink": Generator("Tumours and ink", make_inked_tumours),
}
