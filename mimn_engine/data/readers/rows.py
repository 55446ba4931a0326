"""From a matrix of instances, and arrays that describe its rows or bags, to a data set."""

from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.classes import arrange_classes
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.names import distinct
from mimn_engine.data.questions import listed, quoted
from mimn_engine.data.readers.facts import Fact, in_order_of_appearance, texts_of
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.patch_sizes import with_patch_sizes
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError


def dataset_from_rows(
    features: np.ndarray,
    known: dict[str, np.ndarray],
    reading: Reading,
    spare: dict[str, np.ndarray] | None = None,
) -> Dataset:
    """`known` has the kinds of `arrays.NAMES`, among them `sizes` or one of `bag_ids` for each row.

    `spare` has the file's other arrays.
    """
    is_matrix = (
        "labels" in known and known["labels"].dtype.kind in "fiub" and known["labels"].squeeze().ndim == 2
    )
    label_matrix = known.pop("labels").squeeze() if is_matrix else None
    vectors = {kind: _vector(array, kind) for kind, array in known.items() if kind != "coordinates"}
    given_ids = vectors.get("bag_ids", np.empty(0))
    if (sizes := vectors.get("sizes")) is not None:
        is_sound = sizes.dtype.kind in "fiu" and ((sizes >= 0) & (sizes <= len(features))).all()
        if not is_sound or sizes.astype(np.int64).sum() != len(features):
            raise MimnError(f"The bag sizes must be 0 or more and add up to the {len(features):,} instances.")
        bag_ids = texts_of(given_ids if len(given_ids) == len(sizes) else np.arange(1, len(sizes) + 1))
        if (is_empty := sizes < 1).any():
            empty = list(compress(bag_ids, is_empty))
            reading.note(
                f"Left out, with no instance: {counted(len(empty), 'bag')} "
                f"({listed(map(quoted, empty), 20)})."
            )
            bag_ids = list(compress(bag_ids, ~is_empty))
        codes = np.repeat(np.arange(len(bag_ids)), sizes[~is_empty].astype(np.int64))
    else:
        if len(given_ids) != len(features) and len(given_ids) == features.shape[1]:
            features = features.T
        codes, bag_ids = _factorized(_sized(given_ids, len(features), "bag_ids"))
        if "" in bag_ids:
            raise MimnError(f"Row {(codes == bag_ids.index('')).argmax() + 1} has no bag id. Fill it in.")
    rows = slice(None) if (np.diff(codes) >= 0).all() else np.argsort(codes, kind="stable")
    bags = Bags.from_sizes(as_floats(features[rows]), np.bincount(codes))

    def per_row(kind: str) -> np.ndarray:
        """A vector with one value per row, in the bags' order, from one with a value per row or per bag."""
        vector, n_bags = vectors[kind], len(bags if sizes is None else sizes)
        if len(vector) == len(codes) or len(vector) != n_bags or kind in ("truth", "instance_ids"):
            return _sized(vector, len(codes), kind)[rows]
        if sizes is not None:
            return vector.repeat(sizes.astype(np.int64))
        ranks = np.unique(given_ids, return_inverse=True)[1]
        if given_ids.dtype.kind == "U" and (ranks != codes).any():
            raise MimnError(
                f"It is unclear in which order the {_words(kind)} list the bags. Give one for each row."
            )
        return vector[ranks[rows]]

    dataset = Dataset(
        bags,
        None,
        distinct(bag_ids),
        coordinates=_coordinates(known.get("coordinates"), len(codes), rows, reading),
    )
    if "patch_sizes" in vectors:
        if vectors["patch_sizes"].dtype.kind not in "fiu":
            raise MimnError("The patch sizes must be numbers: one for each bag, or one for all.")
        if len(vectors["patch_sizes"]) == 1:
            vectors["patch_sizes"] = vectors["patch_sizes"].repeat(len(codes))
        dataset = with_patch_sizes(dataset, per_row("patch_sizes")[bags.starts], dataset.bag_ids, reading)
    found, class_names = reading.found, distinct(texts_of(vectors.get("class_names", np.empty(0))))
    found.stated_positive, found.stated_kind = (
        "".join(texts_of(vectors.get(kind, np.empty(0))[:1])) for kind in ("positive_class", "target_kind")
    )
    if found.stated_kind not in ("", "classes", "numbers", "labels"):
        raise MimnError(f"target_kind must be classes, numbers or labels; got {quoted(found.stated_kind)}.")
    if "truth" in vectors:
        dataset = replace(dataset, truth=truth_of(per_row("truth"), found.stated_kind))
    if "labels" in vectors:
        dataset = _labelled(dataset, per_row("labels"), class_names, reading)
    elif label_matrix is not None:
        if not {len(codes), len(bags if sizes is None else sizes)} & {len(label_matrix)}:
            label_matrix = label_matrix.T
        if len(class_names) != label_matrix.shape[1]:
            class_names = [str(number + 1) for number in range(label_matrix.shape[1])]
        for name, vectors["labels"] in zip(class_names, label_matrix.T, strict=True):
            ticks = np.maximum.reduceat(per_row("labels"), bags.starts)
            found.add(f"label: {name}", Fact.of(f"label {quoted(name)}", ticks, "array"), "label")
    for kind, role in (("groups", "group"), ("split", "split")):
        if kind in vectors:
            found.facts[kind] = Fact.of(f"the array of {_words(kind)}", per_row(kind)[bags.starts], "array")
            found.roles |= {kind: role} if kind == "groups" and reading.options.groups is None else {}
    for name, array in (spare or {}).items():  # any of these may name the patients
        with suppress(MimnError):  # it is no list for the rows or the bags, or their order is unclear
            vectors[name] = _vector(array, name)
            if array.dtype != bool and ((values := per_row(name)) == bags.spread(values[bags.starts])).all():
                found.facts[name] = Fact.of(f"array {quoted(name)}", values[bags.starts], "array")
    if "instance_ids" in vectors:
        dataset = replace(dataset, instance_ids=per_row("instance_ids"))
    if "feature_names" in vectors:
        names = texts_of(_sized(vectors["feature_names"], bags.n_features, "feature_names"))
        dataset = replace(dataset, feature_names=tuple(distinct(names)))
    for at in set(vectors.get("kept_features", np.empty(0)).tolist()) & set(range(bags.n_features)):
        found.roles[dataset.feature_names[int(at)] if dataset.feature_names else f"column {int(at) + 1}"] = (
            "feature"
        )
    return dataset


