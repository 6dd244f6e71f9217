"""`count_prompt`: read what was given, count it under each model, and look for savings."""

import json
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from workbench.analysis.measuring.group_labels import read_grouped
from workbench.analysis.measuring.groups import reference_group
from workbench.analysis.measuring.parallel import align
from workbench.analysis.prompts import reading
from workbench.analysis.prompts.advice import advise
from workbench.analysis.prompts.model import Counts, Model
from workbench.analysis.prompts.reading import Prompt, as_json, prompts_in, text_prompt
from workbench.analysis.prompts.request import ANY_MODEL, PromptRequest
from workbench.analysis.prompts.result import PromptCount
from workbench.analysis.prompts.rewrites import is_json
from workbench.errors import CorpusError, Message, SettingError, WorkbenchError
from workbench.options import named
from workbench.text.corpus import Corpus, read_corpus
from workbench.text.reading.formats import TABLE_SUFFIXES
from workbench.text.reading.lines import decoded_blocks
from workbench.text.sources import Configured, Input, Source, Upload
from workbench.tokenizers.loading import load
from workbench.tokens import Encoder

# By language, the rows that are translations of one another.
_Languages = dict[str, Counts]


def count_prompt(
    tokenizers: Mapping[str, Any],
    prompt: Any,
    *,
    tools: Sequence[Mapping[str, Any]] | None = None,
    read_as: str = "auto",
    price: Mapping[str, float] | float | None = None,
    volume: int = 1,
    window: int | None = None,
) -> PromptCount:
    """Count a prompt under each tokenizer, and say how it could be shorter.

    `prompt` is a string, a list of messages, a request's dict, a list of any of those, a `Path` or
    a corpus. `price` is that of a million tokens, for all or by name.

    >>> count_prompt({"Mistral": load("mistral")}, [{"role": "user", "content": "Hi"}]).table
    """
    request = PromptRequest(read_as, price, volume, window)
    if not isinstance(tokenizers, Mapping) or not tokenizers:
        raise SettingError("There are no named tokenizers.", 'Give a dict: {"name": tokenizer}.')
    if strays := request.prices.keys() - {*tokenizers, ANY_MODEL}:
        names = ", ".join(map(repr, tokenizers))
        raise SettingError(f"There is a price for {min(strays)!r}.", f"Name one of {names}.")
    prompts, languages = _read(prompt, read_as)
    if not prompts:
        raise CorpusError("There is no prompt to count.", "Give text, messages or a request.")
    _check_size(sum(len(each.source) for each in prompts))
    for each in prompts if tools else ():
        # Only a chat has tools.
        each.messages = each.messages or text_prompt(each.source, "message").messages
        reading.add_tools(each, tools)

    rows, counts, failures = {}, {}, {}
    for name, tokenizer in tokenizers.items():
        model = Model(name, tokenizer if isinstance(tokenizer, Encoder) else load(tokenizer))
        try:
            tokens = model.tokens(prompts)
            rows[name], counts[model] = _row(model, prompts, tokens, request), tokens
        except WorkbenchError as error:
            failures[name] = f"{name} cannot take this prompt. {error.cause}"
    if not rows:
        raise CorpusError(" ".join(failures.values()), "Change the prompt, or the models.")
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("name")
    advice, combined = advise(prompts, counts)
    if isinstance(prompt, Mapping | list | tuple) and (prompts[1:] or prompts[0].is_request):
        advice = [each.parsed(many=len(prompts) > 1) for each in advice]
        combined = combined and combined.parsed(many=len(prompts) > 1)
    each_prompt = pd.DataFrame({model.name: tokens for model, tokens in counts.items()})
    return PromptCount(
        table,
        advice,
        combined,
        each_prompt,
        _by_language(each_prompt, table, languages) if languages else None,
        list(_notes(prompts, table, read_as)),
        failures,
    ).priced(request)


def _read(given: Any, read_as: str) -> tuple[list[Prompt], _Languages]:
    if isinstance(given, str):
        return prompts_in(given, read_as), {}
    if isinstance(given, PathLike | Upload | Configured):
        return _read_file(given, read_as)
    if isinstance(given, Corpus):
        return _read_rows(given, read_as)
    if isinstance(given, list | tuple) and all(isinstance(each, str) for each in given):
        return [text_prompt(each, read_as) for each in given], {}
    prompts = prompts_in(source := as_json(given))
    # What is no request is refused here, with the reason.
    return prompts if prompts[0].is_request else [reading.request_prompt(source)], {}


