"""What each optimizer can do and needs, where it can be read without loading its solver's library."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Optimizer:
    title: str
    norm: str | None = None  # the only penalty that it can handle, if it has no choice
    settings: tuple[str, ...] = ()  # those that apply to some optimizers only
    minimises: bool = True  # whether it lowers J, so that its best step is the one to keep

    @property
    def descends(self) -> bool:
        """Whether it takes small steps, so that a shorter run stays nearer its start."""
        return "step" in self.settings

    @property
    def learns_counts(self) -> bool:
        return "cardinality" in self.settings


_DESCENT = ("step", "momentum", "penalty", "cardinality")

OPTIMIZERS = {
    "bgd": Optimizer("Gradient descent", settings=_DESCENT),
    "sgd": Optimizer("Mini-batches", settings=(*_DESCENT, "batch_size")),
    "svm": Optimizer("Alternating SVM", "l2", minimises=False),
    "lp": Optimizer("Linear programs", "l1", ("lp_solver", "cardinality")),
    "qp": Optimizer("Quadratic programs", "l2", ("cardinality",)),
}


def needing(setting: str) -> dict[str, tuple[str, ...]]:
    """The condition under which a setting applies, as a parameter's `when`."""
    return {"optimizer": tuple(name for name, each in OPTIMIZERS.items() if setting in each.settings)}
