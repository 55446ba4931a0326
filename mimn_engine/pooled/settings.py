"""The default regressor's parameters. Free of scikit-learn and SciPy, so that forms can be built early."""

from dataclasses import dataclass
from typing import Annotated

from mimn_engine.parameters import Choice, Integer, Real
from mimn_engine.settings import MethodSettings

_CURVED = {"kernel": ("auto", "rbf", "soft-rbf")}
_BAG_NUMBERS = {
    "auto": r"$\hat{y}$ is the mean, the sum or the maximum of the $v_i$",
    "mean": r"$\hat{y} = Σ\,v_i / m$, over the bag's $m$ instances",
    "sum": r"$\hat{y} = Σ\,v_i$",
    "max": r"$\hat{y} = \max_i\,v_i$",
}


@dataclass(repr=False, eq=False)
class PooledSettings(MethodSettings):
    pooling: Annotated[
        str,
        Choice(
            "Pooling", "How the instances' values make the bag's number. Automatic takes what predicts best "
            "inside the training bags.",
            {"auto": "Automatic", "mean": "Mean", "sum": "Sum", "max": "Maximum"}, headline=True,
        ),
    ] = "auto"  # fmt: skip
    kernel: Annotated[
        str,
        Choice(
            "Kernel", "How an instance's value depends on its features. Automatic is linear unless the soft "
            "RBF does better inside the training bags; that one draws long tails in first.",
            {"auto": "Automatic", "linear": "Linear", "rbf": "RBF (Gaussian)", "soft-rbf": "Soft RBF"},
            short_titles={"rbf": "RBF"}, shapes_loss=True,
        ),
    ] = "auto"  # fmt: skip
    penalty: Annotated[
        float | None,
        Real(
            "Penalty λ", "The price of large weights: more gives smoother values, less fits the training "
            "bags closely. Auto takes what predicts best inside the training bags.", 1e-9, 1e9,
            log=True, slider=(0.001, 1000), automatic=True, grid=(0.001, 0.01, 0.1, 1.0, 10.0),
        ),
    ] = None  # fmt: skip
    values: Annotated[
        str,
        Choice(
            "Instance values", "Probabilities suit a share or a count of instances. Automatic takes them for "
            "shares from 0 to 1, and tries them for counts.",
            {"auto": "Automatic", "free": "Any number", "probabilities": "Probabilities"}, advanced=True,
        ),
    ] = "auto"  # fmt: skip
    width: Annotated[
        float,
        Real(
            "Kernel width", "As a multiple of the width chosen from the data. Narrower bends more.",
            0.01, 100, log=True, advanced=True, grid=(0.5, 1.0, 2.0), when=_CURVED,
        ),
    ] = 1.0  # fmt: skip
    n_landmarks: Annotated[
        int | None,
        Integer(
            "Landmarks", "Training instances that span the kernel's feature map. More cost more time.",
            1, 5000, automatic=True, advanced=True, when=_CURVED,
        ),
    ] = None  # fmt: skip

    def formula_lines(self) -> list[tuple[str, str]]:
        score = r"w \cdot x_i + b" if self.kernel == "linear" else r"w \cdot φ(x_i) + b"
        value = f"σ({score})" if self.values == "probabilities" else score
        return [
            ("Instance value", f"$v_i = {value}$"),
            ("Bag's number", _BAG_NUMBERS[self.pooling]),
            ("Loss", r"$J = Σ\,(y - \hat{y})^2 + λ\,‖w‖^2$, as a share of that of predicting the mean"),
        ]
