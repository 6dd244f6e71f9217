"""The validation and test files that go with one main table."""

import os
from collections import Counter, defaultdict

import streamlit as st

from workbench.analysis.measuring.cache import remembered
from workbench.batches.dataset import SPLITS, Dataset
from workbench.errors import collect_notices
from workbench.text.options import listed
from workbench.text.sources import Input, Source, Upload, bare
from workbench.ui.widgets import messages
from workbench.ui.widgets.uploading.box import box_key, take_uploads, upload_box
from workbench.wording import counted

FILE_SPLITS = ("validation", "test")


def held_files(table: str, main: Source) -> dict[str, list[Upload]]:
    """Each split's file. They were chosen for one main table, and go when another takes over."""
    # A page switch empties an uploader, so a file moves out of it as soon as it arrives.
    held: dict[str, list[Upload]] = {
        split: st.session_state.setdefault(f"batch_{table}_{split}_file", [])
        for split in FILE_SPLITS
    }
    file = bare(main)
    # A hash, so that this does not keep a removed upload in memory.
    owner = hash(file if isinstance(file, Upload) else os.fspath(file))
    names = [files[-1].name for files in held.values() if files]
    if st.session_state.get(f"batch_{table}_owner", owner) != owner and names:
        messages.notice(
            f"The main table has changed, so the files that went with the last one were removed: "
            f"{listed(names, 2)}. Choose this table's under “Splits”."
        )
        for files in held.values():
            files.clear()
    st.session_state[f"batch_{table}_owner"] = owner
    return held


def split_file(split: str, held: list[Upload]) -> Upload | None:
    drop = f"batch_{split}_drop"

    # It has `held` beforehand, since a rerun can stop a callback wherever it touches the session.
    def take() -> None:
        held.extend(take_uploads(box_key(drop)))

    if not held:
        meaning = "A table with the same columns as the main one. It may lack the labels."
        upload_box(f"{split.capitalize()} file", key=drop, on_change=take, help=meaning)
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.text(f"{split.capitalize()}: {held[-1].name}", width="stretch")
        st.button("Remove", key=f"batch_{split}_remove", on_click=held.clear)
    return held[-1]


@remembered(4)
def leaks(dataset: Dataset) -> list[str]:
    """A warning for each split's file that repeats another file's texts, however it was saved."""
    given = {split: getattr(dataset.settings, f"{split}_file") for split in FILE_SPLITS}
    files = {split: file for split, file in given.items() if file is not None}
    if not files:
        return []
    texts: dict[str, Counter[int]] = defaultdict(Counter)
    with collect_notices():
        for record, code in zip(dataset.records(), dataset.split_of.tolist(), strict=True):
            if record.text.strip():
                place = SPLITS[code] if SPLITS[code] in files else "training"
                texts[place][hash((record.text, record.pair))] += 1
    warnings, earlier = [], ["training"]
    for split, file in files.items():
        own, name = texts[split], f"The {split} file, {Input(file).name!r:.80},"
        for other in earlier:
            shared = sum(count for text, count in own.items() if text in texts[other])
            if shared and own.keys() == texts[other].keys():
                found = f"{name} has the very texts of the {other} file."
            elif shared:
                share = f"{shared:,} of its {counted(own.total(), 'text')}"
                found = f"{name} shares {share} with the {other} file."
            else:
                continue
            warnings.append(f"{found} A model scores too well on texts that it has seen.")
        earlier.append(split)
    return warnings
