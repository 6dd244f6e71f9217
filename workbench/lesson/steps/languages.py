"""One sentence in twelve languages, under an old tokenizer and a new one."""

import re

from workbench.errors import notify
from workbench.lesson.pictures import (
    bar,
    labelled,
    note,
    prose,
    sentence,
    token_tiles,
    unknown_tokens,
)
from workbench.lesson.step import Input, Named, Setting, Shown, Step
from workbench.text.samples import parallel_sentences
from workbench.tokenizers.known_models import KNOWN_MODELS
from workbench.wording import counted

_VIEWS = ("Prices", "Hindi's words")
_COLOURS = ("orange", "blue", "green", "blue")
_NAMED_LINE = re.compile(r"([^:]{1,20}): *(\S.*)")
_MOST_LANGUAGES = 16
SENTENCES = parallel_sentences()


def _texts(typed: str, given: dict[str, str]) -> dict[str, str]:
    lines = [line for line in typed.split("\n") if line.strip()]
    named = {found[1]: found[2] for found in map(_NAMED_LINE.match, lines) if found}
    if 1 < len(named) == len(lines) <= _MOST_LANGUAGES:
        return named
    if len(lines) == len(given):
        return dict(zip(given, lines, strict=True))
    notify(
        f"The text has {counted(len(lines), 'line')}, so the example is shown. Give one for each "
        f"of the {len(given)} languages, or 2 to {_MOST_LANGUAGES} such as “Swahili: Habari”.",
        "example-shown",
    )
    return given


def _about(each: Named) -> str:
    known = KNOWN_MODELS.get(each.name)
    return f"{f'{known.year}, ' if known else ''}{each.encoder.vocab_size:,} tokens"


def _languages(setting: Setting, sentence: int, view: str, translations: str) -> Shown:
    texts = _texts(translations, SENTENCES[sentence])
    columns = list(setting.compared())
    if setting.encoder.fingerprint not in [each.encoder.fingerprint for each in columns]:
        columns.append(Named(setting.name, setting.encoder))
    costs = [{name: len(e.encode(text)) for name, text in texts.items()} for _, e in columns]
    # A text that becomes unknown tokens is short, but it is not cheap.
    lost = [[name for name in texts if unknown_tokens(e, texts[name])] for _, e in columns]
    first = next(iter(texts))
    costliest = max(texts, key=costs[0].__getitem__)
    if view == _VIEWS[0]:
        source = "A model wrote the translations. " if texts in SENTENCES else ""
        picture = _prices(texts, columns, costs, lost, f"{source}× compares with {first}.")
    else:
        picture = _splits("Hindi" if "Hindi" in texts else costliest, texts, columns)
    told = []
    for (name, _), cost, gone in zip(columns, costs, lost, strict=True):
        top = max(cost, key=cost.__getitem__)
        most = "ties for most" if [*cost.values()].count(cost[top]) > 1 else "pays most"
        told.append(
            f"Under {name}, none pays more than {first}."
            if top == first
            else f"Under {name}, {top} {most}: {cost[top]} tokens to {first}'s {cost[first]}."
        )
        if gone:
            told.append(f"It loses text in {counted(len(gone), 'language')}, as unknown tokens.")
    before, after = costs[0][costliest], costs[-1][costliest]
    if before != after and costliest not in lost[0] + lost[-1]:
        told.append(f"{costliest} goes from {before} to {after}.")
    return Shown(
        "Models charge by the token, so the same sentence has a different price in each language.",
        picture,
        f"{' '.join(told)} A language is cheap where the vocabulary has long tokens for it.",
    )


def _prices(
    texts: dict[str, str],
    columns: list[Named],
    costs: list[dict[str, int]],
    lost: list[list[str]],
    said: str,
) -> str:
    most, first = max(max(cost.values()) for cost in costs), next(iter(texts))

    def price(name: str, cost: dict[str, int], gone: list[str]) -> str:
        ratio = "loses text" if name in gone else f"{cost[name] / (cost[first] or 1):.1f}×"
        return f"{cost[name]} · {ratio}"

    headings = "".join(f"<div><b>{prose(c.name)}</b>{note(_about(c))}</div>" for c in columns)
    rows = "".join(
        f'<div class="wb-price"><b>{prose(name)}</b>{sentence(text)}'
        + "".join(
            bar(cost[name], most, price(name, cost, gone), colour)
            for cost, gone, colour in zip(costs, lost, _COLOURS, strict=False)
        )
        + "</div>"
        for name, text in texts.items()
    )
    return (
        f'<div style="--columns: {len(columns)}"><div class="wb-price wb-price-heading">'
        f"<span></span>{note(f'Bars count tokens. {said}')}{headings}</div>{rows}</div>"
    )


def _splits(language: str, texts: dict[str, str], columns: list[Named]) -> str:
    rows = [labelled(language, "", sentence(texts[language]))]
    for each in columns:
        pieces = each.encoder.split(texts[language])
        title = f"{each.name}: {counted(len(pieces), 'token')}"
        rows.append(labelled(title, _about(each), token_tiles(each.encoder, pieces, 48, False)))
    return "".join(rows)


STEP = Step(
    "languages",
    "Who pays more",
    "Choose another sentence. Then see how each tokenizer splits the Hindi.",
    "Who pays most, and does it depend on the tokenizer?",
    (
        Input(
            *("sentence", "lesson_languages_sentence", "Sentence", 0),
            options=range(len(SENTENCES)),
            labels={at: each["English"] for at, each in enumerate(SENTENCES)},
            few=(0, 1, 2),
        ),
        Input(
            *("view", "lesson_languages_view", "Show", _VIEWS[0]),
            options=_VIEWS,
            labels={_VIEWS[1]: "Tokens"},
            few=_VIEWS,
        ),
        Input(
            *("translations", "lesson_languages_text", "Translations", ""),
            lines=True,
            follows="sentence",
            defaults=["\n".join(map(": ".join, each.items())) for each in SENTENCES],
        ),
    ),
    _languages,
)
