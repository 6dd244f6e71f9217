"""A matched set: several algorithms trained on one corpus at one size, with one share held out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count

import streamlit as st

from workbench.catalog.algorithms import ALGORITHMS, options_for
from workbench.catalog.matched_sample import (
    MATCHED_ALGORITHMS,
    MATCHED_CORPUS,
    MATCHED_HOLD_OUT,
    MATCHED_SCHEME,
    matched_sample,
)
from workbench.catalog.samples import example_size
from workbench.shell_commands import source_words
from workbench.subword.schemes import SCHEMES
from workbench.text.samples import SAMPLES
from workbench.tokens import Encoder
from workbench.ui.compare.choice import MOST, forget_changes, include, note_change, was_changed
from workbench.ui.server.classroom.paths import sample_source
from workbench.ui.session import jobs, links, state
from workbench.ui.session.job import JobGroup, TrainingJob
from workbench.ui.widgets import messages
from workbench.ui.widgets.corpus_picker import ChosenCorpus
from workbench.ui.widgets.jobs.progress import waiting

_USUAL, _HOLD_OUT, _EXAMPLE = MATCHED_ALGORITHMS, MATCHED_HOLD_OUT, SAMPLES[MATCHED_CORPUS]
_JOB = "compare_matched_job"
_STATE, _LAST_CORPUS = "compare_matched", "compare_last_corpus"


class _MatchedJob(JobGroup):
    def __init__(self, members: Mapping[str, TrainingJob], corpus_words: list[str]) -> None:
        self.corpus_words = corpus_words
        super().__init__(members)


@dataclass
class _MatchedSet:
    # The latest set, by the names on offer, without those that have gone into the library.
    unsaved: dict[str, Encoder] = field(default_factory=dict)
    jobs: dict[str, TrainingJob] = field(default_factory=dict)
    # As a command takes them: the corpus of the latest set, and that of each name on offer.
    corpus_words: list[str] = field(default_factory=list)
    trained_on: dict[str, list[str]] = field(default_factory=dict)
    # The set that the latest will replace, while it waits to be asked for.
    replacing: list[str] | None = None


def offer_matched_set(corpus: ChosenCorpus | None) -> None:
    """Begin a visit with the worked example, and take in whatever has finished training."""
    if _STATE not in st.session_state:
        example = {_name(a, example_size(), _EXAMPLE.title): matched_sample(a) for a in _USUAL}
        st.session_state[_STATE] = _MatchedSet(corpus_words=source_words([sample_source(_EXAMPLE)]))
        _adopt(example)
        _bring_in()
        st.session_state[links.OPENING_COMPARED] = list(example)
        if group := jobs.find(_JOB, _MatchedJob):
            # It was begun before a reload.
            _matched().jobs, _matched().corpus_words = dict(group.members), group.corpus_words
            if group.seen:
                # It has had its turn. A restored choice overrules it, and so must the example.
                forget_changes()
                if links.LINKED_COMPARED not in st.session_state:
                    note_change()
        elif links.LINKED_COMPARED in st.session_state or links.is_foreign():
            pass  # The tokenizers are chosen already, or a link would be starting the work.
        elif corpus and corpus.name == st.session_state.get(_LAST_CORPUS):
            pass  # The user left the example on this corpus, and a reload shows the same.
        elif corpus and corpus.sources != (sample_source(_EXAMPLE),):
            _start(corpus, _USUAL, example_size(), MATCHED_SCHEME)
    if corpus:
        st.session_state[_LAST_CORPUS] = corpus.name
    group, members = jobs.find(_JOB, _MatchedJob), _matched().jobs
    if group and group.running:
        waiting(_JOB)
    elif members:
        jobs.mark_seen(_JOB)
        _matched().jobs = {}
        _conclude(members)
    if _matched().replacing is not None:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("The new set is ready, and is in the list. Your own choice stands.")
            st.button("Compare the new set", on_click=_bring_in)


def matched_set_form(corpus: ChosenCorpus | None) -> None:
    algorithms = st.pills(
        "Algorithms",
        list(ALGORITHMS),
        selection_mode="multi",
        default=_USUAL,
        wrap=True,
        key="compare_algorithms",
        persist_state="session",
    )
    row = st.container(horizontal=True, vertical_alignment="bottom")
    box = row.container(width=170)
    scheme = row.selectbox(
        "Scheme",
        list(SCHEMES),
        list(SCHEMES).index(MATCHED_SCHEME),
        help="For subword, compact and phrase.",
        key="compare_scheme",
        persist_state="session",
        width=170,
    )
    match = row.checkbox(
        "The size of my current vocabulary",
        key="compare_match",
        persist_state="session",
        help="The one that is chosen on Inspect and Train.",
    )
    size = box.number_input(
        "Vocabulary size",
        value=example_size(),
        step=500,
        disabled=match,
        key="compare_size",
        persist_state="session",
    )
    buttons = st.container(horizontal=True)
    if buttons.button("Train and compare", type="primary", disabled=bool(_matched().jobs)):
        if not corpus:
            messages.error("There is no text to train on. Paste some, or upload a file that reads.")
        elif not algorithms:
            messages.error("No algorithm is chosen. Choose one or more.")
        else:
            with messages.reporting():
                _start(
                    corpus,
                    algorithms,
                    state.current_tokenizer().vocab_size if match else size,
                    scheme,
                )
                st.rerun()
    if _matched().jobs:
        st.caption("Training. The new tokenizers join the comparison above when all are ready.")
    elif buttons.button("Keep them in the library", disabled=not _matched().unsaved):
        with messages.reporting():
            _keep()


def training_arguments(name: str, encoder: Encoder) -> list[str] | None:
    """What `workbench train` needs to make one of a set again. None if it is of no set."""
    if _STATE not in st.session_state or name not in _matched().trained_on:
        return None
    origin = encoder.origin
    recipe = {"algorithm": origin.algorithm, "size": origin.settings["size"], "hold-out": _HOLD_OUT}
    recipe |= {key: origin.settings[key] for key in origin.settings.keys() & {"scheme"}}
    return [*_matched().trained_on[name], *(f"--{key}={value}" for key, value in recipe.items())]


def _matched() -> _MatchedSet:
    matched: _MatchedSet = st.session_state[_STATE]
    return matched


def _name(algorithm: str, size: int, corpus_name: str) -> str:
    return f"{algorithm} {size}, {corpus_name}"


def _start(corpus: ChosenCorpus, algorithms: Sequence[str], size: int, scheme: str) -> None:
    settings = {"size": size, "hold_out": _HOLD_OUT, "corpus_name": corpus.name, "scheme": scheme}
    recipes = {
        _name(each, size, corpus.name): options_for(each, {**settings, "algorithm": each})
        for each in algorithms[:MOST]
    }

    def make() -> _MatchedJob:
        members = {name: TrainingJob(corpus.texts, r, None, name) for name, r in recipes.items()}
        return _MatchedJob(members, corpus.command_words())

    forget_changes()
    matched = _matched()
    group = jobs.start(_JOB, f"Training a matched set on {corpus.name}", make, wait=0)
    matched.jobs, matched.corpus_words = dict(group.members), group.corpus_words


def _conclude(jobs: Mapping[str, TrainingJob]) -> None:
    if any(job.cancelled for job in jobs.values()):
        messages.notice("Training was cancelled. The comparison is as it was.")
        return
    for name, job in jobs.items():
        if job.error:
            messages.error(f"“{name}” was not trained. {job.error}")
    for notice in dict.fromkeys(notice for job in jobs.values() for notice in job.notices):
        messages.notice(notice)
    if trained := {name: job.encoder for name, job in jobs.items() if job.encoder}:
        _adopt(trained)


def _adopt(encoders: Mapping[str, Encoder]) -> None:
    """A new set takes the place of the last, which stays on offer.

    If the user has chosen tokenizers while it trained, it is only offered.
    """
    offered = {
        state.offer(_free(name, encoder), encoder): encoder for name, encoder in encoders.items()
    }
    _matched().replacing = [*(_matched().replacing or ()), *_matched().unsaved]
    _matched().unsaved = offered
    _matched().trained_on |= dict.fromkeys(offered, _matched().corpus_words)
    if not was_changed():
        _bring_in()


def _bring_in() -> None:
    include(list(_matched().unsaved), instead_of=_matched().replacing or ())
    _matched().replacing = None


def _free(name: str, encoder: Encoder) -> str:
    """Another text may go by the same name, as all pasted text does. Its set is not replaced."""
    unsaved = state.offered()
    names = chain([name], (f"{name} ({number})" for number in count(2)))
    return next(n for n in names if unsaved.get(n, encoder).fingerprint == encoder.fingerprint)


def _keep() -> None:
    unsaved, _matched().replacing = _matched().unsaved, None
    for name in list(unsaved):
        kept = state.keep(name, unsaved[name])
        del unsaved[name]
        # Once the library has the name, the session's copy would be offered under a second one.
        state.withdraw(name)
        if name in st.session_state.get(links.COMPARED, ()):
            include([kept], instead_of=[name])
        messages.success(f"Saved in the library as “{kept}”.")
