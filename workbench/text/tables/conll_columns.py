"""Telling words from tags, numbers and ids in the columns of a CoNLL file that names none."""

import re
from collections.abc import Sequence
from itertools import pairwise

# Each sentence's lines, as cells. All lines have the same number of them.
Sentences = Sequence[Sequence[Sequence[str]]]

SPAN_TAG = re.compile(r"O|[BIESLUM]([-_]\S+)?")
# Those of Universal Dependencies and of the Penn Treebank.
_PART_OF_SPEECH = re.compile(
    r"AD[JPV]|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB|PRT"
    r"|CC|CD|[PW]?DT|EX|FW|IN|(JJ|RB)[RS]?|MD|NNP?S?|POS|(PRP|WP)\$?|RP|TO|UH|VB[DGNPZ]?|WRB"
)


def column(sentences: Sentences, place: int) -> list[str]:
    return [row[place].strip() for rows in sentences for row in rows]


def are_tags(cells: Sequence[str]) -> bool:
    """Whether they are of a well-known set. Capitals alone could be surnames, grades or classes."""
    kinds = set(cells)
    if all(map(SPAN_TAG.fullmatch, kinds)):
        marks, typed = {tag[0] for tag in kinds}, any(tag[1:] for tag in kinds)
        return (
            marks == {"O"}
            or marks >= {"B", "I"}
            or marks >= {"B", "E"}
            or (typed and ("O" in marks or marks <= {"B", "I"}))
        )
    named = [cell for cell in cells if any(map(str.isalnum, cell))]
    known = list(filter(_PART_OF_SPEECH.fullmatch, named))
    return len(set(known)) > 1 and len(known) >= 0.8 * len(named)


def counts_words(sentences: Sentences, place: int) -> bool:
    """Whether the column goes up by one on each line of a sentence, from whatever number."""
    return all(re.fullmatch("[0-9]{1,18}", cell) for cell in column(sentences, place)) and all(
        int(after[place]) == int(before[place]) + 1
        for rows in sentences
        for before, after in pairwise(rows)
    )


def word_column(sentences: Sentences) -> int | None:
    """The first that holds neither tags, numbers nor a sentence's id. None if that is in doubt."""
    if not sentences:
        return 0
    columns = [column(sentences, place) for place in range(len(sentences[0][0]))]
    others = [place for place, cells in enumerate(columns) if not are_tags(cells)]
    varied = [
        place
        for place in others
        if not all(re.search("[0-9]", cell) for cell in columns[place])
        and not _is_of_the_sentence(sentences, place)
    ]
    last = len(columns) - 1
    # The last column has the tags, unless those before it are accounted for.
    if varied == [last] and others[:-1] and not any(counts_words(sentences, p) for p in others):
        varied = []
    if not varied:
        return next(
            (p for p in others if not counts_words(sentences, p)), others[0] if others else 0
        )
    # Tags of an unknown set may come first, and there are fewer kinds of them than of words.
    kinds = [len(set(columns[place])) for place in varied]
    return None if max(kinds) >= 1.5 * kinds[0] else varied[0]


def _is_of_the_sentence(sentences: Sentences, place: int) -> bool:
    long = [rows for rows in sentences if rows[1:]]
    return bool(long) and all(len({row[place] for row in rows}) == 1 for rows in long)
