"""A published tokenizer in the kernels' terms. An adapter fills this in, without loading Numba."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# The bits of a character's class. UPPER and LOWER are o200k's two sets, which overlap.
LETTER, NUMBER, SYMBOL, SPACE, UPPER, LOWER = (1 << bit for bit in range(6))
# A pre-token by itself, which its neighbours see as an end of the text.
ALONE = 64
# A text that holds such a character, or an added token with this in place of an id, is declined.
DECLINED, DECLINED_TOKEN = 128, -2
# The rules by which text is cut into pre-tokens.
GPT2, CL100K, O200K, BERT = range(4)
# The most characters that a normalizer may write for one, as for a syllable of Hangul.
LONGEST_FORM = 3


@dataclass(frozen=True)
class BytePairs:
    # The id of each byte. A character with a byte that has none must be DECLINED.
    byte_ids: Sequence[int]
    # The left, right and joined id of each merge, in order of rank.
    merges: NDArray[np.int32]
    # The pre-tokens that are an entry whatever the merges say.
    whole_words: dict[bytes, int]


@dataclass(frozen=True)
class WordPieces:
    ids: dict[str, int]
    prefix: str
    unknown: int
    longest_word: int


@dataclass(frozen=True)
class Pipeline:
    rule: int
    most_digits: int
    added_tokens: dict[bytes, int]
    # For some characters, each one's class, and its form for WordPiece: no longer than
    # LONGEST_FORM or than its own UTF-8.
    describe: Callable[[str], Sequence[tuple[int, str]]]
    model: BytePairs | WordPieces
