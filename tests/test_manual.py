"""The examples in the manual's pages on Python and the command line, run in order in an empty folder."""

import doctest
import pkgutil
import re
import shlex
from pathlib import Path

from mimn_engine.cli import main

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)
    assert found
    return found


def test_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(
        "\n".join(blocks("python.md", "pycon")), {}, "python.md", None, 0
    )
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted > 20
    assert not failed


def test_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("bags.csv").write_text(*blocks("command-line.md", "csv"))
    for example in "".join(blocks("command-line.md", "console")).split("$ mimn ")[1:]:
        line, _, shown = example.partition("\n")
        assert main(shlex.split(line, comments=True)) == 0, line
        printed = capsys.readouterr().out
        # Figures differ a little between processors, so only the rows' names are compared.
        assert not shown or row_names(shown) == row_names(printed), printed


def row_names(text):
    return re.findall(r"^(\S.*?)  ", text, re.M)


def test_every_import_path_in_the_manual_exists():
    text = "\n".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    paths = set(re.findall(r"`(mimn_(?:engine|gui)[\w.]*)", text))
    for module, names in re.findall(r"from (mimn_[\w.]+) import ([\w, ]+)", text):
        paths |= {f"{module}.{name.strip()}" for name in names.split(",")}
    table = text.partition("under `mimn_engine.dissimilarity`")[2].partition("\n## ")[0]
    paths |= {f"mimn_engine.dissimilarity.{name}" for name in re.findall(r"(\w+\.\w+)\(", table)}
    assert "mimn_engine.dissimilarity.reuse.reusing_matrices" in paths
    for path in paths:
        pkgutil.resolve_name(path)
