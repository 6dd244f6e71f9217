"""Line breaks, tabs and indentation that are lost, or that take many tokens."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from workbench.analysis.measuring.documents import Documents
from workbench.analysis.review.evidence import MOST_EXAMPLES, excerpt
from workbench.analysis.review.findings import Example, Finding
from workbench.analysis.review.subject import Subject
from workbench.analysis.review.wording import percentage, quoted
from workbench.wording import counted

_INDENT = re.compile(r"\n([ \t]+)(?=\S)")
# For each kind: a text that has it, the part that must come back, and where it is in a document.
_KINDS = {
    "line breaks": ("one\nline", "\n", re.compile(r"(?<=\S)\n")),
    "tabs": ("one\tcell", "\t", re.compile(r"\t")),
    "indentation": ("if a:\n    b", "    ", re.compile(r"(?m)^ {2,}(?=\S)")),
}
_DEPTHS = 12


def white_space(subject: Subject) -> Iterator[Finding]:
    corpus = subject.measured.documents
    indents = Counter(_INDENT.findall("\n" + corpus.joined))
    trials = subject.probe([trial for trial, _, _ in _KINDS.values()]).tolist()
    backs = dict(zip(_KINDS, map(subject.encoder.decode, trials), strict=True))
    # A broken vocabulary that refuses the text gives nothing back, and other checks say why.
    lost = [kind for kind, back in backs.items() if back and _KINDS[kind][1] not in back]
    if lost:
        yield _lost(subject, lost, backs, indents)
    if indents and "indentation" not in lost:
        yield from _uneven(subject, indents)


def _lost(
    subject: Subject, lost: list[str], backs: dict[str, str], indents: Counter[str]
) -> Finding:
    corpus = subject.measured.documents
    counts = {
        "line breaks": corpus.joined.count("\n") - len(corpus),
        "tabs": corpus.joined.count("\t"),
        "indentation": sum(run.count(" ") * n for run, n in indents.items() if len(run) > 1),
    }
    share = sum(counts[kind] for kind in lost) / max(corpus.positions - len(corpus), 1)
    worst = max(lost, key=counts.__getitem__)
    kinds = " and ".join(filter(None, [", ".join(lost[:-1]), lost[-1]]))
    message = f"It loses {kinds}: {_KINDS[worst][0]!r} comes back as {quoted(backs[worst])}."
    if share:
        message += f" Such white space is {percentage(share)} of the corpus's characters."
    return Finding(
        "white_space",
        "warning" if share and share >= subject.limits.harmed_share else "note",
        (),
        message,
        "A model can neither see nor write the layout of code, tables, lists or verse. Running "
        "prose loses little.",
        "Where layout matters, train again with an algorithm that loses nothing, such as compact "
        "or bpe, and with no text step that joins white space.",
        _examples(corpus, _KINDS[worst][2]) if share else (),
        ("retrain",),
        text_share=share,
    )


def _uneven(subject: Subject, indents: Counter[str]) -> Iterator[Finding]:
    runs, lines = zip(*indents.most_common(_DEPTHS), strict=True)
    lengths = subject.probe([f"a\n{run}a" for run in ("", *runs)]).lengths
    costs = np.maximum(lengths[1:] - lengths[0], 0)
    spent, tokens = int(costs @ lines), len(subject.measured.pieces.ids)
    limits = subject.limits
    if spent <= limits.indent_tokens * sum(lines) or spent < limits.harmed_share * tokens:
        return
    shown = sorted(zip(runs[:4], costs.tolist(), strict=False), key=lambda pair: len(pair[0]))
    yield Finding(
        "white_space",
        "warning",
        (),
        f"Indentation is cut unevenly, into {spent / sum(lines):.1f} tokens a line on average: "
        + ", ".join(f"{_depth(run)} into {cost}" for run, cost in shown)
        + f". It takes about {percentage(min(spent / tokens, 1))} of all tokens.",
        "Code fills the context sooner, and a model must count tokens to tell how deep a line is.",
        "Extend the vocabulary from this corpus, so that the common depths get entries.",
        _examples(subject.measured.documents, re.compile(r"(?m)^[ \t]{2,}(?=\S)")),
        ("extend",),
        text_share=sum(len(r) * n for r, n in indents.items())
        / subject.measured.documents.positions,
    )


def _depth(run: str) -> str:
    parts = ((run.count("\t"), "tab"), (run.count(" "), "space"))
    return " and ".join(counted(count, name) for count, name in parts if count)


def _examples(corpus: Documents, pattern: re.Pattern[str]) -> tuple[Example, ...]:
    examples: list[Example] = []
    for row, text in enumerate(corpus.texts):
        if found := pattern.search(text):
            examples.append(excerpt(row, text, *found.span()))
            if len(examples) == MOST_EXAMPLES:
                break
    return tuple(examples)