def as_floats(matrix: np.ndarray) -> np.ndarray:
    dtype = float_type(matrix.dtype)
    check_size(matrix.size * dtype.itemsize)
    return np.require(matrix, dtype, ["C_CONTIGUOUS", "ALIGNED", "WRITEABLE"])


def float_type(dtype: np.dtype) -> np.dtype:
    return np.dtype(np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64)


def _vector(array: np.ndarray, kind: str) -> np.ndarray:
    if array.dtype == object and all(np.size(cell) == 1 for cell in array.flat):
        array = np.array([np.ravel(cell)[0] for cell in array.flat])
    elif array.dtype == object and kind in ("truth", "labels"):  # one vector for each bag
        array = np.concatenate([np.ravel(cell) for cell in array.flat])
    if array.dtype.kind not in "fiubUS" or (np.squeeze(array).ndim > 1 and kind != "truth"):
        raise MimnError(
            f"The {_words(kind)} must be one list of numbers or words, not an array of {array.shape}."
        )
    return np.char.decode(array.ravel(), errors="replace") if array.dtype.kind == "S" else array.ravel()


def _words(kind: str) -> str:
    return {"truth": "instance labels", "sizes": "bag sizes", "split": "splits"}.get(
        kind, kind.replace("_", " ")
    )


def _factorized(vector: np.ndarray) -> tuple[np.ndarray, list[str]]:
    codes, values = in_order_of_appearance(vector)
    return codes, texts_of(values)


