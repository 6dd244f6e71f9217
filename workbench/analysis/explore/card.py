"""All that is known of one token."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.analysis.explore.catalogue import Catalogue, visible
from workbench.analysis.explore.views import cut_of
from workbench.analysis.measuring.documents import Documents
from workbench.analysis.measuring.measurement import measure
from workbench.analysis.review.result import excerpts
from workbench.analysis.review.subject import examples_at
from workbench.errors import WorkbenchError
from workbench.report import Block, Cell, Section, Table, Text, Tokens
from workbench.tokenizers.bytelevel import spell
from workbench.tokens import Encoder, checked_ids
from workbench.wording import counted

_MOST = 12
_BYTE_SPELLING = "It is stored with one character for each byte, such as Ġ for a space."


def card(
    catalogue: Catalogue,
    id: int,
    others: Mapping[str, Encoder],
    documents: Documents | None = None,
    embeddings: NDArray[np.float32] | None = None,
) -> list[Block]:
    checked_ids([id], len(catalogue.texts))
    row, text = catalogue.table.iloc[id], catalogue.texts[id]
    facts: list[list[Cell]] = [
        ["Role", row["role"] if row["script"] == "None" else f"{row['role']}, {row['script']}"],
        ["Stored as", Tokens([row["token"]])],
        ["Bytes", catalogue.contents[id].hex(" ")],
    ]
    if row["kind"] == "text" and len(text) <= 4 and not text.isascii():
        names = (unicodedata.name(each, f"U+{ord(each):04X}").lower() for each in text)
        facts.append(["Characters", ", ".join(names)])
    blocks: list[Block] = [catalogue.chips([id]), Table((), facts, left=2)]
    if row["token"] != text and row["token"] == spell(catalogue.contents[id]):
        blocks.append(Text(_BYTE_SPELLING, "quiet"))
    if embeddings is not None and id < len(embeddings):
        blocks.append(_nearest(catalogue, id, embeddings))
    if row["kind"] != "special" and text:
        variants = [i for i in np.flatnonzero(catalogue.variants(text)).tolist() if i != id]
        blocks += [_listed("Case and space variants", catalogue, variants), *_family(catalogue, id)]
    if row["kind"] == "text" and text:
        blocks.append(_elsewhere(text, others))
    if documents:
        blocks.append(_usage(catalogue.encoder, id, documents))
    return blocks


def _listed(title: str, catalogue: Catalogue, ids: Sequence[int]) -> Section:
    chips = catalogue.chips(ids[:_MOST], "and more" if ids[_MOST:] else "")
    return Section(title, [chips if ids else Text("It has none.", "quiet")])


def _family(catalogue: Catalogue, id: int) -> Iterator[Section]:
    holding = np.flatnonzero(pc.match_substring(catalogue.written, catalogue.texts[id])).tolist()
    if (bpe := catalogue.bpe) is None:
        yield _listed("Longer tokens that hold it", catalogue, [i for i in holding if i != id])
        yield Section("Merges", [Text("This tokenizer does not merge: it is not BPE.", "quiet")])
        return
    token, merges = catalogue.tokens[id], dict[str, Tokens]()

    def trace(made: str) -> None:
        if made not in merges and (parts := bpe.parts_of(made)) and {*parts} <= bpe.ids.keys():
            for part in parts:
                trace(part)
            merges[made] = catalogue.chips(bpe.ids[part] for part in parts)

    trace(token)
    rows: list[list[Cell]] = [
        [parts, "→", catalogue.chips([bpe.ids[made]])] for made, parts in merges.items()
    ]
    steps = Table((), rows, left=3) if rows else Text("No merge makes it.", "quiet")
    yield Section("The merges that made it", [steps], key="merges")
    # By spelling, since a broken token is part of tokens whose text does not show it.
    bare = bpe.bare(token)
    built = (
        i
        for i, longer in enumerate(catalogue.tokens)
        if bare in longer
        and (longer.startswith(token) or longer.endswith(token.removeprefix(bpe.prefix)))
        and token in (bpe.parts_of(longer) or ())
    )
    yield _listed("Tokens built on it", catalogue, list(islice(built, _MOST + 1)))


def _elsewhere(text: str, others: Mapping[str, Encoder]) -> Section:
    rows: list[list[Cell]] = []
    for name, other in others.items():
        # A tokenizer with no unknown token may refuse the text.
        with suppress(WorkbenchError):
            cut = cut_of(other, text)
            more = f"and {len(cut) - _MOST:,} more" if cut[_MOST:] else ""
            rows.append([name, len(cut), Tokens(list(map(visible, cut[:_MOST])), more=more)])
    return Section("How other tokenizers split it", [Table((), rows, left=3)] if rows else [])


def _usage(encoder: Encoder, id: int, documents: Documents) -> Section:
    measured = measure(encoder, documents)
    places = np.flatnonzero(measured.pieces.ids == id)
    spread = len(np.unique(np.searchsorted(measured.pieces.offsets, places, "right")))
    words = (
        f"Used {counted(len(places), 'time')}, in {spread:,} of {len(documents):,} documents "
        f"({100 * spread / len(documents):.3g}%)."
    )
    said = Text(words if spread else "The corpus never uses it.")
    return Section("In the corpus", [said, *excerpts(examples_at(measured, places))], key="usage")


def _nearest(catalogue: Catalogue, id: int, embeddings: NDArray[np.float32]) -> Section:
    # Embeddings share a large mean, which would make every token seem near to every other.
    rows = embeddings[: len(catalogue.texts)]
    mean = rows.mean(axis=0)
    own = rows[id] - mean
    squares = np.einsum("ij,ij->i", rows, rows) - 2 * (rows @ mean) + mean @ mean
    cosines = (rows @ own - mean @ own) / np.sqrt(np.maximum(squares * (own @ own), 1e-20))
    nearest = [i for i in np.argsort(-cosines)[: _MOST + 1] if i != id][:_MOST]
    table = Table(("Token", "Cosine"), [[catalogue.chips([i]), float(cosines[i])] for i in nearest])
    return Section("Nearest in the model", [table], key="nearest")
