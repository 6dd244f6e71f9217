import json

import pytest
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

import workbench as wb
from tests.material import ROOT
from tests.shell import run
from workbench.tokenizers.endings import Ending, broken_ending
from workbench.tokenizers.samples import sample_vocabulary

PARALLEL = {"English": "Hello", "Thai": "สวัสดี"}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
FUNCTION = {"name": "weather", "description": "Today's", "parameters": SCHEMA}
TOOLS = [{"type": "function", "function": FUNCTION}]
ID, ARGUMENTS, RESULT, ASKED = "abcdefghi", '{"city":"Львів"}', '{"t":  3}', "Rain </s> मौसम?"
CALL = {"id": ID, "type": "function", "function": {"name": "weather", "arguments": ARGUMENTS}}
PARTS = [{"type": "text", "text": "Be brief."}, {"type": "text", "text": "Be kind."}]
CHAT = [
    {"role": "system", "content": PARTS},
    {"role": "user", "content": ASKED},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": ID, "content": RESULT},
]
USE = {"type": "tool_use", "id": ID, "name": "weather", "input": {"city": "Львів"}}
ANTHROPIC = {
    "system": PARTS,
    "messages": [
        {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": ASKED}]},
        {"role": "assistant", "content": [USE]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": ID, "content": RESULT}],
        },
    ],
    "tools": [{"name": "weather", "description": "Today's", "input_schema": SCHEMA}],
}
RESPONSES = {
    "input": [
        {"role": "developer", "content": PARTS},
        {"role": "user", "content": [{"type": "input_text", "text": ASKED}]},
        {"type": "function_call", "call_id": ID, "name": "weather", "arguments": ARGUMENTS},
        {"type": "function_call_output", "call_id": ID, "output": RESULT},
    ],
    "tools": [{"type": "function", **FUNCTION}],
}


@pytest.fixture(scope="module")
def models():
    return {"Mistral": wb.load("mistral"), "ours": sample_vocabulary("Sample: English")}


def test_each_providers_request_has_mistral_commons_count(models):
    theirs = MistralTokenizer.v3(is_tekken=True)
    with_tools, without = (
        len(theirs.encode_chat_completion(ChatCompletionRequest.from_openai(CHAT, tools)).tokens)
        for tools in (TOOLS, None)
    )
    greeted = [CHAT[0], {"role": "assistant", "content": "Hello"}, CHAT[1]]
    expected = theirs.encode_chat_completion(ChatCompletionRequest.from_openai(greeted)).tokens
    assert wb.count_prompt(models, greeted).table.loc["Mistral", "tokens"] == len(expected)
    batch = {"custom_id": "1", "body": {"messages": CHAT, "tools": TOOLS}}
    count = wb.count_prompt(models, [batch, ANTHROPIC, RESPONSES])
    assert list(count.prompts["Mistral"]) == [with_tools] * 3
    assert "overhead is unknown for “ours”" in count.notes[0]
    assert count.notes[1].endswith("cannot be counted: image.")
    table = wb.count_prompt(models, CHAT, tools=TOOLS, price={"Mistral": 2}, volume=10**6).table
    row = table.loc["Mistral"]
    assert (row.tokens, row.tool_tokens) == (with_tools, with_tools - without)
    assert row.text_tokens + row.template_tokens == without
    assert (row.cost, row.window_share) == (2 * with_tools, with_tools / 131_072)
    assert table["cost"].isna().tolist() == [False, True]


@pytest.mark.parametrize("arguments", ["c.function.arguments", "c.function.arguments | items"])
def test_a_template_gets_arguments_in_the_form_that_it_takes(arguments):
    written = "'' + " + arguments if "|" not in arguments else f"{arguments} | list | length"
    template = (
        "{% for m in messages %}{{ m.content }}"
        "{% for c in m.tool_calls or [] %}{{ WRITTEN }}{% endfor %}{% endfor %}"
    ).replace("WRITTEN", written)
    chat = wb.train(["some text"], 265, "bpe", chat_template=template)
    expected = ASKED + ("1" if "|" in arguments else ARGUMENTS) + RESULT
    assert wb.count_prompt({"m": chat}, CHAT[1:]).table.loc["m", "tokens"] == len(
        chat.encode(expected)
    )


def test_advice_is_measured_and_comes_in_the_form_given(models):
    data = {"місто": "Львів", "n": [1, 2]}
    count = wb.count_prompt(models, json.dumps(data, indent=2))
    assert "not a request" in count.notes[0]
    assert [each.code for each in count.advice] == ["json-escaped", "json-indented"]
    assert count.combined.rewritten == json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    for advice in (*count.advice, count.combined):
        for name, encoder in models.items():
            after = len(encoder.encode(advice.rewritten))
            assert advice.saved[name] == count.table.loc[name, "tokens"] - after
    chat = wb.count_prompt(models, [{"role": "user", "content": "Some   gaps "}])
    assert chat.combined.rewritten == [{"role": "user", "content": "Some gaps"}]
    # Mistral has one token for either run of line ends.
    assert not wb.count_prompt({"m": models["Mistral"]}, "One\n\n\nTwo").advice


@pytest.mark.parametrize(
    ("prompt", "ending"),
    [
        ("The answer is ", Ending("ends-in-space", "The answer is", " ")),
        ("Go to https:", Ending("ends-inside-token", "Go to https", ":")),
        ("It is importan", Ending("ends-inside-token", "It is", " importan")),
        ("Explain tokenizatio", Ending("ends-inside-token", "Explain token", "izatio")),
        *((text, None) for text in ("Explain tokenization", "Kila mtu ana haki", "Thanks, Olena")),
        *((text, None) for text in ("The answer is", "Answer:", "if x:\n    ", " ", "", "a 🦉")),
    ],
)
def test_endings(models, prompt, ending):
    assert broken_ending(models["Mistral"], prompt) == ending


@pytest.mark.filterwarnings("ignore:Reading the column")
def test_languages_show_a_cost_only_at_a_price(models, tmp_path):
    rows = (f"{n},{language},{text} {n}" for n in range(5) for language, text in PARALLEL.items())
    (file := tmp_path / "parallel.csv").write_text("\n".join(["id,language,text", *rows]), "utf-8")
    for price in (None, 2):
        report = wb.count_prompt(models, file, price=price).report()
        assert ("Cost" in report.section("languages").blocks[-1].header) == bool(price)


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ('{"messages": ["hi"]}', "not a request: message 1"),
        ('{"messages": [{"role": "user"}]}', "has no 'content'"),
        ('{"messages": [{"role": "user",', "not valid JSON"),
        ('{"messages": [{"role": "user", "content": "a"}]}\n{"a": 1}', "Line 2 is not a request"),
        ({"colour": "red"}, "not a request"),
        ([], "no prompt"),
        pytest.param("a" * 2_000_001, "may have 2,000,000", id="long"),
    ],
)
def test_bad_input_is_named(models, prompt, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.count_prompt(models, prompt)


def test_the_command_reads_requests_and_parallel_text(tmp_path):
    def counted(*words):
        return json.loads(run(["workbench", "prompt", "Sample: English", *words, "--json"]))

    ours = sample_vocabulary("Sample: English")
    assert counted("--text", "Hi", "--price=1e6")["table"][0]["cost"] == len(ours.encode("Hi"))
    lines = [json.dumps({"messages": [{"role": "user", "content": t}]}) for t in ("Hi", "Zq zq")]
    lengths = [len(ours.encode(text)) for text in ("Hi", "Zq zq")]
    for saved in ("\r\n".join(lines), "\r".join(lines), f"[\n{','.join(lines)}\n]"):
        (path := tmp_path / "batch.jsonl").write_bytes(saved.encode("utf-8-sig"))
        count = counted("--file", str(path))
        assert count["prompts"] == {"Sample: English": lengths}
        assert not count["table"][0]["overhead_known"]

    table = wb.read_table(path := ROOT / "sample_corpora" / "parallel.csv")
    tokens = table["text"].map(lambda text: len(ours.encode(text))).groupby(table["language"]).sum()
    rows = counted("--file", str(path), "--window=8192")["languages"]
    assert {row["language"]: row["tokens"] for row in rows} == tokens.to_dict()
    hindi = next(row for row in rows if row["language"] == "Hindi")
    assert hindi["parity"] == tokens["Hindi"] / tokens["English"]
    assert hindi["rows_in_window"] == 8192 * 40 // tokens["Hindi"]


def test_the_verdict_follows_the_prices_and_names_ties():
    mistral, small = wb.load("mistral"), sample_vocabulary("Sample: English")
    models, text = {"A": mistral, "B": mistral, "C": small}, json.dumps({"місто": "Львів"})
    count = wb.count_prompt(models, text)
    few, _, many = count.table["tokens"]
    assert count.report().verdict.endswith(f"{few} tokens with A and B, and {many} with C.")
    after = len(mistral.encode(count.combined.text))
    assert count.report().detail.endswith(f"The fewest are then {after}, with A and B.")

    # C is a little cheaper as the prompt stands, but gains far less from the rewrite.
    prices = {"A": 1e6, "C": (few - 1) / many * 1e6}
    report = wb.count_prompt(models, text, price=prices).report()
    assert report.verdict.startswith(
        f"Of the models with a price, it is cheapest with C: {few - 1}"
    )
    assert report.detail.endswith(f"It is then cheapest with A: {after}.00.")
