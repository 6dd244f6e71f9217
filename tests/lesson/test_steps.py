"""What each step says is checked against its tokenizer, for each kind, in many scripts."""

import html
import re
from functools import cache

import numpy as np
import pytest

import workbench as wb
from tests.material import warning
from workbench.lesson.pictures import quoted
from workbench.lesson.step import Named, Setting
from workbench.lesson.steps import STEPS, guess, languages, model_input, never_trained
from workbench.tokenizers.capabilities import chatting
from workbench.tokenizers.samples import (
    CHAT_SAMPLE,
    ENGLISH_SAMPLE,
    matched_sample,
    sample_vocabulary,
)

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
HINDI, MARKUP = "नमस्ते दुनिया", "</script><img src=x onerror=alert(1)> \u202e\0"
TEXTS = [
    "Zoë",
    HINDI,
    "สวัสดีครับ",
    "المدرسة",
    "我们的学校",
    "👩‍👩‍👧🦉",
    "?!…",
    "a_b  c",
    "\u200b",
    MARKUP,
]
KINDS = ["mistral", "mistral-7b", "wordpiece", "unigram", ENGLISH_SAMPLE, CHAT_SAMPLE]
every_kind = pytest.mark.parametrize("kind", KINDS)


@cache
def opened(kind):
    if kind.startswith("mistral"):
        return wb.load(kind)
    return sample_vocabulary(kind) if kind.startswith("Sample") else matched_sample(kind)


def shown(slug, kind="mistral", **given):
    old_and_new = [Named(name, opened(name)) for name in ("mistral-7b", "mistral")]
    setting = Setting(kind, opened(kind), lambda: old_and_new, lambda prompt: "")
    step = STEPS[slug]
    return step.show(setting, **step.values(given, lambda each: each.default))


def plain(picture):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", picture)).split())


def ids_in(picture):
    return [int(each) for each in re.findall(r"</bdi><small>(\d+)", picture)]


def in_every_box(slug, text):
    texts = {each.name: text for each in STEPS[slug].inputs if not each.options}
    return texts | {"translations": f"A: {text}\nB: b"}


@every_kind
@pytest.mark.parametrize("slug", sorted(set(STEPS) - {"merges", "growth", "never-trained"}))
def test_every_step_takes_any_script_and_keeps_it_as_text(slug, kind):
    for text in TEXTS:
        idea, picture, answer = shown(slug, kind, **in_every_box(slug, text))
        assert idea
        assert answer
        assert not re.search("<img|</script|\u202e|\0", picture)


@pytest.mark.parametrize("slug", ["merges", "growth", "never-trained"])
@pytest.mark.parametrize("text", [HINDI, "a", MARKUP * 3])
def test_a_tiny_vocabulary_learns_from_any_text(slug, text):
    picture = shown(slug, **in_every_box(slug, text)).picture
    assert not re.search("<img|\u202e|\0", picture)
    assert picture.count("</script") == (slug != "never-trained")


@every_kind
@pytest.mark.parametrize("text", ["the zorbly cat", "an 🦉"])
def test_the_first_answers_agree_with_the_tokenizer(kind, text):
    encoder = opened(kind)
    ids = encoder.encode(text)
    said = shown("three-ways", kind, text=text).answer
    found = re.findall(r"(\d+) (more|fewer) than|as many as", said)
    differences = [int(by or 0) * (-1 if way == "fewer" else 1) for by, way in found]
    assert differences == [len(ids) - len(text.split()), len(ids) - len(text)]
    assert ("no unknown token" in said) != (encoder.specials.unknown in ids)

    _, picture, said = shown("round-trip", kind, text=text, stage="Text again")
    assert f"only this. {' '.join(map(str, ids))} Text again" in plain(picture)
    earlier = shown("round-trip", kind, text=text, stage="Tokens")
    assert ("exactly as it was" in said) == (encoder.decode(ids) == text)
    assert " ".join(map(str, ids)) not in plain(earlier.picture)


@every_kind
def test_spaces_are_in_the_tokens_only_where_the_tokenizer_puts_them(kind):
    holds = kind in ("mistral", "mistral-7b", "unigram")
    said = shown("round-trip", kind, text="the old cat").answer
    assert ("keeps 2 spaces here inside" if holds else "gives 2 spaces here no token") in said


def test_enter_after_a_sentence_changes_nothing():
    text = "We walked to the river"
    assert shown("three-ways", text=f"{text}\n") == shown("three-ways", text=text)


