import shutil
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing

import workbench as wb
from tests.material import ROOT
from tests.shell import run
from tests.tiny_models import bfloat16, read_json, tensors_in, write_json, write_model, write_shard
from workbench.errors import collect_notices
from workbench.exports import exporting
from workbench.exports.formats import ExportRequest
from workbench.exports.model_folder import adapting, configs, tokenizer_files
from workbench.exports.model_folder.fitted import Measured, against_original, divided
from workbench.exports.model_folder.rows import check_descent, plan_rows
from workbench.limits import limited
from workbench.ui.server.classroom import LIMITS
from workbench.weights.embeddings import (
    embeddings_download_size,
    read_embeddings,
    to_float32,
    to_stored,
)
from workbench.weights.source import download_size

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
ENGLISH = list(wb.read_corpus(ROOT / "sample_corpora" / "english.txt"))[:60]
OTHER = ["नमस्ते दुनिया 🦉 สวัสดี السلام zyzzyva zyzzyvas"] * 5
WIDTH = 4


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


@pytest.fixture(autouse=True, scope="module")
def _verify_each_tokenizer_once():
    results = {}

    def verified(encoder, *arguments, **options):
        if encoder.fingerprint not in results:
            results[encoder.fingerprint] = exporting.verified(encoder, *arguments, **options)
        return results[encoder.fingerprint]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokenizer_files, "verified", verified)
        yield


@cache
def family():
    parent = wb.train(ENGLISH, 400, "bpe")
    return SimpleNamespace(
        parent=parent,
        files=exporting.verified(parent, ExportRequest("huggingface")).files,
        size=parent.vocab_size,
        longer=wb.edit(parent, extend_by=20, texts=OTHER),
        shorter=wb.edit(parent, shrink_to=340, texts=ENGLISH[30:]),
    )


def model(tmp_path, *shards, **config):
    size = family().size
    shards = shards or [{"wte.weight": noise(size, WIDTH)}]
    return write_model(tmp_path / "source", family().files, {"vocab_size": size, **config}, *shards)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def moved_id():
    return next(i for i, j in enumerate(family().shorter.id_map.tolist()) if 0 <= j != i)


def test_extending_a_sharded_untied_model(tmp_path):
    size, new = family().size, family().longer.encoder
    first = {
        "model.embed_tokens.weight": bfloat16(noise(size, WIDTH)),
        "model.wpe.weight": noise(size, WIDTH),
        "model.layers.0.output.weight": noise(size, WIDTH),
        "model.layers.1.shared_head.head.weight": noise(size, WIDTH),
    }
    second = {
        "lm_head.weight": noise(size, 5).astype(np.float16),
        "lm_head.bias": noise(size),
        "final_logits_bias": noise(1, size),
    }
    source, out = model(tmp_path, first, second, hidden_size=size), tmp_path / "out"
    untouched = contents(source)
    with collect_notices() as notices:
        result = wb.adapt_model(source, new, out)
    before, after = tensors_in(source), tensors_in(out)
    assert set(result.tensors) == {"model.embed_tokens.weight", [*first][-1], *second}
    pieces = family().parent.hugging_face_backend().model.tokenize
    for name, old in before.items():
        if name not in result.tensors:
            assert np.array_equal(old, after[name])
            continue
        old, rows = old.squeeze(), after[name].squeeze()
        means = [old[[p.id for p in pieces(t)]].mean(axis=0) for t in new.token_strings[size:]]
        assert np.array_equal(rows[:size], old)
        np.testing.assert_allclose(rows[size:], means, rtol=0.005, atol=0.001)
    assert read_json(out / "config.json") == {"vocab_size": size + 20, "hidden_size": size}
    index = read_json(out / "model.safetensors.index.json")
    assert index["weight_map"].keys() == after.keys()
    assert index["metadata"]["total_size"] == result.weights_bytes
    assert wb.load(out).encode(OTHER[0]) == new.encode(OTHER[0])
    assert "fine-tuning" in notices[-1]
    assert contents(source) == untouched
    read = read_embeddings(source)
    assert np.array_equal(read.input, before["model.embed_tokens.weight"])
    assert (read.tied, read.output.dtype, read.output.shape) == (False, np.float32, (size, 5))


