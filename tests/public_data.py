"""The public data sets, for the tests and benchmarks that need them."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("MIMN_DATA", Path(__file__).parents[2] / "shared" / "data"))

BENCHMARK_SETS = {
    "musk1": ("uci/clean1.data", {}),
    "musk2": ("prtools/musk2.mat", {}),
    "fox": ("andrews/fox_100x100_matlab.mat", {}),
    "tiger": ("andrews/tiger_100x100_matlab.mat", {}),
    "elephant": ("andrews/elephant_100x100_matlab.mat", {}),
    "african": ("cells/imagefeatures.mat", {"positive_class": 0}),
    "historical": ("cells/imagefeatures.mat", {"positive_class": 2}),
    "corel20": ("cells/imagefeatures.mat", {}),
    "atheism": ("tables/alt_atheism.csv", {}),
    "motorcycles": ("tables/rec_motorcycles.csv", {}),
    "mideast": ("tables/talk_politics_mideast.csv", {}),
    "wren": ("tables/birds_winter_wren.csv", {}),
    "retinopathy": ("cells/DR_data.mat", {}),
    "hockey": ("tables/rec_sport_hockey.txt", {}),
    "mutagenesis": ("arff/mutagenesis-atoms.arff", {}),
    "eastwest": ("arff/eastWest.arff", {}),
}
THE_TWELVE = (
    "musk1 musk2 fox tiger elephant african historical atheism motorcycles mideast wren retinopathy".split()
)


def public_file(relative):
    path = FOLDER / relative
    if not path.exists():
        pytest.skip(f"{relative} is not in {FOLDER}; set MIMN_DATA to the folder of public data sets")
    return path


def put_in_cache(benchmark):
    """As if it had been downloaded. Its files are found among the public sets by their checksums."""
    for file in benchmark.files:
        as_long = (
            path for path in FOLDER.rglob("*") if path.is_file() and path.stat().st_size == file.n_bytes
        )
        found = [path for path in as_long if hashlib.sha256(path.read_bytes()).hexdigest() == file.sha256]
        if not found:
            pytest.skip(
                f"{benchmark.title} is not in {FOLDER}; set MIMN_DATA to the folder of public data sets"
            )
        file.path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(found[0], file.path)


def public_set(name):
    from mimn_engine import load

    relative, options = BENCHMARK_SETS[name]
    return load(public_file(relative), **options)


def birdsong_label_sets():
    """As `fetch_benchmark` reads it. A segment whose species is unknown has no true label."""
    from mimn_engine.data.benchmarks.catalogue import BENCHMARKS
    from mimn_engine.data.benchmarks.fetching import read_benchmark

    return read_benchmark(
        BENCHMARKS["birdsong"], lambda file: public_file(f"birdsong/{Path(file.place).name}")
    )


def birdsong():
    """Each of the 13 species against the rest."""
    from mimn_engine.data.benchmarks.fetching import against_the_rest

    data = birdsong_label_sets()
    return [against_the_rest(data, name) for name in data.class_names]


def splits_of(data, n_folds, repeats):
    """scikit-learn's folds; but where bags are copies of each other, folds that keep them together."""
    from sklearn.model_selection import RepeatedStratifiedKFold

    from mimn_engine.data.splits import stratified_folds, with_copies_grouped

    if (groups := with_copies_grouped(data).groups) is not None:
        return [
            fold for seed in range(repeats) for fold in stratified_folds(data.labels, n_folds, groups, seed)
        ]
    return RepeatedStratifiedKFold(n_splits=n_folds, n_repeats=repeats, random_state=0).split(
        data.labels, data.labels
    )
