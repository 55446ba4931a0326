"""The pretrained network for text. This runs in the worker's process."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from mimn_engine.data.readers.encoders.model_files import TOKENIZER, ModelFiles
from mimn_engine.data.readers.encoders.torch_models import config_of, loaded_model, outputs_of

_MOST_TOKENS = 512  # in one piece of a sentence, since attention costs their square
_BATCH_TOKENS = 1024


def encode(files: ModelFiles, prefix: str, takes_first_token: bool, texts: list[str]) -> np.ndarray:
    """Sentences × features, each row of length 1.

    A sentence that is longer than the model takes is cut into pieces, which count by their tokens.
    """
    model, tokenizer, most_tokens = _loaded(files)
    pieces, owners = [], []
    for number, whole in enumerate(tokenizer.encode_batch([prefix + text for text in texts], False, False)):
        whole.truncate(most_tokens - tokenizer.num_special_tokens_to_add(False))
        for piece in (marked := tokenizer.post_process(whole), *marked.overflowing):
            pieces.append(torch.tensor(piece.ids))
            owners.append(number)
    lengths, sums = np.array(list(map(len, pieces))), torch.zeros(len(texts), model.config.hidden_size)
    for batch in _batches(lengths):
        tokens = pad_sequence([pieces[at] for at in batch], True, model.config.pad_token_id or 0)
        is_real = torch.arange(tokens.shape[1]) < torch.from_numpy(lengths[batch, None])
        states = outputs_of(model, tokens, is_real.long()).last_hidden_state.cpu()
        states = states[:, :1] if takes_first_token else states
        sums.index_add_(0, torch.tensor([owners[at] for at in batch]), (states * is_real[..., None]).sum(1))
    return functional.normalize(sums).half().numpy()


def _batches(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """The pieces' indices, with those of like length together."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        batch, order = np.split(order, [max(1, _BATCH_TOKENS // lengths[order[0]])])
        yield batch


@lru_cache(maxsize=1)
def _loaded(files: ModelFiles) -> tuple[Any, Any, int]:
    """The model, its tokenizer, and the most tokens that it is given at once."""
    config, tokenizer = config_of(files), Tokenizer.from_file(str(files.folder / TOKENIZER))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # a user's "[SEP]" is text like any other
    unused_positions = 2 * (config.model_type in ("mpnet", "roberta", "xlm-roberta"))
    most_tokens = min(_MOST_TOKENS, config.max_position_embeddings - unused_positions)
    return loaded_model(files, config), tokenizer, most_tokens
