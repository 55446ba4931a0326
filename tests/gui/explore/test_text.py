"""Text in the real window: the reading view, the top sentences, and words wherever an instance is named."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from mimn_gui.explore.state.look import DETAILS
from mimn_gui.explore.views.paint import paint_for
from mimn_gui.export import capture
from mimn_gui.kit import theme
from tests.data_files import AWKWARD_SENTENCES, PRAISE, reviews
from tests.gui.driving import cells
from tests.gui.marking import marks_of


@pytest.fixture
def reader(app, tmp_path):
    frame = reviews(60)
    frame.loc[1 : len(AWKWARD_SENTENCES), "sentence"] = AWKWARD_SENTENCES
    frame.to_csv(tmp_path / "reviews.csv", index=False)
    app.open(tmp_path / "reviews.csv")
    return app


def on_page(app):
    return [row for placed in app.stage.canvas().page for row in placed.rows]


def box_of(app, row):
    return next(each.boxes_of(row)[0] for each in app.stage.canvas().page if row in each.rows)


def centre_of(app, row):
    return np.array(box_of(app, row).center().toTuple())


def colour_behind(app, row):
    """On the screen, just inside the top of the sentence's box, where no letter reaches."""
    canvas, box = app.stage.canvas(), box_of(app, row)
    place = canvas.mapFromScene(canvas.view_box.mapViewToScene(box.adjusted(0, 2, 0, 0).topLeft()))
    return canvas.viewport().grab().toImage().pixelColor(place.x() + 5, place.y()).name()


def test_text_opens_to_be_read_and_each_tint_is_its_sentences_label(reader):
    assert reader.shown.view == "reading" and on_page(reader)[0] == 0
    reader.train()
    labels = reader.shown.frame.prediction.instance_labels
    seen = [row for row in on_page(reader) if box_of(reader, row).bottom() < reader.stage.canvas().height()]
    tints = [{colour_behind(reader, row) for row in seen if labels[row] == label} for label in (0, 1)]
    assert list(map(len, tints)) == [1, 1] and tints[0] != tints[1]


def test_the_tints_follow_the_playback(reader):
    reader.train()
    reader.choose(reader.stage.colour, "score")
    last = [colour_behind(reader, row) for row in on_page(reader)[:8]]
    reader.transport.scrubber.setValue(0)
    reader.settle()
    assert [colour_behind(reader, row) for row in on_page(reader)[:8]] != last


def test_sentences_of_any_script_have_boxes_of_their_own_and_are_named_by_their_words(reader):
    canvas = reader.stage.canvas()
    for row, sentence in enumerate(AWKWARD_SENTENCES, 1):
        assert canvas.row_at(centre_of(reader, row)) == row
        assert sentence in canvas.describe_at(centre_of(reader, row))
    reader.drag(centre_of(reader, 2))
    page = reader.details("instances")
    assert reader.shown.instance == 2 and AWKWARD_SENTENCES[1] in page.subject.text()
    assert page.subject.textFormat() == Qt.TextFormat.PlainText
    assert set(AWKWARD_SENTENCES) <= {cell for row in cells(page.table) for cell in row}


def test_scrolling_reaches_every_sentence_once_in_order_and_a_selection_comes_into_sight(reader):
    canvas, seen, n_instances = reader.stage.canvas(), [], reader.dataset.bags.n_instances
    while n_instances - 1 not in seen:
        seen += [row for row in on_page(reader) if row not in seen]
        canvas.turn_page(1)
        reader.settle()
    assert seen == list(range(n_instances)) and 0 not in on_page(reader)
    reader.look.select_instance(100)
    reader.settle()
    assert 0 < centre_of(reader, 100)[1] < canvas.view_box.height()


def test_top_instances_are_the_highest_of_the_whole_set(reader):
    reader.choose(reader.stage.view, "quotes")
    assert not on_page(reader)
    reader.train()
    rows, scores = on_page(reader), reader.shown.scores
    np.testing.assert_array_equal(scores[rows], np.sort(scores)[::-1][: len(rows)])
    assert reader.dataset.sentences[rows[0]] in PRAISE


def test_a_sentence_is_marked_with_the_brush_and_a_question_quotes_its_words(reader):
    reader.train()
    reader.click(reader.stage.mark)
    reader.click(reader.stage.mark_bar.brushes["mark_negative"])
    reader.drag(centre_of(reader, 1))
    assert marks_of(reader) == {1: 0}
    reader.choose(reader.stage.view, "instances")
    reader.click(reader.stage.mark_bar.ask)
    row = reader.explorer.asking.row
    assert reader.shown.view == "reading" and row in on_page(reader)
    assert reader.dataset.sentences[row] in reader.stage.mark_bar.message.text()


def test_the_weights_are_words(reader):
    reader.train()
    vocabulary = reader.data.current.vocabulary
    leanings = vocabulary.leanings(reader.shown.scores)
    best = vocabulary.words[leanings.argmax()]
    assert any(best in sentence.casefold() for sentence in PRAISE)
    assert best in [word for _, word in capture(reader.details("weights").features).y.ticks]


@pytest.mark.parametrize("look", ["light", "dark"])
def test_every_view_and_colouring_can_be_exported(reader, look):
    theme.apply(look)
    reader.train("attention")
    for view, colour in zip(reader.shown.views, [*reader.shown.colours] * 2, strict=False):
        reader.look.change(view=view, colour=colour)
        reader.settle()
        assert capture(reader.stage.canvas()).layers and paint_for(reader.shown).styles
    for name in DETAILS:
        reader.details(name)


def test_a_workspace_and_a_scene_keep_the_words(reader, reopen_and_stage):
    reader.train()
    reader.choose(reader.stage.view, "quotes")
    for other in reopen_and_stage():
        assert other.dataset.sentences.tolist() == reader.dataset.sentences.tolist()
        assert on_page(other)[:3] == on_page(reader)[:3]
