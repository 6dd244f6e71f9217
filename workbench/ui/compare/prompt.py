"""The Prompt mode: what a prompt costs under each model, and how it could cost less."""

import json
from dataclasses import replace

import streamlit as st

from workbench.analysis.prompts.counting import count_prompt
from workbench.analysis.prompts.reading import MOST_CHARACTERS
from workbench.analysis.prompts.request import PromptRequest
from workbench.analysis.prompts.result import PromptCount
from workbench.errors import SettingError, collect_notices
from workbench.limits import shown_bytes
from workbench.report import Section, Text
from workbench.text.options import ReadOptions
from workbench.text.samples import SAMPLES
from workbench.text.sources import Configured, Input, Upload
from workbench.ui.compare.choice import opened
from workbench.ui.server.classroom import check_typed, in_classroom
from workbench.ui.session import state
from workbench.ui.session.edited_text import EditedText
from workbench.ui.widgets import messages
from workbench.ui.widgets.controls import control, kept, kept_files, labelled, private
from workbench.ui.widgets.live_editor import live_editor
from workbench.ui.widgets.next_tokens import odds_button
from workbench.ui.widgets.report import FIT_WIDTH, literal, show_blocks, show_verdict
from workbench.ui.widgets.upload_box import held_file

_ORDER = {"клієнт": "Олена Коваль", "місто": "Львів", "скарга": "Посилка не прийшла вчасно"}
_TOOL = {"name": "find_parcel", "description": "Find a customer's parcel", "parameters": {}}
_REQUEST = {
    "messages": [
        {"role": "system", "content": "You answer for a bookshop. Be brief and kind."},
        {"role": "user", "content": f"Reply to this ticket:\n{json.dumps(_ORDER, indent=4)}"},
    ],
    "tools": [{"type": "function", "function": _TOOL}],
}
_EXAMPLES = {
    "A request": json.dumps(_REQUEST, indent=1),
    "Copied text": "Sum up   this   re\xadview of the cafe\u0301:\u200b\n\n\n\nIt was good. So: ",
}
_PARALLEL = "12 languages"
_READINGS = messages.CHOICE_LABELS["read_as"]
_TEXT, _FILES, _EXAMPLE = "prompt_text", "prompt_files", "prompt_example"
_COLUMN, _EDITED, _UNDO = "prompt_column", "prompt_edited", "prompt_undo"
_LONGEST_SHOWN, _CLASSROOM_BYTES = 20_000, 200_000


def prompt_view(names: list[str]) -> None:
    asked, answer = st.columns([2, 3], gap="medium")
    with asked:
        given = _given()
        beside = st.container()
        read_as = control(PromptRequest, "read_as", "prompt_read_as", format_func=_READINGS.get)
        volume, prices = _prices(names)
        window = control(PromptRequest, "window", "prompt_window")
    # Models that fail to open are reported under the counts, which stay on the first screen.
    counts = answer.container()
    with answer.container():
        encoders = opened(names)

    def count() -> tuple[PromptCount, list[str]]:
        with collect_notices() as notices:
            return count_prompt(encoders, given, read_as=read_as, window=window), notices

    if not (given and encoders):
        counts.caption("Paste a prompt and choose a model.")
        return
    with beside, messages.reporting():
        _check_size(given)
        request = PromptRequest(read_as, prices, volume, window)
        inputs = given, read_as, window, [(n, e.fingerprint) for n, e in encoders.items()]
        result, notices = state.last_result("prompt_count", inputs, count)
        messages.notices(notices)
        with counts:
            _show_counts(result.priced(request), given, [n for n in names if n not in encoders])
        with answer:
            _show_advice(result, given)


def _check_size(given: str | Configured) -> None:
    if isinstance(given, str):
        check_typed(given)
    elif in_classroom() and len(Input(given).start(_CLASSROOM_BYTES + 1)) > _CLASSROOM_BYTES:
        raise SettingError(
            f"This classroom counts files of up to {shown_bytes(_CLASSROOM_BYTES)}.", "Shorten it."
        )


