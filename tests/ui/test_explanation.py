import html
import re

from workbench.subword.tokenizer import Tokenizer
from workbench.tokens import Piece
from workbench.ui.explanation import explain_span

TOKENIZER = Tokenizer(["<pad>_", "<EOS>_", "ab", *"abce \\_u;0123456789"])


def explained(text, span):
    panel = explain_span(TOKENIZER, text, TOKENIZER.split(text), span)
    return panel and (panel.span, html.unescape(re.sub("<[^>]+>", "", panel.html)))


def test_a_word_is_explained_from_escapes_to_ids():
    span, shown = explained("c abé", (2, 3))
    assert span == (2, 5)
    assert "ab\\233;_" in shown
    assert "é → \\233; U+00E9 LATIN SMALL LETTER E WITH ACUTE" in shown
    assert "ab\\2 ab\\ab id 2" in shown
    assert shown.endswith(" ".join(map(str, TOKENIZER.encode("abé"))))


def test_a_letter_and_its_accent_are_both_explained():
    span, shown = explained("ce\u0301", (1, 3))
    assert span == (0, 3)
    assert "ce_" in shown
    assert "COMBINING ACUTE ACCENT" in shown


def test_an_implied_space_and_a_span_past_the_end_have_no_explanation():
    assert explained("a b", (1, 2)) is None
    assert explained("a b", (7, 9)) is None


def test_another_encoder_is_explained_by_its_pieces_and_markup_stays_text():
    pieces = [Piece(7, "<b>", 0, 1), Piece(8, "##y", 1, 2), Piece(9, "z", 3, 4)]
    panel = explain_span(object(), "xy z", pieces, (0, 1))
    assert panel.span == (0, 2)
    assert "&lt;b&gt;" in panel.html
    assert "<code>7 8</code>" in panel.html
