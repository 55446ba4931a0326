"""The window's set-up as a short Python script that prints the same numbers."""

import json
import os
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mimn_engine.data.generators import GENERATORS
from mimn_engine.data.marks import count_marks
from mimn_engine.data.source import Source
from mimn_engine.methods import find_method
from mimn_engine.parameters import Parameter

_WIDTH = 100
_REPORT = """\
for title, part in [("Training", train), ("Held-out", test)]:
    if len(part):
        bags = data.subset(part)
        scores = evaluate(bags, model.predict_all(bags.bags))
        print(f"{title} bags")
        for measure, value in scores.as_dict().items():
            if value is not None and measure != "per_label":
                print(f"  {measure}:", f"{value:.3f}" if isinstance(value, float) else value)
"""


def python_script(
    source: Source,
    method: str,
    settings: Mapping[str, Any],
    test_share: float,
    split_seed: int,
    test_indices: Sequence[int] | np.ndarray | None = None,
    marks: np.ndarray | None = None,
) -> str:
    """A script that opens the data, trains and prints the scores.

    `test_indices` replace the random split. `marks` are the whole data's, as in `Dataset`.
    """
    found = find_method(method)
    maker = "make_regressor" if found.predicts_numbers else "make_method"
    marking = _marking(marks) if found.learns_from_marks else []
    if source.is_generated:
        generator = GENERATORS[source.location]
        opener, arguments = generator.make.__name__, _changed(generator.parameters, source.options)
    else:
        opener = "fetch_benchmark" if source.is_benchmark else "load"
        arguments = [_literal(source.location), *(f"{k}={_literal(v)}" for k, v in source.options.items())]
    names = [opener, "evaluate", maker]
    if test_indices is None:
        names.append("holdout_split")
        shares = ["data", f"test_share={_literal(test_share)}", f"random_state={_literal(split_seed)}"]
        split = [_call("train, test = holdout_split", shares)]
    else:
        split = [
            _call("test = np.array", [_literal(sorted(map(int, test_indices))), "dtype=int"], reflow=True),
            "train, test = split_around(data, test)",
        ]
    lines = [
        '"""Made by MIMN Explorer. Run it with the Python in which mimn-explorer is installed."""\n',
        *(["import numpy as np\n"] if marking or test_indices is not None else []),
        f"from mimn_engine import {', '.join(sorted(names))}",
        "" if test_indices is None else "from mimn_engine.data.splits import split_around\n",
        _call(f"data = {opener}", arguments),
        *marking,
        *split,
        "training = data.subset(train)\n",
        _call(f"model = {maker}", [_literal(found.short_name), *_changed(found.parameters, settings)]),
        "model.fit(training.bags, training.labels, **model.fit_arguments(training))",
        *(['print("Marks learned from:", model.n_marks_)'] if marking else []),
        "print(model.stop_reason_)\n",
        _REPORT,
    ]
    return "\n".join(lines)


def _marking(marks: np.ndarray | None) -> list[str]:
    if not count_marks(marks):
        return []
    return [
        "marks = np.full(data.bags.n_instances, -1)",
        *(
            _call("marks.put", [_literal(rows), str(mark)], reflow=True)
            for mark in (1, 0)
            if (rows := np.flatnonzero(marks == mark).tolist())
        ),
        "data = data.with_marks(marks)",
    ]


def _changed(parameters: Mapping[str, Parameter], settings: Mapping[str, Any]) -> list[str]:
    """The seed, and the settings that differ from their defaults, as keyword arguments."""
    return [
        f"{name}={_literal(value)}"
        for name, value in settings.items()
        if name == "random_state" or name not in parameters or value != parameters[name].default
    ]


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    value = value.item() if isinstance(value, np.generic) else value
    # JSON's string is Python's too, in double quotes.
    return (
        json.dumps(value, ensure_ascii=False)
        if isinstance(value, str) and value.isprintable()
        else repr(value)
    )


def _call(start: str, arguments: list[str], reflow: bool = False) -> str:
    """One line if it fits. Only numbers may be reflowed: a break inside text would change it."""
    line = f"{start}({', '.join(arguments)})"
    if len(line) <= _WIDTH:
        return line
    rows = textwrap.wrap(", ".join(arguments), _WIDTH - 4) if reflow else [f"{word}," for word in arguments]
    return "\n".join([f"{start}(", *(f"    {row}" for row in rows), ")"])