def _given() -> str | Configured:
    stored, files = (
        kept(_TEXT, str, _EXAMPLES["A request"], called="the prompt"),
        kept_files(_FILES, "the file of prompts"),
    )
    edited = st.session_state.setdefault(_EDITED, EditedText(stored))

    def use_example() -> None:
        files.clear()
        st.session_state[_COLUMN] = "text" if st.session_state[_EXAMPLE] == _PARALLEL else ""
        if (name := st.session_state[_EXAMPLE]) == _PARALLEL:
            with Input(SAMPLES["parallel"].source()).open() as sample:
                files.append(Upload("parallel.csv", sample.read()))
        elif name:
            edited.replace(_EXAMPLES[name])
        st.session_state[_EXAMPLE] = None

    text = ""
    if not files:
        text = live_editor("Text, or a request's JSON", edited, key="prompt_editor")
        st.session_state[_TEXT] = edited.text
    held = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        options = [*_EXAMPLES, _PARALLEL]
        st.pills(
            "Examples", options, key=_EXAMPLE, on_change=use_example, label_visibility="collapsed"
        )
        with held if files else st.popover("File", icon=":material/upload:"):
            file = held_file(
                files,
                key="prompt_file",
                label="One prompt, requests as JSON Lines, or a table with a prompt in each row",
                help=f"A prompt may have {MOST_CHARACTERS:,} characters.",
            )
    if not file:
        return text
    column = held.text_input(
        **labelled(ReadOptions, "column"), placeholder="Only for a table", **private(_COLUMN)
    )
    return Configured(file, ReadOptions(column=(column or "").strip() or None))


def _prices(names: list[str]) -> tuple[int, dict[str, float]]:
    st.caption("For the cost, type each model's price for a million input tokens.")
    prices = {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for name in names:
            key = f"prompt_price_{name}"
            kept(key, float | None, called="the prices")
            price = st.number_input(
                literal(name),
                0.0,
                value=None,
                format="%.3f",
                step=0.1,
                placeholder="Price",
                width=120,
                key=key,
                persist_state="session",
            )
            if price is not None:
                prices[name] = price
        return control(PromptRequest, "volume", "prompt_volume", width=120), prices


def _offer_rewrite(result: PromptCount, given: str) -> None:
    def replace_with(text: str, undo: tuple[str, str] | None) -> None:
        st.session_state[_EDITED].replace(text)
        st.session_state[_UNDO] = undo

    if best := result.combined:
        st.button(
            "Rewrite the prompt",
            type="primary",
            help="Apply the advice below to the text on the left. You can undo it.",
            on_click=replace_with,
            args=(best.text, (given, best.text)),
        )
    if (undo := st.session_state.get(_UNDO)) and undo[1] == given:
        st.button("Undo the rewrite", on_click=replace_with, args=(undo[0], None))


def _show_counts(result: PromptCount, given: str | Configured, unopened: list[str]) -> None:
    report = result.report()
    if missing := [*unopened, *result.failures]:
        report = replace(report, detail=f"{report.detail} Left out: {', '.join(missing)}.".strip())
    show_verdict(report)
    with st.container(horizontal=True):
        if isinstance(given, str):
            _offer_rewrite(result, given)
    st.vega_lite_chart(result.chart() | {"autosize": FIT_WIDTH}, width="stretch")
    show_blocks(report.section("models"), report.section("languages"))


def _show_advice(result: PromptCount, given: str | Configured) -> None:
    for advice in result.offers:
        title, _, more = advice.message.partition(". ")
        lines = [Text(text) for text in (more, result.savings(advice)) if text]
        show_blocks(Section(title.rstrip("."), lines, badge="Saves", tone="good"))
        # A file or a request is not a text that a model continues.
        if isinstance(given, str) and given.startswith(advice.text):
            odds_button(advice.code, given)
        with st.expander("The rewritten prompt", key=f"prompt_{advice.code}"):
            if len(advice.text) <= _LONGEST_SHOWN:
                # Streamlit drops a line break at each end, which Copy would then lack.
                st.code(f"\n{advice.text}\n", None, wrap_lines=True)
            else:
                st.caption("It is too long to show here.")
            suffix = "jsonl" if len(result.prompts) > 1 else "txt"
            key = f"prompt_download_{advice.code}"
            st.download_button(
                "Download", advice.text, f"prompt.{suffix}", key=key, on_click="ignore"
            )
