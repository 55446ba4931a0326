"""Sparse text: rows of `index:value` pairs.

They follow `instance:bag:label` (Andrews), `instance,bag,label,` (MILL) or `label qid:bag` (SVMlight).
"""

import io
import re
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd

from mimn_engine.data.dataset import Dataset
from mimn_engine.data.questions import setting
from mimn_engine.data.readers.arrays import dataset_from_arrays
from mimn_engine.data.readers.file_errors import damage_reported
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.tables.parsing import safe_precision
from mimn_engine.data.readers.text import open_text, text_blocks
from mimn_engine.errors import MimnError

_ROW = re.compile(
    r"^[ \t]*(?:([^\s:,#]+|[^\n:,#]+(?=,))[:,] ?([^\s:,#]+|[^\n:,#]+(?=,))[:,] ?([^\s:,#]+)(?![^\s,#])"
    r"|([^\s:#]+)[ \t]+qid:([^\s:#]+)|([^\s#]+))?([^#\n]*).*\n?",
    re.MULTILINE,
)
_PAIRS = re.compile(r"(?:[ \t,]++\d{1,9}:[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)*+[ \t,]*")


def read_svmlight(path: Path, reading: Reading) -> Dataset:
    heads, entries, lines_before = [], [], 0
    with open_text(path, reading) as file:
        for block in text_blocks(file, size=1 << 20):
            cells = np.array(_ROW.findall(block), object)
            used = np.flatnonzero((cells[:, :6] != "").any(axis=1))
            if len(used):
                entries.append(_entries(cells[used], used + lines_before + 1))
                heads.append(cells[used, :5])
            lines_before += block.count("\n")
    if not any(len(indices) for _, indices, _ in entries):
        raise MimnError("No row has any index:value pair. Every instance needs features.")
    # Indices count from 1, unless a 0 shows otherwise.
    lowest = int(min(indices.min(initial=1) for _, indices, _ in entries))
    highest = int(max(indices.max(initial=0) for _, indices, _ in entries))
    first = reading.settle("first_index", lowest)
    if first > lowest and reading.options.first_index is not None:
        raise MimnError(f"It uses the index 0, so {setting('first_index')} cannot be {first}.")
    width = reading.found.recipe["width"] = reading.asked.recipe.get("width", highest + 1 - first)
    if lowest < first or highest >= first + width:
        reading.note(f"The model knows only the indices {first} to {first + width - 1:,}.")
        entries = [_within(*entry, first, first + width) for entry in entries]
    instance, bag, label, other_label, other_bag = np.concatenate(heads).T
    check_size(8 * len(bag) * width, "Made dense, the features would take")
    features, stop = np.zeros((len(bag), width)), 0
    for counts, indices, values in entries:
        rows = np.arange(stop, stop := stop + len(counts))
        features[np.repeat(rows, counts), indices - first] = values
    arrays = {"features": features, "bag_ids": bag + other_bag, "labels": label + other_label}
    if instance.all():
        arrays["instance_ids"] = instance
    return dataset_from_arrays(
        {name: array.astype(str) if array.ndim == 1 else array for name, array in arrays.items()}, reading
    )


def _within(
    counts: np.ndarray, indices: np.ndarray, values: np.ndarray, start: int, stop: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    kept = (start <= indices) & (indices < stop)
    rows = np.repeat(np.arange(len(counts)), counts)
    return np.bincount(rows[kept], minlength=len(counts)), indices[kept], values[kept]


def _entries(cells: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How many pairs each row has, then all their indices and values."""
    if (bare := cells[:, 5] != "").any():
        raise MimnError(
            f"Row {numbers[bare.argmax()]} names no bag. Start each row with instance:bag:label, or with "
            "its label and qid:bag."
        )
    pairs = cells[:, 6].tolist()
    if None in (matches := list(map(_PAIRS.fullmatch, pairs))):
        raise MimnError(
            f"Row {numbers[matches.index(None)]} holds something other than index:value pairs of numbers. "
            "Correct it, and fill in any missing value."
        )
    counts = np.fromiter(map(str.count, pairs, repeat(":")), np.int64)
    if not counts.any():
        return counts, np.empty(0, np.int64), np.empty(0)
    text = "".join(pairs).replace("\t", " ").replace(",", " ").replace(" ", "\n").encode()
    with damage_reported("file"):
        frame = pd.read_csv(
            io.BytesIO(text),
            sep=":",
            header=None,
            dtype={0: np.int64, 1: np.float64},
            **safe_precision(text.decode("latin-1")),
        )
    return counts, frame[0].to_numpy(), frame[1].to_numpy()