def test_shrinking_moves_rows_ids_and_positions(tmp_path):
    size, id_map, pad = family().size, family().shorter.id_map, moved_id()
    gone, new_pad = int(np.argmin(id_map)), int(id_map[pad])
    tensors = {
        "embeddings.word_embeddings.weight": noise(size, WIDTH),
        "embeddings.position_embeddings.weight": noise(size + 9, WIDTH),
        "embeddings.position_ids": np.arange(size + 9)[None],
    }
    source = model(tmp_path, tensors, model_type="roberta", pad_token_id=pad)
    generation = {"eos_token_id": [1, pad], "bad_words_ids": [[gone, 5], [pad]]}
    write_json(source / "generation_config.json", generation)
    wb.save(family().shorter.encoder, tmp_path / "small.json")
    out = tmp_path / "out"
    out.mkdir()
    said = run(["workbench", "adapt", str(source), str(tmp_path / "small.json"), "-o", str(out)])
    assert f"340 kept and 0 new tokens, and {size - 340} were removed" in said
    (words, positions, _), after = tensors.values(), tensors_in(out)
    assert np.array_equal(after["embeddings.word_embeddings.weight"], words[id_map >= 0])
    moved = after["embeddings.position_embeddings.weight"]
    assert np.array_equal(moved[new_pad:], positions[pad:])
    assert read_json(out / "config.json")["max_position_embeddings"] == len(moved)
    expected = {"eos_token_id": [1, new_pad], "bad_words_ids": [[new_pad]]}
    assert read_json(out / "generation_config.json") == expected
    assert read_embeddings(out).tied


def test_ids_in_nested_configs():
    config = {
        "text_config": {"vocab_size": 10, "bos_token_id": 9.0, "pad_token_id": -1, "n_layer": 9},
        "audio_config": {"vocab_size": 20, "bos_token_id": 9},
        "forced_decoder_ids": [[9, 9], [2, None]],
        "sequence_bias": [[[9], 9], [[3], 1.0]],
        "suppress_tokens": [3],
    }
    assert configs.rewritten(config, 10, 5, {9: 4}.get) == config | {
        "text_config": {"vocab_size": 5, "bos_token_id": 4, "pad_token_id": -1, "n_layer": 9},
        "forced_decoder_ids": [[9, 4], [2, None]],
        "sequence_bias": [[[4], 9]],
        "suppress_tokens": None,
    }
    with pytest.raises(wb.WorkbenchError, match="eos_token_id is id 3"):
        configs.rewritten({"eos_token_id": [9, 3]}, 10, 5, {9: 4}.get)


def test_a_size_left_to_its_default_is_written():
    """As in Gemma 3 4B."""
    config = {"model_type": "gemma3", "text_config": {"hidden_size": 2560}}
    rows = 262_208
    wanted = configs.rewritten(configs.resolved(config), rows, rows + 64, lambda old: old)
    text = {"hidden_size": 2560, "vocab_size": rows + 64}
    assert configs.reading_as(config, wanted) == config | {"text_config": text}


def test_a_table_of_experts_by_id_follows_the_edit(tmp_path):
    size, name = family().size, "model.layers.0.mlp.gate.tid2eid"
    table = np.arange(size * 2).reshape(size, 2)
    source = model(tmp_path, {"wte.weight": noise(size, WIDTH), name: table})
    wb.adapt_model(source, family().shorter.encoder, tmp_path / "shorter")
    assert np.array_equal(
        tensors_in(tmp_path / "shorter")[name], table[family().shorter.id_map >= 0]
    )
    wb.adapt_model(source, (new := family().longer.encoder), tmp_path / "longer")
    pieces = family().parent.hugging_face_backend().model.tokenize
    last = [pieces(token)[-1].id for token in new.token_strings[size:]]
    assert np.array_equal(tensors_in(tmp_path / "longer")[name], table[[*range(size), *last]])


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("mystery", lambda size: (size,)),
        ("model.layers.0.mlp.up_proj.weight", lambda size: (size, 3)),
        ("model.layers.0.router.weight", lambda size: (3, size)),
        ("heads.weight", lambda size: (3 * size, 3)),
        ("model.embed_tokens_per_layer.weight", lambda size: (size - 64, 3)),
    ],
)
def test_a_tensor_that_may_go_by_id_is_refused_by_name(tmp_path, name, shape):
    size = family().size
    source = model(tmp_path, {"wte.weight": noise(size, WIDTH), name: noise(*shape(size))})
    with pytest.raises(wb.WorkbenchError, match=f"resize them: {name}"):
        wb.adapt_model(source, family().longer.encoder, tmp_path / "out")


