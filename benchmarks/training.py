"""From a list of strings to a finished vocabulary, and from a list of strings to ids."""

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product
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
        ours, our_peak = in_new_process(_time_training, "subword", path, setup.repeats)
        theirs = {name: in_new_process(_time_training, name, path, 1) for name in peers.TRAINERS}
        fastest = min(theirs, key=lambda name: theirs[name][0])
        seconds = min(theirs[fastest][0], _time_training(fastest, path, setup.repeats))
        yield against(f"Train subword, {corpus}", ours, f"fastest: {fastest}", seconds)
        bpe, bpe_peak = theirs[peers.HUGGING_FACE]
        yield against(f"Train subword, {corpus}", ours, peers.HUGGING_FACE, bpe)
        yield Row(
            f"Peak memory, subword, {corpus}",
            f"{our_peak:.0f} MB",
            f"{peers.HUGGING_FACE} {bpe_peak:.0f} MB",
            f"{our_peak / bpe_peak:.2f} of it",
        )
        for algorithm in ("compact", "phrase"):
            seconds = _time_training(algorithm, path, 1)
            yield against(f"Train {algorithm}, {corpus}", seconds, peers.HUGGING_FACE, bpe)
        if setup.with_tensor2tensor and corpus == setup.corpora[0]:
            yield from _against_tensor2tensor(setup, corpus, ours)


def schemes(setup: Setup) -> Iterator[Row]:
    """The two schemes take turns, so that a change in the machine's speed falls on both."""
    compile_kernels()
    for corpus, algorithm in product(setup.corpora, ("subword", "compact", "phrase")):
        train = partial(wb.train, documents(setup.path(corpus)), SIZE, algorithm)
        turns = [
            [timed(partial(train, scheme=scheme))[0] for scheme in ("unicode", "tensor2tensor")]
            for _ in range(setup.repeats)
        ]
        new, old = map(min, zip(*turns, strict=True))
        yield against(f"Train {algorithm}, unicode scheme, {corpus}", new, "old scheme", old)


def encoding(setup: Setup) -> Iterator[Row]:
    compile_kernels()
    for corpus in setup.corpora:
        texts = documents(setup.path(corpus))
        rivals = wb.train(texts, SIZE), peers.gigatoken_gpt2()
        passes = [
            [timed(partial(rival.encode_batch, texts))[0] for rival in rivals]
            for _ in range(1 + setup.repeats)
        ]
        later = [min(seconds) for seconds in zip(*passes[1:], strict=True)]
        for name, (ours, theirs) in (("first pass", passes[0]), ("later pass", later)):
            yield against(f"encode_batch, {name}, {corpus}", ours, "gigatoken", theirs)
        if corpus == setup.corpora[0]:
            bpe = peers.train_hugging_face_bpe(texts, SIZE)
            theirs, _ = timed(partial(bpe.encode_batch_fast, texts))
            yield against(
                f"encode_batch, first pass, {corpus}", passes[0][0], "Hugging Face", theirs
            )


def _time_training(name: str, path: Path, repeats: int) -> float:
    if name not in peers.TRAINERS:
        compile_kernels()
    train = peers.TRAINERS.get(name, partial(wb.train, algorithm=name))
    return best_of(repeats, partial(train, documents(path), SIZE))


def _against_tensor2tensor(setup: Setup, corpus: str, ours: float) -> Iterator[Row]:
    original = peers.tensor2tensor_encoder().SubwordTextEncoder
    texts, held_out = documents(setup.path(corpus)), documents(setup.path(corpus, "test"))
    build = partial(original.build_from_generator, texts, SIZE, max_subtoken_length=200)
    seconds, built = timed(build)
    yield against(f"Train subword, {corpus}", ours, "tensor2tensor", seconds)
    same_entries = built.all_subtoken_strings == tuple(wb.train(texts, SIZE).token_strings)
    yield Row(f"Same entries as tensor2tensor, {corpus}", str(same_entries))
    for algorithm in ("subword", "compact"):
        tokenizer = wb.train(texts, SIZE, algorithm)
        with tempfile.TemporaryDirectory() as folder:
            tokenizer.store_to_file(f"{folder}/ours.subwords")
            reader = original(f"{folder}/ours.subwords")
        same = list(map(reader.encode, held_out)) == tokenizer.encode_batch(held_out).tolist()
        yield Row(f"tensor2tensor reads {algorithm} to the same ids, {corpus}", str(same))
