"""Text encoders: their cache and recipe with a stand-in, and with the text extra the networks themselves."""

import json
import shutil

import numpy as np
import pytest

from mimn_engine import MIMNClassifier, MimnError, TrainedModel, consent, fetch_benchmark, load
from mimn_engine.data.benchmarks.catalogue import BENCHMARKS
from mimn_engine.data.options import TEXT_ENCODER
from mimn_engine.data.readers.encoders import choice, text_encoder
from mimn_engine.data.readers.encoders.model_files import POOLING, TEXT, TEXT_MODELS, TOKENIZER, ModelFiles
from mimn_engine.data.source import Source
from mimn_engine.extras import has_extra
from mimn_engine.progress import Cancelled, watching
from tests.data_files import reviews
from tests.encoders import Hub, StandIn, write_model, write_text_model
from tests.optional import need_the_extra
from tests.public_data import public_file, put_in_cache

if has_extra("text"):
    import huggingface_hub.constants  # noqa: F401  (it finds the user's downloads before a test hides them)

WORDS = "[CLS] [PAD] [SEP] [UNK] a b c d e".split()


@pytest.fixture
def table(tmp_path):
    reviews().to_csv(tmp_path / "reviews.csv", index=False)
    return tmp_path / "reviews.csv"


@pytest.fixture
def with_the_extra(monkeypatch, as_without_an_encoder):
    need_the_extra("text")
    monkeypatch.setattr(choice, "has_extra", has_extra)


def test_the_default_is_downloaded_only_with_consent(network, table, monkeypatch):
    assert load(table).recipe["encoder"] == "builtin" and not network.downloads
    asked = []
    monkeypatch.setattr(consent, "_asker", lambda question: asked.append(question) or True)
    data = load(table)
    assert f"text encoder {TEXT_ENCODER} (133 MB)" in asked[0] and network.downloads == [TEXT_ENCODER]
    assert network.sentences == [f"query: {text}" for text in data.sentences]
    np.testing.assert_array_equal(data.bags.instances[:, 0], [text.count("a") for text in data.sentences])


def test_only_what_is_new_is_encoded_also_after_cancel(network, table, monkeypatch):
    monkeypatch.setattr(text_encoder, "_AT_ONCE", 4)  # so that bags are both joined and cut

    def cancel(fraction, message):
        if len(network.sentences) > 20:
            raise Cancelled

    with pytest.raises(Cancelled), watching(cancel):
        load(table, encoder="some/one")
    first = load(table, encoder="some/one")
    assert network.sentences == first.sentences.tolist()
    frame, network.sentences = reviews().drop(index=0), []
    frame.to_csv(table, index=False)
    second = load(table, encoder="some/one")
    assert network.sentences == frame.sentence[frame.review == "r0"].tolist()
    np.testing.assert_array_equal(second.bags.instances, first.bags.instances[1:])


def test_a_model_brings_its_encoder_and_refuses_another(network, table, tmp_path):
    data = load(table, encoder=write_text_model(tmp_path / "e5-base"))
    model = TrainedModel.of(MIMNClassifier().fit(data.bags, data.labels), data)
    moved = shutil.copytree(tmp_path / "e5-base", tmp_path / "elsewhere")
    for read in (load(table), load(table, encoder=moved)):
        assert model.align(read).recipe["encoder_weights"] == data.recipe["encoder_weights"]
    for other in (write_text_model(tmp_path / "e5-other", seed=1), "builtin"):
        with pytest.raises(MimnError, match="Leave the encoder to the model"):
            model.align(load(table, encoder=other))


def test_a_model_for_pictures_or_without_a_tokenizer_is_refused(network, table, tmp_path):
    with pytest.raises(MimnError, match=r"no text encoder.*distilbert"):
        load(table, encoder=write_model(tmp_path / "a"))
    with pytest.raises(MimnError, match=f"has no {TOKENIZER}"):
        load(table, encoder=write_model(tmp_path / "b", model_type="bert"))


def test_the_reviews_are_their_table_and_remember_their_encoder(network):
    put_in_cache(BENCHMARKS["reviews"])
    plain, expected = fetch_benchmark("reviews"), load(public_file("reviews/reviews.csv"))
    assert plain.sentences.tolist() == expected.sentences.tolist() and plain.groups is None
    for name in ("labels", "truth"):
        np.testing.assert_array_equal(getattr(plain, name), getattr(expected, name))
    encoded = fetch_benchmark("reviews", encoder=TEXT_ENCODER)
    assert Source("reviews").open().checksum() == encoded.checksum() != plain.checksum()
    assert Source("reviews", plain.origin.options).open().checksum() == plain.checksum()
    assert Source("reviews").open(plain.feature_names, plain.recipe).checksum() == plain.checksum()


