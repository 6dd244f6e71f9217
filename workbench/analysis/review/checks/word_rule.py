"""Words that the pre-tokenizer cuts at their vowel signs and other marks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import regex

from workbench.analysis.adapting.floor import pre_token_floor
from workbench.analysis.review.checks.sampling import sample_of
from workbench.analysis.review.evidence import MOST_EXAMPLES, excerpt
from workbench.analysis.review.findings import Finding
from workbench.analysis.review.subject import CannotCheckError, Subject
from workbench.analysis.review.wording import percentage, quoted, some
from workbench.catalog.capabilities import GreedyVocabulary, offering
from workbench.errors import VocabularyError
from workbench.text.scripts import script_of_character

# Selectors are marks too, but belong to emoji.
_MARKS = r"[[\p{Mn}\p{Mc}]--\p{Variation_Selector}]"
_MARK = regex.compile(rf"(?V1)(?<=\p{{L}}){_MARKS}")
_MARKED_WORD = regex.compile(rf"(?V1)(?<![\p{{L}}\p{{M}}])\p{{L}}++{_MARKS}[\p{{L}}\p{{M}}]*")
# More entries with a letter and its mark than would have been added by hand.
_PROOF_ENTRIES = 100
_TRIALS = ("हिन्दी किताब पढ़ो", "ที่นี่มีหนังสือ", "كِتَابٌ جَدِيدٌ", "தமிழ் மொழி")


def word_rule(subject: Subject) -> Iterator[Finding]:
    encoder, corpus = subject.encoder, subject.measured.documents
    sample = sample_of(corpus)
    marked = [(row, text) for row, text in sample if not text.isascii() and _MARK.search(text)]
    # Without a corpus, it matters only to a vocabulary that can write such scripts.
    texts = [text for _, text in marked] if sample else _written_trials(subject)
    words = [word for text in texts for word in _MARKED_WORD.findall(text)]
    try:
        if not words or not _may_be_cut(subject, words):
            return
        floor = pre_token_floor(encoder, texts)
    except VocabularyError as error:
        raise CannotCheckError(str(error)) from None
    if not floor.cuts_at_marks:
        return
    cut = min(floor.cuts_at_marks / floor.marks, 1.0)
    harmed = cut * sum(map(len, words)) / sum(len(t) for _, t in sample) if sample else 0.0
    scripts = Counter(script_of_character(word[0]) for word in words)
    spaced = sum(len(text.split()) for text in texts)
    where = "a sample of the text that has marks" if sample else "made-up test texts"
    own = offering(encoder, GreedyVocabulary) is not None
    yield Finding(
        "word_rule",
        "warning" if sample and harmed >= subject.limits.harmed_share else "note",
        (),
        f"The pre-tokenizer cuts words at {percentage(cut)} of their vowel signs and other marks "
        f"({some([script for script, _ in scripts.most_common()])}), as in "
        f"{quoted('·'.join(floor.example))}. On {where}, no vocabulary under this rule could "
        f"need fewer than {floor.pre_tokens:,} tokens for {spaced:,} words between spaces. This "
        f"one needs {floor.tokens:,}.",
        "No entry can cross such a cut, so these words stay in pieces however much the "
        "vocabulary is extended or trained on them.",
        "Train again with a word rule that keeps marks with their letters: "
        + ("the scheme unicode." if own else "bpe with the pattern o200k, for one."),
        tuple(
            excerpt(row, corpus.texts[row], at, at + len(word[0]))
            for row, text in list(dict(marked).items())[:MOST_EXAMPLES]
            if (word := _MARKED_WORD.search(text)) and (at := corpus.texts[row].find(word[0])) >= 0
        ),
        ("retrain",),
        text_share=harmed,
    )


def _written_trials(subject: Subject) -> list[str]:
    known = {text for text in subject.texts.values() if len(text) == 1}
    return [text for text in _TRIALS if not known.isdisjoint(text.replace(" ", ""))]


def _may_be_cut(subject: Subject, words: Sequence[str]) -> bool:
    """A mark that ever shares a token with its letter is not cut by rule. This spares most
    tokenizers the count of pre-tokens, which builds them a second time."""
    learnt = (text for text in subject.texts.values() if not text.isascii() and _MARK.search(text))
    if next(islice(learnt, _PROOF_ENTRIES, None), None):
        return False
    distinct = list(dict.fromkeys(words))
    splits = subject.encoder.split_batch(distinct)
    marks, joined = Counter[str](), set()
    for row, word in enumerate(map(subject.encoder.prepare, distinct)):
        starts, ends = (at[splits.row_slice(row)] for at in (splits.starts, splits.ends))
        for mark in _MARK.finditer(word):
            marks[mark[0]] += 1
            if mark[0] not in joined and np.any((starts < mark.start()) & (ends > mark.start())):
                joined.add(mark[0])
    return sum(count for mark, count in marks.items() if mark not in joined) > marks.total() / 10
