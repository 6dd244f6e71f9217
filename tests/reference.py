"""The subword scheme in plain Python, as slow as it is plain. The kernels must agree with it."""

import re
from collections import Counter
from itertools import groupby

from workbench.subword.schemes.tensor2tensor import TENSOR2TENSOR


def words(text):
    runs = ["".join(run) for _, run in groupby(text, TENSOR2TENSOR.words.is_letter)]
    return [run for i, run in enumerate(runs) if run != " " or i in (0, len(runs) - 1)]


def escape(word, alphabet):
    word = word.replace("\\", "\\\\").replace("_", "\\u")
    return "".join(c if c in alphabet and c != "\n" else f"\\{ord(c)};" for c in word) + "_"


def match(escaped, vocabulary):
    pieces = []
    while escaped:
        length = max(n for n in range(1, len(escaped) + 1) if escaped[:n] in vocabulary)
        pieces.append(escaped[:length])
        escaped = escaped[length:]
    return pieces


def encode(text, entries):
    ids = {entry: i for i, entry in enumerate(entries)}
    alphabet = set("".join(entries))
    return [ids[p] for p in match("".join(escape(word, alphabet) for word in words(text)), ids)]


def build(corpus, threshold, reserved, length_limit, most_digits):
    counted = Counter(word for text in corpus for word in words(text))
    alphabet = set("".join([*counted, *reserved, "\\_u;0123456789"])) - {"\n"}
    kept = [escape(token, alphabet) for token in reserved]
    entries = list(alphabet)
    for _ in range(4):
        counts = Counter()
        for word, count in counted.items():
            rest = escape(word, alphabet)
            for piece in match(rest, set(entries)):
                for length in range(1, min(len(rest) + 1, length_limit)):
                    if sum(map(str.isdecimal, re.sub(r"\\\d+", "", rest[:length]))) <= most_digits:
                        counts[rest[:length]] += count
                rest = rest[len(piece) :]
        accepted = set(alphabet)
        for candidate in sorted(counts, key=len, reverse=True):
            if counts[candidate] >= threshold:
                accepted.add(candidate)
                for length in range(1, len(candidate)):
                    counts[candidate[:length]] -= counts[candidate]
        ranked = sorted(accepted - set(kept), key=lambda e: (counts[e], e), reverse=True)
        entries = kept + ranked
    return entries


def train(corpus, target, low, high, *settings):
    threshold = (low + high) // 2
    entries = build(corpus, threshold, *settings)
    if abs(len(entries) - target) * 100 < target or low >= high or threshold < 2:
        return entries
    low, high = (threshold + 1, high) if len(entries) > target else (low, threshold - 1)
    other = train(corpus, target, low, high, *settings)
    return other if abs(len(other) - target) < abs(len(entries) - target) else entries
