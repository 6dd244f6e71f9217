"""`workbench tokens`: search a vocabulary, show one token's card, or compare vocabularies."""

import json
from typing import Annotated

from typer import Option

from workbench.cli.arguments import TokenizerArgument, as_typed, open_tokenizer
from workbench.cli.reading import optional_corpus
from workbench.cli.reports import ReportFlags, print_blocks
from workbench.cli.terminal import say
from workbench.errors import SettingError
from workbench.origin import ignore_progress
from workbench.report import Report, Table, quoted
from workbench.text.options import AUTOMATIC, ReadOptions
from workbench.tokenizers.load_options import NO_OPTIONS, TokenizerOptions


def tokens(
    tokenizer: TokenizerArgument,
    search: Annotated[
        str | None, Option(metavar="TEXT", parser=as_typed, help="Part of a token, or an id.")
    ] = None,
    regex: Annotated[
        str | None, Option(metavar="R", parser=as_typed, help="A regular expression, for the text.")
    ] = None,
    script: Annotated[str, Option(metavar="NAME", help="Only this script, such as Thai.")] = "",
    view: Annotated[
        str, Option(metavar="NAME", help="all, longest, strangest, broken, special or numbers.")
    ] = "all",
    limit: Annotated[int | None, Option(min=0, help="List at most this many.")] = None,
    card: Annotated[int | None, Option(metavar="ID", help="Show this token's card.")] = None,
    beside: Annotated[
        list[str] | None,
        Option("--with", metavar="TOKENIZER", help="Another to compare with. May be repeated."),
    ] = None,
    corpus: Annotated[
        list[str] | None, Option(metavar="FILE", help="For the card's lines. May be repeated.")
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="MODEL", help="For the card's nearest tokens.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
    reading: ReadOptions = AUTOMATIC,
    options: TokenizerOptions = NO_OPTIONS,
) -> None:
    """List and search a vocabulary's tokens."""
    from workbench.analysis.explore.catalogue import catalogue_of
    from workbench.analysis.explore.overlap import overlap
    from workbench.analysis.explore.search import Query, found
    from workbench.analysis.explore.views import view_of

    lists = search or regex or script or view != "all" or limit is not None
    if (search and regex) or (lists and (beside or card is not None)):
        raise SettingError(
            "A list takes --search or --regex, and cannot go with --card or --with.",
            "Leave one of them out.",
        )
    if card is None and (corpus or weights):
        raise SettingError("--corpus and --weights are for a token's card.", "Add --card ID.")
    encoder = open_tokenizer(tokenizer, options)
    others = {name: open_tokenizer(name, options) for name in beside or ()}
    catalogue = catalogue_of(encoder)
    if card is not None:
        from dataclasses import asdict

        from workbench.analysis.explore.card import card as card_of
        from workbench.analysis.measuring.documents import documents_of
        from workbench.analysis.review.checks.undertrained import embeddings_of

        documents = documents_of(list(optional_corpus(corpus, reading) or ()))
        matrix = embeddings_of(encoder, weights, ignore_progress).input if weights else None
        blocks = card_of(catalogue, card, others, documents, matrix)
        record = {"id": card, **catalogue.table.iloc[card], "card": list(map(asdict, blocks))}
        ReportFlags(as_json).show(Report("", "", blocks, record=lambda: record))
        return
    if others:
        ReportFlags(as_json).show(overlap({tokenizer: encoder, **others}))
        return
    if script and script.title() not in (scripts := catalogue.table["script"].unique()):
        raise SettingError(f"No token's script is {script!r:.40}.", f"Try {', '.join(scripts)}.")
    ids = found(catalogue, Query(regex or search or "", bool(regex), script.title(), view=view))
    rows = catalogue.table.iloc[ids[:limit]].reset_index()
    if as_json:
        print(json.dumps(rows.to_dict("records"), indent=2))
        return
    shown = rows.assign(text=rows["text"].map(quoted), token=rows["token"].map(quoted))
    # The texts come last and unpadded, since one long token would widen every row.
    shown["text and token"] = shown["text"] + "  " + shown["token"]
    columns = shown[["id", "script", "role", "text and token"]]
    print_blocks(Table.of(columns, left=4, formats={"id": "d"}))
    say(f"{view_of(catalogue, view).sentence} Found: {len(ids):,}.")
