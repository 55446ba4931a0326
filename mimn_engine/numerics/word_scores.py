"""The words that go with high and low scores, which describe a model of text whatever its features are."""

from dataclasses import dataclass

import numpy as np

from mimn_engine.data.words import words_in
from mimn_engine.numerics.sampling import evenly
from mimn_engine.progress import in_chunks

_MOST_SENTENCES = 20_000
_PRIOR_COUNT = 10  # average sentences that each word is also counted in, so that rare ones do not lead


@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: list[str]
    rows: np.ndarray  # with `codes`, one pair for each word that a sampled sentence holds
    codes: np.ndarray
    sample: np.ndarray

    @classmethod
    def of(cls, sentences: np.ndarray) -> "Vocabulary":
        sample, numbers = evenly(np.arange(len(sentences)), _MOST_SENTENCES), dict[str, int]()
        pairs = [
            (row, numbers.setdefault(word, len(numbers)))
            for chunk in in_chunks(len(sample), 200)
            for row in sample[chunk].tolist()
            for word in dict.fromkeys(words_in(sentences[row]))
        ]
        rows, codes = np.array(pairs, np.intp).reshape(-1, 2).T
        return cls(list(numbers), rows, codes, sample)

    def leanings(self, scores: np.ndarray) -> np.ndarray:
        """Per word, how far the sentences that hold it score above the average one, shrunk if it is rare."""
        gaps = scores[self.rows] - scores[self.sample].mean(dtype=np.float64)
        return np.bincount(self.codes, gaps) / (np.bincount(self.codes) + _PRIOR_COUNT)
