import json
import random
import re

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.shell import run
from tests.tokenizers.test_protocol import saved
from workbench.analysis.explore import search
from workbench.analysis.explore.card import card
from workbench.analysis.explore.catalogue import catalogue_of
from workbench.analysis.explore.overlap import overlap
from workbench.analysis.explore.search import Query, found
from workbench.analysis.explore.views import VIEWS, view_of
from workbench.analysis.measuring.documents import documents_of
from workbench.cli.reports import terminal_text
from workbench.report import Report
from workbench.tokenizers.bare_files import from_wordpiece_list
from workbench.tokenizers.samples import matched_sample, sample_vocabulary


def pieces(*tokens):
    return from_wordpiece_list(["[UNK]", *tokens], "vocab.txt", lowercase=False)


TOKENS = ["kingdom", "##king", "King", "king", "भारत", "ไทย", "عربي", "🦉", "ᚠᚢ", "ᱚᱛ", "##a\u202e"]
SMALL = catalogue_of(pieces(*TOKENS, "2", "(", "=1+x"))


@pytest.mark.parametrize("algorithm", ["bpe", "wordpiece", "unigram", "subword", "sentencepiece"])
def test_the_texts_of_a_split_read_as_the_text(algorithm):
    encoder = saved(algorithm) if algorithm == "sentencepiece" else matched_sample(algorithm)
    table, text = wb.vocabulary(encoder), "he baker waked a baker"
    assert table.index.name == "id"
    assert table["token"].tolist() == encoder.token_strings
    assert "".join(table["text"][encoder.encode(text)]).strip() == text


def test_byte_level_tokens_give_back_every_byte():
    encoder, text = matched_sample("bpe"), " भारत ไทย عربي 🦉 \\x41\n\t"
    catalogue = catalogue_of(encoder)
    assert b"".join(catalogue.contents[i] for i in encoder.encode(text)) == text.encode()
    assert set(catalogue.table["role"][encoder.encode("🦉")]) == {"broken"}


def test_every_script_has_its_name():
    scripts = ["Devanagari", "Thai", "Arabic", "Symbols", "Runic", "Ol Chiki"]
    assert SMALL.table["script"][5:11].tolist() == scripts


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        (Query(" king"), [4, 3, 1]),
        (Query("␣KINGD"), [1]),
        (Query("king", role="word part"), [2]),
        (Query("2"), [2, 12]),
        (Query("("), [13]),
        (Query("##k"), [2]),
        (Query("U+202E"), [11]),
        (Query("🦉"), [8]),
        (Query("\ud83e"), []),
        (Query(script="Thai"), [6]),
        (Query(view="special"), [0]),
        (Query("king", order="Longest"), [1, 3, 4, 2]),
        (Query("^ king$", regex=True), [4]),
        (Query(r"^\s\w{4}$", regex=True), [3, 4, 5, 7]),
        (Query(r"[\u0e00-\u0e7f\d]", regex=True), [6, 12, 14]),
        (Query("(.*)*(.+)+z$", regex=True), []),
    ],
)
def test_search(query, ids):
    assert found(SMALL, query).tolist() == ids


def test_a_page_may_add_counts_and_narrow_the_list():
    counts = pd.DataFrame({"uses": [0, 1, 6, 3, *[9] * 11]})
    assert found(SMALL, Query(order="Most used"), counts, among=(1, 2, 3)).tolist() == [2, 3, 1]


def test_a_leading_space_finds_a_word_where_tokens_mark_its_end():
    catalogue = catalogue_of(sample_vocabulary("Sample: English"))
    assert catalogue.tokens[found(catalogue, Query(" king"))[0]] == "king_"


@pytest.mark.parametrize("pattern", ["(", "(a{1000}){1000}", r"(.)\1", "a" * 301, "\\"])
def test_a_bad_pattern_is_refused(pattern):
    with pytest.raises(wb.WorkbenchError, match=r"does not compile|over 300"):
        found(SMALL, Query(pattern, regex=True))


