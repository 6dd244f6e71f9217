from xml.etree import ElementTree

import pytest
from hypothesis import given

import workbench as wb
from tests.material import any_text, hub_tokenizer, seeded
from workbench.tokenizers.samples import sample_vocabulary

ENGLISH = sample_vocabulary("Sample: English")
SVG = "{http://www.w3.org/2000/svg}"


def texts_in(svg, size=None):
    found = ElementTree.fromstring(svg).iter(f"{SVG}text")
    return [each.text for each in found if each.get("font-size") == size]


@seeded
@given(text=any_text)
def test_any_text_draws_as_xml_of_our_own_elements(text):
    picture = ElementTree.fromstring(ENGLISH.split(text + "<script>&")._repr_svg_())
    assert {each.tag.removeprefix(SVG) for each in picture.iter()} == {
        "svg",
        "rect",
        "path",
        "text",
    }


def test_pieces_and_ids_are_drawn_in_order():
    split = ENGLISH.split("the tokenizer")
    assert "".join(texts_in(split.to_svg())) == "the·tokenizer"
    assert texts_in(split.to_svg(), "11") == [str(piece.id) for piece in split]
    assert texts_in(split.to_svg(show_ids=False), "11") == []


def test_a_character_of_several_pieces_is_drawn_once():
    gpt2 = hub_tokenizer("openai-community/gpt2")
    picture = gpt2.split("a🦉b").to_svg()
    assert texts_in(picture) == ["a", "🦉", "b"]
    assert texts_in(picture, "11")[1].split() == list(map(str, gpt2.encode("🦉")))


def test_right_to_left_words_keep_their_order():
    letters = [text for text in texts_in(ENGLISH.split("a אב גד b").to_svg()) if text.isalpha()]
    assert letters == list("aדגבאb")


def test_layers_draw_the_text_that_their_spans_refer_to():
    layered = wb.with_commands(wb.with_steps(ENGLISH, ["lowercase"]), add_block_symbols=True)
    assert "".join(texts_in(layered.split("THE[MASK]").to_svg())) == "the[MASK]"


def test_a_number_in_arabic_keeps_its_order():
    labels = texts_in(ENGLISH.split("السعر 250 دولار").to_svg(show_ids=False))
    assert "".join(labels).replace("\u200d", "") == "رالود·250·رعسلا"
    assert "250" in "".join(texts_in(ENGLISH.split("السعر 250 دولار").to_svg()))


def test_compares_rows_draw_themselves():
    tokenizers = {"<b>": ENGLISH, "Lower": wb.with_steps(ENGLISH, ["lowercase"])}
    rows = wb.compare_splits(tokenizers, "The Baker")
    assert rows == {name: each.split("The Baker") for name, each in tokenizers.items()}
    picture = rows._repr_svg_()
    assert texts_in(picture, "14") == [f"{name}: {len(rows[name])} tokens" for name in tokenizers]
    assert "".join(texts_in(picture)).replace("_", "").replace("·", "") == "TheBakerthebaker"
    assert str(rows["Lower"][0].id) in texts_in(rows.to_svg(show_ids=True), "11")


@pytest.mark.parametrize(
    ("tokenizers", "text"), [([ENGLISH], "a"), ({"a": "mistral"}, "a"), ({"a": ENGLISH}, ["a"])]
)
def test_rows_need_named_tokenizers_and_one_text(tokenizers, text):
    with pytest.raises(wb.WorkbenchError):
        wb.compare_splits(tokenizers, text)


def test_a_result_shows_as_its_report_with_the_users_text_as_text():
    shown = wb.count_prompt({"<img>": ENGLISH}, "the baker")._repr_html_()
    assert f"takes {len(ENGLISH.encode('the baker'))} tokens with &lt;img&gt;" in shown
    assert "<img" not in shown
    assert "have the same vocabulary" in wb.diff(ENGLISH, ENGLISH, ["a"])._repr_html_()
