"""Fitting changes only the rows that it should, and writes a better model or the unfitted one."""

import json
import shutil
from importlib import import_module

import numpy as np
import pytest
from streamlit.testing.v1.util import patch_config_options

import workbench as wb
from tests.material import ROOT, hub_tokenizer
from tests.shell import run
from tests.tiny_models import tensors_in
from tests.ui.pages.test_adapt import finished, messages, opened
from workbench.errors import code_of, collect_notices
from workbench.running.worker import Worker

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
PARALLEL = wb.read_table(ROOT / "sample_corpora" / "parallel.csv")
TEXTS = list(PARALLEL.text[PARALLEL.language.isin(["Hindi", "Thai", "Arabic"])])
ENGLISH = list(wb.read_corpus(ROOT / "sample_corpora" / "english.txt"))[:45]
QUICK = {"texts": TEXTS, "own_texts": ENGLISH, "minutes": 0.01}
# Tied, untied, with a bias, with scaled or capped logits, with experts, and with images.
FAMILIES = ["gpt2", "llama", "phi", "cohere", "gemma2", "qwen3_moe", "gemma3"]


@pytest.fixture(scope="module")
def tiny(require, tmp_path_factory):
    """Makes a random model's folder, and gives it with an extension of its tokenizer."""
    require("torch")
    from tests.consumers.tiny_architectures import build

    home, trained = tmp_path_factory.mktemp("tiny"), wb.train(ENGLISH, 401, "bpe")
    wb.export(trained, home / "tokenizer", "huggingface")
    own = wb.load(home / "tokenizer")
    longer = wb.edit(own, extend_by=60, texts=TEXTS).encoder

    def make(family, **saving):
        if not (folder := home / f"{family}{len(saving)}").exists():
            shutil.copytree(home / "tokenizer", folder)
            reader, special = "AutoModelForCausalLM", own.specials.end
            ids = lambda key: own.specials.pad if "image" in key else special  # noqa: E731
            build(reader, family, own.vocab_size, ids, [5, 6]).save_pretrained(folder, **saving)
        return folder, longer

    return make


@pytest.fixture
def in_this_process(monkeypatch):
    """A new worker takes seconds to import torch."""
    import torch

    def call(self, function, *arguments, progress=None):
        module, name = function.split(".")
        return getattr(import_module(f"workbench.running.{module}"), name)(progress, *arguments)

    monkeypatch.setattr(Worker, "call", call)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.mark.usefixtures("in_this_process")
@pytest.mark.parametrize("family", FAMILIES)
def test_only_new_and_displaced_rows_change(tiny, family, tmp_path):
    from transformers import AutoModelForCausalLM

    source, longer = tiny(family, **({"max_shard_size": 60_000} if family == "gemma2" else {}))
    untouched = {path: path.read_bytes() for path in source.iterdir()}
    wb.adapt_model(source, longer, tmp_path / "unfitted")
    with collect_notices() as notices:
        result = wb.adapt_model(source, longer, tmp_path / "fitted", **QUICK)
    assert result.fitted
    assert "needs-fine-tuning" not in map(code_of, notices)
    assert {path: path.read_bytes() for path in source.iterdir()} == untouched

    models = [AutoModelForCausalLM.from_pretrained(tmp_path / n) for n in ("unfitted", "fitted")]
    inputs, outputs = (
        (matrix(models[0]).weight != matrix(models[1]).weight).any(1).nonzero()[:, 0].tolist()
        for matrix in (type(models[0]).get_input_embeddings, type(models[0]).get_output_embeddings)
    )
    assert 401 <= min(inputs) < max(inputs) < 461
    used = set(wb.load(source).encode_batch(TEXTS).ids.tolist())
    assert set(range(401, 461)) < set(outputs) <= used | set(range(401, 461))
    before, after = tensors_in(tmp_path / "unfitted"), tensors_in(tmp_path / "fitted")
    assert all(np.array_equal(before[n], after[n]) for n in before if n not in result.tensors)


