"""Bytes that a vocabulary of bytes has no entry for."""

import re
from collections.abc import Iterator, Sequence

from workbench.adapters.bytelevel import NEVER_IN_UTF8
from workbench.analysis.review.evidence import MOST_EXAMPLES, excerpt
from workbench.analysis.review.findings import Example, Finding
from workbench.analysis.review.subject import Subject
from workbench.analysis.review.wording import some
from workbench.catalog.capabilities import SpellingBytes, offering
from workbench.errors import VocabularyError
from workbench.wording import counted

_REMEDY = "Add the missing bytes. They take the next ids, so that none moves."


def missing_byte(subject: Subject) -> Iterator[Finding]:
    spelling = offering(subject.encoder, SpellingBytes)
    missing = spelling.missing_bytes if spelling else b""
    needed = [byte for byte in missing if byte not in NEVER_IN_UTF8]
    if needed:
        yield _needed(subject, needed, len(missing))
    if harmless := [byte for byte in missing if byte in NEVER_IN_UTF8]:
        yield Finding(
            "missing_byte",
            "note",
            (),
            f"No entry for {counted(len(harmless), 'byte')} that UTF-8 never uses: "
            f"{_named(harmless)}.",
            "No text is lost for it, but a tool that expects all 256 bytes, as tiktoken does, "
            "refuses the vocabulary.",
            _REMEDY,
            actions=("complete",),
        )


def _needed(subject: Subject, needed: Sequence[int], missing: int) -> Finding:
    message = f"{counted(missing, 'byte has', 'bytes have')} no entry"
    if len(needed) < missing:
        message += f", and text can hold {len(needed)} of them"
    message += f": {_named(needed)}."
    trial = f"a{_character_with(needed[0])}b"
    try:
        if (back := subject.encoder.decode(subject.encoder.encode(trial))) != trial:
            message += f" {trial!a} comes back as {back!a}."
    except VocabularyError:
        message += f" {trial!a} cannot be encoded."
    corpus, lost = subject.measured.prepared, 0
    examples: list[Example] = []
    content = corpus.joined.encode()
    if present := {byte for byte in needed if byte in content}:
        harmed = [c for c in set(corpus.joined) if not present.isdisjoint(c.encode())]
        # With byte fallback, a character that has an entry needs no bytes.
        harmed = sorted(set(harmed) - set(subject.texts.values()))
        pattern = re.compile("|".join(map(re.escape, harmed)) or "(?!)")
        for row, text in enumerate(corpus.texts):
            if found := pattern.search(text):
                lost += len(pattern.findall(text))
                if len(examples) < MOST_EXAMPLES:
                    examples.append(excerpt(row, text, *found.span()))
    if corpus.positions:
        message += f" The corpus has {counted(lost, 'such character') if lost else 'none'}."
    return Finding(
        "missing_byte",
        "error",
        (),
        message,
        "A vocabulary of bytes is trusted to spell any text. A character with such a byte is "
        "dropped, damaged or unknown, with no warning.",
        _REMEDY,
        tuple(examples),
        ("complete",),
        text_share=lost / max(corpus.positions - len(corpus), 1),
        vocabulary_share=len(needed) / subject.encoder.vocab_size,
    )


def _named(missing: Sequence[int]) -> str:
    return some([f"0x{byte:02X}" for byte in missing], 13)


def _character_with(byte: int) -> str:
    tails = (b"", b"\x80", b"\x80\x80", b"\xa0\x80", b"\x80\x80\x80", b"\x90\x80\x80")
    spellings = [bytes([byte]) + tail for tail in tails] + [bytes([0xC3, byte])]
    return next(t for s in spellings if (t := s.decode(errors="ignore")).encode() == s)