def _coordinates(
    coordinates: np.ndarray | None, n_rows: int, rows: slice | np.ndarray, reading: Reading
) -> np.ndarray | None:
    if coordinates is None:
        return None
    coordinates = without_leading_axis(coordinates)
    if not are_coordinates(coordinates, n_rows):
        reading.note(
            f"There is no patch map, as coordinates {coordinates.shape} do not suit {n_rows:,} instances."
        )
        return None
    return as_floats(coordinates[rows, :2])


def without_leading_axis(array: np.ndarray) -> np.ndarray:
    """An array of bags × rows × features as one matrix; any other array as it is."""
    return array.reshape(-1, array.shape[2]) if array.ndim == 3 and array.size else array


def are_coordinates(array: np.ndarray, n_rows: int) -> bool:
    fits = array.ndim == 2 and len(array) == n_rows and array.shape[1] >= 2
    return fits and array.dtype.kind in "fiu" and bool(np.isfinite(array).all())


def _sized(vector: np.ndarray, length: int, kind: str) -> np.ndarray:
    if len(vector) != length:
        raise MimnError(
            f"There are {len(vector):,} {_words(kind)}, but {length:,} are needed. Save matching arrays."
        )
    return vector


def truth_of(vector: np.ndarray, stated_kind: str = "") -> np.ndarray:
    """Instance labels as `as_truth` gives them. Other numbers stay as they are, for the target to explain."""
    if vector.dtype.kind in "iub" and vector.min() == 0 and vector.max() == 1 and not stated_kind:
        return vector.astype(np.int64)  # spares a sort of all rows
    if vector.dtype.kind in "fiu":
        values = set(np.unique(vector[~np.isnan(vector)]).tolist())
        if stated_kind in ("numbers", "labels") or (len(values) > 2 and values != {-1, 0, 1}):
            return vector.astype(np.float64)
    return as_truth(*Fact.of("", vector).as_classes())


def as_truth(codes: np.ndarray, names: list[str], positive: Any = None) -> np.ndarray:
    """Instance labels as 0 and 1, and -1 for none, as files with those three values also mean it."""
    if sorted(names) == ["-1", "0", "1"]:
        return np.array([*map(int, names), -1])[codes]
    if len(names) > 2 and positive is None:
        raise MimnError(
            f"Labels that vary within a bag must have two values, not {listed(map(quoted, names))}."
        )
    truth, known = np.full(len(codes), -1), codes >= 0
    if known.any():
        truth[known] = arrange_classes(codes[known], names, positive)[0]
    return truth


def _labelled(dataset: Dataset, per_row: np.ndarray, class_names: list[str], reading: Reading) -> Dataset:
    """Make a fact of the labels. Those that vary within bags are the instances' own."""
    bags, found = dataset.bags, reading.found
    rows = Fact.of("the array of labels", per_row, "array")
    if class_names and per_row.dtype.kind in "iu" and found.stated_kind != "numbers":
        if per_row.min() < 0 or per_row.max() >= len(class_names):
            raise MimnError(f"The labels must count the {len(class_names)} class names from 0.")
        rows = replace(rows, spellings=[class_names[int(number)] for number in rows.spellings])
        found.stated_classes = tuple(class_names)
    elif found.stated_kind == "numbers":
        found.stated_classes = tuple(class_names)
    codes, names = rows.as_classes(literal=bool(found.stated_classes))
    merits = codes  # each bag takes the label of its row with the greatest merit
    if ((codes != bags.spread(np.maximum.reduceat(codes, bags.starts))) & (codes >= 0)).any():
        merits = as_truth(codes, names)
        dataset = replace(dataset, truth=merits)
        reading.note(
            "Labels vary within bags, so they were taken as true instance labels. A bag is positive if any "
            "of its instances is."
        )
    best = np.maximum.reduceat(merits * len(codes) + np.arange(len(codes)), bags.starts) % len(codes)
    found.add("labels", rows.at(best), "label")
    return dataset
