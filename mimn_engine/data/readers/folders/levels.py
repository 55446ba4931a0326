"""What the subfolders mean: classes, patients, train and test parts, or other versions of the same bags."""

import re
from collections.abc import Mapping
from pathlib import Path

from mimn_engine.data.classes import leaning
from mimn_engine.data.options import ALL
from mimn_engine.data.questions import NeedsChoice, listed, quoted, setting
from mimn_engine.data.readers.bag_facts.given_split import is_fold, part_in, part_of
from mimn_engine.data.readers.cells import file_name_text, words_of
from mimn_engine.data.readers.facts import Fact
from mimn_engine.data.readers.reading import Reading

_VERSION_WORDS = re.compile(r"images?|imgs?|masks?|thumbnails?|annotations?|labels?|feat(ure)?s|embeddings?")
_COUNTER = re.compile(r"\D*(\d{1,9})\D*")


def _split_of(name: str) -> str:
    """The part or fold that a folder is, such as `train` or `test_images`; else nothing."""
    part, rest = part_in(name)
    return name if is_fold(name) else part_of(name) or (part if _VERSION_WORDS.fullmatch(rest) else "")


def one_version(folder: Path, shapes: Mapping[Path, tuple[int, ...] | None], reading: Reading) -> list[Path]:
    """Where subfolders repeat the same file names, as two encoders' do, the files of the one that is meant.

    `shapes` has each file's patches and features, or None for a picture.
    """
    wanted, versions = reading.options.subfolder, _versions(folder, list(shapes))
    reading.preview.offer("subfolder", versions)
    if wanted is not None and wanted != ALL:
        parts = set(Path(str(wanted).casefold()).parts)
        if chosen := [
            file for file in shapes if parts <= set(map(str.casefold, file.relative_to(folder).parts))
        ]:
            return chosen
        problem = f"No subfolder {quoted(str(wanted))} holds bags."
    elif wanted == ALL or not versions or _are_different_bags(versions, shapes):
        return list(shapes)
    else:
        problem = (
            f"The subfolders {listed(map(quoted, versions))} hold files of the same names, so may be "
            "versions of the same bags."
        )
    raise NeedsChoice(
        problem,
        f"Name the one to read with {setting('subfolder')}, or give {setting('subfolder', ALL)}.",
        {f"Read {quoted(name)}": {"subfolder": name} for name in versions}
        | {"Each file is another bag": {"subfolder": ALL}},
    )


def _versions(folder: Path, files: list[Path]) -> dict[str, list[Path]]:
    """The files whose stem recurs, by the folders in which they differ."""
    twins: dict[tuple[str, ...], list[Path]] = {}
    for file in files:
        parts = [_split_of(name) for name in file.relative_to(folder).parts[:-1] if not is_fold(name)]
        twins.setdefault((file.stem, *filter(None, parts)), []).append(file)
    versions: dict[str, list[Path]] = {}
    for same in twins.values():
        paths = [file.relative_to(folder).parts[:-1] for file in same]
        common = set.intersection(*map(set, paths))
        for file, path in zip(same, paths, strict=True):
            if own := [name for name in path if name not in common]:
                versions.setdefault("/".join(own), []).append(file)
    repeated = [same for same in twins.values() if len(same) > 1]
    # A folder for each patient repeats a few names many times, and chance repeats a few of many.
    is_systematic = len(versions) <= max(2, len(repeated)) and 2 * sum(map(len, repeated)) > len(files)
    return versions if is_systematic and len(versions) > 1 else {}


def _are_different_bags(
    versions: dict[str, list[Path]], shapes: Mapping[Path, tuple[int, ...] | None]
) -> bool:
    """Whether they are named as classes are, or each merely numbers its own files from the start."""
    names = [name.casefold() for name in versions]
    if any(_VERSION_WORDS.fullmatch(word) for name in names for word in words_of(name)):
        return False
    if any(leaning(name, other) for name in names for other in names if name != other):
        return True
    sizes: dict[str, set] = {}
    for files in versions.values():
        counters = [_COUNTER.fullmatch(file.stem) for file in files]
        if not all(found and int(found[1]) <= 2 * len(shapes) for found in counters):
            return False
        for file in files:
            sizes.setdefault(file.stem, set()).add(shapes[file])
    if None in shapes.values():
        return True
    widths = {shape[-1] for each in sizes.values() for shape in each}
    is_measured = any(re.search(r"\d", name) for name in names)  # as magnifications and tile sizes are
    return len(widths) == 1 and not is_measured and any(len(each) > 1 for each in sizes.values())


def read_levels(folder: Path, files: list[Path], reading: Reading) -> list[list[str]]:
    """Each file's folder at each level, except levels that split the bags. All become facts too."""
    paths = [[file_name_text(name) for name in file.relative_to(folder).parts[:-1]] for file in files]
    split_of = {name: _split_of(name) for name in {name for path in paths for name in path}}
    if len(set(split_of.values()) - {""}) == 1:  # by itself, "learning" or "discovery" is sooner a class
        split_of = {
            name: part * name.casefold().startswith(("train", "test", "val"))
            for name, part in split_of.items()
        }
    parts = [next((split_of[name] for name in reversed(path) if split_of[name]), "") for path in paths]
    if any(parts):
        reading.found.facts["split folders"] = Fact.of("the folders", parts, "folder")
    paths = [[name for name in path if not split_of[name]] for path in paths]
    levels = [[path[at] if at < len(path) else "" for path in paths] for at in range(max(map(len, paths)))]
    for at in _dividing(levels):
        reading.found.facts[_level_name(at)] = Fact.of(
            f"their folders at level {at + 1}", levels[at], "folder"
        )
    return levels


def take_labels_from_folders(levels: list[list[str]], may_be_one_class: bool, reading: Reading) -> bool:
    """The first level that divides the files gives the classes; after a level of patients, the next does."""
    dividing = _dividing(levels)
    if not dividing and not (may_be_one_class and levels and leaning(max(levels[-1]).casefold(), "")):
        return False
    at = dividing[0] if dividing else len(levels) - 1
    if len(dividing) > 1 and _are_patients(levels[at], levels[dividing[1]]):
        at = dividing[1]
    reading.found.add(_level_name(at), Fact.of("the folders", levels[at], "folder"), "label")
    return True


def _dividing(levels: list[list[str]]) -> list[int]:
    return [at for at, names in enumerate(levels) if len(set(names) - {""}) > 1]


def _level_name(at: int) -> str:
    return f"folder {at + 1}"


def _are_patients(upper: list[str], lower: list[str]) -> bool:
    """Many numbered folders that each hold a few named ones."""
    numbered = [all(re.search(r"\d", name) for name in set(level) - {""}) for level in (upper, lower)]
    is_flag = set(lower) <= {"0", "1"}
    return numbered[0] and (is_flag or not numbered[1]) and len(set(upper)) > max(3, len(set(lower)))
