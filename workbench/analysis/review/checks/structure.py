"""Faults in the list of entries itself."""

from collections.abc import Iterator
from itertools import count

from workbench.adapters.layers import innermost
from workbench.analysis.review.evidence import MOST_EXAMPLES, excerpt
from workbench.analysis.review.findings import Example, Finding
from workbench.analysis.review.subject import CannotCheckError, Subject
from workbench.analysis.review.wording import quoted, some
from workbench.errors import VocabularyError
from workbench.subword.schemes.tensor2tensor import TENSOR2TENSOR
from workbench.wording import counted

# A private-use character, which no vocabulary should have learnt.
_STRANGER = "\U0010fffd"


def duplicate(subject: Subject) -> Iterator[Finding]:
    tokens, special = subject.tokens, subject.encoder.specials.ids
    last = {token: i for i, token in enumerate(tokens)}
    spare = [i for i, token in enumerate(tokens) if token and last[token] != i]
    pairs = [f"{quoted(subject.spelling(i))} (ids {i} and {last[tokens[i]]})" for i in spare]
    if spare:
        yield Finding(
            "duplicate",
            "error",
            # One copy stays out of the finding, so that removing the finding keeps it.
            tuple(dict.fromkeys(last[tokens[i]] if i in special else i for i in spare)),
            f"{counted(len(spare), 'entry is', 'entries are')} listed twice: {some(pairs)}.",
            "Only one copy is ever emitted, and tools disagree about which.",
            "Remove the spare copies.",
            subject.examples([last[tokens[i]] for i in spare]),
            ("remove",),
        )
    # tiktoken leaves ids unassigned between its last entry and its special tokens.
    ordinary = max((i for i, token in enumerate(tokens) if token and i not in special), default=0)
    unassigned = range(ordinary, max(special, default=0))
    # Its files give each entry an id, so there a gap anywhere shifts nothing.
    if getattr(getattr(innermost(subject.encoder), "model", None), "type", None) == "tiktoken":
        return
    if empty := [i for i, token in enumerate(tokens) if not token and i not in unassigned]:
        yield Finding(
            "duplicate",
            "error",
            tuple(empty),
            f"{counted(len(empty), 'entry is', 'entries are')} empty: "
            f"{some([f'id {i}' for i in empty])}.",
            "An empty entry stands for nothing, and a tool that skips it shifts every later id. "
            "Often a line break in an entry has damaged the file.",
            "Remove the empty entries.",
            actions=("remove",),
        )


def missing_character(subject: Subject) -> Iterator[Finding]:
    if escapes := _escapes(subject):
        # Reserved tokens, which come first, are part of the alphabet. Added commands are not.
        special = subject.encoder.specials.ids
        reserved = next(i for i in count() if i not in special)
        spellings = [
            "" if i > reserved and i in special else token for i, token in enumerate(subject.tokens)
        ]
        missing = (set("".join(spellings)) | TENSOR2TENSOR.required) - set(spellings)
        why = (
            "Matching can get stuck on such a character. tensor2tensor then fails, and "
            "here the character is escaped if that is possible, at the cost of several tokens."
        )
    else:
        spellings = [subject.texts.get(i, "") for i in range(len(subject.tokens))]
        missing = _unknown_alone(subject)
        why = "Outside the few entries that hold it, such a character is lost."
    if missing:
        named = some([quoted(character) for character in sorted(missing)], 8)
        needed = sorted(missing & TENSOR2TENSOR.required) if escapes else []
        yield Finding(
            "missing_character",
            "error",
            tuple(i for i, spelling in enumerate(spellings) if not missing.isdisjoint(spelling)),
            f"No entry of its own for {counted(len(missing), 'character')}: {named}."
            + (f" Escapes need {some(list(map(quoted, needed)), 14)}." if needed else ""),
            why,
            "Add an entry for each, at the end so that no id moves.",
            _occurrences(subject, sorted(missing)),
            ("complete",),
        )


def _escapes(subject: Subject) -> bool:
    """Whether characters outside the alphabet are written as escapes."""
    if any(entry.kind == "escape" for entry in subject.entries):
        return True
    try:
        return any(piece.kind == "escape" for piece in subject.encoder.split(_STRANGER))
    except VocabularyError:
        return subject.encoder.lossless


def _unknown_alone(subject: Subject) -> set[str]:
    unknown = subject.encoder.specials.unknown
    if unknown is None:
        return set()
    # Two words run together are one unknown word only to a vocabulary of whole words.
    words = [text for text in subject.texts.values() if text.isalpha()][:200]
    joined = subject.probe([word * 2 for word in words if len(word) > 1 and word.isascii()])
    if subject.encoder.origin.algorithm == "word" or set(joined.lengths.tolist()) == {1}:
        raise CannotCheckError("A vocabulary of whole words does not spell with characters.")
    characters = sorted(set("".join(subject.texts.values())))
    rows = zip(characters, subject.probe(characters), strict=True)
    return {character for character, ids in rows if unknown in ids and not character.isspace()}


def _occurrences(subject: Subject, characters: list[str]) -> tuple[Example, ...]:
    corpus, examples = subject.measured.prepared, []
    for character in characters[:MOST_EXAMPLES]:
        for row, text in enumerate(corpus.texts):
            if (at := text.find(character)) >= 0:
                examples.append(excerpt(row, text, at, at + 1))
                break
    return tuple(examples)
