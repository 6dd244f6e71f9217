import re

import pytest

import workbench as wb
from workbench.tokenizers.bytelevel import ALPHABET, bytes_of
from workbench.ui.widgets.next_tokens import ending_markup, odds_markup


@pytest.fixture(scope="module")
def encoder():
    return wb.load("mistral")


def likeliest(encoder, *texts):
    ids = [encoder.encode(text)[0] for text in texts]
    return [(id, encoder.token_strings[id], 0.1) for id in ids]


@pytest.mark.parametrize(
    ("prompt", "expected", "repaired"),
    [
        ("It is Par", [" the", " Paris"], "It is"),
        ("It is the", [" their", " the"], None),
        ("It is Par", [" the", " a"], None),
        ("Par", [" Paris"], None),
        ("It is ", [" the"], "It is"),
    ],
)
def test_a_word_is_unfinished_if_only_a_longer_one_is_expected(encoder, prompt, expected, repaired):
    markup = ending_markup(encoder, prompt, lambda text: likeliest(encoder, *expected))
    captions = re.findall("</strong> (.*?)</caption>", markup)
    shown = [re.sub("<.*?>", "", caption).replace("␣", " ") for caption in captions]
    assert shown == ([prompt, repaired] if repaired else [])


def test_only_a_real_space_is_marked_and_no_letter_is_cut(encoder):
    id = next(
        id
        for id, token in enumerate(encoder.token_strings)
        if ALPHABET.issuperset(token) and bytes_of(token) == b" \xe0\xa4"
    )
    markup = odds_markup(encoder, "After", "की" * 30 + "a", [(id, encoder.token_strings[id], 0.5)])
    assert "<i>␣</i>&lt;E0&gt;&lt;A4&gt;" in markup
    assert f"…{'की' * 13}a" in markup
