"""Cutting overlong words, on which the tokenizers library's trainers take quadratic time."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from tokenizers import PreTokenizedString, Tokenizer

LONGEST_WORD = 1000
PART = 64
# The pre-tokenizer holds the GIL, so it gets this many characters at a time.
_WINDOW = 50_000
# Any overlong word holds one of these. A word may begin with a space, which is not in the run.
_LONG_RUN = re.compile(rf"(?<![^ ])[^ ]{{{LONGEST_WORD}}}|(?<!\s)\s{{{LONGEST_WORD}}}")


def cut_long_words(
    text: str, tokenizer: Tokenizer, waiting: Callable[[], None], *, any_words: bool = False
) -> list[str]:
    """The text in parts, cut only inside what the tokenizer takes for overlong words.

    `any_words` is for a tokenizer whose words may run on through spaces.
    """
    if len(text) <= LONGEST_WORD:
        return [text]
    cuts = [0]
    for start, end in _long_words(text, tokenizer, waiting, any_words):
        cuts += range(max(start, cuts[-1]) + PART, end, PART)
    return [text[start:end] for start, end in pairwise([*cuts, len(text)])]


def _long_words(
    text: str, tokenizer: Tokenizer, waiting: Callable[[], None], any_words: bool
) -> Iterator[tuple[int, int]]:
    for at in range(0, len(text), _WINDOW):
        if at:
            waiting()
        # Windows overlap, so that a word across two is overlong in at least one.
        window = text[at : at + _WINDOW + LONGEST_WORD + 1]
        if any_words or _LONG_RUN.search(window):
            for start, end in _word_spans(window, tokenizer):
                if end - start > LONGEST_WORD:
                    yield at + start, at + end


def _word_spans(text: str, tokenizer: Tokenizer) -> list[tuple[int, int]]:
    words = PreTokenizedString(text)
    if tokenizer.normalizer:
        words.normalize(tokenizer.normalizer.normalize)
    tokenizer.pre_tokenizer.pre_tokenize(words)
    return [span for _, span, _ in words.get_splits("original", "char")]
