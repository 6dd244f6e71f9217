"""Each rewrite, tried on the prompts and measured under every model."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from workbench.analysis.prompts.model import Counts, Model
from workbench.analysis.prompts.reading import Prompt, as_json, request_prompt, text_prompt
from workbench.analysis.prompts.rewrites import Draft
from workbench.report import quoted
from workbench.tokenizers.endings import broken_ending
from workbench.tokens import any_of

_Change = Callable[[str], str]
_REWRITES = {
    "json-escaped": (
        Draft.unescaped,
        "Write JSON's \\u escapes as the characters themselves. In Python, give json.dumps "
        "ensure_ascii=False.",
    ),
    "json-indented": (
        Draft.compact,
        'Drop the white space between JSON values. In Python, give json.dumps separators=(",", '
        '":") and no indent.',
    ),
    "invisible-characters": (
        Draft.visible,
        "Remove invisible characters, such as zero-width spaces and soft hyphens.",
    ),
    "decomposed-accents": (
        Draft.composed,
        "Join each accent to its letter, as Unicode's NFC does.",
    ),
    "white-space": (Draft.single_spaced, "Shorten the runs of spaces and of empty lines."),
}
_SPECIALS = (
    "Remove the typed special tokens, unless you mean them as text. The chat template adds its "
    "own, and a server may read typed ones as the end of a turn."
)


@dataclass(frozen=True)
class Advice:
    code: str
    message: str
    # The whole prompt, in the form in which it was given. A file of many becomes JSON Lines.
    rewritten: Any
    # By model, the tokens saved. It is negative where a model would need more.
    saved: Mapping[str, int]

    @property
    def text(self) -> str:
        return self.rewritten if isinstance(self.rewritten, str) else as_json(self.rewritten)

    def parsed(self, *, many: bool) -> "Advice":
        """For a prompt that was given as Python's lists and dicts."""
        lines = list(map(json.loads, self.rewritten.split("\n")))
        return replace(self, rewritten=lines if many else lines[0])


def advise(
    prompts: Sequence[Prompt], counts: Mapping[Model, Counts]
) -> tuple[list[Advice], Advice | None]:
    """The advice that saves tokens, most first, and all that cuts no text applied together."""
    draft = cache(Draft)

    def measured(code: str, message: str, change: _Change) -> Advice | None:
        change = cache(change)
        rows = [at for at, p in enumerate(prompts) if any(change(t) != t for t in p.texts)]
        if not rows:
            return None
        new = {at: _changed(prompts[at], change) for at in rows}
        saved = {
            model.name: int(before[rows].sum() - model.tokens(list(new.values())).sum())
            for model, before in counts.items()
        }
        if max(saved.values()) <= 0:
            return None
        whole = [new.get(at, prompt) for at, prompt in enumerate(prompts)]
        lines = (p.source if p.is_request or not whole[1:] else as_json(p.source) for p in whole)
        return Advice(code, message, "\n".join(lines), saved)

    def by(rewrite: Callable[[Draft], str]) -> _Change:
        return lambda text: rewrite(draft(text))

    tried = [(code, message, by(rewrite)) for code, (rewrite, message) in _REWRITES.items()]
    specials = any_of({token for model in counts for token in model.specials})
    tried.append(("special-tokens", _SPECIALS, by(lambda each: each.without(specials))))
    tried += _endings(prompts, list(counts))
    found = [(advice, each[2]) for each in tried if (advice := measured(*each))]
    safe = [(a, change) for a, change in found if a.code in (*_REWRITES, "ends-in-space")]

    def together(text: str) -> str:
        # The ending goes first, since it is known by its text.
        for _, change in sorted(safe, key=lambda each: each[0].code in _REWRITES):
            text = change(text)
        return text

    message = "Apply all the advice."
    if len(safe) < len(found):
        message += " This leaves out the pieces that cut text."
    combined = measured("all", message, together) if safe else None
    return sorted((a for a, _ in found), key=lambda a: -sum(a.saved.values())), combined


def _endings(prompts: Sequence[Prompt], models: list[Model]) -> Iterator[tuple[str, str, _Change]]:
    last = {p.texts[-1] for p in prompts} - {text for p in prompts for text in p.texts[:-1]}

    def repaired(text: str) -> str:
        ending = broken_ending(models[0].encoder, text) if text.endswith(" ") else None
        return ending.repaired if ending and text in last else text

    message = "Remove the space at the end. It takes a token, and the next word brings its own."
    yield "ends-in-space", message, repaired
    # A template closes a message, so the model does not continue its last word.
    if prompts[1:] or prompts[0].messages or prompts[0].source.endswith(" "):
        return
    if ending := next(
        filter(None, (broken_ending(m.encoder, prompts[0].source) for m in models)), None
    ):
        message = (
            "The prompt seems to end inside a token, where a model continues badly. If it is to be "
            f"continued, leave {quoted(ending.cut)} for the model to write."
        )
        yield ending.code, message, lambda text: text.removesuffix(ending.cut)


def _changed(prompt: Prompt, change: _Change) -> Prompt:
    source = prompt.rewritten(change)
    if prompt.is_request:
        return replace(request_prompt(source), tools=prompt.tools)
    return replace(
        text_prompt(source, "message" if prompt.messages else "text"), tools=prompt.tools
    )
