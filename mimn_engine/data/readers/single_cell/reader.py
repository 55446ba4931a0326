"""Cells as bags: from one file, whose obs is read as any table is, or from a file for each sample."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mimn_engine.data.appearance import Category, Cells
from mimn_engine.data.bags import Bags
from mimn_engine.data.classes import natural_order
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import distinct
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.second_tables.label_table import LabelTable, cell_text
from mimn_engine.data.readers.single_cell.features import cell_features
from mimn_engine.data.readers.single_cell.h5ad_file import H5adFile
from mimn_engine.data.readers.tables.assembly import dataset_from_table
from mimn_engine.data.readers.tables.table import Piece, RawTable, Words
from mimn_engine.progress import report

_MOST_LEVELS = 500  # of a category to sum cells up by; more are ids


def read_h5ad(path: Path, reading: Reading) -> Dataset:
    file = H5adFile.read(path)
    return dataset_from_table(_table_of(file.obs, [file], reading), reading)


class CellFiles:
    """Each file is a bag. What obs says of all a file's cells counts as a row of a label table."""

    def __init__(self, paths: list[Path], reading: Reading) -> None:
        self.files, self.reading, self._read = paths, reading, []
        for done, path in enumerate(paths):
            report(done / len(paths), "Looking at the samples")
            self._read.append(H5adFile.read(path))
        names = dict.fromkeys(name for file in self._read for name in file.obs)
        self._of_samples = [
            name
            for name in names
            if all(file.obs[name].nunique() <= 1 for file in self._read if name in file.obs)
        ]

    def own_tables(self, bag_ids: list[str]) -> list[LabelTable]:
        if not self._of_samples:
            return []
        rows = [
            file.obs.reindex(columns=self._of_samples).bfill().head(1).astype(object) for file in self._read
        ]
        frame = pd.concat(rows, ignore_index=True)
        frame.insert(0, distinct([*self._of_samples, "bag"])[-1], bag_ids)
        table = LabelTable(frame, self.reading)
        table.name = "obs"
        return [table]

    def read(self, chosen: np.ndarray) -> Dataset:
        files = [self._read[index] for index in chosen]
        obs = pd.concat([file.obs.drop(columns=self._of_samples, errors="ignore") for file in files])
        reading = self.reading.for_instances()
        cells = dataset_from_table(_table_of(obs, files, reading), reading, bag_name="all")
        return replace(cells, bags=Bags.from_sizes(cells.bags.instances, [len(file.obs) for file in files]))


def _table_of(obs: pd.DataFrame, files: list[H5adFile], reading: Reading) -> RawTable:
    """The barcodes, and then the columns of obs. They describe cells and samples, and are no features."""
    columns = [obs.index.to_series(), *(obs[name] for name in obs)]
    words = {
        at: _words(column) for at, column in enumerate(columns) if at == 0 or column.dtype.kind not in "fiu"
    }
    numbers = np.empty((len(obs), len(columns) - len(words)))
    for slot, at in enumerate(sorted(set(range(len(columns))) - set(words))):
        numbers[:, slot] = columns[at].to_numpy(np.float64, na_value=np.nan)
    *names, barcode = distinct([*map(str, obs.columns), "cell_id"])
    categories = {names[at - 1]: each for at, each in words.items() if at and len(each[1]) <= _MOST_LEVELS}
    return RawTable(
        [Piece(numbers, np.arange(1, len(obs) + 1), words)],
        [barcode, *names],
        declared={0: "instance"},
        nominal=frozenset(range(len(columns))),
        own_bags=partial(_bags_of_cells, files, categories, reading),
    )


def _words(column: pd.Series) -> Words:
    codes, values = pd.factorize(column, use_na_sentinel=False)
    texts = np.array(list(map(cell_text, values.tolist())), object)
    return codes, np.where(pd.isna(values), "", texts)


def _bags_of_cells(
    files: list[H5adFile],
    words: dict[str, Words],
    reading: Reading,
    rows: np.ndarray | slice,
    sizes: np.ndarray,
) -> Dataset:
    features, names = cell_features(files, reading)
    bags, categories = Bags.from_sizes(features[rows], sizes), {}
    for name, (codes, levels) in words.items():
        order = sorted(range(len(levels)), key=lambda level: natural_order(str(levels[level])))
        codes = np.argsort(order).astype(np.int32)[codes[rows]]
        if (codes != bags.spread(codes[bags.starts])).any():  # the others tell of samples, and not of cells
            categories[name] = Category(codes, tuple(levels[order]))
    layouts = {
        name: np.concatenate([file.layouts[name] for file in files])[rows]
        for name in files[0].layouts
        if all(name in file.layouts and np.isfinite(file.layouts[name]).all() for file in files)
    }
    return Dataset(bags, None, [], feature_names=names, appearance=Cells(categories, layouts))