@pytest.mark.parametrize(
    ("config", "edit", "cause"),
    [
        ({"unpadded_vocab_size": 390}, "longer", "'unpadded_vocab_size' depends"),
        ({"image_token_offset": 390}, "longer", "'image_token_offset' depends"),
        ({"newline_id": moved_id}, "shorter", "'newline_id' depends"),
        ({"image_token_id": lambda: family().size}, "longer", "would now be a token"),
        ({"model_type": "gemma3n"}, "longer", "vocab"),
        ({"model_type": "whisper"}, "longer", "no_timestamps_token_id . 1"),
        ({"model_type": "clip_text_model", "eos_token_id": 2}, "longer", "highest id"),
        ({"model_type": "xglm", "pad_token_id": moved_id}, "shorter", "counts positions"),
    ],
)
def test_what_configs_and_code_do_with_ids_is_refused_by_name(tmp_path, config, edit, cause):
    source = model(tmp_path, **{k: v() if callable(v) else v for k, v in config.items()})
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.adapt_model(source, getattr(family(), edit).encoder, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_templates_code_and_processors_are_kept(tmp_path):
    source, out = model(tmp_path, newline_id=5), tmp_path / "out"
    kept = {
        "chat_template.jinja": "{{ messages[0].content }}",
        "chat_template.json": '{"chat_template": "x"}',
        "additional_chat_templates/tools.jinja": "{{ tools }}",
        "rotary.py": "images = input_ids < 0",
        "parts/attention.py": "length = input_ids.shape[1] + 1",
    }
    for name, content in kept.items():
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(content)
    write_json(source / "processor_config.json", {"image_token_id": moved_id()})
    wb.adapt_model(source, family().shorter.encoder, out)
    assert {name: (out / name).read_text() for name in kept} == kept
    new_id = family().shorter.id_map[moved_id()]
    assert read_json(out / "processor_config.json") == {"image_token_id": new_id}
    assert wb.load(out).chat_templates == wb.load(source).chat_templates != {}
    (source / "rotary.py").write_text(f"images = input_ids == {moved_id()}")
    with pytest.raises(wb.WorkbenchError, match=f"relies on id {moved_id()}.* in rotary.py"):
        wb.adapt_model(source, family().shorter.encoder, tmp_path / "other")


@pytest.mark.parametrize(
    ("kind", "model_type", "languages"),
    [
        ("NllbTokenizer", "m2m_100", ("hin_Deva", "tha_Thai")),
        ("MBartTokenizer", "mbart", ("hi_IN", "ar_AR")),
        ("MBart50Tokenizer", "mbart", ("hi_IN", "th_TH")),
    ],
)
def test_a_translator_keeps_its_languages(tmp_path, kind, model_type, languages):
    import transformers

    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *"abcdefgh", "ab", "cd", "▁ab"]
    if kind == "NllbTokenizer":
        merges = [("a", "b"), ("c", "d"), ("▁", "ab")]
        entries = {"vocab": {piece: i for i, piece in enumerate(pieces)}, "merges": merges}
    else:
        # This class puts its own four special tokens in place of SentencePiece's three.
        entries = {"vocab": [(piece, -1.0) for piece in pieces[kind == "MBart50Tokenizer" :]]}
    old = getattr(transformers, kind)(**entries, src_lang=languages[0])
    tensors = {"model.shared.weight": noise(len(old), WIDTH)}
    config = {"model_type": model_type, "vocab_size": len(old)}
    old.save_pretrained(source := write_model(tmp_path / "source", {}, config, tensors))
    own = wb.load(source)
    edits = (
        {"extend_by": 2, "texts": ["efgh efgh"] * 5},
        {"remove": [own.token_strings.index("cd")]},
    )
    for number, changes in enumerate(edits):
        edited, out = wb.edit(own, **changes), tmp_path / str(number)
        wb.adapt_model(source, edited.encoder, out)
        for options in ({}, {"src_lang": languages[1]}):
            before, after = (
                transformers.AutoTokenizer.from_pretrained(
                    folder, tgt_lang=languages[0], **options
                )("ab", text_target="a")
                for folder in (source, out)
            )
            for key in ("input_ids", "labels"):
                assert after[key] == edited.id_map[before[key]].tolist()
    with pytest.raises(wb.WorkbenchError, match=f"is a {kind}, whose behaviour must stay"):
        wb.adapt_model(source, wb.edit(own, add_bytes=True).encoder, tmp_path / "bytes")


