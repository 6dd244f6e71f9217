"""The part of `workbench batch` that takes a file of conversations."""

from collections.abc import Iterator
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
from workbench.errors import Message, NamedOption, SettingError, collect_notices, notify
from workbench.origin import Progress
from workbench.text.corpus import columns_of
from workbench.text.sources import Source
from workbench.tokens import Encoder

_FOR_TABLES = ("label_column", "tag_column", "missing_label", "split_column")
_FILES = ("validation_file", "test_file")
_FOR_SAVING = (*_FILES, "validation_share", "test_share", "seed", "ds_id")


def is_for_conversations(source: Source, encoder: Encoder, settings: dict[str, Any]) -> bool:
    """By the file's content. One that can also be read as a table is, without a chat template."""
    if any(settings[name] for name in ("label_column", "tag_column", "pair_column")):
        return False
    if not holds_conversations(source, settings["column"]):
        return False
    if settings["column"] or chatting(encoder):
        return True
    with collect_notices():
        return {"text", "prompt"}.isdisjoint(columns_of(source) or ())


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
