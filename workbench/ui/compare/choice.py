"""The two to six tokenizers being compared, and the matched sets that can be trained for it.

A matched set is several algorithms trained on one corpus, at one size, with the same text held out.
"""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count

import streamlit as st

from workbench.errors import Message, WorkbenchError
from workbench.origin import Progress
from workbench.shell_commands import shell_command, source_words
from workbench.subword.schemes import SCHEMES
from workbench.text.samples import SAMPLES
from workbench.tokenizers.samples import (
    MATCHED_ALGORITHMS,
    MATCHED_CORPUS,
    MATCHED_HOLD_OUT,
    MATCHED_SCHEME,
    OPENING_SAMPLE,
    SAMPLE_VOCABULARIES,
    example_size,
    matched_sample,
)
from workbench.tokens import Encoder
from workbench.training.algorithms import ALGORITHMS
from workbench.training.recipe import Recipe
from workbench.training.trainer import Trainer
from workbench.ui.server.classroom import in_classroom, sample_source
from workbench.ui.session import jobs, links, state
from workbench.ui.session.job import Job, Outcome
from workbench.ui.session.tab import current_tab
from workbench.ui.widgets import messages
from workbench.ui.widgets.controls import kept, linked, linked_as
from workbench.ui.widgets.corpus import ChosenCorpus
from workbench.ui.widgets.jobs import ended
from workbench.ui.widgets.picker import (
    ABOUT_THE_LIST,
    add_tokenizer,
    listed_names,
    offer_twin,
    show_refused,
)

_MOST = 6
# None is gated, so they open without an account, and Mistral opens without a network.
_POPULAR = ("GPT-5", "Qwen 3.6", "DeepSeek V4", "Mistral")
_CHOSEN = links.COMPARED
_BOX, _LEFT_OUT, _CURRENT = "compare_box", "compare_left_out", "compare_current"
_CHANGED = "compare_changed"
_EXAMPLE = SAMPLES[MATCHED_CORPUS]
_JOB = "compare_matched_job"
_STATE, _LAST_CORPUS = "compare_matched", "compare_last_corpus"
# By name, each tokenizer or why it was not trained.
_Trained = dict[str, Encoder | str]


@dataclass
class _MatchedSet:
    # The latest set, by name, except those that have been saved to the library.
    unsaved: dict[str, Encoder] = field(default_factory=dict)
    # Whether we are still waiting for a job's result.
    training: bool = False
    # For each name in the list: its corpus, as a command's words, and its recipe.
    trained_by: dict[str, tuple[list[str], Recipe]] = field(default_factory=dict)
    # The names that the latest set will replace, once the user asks for that.
    replacing: list[str] | None = None


def _include(names: Sequence[str], *, instead_of: Collection[str] = ()) -> None:
    """Add these names. If that makes too many, the last of the others are removed."""
    others = [name for name in _chosen() if name not in names and name not in instead_of]
    room = _MOST - len(names)
    st.session_state[_CHOSEN] = [*others[:room], *names]
    st.session_state.setdefault(_LEFT_OUT, []).extend(others[room:])


def _was_changed() -> bool:
    """Whether the user has chosen tokenizers since the last training started."""
    return bool(kept(_CHANGED, bool, False))


def choose_tokenizers(*, for_a_prompt: bool = False) -> list[str]:
    _follow_current()
    with st.container(), messages.reporting():
        if (linked := links.linked_comparison()) is not None:
            st.session_state[_CHOSEN] = linked[:_MOST]
    row = st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall")
    box = row.container()
    # No model reads with our sample, so it has no place in the example of what a prompt costs.
    is_example = _chosen() == st.session_state.get(links.OPENING_COMPARED)
    hidden = [OPENING_SAMPLE] if for_a_prompt and is_example else []
    with row:
        if added := add_tokenizer(key="compare_add"):
            _include([added], instead_of=hidden)
            hidden = []
            st.session_state[_CHANGED] = True
        popular = [name for name in _POPULAR if name in state.models()]
        if for_a_prompt and popular[1:]:
            st.button(f"Use {', '.join(popular)}", on_click=_choose, args=(popular,))
    st.session_state[_BOX] = [name for name in _chosen() if name not in hidden]
    names = box.multiselect(
        "Tokenizers",
        list(state.tokenizers()),
        key=_BOX,
        max_selections=_MOST,
        on_change=lambda: _choose(listed_names(st.session_state[_BOX])),
        accept_new_options=True,
        # Enter would choose, and so download, every model that matches what was typed.
        select_all=False,
        placeholder="Choose two to six",
        help=f"Choose two to six. {ABOUT_THE_LIST}",
    )
    with st.container():
        show_refused()
        is_example = names == st.session_state.get(links.OPENING_COMPARED)
        if is_example and state.opening_models() and not for_a_prompt:
            _describe_example()
        for name in st.session_state.pop(_LEFT_OUT, ()):
            messages.notice(f"“{name}” was removed to keep to six. It is still in the list.")
        if len(names) < 2 and not (names and for_a_prompt):
            messages.notice("Choose at least two tokenizers to compare.")
    return names


