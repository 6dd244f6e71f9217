import pytest

import workbench as wb
from tests.material import BAKERS
from workbench.lesson.steps.merges import bpe_history, merge_keyframes

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
CORPORA = [tuple(BAKERS), ("aaaa a_b  🦉🦉", "山山 naïve\tnaïve a\\b")]


@pytest.mark.parametrize("corpus", CORPORA)
def test_each_keyframe_is_what_bpe_gives_at_that_size(corpus):
    merges, history = bpe_history(corpus)
    for merge, before in zip(merges, history, strict=False):
        assert before.pairs()[merge] == max(before.pairs().values())
    for number in (0, 1, 6, len(merges)):
        trained = wb.train(corpus, 258 + number, "bpe", pattern="gpt2", hold_out=0)
        assert list(history[number].entries) == trained.token_strings[258:]
        shown = [piece for word in history[number].words.elements() for piece in word]
        assert sorted(shown) == sorted(p.token for line in corpus for p in trained.split(line))


@pytest.mark.parametrize("text", ["我们喜欢我们的学校", "a"])
def test_bpe_merges_a_corpus_of_one_word(text):
    assert "Every word is now one token" in list(merge_keyframes((text,)))[-1].narration[-1]


def test_a_typed_special_token_is_merged_like_any_text():
    keyframes = list(merge_keyframes(("<EOS> <EOS><EOS> a",)))
    assert "EOS" in [keyframe.narration[-2] for keyframe in keyframes[1:]]
    assert not any("saves 0" in keyframe.narration[-1] for keyframe in keyframes)
