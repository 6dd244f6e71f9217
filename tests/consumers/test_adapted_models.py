"""transformers loads an adapted model, and on unaffected text its kept ids' logits are the same."""

import numpy as np
import pytest

import workbench as wb
from tests.material import ROOT, hub_tokenizer

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
MODELS = {
    "openai-community/gpt2": "AutoModelForCausalLM",
    "distilbert/distilbert-base-uncased": "AutoModelForMaskedLM",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "AutoModelForCausalLM",
    "google-t5/t5-small": "AutoModelForSeq2SeqLM",
}
TEXT = "The people of the town said that they would come back in the morning."
NEW_TEXT = "नमस्ते दुनिया, सबको नमस्ते। สวัสดีชาวโลก السلام عليكم 🦉 zyzzyva quokkas"


def logits_of(model, tokenizer, text):
    import torch

    inputs = {"input_ids": tokenizer(text, return_tensors="pt")["input_ids"]}
    if model.config.is_encoder_decoder:
        inputs["labels"] = inputs["input_ids"]
    with torch.no_grad():
        return model(**inputs).logits[0].numpy()


def opened(name, folder):
    import torch
    import transformers

    reader = getattr(transformers, MODELS[name])
    model, info = reader.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    assert not info["missing_keys"]
    assert not info["mismatched_keys"]
    return model, transformers.AutoTokenizer.from_pretrained(folder)


@pytest.fixture(scope="module", params=MODELS)
def original(request, require):
    require("torch")
    name = request.param
    return name, hub_tokenizer(name), logits_of(*opened(name, name), TEXT)


@pytest.mark.parametrize("change", ["extended", "shrunk"])
def test_logits_of_kept_ids_are_unchanged(original, change, tmp_path):
    name, old, before = original
    if change == "extended":
        edited = wb.edit(old, extend_by=40, texts=[NEW_TEXT] * 20)
        assert edited.encoder.encode(NEW_TEXT) != old.encode(NEW_TEXT)
    else:
        english = wb.read_corpus(ROOT / "sample_corpora" / "english.txt")
        edited = wb.edit(old, shrink_to=12_000, texts=[*english, *[TEXT] * 20])
        assert edited.encoder.vocab_size == 12_000
    wb.adapt_model(name, edited.encoder, tmp_path / "model")
    model, tokenizer = opened(name, tmp_path / "model")

    assert edited.encoder.encode(TEXT) == edited.id_map[old.encode(TEXT)].tolist()
    kept = np.flatnonzero(edited.id_map >= 0)
    after = logits_of(model, tokenizer, TEXT)
    # A product of matrices of another size may add its terms in another order.
    np.testing.assert_allclose(after[:, edited.id_map[kept]], before[:, kept], atol=2e-4)
    assert tokenizer.encode(NEW_TEXT, add_special_tokens=False) == edited.encoder.encode(NEW_TEXT)
    assert np.isfinite(logits_of(model, tokenizer, NEW_TEXT)).all()
    if model.can_generate():
        assert model.generation_config.eos_token_id == tokenizer.eos_token_id