def _describe_example() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"Our sample learned {example_size():,} tokens from a little English. Mistral's "
            "vocabularies are far larger, and that is why they need fewer tokens."
        )
        matched = st.session_state[links.MATCHED_EXAMPLE]
        st.button("Compare four algorithms at one size", on_click=_choose, args=(matched,))


def _choose(names: Sequence[str]) -> None:
    st.session_state.update({_CHOSEN: list(names), _CHANGED: True})


def _swap(old: str, new: str) -> None:
    _choose(list(dict.fromkeys(new if name == old else name for name in _chosen())))


def _chosen() -> list[str]:
    offers = state.tokenizers()
    return [name for name in st.session_state.get(_CHOSEN, ()) if name in offers]


def _follow_current() -> None:
    """The visitor's own tokenizer is added once, in first place, and can then be removed."""
    current = state.current_tokenizer_name()
    if "current_tokenizer" not in st.session_state:
        return
    if current not in (st.session_state.get(_CURRENT), *SAMPLE_VOCABULARIES, *_chosen()):
        _include([current])
        st.session_state[_CHOSEN] = [current, *_chosen()[:-1]]
    st.session_state[_CURRENT] = current


def opened(names: Sequence[str]) -> dict[str, Encoder]:
    """One that fails shows an error and is skipped."""
    offers, encoders = state.tokenizers(), {}
    for name in names:
        with messages.reporting():
            try:
                encoders[name] = offers[name]()
            except WorkbenchError as error:
                messages.error(Message(f"“{name}” is left out. ", error.message))
                offer_twin(name, partial(_swap, name))
    return encoders


def offer_matched_set(corpus: ChosenCorpus | None) -> None:
    """Start a visit with the example set, and add any set that has finished training."""
    last_corpus = kept(_LAST_CORPUS, str, "")
    # This restores the flag after a reload.
    _was_changed()
    if _STATE not in st.session_state:
        recipes = _recipes(_EXAMPLE.title, MATCHED_ALGORITHMS, example_size(), MATCHED_SCHEME)
        example = dict(zip(recipes, map(matched_sample, MATCHED_ALGORITHMS), strict=True))
        st.session_state[_STATE] = _MatchedSet()
        _adopt(example, source_words([sample_source(_EXAMPLE)]), recipes)
        _bring_in()
        st.session_state[links.MATCHED_EXAMPLE] = list(example)
        if published := state.opening_models():
            st.session_state[_CHOSEN] = [OPENING_SAMPLE, *reversed(published)]
        st.session_state[links.OPENING_COMPARED] = _chosen()
        if job := jobs.latest(_JOB):
            # The job was started before a reload.
            _matched().training = True
            if job.seen:
                # The user has seen this set already, so it must not replace their choice now.
                st.session_state[_CHANGED] = links.LINKED_COMPARED not in st.session_state
        elif links.LINKED_COMPARED in st.session_state or current_tab().is_foreign:
            pass  # The tokenizers are chosen already, or a link would be starting the work.
        elif corpus and corpus.name == last_corpus:
            pass  # The user left the example on this corpus, and a reload shows the same.
        elif corpus and corpus.sources != (sample_source(_EXAMPLE),):
            _start(corpus, MATCHED_ALGORITHMS, example_size(), MATCHED_SCHEME)
    if corpus and (last_corpus or corpus.name != _EXAMPLE.title):
        st.session_state[_LAST_CORPUS] = corpus.name
    if (job := jobs.latest(_JOB)) and _matched().training:
        _matched().training = job.running
        if ended(_JOB, job, "Training was cancelled. The comparison is as it was."):
            _conclude(job)
    if _matched().replacing is not None:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("The new tokenizers are ready and in the list. Your choice was kept.")
            st.button("Compare the new set", on_click=_bring_in)


def matched_set_form(corpus: ChosenCorpus | None) -> None:
    algorithms = st.pills(
        "Algorithms",
        list(ALGORITHMS),
        selection_mode="multi",
        default=MATCHED_ALGORITHMS,
        wrap=True,
        **linked_as("compare_algorithms", list(MATCHED_ALGORITHMS), ALGORITHMS),
    )
    row = st.container(horizontal=True, vertical_alignment="bottom")
    box = row.container(width=170)
    scheme = row.selectbox(
        "Scheme",
        list(SCHEMES),
        list(SCHEMES).index(MATCHED_SCHEME),
        help="Where words end. It applies to subword, compact and phrase.",
        width=170,
        **linked("compare_scheme"),
    )
    match = row.checkbox(
        "The size of my current tokenizer",
        help="This is the tokenizer that is chosen on Inspect and Train.",
        **linked("compare_match"),
    )
    size = box.number_input(
        "Vocabulary size", value=example_size(), step=500, disabled=match, **linked("compare_size")
    )
    buttons = st.container(horizontal=True)
    if buttons.button("Train and compare", type="primary", disabled=_matched().training):
        if not corpus:
            messages.error("There is no text to train on. Paste some, or upload a readable file.")
        elif not algorithms:
            messages.error("No algorithm is chosen. Choose one or more.")
        else:
            with messages.reporting():
                size = state.current_tokenizer().vocab_size if match else size
                _start(corpus, algorithms, size, scheme)
                st.rerun()
    if _matched().training:
        st.caption("Training. The new tokenizers join the comparison above when all are ready.")
    elif buttons.button("Keep them in the library", disabled=not _matched().unsaved):
        with messages.reporting():
            _keep()


