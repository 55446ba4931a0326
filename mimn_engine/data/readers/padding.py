"""Which rows only fill up short bags: as a mask or lengths state it, or else as the rows themselves show."""

from collections.abc import Mapping

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.matrices import blocks_of, selected
from mimn_engine.data.questions import quoted
from mimn_engine.data.readers.filler_rows import filler_at_ends, is_blank, rows_of_value, rows_to_the_end
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.summary import counted
from mimn_engine.errors import MimnError
from mimn_engine.progress import in_chunks

_ROWS_PER_STEP = 1024


def padding_of(
    bags: Bags, arrays: Mapping[str, np.ndarray], names: Mapping[str, str], reading: Reading, is_cube: bool
) -> tuple[np.ndarray, str]:
    """Per row whether it is padding, and the name of the array that told, if any. A notice says so too.

    `arrays` may state it, with a value for each row or each bag. `names` has those among them that are named
    as the "sizes" and the "mask"; any other counts only if the rows bear it out. `is_cube` is whether the
    bags were one bags × instances × features array, a shape that is reason to expect padding.
    """
    named = {names[kind]: kind for kind in ("sizes", "mask") if names.get(kind) in arrays}
    for name in (*named, *(name for name in arrays if name not in named)):
        padding = _stated_by(arrays[name], named.get(name, ""), name, bags, is_cube)
        if padding is not None:
            if padding.any():
                count = counted(int(padding.sum()), "row")
                reading.note(f"Left out as padding, going by {quoted(name)}: {count}.")
            return padding, name
        if name in named or "mask" in name.casefold():
            reading.note(f"{quoted(name)} does not seem to tell padding, so it is not used.")
    return _guessed(bags, reading, is_cube), ""


def without_rows(array: np.ndarray, padding: np.ndarray) -> np.ndarray:
    """An array with an entry for each padded row, without those of the padding. Any other is left alone."""
    if not padding.any():
        return array
    if array.dtype == object and sum(map(np.size, array.flat)) == len(padding):  # a vector for each bag
        array = np.concatenate([np.ravel(cell) for cell in array.flat])
    if array.ndim > 1 and len(array) * array.shape[1] == len(padding):
        array = array.reshape(len(padding), *array.shape[2:])
    return array[~padding] if array.shape[:1] == padding.shape else array


def note_padding_in_table(bags: Bags, reading: Reading) -> None:
    """Each row of a table names its bag, and so is an instance even if it looks like padding."""
    if found := filler_at_ends(bags, fewest=2):
        reading.note(f"{_kept_in_doubt(*found)} If they are, delete them from the table.")


def _stated_by(array: np.ndarray, kind: str, name: str, bags: Bags, is_cube: bool) -> np.ndarray | None:
    """The padding by this array, read as lengths or as a mask; None if it is neither."""
    if array.dtype.kind not in "fiub":
        return None
    padding = None
    if kind != "mask" and array.size == len(bags) and not (array % 1 != 0).any():
        padding = _by_lengths(array.ravel(), bags, is_named=kind == "sizes")
    elif kind != "sizes" and (marks := _per_row(array, bags)) is not None:
        padding = _by_mask(marks, bags, "mask" in name.casefold(), is_trusted=bool(kind) and is_cube)
    if padding is None or _leaves_every_bag(padding, bags):
        return padding
    if kind and is_cube and not padding.all() and (kind == "sizes" or _are_alike(padding, bags)):
        return padding  # some bags are plainly empty
    if kind:
        raise MimnError(f"{quoted(name)} gives a bag no rows. Every bag needs one; remove the empty bags.")
    return None


def _per_row(mask: np.ndarray, bags: Bags) -> np.ndarray | None:
    """Whether each row is marked, from a mask of the rows or of all their cells."""
    if mask.size == bags.instances.size and mask.shape[-1:] == (bags.n_features,):
        mask = np.asarray(mask.reshape(bags.instances.shape).any(axis=1))
    if mask.size != bags.n_instances or (mask.squeeze().ndim > 1 and len(mask) != len(bags)):
        return None
    return mask.ravel() != 0


