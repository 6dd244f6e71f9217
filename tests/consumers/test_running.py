"""Running a model: its figures, its refusals, its process, and its view on Inspect."""

import json
import math
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import workbench as wb
from workbench.errors import CorpusError, ModelError
from workbench.running.model import open_model
from workbench.running.worker import Worker
from workbench.tokenizers.out_of_memory import OutOfMemoryError

TEXTS = ["The cat sat on the mat.", "नमस्ते दुनिया", "สวัสดีชาวโลก", "مرحبا بالعالم", "👨‍👩‍👧 ok", "a"]
WORDS = "The capital of France is Paris, and the cat sat on the mat. "


@pytest.fixture(scope="module", autouse=True)
def _torch(require):
    require("torch")


def write(folder, *, begin=True, context=256, seed=0):
    """A random GPT-2, with a byte-level tokenizer that may put a begin token first."""
    import torch
    from tokenizers import ByteLevelBPETokenizer, processors
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator([WORDS] * 3, 290, special_tokens=["<s>"], show_progress=False)
    core = trained._tokenizer
    if begin:
        core.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>", eos_token="<s>")
    torch.manual_seed(seed)
    sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": context}
    ids = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 0}
    model = GPT2LMHeadModel(GPT2Config(initializer_range=0.5, **sizes, **ids)).eval()
    for each in (model, tokenizer):
        each.save_pretrained(folder)
    return model, tokenizer


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    return folder, *write(folder)


def plain_odds(model, ids):
    import torch

    return model(torch.tensor([ids])).logits[0].softmax(1).detach().double().numpy()


def plain_bits(model, ids):
    return [math.nan, *-np.log2(plain_odds(model, ids)[range(len(ids) - 1), ids[1:]])]


def configure(folder, **settings):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | settings))


@pytest.mark.parametrize("begin", [True, False])
def test_the_figures_equal_a_plain_forward_pass(tmp_path, begin):
    model, tokenizer = write(tmp_path, begin=begin)
    total = 0
    for text in TEXTS:
        ids, found = tokenizer(text).input_ids, wb.surprise(tmp_path, text, top=3)
        assert found.id.tolist() == ids[begin:]
        np.testing.assert_allclose(found.bits, plain_bits(model, ids)[begin:], atol=1e-4)
        for likeliest, odds in zip(found.next, plain_odds(model, ids)[begin:], strict=True):
            assert [id for id, _, _ in likeliest] == np.argsort(-odds)[:3].tolist()
            assert [each[2] for each in likeliest] == pytest.approx(np.sort(odds)[:-4:-1], abs=1e-5)
        total += np.nansum(plain_bits(model, [0, *ids[begin:]]))
    expected = total / len("".join(TEXTS).encode())
    assert wb.bits_per_byte(tmp_path, ["", *TEXTS]) == pytest.approx(expected, rel=1e-5)
    assert wb.surprise(tmp_path, "").empty
    with pytest.raises(CorpusError, match="no text"):
        wb.bits_per_byte(tmp_path, [""])


@pytest.mark.parametrize("context", [7, 8])
def test_text_past_the_context_is_read_in_windows_that_overlap_by_half(tmp_path, context):
    model, tokenizer = write(tmp_path, context=context)
    ids, opened = tokenizer(WORDS + TEXTS[1]).input_ids, open_model(tmp_path)
    expected = [math.nan]
    for at in range(1, len(ids)):
        start = next(s for s in range(0, at, context // 2) if at - s <= context)
        expected.append(-np.log2(plain_odds(model, ids[start:at])[-1, ids[at]]))
    np.testing.assert_allclose(wb.surprise(opened, WORDS + TEXTS[1]).bits, expected[1:], atol=1e-4)
    for first in range(3 * context):
        page = opened.score_from(ids[: first + 5], first, 0, lambda *_: None)
        np.testing.assert_allclose(page.bits, expected[first : first + 5], atol=1e-4)


def test_a_changed_folder_is_read_again(tmp_path):
    for seed, begin in enumerate([True, False]):
        model, tokenizer = write(tmp_path, seed=seed, begin=begin)
        expected = plain_bits(model, tokenizer(WORDS).input_ids)[begin:]
        np.testing.assert_allclose(wb.surprise(tmp_path, WORDS).bits, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("claimed", "cause"), [("BertForMaskedLM", "not a causal"), ("BertLMHeadModel", "reads ahead")]
)
def test_a_bert_is_refused_whatever_it_claims(tmp_path, claimed, cause):
    from transformers import BertConfig, BertForMaskedLM

    write(tmp_path)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertForMaskedLM(BertConfig(vocab_size=300, **sizes)).save_pretrained(tmp_path)
    configure(tmp_path, architectures=[claimed])
    with pytest.raises(ModelError, match=cause):
        wb.surprise(tmp_path, WORDS)


def test_pickles_remote_code_and_a_model_too_large_are_refused(tiny, tmp_path, monkeypatch):
    folder, ran = shutil.copytree(tiny[0], tmp_path / "model"), tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(ran)!r}, 'w')")
    own = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    configure(folder, auto_map=own)
    assert wb.surprise(folder, WORDS).equals(wb.surprise(tiny[0], WORDS))
    configure(folder, model_type="own")
    with pytest.raises(ModelError, match="code of its own"):
        wb.surprise(folder, WORDS)
    assert not ran.exists()
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(ModelError, match="pickled"):
        wb.surprise(folder, WORDS)
    monkeypatch.setattr("workbench.running.model.parameters_of", lambda source: 10**13)
    with pytest.raises(ModelError, match=r"needs 28\.6 TB of memory"):
        wb.surprise(tiny[0], WORDS)


