"""Mistral's tekken.json: ranks as tiktoken has them, after a block of special ids."""

import json
import re
from binascii import a2b_base64
from contextlib import suppress
from typing import Any

from workbench.errors import VocabularyError, first_line
from workbench.tokenizers.openai import TiktokenEncoder, from_ranks
from workbench.tokens import Roles, check_vocabulary_size

MARK = re.compile(rb'"token_bytes"\s*:\s*"')
# Up to version 7, a file may leave these out.
_OLD_SPECIALS = (
    "<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS] "
    "[/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] "
    "[SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"
)

# Mistral joins neighbouring messages of one role, so `turns` holds each run as one. Version 3
# parses a result that is JSON and writes it again. Jinja cannot, so JSON text keeps its spacing.
_TEMPLATE = """\
{%- set chat = namespace(turns=[], system=[], users=0) -%}
{%- for m in messages -%}
  {%- if m.role not in ('system', 'user', 'assistant', 'tool') or (m.content or '') is not string -%}
    {{- raise_exception('It takes only text from system, user, assistant and tool') -}}
  {%- elif m.role == 'system' and VERSION < 7 -%}
    {%- set chat.system = chat.system + [m.content] -%}
  {%- elif m.role in ('user', 'assistant') and not loop.first and loop.previtem.role == m.role -%}
    {%- set chat.turns = chat.turns[:-1] + [(m.role, chat.turns[-1][1] + [m])] -%}
  {%- else -%}
    {%- set chat.turns = chat.turns + [(m.role, [m])] -%}
  {%- endif -%}
{%- endfor -%}
{%- set users = chat.turns | map('first') | select('eq', 'user') | list | length -%}
{{- bos_token -}}
{%- for role, parts in chat.turns -%}
  {%- set text = parts | map(attribute='content') | select | join('\\n\\n') -%}
  {%- if role == 'system' -%}
    {{- '[SYSTEM_PROMPT]' + text + '[/SYSTEM_PROMPT]' -}}
  {%- elif role == 'assistant' -%}
    {%- generation -%}
    {{- text.rstrip(' ') -}}
    {%- for call in parts | map(attribute='tool_calls') | select | sum(start=[]) -%}
      {%- set f = call.function or call -%}
      {%- set arguments = f.arguments if f.arguments is string else f.arguments | tojson -%}
      {%- if VERSION < 11 -%}
        {{- '[TOOL_CALLS]' + '[' if loop.first else ', ' -}}
        {{- '{"name": ' + f.name | tojson + ', "arguments": ' + arguments -}}
        {{- (', "id": ' + call.id | tojson if call.id else '') + ('}]' if loop.last else '}') -}}
      {%- else -%}
        {{- '[TOOL_CALLS]' + f.name + ('[CALL_ID]' + call.id if call.id and VERSION < 13 else '') -}}
        {{- '[ARGS]' + arguments -}}
      {%- endif -%}
    {%- endfor -%}
    {{- eos_token -}}
    {%- endgeneration -%}
  {%- elif role == 'tool' -%}
    {%- set id = parts[0].tool_call_id or '' -%}
    {{- '[TOOL_RESULTS]' -}}
    {%- if VERSION < 7 -%}
      {%- set is_json = text[:1] + text[-1:] in ('{}', '[]') or text in ('true', 'false', 'null')
        or text in (text | int | string, text | float | string) -%}
      {{- '{"content": ' + (text if is_json else text | tojson) -}}
      {{- (', "call_id": ' + id | tojson if id else '') + '}' -}}
    {%- else -%}
      {{- (id + '[TOOL_CONTENT]' if VERSION < 13 else '') + text -}}
    {%- endif -%}
    {{- '[/TOOL_RESULTS]' -}}
  {%- else -%}
    {%- set chat.users = chat.users + 1 -%}
    {%- if tools and chat.users == (users if VERSION < 13 else 1) -%}
      {{- '[AVAILABLE_TOOLS]' + '[' -}}
      {%- for tool in tools -%}
        {%- set f = tool.function or tool -%}
        {{- {'type': 'function', 'function': {'name': f.name, 'description': f.description or '',
          'parameters': f.parameters or {} } } | tojson + ('' if loop.last else ', ') -}}
      {%- endfor -%}
      {{- ']' + '[/AVAILABLE_TOOLS]' -}}
    {%- endif -%}
    {%- set system = chat.system | select | join('\\n\\n') if chat.users == users else '' -%}
    {{- '[INST]' + (system + '\\n\\n' if system else '') + text + '[/INST]' -}}
  {%- endif -%}
{%- endfor -%}
"""  # noqa: E501
# Later versions add settings to a prompt, which a template cannot know.
_TEMPLATES = {version: _TEMPLATE.replace("VERSION", str(version)) for version in (3, 7, 11, 13)}


