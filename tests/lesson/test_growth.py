import pytest

import workbench as wb
from tests.material import BAKERS, warning
from workbench.lesson.pictures import with_marks
from workbench.lesson.player import MOST_CHARACTERS, PictureBox, bounded, packed
from workbench.lesson.steps.growth import (
    HIGHEST_THRESHOLD,
    learned,
    pass_keyframes,
    search_keyframes,
)
from workbench.subword.building.trace import Trace

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
AWKWARD = ["<b>a_b</b> <EOS> a\\b 🦉🦉 <pad>", "山山 山山\tnaïve naïve <EOS>"]


def boxes(box, variant):
    if variant in box.variant.split():
        yield box
    for child in box.content if isinstance(box.content, tuple) else ():
        yield from boxes(child, variant)


def entries_in(keyframe, variant="kept"):
    return {box.content for box in boxes(keyframe.picture, variant)}


@pytest.mark.parametrize("corpus", [BAKERS, AWKWARD])
@pytest.mark.parametrize("threshold", [1, 2, 4, 16])
def test_the_animation_ends_in_the_builders_vocabulary(corpus, threshold):
    keyframes = list(pass_keyframes(Trace(corpus).passes(threshold), threshold))
    built = wb.Builder(1, threshold, threshold).from_corpus(corpus)
    assert entries_in(keyframes[-1]) == set(map(with_marks, learned(built.token_strings)))
    assert list(dict.fromkeys(m.chapter for m in keyframes)) == [f"Pass {n}" for n in (1, 2, 3, 4)]


def test_a_prefix_loses_its_count_as_each_longer_entry_is_accepted():
    keyframes = [m for m in pass_keyframes(Trace(BAKERS).passes(3), 3) if m.chapter == "Pass 1"]
    rows = [row for m in keyframes for row in boxes(m.picture, "row") if row.key == "ake"]
    assert list(dict.fromkeys(row.content[1].content.strip() for row in rows)) == [
        *("10", "7", "3", "3 ✓")
    ]
    assert [box.content for row in rows for box in boxes(row, "taken")] == ["−3", "−4"]
    told = ["".join(m.narration) for m in keyframes]
    assert "aker occurs 4 times: accepted. It takes 4 from its prefix ake." in told
    assert any(line.startswith("ma occurs 4 times, but longer tokens took 3") for line in told)


@pytest.mark.parametrize("wanted", [1, 6, 7, 60])
def test_the_search_shows_the_builders_trials_and_choice(wanted):
    floor = wb.Builder(1, 99, 99).from_corpus(BAKERS).vocab_size
    built = wb.Builder(floor + wanted, 1, HIGHEST_THRESHOLD).from_corpus(BAKERS)
    _, *trials, end = search_keyframes(Trace(BAKERS), wanted)
    for keyframe, trial in zip(trials, built.origin.trials, strict=True):
        assert f"threshold {trial.threshold} learns {trial.size - floor}." in keyframe.narration[0]
    assert entries_in(end) == set(map(with_marks, learned(built.token_strings)))


def test_packing_loses_nothing():
    keyframes = list(pass_keyframes(Trace(BAKERS).passes(3), 3))
    animation = packed(keyframes)

    def unpacked(number):
        variant, content, key, style = animation["boxes"][number]
        content = content if isinstance(content, str) else tuple(map(unpacked, content))
        return PictureBox(variant, content, key, style)

    assert [(*told, unpacked(number)) for *told, number in animation["keyframes"]] == keyframes


def test_a_corpus_is_bounded_with_a_notice():
    assert bounded("a b\n\n c") == ("a b", " c")
    with warning("corpus-shortened"):
        assert len(bounded("ab cd " * 100)[0]) == MOST_CHARACTERS
