"""Documents as bags of their sentences, from a table's cells or from text files."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import sentencex

from mimn_engine.data.appearance import Sentences
from mimn_engine.data.dataset import Dataset
from mimn_engine.data.provenance import Origin
from mimn_engine.data.questions import listed, quoted, setting
from mimn_engine.data.readers.column_names import names_a_role
from mimn_engine.data.readers.file_errors import errors_named
from mimn_engine.data.readers.limits import check_size
from mimn_engine.data.readers.reading import Reading
from mimn_engine.data.readers.text import encoding_of, open_text
from mimn_engine.data.words import are_prose
from mimn_engine.errors import MimnError
from mimn_engine.progress import in_chunks, report

_TOP_BYTES = 4096
_BYTES_PER_CHARACTER = 20  # at least, once the sentences have their features


def sentences_of(document: str) -> list[str]:
    """Each on one line. A blank line always ends a sentence, and a single line break never does.

    >>> sentences_of("Dr. Lee came\\nback. Why?\\n\\nNo idea")
    ['Dr. Lee came back.', 'Why?', 'No idea']
    """
    return list(filter(None, (" ".join(each.split()) for each in sentencex.segment("en", document))))


def split_documents(documents: list[str]) -> list[list[str]]:
    chunks = in_chunks(len(documents), 200, "Finding the sentences")
    return [sentences_of(document) for chunk in chunks for document in documents[chunk]]


def bags_of_sentences(texts: np.ndarray, sizes: np.ndarray, reading: Reading) -> Dataset:
    """The bags of these sizes, with their features and their words, but no ids or labels."""
    from mimn_engine.data.readers.encoders.text_encoder import described_sentences  # tables need none of it

    bags, names, made_from = described_sentences(texts.tolist(), sizes, reading)
    origin = Origin(made_from=made_from)
    return Dataset(bags, None, [], feature_names=names, appearance=Sentences(texts), origin=origin)


def is_document(path: Path) -> bool:
    """Whether a text file holds prose, and no table: neither numbers, short cells, tabs nor a header."""
    with path.open("rb") as file:
        head = file.read(_TOP_BYTES)
    lines = head.decode(encoding_of(head), "ignore").strip().splitlines()
    if not lines or 2 * sum("\t" in line.strip() for line in lines) > len(lines):
        return False
    headings = re.split("[,;|]", lines[0])
    has_header = len(headings) > 1 and any(map(names_a_role, headings)) and not are_prose(headings)
    return not has_header and are_prose(list(filter(str.strip, re.split("[,;|]", " ".join(lines)))))


class TextFiles:
    """Each file is a document. They are encoded only once the bags are chosen."""

    def __init__(self, files: list[Path], reading: Reading) -> None:
        self.reading = reading
        check_size(_BYTES_PER_CHARACTER * sum(file.stat().st_size for file in files), "The text would take")
        found = {}
        for done, file in enumerate(files):
            report(done / len(files), "Reading the documents")
            with errors_named(file.name), open_text(file, reading) as text:
                found[file] = sentences_of(text.read().removeprefix("\ufeff"))
        if empty := [quoted(file.name) for file, sentences in found.items() if not sentences]:
            reading.note(f"Left out, with no text: {listed(empty, 20)}.")
        self.files = [file for file, sentences in found.items() if sentences]
        self.documents = [found[file] for file in self.files]
        if not self.files:
            raise MimnError("It holds no text.")

    def read(self, chosen: np.ndarray) -> Dataset:
        documents = [self.documents[index] for index in chosen]
        texts = np.array(list(chain.from_iterable(documents)), object)
        dataset = bags_of_sentences(texts, np.array(list(map(len, documents))), self.reading)
        if not dataset.bags.n_features:
            raise MimnError("Text files have no features of their own, so they need an encoder.")
        self.reading.found.add_own_features(dataset.feature_names or ())
        return replace(dataset, bag_ids=[self.files[index].stem for index in chosen])


def read_document(path: Path, reading: Reading) -> Dataset:
    reading.note(f"It is read as one document. If it is a table, give {setting('separator')}.")
    return TextFiles([path], reading).read(np.array([0]))
