"""Extending and shrinking published tokenizers, judged on held-out text."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import workbench as wb
from benchmarks.harness import SIZE, Row, Setup, documents, timed

ADDED = 4000


def adapting(setup: Setup) -> Iterator[Row]:
    held_out = {corpus: documents(setup.path(corpus, "test")) for corpus in ("multi", "docs")}

    old: Any = wb.load("HuggingFaceTB/SmolLM2-135M-Instruct")
    texts = documents(setup.path("multi"))
    seconds, edited = timed(lambda: wb.edit(old, extend_by=ADDED, texts=texts))
    new, title = edited.encoder, f"SmolLM2 with {ADDED:,} more entries from multi"
    yield Row(f"{title}, time", f"{seconds:.1f} s")
    learned = [new.decode([i]) for i in range(old.vocab_size, new.vocab_size)]
    peers = {
        "add_tokens, the words that save most": _with_added(old, _costliest_words(old, texts)),
        "add_tokens, our entries": _with_added(old, [s for s in learned if "\ufffd" not in s]),
    }
    for corpus, test in held_out.items():
        before = _tokens(old, test)
        for name, peer in peers.items():
            theirs = sum(map(len, peer.encode_batch_fast(test, add_special_tokens=False)))
            ours = f"{_tokens(new, test) / before - 1:+.1%}"
            yield Row(f"{title}, tokens on {corpus}", ours, f"{name} {theirs / before - 1:+.1%}")

    old = wb.load("FacebookAI/xlm-roberta-base")
    texts = documents(setup.path("docs"))
    seconds, edited = timed(lambda: wb.edit(old, shrink_to=SIZE, texts=texts))
    title = f"XLM-R shrunk to {SIZE:,} on docs"
    yield Row(f"{title}, time", f"{seconds:.1f} s")
    for corpus, test in held_out.items():
        before, after = (each.encode_batch(test).ids for each in (old, edited.encoder))
        unknown = (after == edited.encoder.specials.unknown).mean()
        change = f"{len(after) / len(before) - 1:+.2%}, {unknown:.2%} unknown"
        yield Row(f"{title}, tokens on {corpus}", change)


def _tokens(encoder: Any, texts: list[str]) -> int:
    return len(encoder.encode_batch(texts).ids)


def _costliest_words(encoder: Any, texts: list[str]) -> list[str]:
    """Each with the space before it, which otherwise would cost a token of its own."""
    uses = Counter(word for text in texts for word in re.findall(r" ?[^\W\d]+", text))
    lengths = encoder.encode_batch(list(uses)).lengths.tolist()
    saved = {
        word: n * (length - 1) for (word, n), length in zip(uses.items(), lengths, strict=True)
    }
    return sorted(saved, key=saved.__getitem__, reverse=True)[:ADDED]


def _with_added(encoder: Any, strings: list[str]) -> Any:
    backend = encoder.hugging_face_backend()
    backend.add_tokens(strings)
    return backend
