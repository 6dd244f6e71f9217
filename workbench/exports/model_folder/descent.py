"""Whether a tokenizer descends from a model's own, and so which row each of its entries had.

Rows follow spellings, so a wrong model would load and run, and give nonsense. It is refused unless
the tokenizer's history or its contents show the descent.
"""

from collections.abc import Sequence

from workbench.errors import ModelError
from workbench.origin import Origin
from workbench.tokens import Encoder

# Unrelated vocabularies share their characters and first few merges, but never so many in order.
_CONVINCING_RUN = 500
_TELLING_ENTRIES = 3


def old_ids(own: Encoder, new: Encoder) -> list[int]:
    """For each new id, the id of that entry in the model's own tokenizer, or -1."""
    before = own.token_strings
    ids = {token: i for i, token in enumerate(before) if token}
    return [
        i if before[i : i + 1] == [token] else ids.get(token, -1)
        for i, token in enumerate(new.token_strings)
    ]


def is_recorded_ancestor(own: Encoder, origin: Origin) -> bool:
    return own.fingerprint in (origin.parent, *origin.ancestors)


def check_descent(own: Encoder, new: Encoder, origin: Origin, model: str) -> None:
    """`own` is the model's tokenizer, and `new` the edited one as it will be written."""
    if is_recorded_ancestor(own, origin):
        return
    sources = old_ids(own, new)
    if _has_the_parents_ids(own, sources, origin.id_map):
        # The parent itself, saved otherwise. With more entries, it is another edit of the parent.
        if own.specials.ids.issuperset(range(len(origin.id_map), own.vocab_size)):
            return
    elif _keeps_the_order(own, new, sources):
        return
    if origin.parent:
        source = f" ({origin.source})" if origin.source else ""
        raise ModelError(
            f"The weights of {model!r} do not belong to the tokenizer that this one was edited "
            f"from{source}.",
            "Give that tokenizer's model, or edit this model's own tokenizer.",
        )
    raise ModelError(
        f"This tokenizer records no parent, and its entries do not show it to be an edit of the "
        f"tokenizer of {model!r}, so the weights do not belong to it.",
        "Edit that model's tokenizer, and give the result as the native file.",
    )


def _has_the_parents_ids(own: Encoder, sources: Sequence[int], id_map: Sequence[int]) -> bool:
    kept = [(old, new) for old, new in enumerate(id_map) if 0 <= new < len(sources)]
    return 0 < len(id_map) <= own.vocab_size and all(sources[new] == old for old, new in kept)


def _keeps_the_order(own: Encoder, new: Encoder, sources: Sequence[int]) -> bool:
    """An edit leaves the entries that it keeps in their order, and puts new ones after them."""
    if own.token_strings == new.token_strings:
        return True
    learned = [sources[i] for i in _learned_ids(new)]
    run, last = 0, -1
    for old in learned:
        if old <= last:
            break
        run, last = run + 1, old
    shared = [old for old in learned if old >= 0]
    # Dropped entries that are learned again come in a new order. In the old one, with others in
    # between, they show that the model's tokenizer is the one that was shrunk.
    if len(shared) - run >= _TELLING_ENTRIES and shared == sorted(shared):
        return False
    fewest = min(len(learned), len(_learned_ids(own)))
    return run >= max(1, len(shared) / 2, min(_CONVINCING_RUN, fewest / 2))


def _learned_ids(encoder: Encoder) -> list[int]:
    """Single characters, bytes and special tokens are much the same in any vocabulary."""
    specials = encoder.specials.ids
    return [
        i
        for i, token in enumerate(encoder.token_strings)
        if len(token.removeprefix("##")) > 1 and i not in specials and not token.startswith("<0x")
    ]
