"""From a list of strings to a finished vocabulary, and from a list of strings to ids."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import workbench as wb
from benchmarks import peers
from benchmarks.harness import (
    SIZE,
    Row,
    Setup,
    against,
    best_of,
    documents,
    in_new_process,
    timed,
)
from workbench.subword.warmup import compile_kernels


def training(setup: Setup) -> Iterator[Row]:
    for corpus in setup.corpora:
        path = setup.path(corpus)
        ours, our_peak = in_new_process(_time_training, wb.train, path, setup.repeats)
        bpe, bpe_peak = in_new_process(
            _time_training, peers.train_hugging_face_bpe, path, setup.repeats
        )
        yield against(f"Train, {corpus}", ours, "Hugging Face BPE", bpe)
        yield Row(
            f"Peak memory, {corpus}",
            f"{our_peak:.0f} MB",
            f"Hugging Face BPE {bpe_peak:.0f} MB",
            f"{our_peak / bpe_peak:.2f} of it",
        )
        if setup.with_tensor2tensor:
            yield from _against_tensor2tensor(setup, corpus, ours)


def encoding(setup: Setup) -> Iterator[Row]:
    for corpus in setup.corpora:
        texts = documents(setup.path(corpus))
        tokenizer, bpe = wb.train(texts, SIZE), peers.train_hugging_face_bpe(texts, SIZE)
        ours = best_of(setup.repeats, partial(tokenizer.encode_batch, texts))
        for method in ("encode_batch", "encode_batch_fast"):
            theirs = best_of(setup.repeats, partial(getattr(bpe, method), texts))
            yield against(f"encode_batch, {corpus}", ours, f"Hugging Face {method}", theirs)


def _time_training(train, path: Path, repeats: int) -> float:
    if train is wb.train:
        compile_kernels()
    return best_of(repeats, partial(train, documents(path), SIZE))


def _against_tensor2tensor(setup: Setup, corpus: str, ours: float) -> Iterator[Row]:
    original = peers.tensor2tensor_encoder().SubwordTextEncoder
    texts, held_out = documents(setup.path(corpus)), documents(setup.path(corpus, "test"))
    build = partial(original.build_from_generator, texts, SIZE, max_subtoken_length=200)
    seconds, built = timed(build)
    yield against(f"Train, {corpus}", ours, "tensor2tensor", seconds)
    tokenizer = wb.train(texts, SIZE)
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.store_to_file(f"{folder}/ours.subwords")
        reader = original(f"{folder}/ours.subwords")
    same_entries = built.all_subtoken_strings == tuple(tokenizer.token_strings)
    same_ids = list(map(reader.encode, held_out)) == tokenizer.encode_batch(held_out).tolist()
    yield Row(f"Same entries as tensor2tensor, {corpus}", str(same_entries))
    yield Row(f"tensor2tensor reads our file to the same ids, {corpus}", str(same_ids))
