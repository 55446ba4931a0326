"""Captions are Markdown with formulas. With no HTML, images or links, they can load and run nothing."""

import html
import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from mimn_gui.kit.typesetting import FORMULA

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_RULES = "backticks blockquote emphasis entity escape fence heading list newline table".split()


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # not needed for the first paint
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    markdown = MarkdownIt("zero", {"breaks": True}).enable(_RULES)
    # As in Pandoc, "$5 or $6" is text.
    markdown.use(
        dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True
    )
    apart = '<div align="center">{}</div>'
    for kind, form in (("inline", "{}"), ("inline_double", apart), ("block", apart)):
        markdown.add_render_rule(
            f"math_{kind}",
            lambda _, tokens, at, options, env, form=form: form.format(
                env["typeset"](tokens[at].content.strip())
            ),
        )
    return markdown


def caption_html(caption: str, typeset: Callable[[str], str]) -> str:
    """`typeset` gives the HTML of a formula."""
    text = _markdown().render(caption, {"typeset": typeset}).strip()
    # A formula that stands apart needs no line breaks of its own.
    return re.sub(r"<br>\s*(?=<div)|(?<=</div>)\s*<br>", "", text)


def formulas_in(caption: str) -> list[str]:
    found: list[str] = []

    def note(tex: str) -> str:
        found.append(tex)
        return ""

    caption_html(caption, note)
    return found


def with_stops_inside(caption: str) -> str:
    """A full stop or comma after a formula becomes part of it, since Qt could start a line with it."""
    return re.sub(rf"(?s)`.*?`|{FORMULA.pattern}([.,](?!\S))?", _stop_inside, caption)


def _stop_inside(found: re.Match[str]) -> str:
    return f"${found[1]}{found[2]}$" if found[2] else found[0]


def stray_tex(caption: str) -> list[str]:
    """TeX's commands and brackets outside the formulas, where they are shown as typed."""
    prose = re.sub(r"(?s)`.*?`|\$\$.*?\$\$", "", caption)
    for tex in formulas_in(prose):
        prose = prose.replace(tex, "")
    return re.findall(r"(?<![\w:\\])\\(?:[A-Za-z]+|\(|\[)", prose)


def plain_words(caption: str) -> str:
    """One line of plain text, for a list. A formula is left out."""
    return " ".join(html.unescape(re.sub("<.*?>", "", caption_html(caption, lambda _: "…"))).split())


def as_markdown(plain: str) -> str:
    """The caption that reads as this plain text does."""
    text = re.sub(r"[\\`*_$|]|&(?=#?\w+;)", r"\\\g<0>", plain)
    text = re.sub(r"(?m)^(\d+(?=[.)](?: |$))|(?=[-+#>~:]))", r"\1\\", text)
    return re.sub(r"(?m)^[ \t]|(?<=[ \t])[ \t]", "&nbsp;", text)
