"""The lesson's odds are a real model's, in the handout and on Learn."""

import re

import pytest

from tests.consumers.test_running import write
from tests.shell import run

PROMPT = "The capital of France is "


@pytest.fixture(scope="module")
def tiny(require, tmp_path_factory):
    require("torch")
    folder = tmp_path_factory.mktemp("tiny")
    model, tokenizer = write(folder)
    odds = [
        model(**tokenizer(text, return_tensors="pt")).logits[0, -1].softmax(0).topk(4).values
        for text in (PROMPT, PROMPT.strip())
    ]
    return folder, [f"{each:.1%}" for row in odds for each in row.tolist()]


def test_the_handout_has_the_odds_as_typed_and_as_repaired(tiny, tmp_path):
    (folder, odds), lesson, page = tiny, tmp_path / "l.toml", tmp_path / "h.html"
    lesson.write_text('version = 1\n[[step]]\nname = "ending"\n')
    run(["workbench", "handout", str(lesson), "-o", str(page), "--model", str(folder)])
    assert re.findall(r"<span>([\d.]+%)", page.read_text(encoding="utf-8")) == odds


def test_a_classroom_shows_its_models_odds(tiny, page, start_server, monkeypatch):
    from playwright.sync_api import expect

    monkeypatch.setenv("WORKBENCH_CLASSROOM", "1")
    monkeypatch.setenv("WORKBENCH_RUN_MODEL", str(tiny[0]))
    page.goto(f"{start_server().url}/learn?step=ending")
    # Someone else's link starts no work until the visitor asks.
    page.get_by_role("button", name="Run the model").click(timeout=90_000)
    bars = page.get_by_test_id("wb-odds").locator(".wb-amount")
    expect(bars).to_contain_text(tiny[1], timeout=90_000)