def as_mistral_reads(messages: list[dict[str, Any]], template: str) -> list[dict[str, Any]]:
    """Do what mistral-common does to a request and our template does not, if that is the template.

    A message's `parts` has its texts, if it came in several.
    """
    if template not in _TEMPLATES.values():
        return messages
    is_version_3, read = template == _TEMPLATES[3], []
    if is_version_3 and next((m["role"] for m in messages if m["role"] != "system"), "") != "user":
        read.append({"role": "user", "content": ""})
    for message in messages:
        content = "\n\n".join(message.get("parts", ())) or message["content"]
        if is_version_3 and message["role"] == "tool":
            with suppress(ValueError, RecursionError):
                data = json.loads(content or "{}")
                content = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
        read.append(message | {"content": content})
    return read


def from_tekken(content: bytes, name: str) -> TiktokenEncoder:
    # It is twice as fast as the json module, and pages open on this file.
    from pydantic_core import from_json

    try:
        ranks, pattern, specials, version = _parts(from_json(content, cache_strings="keys"), name)
    except VocabularyError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
        raise VocabularyError(
            f"{name!r} is a damaged or incomplete tekken file ({fault:.100}).", "Download it again."
        ) from None
    template = _TEMPLATES.get(version)
    roles = Roles("<pad>" if "<pad>" in specials else None, "<s>", "</s>", "begin", template)
    return from_ranks(ranks, pattern, specials, name, roles=roles)


def _parts(document: Any, name: str) -> tuple[dict[bytes, int], str, dict[str, int], int]:
    config = document["config"]
    size, first = config["default_vocab_size"], config["default_num_special_tokens"]
    if (type(config["pattern"]), type(size), type(first)) != (str, int, int) or first >= size:
        raise ValueError("its config needs a pattern, and sizes that are whole numbers")
    check_vocabulary_size(size, name)
    version = int(config["version"].removeprefix("v"))
    # The file lists more tokens than its models use.
    used = document["vocab"][: size - first]
    tokens = (a2b_base64(token["token_bytes"], strict_mode=True) for token in used)
    ranks = dict(zip(tokens, range(first, size), strict=False))
    if len(ranks) != size - first or [t["rank"] for t in used] != list(range(size - first)):
        raise ValueError("tokens are missing, repeated or out of order")
    if version <= 7 and document.get("special_tokens") is None:
        names = _OLD_SPECIALS.split()
    else:
        names = [t["token_str"] for i, t in enumerate(document["special_tokens"]) if t["rank"] == i]
        if len(names) < len(document["special_tokens"]):
            raise ValueError("its special tokens are out of order")
    names += [f"<SPECIAL_{i}>" for i in range(len(names), first)]
    specials = {token: i for i, token in enumerate(names) if token and isinstance(token, str)}
    if not (len(names) == len(specials) == first and {"<s>", "</s>"} <= specials.keys()):
        raise ValueError("its special tokens are wrong")
    return ranks, config["pattern"], specials, version