def _by_lengths(lengths: np.ndarray, bags: Bags, is_named: bool) -> np.ndarray | None:
    places = np.arange(bags.n_instances) - bags.spread(bags.starts)
    last, first = places >= bags.spread(lengths), places < bags.spread(bags.sizes - lengths)
    padding = next((side for side in (last, first) if _are_alike(side, bags)), None)
    if is_named:
        return last if padding is None else padding
    if padding is None or lengths.min() < 1:
        return None
    # Any setting, such as a magnification, may be a number that falls somewhere in the padding.
    rest = Bags.from_sizes(
        selected(bags.instances, np.flatnonzero(~padding)), np.minimum(lengths, bags.sizes)
    )
    return None if np.ptp(lengths) == 0 and filler_at_ends(rest, fewest=2) else padding


def _by_mask(marks: np.ndarray, bags: Bags, is_named: bool, is_trusted: bool) -> np.ndarray | None:
    """Libraries differ in whether they mark the instances or the padding, and a mask may be of a tumour."""
    if marks.all() or not marks.any():
        return np.zeros_like(marks) if is_trusted or (is_named and marks.all()) else None
    sides = [~marks, marks]
    ending = [side for side in sides if rows_to_the_end(side, bags).sum() == side.sum()]
    if alike := [side for side in (sides if is_named else ending) if _are_alike(side, bags)]:
        return alike[0]
    if not is_named or np.ptp(bags.sizes) > 0:
        return None
    likely = [*ending, ~marks] if is_trusted else ending
    if usable := [side for side in likely if _leaves_every_bag(side, bags)]:
        return usable[0]
    return ending[0] if ending and is_trusted else None


def _leaves_every_bag(padding: np.ndarray, bags: Bags) -> bool:
    return not np.logical_and.reduceat(padding, bags.starts).any()


def _are_alike(rows: np.ndarray, bags: Bags) -> bool:
    """Whether the rows of this mask are copies of one, or a lone row that holds a single filler."""
    if not rows.any():
        return False
    chosen = np.flatnonzero(rows)
    first = bags.instances[chosen[0]]
    if len(chosen) == 1:
        return bool(rows_of_value(first[None], first[0])[0]) and (len(first) > 1 or is_blank(first[0]))
    blocks = (bags.instances[chosen[chunk]] for chunk in in_chunks(len(chosen), _ROWS_PER_STEP))
    return all(np.array_equal(each, np.broadcast_to(first, each.shape), equal_nan=True) for each in blocks)


def _guessed(bags: Bags, reading: Reading, is_cube: bool) -> np.ndarray:
    nothing, sentences = np.zeros(bags.n_instances, bool), []
    value, padding = filler_at_ends(bags, fewest=1 if is_cube else 2) or (0.0, nothing)
    if not is_blank(value) and (bags.n_features == 1 or _rows_with(value, bags)[~padding].any()):
        sentences.append(_kept_in_doubt(value, padding))  # sorted bags end in their greatest value too
        value, padding = 0.0, nothing
    if padding.any():
        sentences.append(f"Left out as padding, since they fill up the bags: {_rows(value, padding)}.")
    # Bags of different sizes give no reason to look for padding, unless they end in it.
    lasts = bags.instances[bags.offsets[1:] - 1]
    is_in_doubt = padding.any() or np.ptp(bags.sizes) == 0 or rows_of_value(lasts, value).any()
    if is_in_doubt and (kept := rows_of_value(bags.instances, value) & ~padding).any():
        sentences.append(f"Kept as instances, since they do not lie as padding does: {_rows(value, kept)}.")
    if sentences:
        advice = "To say otherwise, save each bag's number of instances as `lengths` in an .npz or HDF5 file."
        reading.note(" ".join([*sentences, advice]))
    return padding


def _rows_with(value: float, bags: Bags) -> np.ndarray:
    return np.concatenate([(block == value).any(axis=1) for block in blocks_of(bags.instances)])


def _kept_in_doubt(value: float, rows: np.ndarray) -> str:
    return f"Kept as instances, though they look like padding: {_rows(value, rows)}."


def _rows(value: float, rows: np.ndarray) -> str:
    content = "zeros" if value == 0 else "NaN" if np.isnan(value) else f"{value:g}"
    return f"{counted(int(rows.sum()), 'row')} of {content}"
