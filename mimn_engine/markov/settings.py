"""The Markov network's parameters. Free of scikit-learn and SciPy, so that forms can be built early."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from mimn_engine.markov.formula import Rule, description, formula
from mimn_engine.markov.optimizer_abilities import OPTIMIZERS, Optimizer, needing
from mimn_engine.parameters import VARIES, Choice, Integer, Real
from mimn_engine.settings import MethodSettings

# Table 9 of Doubek (2020), in the order in which it searches one parameter at a time.
THESIS_GRID: dict[str, tuple[Any, ...]] = {
    "step": (1e-5, 1e-4, 1e-3),
    "momentum": (0.3, 0.5, 0.7),
    "C": (0.001, 0.01, 0.1, 1.0, 10.0, 1000.0),
    "rho": (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0),
    "kappa": (3, 5, 7, 10),
}

_BATCHES, _LARGEST_BATCH = 8, 1024
_CURVED = {"kernel": ("auto", "rbf", "soft-rbf", "poly", "chi2", "intersection")}


@dataclass(repr=False, eq=False)
class MarkovSettings(MethodSettings):
    potential: Annotated[
        str,
        Choice(
            "Potential", "What makes a bag positive: one positive instance (MIMN), a share of at least ρ "
            "(RMIMN), or a learned preference over κ bins of that share (GMIMN).",
            {"mimn": "MIMN: any one", "rmimn": "RMIMN: a ratio", "gmimn": "GMIMN: bins"},
            short_titles={"mimn": "MIMN", "rmimn": "RMIMN", "gmimn": "GMIMN"}, headline=True,
        ),
    ] = "mimn"  # fmt: skip
    optimizer: Annotated[
        str,
        Choice(
            "Optimizer", "How the weights are learned. The SVM cannot train GMIMN.",
            {name: optimizer.title for name, optimizer in OPTIMIZERS.items()}, headline=True,
        ),
    ] = "bgd"  # fmt: skip
    rho: Annotated[
        float,
        Real(
            "Ratio ρ", "The share of positive instances from which a bag is positive.", 0, 1, open_low=True,
            slider=(0.05, 1), grid=THESIS_GRID["rho"], when={"potential": ("rmimn",)},
        ),
    ] = 0.5  # fmt: skip
    kappa: Annotated[
        int,
        Integer(
            "Bins κ", "Into how many bins the share of positive instances is cut.", 1, 100,
            slider=(1, 20), grid=THESIS_GRID["kappa"], when={"potential": ("gmimn",)},
        ),
    ] = 5  # fmt: skip
    C: Annotated[
        float | None,
        Real(
            "Cost C", "The price of a margin error: small C keeps the weights small, large C fits the "
            "training bags closely. Auto suits it to the features' scale.", 1e-9, 1e9,
            log=True, slider=(0.001, 1000), automatic=True, grid=(0.001, 0.01, 0.1, 1.0, 10.0, 100.0),
        ),
    ] = None  # fmt: skip
    kernel: Annotated[
        str,
        Choice(
            "Kernel", "The shape of the boundary between instances. Automatic is linear unless the soft RBF "
            "does better inside the training bags; that one draws long tails in first. χ² and intersection "
            "suit histograms.",
            {
                "auto": "Automatic", "linear": "Linear", "rbf": "RBF (Gaussian)", "soft-rbf": "Soft RBF",
                "poly": "Polynomial", "chi2": "χ² (histograms)", "intersection": "Intersection",
            },
            short_titles={"rbf": "RBF", "chi2": "χ²"}, shapes_loss=True,
        ),
    ] = "auto"  # fmt: skip
    max_iter: Annotated[
        int | None,
        Integer(
            "Iterations", "The most iterations of one run. Auto is 200, or as few as 30 for a descent from a "
            "well-fitted start on few bags or large data.", 1, 100_000, automatic=True, advanced=True,
        ),
    ] = None  # fmt: skip
    step: Annotated[
        float | None,
        Real(
            "Step η", "The learning rate. Auto scales it to the problem.", 0, 1000, open_low=True, log=True,
            automatic=True, advanced=True, when=needing("step"), when_automatic=lambda _: VARIES,
        ),
    ] = None  # fmt: skip
    momentum: Annotated[
        float,
        Real(
            "Momentum α", "The share of each step that is carried into the next.", 0, 1, open_high=True,
            advanced=True, when=needing("momentum"),
        ),
    ] = 0.9  # fmt: skip
    penalty: Annotated[
        str,
        Choice(
            "Penalty", "L2 keeps all weights small; L1 sets many to zero. Linear programs always use L1, "
            "and the SVM and quadratic programs L2.", {"l2": "L2 (squares)", "l1": "L1 (sparse)"},
            advanced=True, when=needing("penalty"),
        ),
    ] = "l2"  # fmt: skip
    batch_size: Annotated[
        int | None,
        Integer(
            "Batch size", "Bags per step; an iteration visits every bag once. Auto is an eighth of the bags, "
            "and at most 1,024.", 1, 1_000_000, automatic=True, advanced=True, when=needing("batch_size"),
        ),
    ] = None  # fmt: skip
    lp_solver: Annotated[
        str,
        Choice(
            "LP solver", "HiGHS starts each program from the last one's solution; cvxopt starts afresh.",
            {"highs": "HiGHS (simplex)", "cvxopt": "cvxopt (interior)"},
            advanced=True, when=needing("lp_solver"),
        ),
    ] = "highs"  # fmt: skip
    init: Annotated[
        str,
        Choice(
            "Start", "The first weights. Automatic fits the bags, unless looking for rare instances does "
            "better inside the training bags. A random start may end in a poor minimum.",
            {
                "auto": "Automatic", "bags": "Fit to the bags", "rare": "Rare instances",
                "data": "Plain ridge fit", "random": "Random",
            },
            short_titles={"bags": "Bag fit", "rare": "Rare", "random": "Random start"},
        ),
    ] = "auto"  # fmt: skip
    restarts: Annotated[
        int,
        Integer(
            "Restarts", "Further runs from random weights; the lowest objective is kept.", 0, 100,
            advanced=True,
        ),
    ] = 0  # fmt: skip
    cardinality: Annotated[
        str,
        Choice(
            "Count weights", "Held at zero, one instance makes a bag; otherwise many can add up, which can "
            "leave bags right and instances wrong. Try both combines two such MIMNs where one is not enough, "
            "and paints what stands out from the negative bags. Automatic does that from the automatic "
            "start, holds them for RMIMN, and else restrains them. GMIMN cannot do without them.",
            {
                "auto": "Automatic", "both": "Try both", "held": "Held at zero", "restrained": "Restrained",
                "free": "Free",
            },
            short_titles={"held": "Held"},
            advanced=True, when=needing("cardinality"),
        ),
    ] = "auto"  # fmt: skip
    normalize: Annotated[
        str,
        Choice(
            "Bag size", "What a bag's sum of scores is divided by, relative to a typical training bag, so "
            "that large bags do not drown small ones.",
            {"none": "Not normalised", "sqrt": "Divide by √size", "size": "Divide by size"}, advanced=True,
            shapes_loss=True,
        ),
    ] = "size"  # fmt: skip
    class_weight: Annotated[
        str,
        Choice(
            "Class weights", "Balanced gives each class the same total weight, however few bags it has.",
            {"balanced": "Balanced", "none": "Every bag alike"}, advanced=True, shapes_loss=True,
        ),
    ] = "balanced"  # fmt: skip
    calibration: Annotated[
        str,
        Choice(
            "Probabilities", "How probabilities are calibrated inside the training bags: by three short "
            "refits where they are needed, or by five whole ones. Predicted labels do not depend on it.",
            {"quick": "Quick", "full": "Five full refits", "none": "None"}, advanced=True,
        ),
    ] = "quick"  # fmt: skip
    width: Annotated[
        float,
        Real(
            "Kernel width", "As a multiple of the width chosen from the data. Narrower bends more.",
            0.01, 100, log=True, advanced=True, grid=(0.5, 1.0, 2.0),
            when={"kernel": ("rbf", "soft-rbf", "chi2")},
        ),
    ] = 1.0  # fmt: skip
    degree: Annotated[
        int,
        Integer(
            "Degree", "The degree of the polynomial.", 1, 8, advanced=True, grid=(2, 3),
            when={"kernel": ("poly",)},
        ),
    ] = 2  # fmt: skip
    n_landmarks: Annotated[
        int | None,
        Integer(
            "Landmarks", "Training instances that span the kernel's feature map. More cost more time.",
            1, 5000, automatic=True, advanced=True, when=_CURVED,
        ),
    ] = None  # fmt: skip

    published_grid: ClassVar[Mapping[str, tuple[Any, ...]]] = THESIS_GRID

    @property
    def solver(self) -> Optimizer:
        return OPTIMIZERS[self.optimizer]

    @property
    def norm(self) -> str:
        """The norm of the objective's penalty: "l1" or "l2"."""
        return self.solver.norm or self.penalty

    @property
    def tries_both(self) -> bool:
        """Whether the fit may go on from a network with restrained count weights to one with held ones."""
        is_wanted = self.cardinality == "both" or (self.cardinality, self.init) == ("auto", "auto")
        # Unweighted, a network may call every bag negative, which leaves nothing to combine.
        is_possible = (self.potential, self.class_weight) == (
            "mimn",
            "balanced",
        ) and self.solver.learns_counts
        return is_wanted and is_possible

    @property
    def count_treatment(self) -> str:
        """What becomes of the cardinality weights. GMIMN is nothing without them."""
        if not self.solver.learns_counts:
            return "held"
        if self.cardinality in ("auto", "both"):  # under RMIMN any learned weight blurs what ρ means
            return "held" if self.potential == "rmimn" else "restrained"
        return "restrained" if (self.potential, self.cardinality) == ("gmimn", "held") else self.cardinality

    def batch_size_for(self, n_bags: int) -> int:
        return self.batch_size or min(math.ceil(n_bags / _BATCHES), _LARGEST_BATCH)

    @property
    def has_straight_boundary(self) -> bool:
        return self.kernel in ("auto", "linear")

    def formula_lines(self) -> list[tuple[str, str]]:
        in_force = {"penalty": self.norm, "cardinality": self.count_treatment}
        return formula(vars(self) | in_force | {"minimises": self.solver.minimises})

    @property
    def foreseen_rule(self) -> Rule | None:
        """What makes a bag positive under MIMN, where that is known before the fit."""
        return "one" if self.count_treatment == "held" else None

    def description(self) -> str:
        return description(vars(self), self.foreseen_rule)
