import csv
import json
from dataclasses import replace

import pytest

from mimn_engine.cli import main
from mimn_engine.hand_ins import Answer, HandIn, Submission, seed_of

FIRST = Answer(1, "AUC at least 0.9", True, 0.97, "Kernel: RBF", HandIn(0.96, 0.912, 0.5, "=It bends"))
ADA = Submission("Lab", "Ada", (FIRST, Answer(3, "Accuracy at least 0.9")))


def write(path, submission):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"<head>{submission.as_html()}</head>", encoding="utf-8")


def test_a_seed_follows_the_name_and_not_its_spelling():
    assert seed_of("Zoë  Müller ") == seed_of("ZOE\N{COMBINING DIAERESIS} müller")
    assert len({seed_of(f"Student {number}") for number in range(500)}) == 500


def test_a_folder_becomes_a_table_and_what_is_odd_is_named(tmp_path, capsys):
    twice = replace(FIRST, hand_in=replace(FIRST.hand_in, count=2, baseline=None))
    write(tmp_path / "z" / "page.HTML", ADA)
    write(tmp_path / "again.html", replace(ADA, student="ada"))
    write(tmp_path / "a.html", replace(ADA, student="Bob\x1b[2J", answers=(twice, ADA.answers[1])))
    write(tmp_path / "other.html", replace(ADA, answers=(FIRST,)))
    (tmp_path / "index.html").write_bytes(b"\xff<p>Submissions")
    assert main(["grade", str(tmp_path), "-o", str(tmp_path / "class.csv")]) == 0
    out, notes = capsys.readouterr()
    assert [line.split() for line in out.splitlines()[3:5]] == [
        [name, "1", "✓", "0.912", "–"] for name in ("ada", "Ada")
    ]
    assert "\x1b" not in out and notes.count("Note:") == 4
    for part in ("index.html is left out", "other.html is left out", "opened 2 times", "the same name"):
        assert part in notes
    with (tmp_path / "class.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["file"] for row in rows] == ["again.html", "z/page.HTML", "a.html"]
    assert [rows[2][f"scene_1_{name}"] for name in ("reason", "baseline", "count")] == ["'=It bends", "", "2"]
    assert main(["grade", str(tmp_path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["hand_outs"][0]["answers"][0]["hand_in"]["sealed"] == 0.912


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.912", "&quot;high&quot;", "damaged"),
        ("0.912", "0.9.1", "damaged"),
        ("answers", "replies", "damaged"),
        ("format&quot;: 1", "format&quot;: 2", "newer"),
        ("mimn-results", "author", "no hand-out"),
    ],
)
def test_a_page_that_cannot_be_trusted_is_not_read(tmp_path, capsys, old, new, cause):
    (tmp_path / "ada.html").write_text(ADA.as_html().replace(old, new), encoding="utf-8")
    assert main(["grade", str(tmp_path)]) == 1
    assert cause in capsys.readouterr().err.partition("ada.html")[2]


def test_the_table_replaces_no_hand_out_and_needs_a_folder(tmp_path, capsys):
    write(page := tmp_path / "ada.html", ADA)
    assert main(["grade", str(tmp_path), "-o", str(page)]) == main(["grade", str(page)]) == 1
    assert "is not a folder" in capsys.readouterr().err and ADA.as_html() in page.read_text(encoding="utf-8")
