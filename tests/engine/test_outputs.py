import os
import subprocess
import sys

import pytest

from mimn_engine import MimnError, compare, load, make_gaussian_bags, make_method, save_dataset, save_model
from mimn_engine.cli import main
from mimn_engine.outputs import write_text
from mimn_engine.predictions import export_bag_predictions
from tests.data_files import write_slides

TABLE = "bag,label,a\n" + "".join(f"b{k // 2},{k // 2 % 2},{k * 37 % 11 / 7}\n" for k in range(16))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bags.csv").write_text(TABLE)


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_no_output_replaces_data_that_is_in_use(tmp_path, link):
    path = "other.csv" if link else "bags.csv"
    if link:
        link("bags.csv", path)
    result = compare("bags.csv", "mean-lda", folds=2)
    for write in (result.export, lambda path: save_dataset(make_gaussian_bags(), path)):
        with pytest.raises(MimnError, match="is an input"):
            write(path)
    assert (tmp_path / path).read_text() == TABLE


def test_data_that_is_no_longer_in_use_or_that_the_script_wrote_can_be_replaced():
    load("bags.csv")
    for n_bags in (4, 6):
        save_dataset(make_gaussian_bags(n_bags=n_bags), "bags.csv")
        data = load("bags.csv")
    assert len(data.bags) == 6
    with pytest.raises(MimnError, match="is an input"):
        write_text("bags.csv", "a table of results")


def test_a_rerun_does_not_replace_its_data(tmp_path, capsys):
    compare("bags.csv", "mean-lda", folds=2).export("run.json")
    assert main(["compare", "--rerun", "run.json", "--out", "bags.csv"]) == 1
    printed = capsys.readouterr()
    assert "is an input" in printed.err and not printed.out and (tmp_path / "bags.csv").read_text() == TABLE


@pytest.mark.parametrize("table", ["answers.csv", "slides/answers.csv"])
def test_predictions_do_not_replace_the_label_table_but_may_lie_beside_it(tmp_path, table):
    write_slides(tmp_path / "slides")
    (tmp_path / table).write_text(labels := "slide,label\ns0,0\ns1,1\ns2,0\ns3,1\n")
    data = load("slides", labels=table)
    model = make_method("mean-lda").fit(data.bags, data.labels)
    with pytest.raises(MimnError, match="is an input"):
        export_bag_predictions(table, data, model.predict_all(data.bags), data.class_names)
    for _ in range(2):
        export_bag_predictions("slides/out.csv", data, model.predict_all(data.bags), data.class_names)
        save_model(model, "slides/model.mimn")
    assert (tmp_path / table).read_text() == labels


def test_earlier_outputs_in_a_data_folder_can_be_replaced_but_not_its_slides_or_labels(tmp_path, capsys):
    (tmp_path / "study").mkdir()
    for k in range(4):
        (tmp_path / f"study/s{k}.csv").write_text(f"a,b,c\n{k}.5,1.5,2.5\n0.5,{k % 2}.5,3.5\n")
    (tmp_path / "study/answers.csv").write_text("slide,label\ns0,0\ns1,1\ns2,0\ns3,1\n")
    assert main(["train", "study", "-o", "model.mimn", "--method", "mean-lda"]) == 0
    (tmp_path / "study/out.csv").write_text("bag,predicted_label\ns0,1\n")  # from an earlier process
    assert main(["predict", "model.mimn", "study", "-o", "study/out.csv"]) == 0
    for name in ("s1.csv", "answers.csv"):
        assert main(["predict", "model.mimn", "study", "-o", f"study/{name}"]) == 1
        assert "is an input" in capsys.readouterr().err


def test_a_write_protected_file_stays(tmp_path):
    (tmp_path / "bags.csv").chmod(0o444)
    with pytest.raises(MimnError, match="write-protected"):
        save_dataset(make_gaussian_bags(), "bags.csv")
    assert (tmp_path / "bags.csv").read_text() == TABLE


def test_the_scratch_file_of_a_killed_process_is_cleared_and_no_other(tmp_path):
    code = (
        "from mimn_engine.outputs import atomic_write\n"
        "with atomic_write('x.csv') as scratch:\n scratch.touch(); print(scratch.name, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as living:
        in_use = living.stdout.readline().strip()
        with subprocess.Popen([sys.executable, "-c", code], **pipes) as killed:
            assert (tmp_path / killed.stdout.readline().strip()).exists()
            killed.kill()
        for name in (".0123456789ab.part.csv", ".notes.part.csv"):
            (tmp_path / name).touch()
            os.utime(name, (0, 0))
        write_text("y.txt", "")
        left = {path.name for path in tmp_path.glob(".*")}
        living.kill()
    assert left == {in_use, ".notes.part.csv"}
