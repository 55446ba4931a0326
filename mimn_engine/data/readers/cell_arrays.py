"""Cell arrays: one matrix per bag, perhaps with its label beside it."""

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.readers.reading import Reading
from mimn_engine.errors import MimnError


def bags_from_cells(
    cells: np.ndarray, reading: Reading, labels: np.ndarray | None
) -> tuple[Bags, dict[str, np.ndarray]]:
    """The bags, and the `labels` and `truth` that the cells hold too. `labels` are those stored apart."""
    found: dict[str, np.ndarray] = {}
    if cells.ndim == 2 and cells.shape[1] == 2 and all(np.size(cell) == 1 for cell in cells[:, 1]):
        cells, found["labels"] = cells[:, 0], np.array([np.ravel(cell)[0] for cell in cells[:, 1]])
    if np.squeeze(cells).ndim > 1 or not cells.size:
        raise MimnError(
            f"The cell array is {cells.shape}; it must list the bags, each with at most its label."
        )
    matrices = list(cells.flat)
    for number, matrix in enumerate(matrices, 1):
        if not isinstance(matrix, np.ndarray) or matrix.ndim != 2 or matrix.dtype.kind not in "fiub":
            raise MimnError(f"Cell {number} is not a matrix of real numbers. Each cell must hold one bag.")
    if not (filled := [matrix for matrix in matrices if matrix.size]):
        raise MimnError("Every bag is empty. A bag needs at least one instance.")
    heights, widths = (len({matrix.shape[axis] for matrix in filled}) for axis in (0, 1))
    if heights > 1 and widths > 1:
        raise MimnError("The bags differ in both rows and columns. All bags need the same features.")
    if widths > 1:  # only the number of instances can differ
        matrices, filled = [matrix.T for matrix in matrices], [matrix.T for matrix in filled]
    elif heights == 1:
        reading.note("All bags have one shape, so their rows were taken to be the instances.")
    bags = Bags.from_sizes(np.concatenate(filled), [len(matrix) * bool(matrix.size) for matrix in matrices])
    labels = found.get("labels", labels)
    if labels is not None and _ends_in_labels(bags, labels.ravel(), is_usual="labels" in found):
        last = bags.instances[:, -1]
        if (last != last[bags.spread(bags.starts)]).any() and len(np.unique(last)) == 2:
            found["truth"] = last.copy()
        reading.note("The last column of each bag holds labels, so it is not used as a feature.")
        bags = bags.with_instances(bags.instances[:, :-1])
    return bags, found


def _ends_in_labels(bags: Bags, labels: np.ndarray, is_usual: bool) -> bool:
    if bags.n_features < 2 or len(labels) != len(bags) or labels.dtype.kind not in "fiub":
        return False
    last = bags.instances[:, -1]
    if not np.isin(last, [-1, 0, 1, *np.unique(labels)]).all():
        return False
    highest, labels = np.maximum.reduceat(last, bags.starts[bags.sizes > 0]), labels[bags.sizes > 0]
    gives_labels_away = (highest == labels).all() or ((highest > 0) == (labels > 0)).all()
    stands_out = len(np.unique(last)) > 1 and not np.isin(bags.instances[:, -2], [-1, 0, 1]).all()
    return bool((gives_labels_away or stands_out) if is_usual else (gives_labels_away and stands_out))
