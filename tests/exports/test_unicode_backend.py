"""The unicode scheme, and phrases of either scheme, as Hugging Face tokenizers."""

from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.material import any_script, seeded
from workbench.exports.backend import backend_of
from workbench.exports.draft import Request
from workbench.text.samples import SAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
SOURCE = Path(wb.__file__).read_text(encoding="utf-8")
CORPUS = [*SAMPLES["parallel"].corpus(), SOURCE, *["a▁b ␛! ab (a_b) a\\a 1;1 a\nb"] * 30]
SPECIALS = ["<pad>", "<EOS>", "<|a_b|>", "<▁>", "ab"]


@cache
def trained(algorithm, scheme="unicode", specials=3):
    return wb.train(CORPUS, 3000, algorithm, scheme=scheme, reserved_tokens=SPECIALS[:specials])


@cache
def backend(encoder):
    made = backend_of(Request(encoder, None, [], True))
    made.tokenizer.encode_special_tokens = not made.finds_specials
    return made


@pytest.mark.parametrize("algorithm", ["subword", "compact", "phrase"])
@seeded
@given(text=any_script | st.text())
def test_any_text_gets_our_ids_and_comes_back(algorithm, text):
    ours = trained(algorithm)
    theirs = backend(ours).tokenizer
    assert theirs.encode(text, add_special_tokens=False).ids == ours.encode(text)
    assert theirs.decode(ours.encode(text)) == text


@cache
def recognising():
    return trained("phrase", specials=5).recognising_specials()


@seeded
@given(parts=st.lists(any_script | st.sampled_from(SPECIALS), max_size=5))
def test_recognised_special_tokens_of_any_spelling(parts):
    ours, text = recognising(), "".join(parts)
    theirs = backend(ours).tokenizer
    assert theirs.encode(text, add_special_tokens=False).ids == ours.encode(text)
    assert theirs.decode(ours.encode(text), skip_special_tokens=False) == text


@seeded
@given(text=any_script)
def test_phrases_of_the_old_scheme_differ_only_in_words_outside_the_alphabet(text):
    ours = trained("phrase", "tensor2tensor")
    made, ids = backend(ours), ours.encode(text)
    theirs = made.tokenizer.encode(text, add_special_tokens=False).ids
    assert theirs == made.unknown.rewrite(ids)
    assert theirs.count(ours.vocab_size) == made.unknown.count(ids)
    assert theirs == ids or not ours.alphabet.issuperset(text.replace("\n", ""))


@pytest.mark.parametrize("algorithm", ["compact", "phrase"])
def test_the_folder_is_verified_and_has_no_unknown_token(algorithm, tmp_path):
    from transformers import AutoTokenizer

    ours, text = trained(algorithm), f"किताब น้ำ السعر 👩🏽\u200d🚀 🦉\n{SOURCE}"
    report = wb.export(ours, tmp_path, "huggingface", texts=CORPUS[::20])
    assert (report.verified, report.left_out) == (True, ())
    auto = AutoTokenizer.from_pretrained(tmp_path)
    assert (auto.unk_token, len(auto)) == (None, ours.vocab_size)
    assert auto(text).input_ids == [*ours.encode(text), 1]
    assert auto.decode(ours.encode(text)) == text
