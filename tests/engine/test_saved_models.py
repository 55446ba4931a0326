"""Model files from earlier versions still open, and still say the same."""

import json

import numpy as np
import pytest

from mimn_engine import load_model, method_names
from mimn_engine.storage import FORMAT_VERSION
from tests.saved_models.write import FOLDER, answers

FILES = sorted(FOLDER.glob("format-*/*.mimn"))


def test_every_method_has_a_file():
    saved = {path.stem for path in FILES if path.parent.name == f"format-{FORMAT_VERSION}"}
    assert saved >= set(method_names()), "run: python -m tests.saved_models.write"


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_says_what_it_said(path):
    expected = json.loads((path.parent / "expected.json").read_text())[path.stem]
    found = answers(load_model(path), expected["bags"])
    for name, values in expected["answers"].items():
        # Some distances are computed in float32, whose rounding differs between processors.
        np.testing.assert_allclose(found[name], values, rtol=1e-4, atol=1e-5, err_msg=name)
