"""Every token of a vocabulary as it reads in running text, with its script and its role."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import regex
from numpy.typing import NDArray

from workbench.analysis.measuring.cache import Cache
from workbench.editing.bpe import Bpe
from workbench.editing.opening import can_open, model_type, opened
from workbench.report import Tokens, with_marks
from workbench.subword.schemes.scheme import WORD_END
from workbench.text.scripts import script_of, script_of_character
from workbench.tokenizers import bytelevel
from workbench.tokenizers.capabilities import GreedyVocabulary, offering
from workbench.tokenizers.layers import innermost
from workbench.tokenizers.loading import as_encoder
from workbench.tokens import Encoder, Entry

# A finer sorting than `kind`, with what each role means.
ROLES = {
    "word": "Letters with the space that starts or ends a word",
    "word part": "Letters with no space",
    "number": "Digits, and no letters",
    "symbol": "Punctuation, emoji and other signs",
    "space": "Only white space, or only the end of a word",
    "broken": "Bytes or an escape that are only part of a character",
    "special": "A control token, or an id that is not used",
}
_ROLE_OF_SCRIPT = {"Digits": "number", "Symbols": "symbol", "Spaces": "space", "None": "space"}
SPACE = "␣"
_SPACED_WORD = regex.compile(r"(?!\p{Han})[\p{L}\p{N}]")


class Catalogue:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder, self.tokens = encoder, encoder.token_strings
        entries = list(map(encoder.entry, range(encoder.vocab_size)))
        self.contents = list(_contents(encoder, entries))
        self.texts = [content.decode(errors="backslashreplace") for content in self.contents]
        kinds = [entry.kind for entry in entries]
        scripts = list(map(_script, self.texts, self.contents, kinds))
        roles = list(map(_role, self.texts, kinds, scripts, self.tokens))
        columns = {
            "token": self.tokens,
            "text": self.texts,
            "kind": kinds,
            "script": scripts,
            "role": roles,
            "length": [len(each.decode(errors="surrogateescape")) for each in self.contents],
            "bytes": list(map(len, self.contents)),
        }
        self.table = pd.DataFrame(columns).rename_axis("id")
        self.sizes = Counter(zip(scripts, roles, strict=True))

    @cached_property
    def written(self) -> pa.Array:
        return pa.array(self.texts)

    @cached_property
    def folded(self) -> pa.Array:
        return pa.array([text.casefold() for text in self.texts])

    def variants(self, text: str) -> NDArray[np.bool_]:
        """Which tokens are this text, apart from case and the spaces at their edges."""
        same = pc.equal(self._trimmed, text.casefold().strip(" "))
        return np.asarray(same.to_numpy(zero_copy_only=False))

    @cached_property
    def _trimmed(self) -> pa.Array:
        return pc.utf8_trim(self.folded, " ")

    @cached_property
    def spellings(self) -> pa.Array:
        """Each token in its tokenizer's spelling, and with its invisible characters named."""
        marked = ("" if text.isprintable() else with_marks(text) for text in self.texts)
        return pa.array([f"{a}\n{b}".casefold() for a, b in zip(self.tokens, marked, strict=True)])

    @cached_property
    def marks_starts(self) -> bool:
        """Whether a word's space is before it. Our own schemes put it after."""
        words = self.table["text"][self.table["role"] == "word"].str
        return bool(words.startswith(" ").sum() > words.endswith(" ").sum())

    @cached_property
    def bpe(self) -> Bpe | None:
        model = opened(self.encoder).vocabulary if can_open(self.encoder) else None
        return model if isinstance(model, Bpe) else None

    def chips(self, ids: Iterable[int], more: str = "") -> Tokens:
        listed = list(map(int, ids))
        return Tokens([visible(self.texts[i]) or self.tokens[i] for i in listed], listed, more)


_CATALOGUES = Cache[Catalogue](700_000, lambda each: max(len(each.texts), 20_000), fewest=3)


def catalogue_of(encoder: Encoder) -> Catalogue:
    return _CATALOGUES.get(encoder.fingerprint, lambda: Catalogue(encoder))


def vocabulary(enc: Encoder) -> pd.DataFrame:
    """A row for each id: `token`, `text`, `kind`, `script`, `role`, `length` and `bytes`.

    `token` is the tokenizer's own spelling, such as "Ġking". `text` is how that reads in running
    text: " king".
    """
    return catalogue_of(as_encoder(enc)).table.copy()


def visible(text: str) -> str:
    return with_marks(text).replace(" ", SPACE)


def _contents(encoder: Encoder, entries: list[Entry]) -> Iterator[bytes]:
    """An entry's text lacks the space at its word's edge, which the spelling gives back."""
    tokens, ours = encoder.token_strings, offering(encoder, GreedyVocabulary)
    prefix, suffix = getattr(innermost(encoder), "affixes", ("", ""))
    if model_type(encoder) == "tfds":
        suffix = WORD_END
    byte_level = any(len(t) == 1 and e.kind == "byte" for t, e in zip(tokens, entries, strict=True))
    for id, (token, entry) in enumerate(zip(tokens, entries, strict=True)):
        text, content = entry.text, entry.text.encode(errors="replace")
        bare = token.removeprefix(prefix).removesuffix(suffix) or token
        spelled = bytelevel.bytes_of(bare) if byte_level else bare.replace("▁", " ").encode()
        if entry.kind == "special":
            yield content
        elif entry.kind == "byte" and text.startswith("\\x") and len(text) == 4:
            yield bytes.fromhex(text[2:])
        elif ours:
            ends_word = bool(text) and ours.symbols[id].endswith(WORD_END)
            yield ours.scheme.words.join([text, "a"])[:-1].encode() if ends_word else content
        else:
            if entry.kind == "byte" or spelled in (b" " + content, content + b" "):
                content = spelled
            elif prefix and not token.startswith(prefix) and _SPACED_WORD.match(text):
                content = b" " + content
            ends_word = token.removesuffix(suffix) not in (token, "")
            yield content + b" " if ends_word else content


def _script(text: str, content: bytes, kind: str) -> str:
    if kind == "byte":
        # A character that lacks only its last byte is one of 64 neighbours, which share a script.
        completed = content + b"\xa0" if len(content) > 1 else content
        text = completed.decode(errors="ignore").strip()
    elif kind != "text":
        return "None"
    script = script_of(text)
    if script != "Other":
        return script
    return _rare_script(next(each for each in text if script_of_character(each) == "Other"))


@lru_cache(maxsize=1 << 14)
def _rare_script(character: str) -> str:
    """A character's name starts with its script's, which may be several words."""
    words = unicodedata.name(character, "Other").title().split()
    for name in (" ".join(words[:count]) for count in (3, 2)):
        with suppress(regex.error):
            if regex.match(rf"\p{{Script={name}}}", character):
                return name
    return words[0]


def _role(text: str, kind: str, script: str, token: str) -> str:
    if kind == "special" or not token:
        return "special"
    if kind == "escape" or (kind == "byte" and "\\x" in text):
        return "broken"
    return _ROLE_OF_SCRIPT.get(script) or ("word" if text.strip(" ") != text else "word part")
