"""A model's view: choosing the model, and its surprise at each token on screen."""

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from workbench import hosting
from workbench.drawing.split import Split
from workbench.errors import WorkbenchError, collect_notices
from workbench.limits import shown_bytes
from workbench.origin import Progress
from workbench.running.model import LanguageModel, Likeliest, check_causal, open_model
from workbench.running.worker import INSTALL_TORCH, has_torch
from workbench.tokenizers.known_models import SMALL_MODEL
from workbench.ui.server.classroom import MOST_SCORED_TOKENS, as_host, in_classroom
from workbench.ui.session import jobs, state
from workbench.ui.session.asking import ANSWER_PATH, Answer, Asker, Question
from workbench.ui.session.job import Job
from workbench.ui.session.tab import current_tab
from workbench.ui.widgets import messages
from workbench.ui.widgets.component import mount
from workbench.ui.widgets.controls import linked, private
from workbench.ui.widgets.jobs import ended
from workbench.ui.widgets.local_path import expanded
from workbench.ui.widgets.next_tokens import ending_markup, odds_markup
from workbench.weights.source import locate

_PURPOSE = "A model's view shades each token by how much it surprises a language model"
_NAME, _VIEW, _DOWNLOAD = "viewed_model", "viewed_model_view", "model_download"
_TOP = 5


@dataclass(frozen=True)
class ModelView:
    model: LanguageModel
    asker: Asker
    most_tokens: int | None

    def ask(self, split: Split, shown: Collection[int], prompt: str | None) -> str:
        """Replace the question, and give its key. `prompt` is None for a rendered chat."""
        first, end = min(shown, default=0), max(shown, default=-1) + 1
        key = str(hash((self.asker.ticket, split.text, len(split), first, end, prompt)))
        self.asker.question = Question(key, partial(self._answer, split, first, end, prompt))
        return key

    def _answer(
        self, split: Split, first: int, end: int, prompt: str | None, progress: Progress
    ) -> Answer:
        model, encoder, note = self.model, self.model.encoder, ""
        if self.most_tokens and end > self.most_tokens:
            end = self.most_tokens
            note = f"<p>In a classroom, the model reads the first {end} tokens.</p>"
        if end <= first:
            return lambda token: {"bits": {}, "html": note}
        # A chat template writes the begin token itself.
        before = [] if prompt is None else encoder.specials.single.before
        ids, start = [*before, *(split[at].id for at in range(end))], len(before) + first
        scores, tokens = model.score_from(ids, start, _TOP, progress), encoder.token_strings

        def after(text: str) -> Likeliest:
            row = [*before, *encoder.encode(text)]
            if len(row) > start and row == ids[: len(row)]:
                return scores.likeliest(len(row) - 1 - start, tokens)
            return model.score_from(row, len(row) - 1, _TOP, progress).likeliest(0, tokens)

        endings = ending_markup(encoder, prompt, after) if prompt and end == len(split) else ""
        bits = {at: x for at, x in enumerate(scores.bits.tolist(), first) if math.isfinite(x)}

        def answer(clicked: int) -> dict[str, Any]:
            at = clicked if first <= clicked < end else end - 1
            text, likeliest = split.text[: split[at].end], scores.likeliest(at - first, tokens)
            odds = odds_markup(encoder, "Likeliest after", text, likeliest)
            return {"bits": bits, "html": (endings if endings and at == end - 1 else odds) + note}

        return answer

    def draw(self) -> None:
        st.subheader("What the model expects", anchor=False)
        data = {"route": ANSWER_PATH, "ticket": self.asker.ticket}
        mount("model_view", data, key="model_panel", folder=Path(__file__).parent)


def choose_model(row: Any) -> ModelView | None:
    """The controls go in the row, and messages here. None unless a model is ready to run."""
    wanted = row.toggle("A model's view", help=f"{_PURPOSE}.", **linked(state.MODEL_VIEW))
    model = None
    if wanted and (name := _chosen_name(row)):
        with messages.reporting():
            model = _opened(name)
    view: ModelView | None = st.session_state.get(_VIEW)
    if view and (model is None or model.weights != view.model.weights):
        view.asker.cancel()
        view = None
    if model and not view:
        asker = Asker(paused=current_tab().is_foreign)
        view = ModelView(model, asker, MOST_SCORED_TOKENS if in_classroom() else None)
    st.session_state[_VIEW] = view
    return view


def _chosen_name(row: Any) -> str | None:
    if in_classroom():
        if not (allowed := hosting.model_to_run()):
            st.caption(f"{_PURPOSE}. The host can allow one with `--run-model`.")
        return allowed
    if not has_torch():
        st.caption(f"{_PURPOSE}, and needs the extra `torch`. {INSTALL_TORCH}")
        return None
    persisted, own = private(_NAME, called="the model"), _own_model()
    if not st.session_state.get(_NAME):
        st.session_state[_NAME] = own if own and _is_ready(own) else SMALL_MODEL
    names = list(dict.fromkeys(filter(None, [SMALL_MODEL, own, st.session_state[_NAME]])))
    name = row.selectbox(
        "Model",
        names,
        accept_new_options=True,
        placeholder="A folder, or a Hugging Face name",
        label_visibility="collapsed",
        width=340,
        **persisted,
    )
    return expanded(name) if name else None


def _own_model() -> str | None:
    """The hub model that the chosen tokenizer came from."""
    with collect_notices(), suppress(WorkbenchError):
        return state.current_tokenizer().origin.hub_model
    return None


def _is_ready(name: str) -> bool:
    with suppress(WorkbenchError):
        return not _download_size(name)
    return False


def _download_size(name: str) -> int:
    check_causal(source := locate(name))
    return source.size_of(source.unfetched(source.shards))


def _opened(name: str) -> LanguageModel | None:
    if job := jobs.find(_DOWNLOAD, name):
        ended(_DOWNLOAD, job, "The download was cancelled.")
    with st.spinner("Opening the model"):
        if not (size := as_host(partial(_download_size, name))):
            return as_host(partial(open_model, name))
    label = f"Download the model ({shown_bytes(size)})"
    if not (job and job.running) and st.button(label, icon=":material/download:", type="primary"):
        job = Job(lambda report: as_host(partial(open_model, name, report)), "Downloading", name)
        jobs.start(_DOWNLOAD, f"Downloading “{Path(name).name}”", job)
        st.rerun()
    return None
