"""A tiktoken encoding, in which an entry's id is also the rank of its merge."""

from dataclasses import replace

import regex

from workbench.adapters import bytelevel
from workbench.adapters.openai import TiktokenEncoder
from workbench.editing.algorithms.bpe import Bpe
from workbench.editing.algorithms.vocabulary import Item, Vocabulary
from workbench.editing.formats.source import any_of
from workbench.errors import VocabularyError, first_line
from workbench.origin import Origin
from workbench.tokens import Encoder


class TiktokenSource:
    def __init__(self, encoder: TiktokenEncoder) -> None:
        self._model, specials = encoder.model, encoder.specials.ids
        self._found = any_of(self._model.special_tokens if encoder.recognises_specials else ())
        items = [
            Item(t, "special" if i in specials else "byte" if len(t) == 1 else "learned", -i, i)
            for i, t in enumerate(encoder.token_strings)
        ]
        self.vocabulary = Bpe(items, byte_level=True, ignores_merges=True)

    def words(self, text: str) -> list[str]:
        try:
            pattern = regex.compile(self._model.pattern)
        except regex.error as error:
            raise VocabularyError(
                f"Only tiktoken can read this encoding's pattern: {first_line(error)}.",
                "Load it with the pattern in a more usual syntax.",
            ) from None
        found = (word[0] for part in self._found.split(text) for word in pattern.finditer(part))
        return [bytelevel.spell(word.encode()) for word in found if word]

    def built(self, vocabulary: Vocabulary, origin: Origin) -> Encoder:
        items = vocabulary.items
        moved = {item.old_id: i for i, item in enumerate(items)}
        # Several spellings may share an id.
        specials = {token: moved[i] for token, i in self._model.special_tokens.items()}
        specials |= {item.token: i for i, item in enumerate(items) if item.role == "special"}
        entries = ["" if item.role == "special" else item.token for item in items]
        while not entries[-1]:
            entries.pop()
        model = replace(self._model, entries=entries, special_tokens=specials)
        return TiktokenEncoder(model, origin)
