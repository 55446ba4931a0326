"""A pretrained network's summary of each patch of a slide. This runs in the worker's process."""

import numpy as np
import torch

from mimn_engine.data.readers.encoders.model_files import ColourScale, ModelFiles
from mimn_engine.data.readers.encoders.picture_network import last_state, network_input

_PIXELS_AT_ONCE = 16 * 224**2


def encode(files: ModelFiles, colours: ColourScale, patches: np.ndarray) -> np.ndarray:
    """Patches × features: the last layer's class token, or else its mean, as encoders are published."""
    across = max(1, round(patches.shape[1] / files.patch))
    side, parts = across * files.patch, []
    inputs = torch.cat([network_input(patch, (side, side), colours) for patch in patches])
    for pixels in inputs.split(max(1, _PIXELS_AT_ONCE // side**2)):
        state = last_state(files, pixels).cpu()
        if state.ndim == 3:
            state = state[:, 0] if state.shape[1] > across**2 else state.mean(dim=1)
        parts.append(state.mean(dim=(2, 3)) if state.ndim == 4 else state)
    return torch.cat(parts).half().numpy()
