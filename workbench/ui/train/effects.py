"""What each text step does, and what a chain of them takes from some documents."""

from collections import Counter
from collections.abc import Iterator, Sequence

from workbench.text.steps import Step

# For each step, what it does, and what cannot be had back after it.
STEPS = {
    "tokenize": ("Join the words with single spaces", "tabs, line ends and repeated spaces"),
    "clean_english": (
        "Keep English words and some punctuation, in lower case",
        "capitals, full stops, most symbols, accented letters and every script but Latin",
    ),
    "char_cut": ("Put a space between all characters", "white space at either end"),
    "lowercase": ("Turn capitals into small letters", "capitals"),
    "nfc": ("Join letters and their accents", ""),
    "nfd": ("Part letters from their accents", ""),
    "nfkc": ("As nfc, and make variants plain", "variants such as ﬁ, ² and full-width letters"),
    "nfkd": ("As nfd, and make variants plain", "variants such as ﬁ, ² and full-width letters"),
}
_MOST_NAMED = 12


def warnings_of(steps: Sequence[Step], documents: Sequence[str], ds_id: str | None) -> list[str]:
    return list(dict.fromkeys(_warnings(steps, documents, ds_id)))


def _warnings(steps: Sequence[Step], documents: Sequence[str], ds_id: str | None) -> Iterator[str]:
    for step in steps:
        trains, infers = step.applies("train", ds_id), step.applies("infer")
        if trains != infers:
            yield f"{step} runs " + (
                "in this training, but not when the vocabulary is used."
                if trains
                else "when the vocabulary is used, but not in this training."
            )
        after = [step.apply(text) for text in documents] if trains else documents
        if loss := STEPS[step.name][1]:
            yield f"{step.name} removes {loss}.{_measured(documents, after)}"
        documents = after


def _measured(before: Sequence[str], after: Sequence[str]) -> str:
    gone = Counter("".join(before)) - Counter("".join(after))
    if not gone:
        return ""
    # Capitals come last, as they are at least left as small letters.
    ranked = sorted(gone, key=lambda char: (char.isupper(), -gone[char]))
    named = " ".join(
        char if char.isprintable() and char != " " else f"U+{ord(char):04X}"
        for char in ranked[:_MOST_NAMED]
    )
    emptied = sum(bool(old.strip()) and not new for old, new in zip(before, after, strict=True))
    return (
        f" Here it removes or replaces {gone.total():,} of {sum(map(len, before)):,} characters"
        f"{f' and empties {emptied:,} of the documents' if emptied else ''}: "
        f"{named}{' …' if ranked[_MOST_NAMED:] else ''}"
    )
