"""Tiny weights with planted rows. tests/consumers has the published models."""

import json

import numpy as np
import pytest

import workbench as wb
from tests.analysis.review.test_spelling_checks import of_bytes
from tests.tiny_models import write_model
from workbench.analysis.review.confirming import Confirmation
from workbench.cli import main
from workbench.errors import SettingError
from workbench.running import worker
from workbench.weights.embeddings import to_stored

pytestmark = pytest.mark.filterwarnings("ignore")
TEXT = "the quick brown fox jumps over a lazy dog while seven wizards box"
UNSEEN = list(range(0xF5, 0x100))


@pytest.fixture(scope="module")
def encoder():
    return wb.edit(of_bytes(), extend_by=100, texts=[TEXT] * 5).encoder


def planted(encoder):
    """Whole words, on which no other entry is built."""
    return tuple(encoder.token_strings.index(word) for word in ("Ġlazy", "Ġquick", "Ġdog"))


def rows(count, unseen=(), near=()):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(count, 32)).astype(np.float32)
    start = random.normal(size=32)
    for distance, i in [*((0, i) for i in unseen), *enumerate(near, 1)]:
        matrix[i] = start + 0.1 * distance * matrix[i]
    return matrix


def model(folder, matrix, output=None, dtype="F32"):
    tensors = {"transformer.wte.weight": matrix, "lm_head.weight": output}
    header, content = {}, b""
    for name, values in tensors.items():
        if values is not None:
            start, content = len(content), content + to_stored(values, dtype).tobytes()
            header[name] = {"dtype": dtype, "shape": values.shape}
            header[name]["data_offsets"] = [start, len(content)]
    head = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(head).to_bytes(8, "little") + head + content)
    (folder / "config.json").write_text(json.dumps({"vocab_size": len(matrix)}))
    return folder


def found(review):
    return [finding for finding in review.findings if finding.check == "undertrained"]


@pytest.mark.parametrize("dtype", ["F32", "BF16", "F16"])
def test_tied_rows_near_the_unseen_bytes_come_in_order(encoder, tmp_path, dtype):
    # A byte that was never seen either is no candidate, as it must stay.
    matrix = rows(encoder.vocab_size, [*UNSEEN, 4], planted(encoder))
    review = wb.review(encoder, weights=model(tmp_path, matrix, dtype=dtype))
    (finding,) = found(review)
    assert finding.ids == planted(encoder)
    assert "11 bytes that UTF-8 never uses" in finding.message
    assert "3 candidates lie below" in review.report().section("charts").blocks[-1].caption


def test_removing_them_and_their_rows_leaves_a_clean_model(encoder, tmp_path):
    matrix = rows(encoder.vocab_size, UNSEEN, planted(encoder))
    (finding,) = found(wb.review(encoder, weights=model(tmp_path, matrix)))
    edited = wb.edit(encoder, remove=finding.ids)
    after = wb.review(edited.encoder, weights=model(tmp_path, matrix[edited.id_map >= 0]))
    assert (found(after), after.indicator.candidates) == ([], ())


def test_spare_rows_serve_as_references(encoder, tmp_path):
    size = encoder.vocab_size
    matrix = rows(size + 8, range(size, size + 8), planted(encoder))
    (finding,) = found(wb.review(encoder, weights=model(tmp_path, matrix)))
    assert (finding.ids, "8 spare rows" in finding.message) == (planted(encoder), True)


def test_a_special_token_may_lack_a_row(encoder, tmp_path):
    weights = model(tmp_path, rows(encoder.vocab_size, UNSEEN, planted(encoder)))
    longer = wb.edit(encoder, add_reserved=["<image_soft_token>"]).encoder
    review = wb.review(longer, weights=weights)
    assert found(review)[0].ids == planted(encoder)
    assert "3 candidates lie below" in review.report().section("charts").blocks[-1].caption


def test_only_the_embeddings_must_be_unquantised(encoder, tmp_path):
    matrix = rows(encoder.vocab_size, UNSEEN, planted(encoder))
    config = {"vocab_size": len(matrix), "quantization_config": {"quant_method": "mxfp4"}}
    packed = np.ones((len(matrix), 2), np.uint8)
    tensors = {"model.embed_tokens.weight": matrix, "model.layers.0.mlp.experts.weight": packed}
    review = wb.review(encoder, weights=write_model(tmp_path / "experts", {}, config, tensors))
    assert found(review)[0].ids == planted(encoder)
    tensors["model.embed_tokens.weight"] = packed
    review = wb.review(encoder, weights=write_model(tmp_path / "all", {}, config, tensors))
    assert "is quantised" in review.skipped["undertrained"]


