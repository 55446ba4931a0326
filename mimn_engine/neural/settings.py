"""The attention network's settings. Free of scikit-learn, so that its form can be built before that loads."""

from dataclasses import dataclass
from typing import Annotated

from mimn_engine.parameters import Choice, Integer, Real
from mimn_engine.settings import MethodSettings

LearningRate = Annotated[
    float,
    Real(
        "Learning rate", "The size of Adam's steps. It falls to nothing over the second half of the run.",
        1e-6, 1, log=True, slider=(0.0003, 0.1), grid=(0.003, 0.01, 0.03),
    ),
]  # fmt: skip


@dataclass(repr=False, eq=False)
class AttentionSettings(MethodSettings):
    pooling: Annotated[
        str,
        Choice(
            "Pooling", "Which scores count: those with learned attention, the best alone, or all alike.",
            {"gated": "Gated attention", "max": "Max", "mean": "Mean"},
            short_titles={"max": "Max pooling", "mean": "Mean pooling"},
            grid=("gated", "max", "mean"), headline=True,
        ),
    ] = "gated"  # fmt: skip
    n_hidden: Annotated[
        int,
        Integer(
            "Hidden units", "The units that describe an instance. Attention has a quarter as many.",
            1, 1024, log=True, slider=(2, 256),
        ),
    ] = 64  # fmt: skip
    epochs: Annotated[
        int | None,
        Integer(
            "Epochs", "Passes over the training bags. Automatic is 10, or more if that makes few steps.",
            1, 10_000, log=True, slider=(1, 300), automatic=True,
        ),
    ] = None  # fmt: skip
    learning_rate: LearningRate = 0.01
    dropout: Annotated[
        float,
        Real(
            "Dropout", "The share of the hidden units that each bag goes without in a training step.",
            0, 0.9, slider=(0, 0.9), advanced=True,
        ),
    ] = 0.3  # fmt: skip
    batch_size: Annotated[
        int | None,
        Integer(
            "Batch size", "Bags in one step. Automatic is a sixteenth of them, from 16 to 128.",
            1, 4096, automatic=True, advanced=True,
        ),
    ] = None  # fmt: skip

    def formula_lines(self) -> list[tuple[str, str]]:
        weights = {
            "gated": r"$a_i = \mathrm{softmax}_i\,[u \cdot (\tanh(V z_i) \odot σ(U z_i))]$",
            "max": "$a_i = 1$ for the highest score, shared if there are several, and otherwise $0$",
            "mean": "$a_i = 1/m$, for each of the bag's $m$ instances",
        }
        return [
            ("Hidden layer", r"$z_i = \max(0, W x_i + b)$, with far-out values of $x_i$ drawn in"),
            ("Instance score", r"$s_i = w \cdot z_i + c$"),
            ("Attention", weights[self.pooling]),
            ("Bag score", r"$D = Σ\,a_i\,s_i$"),
            ("Loss", r"the mean of $\log(1 + e^{-Y D})$, with the classes weighing the same"),
        ]


@dataclass(repr=False, eq=False)
class AttentionClassifierSettings(AttentionSettings):
    init: Annotated[
        str,
        Choice(
            "Start", "The first weights. Automatic takes random ones, unless looking for rare instances does "
            "better inside the training bags, as it does on slides.",
            {"auto": "Automatic", "rare": "Rare instances", "random": "Random"},
            short_titles={"rare": "Rare", "random": "Random start"}, advanced=True,
        ),
    ] = "auto"  # fmt: skip


@dataclass(repr=False, eq=False)
class AttentionRegressorSettings(AttentionSettings):
    learning_rate: LearningRate = 0.03

    def formula_lines(self) -> list[tuple[str, str]]:
        hidden, _, attention, *_ = super().formula_lines()
        return [
            hidden,
            ("Instance value", r"$v_i = w \cdot z_i + c$"),
            attention,
            ("Bag's number", r"$\hat{y} = Σ\,a_i\,v_i$"),
            ("Loss", r"the mean of $(y - \hat{y})^2$, as a share of the variance of $y$"),
        ]
