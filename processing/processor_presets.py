"""The processor's side of each preset."""

import itertools
import string
from typing import Any

from transformers import BertTokenizer

_VLBERT = {"longest_edge": 1000, "shortest_edge": 600, "size_multiple": 1}
PROCESSOR_PRESETS: dict[str, dict[str, Any]] = {
    "light": {},
    "vlbert": _VLBERT,
    "paper": _VLBERT,
    "tiny": {"longest_edge": 56, "size_multiple": 7},
}


def letter_pair_tokenizer() -> BertTokenizer:
    """A vocabulary of single characters and pairs of letters, for models that download nothing."""
    pairs = map("".join, itertools.product(string.ascii_lowercase, repeat=2))
    pieces = [*string.ascii_lowercase, *string.digits, *pairs]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces, *(f"##{piece}" for piece in pieces)]
    return BertTokenizer(vocab={token: index for index, token in enumerate(tokens)})
