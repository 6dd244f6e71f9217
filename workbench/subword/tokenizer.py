"""A subword vocabulary as an Encoder, giving the ids of tensor2tensor's SubwordTextEncoder."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from workbench.drawing.split import Split
from workbench.errors import VocabularyError, notify
from workbench.files import PathLike, write_file
from workbench.origin import Origin
from workbench.subword import vocab_file
from workbench.subword.encoding.matching import Matcher
from workbench.subword.schemes import scheme_named
from workbench.subword.schemes.scheme import Scheme
from workbench.subword.schemes.tensor2tensor import TENSOR2TENSOR
from workbench.subword.threads import map_in_threads
from workbench.text import chat_template
from workbench.text import chat_template as conversation
from workbench.text.blocks import Block, blocks_of, checked_text
from workbench.text.training.learned import remember
from workbench.tokens import (
    SPECIAL,
    Entry,
    Piece,
    Ragged,
    Roles,
    Specials,
    Splits,
    Template,
    any_of,
    checked_ids,
    fingerprint_of,
)

if TYPE_CHECKING:
    from workbench.subword.encoding.batch import BatchEncoder

# Up to this many characters, plain Python is done before the kernels have even loaded.
_SHORT_TEXT = 50_000


class Tokenizer:
    RESERVED_TOKENS: ClassVar[list[str]] = ["<pad>", "<EOS>"]
    lossless = True

    def __init__(
        self,
        entries: Iterable[str],
        *,
        reserved: int | None = None,
        origin: Origin | None = None,
        recognise_specials: bool = False,
        scheme: str = TENSOR2TENSOR.name,
        roles: Roles | None = None,
    ) -> None:
        """`entries` are as the scheme spells them, and the first `reserved` are special tokens.

        With no `roles`, the first of those pads, and the second ends every text.
        """
        self._scheme = scheme_named(scheme)
        self._entries = tuple(entries)
        if reserved is None:
            # Entries such as <0x00> are spelled like reserved tokens, and come right after them.
            byte_entries = set(map(self._scheme.spell, self._scheme.solitary))
            leading = takewhile(lambda entry: entry not in byte_entries, self._entries)
            reserved = vocab_file.count_reserved(list(leading))
        self._reserved = reserved
        if not self._entries or not 0 <= self._reserved <= len(self._entries):
            raise VocabularyError(
                f"A vocabulary of {len(self._entries)} tokens with {self._reserved} reserved "
                "cannot work.",
                "Give at least one token, and no more reserved ones than there are.",
            )
        self._origin = origin or Origin()
        self._recognise_specials = recognise_specials
        self._roles = roles
        if roles:
            # A role that names no token is refused now, and not on first use.
            roles.specials(self._special_ids)

    @staticmethod
    def of_symbols(
        entries: Sequence[str],
        scheme: Scheme,
        reserved: int,
        origin: Origin,
        roles: Roles | None = None,
    ) -> Tokenizer:
        return Tokenizer(
            scheme.spellings(entries),
            reserved=reserved,
            origin=origin,
            recognise_specials=bool(roles and roles.chat_template),
            scheme=scheme.name,
            roles=roles,
        )

    def __repr__(self) -> str:
        return f"<Tokenizer of {self.vocab_size:,} tokens, {self.fingerprint[:12]}>"

    @property
    def vocab_size(self) -> int:
        return len(self._entries)

    @property
    def token_strings(self) -> list[str]:
        return list(self._entries)

    @property
    def scheme(self) -> Scheme:
        return self._scheme

    @cached_property
    def symbols(self) -> Sequence[str]:
        """Each entry as the builders and the matchers have it."""
        return self._scheme.parse(self._entries, self._reserved)

    @property
    def alphabet(self) -> set[str]:
        return set(self.matcher.alphabet)

    @property
    def reserved_tokens(self) -> list[str]:
        return list(map(self._scheme.reserved_token, self.symbols[: self._reserved]))

    @property
    def spans_words(self) -> bool:
        """Whether some entries run on through several words, as those of `phrase` do."""
        return self.matcher.spans_words

    @property
    def origin(self) -> Origin:
        return self._origin

    @property
    def recognises_specials(self) -> bool:
        return self._recognise_specials

    @property
    def roles(self) -> Roles | None:
        return self._roles

    @property
    def chat_templates(self) -> dict[str, str]:
        return self._roles.chat_templates if self._roles else {}

    def as_chat(self, text: str) -> str:
        named = self._roles.named_tokens if self._roles else {}
        return chat_template.as_chat(self.chat_templates.get("default"), text, named)

    def render_chat(self, messages: conversation.Messages, **options: Any) -> str:
        named = self._roles.named_tokens if self._roles else {}
        return conversation.render_chat(self.chat_templates, named, messages, options)

    @cached_property
    def specials(self) -> Specials:
        if self._roles:
            return self._roles.specials(self._special_ids)
        end = (1,) if self._reserved > 1 else ()
        return Specials(
            pad=0 if self._reserved else None,
            end=1 if end else None,
            ids=frozenset(range(self._reserved)),
            single=Template(after=end),
            pair=Template(between=end, after=end),
        )

    @cached_property
    def fingerprint(self) -> str:
        content = "subword", self._entries, self._reserved, self._recognise_specials
        # What the first release lacked is left out at its default, so its fingerprints stay.
        scheme = None if self._scheme is TENSOR2TENSOR else self._scheme.name
        return fingerprint_of(*content, *filter(None, [scheme, self._roles]))

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.symbols, self._scheme, self._entries)

    def recognising_specials(self, recognise: bool = True) -> Tokenizer:
        if recognise == self._recognise_specials:
            return self
        return Tokenizer(
            self._entries,
            reserved=self._reserved,
            origin=self._origin,
            recognise_specials=recognise,
            scheme=self._scheme.name,
            roles=self._roles,
        )

    def with_entries(self, entries: Iterable[str], reserved: int, origin: Origin) -> Tokenizer:
        """Another vocabulary with all the settings of this one."""
        return Tokenizer(
            entries,
            reserved=reserved,
            origin=origin,
            recognise_specials=self._recognise_specials,
            scheme=self._scheme.name,
            roles=self._roles,
        )

    def entry(self, id: int) -> Entry:
        scheme, symbols = self._scheme, self.symbols[checked_ids([id], self.vocab_size)[0]]
        text = scheme.surface(symbols)
        if id < self._reserved:
            return Entry(text, "special")
        return Entry(text, scheme.fallback_kind if scheme.has_fallback(symbols) else "text")

    def prepare(self, text: str) -> str:
        return text

    def encode(self, text: str) -> list[int]:
        if len(checked_text(text)) > _SHORT_TEXT:
            return self.encode_batch([text]).tolist()[0]
        return [piece.id for piece in self.split(text)]

    def split(self, text: str) -> Split:
        if len(checked_text(text)) > _SHORT_TEXT:
            return Split(self.split_batch([text]).pieces(0, self._entries), text)
        return Split(self._split_in_python(text), text)

    def encode_batch(self, texts: Iterable[str]) -> Ragged:
        if not self._recognise_specials:
            return self._compiled.encode(blocks_of(texts))
        compiled = self._compiled

        def encode(block: Block) -> Ragged:
            typed = self._has_specials(block)
            return self._split_at_specials(block) if typed else compiled.encode([block])

        return Ragged.join(list(map_in_threads(encode, blocks_of(texts))))

    def split_batch(self, texts: Iterable[str]) -> Splits:
        if not self._recognise_specials:
            return self._compiled.split(blocks_of(texts))
        parts = [
            self._split_at_specials(block)
            if self._has_specials(block)
            else self._compiled.split([block])
            for block in blocks_of(texts)
        ]
        return Splits.join_splits(parts)

    def decode(self, ids: Iterable[int], *, skip_specials: bool = False) -> str:
        known = checked_ids(ids, self.vocab_size)
        if skip_specials:
            known = [i for i in known if i >= self._reserved]
        return self._scheme.decode("".join(map(self.symbols.__getitem__, known)))

    def stretches(self, text: str) -> Iterator[tuple[list[tuple[int, int]], int | None]]:
        """The spans of each run of words, and of each recognised special token with its id."""

        def words(low: int, high: int) -> list[tuple[int, int]]:
            spans = self._scheme.words.spans(text[low:high])
            return [(low + start, low + end) for start, end in spans]

        position = 0
        for found in self._special_pattern.finditer(text) if self._recognise_specials else ():
            yield words(position, found.start()), None
            yield [found.span()], self._special_ids[found[0]]
            position = found.end()
        yield words(position, len(text)), None

    def to_bytes(self, add_single_quotes: bool = True) -> bytes:
        """The content of the file that tensor2tensor reads."""
        self.check_fits_subwords_file()
        if vocab_file.count_reserved(self._entries) != self._reserved:
            notify(
                "A .subwords file does not say which tokens are reserved, and not all of these "
                "can be told by their spelling. The ids stay the same; a .json file keeps both.",
                "reserved-tokens-not-saved",
            )
        if self._roles:
            notify(
                "A .subwords file holds neither the roles of special tokens nor a chat template: "
                "its readers pad with id 0 and end a text with id 1. A .json file keeps them.",
                "roles-not-saved",
            )
        if self.spans_words:
            notify(
                "Some tokens span words. tensor2tensor decodes these ids, but it encodes word by "
                "word, so it never emits those tokens.",
                "phrases-not-used",
            )
        return vocab_file.format_entries(self._entries, quoted=add_single_quotes)

    def check_fits_subwords_file(self) -> None:
        if self._scheme is not TENSOR2TENSOR:
            raise VocabularyError(
                f"A .subwords file cannot say that its scheme is {self._scheme.name}, so its "
                "readers would give other ids.",
                "Save it as a workbench .json file, or export it for Hugging Face.",
            )

    def store_to_file(self, path: PathLike, add_single_quotes: bool = True) -> None:
        write_file(path, self.to_bytes(add_single_quotes))
        remember(self)

    def _has_specials(self, block: Block) -> bool:
        return any(map(self._special_pattern.search, block.texts))

    def _split_at_specials(self, block: Block) -> Splits:
        """The kernels split the stretches between special tokens, which then go in their places."""
        stretches: list[str] = []
        shifts, firsts, typed = [], [], []
        for text in block.texts:
            firsts.append(len(stretches))
            shifts.append(0)
            for found in self._special_pattern.finditer(text):
                stretches.append(text[shifts[-1] : found.start()])
                typed.append((len(stretches), self._special_ids[found[0]], *found.span()))
                shifts.append(found.end())
            stretches.append(text[shifts[-1] :])
        plain = self._compiled.split(blocks_of(stretches))
        following, ids, starts, ends = np.array(typed, np.int32).T
        places = plain.offsets[following]
        shift = np.repeat(np.array(shifts, np.int32), plain.lengths)
        bounds = np.array([*firsts, len(stretches)], np.int64)
        return Splits(
            np.insert(plain.ids, places, ids),
            # A text has one stretch more than it has special tokens.
            plain.offsets[bounds] + bounds - np.arange(len(bounds)),
            np.insert(plain.starts + shift, places, starts),
            np.insert(plain.ends + shift, places, ends),
            np.insert(plain.kinds, places, SPECIAL),
        )

    def _split_in_python(self, text: str) -> list[Piece]:
        pieces = []
        matched: dict[str, list[Piece]] = {}
        for words, special in self.stretches(text):
            if special is not None:
                pieces.append(Piece(special, self._entries[special], *words[0], "special"))
            elif self.spans_words:
                pieces += self.matcher.match(text, words).pieces
            else:
                for start, end in words:
                    if (word := text[start:end]) not in matched:
                        matched[word] = self.matcher.match(word).pieces
                    pieces += [
                        Piece(p.id, p.token, start + p.start, start + p.end, p.kind)
                        for p in matched[word]
                    ]
        return pieces

    @cached_property
    def _special_ids(self) -> dict[str, int]:
        return {token: token_id for token_id, token in enumerate(self.reserved_tokens) if token}

    @cached_property
    def _special_pattern(self) -> re.Pattern[str]:
        return any_of(self._special_ids)

    @cached_property
    def _compiled(self) -> BatchEncoder:
        from workbench.subword.encoding.batch import BatchEncoder

        return BatchEncoder(self.matcher)
