import numpy as np
import pytest

import workbench as wb
from workbench.text.training.holdout import held_out
from workbench.text.training.training_text import TrainingText

TEXTS = [f"document number {i}" for i in range(20_000)]


def test_the_share_is_met_and_seeds_are_independent():
    first, second = held_out(TEXTS, 0.05, 0), held_out(TEXTS, 0.05, 1)
    assert first.mean() == pytest.approx(0.05, abs=0.005)
    assert (first & second).mean() == pytest.approx(0.05**2, abs=0.0015)


def test_the_rule_that_stored_vocabularies_rely_on():
    assert np.flatnonzero(held_out(TEXTS[:100], 0.05, 0)).tolist() == [2, 3, 9, 10, 12]


def test_training_sees_all_but_the_held_out_documents():
    text = TrainingText(iter(TEXTS), hold_out=0.1, seed=3)
    held = held_out(TEXTS, 0.1, 3)
    assert list(text) == [t for t, out in zip(TEXTS, held, strict=True) if not out]
    assert (text.record.documents, text.record.held_out_documents) == (20_000, held.sum())


def test_the_fingerprint_is_of_the_whole_corpus():
    def fingerprint(texts, **options):
        text = TrainingText(texts, **options)
        list(text)
        return text.record.fingerprint

    assert fingerprint(TEXTS, hold_out=0.5) == fingerprint(TEXTS)
    assert fingerprint(["a", "b"]) != fingerprint(["ab"])


def test_a_lone_document_is_trained_on_rather_than_held_out():
    text = TrainingText(["only this"], hold_out=0.999)
    with pytest.warns(wb.WorkbenchWarning, match="Nothing was held out"):
        assert list(text) == ["only this"]
    assert (text.record.hold_out, text.record.held_out_documents) == (0, 0)
