"""Keeping to the remedies that can be carried out for the tokenizer in hand."""

from dataclasses import replace

from workbench.analysis.review.findings import Action, Finding
from workbench.catalog.algorithms import ALGORITHMS
from workbench.catalog.capabilities import GreedyVocabulary, offering
from workbench.editing.edit import can_edit
from workbench.tokens import Encoder

_WORDS: dict[Action, str] = {
    "remove": "remove the entries",
    "complete": "add the missing characters or bytes",
    "extend": "extend the vocabulary from such text",
    "pad": "add a pad token of its own",
    "reserve": "reserve the tokens",
    "drop_repeats": "train again without repeated documents",
    "groups": "train again with the groups weighted",
    "maximum_digits": "train again with at most one digit in an entry",
    "retrain": "train a new tokenizer on suitable text",
}


def possible_actions(encoder: Encoder) -> set[Action]:
    """A new tokenizer can always be trained, but only one of ours can be trained again."""
    possible: set[Action] = {"retrain"}
    if can_edit(encoder):
        possible |= {"remove", "complete", "extend", "pad", "reserve"}
    origin, greedy = encoder.origin, offering(encoder, GreedyVocabulary) is not None
    algorithm = ALGORITHMS.get(origin.algorithm) if origin.corpus else None
    if greedy or algorithm:
        possible |= {"drop_repeats", "groups"}
    if greedy or (algorithm and "maximum_digits" in algorithm.options):
        possible.add("maximum_digits")
    return possible


def practicable(finding: Finding, possible: set[Action]) -> Finding:
    """If the remedy names something impossible, it is reworded from the actions that are left."""
    impossible = _WORDS.keys() - possible
    if impossible.isdisjoint(finding.actions):
        if "drop_repeats" in possible:
            return finding
        return replace(finding, remedy=finding.remedy.replace("rain again", "rain a new tokenizer"))
    left = tuple(action for action in finding.actions if action not in impossible) or ("retrain",)
    words = ", or ".join(_WORDS[action] for action in left if action in _WORDS)
    if finding.check == "sensitive":
        words += ", and replace any key that is real"
    return replace(finding, remedy=f"{words.capitalize()}.", actions=left)