def training_command(name: str, file: str) -> str | None:
    """The command that trains this tokenizer again. None if it is not from a matched set."""
    if _STATE not in st.session_state or name not in _matched().trained_by:
        return None
    corpus_words, recipe = _matched().trained_by[name]
    return shell_command("train", [], corpus_words, recipe, ["-o", file])


def _matched() -> _MatchedSet:
    matched: _MatchedSet = st.session_state[_STATE]
    return matched


def _recipes(
    corpus_name: str, algorithms: Sequence[str], size: int, scheme: str
) -> dict[str, Recipe]:
    """Each algorithm's recipe, by the name that its tokenizer will get."""
    shared = Recipe(size, scheme=scheme, hold_out=MATCHED_HOLD_OUT)
    return {f"{each} {size}, {corpus_name}": shared.for_algorithm(each) for each in algorithms}


def _start(corpus: ChosenCorpus, algorithms: Sequence[str], size: int, scheme: str) -> None:
    recipes = _recipes(corpus.name, algorithms[:_MOST], size, scheme)

    def trained(name: str, progress: Progress) -> Encoder | str:
        try:
            return Trainer(corpus.texts, recipes[name], None, corpus.name, progress).train()
        except WorkbenchError as error:
            return error.message

    def work(progress: Progress) -> _Trained:
        shares = dict.fromkeys(recipes, 0.0)
        futures: dict[str, Future[Encoder | str]] = {}

        def report(name: str, stage: str, done: float | None) -> None:
            shares[name] = done or shares[name]
            ready = sum(future.done() for future in list(futures.values()))
            progress(f"{ready} of {len(shares)} ready", sum(shares.values()) / len(shares))

        with ThreadPoolExecutor(at_once) as pool:
            for name in recipes:
                own = partial(report, name)
                futures[name] = pool.submit(copy_context().run, trained, name, own)
        # This raises if the job was cancelled, or has run out of time.
        progress("Ready", 1.0)
        return {name: future.result() for name, future in futures.items()}

    # In a classroom the whole set gets one core.
    at_once = 1 if in_classroom() else len(recipes)
    st.session_state[_CHANGED] = False
    _matched().training = True
    inputs = corpus.command_words(), recipes
    job = Job(work, "Training", inputs, "train", size=size, describe=_outcome)
    jobs.start(_JOB, f"Training a matched set on {corpus.name}", job, wait=0)


def _outcome(trained: _Trained) -> Outcome:
    failed = sum(isinstance(each, str) for each in trained.values())
    return Outcome(f"{failed} of {len(trained)} failed.", doubtful=True) if failed else Outcome()


def _conclude(job: Job[_Trained]) -> None:
    encoders = {}
    for name, each in (job.result or {}).items():
        if isinstance(each, str):
            messages.error(Message(f"“{name}” was not trained. ", each))
        else:
            encoders[name] = each
    messages.notices(job.notices)
    if encoders:
        _adopt(encoders, *job.inputs)


def _adopt(
    encoders: Mapping[str, Encoder], corpus_words: list[str], recipes: Mapping[str, Recipe]
) -> None:
    """A new set replaces the last in the comparison, and both stay in the list.

    If the user chose tokenizers while it trained, it is only added to the list.
    """
    matched = _matched()
    matched.replacing = [*(matched.replacing or ()), *matched.unsaved]
    matched.unsaved = {}
    for name, encoder in encoders.items():
        offered = state.offer(_free(name, encoder), encoder)
        matched.unsaved[offered] = encoder
        matched.trained_by[offered] = corpus_words, recipes[name]
    if not _was_changed():
        _bring_in()


def _bring_in() -> None:
    replaced = _matched().replacing or []
    opening = st.session_state.get(links.OPENING_COMPARED, [])
    if set(opening) <= set(_chosen()):
        replaced = [*replaced, *opening]
    _include(list(_matched().unsaved), instead_of=replaced)
    _matched().replacing = None


def _free(name: str, encoder: Encoder) -> str:
    """Find an unused name. Different corpora can have the same name, such as pasted text."""
    unsaved = state.offered()
    names = chain([name], (f"{name} ({number})" for number in count(2)))
    return next(n for n in names if unsaved.get(n, encoder).fingerprint == encoder.fingerprint)


def _keep() -> None:
    unsaved, _matched().replacing = _matched().unsaved, None
    for name in list(unsaved):
        saved = state.keep(name, unsaved[name])
        del unsaved[name]
        # Once the library has the name, the session's copy would be offered under a second one.
        state.withdraw(name)
        if name in st.session_state.get(links.COMPARED, ()):
            _include([saved], instead_of=[name])
        messages.success(f"Saved in the library as “{saved}”.")
