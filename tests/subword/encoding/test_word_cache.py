from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.material import BAKERS, any_text, seeded
from workbench.subword.encoding import batch, word_cache

ENTRIES = wb.Builder(40, 2, 10).from_corpus(BAKERS).token_strings
# Words that differ in one byte, at each place of each length on both sides of the key's limits.
NEAR_TWINS = [
    "a" * at + "k" + "a" * (n - at) for n in (*range(26), 254, 300) for at in range(n + 1)
]


@pytest.fixture(autouse=True)
def _remember_everything(monkeypatch):
    monkeypatch.setattr(batch, "_FEWEST_TO_REMEMBER", 0)


@seeded
@given(batches=st.lists(st.lists(any_text, max_size=5), min_size=2, max_size=4))
def test_what_was_encoded_before_changes_nothing(batches):
    tokenizer = wb.Tokenizer(ENTRIES)
    for texts in batches + batches:
        assert tokenizer.encode_batch(texts).tolist() == list(map(tokenizer.encode, texts))


@pytest.mark.parametrize("most_words", [50, word_cache.MOST_WORDS])
def test_similar_words_are_told_apart_in_threads_and_in_a_full_cache(monkeypatch, most_words):
    monkeypatch.setattr(word_cache, "MOST_WORDS", most_words)
    tokenizer = wb.Tokenizer(ENTRIES)
    expected = list(map(tokenizer.encode, NEAR_TWINS))
    tokenizer.encode_batch(NEAR_TWINS[::2])
    assert len(tokenizer._compiled._cache.known.words) == min(most_words, len(NEAR_TWINS[::2]))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(tokenizer.encode_batch, [NEAR_TWINS] * 8))
    assert all(result.tolist() == expected for result in results)
