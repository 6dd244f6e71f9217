"""The token browser: a vocabulary's picture, a list that follows each key, and a token's card.

The browser owns the query. It asks a shortcut for the rows at once, and reports the query after a
pause, so that a rerun stores it, puts it in the link and draws the card.
"""

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from workbench.analysis.explore.card import card
from workbench.analysis.explore.catalogue import ROLES, Catalogue, catalogue_of, visible
from workbench.analysis.explore.search import ORDERS, Query, found
from workbench.analysis.explore.views import VIEWS, cut_of, view_of
from workbench.analysis.measuring.documents import Documents
from workbench.errors import WorkbenchError
from workbench.report import STYLES, Html, with_marks
from workbench.text.tables.spreadsheet import csv_bytes
from workbench.tokens import Encoder
from workbench.ui.server.classroom import visitor_limits
from workbench.ui.session import links, state
from workbench.ui.session.edited_text import EditedText
from workbench.ui.session.shortcut import SOCKET_PATH, Shortcut
from workbench.ui.widgets.component import mount
from workbench.ui.widgets.controls import kept
from workbench.ui.widgets.messages import reporting

PAGE_ROWS = 50
_OF_ONE_VOCABULARY = ("token", "page", "script", "role")
_EXAMPLES = (" king", "king ", " the", "the ")


@dataclass(frozen=True)
class Place(Query):
    page: int = 0
    # The card's. Below 0, the card is of the first token listed.
    token: int = -1


_PLACE = TypeAdapter(Place)


@dataclass(frozen=True)
class Extras:
    """What a page may know besides the tokenizer."""

    # Each id's `uses`, and perhaps its `documents`.
    counts: pd.DataFrame | None = None
    among: Sequence[int] | None = None
    documents: Documents | None = None
    embeddings: NDArray[np.float32] | None = None
    others: Mapping[str, Encoder] = field(default_factory=dict)
    # If it is true, rows can be ticked.
    ticks: bool = False


@st.fragment
@visitor_limits()
def browser_fragment(encoder: Encoder, extras: Extras, *, key: str) -> None:
    """A fragment reruns alone, outside the `reporting` that wraps the page."""
    with reporting():
        token_browser(encoder, extras, key=key)


def token_browser(encoder: Encoder, extras: Extras, *, key: str) -> list[int]:
    """Returns the ids that are ticked."""
    with st.spinner("Reading the vocabulary"):
        catalogue = catalogue_of(encoder)
    held, mounted = st.session_state, f"{key}-{encoder.fingerprint[:16]}"
    if held.get(f"{key}-mounted", mounted) != mounted:
        # Another vocabulary has other ids, and may lack the script.
        held.update({f"{key}_{name}": getattr(Place, name) for name in _OF_ONE_VOCABULARY})
        held[f"{key}-ticked"] = []
    held[f"{key}-mounted"] = mounted
    place = _kept_place(catalogue, key)

    def take() -> None:
        sent = held[mounted]["place"]
        if taken := _parsed(sent["query"]):
            held.update({f"{key}_{name}": value for name, value in asdict(taken).items()})
            held[f"{key}-ticked"] = sent["ticked"]

    def answer(query: str) -> dict[str, Any] | None:
        asked = _parsed(query)
        return {"list": _listing(catalogue, asked, extras)} if asked else None

    shortcut = held[f"{key}-shortcut"] = Shortcut(EditedText(""))
    shortcut.open(answer)
    listing = _listing(catalogue, place, extras)
    chosen = _chosen(catalogue, place, extras, listing)
    columns = [*catalogue.table, "id", *(() if extras.counts is None else extras.counts)]
    data = {
        "query": asdict(place),
        "list": listing,
        "picture": _picture(catalogue),
        "roles": ROLES,
        "views": {name: title for name, (title, _) in VIEWS.items()},
        "orders": [name for name, (column, _) in ORDERS.items() if column in columns],
        "ticked": held.get(f"{key}-ticked", []) if extras.ticks else None,
        "chosen": chosen,
        "card": "" if chosen is None else _card(catalogue, chosen, extras),
        "link": _link(chosen),
        "socket": [SOCKET_PATH, shortcut.edited.secret, shortcut.ticket],
    }
    mount("token_browser", data, key=mounted, base_styles=STYLES, on_place_change=take)
    st.download_button(
        "Download this list as CSV",
        partial(_csv, catalogue, place, extras),
        "tokens.csv",
        "text/csv",
        icon=":material/download:",
        on_click="ignore",
        disabled=not listing["rows"],
    )
    return list(held.get(f"{key}-ticked", []))


