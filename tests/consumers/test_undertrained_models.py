"""Under-trained entries of published models, whose weights are large downloads."""

import pytest

import workbench as wb
from tests.material import hub_tokenizer

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
GPT2, ROBERTA = "openai-community/gpt2", "FacebookAI/roberta-base"


def test_gpt2_has_the_published_order():
    review = wb.review(hub_tokenizer(GPT2), weights=GPT2)
    (finding,) = (finding for finding in review.findings if finding.check == "undertrained")
    published = (40241, 30905, 39752, 40240, 30898, 45544, 36173, 30212, 42089, 30897)
    assert finding.ids[:10] == published
    assert len(finding.ids) < 40
    assert review.indicator.values.mean() == pytest.approx(0.536, abs=0.001)


def test_gpt2_repeats_ordinary_tokens_and_not_its_glitch_tokens(require):
    require("torch")
    encoder, fewer = hub_tokenizer(GPT2), wb.Thresholds(unseen_closeness=0.01)
    review = wb.review(encoder, weights=GPT2, thresholds=fewer, confirm=True)
    confirmed = {encoder.token_strings[i] for i in review.confirmation.confirmed}
    assert confirmed >= {"InstoreAndOnline", "rawdownload", "ĠRandomRedditor", "ĠTheNitrome"}
    assert min(review.confirmation.controls.values()) > 0.01
    assert "and 0 of 20 ordinary tokens" in review.report().section("confirmation").blocks[0].text


@pytest.mark.parametrize(
    ("name", "references", "entry"),
    [
        (ROBERTA, "bytes that UTF-8 never uses", "ĠSolidGoldMagikarp"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "control characters", "MetaInfoClass"),
        ("distilbert/distilbert-base-uncased", "placeholders", None),
        ("google-t5/t5-small", "spare rows", None),
    ],
)
def test_each_model_is_judged_by_the_references_that_it_has(name, references, entry):
    encoder = hub_tokenizer(name)
    indicator = wb.review(encoder, weights=name).indicator
    candidates = {encoder.token_strings[i] for i in indicator.candidates}
    assert references in indicator.method
    assert entry is None or entry in candidates
    assert len(candidates) < encoder.vocab_size / 100


def test_robertas_rows_are_not_gpt2s_though_they_would_fit():
    review = wb.review(hub_tokenizer(GPT2), weights=ROBERTA)
    assert "another vocabulary" in review.skipped["undertrained"]
