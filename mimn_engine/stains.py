"""Colours for scores that lie over stained tissue, and the telling of such pictures."""

import numpy as np

# From little to much. No common stain is green or yellow, and colour-blind eyes tell both from purple.
OVERLAY = ("#00a843", "#7fdc00", "#fff200")
OVERLAY_OUTLINE = "#00591f"
_LEAST_LEAD = 8  # of red and of blue over green, of 255


def looks_stained(image: np.ndarray) -> bool:
    """Whether an RGB picture is mostly pink or purple, as haematoxylin and eosin make tissue."""
    step = 1 + max(image.shape) // 64
    red, green, blue = image[::step, ::step].reshape(-1, 3).T.astype(np.int64)
    is_coloured = np.ptp([red, green, blue], axis=0) >= _LEAST_LEAD
    return bool(2 * np.sum(np.minimum(red, blue) - green >= _LEAST_LEAD) > is_coloured.sum())
