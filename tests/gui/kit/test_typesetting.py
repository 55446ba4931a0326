import itertools
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtGui import QImage, QPainter, QTextDocument
from PySide6.QtSvg import QSvgRenderer

from mimn_engine.methods import METHODS
from mimn_gui.kit.typesetting import FORMULA, MathLabel, picture, qt_html, svg


def ink(image):
    """Its opacity, cut to where it has any."""
    alpha = np.array(image.constBits()).reshape(image.height(), -1, 4)[..., 3] / 255
    rows, columns = np.nonzero(alpha > 0.3)
    return alpha[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def test_the_picture_is_as_fine_as_the_screen_and_agrees_with_the_svg():
    tex = r"\frac{m_0}{m} \sum_i h_i s_i < \sqrt{2}"
    coarse, fine = (picture(tex, 40, "#ff0000", ratio) for ratio in (1, 2))
    assert fine.size() == 2 * coarse.size() and fine.deviceIndependentSize() == coarse.size()
    element = ElementTree.fromstring(svg(tex))
    assert element.get("aria-label") == tex
    width, height = (round(80 * float(element.get(side)[:-2])) for side in ("width", "height"))
    drawn = QImage(width, height, QImage.Format.Format_ARGB32)
    drawn.fill(0)
    with QPainter(drawn) as painter:
        QSvgRenderer(svg(tex).encode()).render(painter)
    np.testing.assert_allclose(ink(drawn).shape, ink(fine).shape, atol=2)
    assert ink(drawn).sum() == pytest.approx(ink(fine).sum(), rel=0.03)


def test_a_formula_stands_on_the_baseline_and_does_not_part_the_lines():
    def drawn(words):
        document, image = QTextDocument(), QImage(300, 150, QImage.Format.Format_ARGB32)
        document.setHtml(f'<p style="font-size: 40px">{words}<br>&nbsp;</p>')
        image.fill(0)
        with QPainter(image) as painter:
            document.drawContents(painter)
        return np.array(image.constBits()).reshape(150, 300, 4)[..., 3] > 80, document.size().height()

    marks, height = drawn(f"T&nbsp;&nbsp;{qt_html('T_i', 40, 'black', 1)}")
    columns = np.flatnonzero(marks.any(axis=0))
    formula = columns[np.diff(columns).argmax() + 1]
    feet = [
        np.flatnonzero(part.any(axis=1))[-1]
        for part in (marks[:, :formula], marks[:, formula : formula + 12])
    ]
    assert abs(feet[0] - feet[1]) <= 3 and height - drawn("T")[1] <= 6


@pytest.mark.parametrize("tex", [r"\frac{a<b", r"\nonsense <b>", "{" * 200 + "<" + "}" * 200, "<" * 5000])
def test_what_does_not_parse_stays_text(tex):
    assert svg(tex) == qt_html(tex, 12, "black", 1) == tex.replace("<", "&lt;").replace(">", "&gt;")


def test_prices_are_no_formulas():
    assert FORMULA.findall(r"$5 or $6, \$x\$, and $t ≥ 1$.") == ["t ≥ 1"]


def test_a_label_typesets_on_a_job_and_then_at_once(qtbot):
    first, second = MathLabel(), MathLabel()
    first.show_rows([("<i>", "if $q_7 < 1$")])
    assert first.typesetter.busy and not first.text()
    qtbot.waitUntil(lambda: "<img" in first.text(), timeout=60_000)
    second.show_rows([("<i>", "if $q_7 < 1$")])
    assert second.text() == first.text() and "<i>" not in first.text()


def test_every_formula_of_every_method_parses():
    formulas = set()
    for method in METHODS.values():
        choices = [(name, getattr(each, "titles", ())) for name, each in method.parameters.items()]
        changes = [{name: value} for name, values in choices for value in values]
        for change in itertools.chain([{}], changes):
            for _, line in method.formula(method.defaults | change):
                formulas.update(FORMULA.findall(line))
                assert "$" not in FORMULA.sub("", line)
    assert len(formulas) > 20 and [tex for tex in formulas if not svg(tex).startswith("<svg")] == []
