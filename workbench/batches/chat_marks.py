"""Marks around a message's strings, which show where a chat template writes each of them."""

import json
import re
from typing import NamedTuple

from workbench.batches.tool_calls import Turn, with_functions
from workbench.text.chat_template import REASONING

Span = tuple[int, int]
_THINKING, _CALLS = "the replies' thoughts", "tool calls"
# Non-characters, which no text should hold.
OPEN, CLOSE = "\ufdd0", "\ufdd1"
MARKED = re.compile(f"{OPEN}([0-9]+){OPEN}([^{OPEN}{CLOSE}]*){CLOSE}")
_THOUGHT = re.compile(r"(\s*<think>|)(.*?)(</think>)(.*)", re.DOTALL)


class Part(NamedTuple):
    """One string of a message, without the white space around it, which many templates trim."""

    turn: int
    # In the plural, for a warning.
    what: str
    text: str


def marked_message(turn: int, message: Turn, parts: list[Part], switch: re.Pattern[str]) -> Turn:
    """The message with numbered marks around its strings, which are added to `parts`."""

    def mark(what: str, text: str) -> str:
        if not (inner := text.strip()):
            return text
        parts.append(Part(turn, what, inner))
        return text.replace(inner, f"{OPEN}{len(parts) - 1}{OPEN}{inner}{CLOSE}", 1)

    marked, what = dict(message), f"{message['role']} messages"
    keys = [key for key in REASONING if isinstance(message.get(key), str) and message[key]]
    if keys:
        thought = mark(_THINKING, message[keys[0]])
        marked |= {key: thought for key in keys if message[key] == message[keys[0]]}
    if content := message.get("content"):
        thinks = message["role"] == "assistant" and "</think>" in content
        if thinks and (inline := _THOUGHT.match(content)):
            opening, thought, closing, answer = inline.groups()
            marked["content"] = opening + mark(_THINKING, thought) + closing + mark(what, answer)
        elif message["role"] == "system":
            # A template may take a switch out, and trim what is left.
            longest = max(switch.split(content), key=len)
            marked["content"] = content.replace(longest, mark(what, longest), 1)
        elif message["role"] == "tool" and content[0] + content[-1] in ("{}", "[]"):
            # A template may look at the brackets to tell JSON from text.
            marked["content"] = content[0] + mark(what, content[1:-1]) + content[-1]
        else:
            marked["content"] = mark(what, content)
    return with_functions(marked, lambda f: f | {"name": mark(_CALLS, f["name"])})


def spans_of(gaps: list[str], parts: dict[int, str], text: str) -> dict[int, Span] | None:
    """The parts' spans, if they and the gaps make up the text."""
    placed, at, pieces = {}, len(gaps[0]), [gaps[0]]
    for (number, part), gap in zip(parts.items(), gaps[1:], strict=True):
        placed[number] = (at, at + len(part))
        at += len(part) + len(gap)
        pieces += (part, gap)
    return placed if "".join(pieces) == text else None


def lost_parts(
    parts: list[Part], placed: dict[int, Span] | None, text: str
) -> dict[int, list[str]]:
    """Where the parts could not be placed, we search for them, as they are and as JSON."""
    lost: dict[int, list[str]] = {}
    for number, (turn, what, own) in enumerate(parts):
        if placed is None:
            is_there = own in text or json.dumps(own, ensure_ascii=False)[1:-1] in text
        else:
            is_there = number in placed
        if not is_there:
            lost.setdefault(turn, []).append(what)
    return lost
