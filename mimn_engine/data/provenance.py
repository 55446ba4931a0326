"""Where a data set came from and how it was read, so that it, or new data, can be read in the same way.

A recipe is a dict of what a reading decided. It has the options that shaped the features, such as `tiles`;
`categories`, each column's levels; `columns`, the role of each column that is no plain feature; and
`grouped_by`, the fact that gave the groups. A trained model keeps the recipe of its data.
"""

import math
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from mimn_engine.data.options import BUILTIN, LOAD_OPTIONS, ROLES, checked_options
from mimn_engine.errors import MimnError
from mimn_engine.schema import Fields, saved

READ_AS_BEFORE = "It is read as when it was saved, without today's checks for leaks, so scores may flatter."
FORMAT_1_RECIPE = {"cut_to_8_bits": True, "pages": "first"}  # frozen: how pictures were read then


@dataclass(frozen=True)
class Precedent:
    """The features and the recipe of earlier data, such as a model's training set, for new data to follow."""

    features: frozenset[str]
    recipe: dict[str, Any]

    @classmethod
    def of(cls, features: Iterable[str] | None, recipe: dict[str, Any] | None) -> "Precedent | None":
        return None if features is None and recipe is None else cls(frozenset(features or ()), recipe or {})


@saved("origin")
@dataclass(frozen=True, eq=False)
class Origin:
    """A data set's provenance. Only the recipe is saved with its bags, since paths are private."""

    recipe: dict[str, Any] | None = None  # None unless the data was read from a file
    location: str | None = None  # an absolute path, or a benchmark's name
    options: dict[str, Any] | None = None  # of `load`, as they were given
    precedent: Precedent | None = None
    # Encoded features round otherwise on each machine. By their digest, that of what they were made from.
    made_from: dict[bytes, bytes] | None = None

    @staticmethod
    def fields_to_save(declared: Fields, values: Fields) -> Fields:
        return {"recipe": declared["recipe"]}


NO_ORIGIN = Origin()


def options_in(recipe: Mapping[str, Any] | None) -> dict[str, Any]:
    """The part of a recipe that `load` takes as options."""
    return {option.name: recipe[option.name] for option in LOAD_OPTIONS if recipe and option.name in recipe}


def check_recipe(recipe: Mapping[str, Any]) -> None:
    """Check a recipe that a saved file held. Raises `ValueError` or `TypeError`."""
    checked_options(options_in(recipe))
    width = operator.index(recipe.get("width", 1))
    is_sound = width > 0 and all(0 <= operator.index(at) < width for at in recipe.get("left_out", ()))
    for black, white in (recipe[key] for key in recipe if key.endswith("_range")):
        is_sound &= -math.inf < black < white < math.inf
    for levels in dict(recipe.get("categories", {})).values():
        is_sound &= all(isinstance(level, str) for level in levels)
    is_sound &= all(role in list(ROLES) for role in dict(recipe.get("columns", {})).values())
    is_sound &= all(isinstance(recipe.get(key, ""), str) for key in ("grouped_by", "encoder_prefix"))
    depths = recipe.get("encoder_depths", [1])
    is_sound &= (
        0 < min(depths) <= max(depths) <= 1 and 0 < operator.index(recipe.get("encoder_side", 1)) < 2000
    )
    if not is_sound:
        raise ValueError("its way of reading data makes no sense")


def check_same_encoder(recipe: Mapping[str, Any], of_model: Mapping[str, Any]) -> None:
    """Other weights give features of the same names and another meaning. A name or a place may change."""
    if "encoder" not in recipe or of_model.keys().isdisjoint(("encoder", "tiles")):
        return
    if recipe.get("encoder_weights") != of_model.get("encoder_weights"):
        used, wanted = recipe["encoder"], of_model.get("encoder", BUILTIN)
        raise MimnError(
            f"The weights or settings of the encoder {used!r} are not those that the model was "
            "trained with. Give a folder that has those as encoder (--encoder), or train the model again."
            if used == wanted
            else f"The model's data was read with encoder={wanted!r}, and this with {used!r}, which "
            "gives other features. Leave the encoder to the model, or train the model again."
        )


def check_cut_alike(recipe: Mapping[str, Any], of_model: Mapping[str, Any]) -> None:
    """A picture's tiles and a slide's patches have features of the same names and another meaning."""
    if "tiles" in of_model and "patch_size" in recipe:
        raise MimnError(
            "The model was trained on pictures, and this is a whole slide. Train one on slides, or give "
            f"tiles={of_model['tiles']} to take a TIFF for one picture."
        )
    if "patch_size" in of_model and "tiles" in recipe:
        raise MimnError("The model was trained on whole slides, and these are pictures. Give it slide files.")
