"""Handing the arrays over as one zip, with the command that writes the same."""

import io
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from workbench.batches.pipeline import Pipeline
from workbench.batches.saving import write_splits
from workbench.batches.settings import sides_of
from workbench.errors import collect_notices
from workbench.limits import shown_bytes
from workbench.shell_commands import shell_command, shown_path, source_words
from workbench.text.sources import Configured, Source, Upload
from workbench.ui.batches.controls import command_name
from workbench.ui.server.classroom import visitor_limits
from workbench.ui.session import state
from workbench.ui.widgets import messages

_FORMATS = {
    ".npz": "NumPy .npz",
    ".safetensors": "safetensors",
    ".parquet": "Parquet",
    ".jsonl": "JSONL",
}
_STEM = "batches"


def export_panel(write: Callable[[Path], Mapping[str, Any]], stem: str, *, key: str) -> str:
    """`write` saves under a path and returns the manifest. This returns the chosen suffix."""
    row = st.container(horizontal=True, vertical_alignment="center")
    suffix = row.selectbox(
        "Format",
        list(_FORMATS),
        format_func=_FORMATS.__getitem__,
        key=f"{key}_format",
        persist_state="session",
        label_visibility="collapsed",
        width=160,
    )
    meaning = "One zip: the arrays, and a manifest of the tokenizer, settings and shapes."
    if row.button("Write the arrays", key=f"{key}_write", type="primary", help=meaning):
        # The plan has already shown what the writer would give notice of.
        with messages.reporting(), collect_notices(), st.spinner("Writing"):
            content, manifest = written(write, stem + suffix)
            with row:
                download_button(content, stem, key=f"{key}_download")
            st.caption("Unzip it, then load it:")
            st.code(manifest["load"], "python", wrap_lines=True)
    return suffix


def download_button(content: bytes, stem: str, *, key: str) -> None:
    st.download_button(
        f"Download {stem}.zip ({shown_bytes(len(content))})",
        content,
        f"{stem}.zip",
        "application/zip",
        key=key,
        type="primary",
        icon=":material/download:",
        on_click="ignore",
    )


def written(
    write: Callable[[Path], Mapping[str, Any]], name: str
) -> tuple[bytes, Mapping[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        manifest = write(Path(folder, name))
        return zip_of(Path(folder)), manifest


def zip_of(folder: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))
    return content.getvalue()


@st.fragment
@visitor_limits()
def table_export(pipeline: Pipeline, source: Source) -> None:
    suffix = export_panel(partial(write_splits, pipeline), _STEM, key="batch")
    name = command_name(pipeline.encoder, state.current_tokenizer_name())
    st.code(batch_command(name, pipeline, source, suffix), "bash", wrap_lines=True)


def batch_command(tokenizer: str, pipeline: Pipeline, source: Source, suffix: str) -> str:
    flags, declared = [], sides_of(pipeline.encoder, {})
    for settings in (pipeline.dataset.settings, pipeline.settings):
        for field in fields(settings):
            value, flag = getattr(settings, field.name), field.name.replace("_", "-")
            if value == declared.get(field.name, field.default):
                continue
            if isinstance(value, bool):
                flags.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                flags.append(f"--{flag}={_argument(value)}")
    file, *reading = source_words([source])
    return shell_command("batch", [tokenizer, file], [*reading, *flags, "-o", _STEM + suffix])


def _argument(value: object) -> str:
    if isinstance(value, Upload | Configured):
        return shown_path(value)
    return "none" if value is None else str(value)
