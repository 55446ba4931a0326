"""The features of sentences: a pretrained network's, or their hashed words."""

import hashlib
import re
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import PurePath

import numpy as np

from mimn_engine.data.bags import Bags
from mimn_engine.data.options import BUILTIN, NONE
from mimn_engine.data.questions import quoted
from mimn_engine.data.readers.encoders.cache import cached_features
from mimn_engine.data.readers.encoders.choice import choose_model, record_identity
from mimn_engine.data.readers.encoders.model_files import POOLING, TEXT, TOKENIZER, ModelFiles, json_in
from mimn_engine.data.readers.encoders.worker import encode_in_worker
from mimn_engine.data.readers.file_errors import damage_reported
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.words import words_in
from mimn_engine.errors import MimnError
from mimn_engine.progress import in_chunks

_METHOD = 1  # of `text_network.encode`; raising it empties the cache
# Sentences that go to the network together. Sorted by length, so many need little padding.
_AT_ONCE = 512
_N_HASHES = 2048  # trained models depend on this
# The E5 family was trained with these words before each text, and its files do not say so.
_E5, _E5_PREFIX = re.compile(r"\be5\b", re.IGNORECASE), "query: "


@dataclass(frozen=True)
class TextEncoder:
    files: ModelFiles
    prefix: str
    takes_first_token: bool  # to stand for the sentence, and not the mean of all tokens
    identity: str

    def features(self, texts: list[str], sizes: np.ndarray) -> tuple[np.ndarray, bytes]:
        """Sentences × features, and a digest of what they were made from. `sizes` are those of the bags."""
        # A cached item is a bag, or a part of a long one, so that a changed bag leaves the others' alone.
        bags = pairwise([0, *np.cumsum(sizes).tolist()])
        starts = [start for first, end in bags for start in range(first, end, _AT_ONCE)]
        items = [texts[start:end] for start, end in pairwise([*starts, len(texts)])]
        about = _METHOD, self.identity, self.files.config
        return cached_features(
            [hashlib.sha256(ascii((about, item)).encode()).hexdigest() for item in items],
            list(map(len, items)),
            lambda chosen: self._encoded(list(chain.from_iterable(items[index] for index in chosen))),
            lambda index: f"Encoding sentence {starts[index] + 1:,} of {len(texts):,}",
            _AT_ONCE,
        )

    def _encoded(self, texts: list[str]) -> np.ndarray:
        return encode_in_worker("text_network", self.files, self.prefix, self.takes_first_token, texts)


def described_sentences(
    texts: list[str], sizes: np.ndarray, reading: Reading
) -> tuple[Bags, tuple[str, ...], dict[bytes, bytes] | None]:
    """The bags, their features' names, and an `Origin.made_from`. The encoder "none" gives no features."""
    name, files = choose_model(TEXT, reading)
    if reading.found.feature_columns:
        reading.preview.offers["encoder"][NONE] = "None: only show the text"
    if files is not None:
        features, digest = _text_encoder(files, name, reading).features(texts, sizes)
        made_from, noun = {hashlib.sha256(features.data).digest(): digest}, "dimension"
    else:
        features = hashed_words(texts) if name == BUILTIN else np.empty((len(texts), 0), np.float32)
        made_from, noun = None, "word hash"
    names = tuple(f"{noun} {number + 1}" for number in range(features.shape[1]))
    return Bags.from_sizes(features, sizes), names, made_from


def hashed_words(texts: list[str]) -> np.ndarray:
    """Sentences × hashes: which words each has, as a row of length 1, or of zeros if it has none."""
    from sklearn.feature_extraction.text import HashingVectorizer  # it is slow to import

    check_size(4 * len(texts) * _N_HASHES)
    hasher = HashingVectorizer(
        analyzer=words_in, n_features=_N_HASHES, binary=True, alternate_sign=False, dtype=np.float32
    )
    features = np.empty((len(texts), _N_HASHES), np.float32)
    for rows in in_chunks(len(texts), 2000, "Hashing the words"):
        hasher.transform(texts[rows]).toarray(out=features[rows])
    return features


def _text_encoder(files: ModelFiles, name: str, reading: Reading) -> TextEncoder:
    if not (files.folder / TOKENIZER).is_file():
        raise MimnError(f"The encoder {quoted(name)} has no {TOKENIZER}. Save its tokenizer in its folder.")
    with damage_reported(f"encoder, {quoted(name)},"):
        pooling = json_in(files.folder / POOLING)
        takes_first_token = (
            bool(pooling.get("pooling_mode_cls_token")) or pooling.get("pooling_mode") == "cls"
        )
    prefix = reading.asked.recipe.get("encoder_prefix", _E5_PREFIX if _E5.search(PurePath(name).name) else "")
    reading.found.recipe["encoder_prefix"] = prefix
    record_identity(identity := files.identity(ascii((prefix, takes_first_token)).encode()), reading)
    return TextEncoder(files, prefix, takes_first_token, identity)
