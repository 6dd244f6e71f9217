"""Loading a draft back from a scratch folder, and comparing its ids with the original's."""

import random
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from workbench.errors import VocabularyError, WorkbenchError, collect_notices, first_line
from workbench.exports.draft import Draft, Encode
from workbench.exports.report import Check
from workbench.text.blocks import blocks_of
from workbench.text.samples import SAMPLES
from workbench.tokens import Encoder

_DOCUMENTS = 1000
# Hugging Face's WordPiece takes many seconds over one very long word.
_CHARACTERS = 1000
_ENTRIES = 500
# A corpus file has a document a line, so the awkward sample cannot hold these.
_AWKWARD_TOO = ("", " ", "up\ndown\n", "one two\r\n", "\ta_b\\u \\10; _ ")


def trial_texts(encoder: Encoder, corpus: Iterable[str] | None) -> dict[str, list[str]]:
    size = encoder.vocab_size
    ids = range(0, size, max(size // _ENTRIES, 1))
    specials = [encoder.entry(i).text for i in sorted(encoder.specials.ids)[:_ENTRIES]]
    own = [encoder.entry(i).text for i in ids] + [f"go {s} now{s}then" for s in specials]
    always = {"awkward sample": [*SAMPLES["awkward"].corpus(), *_AWKWARD_TOO], "own entries": own}
    return always if corpus is None else {"corpus sample": _sample(corpus), **always}


def verify(
    draft: Draft, trials: Mapping[str, Sequence[str]], neighbours: Mapping[str, bytes]
) -> tuple[Check, ...]:
    """`neighbours` are files that will lie beside the export, and that its reader consults."""
    with _refusing(draft.reader), tempfile.TemporaryDirectory() as scratch, collect_notices():
        for name, content in {**neighbours, **draft.files}.items():
            Path(scratch, name).write_bytes(content)
        encode = draft.load(Path(scratch))
        if encode is None:
            return ()
        return tuple(_compare(draft, encode, name, texts) for name, texts in trials.items())


def _compare(draft: Draft, encode: Encode, name: str, texts: Sequence[str]) -> Check:
    equal = with_unknown = skipped = 0
    for text in texts:
        try:
            ours = draft.reference.encode(text)
        except VocabularyError:
            skipped += 1
            continue
        theirs, unknown = encode(text), draft.unknown
        if theirs == ours:
            equal += 1
        elif unknown and theirs == unknown.rewrite(ours):
            with_unknown += 1
        else:
            pairs = enumerate(zip(ours, theirs, strict=False))
            at = next((i for i, (a, b) in pairs if a != b), min(len(ours), len(theirs)))
            raise VocabularyError(
                f"The export failed its check: on {text[:60]!r}, from token {at + 1}, "
                f"{draft.reader} gives {theirs[at : at + 5]} where the original gives "
                f"{ours[at : at + 5]}. Export as native, which holds everything."
            )
    return Check(name, equal, with_unknown, skipped)


def _sample(corpus: Iterable[str]) -> list[str]:
    """A seeded, even draw from the whole corpus, in one pass."""
    chance = random.Random(0)
    kept: list[str] = []
    for seen, text in enumerate(text for block in blocks_of(corpus) for text in block.texts):
        if seen < _DOCUMENTS:
            kept.append(text[:_CHARACTERS])
        elif (place := int(chance.random() * (seen + 1))) < _DOCUMENTS:
            kept[place] = text[:_CHARACTERS]
    return kept


@contextmanager
def _refusing(reader: str) -> Iterator[None]:
    try:
        yield
    except (WorkbenchError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Rust is not an Exception.
        raise VocabularyError(
            f"The export failed its check, as {reader} could not use it: {first_line(error)}. "
            "Export as native, which holds everything."
        ) from None