def test_a_slow_pattern_is_stopped(monkeypatch):
    monkeypatch.setattr(search, "PATTERN_SECONDS", 0.001)
    with pytest.raises(wb.WorkbenchError, match="takes too long"):
        found(catalogue_of(matched_sample("bpe")), Query(r"\w{30}", regex=True))


def test_views():
    numbers = catalogue_of(pieces(*map(str, range(124)), "##4567"))
    assert view_of(numbers, "numbers").sentence == (
        "Every number from 0 to 123 has a token, and 124 has none. The longest has 4 digits. "
        "1234567 is cut as 123 | 4567."
    )
    words = catalogue_of(pieces("bake", "cake", "lake", "xqzjvw", "make", "baker", "maker"))
    assert [view_of(words, name).ids[0] for name in ("strangest", "longest")] == [4, 4]
    assert [len(view_of(catalogue_of(pieces()), name).ids) for name in VIEWS] == [1, 0, 0, 0, 1, 0]


def test_a_card_has_the_merges_that_the_tokenizer_makes():
    encoder = matched_sample("bpe")
    catalogue, (id,) = catalogue_of(encoder), encoder.encode(" baker")
    documents = documents_of(["a baker, a baker", "none", "the baker", "no"])
    embeddings = np.random.default_rng(0).normal(size=(encoder.vocab_size, 16)).astype(np.float32)
    embeddings[77] = 3 * embeddings[id]
    others = {"Other": pieces("a", "bak", "##er")}
    report = Report("", "", card(catalogue, id, others, documents, embeddings))
    merges = wb.explain(encoder, " baker").words[0].derivation.merges
    rows = report.section("merges").blocks[0].rows
    assert {tuple(row[0].ids) for row in rows} == {(m.left.id, m.right.id) for m in merges}
    assert report.section("nearest").blocks[0].rows[0][0].ids == [77]
    text = terminal_text(report)
    assert "Used 3 times, in 2 of 4 documents (50%)" in text
    assert "20 62 61 6b 65 72" in text
    assert re.search("Other +2 +'bak'.*'er'", text)
    for part in rows[-1][0].ids:
        blocks = card(catalogue, part, {})
        built = next(b for b in blocks if getattr(b, "title", "") == "Tokens built on it").blocks[0]
        assert id in built.ids or built.more


def test_only_a_shared_sequence_shows_that_one_was_built_on_another():
    words = [f"w{n}" for n in random.Random(0).sample(range(999), 200)]

    def relation(other):
        record = overlap({"A": pieces(*words[:100]), "B": pieces(*other)}).record()
        return record["pairs"][0]["relation"], list(record["scripts"]["All"].values())

    assert relation(words) == ("built on", [100, 0, 100])
    assert relation(words[30:]) == ("common base", [70, 30, 100])
    assert relation(sorted(words)) == ("unrelated", [100, 0, 100])
    assert relation(words[:100]) == ("same", [100, 0, 0])


def test_the_command_gives_what_the_table_has():
    command = ["workbench", "tokens", "Sample: English"]
    table = wb.vocabulary(sample_vocabulary("Sample: English")).reset_index()
    rows = json.loads(run([*command, "--regex", "^king", "--json"]))
    assert rows == table[table["text"].str.startswith("king")].to_dict("records") != []
    assert "'king '" in run([*command, "--search", "king", "--limit", "1"])
    assert json.loads(run([*command, "--card", "300", "--json"]))["token"] == table["token"][300]
    assert "Only Sample: Chat" in run([*command, "--with", "Sample: Chat"])


@pytest.mark.parametrize(("algorithm", "explained"), [("bpe", True), ("wordpiece", False)])
def test_a_card_explains_a_byte_level_spelling(algorithm, explained):
    encoder = matched_sample(algorithm)
    blocks = card(catalogue_of(encoder), encoder.encode("in the")[-1], {})
    assert ("one character for each byte" in terminal_text(Report("", "", blocks))) == explained
