"""Changing a subword vocabulary's entries without ever breaking its round trip.

Whatever is done, the escape characters and every character within an entry keep an entry of their
own. That is all that encoding needs, here and in tensor2tensor.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from workbench.errors import SettingError, notify
from workbench.subword.schemes.scheme import Scheme
from workbench.subword.tokenizer import Tokenizer

# Entries stand in for one another, so each round of shrinking drops only a part of the excess.
_ROUNDS_PER_SHRINK = 4


def completed(entries: Sequence[str], scheme: Scheme) -> list[str]:
    """With an entry at the end for each character that lacks one."""
    missing = scheme.symbols_in(entries) - set(entries)
    return [*entries, *sorted(missing)]


def without(
    entries: Sequence[str], reserved: int, ids: Collection[int], scheme: Scheme
) -> list[str]:
    staying = [entry for i, entry in enumerate(entries) if i not in ids or i < reserved]
    needed = set(completed(staying, scheme)[len(staying) :])
    last = {entry: i for i, entry in enumerate(entries)}
    spared = {i for i in ids if i < reserved or (entries[i] in needed and last[entries[i]] == i)}
    if spared:
        shown = ", ".join(repr(scheme.spell(entries[i])) for i in sorted(spared)[:5])
        notify(
            f"{len(spared):,} of those entries stay ({shown}): they are reserved, spell escapes, "
            "or are characters that other entries contain."
        )
    return [entry for i, entry in enumerate(entries) if i not in ids or i in spared]


def whole_word_entry(word: str, scheme: Scheme, *, phrases: bool) -> str:
    parts = [word[start:end] for start, end in scheme.words.spans(word)]
    if not parts or (len(parts) > 1 and not phrases):
        raise SettingError(
            f"{word[:40]!r} cannot be one entry: text is first cut into words, here {parts!r:.80}.",
            "Add its parts, or make it a reserved token.",
        )
    return "".join(scheme.write_word(part, set(part)) for part in parts)


def check_has_pad_and_end(reserved: int) -> None:
    """Where order decides the roles, a new reserved token would otherwise take one."""
    if reserved < len(Tokenizer.RESERVED_TOKENS):
        raise SettingError(
            "This vocabulary does not begin with <pad> and <EOS>, so it can take no more reserved "
            "tokens.",
            "Train one that does.",
        )


def with_reserved(
    entries: Sequence[str], reserved: int, tokens: Iterable[str], scheme: Scheme
) -> tuple[list[str], int]:
    """Reserved tokens come first, so the ids after them move up."""
    head = list(entries[:reserved])
    for token in tokens:
        if not token:
            raise SettingError("A reserved token is empty.", "Remove it.")
        if (entry := scheme.reserved_entry(token)) not in head and entry[:-1] not in head:
            head.append(entry)
    added = head[reserved:]
    return head + [entry for entry in entries[reserved:] if entry not in added], len(head)


def shrunk(
    entries: Sequence[str],
    size: int,
    uses: Mapping[str, int],
    fixed: Collection[str],
    scheme: Scheme,
) -> list[str]:
    """Drop the entries whose loss costs the fewest tokens, given how often each is used.

    Those in `fixed` stay, even where they are repeated or empty. `entries` must be `completed`.
    """
    last = {entry: i for i, entry in enumerate(entries)}
    wasted = [i for i, e in enumerate(entries) if e not in fixed and (not e or last[e] != i)]
    gone = set(wasted[: max(len(entries) - size, 0)])
    kept = [entry for i, entry in enumerate(entries) if i not in gone]
    used = Counter(uses)
    step = max((len(kept) - size) // _ROUNDS_PER_SHRINK, 1)
    while len(kept) > size:
        present = set(kept)
        contained = scheme.symbols_in(entry for entry in kept if len(entry) > 1)
        free = [entry for entry in reversed(kept) if entry not in fixed and entry not in contained]
        if not free:
            raise SettingError(
                f"This vocabulary cannot have fewer than {len(kept):,} entries: those are "
                f"reserved, must stay whole, or spell the rest.",
                f"Ask for {len(kept):,} or more.",
            )
        loss = {entry: used[entry] * (len(_fallback(entry, present, scheme)) - 1) for entry in free}
        dropped = sorted(free, key=loss.__getitem__)[: min(step, len(kept) - size)]
        present.difference_update(dropped)
        for entry in dropped:
            for piece in _fallback(entry, present, scheme):
                used[piece] += used[entry]
        kept = [entry for entry in kept if entry in present]
    return kept


def _fallback(entry: str, present: Collection[str], scheme: Scheme) -> list[str]:
    """The pieces that would spell an entry if it were gone."""
    rest = scheme.fallback(scheme.read(entry)) if len(entry) == 1 else entry
    pieces = []
    while rest:
        piece = rest[:-1] if rest == entry else rest
        while len(piece) > 1 and piece not in present:
            piece = piece[:-1]
        pieces.append(piece)
        rest = rest[len(piece) :]
    return pieces