@every_kind
def test_an_emoji_at_the_end_of_a_long_sentence_stays_in_view(kind):
    text = "We walked a long way and " * 7 + "saw an 🦉"
    _, picture, said = shown("escapes", kind, text=text)
    own, ours, wordpiece = picture.split('class="wb-labelled"')[1:]
    assert ids_in(own)[-4:] == opened(kind).encode(text)[-4:]
    assert "“🦉” is 129417" in plain(ours)
    assert "[UNK]" in wordpiece
    cost = {"wordpiece": "has 1 unknown token", ENGLISH_SAMPLE: "spends .* on escapes"}
    assert re.search(f"{kind} {cost.get(kind, 'spends [34] of its [0-9]+ tokens on bytes')}", said)


def test_bytes_are_shown_in_hex():
    assert "␣<F0><9F> " in plain(shown("escapes").picture)


@pytest.mark.parametrize(
    ("kind", "rule", "space_matters"),
    [
        ("mistral", "replays the merges", True),
        ("mistral-7b", "replays the merges", False),
        ("wordpiece", "longest token", False),
        ("unigram", "best sum", True),
        (CHAT_SAMPLE, "longest token", False),
    ],
)
def test_a_word_is_explained_by_its_tokenizers_own_rule(kind, rule, space_matters):
    idea, picture, answer = shown("word", kind)
    assert rule in idea
    assert ("wb-stepper" in picture) == ("merges" in rule)
    encoder = opened(kind)
    assert ids_in(picture) == encoder.encode("a unhappiness")[len(encoder.encode("a")) :]
    assert answer.startswith("Yes") == space_matters


@every_kind
def test_the_board_has_the_word_and_its_real_cuts(kind):
    encoder, word = opened(kind), "misunderstanding"
    picture = shown("guess", kind, words=f'"{word}",').picture
    assert "".join(re.findall(r'wb-guess-letter">(.)<', picture)) == word
    texts = [encoder.entry(id).text.strip() for id in encoder.encode(f"a {word}")[1:]]
    starts = {"".join(texts[:at]) for at in range(len(texts))} - {"", word}
    assert set(re.findall(r'data-cut aria-label="Cut after (\w+)"', picture)) == starts


def test_a_space_that_is_its_own_token_does_not_change_the_word():
    assert shown("word", word="2024").answer.startswith("Not here")


def test_cuts_inside_a_character_and_words_that_do_not_fit_are_explained():
    assert "inside a character" in shown("guess", words="🦉").picture
    with warning("word-shortened"):
        assert guess.words_in("x" * 99 + " a b", 2) == ["x" * guess.MOST_CHARACTERS, "a"]


def test_languages_are_priced_by_the_old_the_new_and_the_chosen():
    texts = languages.SENTENCES[4]
    _, picture, said = shown("languages", "unigram", sentence=4)
    assert [int(count) for count in re.findall(r"(\d+) · ", picture)] == [
        len(opened(kind).encode(text))
        for text in texts.values()
        for kind in ("mistral-7b", "mistral", "unigram")
    ]
    old = {name: len(opened("mistral-7b").encode(text)) for name, text in texts.items()}
    assert f"{max(old, key=old.get)} pays most: {max(old.values())} tokens to English's" in said
    assert "--columns: 2" in shown("languages").picture
    assert "A model wrote" in picture


def test_translations_are_named_or_in_the_tables_order():
    own = shown("languages", translations="Welsh: Bore da\nZulu: Sawubona").picture
    assert "compares with Welsh" in own
    assert "A model wrote" not in own
    assert "none pays more than English" in shown("languages", translations="a\n" * 12).answer
    with warning("example-shown"):
        assert shown("languages", translations="a\nb") == shown("languages")


@pytest.mark.parametrize(
    ("find", "text", "said"),
    [
        (model_input.letters_finding, "E e Eve", "You see “E” or “e” 4 times."),
        (model_input.letters_finding, "r r r", "3 ids, and 3 are that letter"),
        (model_input.letters_finding, "?!", "no letters"),
        (model_input.numbers_finding, "1,000 + 7.", "“1,000” is “1|,|0|0|0”, “7” is one token."),
        (model_input.numbers_finding, "seven", "no digits"),
        (model_input.spaces_finding, "a\nb", "1 of the 3 tokens"),
    ],
)
def test_letters_and_digits_are_found_in_the_real_split(find, text, said):
    assert said in find(text, opened("mistral").split(text))


