"""Handing the arrays over as one zip, with the command that writes the same."""

import io
import tempfile
import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import streamlit as st

from workbench.batches.pipeline import Pipeline
from workbench.batches.saving import write_splits
from workbench.batches.settings import sides_of
from workbench.errors import collect_notices
from workbench.shell_commands import shell_command, shown_path, source_words
from workbench.text.sources import Configured, Source, Upload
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


@st.fragment
@visitor_limits()
def export_panel(pipeline: Pipeline, source: Source) -> None:
    st.subheader("Export", anchor=False)
    st.caption(
        "One zip, with the arrays of each split, the label vocabulary and a manifest that records "
        "the tokenizer, settings and shapes."
    )
    suffix = st.radio(
        "Format",
        list(_FORMATS),
        format_func=_FORMATS.__getitem__,
        horizontal=True,
        key="batch_format",
        persist_state="session",
        help="The first two hold whole arrays, and the others a record for each row. "
        "None needs pickle.",
    )
    buttons = st.container(horizontal=True)
    if buttons.button("Write the arrays", key="batch_write"):
        # The plan has already shown what the writer would give notice of.
        with messages.reporting(), collect_notices(), st.spinner("Writing"):
            content, manifest = zipped(pipeline, suffix)
            buttons.download_button(
                f"Download {_STEM}.zip ({len(content) / 1000:,.0f} kB)",
                content,
                f"{_STEM}.zip",
                "application/zip",
                type="primary",
                icon=":material/download:",
                on_click="ignore",
            )
            st.caption("Unzip it, then load a split:")
            st.code(manifest["load"], "python", wrap_lines=True)
    shown = state.current_tokenizer_name()
    origin, name = pipeline.encoder.origin, state.command_line_name(shown)
    st.caption("The same on the command line:" if name else "Save the tokenizer, and then:")
    if name and name != shown and origin.revision:
        name = f"{origin.source}@{origin.revision}"
    st.code(batch_command(name or shown, pipeline, source, suffix), "bash", wrap_lines=True)


def zipped(pipeline: Pipeline, suffix: str) -> tuple[bytes, dict[str, Any]]:
    content = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        manifest = write_splits(pipeline, Path(folder, _STEM + suffix))
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for path in sorted(Path(folder).iterdir()):
                archive.write(path, path.name)
    return content.getvalue(), manifest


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