def test_a_token_that_the_model_has_no_row_for_is_refused(tmp_path):
    _, tokenizer = write(tmp_path)
    tokenizer.add_tokens(["zebra"])
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(ModelError, match="resize the model"):
        wb.surprise(tmp_path, "A zebra")


def test_a_cancel_or_a_lack_of_memory_costs_one_call(tiny):
    model = open_model(tiny[0])
    expected, long = wb.surprise(model, WORDS), [[1] * 3_000_000]
    process, asked = psutil.Process(model.worker._process.pid), []

    def cancel(stage, done):
        if done:
            asked.append(time.monotonic())
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.score(long, progress=cancel)
    assert time.monotonic() - asked[0] < 2
    assert not process.is_running()
    with pytest.raises(OutOfMemoryError, match="The system ended"):
        model.score(long, progress=lambda *_: model.worker._process.kill())
    assert wb.surprise(model, WORDS).equals(expected)
    process = psutil.Process(model.worker._process.pid)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 10**9,) * 2)
    with pytest.raises(OutOfMemoryError, match="ran out of memory"):
        model.score([[1] * 1000], top=10**6)
    assert not process.is_running()
    with pytest.raises(ModelError, match="cannot run"):
        model.worker.call("worker.absent")
    process = psutil.Process(model.worker._process.pid)
    model.worker.close()
    assert not process.is_running()


def test_no_process_outlives_a_caller_that_is_killed():
    script = f"""
import os, time
from {Worker.__module__} import Worker
worker = Worker()
try: worker.call("worker.absent")
except Exception: print(worker._process.pid, flush=True)
time.sleep(60)"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as caller:
        worker = psutil.Process(int(caller.stdout.readline()))
        caller.kill()
    deadline = time.monotonic() + 5
    while psutil.pid_exists(worker.pid) and worker.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_inspect_shades_the_tokens_as_the_model_sees_them(tiny, page, start_server):
    from playwright.sync_api import expect

    folder, model, tokenizer = tiny
    page.goto(start_server().url)
    tokens, tables = page.get_by_test_id("wb-tokens"), page.get_by_test_id("wb-odds")
    page.get_by_text("A model's view").click()
    page.get_by_role("combobox", name="Model").fill(str(folder))
    page.keyboard.press("Enter")
    expect(page.get_by_role("combobox", name="Tokenizer")).to_have_value(f"{folder.name}'s own")
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Run the model").click()

    def shows(table, text):
        odds = np.sort(plain_odds(model, tokenizer(text).input_ids)[-1])[:-6:-1]
        expect(table.locator("td:last-child")).to_have_text([f"{each:.1%}" for each in odds])

    text = "<b>The cat "
    page.get_by_test_id("wb-editor").fill("")
    page.keyboard.type(text)
    for _ in ("typed", "reloaded"):
        expect(tokens).to_have_attribute("data-shaded", str(len(text)))
        cells = tokens.get_by_role("option")
        shades = cells.evaluate_all("all => all.map(c => +c.style.getPropertyValue('--surprise'))")
        bits = plain_bits(model, tokenizer(text).input_ids)[1:]
        assert shades == pytest.approx(np.minimum(bits, 16) / 16, abs=1e-3)
        expect(tables.first).to_contain_text("<b>The")
        shows(tables.first, text)
        shows(tables.last, text.rstrip())
        cells.nth(1).click()
        shows(tables, "<b")
        page.reload()


def test_a_visitor_follows_the_advice_to_the_hosts_model(tiny, page, start_server, monkeypatch):
    from playwright.sync_api import expect

    monkeypatch.setenv("WORKBENCH_CLASSROOM", "1")
    monkeypatch.setenv("WORKBENCH_RUN_MODEL", str(tiny[0]))
    page.goto(f"{start_server().url}/compare?mode=Prompt")
    page.get_by_label("Text, or a request's JSON").fill("The cat sat ")
    page.get_by_role("button", name="See a model's odds").click()
    captions = page.get_by_test_id("wb-odds").locator("caption")
    expect(captions).to_have_text(["As typed The␣cat␣sat␣", "As repaired The␣cat␣sat"])
    expect(page.get_by_test_id("wb-classroom")).to_be_visible()
    expect(page.get_by_role("combobox", name="Model")).to_have_count(0)
    assert str(tiny[0].parent) not in page.content()