@pytest.mark.usefixtures("in_this_process")
@pytest.mark.parametrize("family", FAMILIES[:5])
def test_the_loss_that_is_fitted_is_the_models_own(tiny, family):
    import torch
    from transformers import AutoModelForCausalLM

    from workbench.running.output_rows import OutputRows

    model = AutoModelForCausalLM.from_pretrained(tiny(family)[0]).requires_grad_(False)
    # Large enough for a cap or a scale to matter.
    model.get_output_embeddings().weight *= 60
    ids, hidden = torch.arange(10, 40)[None], []
    model.get_output_embeddings().register_forward_pre_hook(lambda _, given: hidden.extend(given))
    expected = model(ids, labels=ids).loss.item()
    rows = OutputRows(model, ids[0].tolist(), {12: [20, 21], 30: [22]}, is_half=False)
    states = rows.states(hidden[0][0, :-1], ids[0, 1:], everything=True)
    assert rows.loss(states).item() == pytest.approx(expected, rel=0.005)


@pytest.mark.usefixtures("in_this_process")
@pytest.mark.parametrize("harm", [50, np.nan])
def test_rows_that_score_worse_are_not_written(tiny, harm, tmp_path, monkeypatch):
    from workbench.running import fitting

    def harmful(*arguments, fit=fitting.fit):
        rows = fit(*arguments)
        return rows._replace(outputs={i: row * -harm for i, row in rows.outputs.items()})

    monkeypatch.setattr(fitting, "fit", harmful)
    source, longer = tiny("gpt2")
    wb.adapt_model(source, longer, tmp_path / "unfitted")
    with collect_notices() as notices:
        result = wb.adapt_model(source, longer, tmp_path / "out", **QUICK)
    assert not result.fitted
    assert "unfitted rows" in result.report().verdict
    assert "fitting-did-not-help" in map(code_of, notices)
    for path in (tmp_path / "unfitted").iterdir():
        assert path.read_bytes() == (tmp_path / "out" / path.name).read_bytes()


@pytest.mark.usefixtures("in_this_process")
def test_shrinking_is_measured_and_stays_tied(tiny, tmp_path):
    source, _ = tiny("gpt2")
    shorter = wb.edit(wb.load(source), shrink_to=300, texts=ENGLISH).encoder
    result = wb.adapt_model(source, shorter, tmp_path / "out", **QUICK | {"texts": ENGLISH})
    original, unfitted = result.measured.values()
    assert unfitted.tokens > original.tokens
    assert unfitted.bits_per_byte != original.bits_per_byte
    assert tensors_in(tmp_path / "out").keys() == tensors_in(source).keys()


@pytest.mark.usefixtures("in_this_process")
def test_a_corpus_without_the_new_tokens_fits_nothing(tiny, tmp_path):
    with collect_notices() as notices:
        result = wb.adapt_model(*tiny("gpt2"), tmp_path / "out", **QUICK | {"texts": ENGLISH})
    assert list(result.measured) == ["original", "unfitted"]
    assert {"new-tokens-unused", "needs-fine-tuning"} <= set(map(code_of, notices))


@pytest.mark.usefixtures("in_this_process")
def test_a_mixed_edit_is_fitted_from_a_generator(tiny, tmp_path):
    source, _ = tiny("gpt2")
    changes = {"shrink_to": 350, "extend_by": 60, "add_reserved": ["<tool>"]}
    mixed = wb.edit(wb.load(source), **changes, texts=TEXTS).encoder
    with collect_notices() as notices:
        result = wb.adapt_model(source, mixed, tmp_path / "out", **QUICK | {"texts": iter(TEXTS)})
    assert result.fitted
    assert result.removed
    assert "special-tokens-unfitted" in map(code_of, notices)
    assert "new-tokens-unused" not in map(code_of, notices)
    assert json.loads((result.folder / "config.json").read_text())["tie_word_embeddings"] is False


