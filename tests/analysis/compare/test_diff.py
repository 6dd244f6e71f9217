import workbench as wb
from tests.material import hub_tokenizer
from workbench.editing.subword_entries import completed
from workbench.subword.schemes.tensor2tensor import TENSOR2TENSOR

BASE = completed(["<pad>_", "<EOS>_", *"thecadog"], TENSOR2TENSOR)


def vocabulary(*entries):
    return wb.Tokenizer([*BASE, *entries], reserved=2)


def test_entries_and_words():
    old, new = vocabulary("the_", "cat_", "dog_"), vocabulary("dog_", "do", "hat_")
    found, n = wb.diff(old, new, iter(["cat the, dog", "the the"])), len(BASE)
    assert found.added.to_numpy().tolist() == [["do", n + 1], ["hat_", n + 2]]
    assert found.removed.to_numpy().tolist() == [["the_", n], ["cat_", n + 1]]
    assert found.moved.to_numpy().tolist() == [["dog_", n + 2, n]]
    assert found.words.to_numpy().tolist() == [
        ["the", 3, ["the_"], [*"the_"]],
        ["cat", 1, ["cat_"], [*"cat_"]],
    ]
    assert (found.unmoved, found.distinct_words) == (n, 4)


def test_a_lost_copy_is_removed_and_no_corpus_is_needed():
    found = wb.diff(vocabulary("ca", "do", "ca"), vocabulary("do", "ca"))
    assert found.removed.to_numpy().tolist() == [["ca", len(BASE)]]
    assert found.summary == f"Entries: 0 added, 1 removed, 2 moved, {len(BASE)} with the same id."


def test_other_spellings_of_one_split_agree():
    found = wb.diff(hub_tokenizer("gpt2"), vocabulary("the_"), ["the cat"])
    assert found.words.to_numpy().tolist() == [["cat", 1, ["Ġcat"], [*"cat_"]]]
