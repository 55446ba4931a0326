"""Model files from earlier versions still open, and still say the same."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest

from mimn_engine import load_model
from mimn_engine.auto.members import KernelMember
from mimn_engine.methods import all_methods
from tests.saved_models.write import FOLDER, answers, current_files

FILES = sorted(FOLDER.glob("format-*/*.mimn"))


def test_every_method_has_a_file():
    saved = {path.stem for path in current_files()}
    assert saved >= set(all_methods()), "run: python -m tests.saved_models.write"


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_says_what_it_said(path):
    expected = json.loads((path.parent / "expected.json").read_text())[path.stem]
    found = answers(load_model(path), expected["bags"])
    for name, values in expected["answers"].items():
        # Some distances are computed in float32, whose rounding differs between processors.
        np.testing.assert_allclose(found[name], values, rtol=1e-4, atol=1e-5, err_msg=name)


def test_no_constant_or_default_has_a_say_in_a_saved_model(monkeypatch):
    def changed(value):
        if isinstance(value, dict | tuple):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            new = {key: changed(item) for key, item in items}
            return new if isinstance(value, dict) else tuple(new.values())
        if isinstance(value, KernelMember):
            return replace(value, sharpness=changed(value.sharpness))
        return 1.3 * value if isinstance(value, float) else value

    for method in all_methods().values():
        for name in method.parameters:
            monkeypatch.setattr(method.estimator, name, "changed")
    for module in [module for name, module in sys.modules.items() if name.startswith("mimn_engine.")]:
        for name, value in list(vars(module).items()):
            if name.isupper() and isinstance(value, float | dict | tuple) and changed(value) != value:
                monkeypatch.setattr(module, name, changed(value))
    for path in FILES:
        test_a_saved_model_says_what_it_said(path)
