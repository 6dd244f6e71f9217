"""From text, a provider's request or a file to prompts, in the form that chat templates take."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from workbench.analysis.prompts.request import PromptRequest
from workbench.analysis.prompts.rewrites import STRING
from workbench.errors import CorpusError, Message, first_line
from workbench.options import named
from workbench.text.blocks import checked_text

MOST_CHARACTERS, MOST_IN_ALL = 2_000_000, 20_000_000
_ROLES = ("system", "developer", "user", "assistant", "tool", "function", "ipython")
_TEXT_PARTS = ("text", "input_text", "output_text")
# The keys that lead from a request to the text of its messages.
_TO_TEXT = {*"body params messages input instructions system prompt content text output".split()}  # noqa: SIM905
_MEANT_AS_REQUEST = re.compile(r'\s*(?:\{(?s:.*?)"messages"\s*:|\[\s*\{\s*"role"\s*:)')
LINE_END = re.compile(r"\r\n?|\n")
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_OUR_VARIABLES = ("self", "messages", "template", "chat_template", "continue_final_message")
_AS_TEXT = Message("To count it as it stands, give ", named(PromptRequest, "read_as", "text"), ".")


class Arguments(dict[str, Any]):
    """A tool call's arguments that came as JSON text."""

    as_written: str


@dataclass(eq=False)
class Prompt:
    # The text, or the request's JSON.
    source: str
    is_request: bool = False
    # Empty for text that goes through no template.
    messages: list[dict[str, Any]] = field(default_factory=list)
    tools: list[Any] = field(default_factory=list)
    # The template's own variables, such as `enable_thinking`.
    variables: dict[str, Any] = field(default_factory=dict)
    # The kinds of content that no tokenizer can count, such as "image".
    uncounted: set[str] = field(default_factory=set)

    @property
    def texts(self) -> list[str]:
        parts = (message.get("parts", [message["content"]]) for message in self.messages)
        return [text for some in parts for text in some] or [self.source]

    def rewritten(self, change: Callable[[str], str]) -> str:
        """Its source with each text changed. The rest of a request stays, byte for byte."""
        if not self.is_request:
            return change(self.source)
        are_texts = _are_texts(json.loads(self.source, object_pairs_hook=tuple), True)

        def literal(found: re.Match[str]) -> str:
            if next(are_texts) and (new := change(old := json.loads(found[0]))) != old:
                return json.dumps(new, ensure_ascii=False)
            return found[0]

        return re.sub(STRING, literal, self.source)


def _are_texts(value: Any, is_text: bool) -> Iterator[bool]:
    """For each string of a request in the order written, whether it is a message's text."""
    if isinstance(value, str):
        yield is_text
    elif isinstance(value, list):
        for item in value:
            yield from _are_texts(item, is_text)
    elif isinstance(value, tuple):
        is_call = ("type", "tool_use") in value
        for key, item in value:
            yield False
            yield from _are_texts(item, is_text and key in _TO_TEXT and not is_call)


def prompts_in(text: str, read_as: str = "auto") -> list[Prompt]:
    """One prompt, or one for each request of a JSON array or of JSON Lines."""
    if read_as != "auto" or not text.lstrip().startswith(("{", "[")):
        return [text_prompt(text, read_as)]
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        if _opens_with_a_request(text):
            # Files joined with cat keep their byte order marks.
            lines = (line.strip("\ufeff \t\x1a") for line in LINE_END.split(text))
            return [request_prompt(each, f"Line {n:,}") for n, each in enumerate(lines, 1) if each]
        if _MEANT_AS_REQUEST.match(text):
            cause = f"The request is not valid JSON: {first_line(error)}."
            raise CorpusError(cause, Message("Correct it. ", _AS_TEXT)) from None
        return [text_prompt(text)]
    if _is_request(value):
        return [request_prompt(text)]
    rows = value.get("requests") if isinstance(value, dict) else value
    if isinstance(rows, list) and rows and _is_request(rows[0]):
        items = enumerate(_items(text, 0 if rows is value else text.index('"requests"')), 1)
        return [request_prompt(item, f"Request {n:,}") for n, item in items]
    return [text_prompt(text)]


def _items(text: str, at: int) -> Iterator[str]:
    """The items of the next JSON array as they are written, each on one line."""
    at = text.index("[", at) + 1
    while (gap := _BETWEEN_ITEMS.match(text, at)) and text[gap.end()] != "]":
        at = json.JSONDecoder().raw_decode(text, gap.end())[1]
        yield re.sub(r"[\r\n][ \t]*", "", text[gap.end() : at])


