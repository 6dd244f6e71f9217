"""The unicode scheme in plain Python. Entries are tuples of symbols, each as it is spelled."""

import re
from collections import Counter
from itertools import groupby

import regex

from workbench.subword.schemes.unicode import UNICODE

BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
SPELLINGS = {"\\": "\\\\", "_": "\\u", "\n": "\\n"}
is_letter = UNICODE.words.is_letter


def words(text):
    runs = ["".join(run) for _, run in groupby(text, is_letter)]
    found, joining = [], ""
    for place, run in enumerate(runs):
        last = place == len(runs) - 1
        if not last and not is_letter(run[0]) and regex.fullmatch(r"\P{White_Space}", run):
            joining = run
        elif run != " " or place == 0 or last:
            found.append(joining + run)
            joining = ""
    return found


def symbols(word, known):
    written = []
    for character in word:
        spelled = SPELLINGS.get(character, character)
        written += [spelled] if spelled in known else [BYTES[b] for b in character.encode()]
    return (*written, "_")


def parse(entry):
    entry = entry.removeprefix("\\&")
    return (entry,) if entry in BYTES else tuple(re.findall(r"\\?.", entry, re.DOTALL))


def match(written, vocabulary):
    pieces, longest = [], max(map(len, vocabulary))
    while written:
        length = max(n for n in range(1, longest + 1) if written[:n] in vocabulary)
        pieces.append(written[:length])
        written = written[length:]
    return pieces


def encode(text, entries, reserved=2):
    ids = {parse(entry): i for i, entry in enumerate(entries) if i >= reserved}
    known = {entry[0] for entry in ids if len(entry) == 1}
    written = tuple(symbol for word in words(text) for symbol in symbols(word, known))
    return [ids[piece] for piece in match(written, ids)]


def build(corpus, threshold, length_limit):
    """The set of entries that `subword` gives, apart from the reserved ones."""
    counted = Counter(word for text in corpus for word in words(text))
    known = {SPELLINGS.get(character, character) for character in "▁␛" + "".join(counted)}
    accepted = single = {(symbol,) for symbol in (*known, *BYTES, "_")}
    for _ in range(4):
        counts = Counter()
        for word, count in counted.items():
            rest = symbols(word, known)
            for piece in match(rest, accepted):
                for length in range(1, min(len(rest) + 1, length_limit)):
                    counts[rest[:length]] += count
                rest = rest[len(piece) :]
        accepted = set(single)
        for candidate in sorted(counts, key=len, reverse=True):
            if counts[candidate] >= threshold:
                accepted.add(candidate)
                for length in range(1, len(candidate)):
                    counts[candidate[:length]] -= counts[candidate]
    return set(map("".join, accepted))
