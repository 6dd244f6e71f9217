from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.material import BAKERS, any_text, seeded
from workbench.subword.building.counting import find_words
from workbench.subword.encoding import word_cache
from workbench.subword.schemes import SCHEMES
from workbench.text.blocks import pack

ENTRIES = wb.Builder(40, 2, 10).from_corpus(BAKERS).token_strings
# Words that differ in one byte, at each place of each length on both sides of the key's limits.
NEAR_TWINS = [
    "a" * at + "k" + "a" * (n - at) for n in (*range(26), 254, 300) for at in range(n + 1)
]


@seeded
@given(batches=st.lists(st.lists(any_text, max_size=5), min_size=2, max_size=4))
def test_what_was_encoded_before_changes_nothing(batches):
    tokenizer = wb.Tokenizer(ENTRIES)
    for texts in batches + batches:
        assert tokenizer.encode_batch(texts).tolist() == list(map(tokenizer.encode, texts))


@pytest.mark.parametrize(("most_words", "at_once"), [(50, 1 << 16), (1 << 19, 128)])
def test_similar_words_are_told_apart_in_threads_and_in_a_full_cache(
    monkeypatch, most_words, at_once
):
    monkeypatch.setattr(word_cache, "MOST_WORDS", most_words)
    monkeypatch.setattr(word_cache, "_AT_ONCE", at_once)
    tokenizer, texts = wb.Tokenizer(ENTRIES), ["", "語" * 200, *NEAR_TWINS, ""]
    expected = list(map(tokenizer.encode, texts))
    tokenizer.encode_batch(NEAR_TWINS[::2])
    kept = [cache.words for cache in tokenizer._compiled._caches]
    assert kept == ([] if most_words == 50 else [len(NEAR_TWINS[::2])])
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(tokenizer.encode_batch, [texts] * 8))
    assert all(result.tolist() == expected for result in results)


@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)
def test_words_are_found_wherever_a_window_ends(scheme):
    random = np.random.RandomState(0)
    characters = [*"aa   .(é—कि語😀𐐀\u3000\xa0"] * 16 + list(map(chr, range(128)))
    texts = ["".join(random.choice(np.array(characters, object), n % 70)) for n in range(1400)]
    data, starts, ends, rows = find_words(pack(texts), scheme.words)
    words = [data[start:end].tobytes().decode() for start, end in zip(starts, ends, strict=True)]
    for text, first, last in zip(texts, rows, rows[1:], strict=False):
        assert words[first:last] == [text[start:end] for start, end in scheme.words.spans(text)]
