"""The steps of an edit for BPE, WordPiece and Unigram."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from workbench.editing.editor import (
    Edited,
    Sizes,
    child_origin,
    recorded_counts,
    under_layers_of,
)
from workbench.editing.opening import Source
from workbench.editing.request import EditRequest
from workbench.editing.vocabulary import Step, Vocabulary
from workbench.errors import CorpusError, SettingError, notify
from workbench.origin import Origin, Progress, within
from workbench.text.scripts import script_of_character
from workbench.tokenizers import bytelevel
from workbench.tokenizers.layers import innermost
from workbench.tokens import Encoder
from workbench.wording import counted

_CHARACTERS_PER_BATCH = 200_000
# No useful token is this long, and checking one takes time with the square of its length.
_LONGEST_WORD = 256


@dataclass(frozen=True, eq=False)
class ModelEditor:
    parent: Encoder
    source: Source
    vocabulary: Vocabulary
    # Tokens that were added as whole words, which shrinking keeps.
    whole: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.vocabulary)

    def changed(self, request: EditRequest) -> Self:
        vocabulary = self._without(request.remove) if request.remove else self.vocabulary
        if request.add_bytes:
            if not vocabulary.missing_bytes:
                notify("Every byte already has a token.", "no-missing-bytes")
            vocabulary = vocabulary.with_bytes()
        forms = list(
            dict.fromkeys(form for word in request.add_words for form in self._forms(word))
        )
        if forms:
            vocabulary = vocabulary.with_words(forms)
        if request.add_reserved:
            vocabulary = vocabulary.with_specials(request.add_reserved)
        whole = (*self.whole, *(form + vocabulary.suffix for form in forms))
        return replace(self, vocabulary=vocabulary, whole=whole)

    def check_size(self, size: int) -> None:
        vocabulary = self.vocabulary
        # Without bytes, the smallest size depends on the corpus's characters.
        if not (vocabulary.byte_level or vocabulary.byte_fallback):
            return
        # A token is built from fewer than two others for each of its characters.
        fixed = (vocabulary.items[i].token for i in vocabulary.fixed(set(self.whole)))
        if size < 2 * sum(map(len, fixed)):
            _check_size(size, vocabulary.shrinking([0] * len(self), set(self.whole)).smallest)

    def shrinking(self, corpus: list[str] | None, progress: Progress) -> Sizes:
        vocabulary = self.vocabulary
        if corpus is None:
            uses = self._carried(recorded_counts(self.parent))
        elif not any(corpus):
            raise CorpusError("The corpus has no text to count the tokens in.", "Give some text.")
        else:
            encoder, total = self._built(), np.zeros(len(self), np.int64)
            for batch in _batches(corpus, "Counting tokens", within(progress, 0, 0.9)):
                total += np.bincount(encoder.encode_batch(batch).ids, minlength=len(self))
            uses = total.tolist()
        progress("Ranking tokens", 0.9)
        smallest, dropped = vocabulary.shrinking(uses, set(self.whole))

        def at(size: int) -> "ModelEditor":
            _check_size(size, smallest)
            return replace(self, vocabulary=vocabulary.dropping(dropped(min(size, len(self)))))

        return Sizes(smallest, at)

    def extending(self, corpus: list[str], most: int, progress: Progress) -> Sizes:
        """Missing bytes are added first, since text that contains one is lost."""
        has_bytes = self.vocabulary.byte_level or self.vocabulary.byte_fallback
        vocabulary = self.vocabulary.with_bytes() if has_bytes else self.vocabulary
        most -= len(vocabulary) - len(self)
        words = Counter[str]()
        for batch in _batches(corpus, "Counting words", within(progress, 0, 0.6)):
            for text in batch:
                words.update(self.source.words(text))
        for word in [word for word in words if len(word) > _LONGEST_WORD]:
            uses = words.pop(word)
            for start in range(0, len(word), _LONGEST_WORD):
                words[word[start : start + _LONGEST_WORD]] += uses
        # What was just removed would come straight back.
        barred = self.source.vocabulary.ids.keys() - vocabulary.ids.keys()
        steps: list[Step] = []
        # For each number of new tokens, how many steps make them.
        ends, new = [0], set[str]()
        for step in vocabulary.learn(words, barred, within(progress, 0.6, 0.8)) if most > 0 else ():
            if len(steps) % 100 == 0:
                progress("Learning tokens", 0.8 + 0.2 * len(new) / most)
            steps.append(step)
            if step.token not in vocabulary.ids and step.token not in new:
                new.add(step.token)
                ends.append(len(steps))
                if len(new) == most:
                    break

        def at(size: int) -> "ModelEditor":
            if size <= len(self):
                return self
            if size <= len(vocabulary):
                return replace(self, vocabulary=vocabulary.dropping(range(size, len(vocabulary))))
            taken = steps[: ends[min(size - len(vocabulary), len(new))]]
            return replace(self, vocabulary=vocabulary.extended(taken) if taken else vocabulary)

        return Sizes(len(vocabulary) + min(most, len(new)), at)

    def finished(self, settings: Mapping[str, Any]) -> Edited:
        parent, old, items = self.parent, self.source.vocabulary, self.vocabulary.items
        if items and not items[-1].token:
            # A file cannot end in unused ids.
            return replace(self, vocabulary=self.vocabulary.dropping([len(items) - 1])).finished(
                settings
            )
        id_map = [-1] * len(old)
        for i, item in enumerate(items):
            if item.old_id >= 0:
                id_map[item.old_id] = i
        if parent.vocab_size > len(old):
            layered = under_layers_of(parent, self._built()).token_strings
            ids = {token: i for i, token in enumerate(layered)}
            id_map += [ids.get(token, -1) for token in parent.token_strings[len(old) :]]
        self._warn_of_lost_characters()
        origin = child_origin(
            parent,
            settings,
            counts=tuple(self._carried(parent.origin.counts)) if parent.origin.counts else (),
            id_map=tuple(id_map),
            whole_words=tuple(w for w in dict.fromkeys(self.whole) if w in self.vocabulary.ids),
        )
        encoder = under_layers_of(parent, self.source.built(self.vocabulary, origin))
        return Edited(encoder, np.array(id_map, np.int32))

    def _built(self) -> Encoder:
        if self.vocabulary is self.source.vocabulary:
            return innermost(self.parent)
        return self.source.built(self.vocabulary, Origin(source=self.parent.origin.source))

    def _carried(self, counts: Sequence[int]) -> list[int]:
        return [counts[item.old_id] if item.old_id >= 0 else 0 for item in self.vocabulary.items]

    def _without(self, ids: Sequence[int]) -> Vocabulary:
        items = self.vocabulary.items
        going = {i for i in ids if items[i].role not in ("special", "byte")}
        if spared := [items[i].token for i in ids if i not in going]:
            notify(
                f"{len(spared):,} of those tokens are kept ({self._some(spared)}), because they "
                "are special tokens or single bytes.",
                "tokens-kept",
            )
        rest = self.vocabulary.removing(going)
        kept = going | {item.old_id for item in rest.items}
        if others := [item.token for item in items if item.old_id not in kept]:
            notify(
                f"The edit also removed {counted(len(others), 'token')} that no merge could make "
                f"any more ({self._some(others)}).",
                "dependent-tokens-removed",
            )
        return rest

    def _forms(self, word: str) -> list[str]:
        """The word as the model sees it after a space, and at the start of a text."""
        word = self.parent.prepare(word).strip()
        alone, spaced = self.source.words(word), self.source.words(f"a {word}")
        spaced = spaced[len(self.source.words("a")) :]
        forms = [parts[0] for parts in (spaced, alone) if len(parts) == 1]
        known = self.vocabulary.ids.get(word)
        if known is not None and self.vocabulary.items[known].role in ("special", "added"):
            return []
        if not word or not forms:
            parts = [piece for piece in map(self._readable, alone) if piece]
            raise SettingError(
                f"{word[:40]!r} cannot be one token: the pre-tokenizer first splits it into "
                f"{parts!r:.80}.",
                "Add its parts, or make it a special token.",
            )
        if len(forms[0]) > _LONGEST_WORD:
            raise SettingError(f"{word[:40]!r}… is too long for a token.", "Add shorter words.")
        return forms

    def _readable(self, word: str) -> str:
        if self.vocabulary.byte_level:
            return bytelevel.bytes_of(word).decode(errors="replace").strip()
        return word.strip("▁ ")

    def _some(self, tokens: Sequence[str]) -> str:
        shown = list(tokens[:5])
        if self.vocabulary.byte_level:
            shown = [bytelevel.bytes_of(token).decode(errors="backslashreplace") for token in shown]
        return ", ".join(repr(token if len(token) <= 40 else f"{token[:40]}…") for token in shown)

    def _never_inside(self, token: str) -> bool:
        """Like BERT's `##中`: a mid-word token for a character that is always a whole word."""
        prefix, character = self.vocabulary.prefix, self.vocabulary.bare(token)
        is_inner = bool(prefix) and token == prefix + character
        return is_inner and all(
            self.source.words(before + character)[-1:] == [character] for before in ("a", character)
        )

    def _warn_of_lost_characters(self) -> None:
        new = self.vocabulary
        if new.byte_level or new.byte_fallback:
            return
        gone = (token for token in self.source.vocabulary.ids if token not in new.ids)
        lost = {new.bare(t) for t in gone if new.is_character(t) and not self._never_inside(t)}
        if scripts := Counter(map(script_of_character, sorted(lost))).most_common():
            named = ", ".join(f"{script} ({count:,})" for script, count in scripts)
            notify(
                f"Text with any of {counted(len(lost), 'character', 'characters')} can now become "
                f"unknown, in these scripts: {named}. To keep a script, put some of it in the "
                "corpus.",
                "characters-lost",
            )


def _check_size(size: int, smallest: int) -> None:
    if size < smallest:
        raise SettingError(
            f"This vocabulary cannot have fewer than {smallest:,} tokens. Those are its special "
            "and added tokens, any words that you added, and those needed to spell the corpus.",
            f"Ask for {smallest:,} or more.",
        )


def _batches(corpus: Sequence[str], stage: str, progress: Progress) -> Iterator[Sequence[str]]:
    start = size = 0
    for end, text in enumerate(corpus, 1):
        size += len(text)
        if size >= _CHARACTERS_PER_BATCH or end == len(corpus):
            progress(stage, start / len(corpus))
            yield corpus[start:end]
            start, size = end, 0