def test_a_download_takes_the_tokenizer_and_happens_once(with_the_extra, monkeypatch, tmp_path, table):
    StandIn(monkeypatch, tmp_path, with_hub=False)
    hub = Hub(monkeypatch, tmp_path)
    (write_text_model(hub.folder / "some/one") / POOLING).parent.mkdir()
    load(table, encoder="some/one")
    asked, hub.asked = set(hub.asked), []
    load(table, encoder="some/one")
    hub.close()
    assert asked == {"config.json", TOKENIZER, "model.safetensors"} and not hub.asked


def random_model(kind, folder):
    """It has room for 12 positions, and each letter from a to e is a token."""
    import tokenizers
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    tokens = dict.fromkeys(("bos_token_id", "cls_token_id", "eos_token_id", "sep_token_id"), 0)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(WORDS), max_position_embeddings=12, pad_token_id=1, **tokens, **sizes
    )
    (model := transformers.AutoModel.from_config(config).eval()).save_pretrained(folder)
    vocabulary = {word: at for at, word in enumerate(WORDS)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    tokenizer.enable_truncation(4)  # as published files often have it
    tokenizer.save(str(folder / TOKENIZER))
    return model


@pytest.mark.parametrize("takes_first_token", [False, True])
@pytest.mark.parametrize("kind", TEXT_MODELS)
def test_batches_give_what_each_sentence_does_alone_and_a_long_one_is_read_whole(
    with_the_extra, tmp_path, kind, takes_first_token
):
    import torch

    from mimn_engine.data.readers.encoders.text_network import encode

    model, rng = random_model(kind, tmp_path), np.random.default_rng(0)
    room = 8 if "roberta" in kind or kind == "mpnet" else 10
    sentences = [rng.integers(4, len(WORDS), length).tolist() for length in (3, 1, room, 7, 3 * room + 2)]
    texts = [" ".join(WORDS[token] for token in tokens) for tokens in sentences]
    found = encode(ModelFiles.read(tmp_path, kind, TEXT), "", takes_first_token, texts)
    for tokens, features in zip(sentences, found, strict=True):
        pieces = [[0, *tokens[start : start + room], 2] for start in range(0, len(tokens), room)]
        states = [model(torch.tensor([piece])).last_hidden_state[0].detach().numpy() for piece in pieces]
        total = sum(len(each) * (each[0] if takes_first_token else each.mean(axis=0)) for each in states)
        np.testing.assert_allclose(features, total / np.linalg.norm(total), atol=1e-3)


def test_a_stated_pooling_is_followed(with_the_extra, tmp_path, table):
    random_model("bert", folder := tmp_path / "model")
    by_mean = load(table, encoder=folder)
    (folder / POOLING).parent.mkdir()
    (folder / POOLING).write_text(json.dumps({"pooling_mode_cls_token": True}))
    assert not np.allclose(load(table, encoder=folder).bags.instances, by_mean.bags.instances, atol=0.01)


def test_the_real_model_knows_anger_in_words_that_it_was_not_taught(with_the_extra, tmp_path):
    taught = [
        "This is useless junk.",
        "I hate it.",
        "What a terrible purchase.",
        "The worst I have ever had.",
    ]
    new = ["An awful waste of money.", "Horrible rubbish, avoid!"]
    for name, angry, seed in (("known", taught, 0), ("new", new, 1)):
        frame = reviews(4 * len(angry), seed)
        is_praise = ~frame.sentence.str.startswith("The ")
        frame.loc[is_praise, "sentence"] = np.resize(angry, is_praise.sum())
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    data = load(tmp_path / "known.csv", encoder=TEXT_ENCODER)
    assert data.bags.n_features == 384
    model = TrainedModel.of(MIMNClassifier().fit(data.bags, data.labels), data)
    unseen = model.align(load(tmp_path / "new.csv"))
    scores, is_angry = model.predict(unseen).instance_scores, np.isin(unseen.sentences, new)
    assert scores[is_angry].min() > scores[~is_angry].max()
