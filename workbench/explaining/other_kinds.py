"""The replays of tiktoken, TensorFlow Datasets, word and character lists, and our own schemes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import regex

from workbench.adapters import bytelevel
from workbench.explaining import bpe
from workbench.explaining.pipeline import Pipeline, attempt
from workbench.explaining.records import Derivation, Part, byte_edges, single
from workbench.subword.encoding.explain import explain_all

if TYPE_CHECKING:
    from workbench.adapters.openai import TiktokenEncoder
    from workbench.adapters.tfds import TfdsEncoder
    from workbench.adapters.words import WordEncoder
    from workbench.subword.tokenizer import Tokenizer


def of_tiktoken(encoder: TiktokenEncoder) -> Pipeline:
    """It lists no merges: a pair's rank is the id of the entry that it would make."""
    model = encoder.model
    ids = {bytelevel.bytes_of(entry): i for i, entry in enumerate(model.entries) if entry}
    typed = model.special_tokens if model.recognise_specials else {}
    specials = regex.compile(f"({'|'.join(map(regex.escape, typed)) or '(?!)'})")
    words = regex.compile(model.pattern.replace(r"\z", r"\Z"))

    def ranking(left: Part, right: Part) -> tuple[int, int] | None:
        made = ids.get(left.content + right.content)
        return None if made is None else (made, made)

    def derive(text: str) -> Iterator[Derivation]:
        for index, stretch in enumerate(specials.split(text)):
            if index % 2:
                yield single("added", stretch, typed[stretch])
                continue
            for content in (word[0].encode() for word in words.finditer(stretch) if word[0]):
                leaves = bpe.byte_parts(content, 0, [ids[bytes([byte])] for byte in content])
                yield bpe.preferring_whole(bpe.merged(content, leaves, ranking), ids.get(content))

    return Pipeline("BPE", "the encoding's pattern", derive)


def of_tfds(encoder: TfdsEncoder) -> Pipeline:
    def derived(word: str, spaced: bool) -> Derivation:
        text = word + " " * spaced
        content, edges = text.encode(), byte_edges(text)
        attempts, last = [], None
        for token_id, start, end in encoder.match(word, spaced):
            low, high = edges[start], edges[end]
            longer = range(len(text), end, -1)
            if encoder.entry(token_id).kind == "byte":
                low = last.end if last and last.end > low else low
                high = low + 1
                longer = range(len(text), start, -1) if low == edges[start] else range(0)
            last = Part(token_id, content[low:high], low, high)
            attempts.append(attempt(low, last, longer, lambda end, at=start: text[at:end]))  # type: ignore[misc]
        parts = tuple(each.taken for each in attempts if each.taken)
        return Derivation("greedy", content, parts, attempts=tuple(attempts))

    return Pipeline(
        "Longest match",
        "runs of letters and of other characters, each with one space after it",
        lambda text: (derived(*word) for word in encoder.words(text)),
    )


def of_words(encoder: WordEncoder) -> Pipeline:
    hidden = () if encoder.recognises_specials else encoder.specials.ids
    ids = {token: i for i, token in enumerate(encoder.token_strings) if i not in hidden}
    unknown = -1 if encoder.specials.unknown is None else encoder.specials.unknown

    def derive(text: str) -> Iterator[Derivation]:
        for unit in (found[0] for found in encoder.cut(text)):
            yield single("lookup", unit, ids.get(unit, unknown), unit not in ids)

    by_word = encoder.model.unit == "word"
    return Pipeline("Look-up", "at spaces" if by_word else "into characters", derive)


def of_scheme(encoder: Tokenizer) -> Pipeline:
    def derive(text: str) -> Iterator[Derivation]:
        for steps in explain_all(encoder, text):
            if steps.matches[0].id in encoder.specials.ids and not steps.rule:
                yield single("added", steps.word, steps.matches[0].id)
                continue
            # These parts lie in the escaped form, as the scheme spells it.
            content, parts = b"", []
            for match in steps.matches:
                own = match.token.encode()
                parts.append(Part(match.id, own, len(content), len(content) + len(own)))
                content += own
            yield Derivation("scheme", content, tuple(parts), scheme_steps=steps)

    return Pipeline("Longest match", f"the word rule of {encoder.scheme.name}", derive)
