"""Text in tables and in files, described by hashed words."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction import FeatureHasher

from mimn_engine import (
    MIMNClassifier,
    MimnError,
    TrainedModel,
    load,
    load_marks,
    save_marks,
)
from mimn_engine.data.questions import NeedsChoice
from mimn_engine.data.readers.sentences import sentences_of
from mimn_engine.data.words import words_in
from mimn_engine.evaluation.separate_test import with_test_set
from mimn_engine.extras import how_to_add
from mimn_engine.predictions import export_instance_predictions
from mimn_engine.saving.documents import read_document, write_document
from tests.data_files import AWKWARD_SENTENCES, PRAISE, documents, reviews
from tests.mutation import MUTATIONS, damaged


@pytest.fixture
def opened(tmp_path):
    def write_and_load(frame, name="text.csv", saving=None, **options):
        path = tmp_path / name
        (frame.to_excel if name.endswith("xlsx") else frame.to_csv)(path, index=False, **saving or {})
        return load(path, **options)

    return write_and_load


def assert_holds(data, frame, has_ids=True):
    bags = frame.groupby("review", sort=False)
    assert data.sentences.tolist() == frame.sentence.tolist()
    assert data.bags.sizes.tolist() == bags.size().tolist()
    assert data.target.named(data.labels) == bags.label.first().tolist()
    assert not has_ids or data.bag_ids == list(bags.groups)
    assert data.bags.n_features == 2048


@pytest.mark.parametrize("shape", [lambda frame: frame, documents], ids=["sentences", "documents"])
@pytest.mark.parametrize(
    ("name", "saving"),
    [
        ("a.csv", {}),
        ("a.csv", {"sep": ";"}),
        ("a.txt", {"sep": "\t"}),
        ("a.txt", {}),
        ("a.xlsx", {}),
        ("a.csv", {"header": False}),
    ],
)
def test_a_table_gives_its_sentences_however_it_is_saved(opened, shape, name, saving):
    data = opened(shape(reviews()), name, saving)
    assert_holds(data, reviews())
    assert data.notices[-1].endswith(how_to_add("text"))


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_rows_and_columns_changes_nothing(opened, seed):
    frame = reviews(seed=seed).assign(shop="north")
    shuffled = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    data = opened(shuffled)
    found = zip(data.bags.spread(np.array(data.bag_ids)), data.sentences, strict=True)
    assert sorted(found) == sorted(zip(frame.review, frame.sentence, strict=True))
    hashes = FeatureHasher(2048, input_type="string", alternate_sign=False)
    expected = hashes.transform(map(words_in, data.sentences)).toarray() > 0
    np.testing.assert_allclose(data.bags.instances, expected / np.sqrt(expected.sum(1, keepdims=True)), 1e-6)


def test_documents_keep_their_ids_and_other_columns_are_no_features(opened):
    frame = documents(reviews()).rename(columns={"review": "review_id"})
    frame = frame.assign(price=np.linspace(1.5, 9.5, 12), product_id=["a", "a", "b", "b", "c", "c"] * 2)
    data = opened(frame)
    assert_holds(data, reviews())
    assert any("'price'" in notice and "Not used" in notice for notice in data.notices)
    with_price = opened(frame, roles={"price": "feature"})
    assert with_price.feature_names[0] == "price" and with_price.bags.n_features == 2049
    np.testing.assert_allclose(
        with_price.bags.instances[:, 0], with_price.bags.spread(frame.price.to_numpy())
    )


def test_stars_are_the_label_of_documents_that_have_no_other(opened):
    data = opened(documents(reviews(40)).assign(stars=[1, 5, 2, 4, 3] * 8)[["stars", "body"]])
    assert len(data.bags) == 40 and len(np.unique(data.labels)) == 5


def test_long_texts_that_share_an_author_and_a_label_are_a_question(opened):
    frame = (
        documents(reviews(24)).assign(author=[f"user {at % 8}" for at in range(24)]).drop(columns="review")
    )
    with pytest.raises(NeedsChoice, match="several sentences") as question:
        opened(frame)
    by_rows, by_authors = (opened(frame, **answer) for answer in question.value.choices.values())
    assert_holds(by_rows, reviews(24), has_ids=False)
    assert len(by_authors.bags) == 8 and sorted(by_authors.sentences) == sorted(frame.body)
    assert len(opened(frame.rename(columns={"author": "bag"})).bags) == 8


@pytest.mark.parametrize("feature", ["numbers", "a category"])
def test_remarks_beside_features_stay_unused_until_chosen(opened, feature):
    frame, rng = reviews(), np.random.default_rng(0)
    frame["own"] = rng.normal(size=len(frame)) if feature == "numbers" else rng.choice(["u", "v"], len(frame))
    plain = opened(frame)
    assert plain.appearance is None and plain.bags.n_features <= 2
    assert any("roles={'sentence': 'text'}" in notice for notice in plain.notices)
    assert opened(frame, roles={"sentence": "text"}).bags.n_features == 2048 + plain.bags.n_features
    shown = opened(frame, roles={"sentence": "text"}, encoder="none")
    np.testing.assert_array_equal(shown.bags.instances, plain.bags.instances)
    assert shown.sentences.tolist() == frame.sentence.tolist()


def test_a_plain_table_with_remarks_is_still_no_bags(opened):
    frame = reviews().drop(columns="review")
    frame["sentence"] = [f"In week {row}, {text}" for row, text in enumerate(frame.sentence)]
    with pytest.raises(NeedsChoice, match="No column groups"):
        opened(frame.assign(weight=np.random.default_rng(0).random(len(frame))))


def test_counters_and_facts_of_whole_reviews_do_not_hide_the_text(opened):
    frame = reviews()
    frame = frame.assign(
        nr_in_review=frame.groupby("review").cumcount() + 1, stars=1 + 4 * (frame.label == "positive")
    )
    data = opened(frame)
    assert_holds(data, frame)
    assert data.instance_ids.astype(int).tolist() == frame.nr_in_review.tolist()


def test_rows_without_text_are_named(opened):
    frame = reviews()
    frame.loc[2, "sentence"] = ""
    data = opened(frame)
    assert_holds(data, frame.drop(index=2))
    assert "Left out, with no text: 1 row (4)." in data.notices


def write_files(root, frame, folder_of=lambda row: row.label, encoding="utf-8"):
    for row in documents(frame).itertuples():
        (folder := root / folder_of(row)).mkdir(parents=True, exist_ok=True)
        (folder / f"{row.review}.txt").write_text(
            row.body.replace(" came ", "\r\ncame "), encoding, newline=""
        )
    return root


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_folder_takes_its_classes_from_subfolders(tmp_path, encoding):
    root = write_files(tmp_path / "texts", reviews(), encoding=encoding)
    (root / "negative/blank.txt").write_text(" \n")
    data = load(root)
    assert_holds(data, reviews().sort_values("label", kind="stable"))
    assert "Left out, with no text: 'blank.txt'." in data.notices


@pytest.mark.parametrize("name", ["labels.csv", "labels.txt", "about.csv"])
def test_or_from_a_table_and_a_document_may_name_the_others(tmp_path, name):
    frame = reviews()
    frame.loc[0, "sentence"] = "Unlike r1, r2, r3, r4 and r5, this one is plain."
    root = write_files(tmp_path / "texts", frame, lambda row: "")
    documents(frame)[["review", "label"]].to_csv(root / name, index=False)
    assert_holds(load(root), frame)


def test_a_model_reads_new_text_of_any_shape_and_finds_the_praise(opened, tmp_path):
    data = opened(reviews(40))
    model, new = TrainedModel.of(MIMNClassifier().fit(data.bags, data.labels), data), reviews(8, seed=1)
    root = write_files(tmp_path / "texts", new, lambda row: "")
    for read in (opened(documents(new)[["body"]], "new.csv"), load(root), load(root / "r3.txt")):
        prediction = model.predict(read := model.align(read))
        is_praise = np.isin(read.sentences, PRAISE)
        assert prediction.instance_scores[is_praise].min() > prediction.instance_scores[~is_praise].max()


def test_any_script_stays_as_it_is_through_exports_marks_joins_and_saving(opened, tmp_path):
    frame = reviews()
    frame.loc[3 : 2 + len(AWKWARD_SENTENCES), "sentence"] = AWKWARD_SENTENCES
    data = opened(frame)
    assert_holds(data, frame)
    assert data.bags.instances.any(axis=1).all()
    prediction = MIMNClassifier().fit(data.bags, data.labels).predict_all(data.bags)
    export_instance_predictions(tmp_path / "out.csv", data, prediction, data.class_names)
    guarded = ["'" * text.startswith(("=", "-")) + text for text in frame.sentence]
    assert pd.read_csv(tmp_path / "out.csv").text.tolist() == guarded
    marks = np.where(np.isin(data.sentences, AWKWARD_SENTENCES), data.bags.spread(data.labels), -1)
    save_marks(data.with_marks(marks), tmp_path / "marks.csv")
    assert pd.read_csv(tmp_path / "marks.csv").text.tolist() == guarded[3 : 3 + len(AWKWARD_SENTENCES)]
    np.testing.assert_array_equal(load_marks(data, tmp_path / "marks.csv").marks, marks)
    write_document(tmp_path / "saved", "data", data.subset(np.array([1, 0])))
    expected = [*data.bags.split(data.sentences)[1], *data.bags.split(data.sentences)[0]]
    assert read_document(tmp_path / "saved", "data").checked().sentences.tolist() == expected
    test = opened(reviews(4, seed=2), "test.csv")
    assert with_test_set((None, data), test)[1].sentences.tolist() == [*data.sentences, *test.sentences]


def test_splitting_loses_no_character():
    rng, parts = (
        np.random.default_rng(0),
        [*AWKWARD_SENTENCES, "Dr. No", "e.g. 3.5", "...", "?!", "\n", "\n\n", "(", '"', "A."],
    )
    for _ in range(300):
        document = "".join(part + " " * rng.integers(2) for part in rng.choice(parts, 8))
        assert "".join("".join(sentences_of(document)).split()) == "".join(document.split())


@pytest.mark.parametrize("shape", [lambda frame: frame, documents], ids=["sentences", "documents"])
def test_damage_gives_a_message_or_sound_data(tmp_path, shape):
    content, rng = shape(reviews(6)).to_csv(index=False).encode(), np.random.default_rng(0)
    for _ in range(MUTATIONS):
        (tmp_path / "a.csv").write_bytes(damaged(content, rng))
        with contextlib.suppress(MimnError):
            load(tmp_path / "a.csv").checked()


def test_a_stray_label_leads_to_its_row(opened):
    (frame := reviews(6)).loc[0, "label"] = "negativ"
    with pytest.raises(NeedsChoice, match="unless column 'review' does"):
        opened(frame)
    with pytest.raises(MimnError, match="Row 3, column 'label'"):
        opened(frame, bag_column="review")
