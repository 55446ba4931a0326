"""Which matrix describes the cells: X, or an embedding that is stored in obsm."""

import numpy as np

from mimn_engine.data.names import distinct
from mimn_engine.data.questions import NeedsChoice, listed, quoted, setting
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.single_cell.h5ad_file import MAIN, MOST_AXES, H5adFile
from mimn_engine.errors import MimnError

_MOST_MARKERS = 200  # a wider X holds genes, which an embedding sums up; a narrower one is a chosen panel
_COPIES = 4  # of the dense matrix, at the peak of reading it and training on it
_CENTRED = 1e-3  # a mean this small, in standard deviations, is no accident


def cell_features(files: list[H5adFile], reading: Reading) -> tuple[np.ndarray, tuple[str, ...]]:
    """All the files' cells × features, and the features' names."""
    widths = {
        entry: width
        for entry, width in files[0].widths.items()
        if all(file.widths.get(entry) == width or (entry == MAIN and MAIN in file.widths) for file in files)
    }
    entry = _chosen_entry(widths, reading)
    parts = [] if entry == MAIN else _matrices(files, entry, widths)
    if parts and reading.options.matrix is None and len(files) > 1 and all(map(_is_centred, parts)):
        if MAIN not in widths or reading.asked.precedent:
            raise _not_comparable(entry, "for each file by itself")
        reading.note(
            f"{entry} is not used: it was computed for each file by itself, so it differs between them."
        )
        entry = MAIN
    elif reading.options.matrix is None and len(widths) > 1:
        others = listed(name for name in widths if name != entry)
        reading.note(f"The features come from {entry}. For {others}, give {setting('matrix')}.")
    reading.found.recipe["matrix"] = reading.preview.taken["matrix"] = entry
    if entry == MAIN:
        return _shared_genes(files, widths, reading)
    features = np.concatenate(parts) if len(parts) > 1 else parts[0]
    _check_same_space(features, entry, reading)
    return features, tuple(f"{entry.removeprefix('X_')} {number + 1}" for number in range(widths[entry]))


def _chosen_entry(widths: dict[str, int], reading: Reading) -> str:
    """As asked, else as in the precedent, else an embedding in place of genes, PCA before the others."""
    reading.preview.offers["matrix"] = {entry: f"{entry} ({width:,})" for entry, width in widths.items()}
    if not widths:
        raise MimnError("It has neither a matrix X nor one in obsm, so nothing describes the cells.")
    if (wanted := reading.options.matrix or reading.asked.recipe.get("matrix")) is not None:
        alike = [entry for entry in widths if entry.casefold() == str(wanted).casefold()]
        if not alike:
            raise _which_matrix(f"There is no matrix {quoted(str(wanted))}.", widths)
        return wanted if wanted in alike else alike[0]
    # By convention, only the names of embeddings start so; the others may hold another method's results.
    embeddings = [entry for entry in widths if entry.startswith("X_") and widths[entry] > MOST_AXES]
    if embeddings and widths.get(MAIN, np.inf) > _MOST_MARKERS:
        return "X_pca" if "X_pca" in embeddings else embeddings[0]
    if MAIN not in widths:
        raise _which_matrix("There is no matrix X.", widths)
    return MAIN


def _matrices(files: list[H5adFile], entry: str, widths: dict[str, int]) -> list[np.ndarray]:
    n_cells = sum(len(file.obs) for file in files)
    try:
        check_size(_COPIES * 4 * sum(len(file.obs) * file.widths[entry] for file in files))
    except MimnError:
        problem = f"{entry} is too large to hold dense, with {n_cells:,} cells × {widths[entry]:,} features."
        raise _which_matrix(problem, {name: widths[name] for name in widths if name != entry}) from None
    return [file.matrix(entry) for file in files]


def _which_matrix(problem: str, widths: dict[str, int]) -> MimnError:
    if not widths:
        return MimnError(
            f"{problem} It has no entry in obsm: store an embedding there, as scanpy.pp.pca does."
        )
    entries = listed((f"{entry} ({width:,} features)" for entry, width in widths.items()), 20)
    return NeedsChoice(
        f"{problem} It has {entries}.",
        f"Name one with {setting('matrix')}, or store an embedding in obsm, as scanpy.pp.pca does.",
        {f"Use {entry}": {"matrix": entry} for entry in widths},
    )


def _shared_genes(
    files: list[H5adFile], widths: dict[str, int], reading: Reading
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The columns of X that every file has, in the first one's order."""
    places = [{gene: at for at, gene in enumerate(distinct(file.genes))} for file in files]
    genes = tuple(gene for gene in places[0] if all(gene in each for each in places))
    if not genes:
        raise MimnError("The files have no gene in common. Give all the same names in var.")
    if lost := [
        gene
        for gene in dict.fromkeys(gene for each in places for gene in each)
        if any(gene not in each for each in places)
    ]:
        reading.note(f"Left out, as some files lack them: {len(lost):,} of the genes ({listed(lost, 5)}).")
    parts = _matrices(files, MAIN, widths)
    if len(files) == 1:
        return parts[0], genes
    columns = ([each[gene] for gene in genes] for each in places)
    return np.concatenate([part[:, chosen] for part, chosen in zip(parts, columns, strict=True)]), genes


def _is_centred(embedding: np.ndarray) -> bool:
    """Whether it averages 0 over just these cells, as a PCA of them does."""
    means, spreads = embedding.mean(axis=0, dtype=np.float64), embedding.std(axis=0)
    return bool((np.abs(means) <= _CENTRED * spreads).all())


def _check_same_space(embedding: np.ndarray, entry: str, reading: Reading) -> None:
    """A PCA of other cells has the same names for other directions, on which a model would only guess."""
    own = f"{embedding.std(axis=0).sum():.5g}" if _is_centred(embedding) else ""
    reading.found.recipe["centred_spread"] = own
    if own and own != reading.asked.recipe.get("centred_spread", own) and reading.options.matrix is None:
        raise _not_comparable(entry, "for these cells alone, and not with those that the model learned from")


def _not_comparable(entry: str, how: str) -> NeedsChoice:
    return NeedsChoice(
        f"{entry} was computed {how}, so its columns mean something else. Embed all the cells together.",
        f"To use it all the same, give {setting('matrix', entry)}.",
        {f"Use {entry} all the same": {"matrix": entry}},
    )