def _kept_place(catalogue: Catalogue, key: str) -> Place:
    allowed: dict[str, Container[object]] = {
        "script": {script for script, _ in catalogue.sizes},
        "role": {role for _, role in catalogue.sizes},
        "view": VIEWS,
        "token": range(len(catalogue.texts)),
    }
    values = {}
    for name, usual in asdict(Place()).items():
        check = {"allows": allowed[name].__contains__} if name in allowed else {}
        values[name] = kept(f"{key}_{name}", type(usual), usual, name=f"{key}_{name}", **check)
    return Place(**values)


def _parsed(query: str) -> Place | None:
    try:
        return _PLACE.validate_json(query)
    except ValidationError:
        return None


def _ids(catalogue: Catalogue, place: Place, extras: Extras) -> NDArray[np.int64]:
    ids = found(catalogue, place, extras.counts, extras.among)
    if place.search or place.order or place.view != "all":
        return ids
    if extras.counts is not None:
        return ids[np.argsort(-extras.counts["uses"].to_numpy()[ids], kind="stable")]
    # The lowest ids are special tokens and single bytes, which say little about a vocabulary.
    is_word = (catalogue.table["role"] == "word") & (catalogue.table["length"] > 3)
    return ids[np.argsort(~is_word.to_numpy()[ids], kind="stable")]


def _listing(catalogue: Catalogue, place: Place, extras: Extras) -> dict[str, Any]:
    try:
        ids = _ids(catalogue, place, extras)
    except WorkbenchError as error:
        return {"error": str(error), "rows": []}
    pages = max(-(-len(ids) // PAGE_ROWS), 1)
    page = min(max(place.page, 0), pages - 1)
    shown = ids[page * PAGE_ROWS : (page + 1) * PAGE_ROWS]
    rows = _rows(catalogue, shown, extras).drop(columns=["kind", "bytes"])
    rows["text"] = [visible(text) for text in rows["text"]]
    rows["token"] = [with_marks(token) for token in rows["token"]]
    rows.insert(1, "text", rows.pop("text"))
    return {
        "header": [
            name.capitalize() for name in rows.rename(columns={"token": "stored as"}).columns
        ],
        "rows": rows.to_numpy().tolist(),
        "count": f"{len(ids):,} of {len(catalogue.texts):,} tokens",
        "sentence": _sentence(catalogue, place, len(ids)),
        "page": page,
        "pages": pages,
    }


def _sentence(catalogue: Catalogue, place: Place, matches: int) -> str:
    if place.search and not place.regex and not matches:
        with suppress(WorkbenchError):
            cut = " | ".join(map(visible, cut_of(catalogue.encoder, place.search)))
            return f"No token in this list holds that text. The tokenizer cuts it as {cut}"
    return view_of(catalogue, place.view).sentence


def _rows(catalogue: Catalogue, ids: NDArray[np.int64], extras: Extras) -> pd.DataFrame:
    rows = catalogue.table.iloc[ids]
    return (rows if extras.counts is None else rows.join(extras.counts)).reset_index()


def _csv(catalogue: Catalogue, place: Place, extras: Extras) -> bytes:
    return csv_bytes(_rows(catalogue, _ids(catalogue, place, extras), extras))


def _picture(catalogue: Catalogue) -> list[tuple[str, dict[str, int]]]:
    """Each script with its count of each role, the largest first."""
    scripts: dict[str, dict[str, int]] = {}
    for (script, role), count in catalogue.sizes.items():
        scripts.setdefault(script, {})[role] = count
    return sorted(scripts.items(), key=lambda each: -sum(each[1].values()))


def _chosen(
    catalogue: Catalogue, place: Place, extras: Extras, listing: Mapping[str, Any]
) -> int | None:
    if 0 <= place.token < len(catalogue.texts):
        return place.token
    if place == Place() and extras.counts is None and extras.among is None:
        for text in filter(catalogue.texts.__contains__, _EXAMPLES):
            return catalogue.texts.index(text)
    return next((row[0] for row in listing["rows"]), None)


def _card(catalogue: Catalogue, id: int, extras: Extras) -> str:
    others = {
        name: other
        for name, other in {**extras.others, **state.ready_tokenizers()}.items()
        if other.fingerprint != catalogue.encoder.fingerprint
    }
    return Html(str).blocks(card(catalogue, id, others, extras.documents, extras.embeddings), 4)


def _link(id: int | None) -> str | None:
    name = state.current_tokenizer_name()
    if id is None or not links.are_public([name]):
        return None
    return f"explore?{urlencode({'tokenizer': name, 'explore_token': id})}"