def holds_requests(text: str) -> bool:
    """Whether a file that is named as JSON Lines has requests, in that form or as one value."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        return any(map(_is_request, [value, *(value[:1] if isinstance(value, list) else ())]))
    return _opens_with_a_request(text)


def _opens_with_a_request(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return _is_request(json.loads(LINE_END.split(text.lstrip(), 1)[0]))
    return False


def as_json(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise CorpusError(
            f"The prompt cannot be sent as JSON: {first_line(error)}.",
            "Give a string, a list of messages as dicts, or a request's dict.",
        ) from None


def text_prompt(text: str, read_as: str = "text") -> Prompt:
    _check(text, "The prompt")
    return Prompt(
        text, messages=[{"role": "user", "content": text}] if read_as == "message" else []
    )


def request_prompt(source: str, place: str = "The JSON") -> Prompt:
    prompt = Prompt(source, is_request=True)
    try:
        _fill(prompt, _unwrapped(json.loads(source)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        fault = f"a part of it has no {error}" if isinstance(error, KeyError) else first_line(error)
        remedy = Message("Give `messages`, each with a role and a content. ", _AS_TEXT)
        raise CorpusError(f"{place} is not a request: {fault}.", remedy) from None
    _check(as_json([prompt.messages, prompt.tools]), place)
    return prompt


def _check(text: str, place: str) -> None:
    if len(checked_text(text, place)) > MOST_CHARACTERS:
        raise CorpusError(
            f"{place} has {len(text):,} characters, and a prompt may have {MOST_CHARACTERS:,}.",
            "Shorten it, or count its parts.",
        )


def _unwrapped(value: Any) -> Any:
    """OpenAI's batch files keep a request under `body`, and Anthropic's under `params`."""
    if not isinstance(value, dict):
        return {"messages": value}
    return next((value[k] for k in ("body", "params") if isinstance(value.get(k), dict)), value)


def _is_request(value: Any) -> bool:
    if not isinstance(value, dict):
        first = value[0] if isinstance(value, list) and value else None
        return isinstance(first, dict) and first.get("role") in _ROLES and "content" in first
    body = _unwrapped(value)
    has_input = isinstance(body.get("input"), list) and _is_request(body["input"])
    is_sent = "model" in body or "instructions" in body
    return "messages" in body or has_input or (is_sent and ("input" in body or "prompt" in body))


def _fill(prompt: Prompt, body: dict[str, Any]) -> None:
    turns = body.get("messages", body.get("input", body.get("prompt")))
    if isinstance(turns, str) and "messages" not in body:
        turns = [{"role": "user", "content": turns}]
    if not isinstance(turns, list) or not turns:
        raise ValueError(f"it has {turns!r:.40} where a list of messages should be")
    if system := body.get("system") or body.get("instructions"):
        _add(prompt, {"role": "system", "content": system})
    for number, turn in enumerate(turns, 1):
        if not isinstance(turn, dict) or not (turn.get("role") in _ROLES or "role" not in turn):
            raise ValueError(f"message {number} is {turn!r:.60}, with no known role")
        try:
            _add(prompt, turn)
        except (TypeError, AttributeError):
            raise ValueError(f"message {number} has a value of the wrong type") from None
    if not prompt.messages:
        raise ValueError("it has no message")
    add_tools(prompt, body.get("tools") or body.get("functions") or [])
    prompt.variables = dict(body.get("chat_template_kwargs") or {})
    if taken := prompt.variables.keys() & _OUR_VARIABLES:
        raise ValueError(f"its chat_template_kwargs cannot set {min(taken)}")
    prompt.uncounted |= {"response_format", "previous_response_id"} & body.keys()


def add_tools(prompt: Prompt, tools: Any) -> None:
    """Put each in OpenAI's nested form, which templates expect."""
    if not isinstance(tools, list | tuple) or not all(isinstance(t, Mapping) for t in tools):
        raise CorpusError(f"The tools are {tools!r:.60}.", "Give a list of JSON schemas.")
    for tool in tools:
        if "function" in tool:
            prompt.tools.append(tool)
        elif tool.get("type", "function") in ("function", "custom") and "name" in tool:
            function = {key: tool[key] for key in ("name", "description") if key in tool}
            function["parameters"] = tool.get("parameters", tool.get("input_schema", {}))
            prompt.tools.append({"type": "function", "function": function})
        else:
            prompt.uncounted.add(f"built-in tool {tool.get('type')}")


def _add(prompt: Prompt, turn: dict[str, Any]) -> None:
    """Add a message of OpenAI's or Anthropic's, or an item of the Responses API."""
    kind = turn.get("type")
    if kind == "function_call":
        call = _call(turn.get("call_id"), turn["name"], turn["arguments"])
        if not (prompt.messages and prompt.messages[-1]["role"] == "assistant"):
            prompt.messages.append({"role": "assistant", "content": ""})
        prompt.messages[-1].setdefault("tool_calls", []).append(call)
        return
    if kind == "function_call_output":
        turn = {"role": "tool", "tool_call_id": turn.get("call_id"), "content": turn["output"]}
    elif kind and "role" not in turn:
        prompt.uncounted.add(str(kind))
        return
    role = "tool" if turn["role"] == "function" else turn["role"]
    given = turn.get("tool_calls") or filter(None, [turn.get("function_call")])
    calls = [
        _call(
            each.get("id"), (function := each.get("function", each))["name"], function["arguments"]
        )
        for each in given
    ]
    content = (turn.get("content") or "") if calls else turn["content"] or ""
    if role == "tool" and not isinstance(content, str | list):
        content = as_json(content)
    texts, before = [], len(prompt.messages)
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, str) or part["type"] in _TEXT_PARTS:
            texts.append(part if isinstance(part, str) else part["text"])
        elif part["type"] == "tool_use":
            calls.append(_call(part.get("id"), part["name"], part["input"]))
        elif part["type"] == "tool_result":
            result = {"tool_call_id": part.get("tool_use_id"), "content": part.get("content")}
            _add(prompt, {"role": "tool", **result})
        else:
            prompt.uncounted.add(str(part["type"]).removeprefix("input_").removesuffix("_url"))
    if texts or calls or len(prompt.messages) == before:
        message = {**turn, "role": role, "content": "".join(texts), "tool_calls": calls or None}
        message["parts"] = texts if texts[1:] else None
        prompt.messages.append({key: value for key, value in message.items() if value is not None})


def _call(id: object, name: str, arguments: Any) -> dict[str, Any]:
    """Arguments are parsed, as servers do, or a template's `tojson` would quote them again."""
    if isinstance(arguments, str):
        with suppress(ValueError, TypeError):
            parsed = Arguments(json.loads(arguments))
            parsed.as_written, arguments = arguments, parsed
    call = {"type": "function", "function": {"name": name, "arguments": arguments}}
    return call | {"id": id} if id else call