def test_an_edit_of_the_bare_file_gets_the_models_template_and_may_not_lose_its_begin_token(
    tmp_path,
):
    source, out = model(tmp_path), tmp_path / "out"
    (bare := tmp_path / "tokenizer.json").write_bytes(family().files["tokenizer.json"])
    (source / "chat_template.jinja").write_text("{{ eos_token }}")
    new = wb.edit(wb.load(bare), extend_by=5, texts=OTHER).encoder
    wb.adapt_model(source, new, out)
    assert wb.load(out).as_chat("a") == wb.load(source).as_chat("a") != ""
    backend, first = Tokenizer.from_file(str(bare)), family().parent.token_strings[0]
    backend.post_processor = TemplateProcessing(f"{first} $A", special_tokens=[(first, 0)])
    backend.save(str(source / "tokenizer.json"))
    with pytest.raises(wb.WorkbenchError, match=f"reads a text as {first} TEXT"):
        wb.adapt_model(source, new, tmp_path / "other")


def test_a_word_is_added_to_qwen_by_merges(tmp_path):
    source = model(tmp_path, model_type="qwen2")
    own = wb.load(source)
    write_shard(source / "model.safetensors", {"wte.weight": noise(own.vocab_size, WIDTH)})
    write_json(source / "config.json", {"model_type": "qwen2", "vocab_size": own.vocab_size})
    new = wb.edit(own, add_words=["Kubernetes"]).encoder
    wb.adapt_model(source, new, tmp_path / "out")
    assert len(wb.load(tmp_path / "out").encode("Kubernetes Kubernetes")) == 2


def test_a_killed_run_does_not_block_the_next_but_a_live_one_does(tmp_path):
    source, new, out = model(tmp_path), family().longer.encoder, tmp_path / "out"
    out.mkdir()

    def meanwhile(stage, done):
        if done:
            with pytest.raises(wb.WorkbenchError, match="exists already"):
                wb.adapt_model(source, new, out)
            # What a kill at this moment would leave.
            shutil.copytree(out, tmp_path / "killed", dirs_exist_ok=True)

    wb.adapt_model(source, new, out, progress=meanwhile)
    assert list((tmp_path / "killed").glob(".*.partial/model.safetensors"))
    wb.adapt_model(source, new, tmp_path / "killed")
    names = [sorted(path.name for path in each.iterdir()) for each in (out, tmp_path / "killed")]
    assert names[0] == names[1] == sorted(path.name for path in source.iterdir())


@pytest.mark.parametrize(
    ("edit", "rows", "expected"),
    [("longer", 512, 512), ("longer", 408, 424), ("shorter", 512, 384)],
)
def test_spare_rows(edit, rows, expected):
    new, size = getattr(family(), edit).encoder, family().size
    plan = plan_rows(family().parent, new, rows, {size + 1})
    assert len(plan.sources) == expected
    assert min(plan.sources[new.vocab_size :]) >= size
    assert plan.new_ids[size + 1] >= new.vocab_size


def test_a_wordpiece_ending_is_split_as_an_ending(tmp_path):
    entries = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "ab", "##a", "##b"]
    for name, more in (("old", []), ("new", ["##ab", "abb", "q"])):
        (tmp_path / f"{name}.txt").write_text("\n".join(entries + more))
    old, new = (wb.load(tmp_path / f"{name}.txt", lowercase=True) for name in ("old", "new"))
    assert plan_rows(old, new, 10, ()).pieces == {10: [8, 9], 11: [7, 9], 12: [1]}


def test_bfloat16_rounds_to_nearest_and_then_to_even():
    values = np.array([1 + 2**-8, 1 + 3 * 2**-8, -1 - 2**-8 - 2**-20])
    assert to_float32(to_stored(values, "BF16"), "BF16").tolist() == [1, 1 + 2**-6, -1 - 2**-7]


