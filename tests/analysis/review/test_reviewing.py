import math

import numpy as np
import pytest

import workbench as wb
from tests.material import BAKERS, ROOT, hub_tokenizer, outside_file
from workbench.analysis.measuring.documents import documents_of
from workbench.analysis.measuring.measurement import measure
from workbench.analysis.review.checks import CHECKS
from workbench.analysis.review.subject import examples_at
from workbench.options import options_of
from workbench.text.training.holdout import held_out

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")


@pytest.fixture(scope="module")
def prose():
    return list(wb.read_corpus(ROOT / "sample_corpora" / "english.txt"))


@pytest.fixture(scope="module")
def bakers():
    return wb.train(BAKERS, 60, "subword")


def errors(result):
    return {f.check: f.ids for f in result.findings if f.severity == "error"}


@pytest.mark.parametrize("texts", [[], [""], [" "], ["a"], BAKERS])
def test_a_tiny_corpus_leaves_checks_out_and_says_so(bakers, texts):
    result = wb.review(bakers, iter(texts))
    assert set(result.skipped) == {"unused", "concentrated", "coverage"}
    assert all(name in result.certainty for name in result.skipped)
    assert bool(result.metrics) == any(texts)
    assert all(map(math.isfinite, result.metrics.values()))
    assert len(result.entries) == bakers.vocab_size
    assert not result.entries.isna().any(axis=None)


def test_metrics_come_from_the_held_out_share(prose):
    encoder = wb.train(prose, 500, hold_out=0.2)
    held = held_out(prose, 0.2, encoder.origin.corpus.seed)
    unseen = [text for text, chosen in zip(prose, held, strict=True) if chosen]
    result = wb.review(encoder, prose)
    assert result.metrics["tokens"] == len(encoder.encode_batch(unseen).ids)
    assert "held out" in result.measured_on
    assert result.entries["count"].sum() == len(encoder.encode_batch(prose).ids)


def test_training_text_is_labelled(bakers):
    assert "training text" in wb.review(bakers, BAKERS).measured_on
    assert "training text" in wb.review(bakers, BAKERS[:2]).measured_on
    assert "training" not in wb.review(bakers, ["some other words"]).measured_on


def test_entries_and_their_examples(bakers):
    (the,) = bakers.encode("the")
    row = wb.review(bakers, BAKERS).entries.loc[the]
    assert row.tolist() == ["the_", "the", "text", "Latin", 3, 5, 2]
    texts = ["rake", "山 the\nlake", "山 the\nlake", "a " * 500 + "the" + " a" * 500, "the"]

    def examples_in(texts):
        measured = measure(bakers, documents_of(texts))
        return examples_at(measured, np.flatnonzero(measured.pieces.ids == the), most=2)

    examples = examples_in(texts)
    assert [(e.document, e.text[e.start : e.end]) for e in examples] == [(1, "the"), (3, "the")]
    assert examples[0].text == "山 the"
    assert len(examples[1].text) < 200
    assert examples_in([]) == ()


@pytest.mark.parametrize("algorithm", ["subword", "bpe", "wordpiece", "unigram", "word", "char"])
def test_what_we_train_has_no_errors_unless_it_loses_the_text(prose, algorithm):
    result = wb.review(wb.train(prose, 600, algorithm=algorithm), prose)
    # So few whole words leave half of the text unknown.
    assert set(errors(result)) == ({"lossy"} if algorithm == "word" else set())
    assert result.metrics["tokens"] > 0


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("t2t_ende_8k.subwords", set()),
        ("tfds_librispeech_1030.subwords", set()),
        ("trax_en_8k.subword", {"duplicate"}),
        ("t2t_ops_tiny.subwords", {"duplicate", "missing_character"}),
    ],
)
def test_real_files(name, expected):
    assert set(errors(wb.review(wb.load(outside_file(f"vocabs/{name}"))))) == expected


def test_the_byte_fragments_of_gpt2_are_no_fault():
    result = wb.review(hub_tokenizer("openai-community/gpt2"))
    fragments = set(result.entries.index[result.entries["kind"] == "byte"])
    assert len(fragments) == 216 + 128
    assert all(fragments.isdisjoint(finding.ids) for finding in result.findings)
    expected = {"long_entry", "garbled", "digits", "word_rule", "normal_form"}
    assert {f.check for f in result.findings} == expected


def test_thresholds_decide_and_are_recorded(bakers):
    result = wb.review(bakers, thresholds=wb.Thresholds(longest_word=2))
    assert "long_entry" in {finding.check for finding in result.findings}
    assert result.thresholds["longest_word"] == 2


def test_progress_rises_to_one(bakers):
    reports = []
    wb.review(bakers, BAKERS, progress=lambda _, done: reports.append(done or 0))
    assert reports == sorted(reports)
    assert reports[-1] == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda enc: wb.review(enc, "one text"),
        lambda enc: wb.review(enc, BAKERS, groups=["a"]),
        lambda enc: wb.review(enc, BAKERS, groups="abc"),
        lambda enc: wb.review(enc, thresholds={"rare_count": 1}),
        lambda enc: wb.Thresholds(unused_share=2),
        lambda enc: wb.Thresholds(premium=math.nan),
    ],
)
def test_bad_input_is_refused(bakers, call):
    with pytest.raises(wb.WorkbenchError):
        call(bakers)


def test_the_manual_has_every_check_and_default():
    page = (ROOT / "docs" / "review.md").read_text(encoding="utf-8")
    assert all(f"| `{name}` |" in page for name in CHECKS)
    for name, option in options_of(wb.Thresholds).items():
        assert f"| `{name}` | {option.default} | {option.help} |" in page
