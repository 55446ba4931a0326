import csv
import json
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from mimn_engine import MimnError, compare, make_gaussian_bags, save_dataset
from mimn_engine.evaluation.entries import Entry
from mimn_engine.evaluation.exports import export_summary
from mimn_engine.evaluation.latex import escape_latex
from mimn_engine.evaluation.rerun import read_setup

NASTY = r"=1+1|<b>50%_a&b\input{x}$#" + "\nnext"


@pytest.fixture(scope="module")
def comparison():
    data = make_gaussian_bags(n_bags=160)
    methods = [Entry("mean-lda", name="[first]"), "nearest-bags", "mimn:optimizer=svm,potential=gmimn"]
    return compare([replace(data, name=NASTY), replace(data, name="plain")], methods, folds=4, random_state=7)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_csv_holds_every_fold_and_no_formula(comparison, tmp_path):
    comparison.export(tmp_path / "folds.csv")
    rows, cell = rows_of(tmp_path / "folds.csv"), comparison[0, 0]
    assert len(rows) == 24 and not rows[0]["data"].startswith("=")
    assert [float(row["auc"]) for row in rows[:4]] == pytest.approx(cell.values("auc"))
    assert list(map(int, rows[1]["test_bags_from_0"].split())) == cell.column.splits[1][1].tolist()
    assert (rows[0]["seed"], rows[0]["data_sha256"]) == ("7", cell.column.dataset.checksum())
    assert "numpy" in rows[0]["versions"] and "cannot train" in rows[8]["error"]
    export_summary(comparison.table(), tmp_path / "cells.csv")
    _, second, third, *_ = rows_of(tmp_path / "cells.csv")
    assert float(second["accuracy_p"]) == pytest.approx(comparison[1, 0].test_against(cell).p_value)
    assert third["accuracy"] == ""


def test_markdown_keeps_names_as_text(comparison, tmp_path):
    comparison.export(tmp_path / "table.md")
    text = (tmp_path / "table.md").read_text(encoding="utf-8")
    table = [line for line in text.splitlines() if line.startswith("|")]
    assert len(table) == 5 and {len(re.findall(r"(?<!\\)\|", line)) for line in table} == {6}
    assert r"\<b\>" in table[0] and f"**{comparison[1, 0].estimate().percent()}** ▲" in table[3]
    assert "standard deviation over folds" in text and comparison.columns[0].checksum in text


def test_latex_keeps_names_as_text(comparison, tmp_path):
    comparison.export(tmp_path / "table.tex")
    lines = (tmp_path / "table.tex").read_text(encoding="utf-8").splitlines()
    body = "\n".join(line for line in lines if not line.startswith("%"))
    assert body.isascii() and body.endswith(r"\end{table}")
    assert escape_latex(NASTY).endswith(r"50\%\_a\&b\textbackslash{}input\{x\}\$\# next")
    assert r"\input" not in body and "{[}first{]}" in body
    assert any("seed 7" in line for line in lines) and sum("test bags" in line for line in lines) == 8


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex with booktabs")
def test_latex_compiles_and_fits_the_page_whatever_the_names(tmp_path):
    signs = "".join(map(chr, [*range(0x21, 0x180), *range(0x384, 0x3CF)]))
    names = [NASTY, "a − b ≈ ά", "Dvořák's WWWWWWWWWWWWWWWWWWWWWW", "肿瘤 опухоль 🙂", "x_" * 30, "plain"]
    rows = {signs[at : at + 12]: "mean-lda" for at in range(0, len(signs), 12)}
    data = make_gaussian_bags(n_bags=8)
    compare(dict.fromkeys(names, data), rows, folds=2).export(tmp_path / "table.tex")
    assert_fits_the_page(tmp_path)


def assert_fits_the_page(folder):
    for size in ("10pt", "12pt"):
        (folder / "paper.tex").write_text(
            rf"\documentclass[{size}]{{article}}"
            r"\usepackage{booktabs}\begin{document}\input{table}\end{document}"
        )
        done = subprocess.run(
            ["pdflatex", "-interaction=nonstopmode", "paper"], cwd=folder, capture_output=True
        )
        log = done.stdout.decode(errors="replace")
        assert done.returncode == 0, log
        assert "Overfull" not in log and "Float too large" not in log


@pytest.mark.parametrize(
    ("n_sets", "n_methods", "corner"), [(2, 4, "Method"), (6, 4, "Data set"), (2, 12, "Method")]
)
def test_latex_turns_on_its_side_to_stay_whole_and_cuts_no_word(n_sets, n_methods, corner, tmp_path):
    names = ["talk.politics.mideast", "rec.motorcycles", "Corel Historical", "Musk1", "Elephant", "Fox"]
    sets = {name: make_gaussian_bags(n_bags=12, spread=1, random_state=k) for k, name in enumerate(names)}
    rows = {f"Dissimilarity {k}": f"nearest-bags:n_neighbors={1 + k % 5}" for k in range(n_methods)}
    result = compare(dict(list(sets.items())[:n_sets]), rows, folds=2)
    result.export(tmp_path / "table.tex")
    body = (tmp_path / "table.tex").read_text(encoding="utf-8").partition(r"\toprule")[2].partition("%")[0]
    assert body.split("&")[0].strip() == corner and r"\toprule" not in body
    assert body.count("Dissimilarity") == n_methods and all(name in body for name in names[:2])
    first, cells = ("mideast", result.cells[:n_methods]) if corner == "Data set" else ("ty 0", result.rows[0])
    entries = next(line for line in body.splitlines() if first in line).split("&")[1:]
    for cell, entry in zip(cells, entries, strict=False):
        assert f"{100 * cell.estimate().mean:.1f}" in entry
    if shutil.which("pdflatex"):
        assert_fits_the_page(tmp_path)


def test_the_best_time_is_the_least_and_a_failed_row_has_no_mean(comparison):
    rows = comparison.table("fit_time").rows
    assert min(rows[:2], key=lambda row: row[0].estimate.mean)[0].best
    assert [field.text for field in rows[2]] == ["failed", "failed", "", ""]


def test_json_repeats_the_run_unless_the_data_has_changed(tmp_path):
    path, record = tmp_path / "bags.csv", tmp_path / "run.json"
    save_dataset(make_gaussian_bags(n_bags=30, spread=1), path)
    first = compare(path, "nearest-bags:n_neighbors=1/3", kind="holdout", repeats=2, random_state=3)
    first.export(record)
    again, notices = read_setup(record)
    assert not notices and again[0, 0].key == first[0, 0].key
    assert again.run()[0, 0].values("auc") == first[0, 0].values("auc")
    content = json.loads(record.read_text())
    record.write_text(json.dumps(content | {"versions": {"numpy": "1"}}))
    assert "another version of numpy" in read_setup(record)[1][0]
    save_dataset(make_gaussian_bags(n_bags=30), path)
    with pytest.raises(MimnError, match="checksum differs"):
        read_setup(record)
    for damaged in ("[]", "{", json.dumps(content | {"methods": [1]})):
        record.write_text(damaged)
        with pytest.raises(MimnError, match="damaged"):
            read_setup(record)


def test_an_unknown_format_is_refused(comparison, tmp_path):
    with pytest.raises(MimnError, match="End it in"):
        comparison.export(tmp_path / "table.docx")