def test_descent_by_history_and_by_contents():
    parent, longer, shorter = family().parent, family().longer.encoder, family().shorter.encoder
    twice = wb.edit(shorter, extend_by=5, texts=OTHER).encoder
    stranger, nothing = wb.train(ENGLISH[::2], 400, "bpe"), type(parent.origin)()
    for child in (longer, shorter, twice):
        for origin in (child.origin, nothing):
            check_descent(parent, child, origin, "m")
            check_descent(parent.recognising_specials(False), child, origin, "m")
            with pytest.raises(wb.WorkbenchError, match="do not belong"):
                check_descent(stranger, child, origin, "m")
    for sibling, child in ((longer, shorter), (shorter, longer), (longer, longer)):
        with pytest.raises(wb.WorkbenchError, match="do not belong"):
            check_descent(sibling, child, child.origin, "m")


def _weights(tensors):
    return lambda source: write_shard(source / "model.safetensors", tensors)


def _with_config(**config):
    return lambda source: write_json(source / "config.json", config)


def _other_rows(source):
    _weights({"wte.weight": noise(99, 2)})(source)
    _with_config()(source)


def _index_that_leaves(source):
    (source / "model.safetensors").rename(source.parent / "x.safetensors")
    write_json(source / "model.safetensors.index.json", {"weight_map": {"a": "../x.safetensors"}})