def _read_file(source: Source, read_as: str) -> tuple[list[Prompt], _Languages]:
    """A file of requests, a table with a prompt in each row, or else one prompt."""
    file = Input(source)
    format = file.options.format or TABLE_SUFFIXES.get(file.suffix, "text")
    if format in ("text", "json", "jsonl") and not file.options.column:
        text = ""
        for block in decoded_blocks(file):
            _check_size(len(text := text + block))
        if format != "jsonl" or (read_as == "auto" and reading.holds_requests(text)):
            return prompts_in(text, read_as), {}
        lines = list(filter(str.strip, reading.LINE_END.split(text)))
        if all(line.startswith('"') and is_json(line) for line in lines):
            return [text_prompt(json.loads(line), read_as) for line in lines], {}
    return _read_rows(read_corpus(source), read_as)


def _read_rows(corpus: Corpus, read_as: str) -> tuple[list[Prompt], _Languages]:
    documents, groups = read_grouped(corpus)
    prompts = [text_prompt(text, read_as) for text in documents.texts]
    if groups:
        codes, names = pd.factorize(np.array(groups.labels, object))
        if (lines := align(codes, groups.keys, documents).lines) is not None:
            return prompts, dict(zip(map(str, names), lines.T, strict=True))
    return prompts, {}


def _check_size(characters: int) -> None:
    if characters > reading.MOST_IN_ALL:
        raise CorpusError(
            f"The prompts come to over {reading.MOST_IN_ALL:,} characters.",
            "Count a part of them, and multiply by the volume.",
        )


def _row(
    model: Model, prompts: list[Prompt], tokens: Counts, request: PromptRequest
) -> dict[str, Any]:
    is_chat, has_tools = any(p.messages for p in prompts), any(p.tools for p in prompts)
    without_tools = model.tokens(prompts, tools=False) if has_tools else tokens
    text = without_tools = np.minimum(without_tools, tokens)
    if model.chat and is_chat:
        # A template may drop text, such as the reasoning of earlier replies.
        text = np.minimum(model.text_tokens(prompts), without_tools)
    window = request.window or model.window
    return {
        "tokens": int(tokens.sum()),
        "text_tokens": int(text.sum()),
        "template_tokens": int((without_tools - text).sum()),
        "tool_tokens": int((tokens - without_tools).sum()),
        "overhead_known": bool(model.chat) or not is_chat,
        "longest": int(tokens.max()),
        "window": window or np.nan,
        "window_share": tokens.max() / (window or np.nan),
    }


def _by_language(tokens: pd.DataFrame, table: pd.DataFrame, languages: _Languages) -> pd.DataFrame:
    totals = pd.DataFrame({name: tokens.iloc[rows].sum() for name, rows in languages.items()})
    reference = reference_group(list(languages), None)
    columns = {
        "tokens": totals,
        "parity": totals.div(totals[reference], axis=0),
        "rows_in_window": totals.rdiv(table["window"] * len(languages[reference]), axis=0) // 1,
    }
    stacked = pd.DataFrame({name: frame.stack() for name, frame in columns.items()})
    return stacked.rename_axis(["name", "language"])


def _notes(prompts: list[Prompt], table: pd.DataFrame, read_as: str) -> Iterator[str]:
    if not any(prompt.messages for prompt in prompts):
        if read_as == "auto" and not prompts[1:] and is_json(prompts[0].source):
            yield "This JSON is not a request, since it has no messages. It is counted as text."
        as_message = named(PromptRequest, "read_as", "message")
        yield Message("No chat template is counted. To include it, give ", as_message, ".")
    elif unknown := list(table.index[~table["overhead_known"]]):
        yield (
            f"The provider's overhead is unknown for {_named(unknown)}. With no chat template, "
            "only the text and the tools' JSON are counted, so the bill will differ."
        )
    if any(p.tools for p in prompts) and (dropping := list(table.index[table["tool_tokens"] == 0])):
        yield f"The chat template of {_named(dropping)} leaves out the tools."
    if uncounted := sorted({kind for prompt in prompts for kind in prompt.uncounted}):
        yield f"These parts cost extra, and cannot be counted: {', '.join(uncounted)}."
    if over := list(table.index[table["window_share"] > 1]):
        yield f"A prompt does not fit in the context window of {_named(over)}."


def _named(models: list[str]) -> str:
    return ", ".join(f"“{name}”" for name in models)
