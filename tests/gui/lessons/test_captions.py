from html.parser import HTMLParser
from random import Random

import pytest

from mimn_gui.kit.typesetting import svg
from mimn_gui.lessons.captions import as_markdown, caption_html, formulas_in, with_stops_inside


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.text += text


def test_markdown_and_formulas():
    caption = "**Bold** $a_i * b_i$ and $x_1$, for $5 or $6\n$$\\sum_i h_i$$\n\n- `$no$`"
    assert formulas_in(caption) == ["a_i * b_i", "x_1", r"\sum_i h_i"]
    page = Page(caption_html(caption, svg))
    assert {"strong", "svg", "li", "code"} <= page.tags and "em" not in page.tags
    assert "for $5 or $6" in page.text


def test_any_plain_caption_reads_as_it_did():
    rng = Random(0)
    pieces = [*"ab1 \n\n*_`$|\\#-+=~>:.)<&![]()", "&amp;", "1. ", "  ", "```", "$$", "---", "<b>", "|-|"]
    for _ in range(1500):
        plain = "".join(rng.choices(pieces, k=rng.randint(1, 14)))
        page = Page(caption_html(as_markdown(plain), svg))
        before, after = (
            [line.rstrip() for line in text.replace("\xa0", " ").split("\n") if line.strip()]
            for text in (plain, page.text)
        )
        assert after == before and page.tags <= {"p", "br"}, plain


@pytest.mark.parametrize(
    "caption",
    [
        "![a](picture.png) [b](page.html) <file:notes.txt> [c]\n\n[c]: other.html",
        '<img src="picture.png"><script>document.title = 1</script><link href="a.css">',
        '$<img src="picture.png">$ $x"><img src="picture.png$ $$\\bad{<script>}$$',
        '```"><img src=picture.png>\n<img src=picture.png>\n```\n&lt;img src=picture.png&gt;',
    ],
)
def test_a_caption_loads_and_runs_nothing(caption):
    page = Page(caption_html(caption, svg))
    assert page.tags <= {"p", "br", "pre", "code", "div", "svg", "path"} and not page.attributes & {
        "src",
        "href",
    }


def test_a_stop_joins_its_formula_and_nothing_else():
    untouched = "$a$ and $b$.5, `$c$. `, $$d$$. For $5 or 6 $."
    assert with_stops_inside(f"$x$, $y$. {untouched}") == f"$x,$ $y.$ {untouched}"
