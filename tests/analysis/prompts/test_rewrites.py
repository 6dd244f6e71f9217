import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.material import ROOT
from workbench.analysis.prompts.reading import prompts_in
from workbench.analysis.prompts.rewrites import Draft
from workbench.tokens import any_of

REWRITES = [Draft.unescaped, Draft.compact, Draft.visible, Draft.composed, Draft.single_spaced]
SPECIALS = any_of({"</s>", "<|im_end|>"})
AWKWARD = [
    *'"\\/ \n\t`{u',
    "  ",
    "\\u0456",
    "</s>",
    "e\u0301",
    *"і🦉\u200b\u200d\u2028\xa0\udc00\0",
]
STRINGS = st.builds(
    json.dumps,
    st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join),
    ensure_ascii=st.just(True),
)
GAPS = st.sampled_from(["", " ", "\n    ", "\r\n\t"])
VALUES = st.recursive(
    STRINGS | st.sampled_from(["1.10", "1e400", "-0", "9" * 5000, "null", '"a  b\u200b e\u0301"']),
    lambda inner: st.builds(
        lambda items, gap: "{" + ",".join(f'{gap}"k"{gap}:{gap}{item}' for item in items) + "}",
        st.lists(inner, min_size=1, max_size=3),
        GAPS,
    ),
    max_leaves=6,
)


def rewritten(text):
    for rewrite in REWRITES:
        text = rewrite(Draft(text))
    return Draft(text).without(SPECIALS)


def exactly(text):
    return json.loads(text, object_pairs_hook=list, parse_int=str, parse_float=str)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(VALUES, st.sampled_from([("", ""), ("Use this: ", " Thanks."), ("```json\n", "\n```")]))
def test_json_keeps_its_value(value, around):
    before, after = around
    data = f'{{ "data": {value} }}'
    new = rewritten(before + data + after)
    assert new.startswith(before + '{"data":')
    assert new.endswith(after)
    assert exactly(new.removeprefix(before).removesuffix(after)) == exactly(data)
    assert new.encode()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("ae \u0301\u0323\u212b\uf900\u1112\u1161\u11abक\u093c", max_size=12))
def test_composing_keeps_the_letters(text):
    new = Draft(text).composed()
    assert unicodedata.normalize("NFD", new) == unicodedata.normalize("NFD", text)
    assert [new.count(c) for c in "\u212b\uf900"] == [text.count(c) for c in "\u212b\uf900"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (json.dumps({"a": ["і🦉", "<\n"]}, indent=2), '{"a":["і🦉","<\\n"]}'),
        (json.dumps("Львів"), '"Львів"'),
        (json.dumps("Львів і 🦉")[1:-1] + r" \d \users", r"Львів і 🦉 \d \users"),
        ('{"a": "\\u003c\\ud800\\u202e\\\\u0456"}', '{"a":"\\u003c\\ud800\\u202e\\\\u0456"}'),
        ("\ufeffze\u200bro soft\xadly a\u200db\u200e", "zero softly ab"),
        ("cafe\u0301 \u1112\u1161\u11ab", "café 한"),
        ("One   two.\n\n\n\nThree      \nfour", "One two.\n\nThree  \nfour"),
        ("Hello</s>there </s> you<|im_end|>", "Hello there you"),
        ("Fix   this:\n```\nx  =  1\n```\nand   this", "Fix this:\n```\nx  =  1\n```\nand this"),
    ],
)
def test_waste_goes(text, expected):
    assert rewritten(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "👨\u200d👩\u200d👧 ❤\ufe0f 1\ufe0f\u20e3 🏴\U000e0067\U000e0062\U000e007f",
        "می\u200cخواهم क्\u200dष क्\u200cष \u0958 ड\u093c",
        "مرحبا\u200f (12)\u200e \u2066abc\u2069",
        "ภาษา\u200bไทย\u200b\u200bOK",
        "\u212b \u2126 \uf900 10\xa0000",
        "-   item\n\n    more  text",
        "Name    Age\nAnn     3",
        "a,b  c\n1\t\t2  3",
        'names = [\n    "a",\n    "b"\n]',
        "eos: </s>\nname: a   b",
        "Say \"a   b\", 'c   d', `</s>` or “e\u0301”, and see [1, 2] in /cafe\u0301/a",
        "id,name\n1,2  3",
        "Ann    3\nBartholomew   12\nCy  4",
        'Say "a  b\nc" now',
        "„a  b“ 「a  b」 ‘a  b’",
        *(code % json.dumps("Львів") for code in ("x = %s", "print(%s)", "Match r%s")),
        'send({"a": 1, "b": 2})',
        'What is "\\u0456"?',
        '```python\nx = {"a":  "\\u0456"}\n\n\n\ny\n```',
        '~~~\nunclosed   fence {"a": 1}',
        'def f():\n    return {"a":   1}\n\n\n\nprint   (1)',
        "body = '{\"a\": 1}'",
    ],
)
def test_meaning_stays(text):
    assert rewritten(text) == text


def test_source_files_and_yaml_stay_whole():
    for path in (ROOT / "workbench" / "text").glob("*.py"):
        assert rewritten(source := path.read_text(encoding="utf-8")) == source
    document = 'text: |\n  a   b\n\n\n\n  {"a":  1}\nlist:\n- c   d\n'
    assert rewritten(document) == document


def test_only_the_text_of_a_request_changes():
    call = '{"type": "tool_use", "id": "1", "name": "f", "input": {"content": "a   b"}}'
    request = (
        '{"top_p": 1.10, "n": 1e400, "stop": ["a   b"], "messages": [{"role": "user", '
        f'"content": "%s"}}, {{"role": "assistant", "content": [{call}]}}]}}'
    )
    for prompt in prompts_in(f"[{request % 'a   b'},\n {request % 'a   b'}]"):
        assert prompt.rewritten(rewritten) == request % "a b"
