"""The blocks of code on a page: Streamlit's own, and our boxes of commands."""

import re
from html import unescape
from types import SimpleNamespace

_COMMAND = re.compile('<div class="wb-command"><code>(.*)</code>', re.DOTALL)


def code_in(app):
    blocks = []
    for element in app:
        if element.type == "code":
            blocks.append(element)
        elif element.type == "html" and (found := _COMMAND.match(element.proto.body)):
            blocks.append(SimpleNamespace(value=unescape(found[1])))
    return blocks
