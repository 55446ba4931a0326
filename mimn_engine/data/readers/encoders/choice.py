"""Which pretrained model describes a reading's pictures or text, and the consent to download it."""

import os
from pathlib import Path

from mimn_engine import consent
from mimn_engine.data.options import BUILTIN, NONE
from mimn_engine.data.provenance import check_same_encoder
from mimn_engine.data.questions import setting
from mimn_engine.data.readers.encoders import hub
from mimn_engine.data.readers.encoders.model_files import EncoderKind, ModelFiles
from mimn_engine.data.readers.reading import Reading
from mimn_engine.errors import MimnError
from mimn_engine.extras import has_extra, how_to_add


def choose_model(kind: EncoderKind, reading: Reading) -> tuple[str, ModelFiles | None]:
    """The encoder that is named, else a trained model's, else the default if it can be had.

    Returns its name, and its files unless it is no pretrained model.
    """
    asked = reading.asked
    name = str(reading.options.encoder or (asked.recipe.get("encoder", BUILTIN) if asked.precedent else ""))
    reading.preview.offers["encoder"] = {BUILTIN: kind.builtin.capitalize(), kind.default: kind.default_title}
    reading.preview.taken["encoder"] = name = name or _default(kind, reading)
    if name in (BUILTIN, NONE):
        reading.found.recipe["encoder"] = name
        check_same_encoder(reading.found.recipe, asked.recipe)
        return name, None
    if os.path.isdir(name):  # noqa: PTH112
        name = str(Path(name).absolute())
    reading.found.recipe["encoder"] = name
    return name, ModelFiles.read(_folder_of(name, kind, reading), name, kind)


def record_identity(identity: str, reading: Reading) -> None:
    """Put it in the recipe. Raises if a trained model's data was described by other weights."""
    reading.found.recipe["encoder_weights"] = identity
    check_same_encoder(reading.found.recipe, reading.asked.recipe)


def _default(kind: EncoderKind, reading: Reading) -> str:
    if not has_extra(kind.extra):
        remedy = how_to_add(kind.extra)
    elif hub.find_locally(kind.default, kind) or _default_downloaded_if_agreed(kind, reading):
        reading.found.advice = (
            f"The {kind.instances} are described by {kind.default}. For quick features of {kind.builtin}, "
            f"give {setting('encoder', BUILTIN)}."
        )
        return kind.default
    else:
        remedy = f"To download one, give encoder={kind.default!r} (--download)."
    reading.found.advice = (
        f"The {kind.instances} are described by {kind.builtin} only; an encoder sees much more. {remedy}"
    )
    return BUILTIN


def _default_downloaded_if_agreed(kind: EncoderKind, reading: Reading) -> bool:
    """Nobody asked for the default, and without it the data still opens."""
    otherwise = f"Without it, {kind.instances} are described by {kind.builtin} only."
    try:
        agreed = consent.agrees(f"{_question(kind.default, kind)} {otherwise}", once=True)
        return agreed and bool(hub.download(kind.default, kind))
    except MimnError as error:
        reading.note(str(error))
        return False


def _folder_of(name: str, kind: EncoderKind, reading: Reading) -> Path:
    if not has_extra(kind.extra):
        raise MimnError(f"The encoder {name!r:.200} needs PyTorch and transformers. {how_to_add(kind.extra)}")
    if folder := hub.find_locally(name, kind):
        return folder
    if not (reading.asked.may_download or consent.agrees(_question(name, kind))):
        raise MimnError(
            f"The encoder {name}, or a part of it, is not on this computer, and was not downloaded from "
            f"{hub.host()}. To agree to that, give encoder={name!r} to load, add --download to a command, or "
            "say yes in the window."
        )
    return hub.download(name, kind)


def _question(name: str, kind: EncoderKind) -> str:
    size = f" ({kind.default_megabytes} MB)" * (name == kind.default)
    return (
        f"Download the {kind.title} {name}{size} from {hub.host()}? It is kept for next time, and your data "
        "stays on this computer."
    )
