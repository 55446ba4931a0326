"""What an encoder's folder must hold, read without PyTorch: a known architecture, and safetensors."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mimn_engine.data.options import PICTURE_ENCODER, TEXT_ENCODER
from mimn_engine.data.questions import quoted
from mimn_engine.data.readers.file_errors import damage_reported
from mimn_engine.errors import MimnError
from mimn_engine.extras import has_extra, how_to_add
from mimn_engine.progress import in_chunks

CONFIG = "config.json"
# An image processor's settings, as transformers saves them alone, and with a tokenizer's (CLIP and SigLIP).
PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")
TOKENIZER, POOLING = "tokenizer.json", "1_Pooling/config.json"  # the second is sentence-transformers'
WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"
NO_SAFETENSORS = "has no weights as safetensors. Other formats can run code, and are not opened."

# By model_type, the class in transformers. Each is tested to keep its tokens in the picture's order, which
# others, such as MAE, do not; and none fetches a backbone of its own.
TRANSFORMERS = {
    "dinov2": "Dinov2Model", "dinov2_with_registers": "Dinov2WithRegistersModel",
    "dinov3_vit": "DINOv3ViTModel", "vit": "ViTModel", "deit": "DeiTModel", "beit": "BeitModel",
    "clip": "CLIPVisionModel", "clip_vision_model": "CLIPVisionModel",
    "siglip": "SiglipVisionModel", "siglip_vision_model": "SiglipVisionModel",
}  # fmt: skip
CONVOLUTIONAL = {
    "resnet": "ResNetModel", "regnet": "RegNetModel",
    "convnext": "ConvNextModel", "convnextv2": "ConvNextV2Model",
}  # fmt: skip
TEXT_MODELS = {
    "bert": "BertModel", "distilbert": "DistilBertModel", "mpnet": "MPNetModel", "roberta": "RobertaModel",
    "xlm-roberta": "XLMRobertaModel", "modernbert": "ModernBertModel",
}  # fmt: skip
TIMM = "timm"  # in place of a class, for a model in that library's format
_CONVOLUTIONAL_PATCH = 16  # pixels between the places of the third stage
# Settings with which transformers would fetch code, or open other files than the checked ones.
_UNSAFE = ("auto_map", "implementation", "quantization", "kernel_config", "_weights", "_name_or_path")
_UNSAFE_FOR_TIMM = ("pretrained", "pretrained_cfg", "pretrained_cfg_overlay", "checkpoint_path", "cache_dir")
_MOST_HEADER_BYTES, _CHUNK_BYTES = 100_000_000, 1 << 24


@dataclass(frozen=True)
class EncoderKind:
    """All that differs between finding, getting and choosing encoders of pictures and of text."""

    extra: str  # which also names the data in messages
    title: str
    instances: str
    default: str
    default_title: str
    default_megabytes: int
    builtin: str  # what describes the instances without an encoder
    architectures: dict[str, str]
    settings: tuple[tuple[str, ...], ...]  # files beside the weights; each group holds alternatives


PICTURES = EncoderKind(
    "pictures", "picture encoder", "tiles", PICTURE_ENCODER, "DINOv2 small", 88, "colour and texture",
    TRANSFORMERS | CONVOLUTIONAL, (PROCESSOR_FILES,),
)  # fmt: skip
TEXT = EncoderKind(
    "text", "text encoder", "sentences", TEXT_ENCODER, "E5 small (English)", 133, "hashed words",
    TEXT_MODELS, ((TOKENIZER,), (POOLING,)),
)  # fmt: skip


class ColourScale(NamedTuple):
    """The network sees `(colour - mean) / spread`, for red, green and blue from 0 to 1."""

    mean: tuple[float, ...]
    spread: tuple[float, ...]

    def to_bytes(self) -> bytes:
        return np.array(self, "<f4").tobytes()


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    architecture: str
    config: str  # as JSON
    patch: int  # pixels, for pictures
    fingerprint: str  # of the weights

    def identity(self, preparation: bytes) -> str:
        """What a trained model remembers: the weights, and how the data was prepared for them."""
        return hashlib.sha256(self.fingerprint.encode() + preparation).hexdigest()

    @classmethod
    def read(cls, folder: Path, name: str, kind: EncoderKind) -> "ModelFiles":
        with damage_reported(f"encoder, {quoted(name)},"):
            architecture, config = read_config(folder, name, kind)
            is_convolutional = architecture in CONVOLUTIONAL.values()
            patch = _CONVOLUTIONAL_PATCH if is_convolutional else int(config.get("patch_size", 16))
            if not 0 < patch <= 64:
                raise ValueError("its patch size makes no sense")
            files = [folder / file for file in weight_files(folder)]
            if not all(file.is_file() for file in files):
                raise MimnError(f"The encoder {quoted(name)} {NO_SAFETENSORS}")
            stamps = tuple((file, file.stat().st_size, file.stat().st_mtime_ns) for file in files)
            return cls(folder, architecture, json.dumps(config), patch, _fingerprint(stamps))


def read_config(folder: Path, name: str, kind: EncoderKind) -> tuple[str, dict[str, Any]]:
    """The class that runs the model, and its settings: of its part for pictures, if it has several."""
    config, known = json_in(folder / CONFIG), kind.architectures
    if (
        kind is PICTURES
        and str(config.get("model_type")) not in known
        and isinstance(config.get("architecture"), str)
    ):
        if not has_extra("timm"):
            raise MimnError(f"The encoder {quoted(name)} is in timm's format. {how_to_add('timm')}")
        return TIMM, _timm_settings(config)
    if (model_type := str(config.get("model_type"))) not in known:
        found = (
            f"its model_type is {quoted(model_type)}"
            if "model_type" in config
            else f"it lacks a model_type in {CONFIG}"
        )
        formats = "a timm model, or a transformers model" if kind is PICTURES else "a transformers model"
        raise MimnError(
            f"{quoted(name)} is no {kind.title} that can be used here: {found}. Name {formats} "
            f"of one of these types: {', '.join(each for each in known if 'vision' not in each)}."
        )
    config = config.get("vision_config", config)
    return known[model_type], {
        key: value for key, value in config.items() if not any(w in key for w in _UNSAFE)
    }


def _timm_settings(config: dict[str, Any]) -> dict[str, Any]:
    """What shapes the network and its input. Older files have no `pretrained_cfg`, but its entries."""
    trained, given = config.get("pretrained_cfg", config), dict(config.get("model_args") or {})
    named_patch = re.search(r"_patch(\d+)_", config["architecture"])
    return {
        "architecture": config["architecture"],
        "model_args": {key: each for key, each in given.items() if key not in _UNSAFE_FOR_TIMM},
        "patch_size": given.get("patch_size", int(named_patch[1]) if named_patch else _CONVOLUTIONAL_PATCH),
        "input": {key: trained[key] for key in ("input_size",) if key in trained},
        "colours": {key: trained[key] for key in ("mean", "std") if key in trained},
    }


def weight_files(folder: Path) -> list[str]:
    """The names of a model's files of weights: the one file, or the parts that an index lists."""
    if (folder / WEIGHTS).exists() or not (folder / INDEX).exists():
        return [WEIGHTS]
    parts = sorted(set(json_in(folder / INDEX)["weight_map"].values()))
    if not parts or any(Path(part).name != part or not part.endswith(".safetensors") for part in parts):
        raise ValueError("its index lists other files than safetensors beside it")
    return parts


def json_in(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


@lru_cache(maxsize=8)
def _fingerprint(stamps: tuple[tuple[Path, int, int], ...]) -> str:
    """Of the tensors' values alone, as saving a model again may rename, reorder or split them."""
    digests = []
    for path, size, _ in stamps:
        with path.open("rb") as file:
            header = json.loads(file.read(min(int.from_bytes(file.read(8), "little"), _MOST_HEADER_BYTES)))
            header.pop("__metadata__", None)
            spans = sorted(tensor["data_offsets"] for tensor in header.values())
            if file.tell() + sum(end - start for start, end in spans) != size:
                raise ValueError(f"{path.name} has the wrong size")
            for start, end in spans:
                digest = hashlib.sha256()
                for chunk in in_chunks(end - start, _CHUNK_BYTES):
                    digest.update(file.read(chunk.stop - chunk.start))
                digests.append(digest.digest())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()
