"""From one subword vocabulary to a mended one, with the map from old ids to new."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from workbench.adapters.layers import in_mode, layers_of
from workbench.catalog.capabilities import GreedyVocabulary, offering
from workbench.editing import subword_entries
from workbench.errors import SettingError, VocabularyError, collect_notices, notify, whole_number
from workbench.origin import CorpusRecord, Origin
from workbench.subword.building.builder import DEFAULT_MAXIMUM_SUBTOKEN_LENGTH, Builder
from workbench.subword.encoding.matching import Matcher
from workbench.subword.schemes.scheme import Scheme
from workbench.text.blocks import blocks_of, checked_text
from workbench.text.training.holdout import held_out
from workbench.text.training.training_text import read_with_fingerprint
from workbench.tokens import Encoder, checked_ids

# What training may ask of a learned entry, with the defaults. An edit hands these down.
_ENTRY_LIMITS = {"maximum_subtoken_length": DEFAULT_MAXIMUM_SUBTOKEN_LENGTH, "maximum_digits": None}


@dataclass(frozen=True, eq=False)
class Edited:
    encoder: Encoder
    # For each old id its new one, or -1 if the entry is gone.
    id_map: NDArray[np.int32]


def can_edit(encoder: Encoder) -> bool:
    return offering(encoder, GreedyVocabulary) is not None


def editable(encoder: Encoder) -> GreedyVocabulary:
    base = offering(encoder, GreedyVocabulary)
    if base is None:
        raise VocabularyError(
            "Only the workbench's own subword vocabularies can be edited.",
            "Train this one again.",
        )
    return base


def edit(
    encoder: Encoder,
    *,
    remove: Iterable[int] = (),
    add_words: Iterable[str] = (),
    add_reserved: Iterable[str] = (),
    shrink_to: int | None = None,
    extend_by: int | None = None,
    texts: Iterable[str] | None = None,
) -> Edited:
    """Make the changes in the order of the options, and add any missing character at the end.

    Extending learns from `texts` and moves no id. Shrinking judges by them, or else by the counts
    that training recorded.
    """
    base = editable(encoder)
    if isinstance(add_words, str) or isinstance(add_reserved, str):
        raise SettingError("Words and reserved tokens come as lists.", "Give [word] for one.")
    changes: dict[str, Any] = {
        "remove": sorted(set(checked_ids(remove, base.vocab_size))),
        "add_words": [checked_text(word, "A word") for word in add_words],
        "add_reserved": [checked_text(token, "A reserved token") for token in add_reserved],
        "shrink_to": shrink_to,
        "extend_by": extend_by,
    }
    training = in_mode(encoder, "train")
    corpus = None
    if texts is not None:
        corpus = [training.prepare(text) for text in _not_held_out(texts, base.origin.corpus)]
    reserved, scheme = len(base.reserved_tokens), base.scheme
    entries = subword_entries.without(base.symbols, reserved, set(changes["remove"]), scheme)
    words = [
        subword_entries.whole_word_entry(encoder.prepare(word), scheme, phrases=base.spans_words)
        for word in changes["add_words"]
    ]
    entries += [word for word in dict.fromkeys(words) if word not in entries]
    if changes["add_reserved"]:
        if base.roles is None:
            subword_entries.check_has_pad_and_end(reserved)
        entries, reserved = subword_entries.with_reserved(
            entries, reserved, changes["add_reserved"], scheme
        )
    entries = subword_entries.completed(entries, scheme)
    words = [*scheme.parse(base.origin.whole_words), *words]
    whole = [word for word in dict.fromkeys(words) if word in entries]
    if shrink_to is not None:
        size = changes["shrink_to"] = whole_number(shrink_to, "The size", minimum=1)
        if size >= len(entries):
            notify(f"The vocabulary has only {len(entries):,} entries, so shrinking drops none.")
        uses = _recorded_uses(base) if corpus is None else _uses(entries, corpus, scheme)
        entries = subword_entries.shrunk(entries, size, uses, {*entries[:reserved], *whole}, scheme)
    limits = {
        name: base.origin.settings[name]
        for name, default in _ENTRY_LIMITS.items()
        if base.origin.settings.get(name, default) != default
    }
    if extend_by is not None:
        changes["extend_by"] = whole_number(extend_by, "The number of new entries", minimum=1)
        entries = _extended(entries, changes["extend_by"], corpus, base, limits)
    recorded = _recorded_uses(base) if base.origin.counts else None
    origin = Origin(
        algorithm=base.origin.algorithm,
        settings={name: change for name, change in changes.items() if change} | limits,
        corpus=base.origin.corpus,
        counts=() if recorded is None else tuple(recorded[entry] for entry in entries),
        source=base.origin.source,
        parent=encoder.fingerprint,
        whole_words=tuple(map(scheme.spell, whole)),
        left_out=base.origin.left_out,
    )
    return _relayered(encoder, scheme.spellings(entries), reserved, origin)


def _not_held_out(texts: Iterable[str], record: CorpusRecord | None) -> list[str]:
    """The result keeps its parent's held-out share, so it must not learn from that."""
    read, fingerprint = read_with_fingerprint(texts)
    if record is None or record.fingerprint != fingerprint:
        return read
    return list(compress(read, ~held_out(read, record.hold_out, record.seed)))


