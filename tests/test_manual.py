"""The manual's links, and its examples on Python and the command line, run in order in an empty folder."""

import doctest
import pkgutil
import re
import shlex
from pathlib import Path

import pytest

from mimn_engine.cli import main

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.M | re.S)
    assert found
    return found


@pytest.mark.parametrize(("page", "fewest"), [("python.md", 20), ("targets.md", 10)])
def test_python(page, fewest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted > fewest
    assert not failed


@pytest.mark.parametrize("page", ["command-line.md", "targets.md"])
def test_command_line(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("bags.csv").write_text(*blocks("command-line.md", "csv"))
    for example in "".join(blocks(page, "console")).split("$ mimn ")[1:]:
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


def anchors(page):
    """As GitHub makes them."""
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
    titles = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    reached = set()
    for page in (*DOCS.parent.glob("*.md"), *DOCS.glob("*.md")):
        text = page.read_text("utf-8")
        for name, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', text):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            assert not anchor or anchor in anchors(target), (page.name, name, anchor)
            reached.add(target)
    assert reached >= {*DOCS.glob("*.md"), *DOCS.glob("images/*.png"), *DOCS.glob("images/*.gif")}
