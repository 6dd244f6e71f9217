"""Bytes per token on the held-out split. These figures do not depend on the machine."""

from collections.abc import Iterator

import workbench as wb
from benchmarks import peers
from benchmarks.harness import SIZE, Row, Setup, documents

_SMALL = 8192


def compression(setup: Setup) -> Iterator[Row]:
    for corpus in setup.corpora:
        texts, held_out = documents(setup.path(corpus)), documents(setup.path(corpus, "test"))
        yield from _rows(corpus, texts, held_out, SIZE, ("subword", "compact", "phrase"))
        if corpus == setup.corpora[0]:
            yield from _rows(corpus, texts, held_out, _SMALL, ("subword", "compact"))


def _rows(
    corpus: str, texts: list[str], held_out: list[str], size: int, algorithms: tuple[str, ...]
) -> Iterator[Row]:
    def row(algorithm: str, peer_name: str, peer: int) -> Row:
        ours, utf8_bytes = tokens[algorithm], sum(len(text.encode()) for text in held_out)
        return Row(
            f"Bytes per token, {algorithm}, {corpus}, {size:,}",
            f"{utf8_bytes / ours:.3f}",
            f"{peer_name} {utf8_bytes / peer:.3f}",
            f"{ours / peer - 1:+.1%} tokens",
        )

    # gigatoken's trainer is left out here, since it makes Hugging Face's choices.
    bounded = {
        peers.HUGGING_FACE: peers.train_hugging_face_bpe(texts, size).encode_batch(held_out),
        "rustbpe": peers.train_rustbpe(texts, size).batch_encode(held_out),
        "SentencePiece": peers.train_sentencepiece(texts, size).encode(held_out),
    }
    tokens = {name: sum(map(len, rows)) for name, rows in bounded.items()}
    best = min(bounded, key=tokens.__getitem__)
    for algorithm in algorithms:
        tokens[algorithm] = len(wb.train(texts, size, algorithm).encode_batch(held_out).ids)
        yield row(algorithm, f"best word-bounded: {best}", tokens[best])
    if "phrase" in algorithms:
        unsplit = peers.train_sentencepiece(texts, size, split=False).encode(held_out)
        yield row("phrase", "unsplit SentencePiece", sum(map(len, unsplit)))
