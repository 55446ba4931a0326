import csv
import json
import re
import socket

import numpy as np
import pytest

from mimn_engine import MimnError, benchmark_names, fetch_benchmark, load
from mimn_engine.cli import main
from mimn_engine.data.benchmarks.catalogue import BENCHMARKS
from mimn_engine.data.source import Source
from mimn_engine.evaluation.presets import find_preset
from mimn_engine.evaluation.script import python_script
from mimn_engine.progress import Cancelled, watching
from tests.public_data import public_file


def test_a_benchmark_is_downloaded_once_with_progress_and_named(mirror):
    benchmark, fractions = mirror.invent("musk1"), []
    with watching(lambda fraction, text: fractions.append(fraction) if "Downloading" in text else None):
        data = fetch_benchmark("Musk1")
    assert fractions == sorted(fractions) and fractions[0] < 0.1 and fractions[-1] == 1
    assert (data.name, data.class_names, data.labels.sum()) == ("Musk1", ("non-musk", "musk"), 47)
    assert "Dietterich" in data.notices[0]
    assert fetch_benchmark("musk1", "non-musk").labels.sum() == 45
    assert mirror.asked == ["musk1.data"]
    benchmark.path.write_text("damaged")
    assert fetch_benchmark("musk1").checksum() == data.checksum()


@pytest.mark.parametrize(("served", "cause"), [({"musk1.data": b"other"}, "wrong checksum"), ({}, "404")])
def test_a_failed_download_leaves_nothing(mirror, served, cause):
    mirror.files = served
    with pytest.raises(MimnError, match=cause):
        fetch_benchmark("musk1")
    assert not list(BENCHMARKS["musk1"].path.parent.iterdir())


def test_a_cancelled_download_leaves_nothing(mirror):
    def cancel(*_):
        raise Cancelled

    benchmark = mirror.invent("musk1")
    with pytest.raises(Cancelled), watching(cancel):
        fetch_benchmark("musk1")
    assert not list(benchmark.path.parent.iterdir())


def test_offline_it_says_where_to_put_the_file_and_then_opens_it(mirror, monkeypatch):
    benchmark = mirror.invent("musk1")

    def unreachable(*_, **__):
        raise socket.gaierror(-3, "Temporary failure in name resolution")

    monkeypatch.setattr(socket, "getaddrinfo", unreachable)
    with pytest.raises(MimnError, match="no connection") as raised:
        fetch_benchmark("musk1")
    assert benchmark.url in str(raised.value) and str(benchmark.path) in str(raised.value)
    benchmark.path.write_bytes(mirror.files["musk1.data"])
    assert len(fetch_benchmark("musk1").bags) == 92


def test_without_a_mirror_of_their_own_tests_open_no_connection(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address: pytest.fail(f"looked up {address}"))
    with pytest.raises(MimnError, match="Could not download"):
        fetch_benchmark("musk1")
    with pytest.raises(MimnError, match="The benchmarks are: musk1"):
        fetch_benchmark("musk3")


def test_the_commands_take_a_benchmarks_name_unless_a_file_has_it(mirror, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mirror.invent("musk1")
    assert main(["benchmarks"]) == 0 and not mirror.asked
    assert re.search(r"fox +2.3 MB +200 photographs +fox or other +Andrews", capsys.readouterr().out)
    assert main(["compare", "musk1", "-m", "mean-lda", "--folds", "2", "--out", "run.json"]) == 0
    assert json.loads((tmp_path / "run.json").read_text())["data"][0]["source"]["location"] == "musk1"
    assert main(["compare", "--rerun", "run.json", "--jobs", "1"]) == 0
    (tmp_path / "musk1").write_text("bag,label,a\nA,0,0.5\nA,0,0.1\nB,1,0.7\n")
    capsys.readouterr()
    assert main(["info", "musk1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["bags"] == 2
    assert 'fetch_benchmark("musk1")' in python_script(Source("musk1"), "mimn", {}, 0.25, 0)


def test_the_public_files_match_the_catalogue_and_fill_the_slides_preset(mirror):
    with public_file("downloads.tsv").open() as file:
        published = {row["name"].lower(): row for row in csv.DictReader(file, delimiter="\t")}
    assert benchmark_names() == list(published)
    for name, benchmark in BENCHMARKS.items():
        content = public_file(published[name]["copy here"]).read_bytes()
        assert (benchmark.url, benchmark.n_bytes) == (published[name]["url"], len(content))
        mirror.files[benchmark.path.name] = content
        data, plain = fetch_benchmark(name), load(benchmark.path)
        assert benchmark.bags.startswith(f"{len(data.bags):,} ") and data.checksum() == plain.checksum()
        assert len(data.class_names) == len(plain.class_names)
        assert (data.labels == 1).sum() == {92: 47, 102: 39, 188: 125, 100: 50}.get(len(data.bags), 100)
    columns = {column.name: column for column in find_preset("slides").comparison().columns}
    assert list(columns) == [name for name in find_preset("slides").sets if name != "AjaxOrange"]
    historical = columns["Historical"]
    assert historical.source.open().checksum() == historical.checksum
    np.testing.assert_array_equal(historical.dataset.labels, fetch_benchmark("corel").labels == 2)
