"""Phrases and labels to token ids."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

MAX_WORD_PIECES = 128
MAX_CHARACTERS = 4096


def clean_text(text: str) -> str:
    """Drop punctuation and extra spaces, which speech and RefCOCO lack. It also keeps "[SEP]" plain text."""
    text = re.sub("['\u2018\u2019]", "", unicodedata.normalize("NFKC", text))
    text = re.sub(r"[^\w\s]|_", lambda m: " " if unicodedata.category(m[0]) in _DROPPED else m[0], text)
    return " ".join(text.lower().split())


_DROPPED = {"Pc", "Pd", "Pe", "Pf", "Pi", "Po", "Ps", "Cs"}


def tokenize(tokenizer: Any, texts: Sequence[str], kind: str) -> list[list[int]]:
    """Word pieces of each text, without special tokens. `kind` names the texts in errors."""
    for text in texts:
        if not isinstance(text, str):
            raise ValueError(f"A {kind} must be text, got {type(text).__name__}.")
        if len(text) > MAX_CHARACTERS:
            raise ValueError(f"The {kind} {text[:40]!r}... is over the limit of {MAX_CHARACTERS} characters.")
    encodings = tokenizer.backend_tokenizer.encode_batch_fast([clean_text(x) for x in texts], add_special_tokens=False)
    pieces = [encoding.ids for encoding in encodings]
    for text, ids in zip(texts, pieces, strict=True):
        if len(ids) > MAX_WORD_PIECES:
            raise ValueError(
                f"The {kind} {text[:40]!r}... has {len(ids)} word pieces, over the limit of {MAX_WORD_PIECES}."
            )
    return pieces
