import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from tests.material import BAKERS, seeded, tricky_text
from workbench.subword.building.trace import Trace

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")


@settings(seeded, max_examples=40)
@given(
    corpus=st.lists(tricky_text, min_size=1, max_size=8).filter(any), threshold=st.integers(1, 5)
)
def test_the_trace_adds_up_and_ends_in_the_builders_vocabulary(corpus, threshold):
    passes = Trace(corpus).passes(threshold)
    built = wb.Builder(1, threshold, threshold).from_corpus(corpus)
    assert (len(passes), list(passes[-1].entries)) == (4, built.token_strings)
    for each in passes:
        rests = [(n, "".join(pieces[i:])) for n, pieces in each.words for i in range(len(pieces))]
        for c in each.candidates:
            assert c.count == sum(n for n, rest in rests if rest.startswith(c.string))
            assert c.left == c.count - sum(taken for _, taken in c.taken_by)
            assert c.accepted == (c.left >= threshold or len(c.string) == 1)


def test_the_search_is_the_builders():
    origin = wb.Builder(45, 1, 16).from_corpus(BAKERS).origin
    assert Trace(BAKERS).search(45, 16) == (origin.trials, origin.threshold)
