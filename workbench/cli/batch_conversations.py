"""The part of `workbench batch` that takes a file of conversations."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from workbench.batches.conversations import (
    holds_conversations,
    plan_conversations,
    read_conversations,
    save_conversations,
)
from workbench.batches.leaks import conversation_leaks
from workbench.catalog.capabilities import chatting
from workbench.cli.batch_reports import conversation_plan_lines, summary_lines
from workbench.errors import (
    CorpusError,
    Message,
    NamedOption,
    SettingError,
    collect_notices,
    notify,
)
from workbench.origin import Progress
from workbench.text.corpus import columns_of, open_parts
from workbench.text.sources import Source
from workbench.text.tables.table import Table
from workbench.tokens import Encoder

_TEXTS = ("text", "prompt", "completion", "response")
_FOR_TABLES = ("label_column", "tag_column", "missing_label", "split_column")
_FILES = ("validation_file", "test_file")
_FOR_SAVING = (*_FILES, "validation_share", "test_share", "seed", "ds_id")


def is_for_conversations(source: Source, encoder: Encoder, settings: dict[str, Any]) -> bool:
    """By the file's content. One that can also be read as a table is, as it was released so."""
    if any(settings[name] for name in ("label_column", "tag_column", "pair_column")):
        return False
    if not holds_conversations(source, settings["column"]):
        return False
    if settings["column"]:
        return True
    if not chatting(encoder):
        with collect_notices():
            return {"text", "prompt"}.isdisjoint(columns_of(source) or ())
    if (column := _evident_text_column(source)) is None:
        return True
    notify(
        Message(
            f"Only the column {column!r} is encoded, as plain text. For conversations, with the "
            "chat template and labels, give ",
            NamedOption("learn_from", "assistant"),
            ".",
        )
    )
    return False


def _evident_text_column(source: Source) -> str | None:
    """The one that a table would read. Messages, tools or a system prompt are no table's text."""
    with collect_notices(), suppress(CorpusError):
        table = open_parts([source])[0]
        if isinstance(table, Table):
            name = table.columns[table.text_column(None, announce=False)]
            if name.strip().casefold() in _TEXTS and not holds_conversations(source, name):
                return name
    return None


def conversation_lines(
    encoder: Encoder,
    source: Source,
    output: Path | None,
    given: dict[str, Any],
    progress: Progress,
) -> Iterator[str]:
    """Writes the output, or with none makes the plan."""
    settings: dict[str, Any] = given | {"progress": progress}
    for name in _FOR_TABLES:
        if settings.pop(name) is not None:
            raise SettingError(
                Message(NamedOption(name), " is for tables, not conversations."), "Leave it out."
            )
    columns = {"column": settings.pop("column"), "completion_column": settings.pop("pair_column")}
    if output is not None:
        manifest = save_conversations(encoder, source, output, **columns, **settings)
        return summary_lines(manifest, output)
    main = read_conversations(source, **columns)
    files = {
        name.removesuffix("_file"): read_conversations(settings[name], **columns)
        for name in _FILES
        if settings[name]
    }
    batching = {name: value for name, value in settings.items() if name not in _FOR_SAVING}
    plan = plan_conversations(encoder, chain(main, *files.values()), **batching)
    for warning in conversation_leaks(main, files):
        notify(warning)
    return conversation_plan_lines(plan)