@pytest.mark.usefixtures("in_this_process")
def test_unknown_text_is_not_scored_in_silence(tiny, tmp_path):
    from tokenizers import Tokenizer, models

    folder = shutil.copytree(tiny("gpt2")[0], tmp_path / "model")
    ids = {token: i for i, token in enumerate(["<unk>", "</s>", *map(chr, range(33, 127))])}
    lossy = Tokenizer(models.BPE(ids, [], unk_token="<unk>"))
    lossy.add_special_tokens(["<unk>", "</s>"])
    lossy.save(str(folder / "tokenizer.json"))
    named = {"eos_token": "</s>", "unk_token": "<unk>", "tokenizer_class": "TokenizersBackend"}
    (folder / "tokenizer_config.json").write_text(json.dumps(named))
    for text, warns in (("aa", False), ("aक", True)):
        with collect_notices() as notices:
            wb.bits_per_byte(folder, [text])
        assert ("unknown-text-scored" in map(code_of, notices)) == warns


@pytest.mark.usefixtures("in_this_process")
def test_the_page_names_the_settings_of_its_result(tiny, tmp_path):
    def labelled(elements, label):
        return next(each for each in elements if each.label == label)

    source, _ = tiny("gpt2")
    choices = {"offered_tokenizers": {"own": wb.load(source)}, "current_tokenizer": "own"}
    with patch_config_options({"server.address": "127.0.0.1"}):
        app = finished(opened(**choices, corpus_way="Paste text", corpus_pasted="\n".join(TEXTS)))
        labelled(app.text_input, "Model").set_value(str(source))
        labelled(app.button, "Check its weights").click().run()
        app.text_input(key="adapt_model_folder").set_value(str(tmp_path / "new"))
        app.number_input(key="adapt_minutes").set_value(0.01)
        finished(labelled(app.button, "Write the model").click().run())
        app.number_input(key="adapt_minutes").set_value(2.0).run()
    assert any(text.value.endswith("for fitting: 0.01.") for text in app.text)
    assert "--minutes=2" in messages(app)


def test_reading_a_long_corpus_can_be_cancelled(tiny, tmp_path):
    def cancel(stage, done):
        raise KeyboardInterrupt

    texts = (f"{number} " * 200 for number in range(20_000))
    with pytest.raises(KeyboardInterrupt):
        wb.adapt_model(*tiny("gpt2"), tmp_path / "out", texts=texts, progress=cancel)
    assert next(texts, None)


def test_a_cancelled_fit_leaves_nothing(tiny, tmp_path):
    asked = []

    def cancel(stage, done):
        if stage.startswith("Fitting"):
            asked.append(stage)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wb.adapt_model(*tiny("gpt2"), tmp_path / "out", texts=TEXTS, progress=cancel)
    assert len(asked) == 1
    assert not list(tmp_path.iterdir())


def test_the_command_fits_a_published_model(require, tmp_path):
    require("torch")
    name, corpus = "HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path / "corpus.txt"
    corpus.write_text("\n".join(TEXTS), encoding="utf-8")
    (own := tmp_path / "own.txt").write_text("\n".join(ENGLISH), encoding="utf-8")
    wb.save(wb.edit(hub_tokenizer(name), extend_by=80, texts=TEXTS).encoder, tmp_path / "new.json")
    files = [tmp_path / "new.json", "--corpus", corpus, "--own-corpus", own, "-o", tmp_path / "out"]
    record = json.loads(
        run(["workbench", "adapt", name, *map(str, files), "--minutes=0.2", "--json"])
    )
    original, unfitted, fitted = (record["measured"][n] for n in ("original", "unfitted", "fitted"))
    assert record["fitted"]
    assert fitted["tokens"] == unfitted["tokens"] < original["tokens"]
    assert max(original["bits_per_byte"], fitted["bits_per_byte"]) < unfitted["bits_per_byte"]
    assert fitted["own_bits_per_byte"] < 1.01 * original["own_bits_per_byte"]