def test_untied_rows_are_judged_by_length(encoder, tmp_path):
    matrix = rows(encoder.vocab_size)
    matrix[list(planted(encoder))] *= np.array([[0.01], [0.05], [0.2]], np.float32)
    weights = model(tmp_path, matrix, rows(encoder.vocab_size))
    (finding,) = found(wb.review(encoder, weights=weights))
    assert (finding.ids, "untied" in finding.message) == (planted(encoder), True)


@pytest.mark.parametrize(
    ("more", "scale", "reason"),
    [
        (-1, 1, "rows, but the"),
        (500, 1, "rows, but the"),
        (0, 1, "untrained model"),
        (0, np.nan, "finite"),
    ],
)
def test_weights_that_cannot_tell_leave_the_rest_standing(encoder, tmp_path, more, scale, reason):
    review = wb.review(encoder, weights=model(tmp_path, rows(encoder.vocab_size + more) * scale))
    assert reason in review.skipped["undertrained"]
    assert review.findings == wb.review(encoder).findings


def test_rows_of_another_vocabulary_of_the_same_size(encoder, tmp_path):
    other = wb.edit(of_bytes(), extend_by=100, texts=[TEXT[::-1]] * 5).encoder
    (tmp_path / "tokenizer.json").write_text(other.model.definition, encoding="utf-8")
    review = wb.review(encoder, weights=model(tmp_path, rows(encoder.vocab_size, UNSEEN)))
    assert "another vocabulary" in review.skipped["undertrained"]


def test_tied_rows_with_no_reference_entries(tmp_path):
    own = wb.train([TEXT] * 5, 80, "subword")
    review = wb.review(own, weights=model(tmp_path, rows(own.vocab_size)))
    assert "There are none" in review.skipped["undertrained"]


def test_a_wrong_path_is_refused(encoder, tmp_path):
    with pytest.raises(SettingError, match="not a folder"):
        wb.review(encoder, weights=tmp_path / "absent")


def test_the_commands_find_and_remove_them(encoder, tmp_path, capsys):
    weights = str(model(tmp_path, rows(encoder.vocab_size, UNSEEN, planted(encoder))))
    old, new = (str(tmp_path / name) for name in ("old.json", "new.json"))
    wb.save(encoder, old)
    for arguments in (["review", old], ["edit", old, "--remove-finding=undertrained", "-o", new]):
        with pytest.raises(SystemExit) as stopped:
            main([*arguments, "--weights", weights])
        assert not stopped.value.code
    assert "(undertrained)\n  3 tokens" in capsys.readouterr().out
    assert wb.load(new).vocab_size == encoder.vocab_size - 3


@pytest.mark.parametrize(
    ("also", "said", "removed"), [((), "also removed 1 token", 2), (("Ġdog",), "1 of the 2", 1)]
)
def test_a_step_towards_another_entry_goes_only_if_nothing_else_can(
    encoder, tmp_path, capsys, also, said, removed
):
    merges = json.loads(encoder.model.definition)["model"]["merges"]
    step = next(max(pair, key=len) for pair in merges if "".join(pair) == "Ġquick")
    near = [encoder.token_strings.index(token) for token in (step, *also)]
    weights = model(tmp_path, rows(encoder.vocab_size, UNSEEN, near))
    wb.save(encoder, old := str(tmp_path / "old.json"))
    with pytest.raises(SystemExit):
        main(["edit", old, "--remove-finding=undertrained", f"--weights={weights}", "--json"])
    printed = capsys.readouterr()
    assert said in printed.err
    assert json.loads(printed.out)["vocab_size"]["after"] == encoder.vocab_size - removed


@pytest.mark.parametrize(
    ("failing", "confirmed", "words"),
    [(2, (1,), "fails to repeat 1 of 2 candidates, and 2 of 20"), (3, (), "Nothing is confirmed")],
)
def test_a_failure_counts_only_if_ordinary_tokens_are_repeated(failing, confirmed, words):
    controls = {10 + i: 0.001 if i < failing else 0.9 for i in range(20)}
    confirmation = Confirmation({1: 0.009, 2: 0.011}, controls)
    assert confirmation.record()["confirmed"] == confirmed
    assert words in confirmation.section(str).blocks[0].text


def test_confirming_needs_a_model_and_torch(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "has_torch", lambda: False)
    with pytest.raises(SettingError, match="no model to ask"):
        wb.review(encoder, confirm=True)
    with pytest.raises(SettingError, match="make torch"):
        wb.review(encoder, weights=model(tmp_path, rows(encoder.vocab_size)), confirm=True)
