"""`mimn benchmarks`: the window's Open Benchmark menu."""

import argparse

from mimn_engine.cli.output import print_json, print_table, progress_bar
from mimn_engine.data.benchmarks.catalogue import BENCHMARKS, PublishedFile
from mimn_engine.data.benchmarks.fetching import download, find_benchmark

EPILOG = "Every command takes these names as DATA, and downloads what it lacks: mimn run musk1"
_JSON_KEYS = ("name", "title", "bags", "class_names", "credit")


def add_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="Download these now, to use them offline.")


def run(args: argparse.Namespace) -> int:
    wanted = list(map(find_benchmark, args.names))
    for benchmark in wanted:
        with progress_bar(args, "Fetching"):
            download(benchmark)
    listed = wanted or list(BENCHMARKS.values())
    if args.json:
        described = [
            {key: getattr(each, key) for key in _JSON_KEYS}
            | _described(each.file)
            | {"label_files": list(map(_described, each.files[1:])), "downloaded": each.is_downloaded}
            for each in listed
        ]
        print_json({"benchmarks": described})
    else:
        rows = [[each.name, each.availability, each.bags, each.classes, each.credit] for each in listed]
        print_table([["Name", "Size", "Bags", "Classes", "Collected and labelled by"], *rows], str.ljust)
        print(f"\nDownloads are kept in {listed[0].file.path.parent}")
    return 0


def _described(file: PublishedFile) -> dict[str, object]:
    return {"url": file.url, "sha256": file.sha256, "n_bytes": file.n_bytes, "path": str(file.path)}
