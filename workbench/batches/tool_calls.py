"""A conversation's tools and calls, in each of the forms that a chat template may want."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

from workbench.batches.conversations import Conversation, TextArguments

Turn = dict[str, Any]


def function_of(item: Turn) -> Turn:
    """Of a tool or of a call, which may be bare."""
    return inner if isinstance(inner := item.get("function"), dict) else item


def functions_called(chat: Conversation) -> list[Turn]:
    return [
        function_of(call) for message in chat.messages for call in message.get("tool_calls", ())
    ]


def with_functions(message: Turn, change: Callable[[Turn], Turn]) -> Turn:
    calls = [
        call | {"function": change(call["function"])} if "function" in call else change(call)
        for call in message.get("tool_calls", ())
    ]
    return message | {"tool_calls": calls} if calls else message


def forms_of(chat: Conversation) -> Iterator[Conversation]:
    """The conversation as it was given, and then with more and more of it rewritten."""

    def wrap(item: Turn) -> Turn:
        own = {"id": item["id"]} if "id" in item else {}
        return {"type": "function", **(item if "function" in item else {"function": item, **own})}

    def as_text(function: Turn) -> Turn:
        given = function["arguments"]
        text = given.text if isinstance(given, TextArguments) else None
        return function | {"arguments": text or json.dumps(given, ensure_ascii=False, default=str)}

    def calling(change: Callable[[Turn], Turn]) -> Callable[[Conversation], Conversation]:
        return lambda c: replace(
            c, messages=[change(m) if "tool_calls" in m else m for m in c.messages]
        )

    with_text = calling(lambda m: with_functions(m, as_text))
    rewrites = [
        calling(lambda m: {"content": ""} | m),
        lambda c: replace(c, tools=c.tools and list(map(wrap, c.tools))),
        calling(lambda m: m | {"tool_calls": list(map(wrap, m["tool_calls"]))}),
        calling(lambda m: m | {"content": m.get("content") or None}),
    ]
    was_text = any(
        isinstance(function["arguments"], TextArguments) for function in functions_called(chat)
    )
    starts = [chat, with_text(chat)] if functions_called(chat) else [chat]
    yield from (starts := starts[::-1] if was_text else starts)
    rewrites = [rewrite for rewrite in rewrites if rewrite(chat) != chat]
    for count in range(1, len(rewrites) + 1):
        for some in combinations(rewrites, count):
            for form in starts:
                changed = form
                for rewrite in some:
                    changed = rewrite(changed)
                yield changed
