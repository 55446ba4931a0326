"""What the tests need to know of the extras."""

import os

import pytest

from mimn_engine.extras import has_extra, how_to_add

# The modules that cannot be imported without an extra. They run in the worker, and save nothing.
NEED_TORCH = [
    f"mimn_engine.data.readers.encoders.{name}"
    for name in ("patch_network", "picture_network", "text_network", "timm_network", "torch_models")
]


def need_the_extra(extra="pictures"):
    if not has_extra(extra):
        stop = pytest.fail if os.environ.get("MIMN_NEEDS_EXTRAS") else pytest.skip
        stop(how_to_add(extra))