FAULTS = {
    "pickled": lambda source: (source / "model.safetensors").rename(source / "pytorch_model.bin"),
    "is quantised.": _with_config(quantization_config={"bits": 4}),
    "quantised: it has": _weights({"h.0.fc.weight": np.ones((2, 2), np.int8)}),
    "not a whole safetensors": lambda source: (source / "model.safetensors").write_text("version"),
    "vocab_size of 7": _with_config(vocab_size=7),
    "99 rows": _other_rows,
    "is broken": lambda source: (source / "config.json").write_text("[]"),
    "has no tokenizer": lambda source: (source / "tokenizer.json").unlink(),
    "which its index lists": _index_that_leaves,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_unusable_models_are_refused(tmp_path, cause):
    source = model(tmp_path)
    FAULTS[cause](source)
    before = sorted(tmp_path.iterdir())
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.adapt_model(source, family().longer.encoder, tmp_path / "out")
    assert sorted(tmp_path.iterdir()) == before


def test_nothing_is_overwritten_or_left_behind(tmp_path, monkeypatch):
    source, new = model(tmp_path), family().longer.encoder
    (tmp_path / "link").symlink_to(source)
    (tmp_path / "empty").mkdir()
    before = sorted(tmp_path.rglob("*"))
    for out in (source, source / "inner", tmp_path / "link" / "inner", tmp_path):
        with pytest.raises(wb.WorkbenchError, match=r"never changed|exists already"):
            wb.adapt_model(source, new, out)

    def interrupt(stage, done):
        if done:
            raise KeyboardInterrupt

    for name in ("out", "empty"):
        with pytest.raises(KeyboardInterrupt):
            wb.adapt_model(source, new, tmp_path / name, progress=interrupt)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    with pytest.raises(wb.WorkbenchError, match="1 kB free"):
        wb.adapt_model(source, new, tmp_path / "out")
    assert sorted(tmp_path.rglob("*")) == before


def test_a_classroom_has_no_weights(tmp_path):
    source = model(tmp_path)
    assert download_size(source) == embeddings_download_size(source) == 0
    uses = (download_size, read_embeddings, lambda m: wb.adapt_model(m, family().parent, "out"))
    for use in uses:
        with limited(LIMITS), pytest.raises(wb.WorkbenchError, match="classroom"):
            use(source)


def test_a_class_that_transformers_substitutes_is_named_as_the_cause(tmp_path):
    own, source = wb.train(OTHER, 300, "bpe", pattern="gpt2"), tmp_path / "source"
    files = exporting.verified(own, ExportRequest("huggingface")).files
    # With no row for the token that the class adds, the folder would be loaded without the class.
    config = {"model_type": "qwen2", "vocab_size": own.vocab_size + 1}
    write_model(source, files, config, {"wte.weight": noise(own.vocab_size + 1, WIDTH)})
    new = wb.edit(own, add_reserved=["<new>"]).encoder
    with pytest.raises(wb.WorkbenchError, match="transformers replaces the tokenizer") as refused:
        wb.adapt_model(source, new, tmp_path / "out")
    assert "loaded from the model's folder" in refused.value.remedy
    with pytest.raises(wb.WorkbenchError, match=r"replaces the tokenizer.*no config\.json"):
        wb.export(new, source)
    # The remedy works.
    new = wb.edit(wb.load(source), add_reserved=["<new>"]).encoder
    assert wb.adapt_model(source, new, tmp_path / "out").rows == new.vocab_size


@pytest.mark.parametrize("algorithm", ["compact", "bpe"])
def test_a_qwen2_model_with_a_tokenizer_trained_here(tmp_path, algorithm):
    from transformers import PreTrainedTokenizerFast

    hindi = wb.read_table(ROOT / "sample_corpora" / "parallel.csv").query("language == 'Hindi'")
    own, source = wb.train(hindi["text"].tolist(), 600, algorithm), tmp_path / "source"
    files = exporting.verified(own, ExportRequest("huggingface")).files
    config = {"model_type": "qwen2", "vocab_size": own.vocab_size}
    write_model(source, files, config, {"wte.weight": noise(own.vocab_size, WIDTH)})
    new = wb.edit(wb.load(source), add_reserved=["<new>"]).encoder
    with collect_notices() as notices:
        assert wb.adapt_model(source, new, tmp_path / "out").rows == new.vocab_size
    assert "autotokenizer-replaces" in [notice.code for notice in notices]
    loaded = PreTrainedTokenizerFast.from_pretrained(tmp_path / "out")
    for text in [*OTHER, *hindi["text"][:5]]:
        assert loaded.encode(text, add_special_tokens=False) == new.encode(text)


def test_without_torch_a_corpus_gives_unfitted_rows_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(adapting, "has_torch", lambda: False)
    with collect_notices() as notices:
        result = wb.adapt_model(
            model(tmp_path), family().longer.encoder, tmp_path / "out", texts=ENGLISH
        )
    assert (result.fitted, result.measured) == (False, {})
    assert "with unfitted rows" in result.report().verdict
    assert "make torch" in notices[0]


@pytest.mark.parametrize(
    ("config", "options", "cause"),
    [
        ({"architectures": ["BertForMaskedLM"]}, {"texts": ENGLISH}, "not a causal.*no corpus"),
        ({"is_encoder_decoder": True}, {"texts": ENGLISH}, "not a causal"),
        ({}, {"texts": OTHER * 1000}, "too little text.*at least 5,000"),
        ({}, {"texts": ENGLISH, "own_texts": ["Hello."]}, "own language has too little"),
        ({}, {"texts": "one text"}, "several texts"),
        ({}, {"texts": ENGLISH, "minutes": 0}, "not a length of time"),
        ({}, {"texts": ENGLISH, "minutes": float("nan")}, "not a length of time"),
    ],
)
def test_what_cannot_be_fitted_is_refused_first(config, options, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(adapting, "has_torch", lambda: True)
    source = model(tmp_path, **config)
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.adapt_model(source, family().longer.encoder, tmp_path / "out", **options)
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    "text",
    [" ".join(ENGLISH), "\n".join(ENGLISH), "".join(map(chr, range(0x4E00, 0x7000)))],
    ids=["words", "lines", "unspaced"],
)
def test_one_long_document_is_divided_and_none_of_it_is_lost(text):
    learned, held_out = divided([text, text], "It", 2000, lambda stage, done: None)
    assert len(learned) > len(held_out) > 0
    assert "".join(sorted([*learned, *held_out], key=text.index)) == text


@pytest.mark.parametrize(
    ("bits", "own_bits", "said", "tone"),
    [
        (1.8, 1.0, "10.0% fewer bits per byte", "good"),
        (2.5, 1.0, "25.0% more bits per byte", "warning"),
        (1.8, 1.1, "own language it needs 10.0% more", "warning"),
    ],
)
def test_a_model_that_is_worse_than_the_original_is_not_called_good(bits, own_bits, said, tone):
    figures = {"original": (2.0, 1.0), "unfitted": (3.0, 1.0), "fitted": (bits, own_bits)}
    verdict = against_original({n: Measured(9, *each, 9, "", "") for n, each in figures.items()})
    assert said in verdict[0]
    assert verdict[1] == tone
    assert ("more minutes" in verdict[0]) == (tone == "warning")


def test_text_to_protect_is_refused_without_text_to_fit_on(tmp_path):
    with pytest.raises(wb.WorkbenchError, match="no corpus to fit"):
        wb.adapt_model(tmp_path, wb.load("mistral-7b"), tmp_path / "out", own_texts=["Hello"])
