import csv
import json
import os
import re
import shlex
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from mimn_engine import MimnError, benchmark_names, fetch_benchmark, load
from mimn_engine.cli import main
from mimn_engine.data.benchmarks import fetching
from mimn_engine.data.benchmarks.catalogue import BENCHMARKS, PublishedFile
from mimn_engine.data.source import Source
from mimn_engine.evaluation.presets import find_preset
from mimn_engine.evaluation.script import python_script
from mimn_engine.progress import Cancelled, watching
from tests.public_data import public_file
from tests.test_manual import blocks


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
    with pytest.raises(MimnError, match=cause) as raised:
        fetch_benchmark("musk1")
    assert f"MIMN_MIRROR names ({os.environ['MIMN_MIRROR']}/musk1.data)" in str(raised.value)
    assert mirror.asked == ["musk1.data"] + ["benchmarks/musk1.data"] * (not served)
    assert not list(BENCHMARKS["musk1"].file.path.parent.iterdir())


def test_a_busy_server_is_asked_again_after_the_wait_that_it_names(mirror):
    mirror.invent("musk1")
    mirror.refusals, start = [(503, {}), (429, {"Retry-After": "1"})], time.monotonic()
    assert len(fetch_benchmark("musk1").bags) == 92
    assert len(mirror.asked) == 3 and time.monotonic() - start >= 1


@pytest.mark.parametrize("status", [429, 503])
def test_a_server_that_stays_busy_is_given_up(mirror, monkeypatch, status):
    monkeypatch.setattr(fetching, "_LONGEST_WAIT_SECONDS", 0.01)
    mirror.refusals = [(status, {"Retry-After": "3600"})] * 9
    with pytest.raises(MimnError, match=f"answered {status}, and is busy"):
        fetch_benchmark("musk1")
    assert len(mirror.asked) == 4


def test_the_wait_for_a_busy_server_can_be_cancelled(mirror):
    def cancel(_, message):
        if "busy" in message:
            raise Cancelled

    mirror.refusals = [(429, {"Retry-After": "3600"})]
    with pytest.raises(Cancelled), watching(cancel):
        fetch_benchmark("musk1")
    assert len(mirror.asked) == 1


def test_an_error_names_no_password_and_no_mirror_that_is_not_set(mirror, monkeypatch):
    address = os.environ["MIMN_MIRROR"]
    monkeypatch.setenv("MIMN_MIRROR", address.replace("//", "//lab:secret@"))
    with pytest.raises(MimnError, match=re.escape(f"({address}/musk1.data)")):
        fetch_benchmark("musk1")
    monkeypatch.setattr(PublishedFile, "url", f"{address}/musk1")
    monkeypatch.delenv("MIMN_MIRROR")
    with pytest.raises(MimnError, match="Could not download Musk1: the server answered 404"):
        fetch_benchmark("musk1")


@pytest.mark.skipif(sys.platform != "linux", reason="the recipe has Linux's cache folder")
def test_the_manuals_recipe_for_a_mirror(mirror, tmp_path, monkeypatch, capsys):
    """Line by line, but on a free port of loopback."""
    serving, using = (block.splitlines() for block in blocks("data-formats.md", "sh") if "musk1" in block)
    downloading, *copying, server_command = serving
    for name in ("musk1", "fox"):
        mirror.invent(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "teacher"))
    monkeypatch.delenv("XDG_CACHE_HOME")
    assert main(shlex.split(downloading)[1:]) == 0
    subprocess.run(["sh", "-ec", "\n".join(copying)], check=True)
    words = shlex.split(server_command.replace("8000", "0"))[1:]
    command = [sys.executable, "-u", *words, "--bind", "127.0.0.1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = re.search(r"port (\d+)", server.stdout.readline())[1]
            setting = using[0].removeprefix("export ").replace("teacher:8000", f"127.0.0.1:{port}")
            monkeypatch.setenv(*setting.split("="))
            monkeypatch.setenv("HOME", str(tmp_path / "student"))
            assert main(shlex.split(using[1])[1:]) == 0, capsys.readouterr().err
        finally:
            server.terminate()
    assert (tmp_path / "student/.cache/mimn-explorer/benchmarks/musk1.data").is_file()
    assert len(mirror.asked) == 2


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
    with pytest.raises(MimnError, match=r"offline/musk1.* no address of the form http"):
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
    assert benchmark_names()[: len(published)] == list(published)
    for name in published:
        benchmark = BENCHMARKS[name]
        content = public_file(published[name]["copy here"]).read_bytes()
        assert (benchmark.file.url, benchmark.n_bytes) == (published[name]["url"], len(content))
        mirror.files[benchmark.file.path.name] = content
        data, plain = fetch_benchmark(name), load(benchmark.file.path)
        assert benchmark.bags.startswith(f"{len(data.bags):,} ") and data.checksum() == plain.checksum()
        assert len(data.class_names) == len(plain.class_names)
        assert (data.labels == 1).sum() == {92: 47, 102: 39, 188: 125, 100: 50}.get(len(data.bags), 100)
    columns = {column.name: column for column in find_preset("slides").comparison().columns}
    assert list(columns) == [name for name in find_preset("slides").sets if name != "AjaxOrange"]
    historical = columns["Historical"]
    assert historical.source.open().checksum() == historical.checksum
    np.testing.assert_array_equal(historical.dataset.labels, fetch_benchmark("corel").labels == 2)


def test_the_birdsong_comes_in_three_files_with_its_species_named(mirror):
    with public_file("more-downloads.tsv").open() as file:
        copies = {row["url"]: row["copy here"] for row in csv.DictReader(file, delimiter="\t")}
    benchmark = BENCHMARKS["birdsong"]
    for file in benchmark.files:
        mirror.files[file.path.name] = public_file(copies[file.url]).read_bytes()
        assert len(mirror.files[file.path.name]) == file.n_bytes
    data = fetch_benchmark("birdsong")
    published = public_file("birdsong/hja_birdsong_class_names.txt").read_text().casefold().splitlines()
    assert [name.casefold() for name in data.class_names] == [line.split(" - ")[1] for line in published]
    assert data.labels.shape == (548, 13) and np.flatnonzero(data.labels[0]).tolist() == [0, 2]
    rows = np.flatnonzero(data.truth > 0)
    assert data.bags.spread(data.labels)[rows, data.truth[rows] - 1].all() and len(rows) == 4998
    for wanted in ("Winter Wren", "2"):
        wren = fetch_benchmark("birdsong", wanted)
        assert wren.class_names[1] == "winter wren" and np.array_equal(wren.labels, data.labels[:, 1])
        assert np.array_equal(wren.truth, np.select([data.truth == 2, data.truth > 0], [1, 0], -1))
    benchmark.instance_labels.path.unlink()
    assert benchmark.availability == "3.7 MB"
