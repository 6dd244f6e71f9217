"""Cheaper ways to write a text. JSON keeps its value, and code and quotations stay as they are."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Literal

import regex

STRING = r'"(?:[^"\\\n]|\\.)*+"'
_Kind = Literal["prose", "json", "verbatim"]
# Numbers stay text, so that none is too long to parse.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str)
_MOST_FALSE_STARTS = 200
_SOURCE_FILE = re.compile(
    r"^(?:#!/|#include\b|<\?|<!DOCTYPE|(?:async )?(?:def|func|fn|function) \w+ ?\(|class \w+.*[:{]"
    r"|import [\w.{*\"]+(?:\r?$|.*[;\"'])|from [\w.]+ import |(?:const|let|var) \w+ =|@@ -\d"
    r"|[a-z_][\w.-]*:(?: [|>][-+]?)?\r?\n +[\w-])",
    re.MULTILINE,
)
_FENCE = re.compile(
    r"^([ \t>]*(`{3,}|~{3,})([^\n`]*)\n)(.*?)(^[ \t>]*\2|\Z)", re.MULTILINE | re.DOTALL
)
_LANDMARK = re.compile(
    # Testing the first character spares every alternative at most places.
    r"""(?=[{\["'<`“«„‘「])(?:"""
    r"""(?P<json>(?<!['"=\\])(?:\{\s*"|\[\s*[\[{"\d-]))"""
    r"""|"{3}(?s:.*?)(?:"{3}|\Z)|'{3}(?s:.*?)(?:'{3}|\Z)|<(pre|code)\b(?s:.*?)(?:</\2>|\Z)"""
    rf"""|(?<!\\)(?P<string>{STRING})|(?<!`)`++[^`\n]++`+|(?<!\w)'[^'\n]{{1,500}}'(?!\w)"""
    r"""|“[^”]{1,500}”|«[^»]{1,500}»|„[^“”]{1,500}[“”]|‘[^’\n]{1,500}’|「[^」]{1,500}」"""
    r"""|(?<!\S)"[^"{\[]{1,500}"(?!\w))"""
)
# An assignment, a call, or the prefix of a raw or byte string.
_BEFORE_A_LITERAL = re.compile(r"(?:= ?|\w\(|\b[bfrBFR]{1,2})\Z")
# Lines of code, YAML and tables, and words such as paths, addresses and tags.
_DATA = re.compile(
    r"^(?:(?: |[ -]*[a-z_][\w.-]*:\s|\$ )"
    r"|.*?(?:[={}|\t]|[^\s\d][,;]\S|\d[,;](?!\d{3}\b)\S|;\r?$)).*"
    r"|(?<!\S)\S*?[/\\@_<\[]\S*",
    re.MULTILINE,
)
_ESCAPE = re.compile(r"\\u(?i:d[89ab][0-9a-f]{2}(?-i:\\u)d[c-f][0-9a-f]{2}|[0-9a-f]{4})|\\.")
# ASCII stays escaped: it may be a quote, or keep a tag or a special token from being read as one.
_STAYS_ESCAPED = regex.compile(r"(?![\u200c\u200d])[\p{ASCII}\p{C}\p{Z}]")
_UNSPACED = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{Han}\p{Hiragana}\p{Katakana}]"
_INVISIBLE = regex.compile(
    rf"[\ufeff\xad]|(?<!{_UNSPACED}[\u200b\u2060]{{0,8}})[\u200b\u2060]++(?!{_UNSPACED})"
    r"|(?<=\p{ASCII})[\u200c\u200d]++(?=\p{ASCII})"
)
_DIRECTION = re.compile("[\u200e\u202a\u202c\u2066\u2069]")
_RIGHT_TO_LEFT = regex.compile(r"[\p{bc=R}\p{bc=AL}\p{bc=AN}\u202b\u202d\u202e\u2067\u2068]")
_COMPOSABLE = regex.compile(r"\p{L}\p{M}+|[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?")
_GAP = re.compile(r"(?<=\S) {2,}+(?=\S)")
# What is left of a JSON string once its quotes are cut off.
_ESCAPED_WORD = re.compile(r"(?<!\S)(?:\\u[0-9a-fA-F]{4}){4}")


class Draft:
    """A text, cut into prose, JSON and what must stay as it is. Each method gives a rewrite."""

    def __init__(self, text: str) -> None:
        self.text = text

    def unescaped(self) -> str:
        if "\\u" not in self.text:
            return self.text
        return "".join(
            _ESCAPE.sub(_unescaped, part)
            if kind == "json" or (kind == "prose" and _ESCAPED_WORD.search(part))
            else part
            for kind, part in self._parts
        )

    def compact(self) -> str:
        return "".join(
            re.sub(rf"({STRING})|[ \t\r\n]+", r"\1", part) if kind == "json" else part
            for kind, part in self._parts
        )

    def visible(self) -> str:
        if self.text.isascii():
            return self.text
        is_mixed = _RIGHT_TO_LEFT.search(self.text)
        return self._in_words(
            lambda part: _INVISIBLE.sub("", part if is_mixed else _DIRECTION.sub("", part))
        )

    def composed(self) -> str:
        if unicodedata.is_normalized("NFC", self.text):
            return self.text
        return self._in_words(lambda part: _COMPOSABLE.sub(_composed, part))

    def single_spaced(self) -> str:
        if not re.search(r"  |\n(?:\r?\n){2}", self.text):
            return self.text
        # Two lines in a row that have gaps may be a table.
        gapped = [bool(_GAP.search(line)) for line in self.text.split("\n")]
        is_table = any(map(all, pairwise(gapped)))

        def change(part: str) -> str:
            # Markdown breaks a line at two spaces, and indents a list's text by those after "-".
            part = re.sub(r"(?<=\S) {3,}+(?=\r?\n)", "  ", part)
            part = re.sub(r"(?<=\S)( *+(?:\r?\n){2})(?:\r?\n)++(?=\S)", r"\1", part)
            if is_table:
                return part
            return re.sub(r"(?m)(^ *(?:[-*+>]|\d+[.)]) +)|(?<=\S) {2,}+(?=\S)", _one_space, part)

        return self._in_words(change)

    def without(self, specials: re.Pattern[str]) -> str:
        if not specials.search(self.text):
            return self.text
        # A space takes the place of tokens that part two words.
        run = f"(?:{specials.pattern})++"
        runs = re.compile(rf"(?<=\S)({run})(?=\S)|(?<= ){run} |{run}")
        return self._in_words(lambda part: runs.sub(lambda m: " " if m[1] else "", part), specials)

    @cached_property
    def _parts(self) -> list[tuple[_Kind, str]]:
        if is_json(self.text):
            return [("json", self.text)]
        pieces = _FENCE.split(self.text)
        if any(map(_SOURCE_FILE.search, pieces[::6])):
            return [("verbatim", self.text)]
        parts = list(_outside_fences(pieces[0]))
        for at in range(1, len(pieces), 6):
            opening, _, language, body, closing, after = pieces[at : at + 6]
            value = body.strip()
            if language.strip().lower() in ("", "json") and is_json(value):
                indent, _, rest = body.partition(value)
                parts += [("verbatim", opening + indent), ("json", value)]
                parts.append(("verbatim", rest + closing))
            else:
                parts.append(("verbatim", opening + body + closing))
            parts += _outside_fences(after)
        return parts

    def _in_words(self, change: Callable[[str], str], words: re.Pattern[str] | None = None) -> str:
        """Change the prose, except for what `_DATA` finds in it. It takes `words` for letters."""
        # The other parts are masked, so that a line is judged whole and without their signs.
        masked = "".join(
            part if kind == "prose" else "\0" * len(part) for kind, part in self._parts
        )
        if words:
            masked = words.sub(lambda found: "X" * len(found[0]), masked)
        masked = _DATA.sub(lambda found: "\0" * len(found[0]), masked)
        pieces, at = [], 0
        for run in re.finditer("[^\0]+", masked):
            pieces += [self.text[at : run.start()], change(self.text[run.start() : run.end()])]
            at = run.end()
        return "".join(pieces) + self.text[at:]


def is_json(text: str) -> bool:
    """Whether it is one object, array or string."""
    if not text.lstrip().startswith(("{", "[", '"')):
        return False
    try:
        _JSON.decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def _outside_fences(text: str) -> Iterator[tuple[_Kind, str]]:
    done = at = false_starts = 0
    while found := _LANDMARK.search(text, at):
        start, at = found.span()
        # A quotation with an escape or two may be about the escapes.
        is_data = found["string"] and found[0].count("\\u") > 3 and is_json(found[0])
        if found["json"]:
            try:
                at = _JSON.raw_decode(text, start)[1]
            except (ValueError, RecursionError):
                # Each failure costs a pass over the text.
                if (false_starts := false_starts + 1) > _MOST_FALSE_STARTS:
                    yield "verbatim", text[done:]
                    return
                at = start + 1
                continue
            # [1, 2] may be a citation or an interval.
            is_data = re.search('["\n]', text[start:at])
        is_code = _BEFORE_A_LITERAL.search(text, max(start - 3, 0), start)
        yield "prose", text[done:start]
        yield "json" if is_data and not is_code else "verbatim", text[start:at]
        done = at
    yield "prose", text[done:]


def _unescaped(found: re.Match[str]) -> str:
    if len(found[0]) == 2:
        return found[0]
    character: str = json.loads(f'"{found[0]}"')
    return found[0] if _STAYS_ESCAPED.match(character) else character


def _composed(found: regex.Match[str]) -> str:
    """Only join marks to their letter. NFC also swaps the Ångström sign and some ideographs."""
    whole = unicodedata.normalize("NFC", found[0])
    is_joined = len(whole) < len(found[0]) and unicodedata.is_normalized("NFC", found[0][0])
    return whole if is_joined else found[0]


def _one_space(found: re.Match[str]) -> str:
    return found[1] or " "
