"""The members of the blend. Their settings are fixed: the weights are all that is chosen from the data."""

from dataclasses import dataclass
from typing import Any

from mimn_engine.schema import saved


@dataclass(frozen=True)
class KernelMember:
    title: str
    source: str  # the matrix, of `KernelBank`, that it is built on
    sharpness: float | None  # the kernel is exp(−sharpness × gap / mean gap); None if the source is a kernel
    penalty: float = 0.03


KERNEL_MEMBERS = {
    "meanmin": KernelMember("mean-min distances", "meanmin", 0.5),
    "minmin": KernelMember("closest pairs", "minmin", 2.0),
    "set-kernel": KernelMember("a set kernel", "wide", None, 0.2),
    "cosines": KernelMember("likeness to sample instances", "cosines", 0.5),
    "ranks": KernelMember("ranked bag statistics", "ranks", 1.0),
}
# For numbers and label sets. These choose their own penalties, and a vote is a mean weighted by the kernel.
MIXED_KERNELS = {name: KERNEL_MEMBERS[name] for name in ("minmin", "set-kernel", "ranks")} | {
    "whitened": KernelMember("whitened bag means", "whitened means", 1.5),
    "steady": KernelMember("what is steady within bags", "steady means", 1.5),
}
MIXED_VOTES = {
    "ranks-vote": KernelMember("the nearest bags by ranked statistics", "ranks", 18.0),
    "steady-vote": KernelMember("the nearest bags by what is steady", "steady means", 18.0),
}

DEFAULT_PAINTER = "mimn-default"  # which labels the instances, and joins the blend only to bring in marks
# The simplest come first, and win ties.
MARKOV_MEMBERS: dict[str, dict[str, Any]] = {
    "mimn": {"potential": "mimn", "kernel": "linear"},
    "rmimn": {"potential": "rmimn", "kernel": "linear"},
    "mimn-rare": {"potential": "mimn", "kernel": "linear", "init": "rare"},
    "mimn-rbf": {"potential": "mimn", "kernel": "rbf", "n_landmarks": 128},
    "rmimn-rbf": {"potential": "rmimn", "kernel": "rbf", "n_landmarks": 128},
}
# Small and hasty, since it is fitted for each inner fold.
ATTENTION_MEMBERS: dict[str, dict[str, Any]] = {
    "attention-max": {"pooling": "max", "learning_rate": 0.06, "dropout": 0.4},
}

TITLES = {name: member.title for name, member in (KERNEL_MEMBERS | MIXED_KERNELS | MIXED_VOTES).items()} | {
    "extra-trees": "extra trees",
    "instance-trees": "extra trees on instances",
    "pooled": "pooled instance values",
    "mimn": "linear MIMN",
    "rmimn": "linear RMIMN",
    "mimn-rare": "linear MIMN on rare instances",
    "mimn-rbf": "MIMN with an RBF kernel",
    "rmimn-rbf": "RMIMN with an RBF kernel",
    "attention": "an attention network",
    "attention-max": "a max-pooling network",
    DEFAULT_PAINTER: "the default Markov network",
}


@saved("member-result")
@dataclass(frozen=True)
class MemberResult:
    title: str
    auc: float | None  # of classes, under inner cross-validation; else None
    weight: float  # the members' weights add up to 1