def _relayered(old: Encoder, entries: Sequence[str], reserved: int, origin: Origin) -> Edited:
    def built(origin: Origin) -> Encoder:
        new: Encoder = editable(old).with_entries(entries, reserved, origin)
        for layer in reversed(layers_of(old)):
            new = cast(Encoder, layer.over(new))
        return new

    before, after = old.token_strings, built(origin).token_strings
    ids = {entry: i for i, entry in enumerate(after)}
    id_map = [i if after[i : i + 1] == [e] else ids.get(e, -1) for i, e in enumerate(before)]
    return Edited(built(replace(origin, id_map=tuple(id_map))), np.array(id_map, np.int32))


def _recorded_uses(base: GreedyVocabulary) -> Counter[str]:
    if not base.origin.counts:
        raise SettingError(
            "This vocabulary does not record how often its entries are used.",
            "Give a corpus.",
        )
    return Counter(dict(zip(base.symbols, base.origin.counts, strict=True)))


def _uses(entries: Sequence[str], corpus: list[str], scheme: Scheme) -> Counter[str]:
    from workbench.subword.encoding.batch import BatchEncoder

    ids = BatchEncoder(Matcher(entries, scheme)).encode(blocks_of(corpus)).ids
    return Counter(
        dict(zip(entries, np.bincount(ids, minlength=len(entries)).tolist(), strict=True))
    )


def _extended(
    entries: list[str],
    count: int,
    corpus: list[str] | None,
    former: GreedyVocabulary,
    limits: Mapping[str, Any],
) -> list[str]:
    """Offer all that a vocabulary of the new corpus holds, and keep the offers that save most.

    The entries of `former` are not offered, or those just removed would come straight back.
    """
    if corpus is None:
        raise SettingError("New entries are learned from text.", "Give a corpus.")
    known, scheme = set(entries), former.scheme
    offers: list[str] = []
    with collect_notices():
        builder = (
            Builder(1).set_scheme(scheme.name).set_maximum_digits(limits.get("maximum_digits"))
        )
        length = limits.get("maximum_subtoken_length", DEFAULT_MAXIMUM_SUBTOKEN_LENGTH)
        indexed = builder.set_maximum_subtoken_length(length).index(corpus)
        for size in (indexed.trie.floor + 2 * count, len(entries) + 2 * count):
            learned = Builder(size, maximum_threshold=None).from_index(indexed)
            offers += learned.symbols[len(learned.reserved_tokens) :]
    barred = known.union(former.symbols)
    every = subword_entries.completed(
        entries + [e for e in dict.fromkeys(offers) if e not in barred], scheme
    )
    for size in (len(entries) + 2 * count, len(entries) + count):
        uses = _uses(every, corpus, scheme)
        useful = subword_entries.completed(
            [entry for entry in every if entry in known or uses[entry]], scheme
        )
        every = subword_entries.shrunk(useful, size, uses, known, scheme)
    if (added := len(every) - len(entries)) < count:
        notify(f"The corpus gave {added:,} useful new entries, not {count:,}. Add text for more.")
    return every
