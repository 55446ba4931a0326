"""Slide-like bags: thousands of patches with coordinates, and a small tumour."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.generators import rules
from mimn_engine.data.target import Target
from mimn_engine.parameters import Choice, Integer, Real, Seed, checked
from mimn_engine.progress import report

_TISSUE_KINDS = 4
_TISSUE_SPREAD = 0.5  # of the kinds' mean features, in units of a patch's own noise
_STAIN_SPREAD = 0.1  # of a shift that all of a slide's patches share
_REGIONS = 9
# With a nuisance of 1: how many directions each source of variation has, and their lengths.
_TEXTURES, _STAINS, _PEOPLE = 8.3 / np.sqrt(np.arange(1, 41)), np.full(6, 5.0), np.full(20, 1.7)

Patches = Annotated[int, Integer("Patches", "Patches on an average slide; 5,695 in Camelyon.", 10, 200_000)]
Features = Annotated[int, Integer("Features", "Numbers that describe each patch.", 2, 4096, advanced=True)]
TumourShare = Annotated[
    float,
    Real(
        "Tumour share",
        "The share of a positive slide that is tumour.",
        0,
        1,
        open_low=True,
        slider=(0.01, 0.3),
    ),
]
Separation = Annotated[
    float,
    Real("Separation", "How far tumour lies from its tissue, in standard deviations.", 0, 100, advanced=True),
]

Nuisance = Annotated[
    float,
    Real(
        "Nuisance", "How far texture, stain and patient move the features, each along a few directions. At 1 "
        "they outweigh the tumour, as in a foundation model's wide features.", 0, 10, slider=(0, 2),
        advanced=True,
    ),
]  # fmt: skip
SlidesPerPatient = Annotated[
    int, Integer("Slides per patient", "A patient's slides form a group.", 1, 100, advanced=True)
]
Patients = Annotated[
    str,
    Choice(
        "Patients", "Where they are unknown, a split puts one patient's slides on both sides: a leak.",
        {"known": "Known", "unknown": "Unknown"}, advanced=True,
    ),
]  # fmt: skip


@checked
def make_slides(
    n_bags: rules.BagCount = 120,
    n_patches: Patches = 1000,
    n_features: Features = 32,
    tumour_share: TumourShare = 0.03,
    separation: Separation = 4.0,
    random_state: Seed = 0,
    nuisance: Nuisance = 0.0,
    slides_per_patient: SlidesPerPatient = 1,
    patients: Patients = "known",
) -> Dataset:
    """Slides of several kinds of tissue, each with its own stain; positive ones hold one tumour region."""
    rng = np.random.default_rng(random_state)
    labels = rules.bag_labels(n_bags, n_patches * n_features)
    tissues = _TISSUE_SPREAD * rng.standard_normal((_TISSUE_KINDS, n_features), dtype=np.float32)
    direction = rng.standard_normal(n_features, dtype=np.float32)
    direction *= separation / np.linalg.norm(direction)
    ends = np.cumsum(rng.uniform(0.7, 1.3, n_bags))
    offsets = np.round(np.concatenate([[0], ends]) / ends[-1] * n_bags * n_patches)
    bags = Bags(np.empty((n_bags * n_patches, n_features), np.float32), offsets)
    coordinates, truth = np.empty((bags.n_instances, 2), np.float32), np.zeros(bags.n_instances, bool)
    parts = zip(bags, bags.split(coordinates), bags.split(truth), strict=True)
    for index, (patches, places, tumour) in enumerate(parts):
        report(index / n_bags, "Generating slides")
        spots = _tissue_outline(rng, len(patches))
        places[:] = np.column_stack([spots.real, spots.imag])
        region = np.abs(spots[:, None] - rng.choice(spots, _REGIONS)).argmin(axis=1)
        stain = _STAIN_SPREAD * rng.standard_normal(n_features, dtype=np.float32)
        rng.standard_normal(dtype=np.float32, out=patches)
        patches += (tissues + stain)[rng.integers(_TISSUE_KINDS, size=_REGIONS)[region]]
        if labels[index]:
            nearest = np.argsort(np.abs(spots - rng.choice(spots)), kind="stable")
            tumour[nearest[: max(1, round(tumour_share * len(patches)))]] = True
            patches[tumour] += direction
    owners = np.arange(n_bags) // (2 * slides_per_patient) * 2 + np.arange(n_bags) % 2
    if nuisance:
        _add_nuisance(bags, owners, nuisance, rng)
    slides = rules.generated(
        "Generated slides", bags, labels, truth, target=Target.classes(("normal", "tumour")),
        coordinates=coordinates, groups=owners if slides_per_patient > 1 and patients == "known" else None,
    )  # fmt: skip
    if slides_per_patient == 1:
        return slides
    numbers = np.arange(n_bags) // 2 % slides_per_patient + 1
    return replace(slides, bag_ids=[f"P{owner + 1}-{k}" for owner, k in zip(owners, numbers, strict=True)])


def _add_nuisance(bags: Bags, patients: np.ndarray, strength: float, rng: np.random.Generator) -> None:
    def moves(count: int, directions: np.ndarray) -> np.ndarray:
        return rng.standard_normal((count, len(directions)), dtype=np.float32) @ directions

    textures, stains, people = (
        (
            strength
            * lengths[:, None]
            * rng.normal(0, bags.n_features**-0.5, (len(lengths), bags.n_features))
        ).astype(np.float32)
        for lengths in (_TEXTURES, _STAINS, _PEOPLE)
    )
    shifts = moves(len(bags), stains) + moves(patients.max() + 1, people)[patients]
    for index, patches in enumerate(bags):
        report(index / len(bags), "Adding stain and texture")
        patches += moves(len(patches), textures) + shifts[index]


def _tissue_outline(rng: np.random.Generator, count: int) -> np.ndarray:
    """The grid points, as complex numbers, of a blob that holds exactly `count` of them."""
    reach = int(0.85 * np.sqrt(count)) + 1
    axis = np.arange(-reach, reach + 1, dtype=np.float32)
    grid = (axis + 1j * axis[:, None]).ravel()
    angle = np.angle(grid)
    radius = 1 + sum(rng.uniform(0, 0.3) / k * np.cos(k * angle + rng.uniform(0, 7)) for k in (2, 3, 5))
    return grid[np.sort(np.argpartition(np.abs(grid) / radius, count - 1)[:count])] + reach * (1 + 1j)