@every_kind
def test_the_batch_and_its_mask_are_the_real_ones(kind):
    encoder, texts = opened(kind), ["the", "the the the the the the"]
    picture = shown("padding", kind, texts="\n\n".join(texts), limit=5).picture
    ids, mask = wb.batch_encode(encoder, texts, max_length=5)
    cells = [tuple(map(int, each)) for each in re.findall(r"(\d+) · <b>(\d)", picture)]
    assert cells == list(zip(ids.ravel(), mask.ravel(), strict=True))
    assert f"{(mask == 0).sum()} of 10 places" in plain(picture)
    added = len(encoder.specials.single.before + encoder.specials.single.after)
    assert f"cuts off {len(encoder.encode(texts[1])) + added - 5} tokens" in plain(picture)
    assert ("no pad token" in picture) == (kind == "mistral-7b")


@every_kind
def test_a_chat_uses_the_tokenizers_template_or_says_that_it_has_none(kind):
    idea, picture, said = shown("chat", kind, asked="Why?", reply=HINDI)
    encoder = opened(kind if chatting(opened(kind)) else CHAT_SAMPLE)
    assert ("has no chat template" in idea) == (kind not in ("mistral", CHAT_SAMPLE))
    turns = {"system": model_input.SYSTEM, "user": "Why?", "assistant": HINDI}
    batch = wb.chat_arrays(encoder, [[{"role": r, "content": c} for r, c in turns.items()]])
    [labels] = batch["labels"]
    assert ids_in(picture) == batch["input_ids"][0].tolist()
    assert f"{(labels >= 0).sum()} of the {len(labels)} tokens" in said
    assert f"“{encoder.token_strings[labels[labels >= 0][-1]]}” that teaches" in said


@every_kind
@pytest.mark.parametrize(
    ("prompt", "rest"), [("It is ", "the"), ("It is", " the"), ("It is th", "e")]
)
def test_an_ending_is_faulted_only_if_its_ids_do_not_start_the_finished_text(kind, prompt, rest):
    typed, whole = (opened(kind).encode(text) for text in (prompt, prompt + rest))
    _, picture, said = shown("ending", kind, prompt=prompt, rest=rest)
    assert ids_in(picture) == typed + whole
    assert said.startswith("Not here") == (whole[: len(typed)] == typed)
    assert said.startswith("Not here") or "End the prompt after “is”" in said


@pytest.mark.parametrize(
    ("name", "mentions", "untrained"),
    [("QuietOtter", 0, True), ("QuietOtter", 1, False), (HINDI, 0, True), ("the", 0, False)],
)
def test_exactly_the_rows_that_are_read_move(name, mentions, untrained):
    model = never_trained.trained_model(name, mentions)
    assert np.array_equal(model.moved > 0, model.seen > 0)
    assert model.losses[-1] < model.losses[0] - 0.5
    assert ("still the random numbers" in never_trained.answer_for(name, mentions)) == untrained


def test_the_end_of_a_quoted_token_is_seen_where_it_is():
    assert quoted("👩\u200d") == "“👩ZWJ”"
    assert quoted("با_") == "“با_\u200f”\u200e"


def test_a_language_that_becomes_unknown_tokens_is_not_called_cheap():
    given = {"translations": "English: the cat\nThai: ฉันดื่มกาแฟหนึ่งแก้วทุกเช้า"}
    _, picture, said = shown("languages", "wordpiece", **given)
    assert picture.count("loses text") == 1
    assert "loses text in 1 language" in said
    assert "goes from" not in said


def test_only_quotes_and_stops_are_taken_off_a_word():
    code = ["C#", "__init__", "len()", "#include", "50%"]
    assert guess.words_in(f"«oui», नमस्ते। {' '.join(code)}", 12) == ["oui", "नमस्ते", *code]


def test_a_word_that_is_cut_before_any_merge_says_so():
    assert "into 2 parts" in shown("word", word="well-known").idea
    assert "parts" not in shown("word").idea


@pytest.mark.parametrize(
    ("kind", "text", "told"),
    [
        ("wordpiece", "zorbly", "## goes on"),
        ("mistral-7b", "a cat", "▁ stands for"),
        ("mistral", "🦉", "Orange tokens"),
        ("mistral", "## A heading", ""),
    ],
)
def test_the_marks_in_a_tokenizers_tokens_are_explained(kind, text, told):
    said = plain(shown("three-ways", kind, text=text).picture).split("English text.")[1]
    assert told in said if told else not said


def test_the_repair_of_a_prompt_with_no_spaces_quotes_its_end():
    said = shown("ending", prompt="我们的学校" * 6 + "很好 ", rest="Paris").answer
    assert "很好”, and let it" in said


def test_an_unknown_word_is_not_counted_as_kept_whole():
    assert "keeps 1 whole" in shown("guess", "wordpiece", words="the 🦉").answer
