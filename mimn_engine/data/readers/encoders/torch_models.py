"""Loading a pretrained network, and running it on the best device. This runs in the worker's process."""

import json
from typing import Any

import torch
import transformers

from mimn_engine.data.readers.encoders.model_files import ModelFiles

_UNUSED_PARTS = ("pooler", "head", "mask_token", "layernorm", "post_layernorm")


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def config_of(files: ModelFiles) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return getattr(transformers, files.architecture).config_class.from_dict(json.loads(files.config))


def loaded_model(files: ModelFiles, config: Any) -> Any:
    model, found = getattr(transformers, files.architecture).from_pretrained(
        files.folder,
        config=config,
        dtype=torch.float32,
        use_safetensors=True,
        trust_remote_code=False,
        local_files_only=True,
        output_loading_info=True,
    )
    # transformers would fill these with random numbers.
    if missing := [key for key in found["missing_keys"] if set(key.split(".")[:2]).isdisjoint(_UNUSED_PARTS)]:
        raise ValueError(f"its weights lack {min(missing)}")
    return on_best_device(model)


def on_best_device(model: Any) -> Any:
    try:
        return model.eval().to(best_device())
    except RuntimeError:
        return model.cpu()


def outputs_of(model: Any, *inputs: Any, method: str = "__call__", **settings: Any) -> Any:
    """A GPU may lack the memory, or an operation; the model then moves to the CPU for good."""
    device = getattr(model, "device", None) or next(model.parameters()).device
    try:
        with torch.inference_mode():
            return getattr(model, method)(*(each.to(device) for each in inputs), **settings)
    except RuntimeError:
        if device.type == "cpu":
            raise
        return outputs_of(model.cpu(), *inputs, method=method, **settings)
