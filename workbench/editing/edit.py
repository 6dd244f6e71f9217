"""Editing a tokenizer once, or learning from a corpus once to try many sizes."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

from workbench.editing.editor import EditCorpus, Edited, Editor
from workbench.editing.model_editor import ModelEditor
from workbench.editing.opening import can_open, opened
from workbench.editing.pad_token import lacking_pad, padding_with
from workbench.editing.request import NO_CHANGES, EditRequest
from workbench.editing.subword_editor import SubwordEditor
from workbench.errors import SettingError, VocabularyError, notify, whole_number
from workbench.origin import Progress, ignore_progress, within
from workbench.text.blocks import checked_text
from workbench.tokenizers.capabilities import GreedyVocabulary, offering
from workbench.tokenizers.layers import innermost
from workbench.tokens import Encoder, checked_ids


def can_edit(encoder: Encoder) -> bool:
    return offering(encoder, GreedyVocabulary) is not None or can_open(encoder)


def check_editable(encoder: Encoder) -> None:
    if not can_edit(encoder):
        raise VocabularyError(
            "Only BPE, WordPiece, Unigram and the workbench's own subword vocabularies can be "
            "edited.",
            "Train a new tokenizer instead.",
        )


def editor_of(encoder: Encoder) -> Editor:
    check_editable(encoder)
    if base := offering(encoder, GreedyVocabulary):
        return SubwordEditor(encoder, base, base.symbols, len(base.reserved_tokens))
    source = opened(encoder)
    return ModelEditor(encoder, source, source.vocabulary, encoder.origin.whole_words)


def spare_ids(encoder: Encoder, ids: Collection[int]) -> list[int]:
    """The ids that can be removed without removing any other token."""
    return opened(encoder).vocabulary.spare(ids) if can_open(encoder) else list(ids)


def takes_whole_words(encoder: Encoder, ids: Collection[int]) -> bool:
    """Whether removing the ids would leave no way to make a word that must stay whole."""
    whole = encoder.origin.whole_words
    if not whole or not can_open(encoder):
        return False
    vocabulary = opened(encoder).vocabulary
    rest = vocabulary.removing(set(ids))
    return any(word in vocabulary.ids and word not in rest.ids for word in whole)


def edit(
    encoder: Encoder,
    *,
    remove: Iterable[int] = (),
    add_bytes: bool = False,
    add_words: Iterable[str] = (),
    add_reserved: Iterable[str] = (),
    pad_token: str | None = None,
    shrink_to: int | None = None,
    extend_by: int | None = None,
    texts: Iterable[str] | None = None,
    progress: Progress = ignore_progress,
) -> Edited:
    """Return an edited copy of a tokenizer as `.encoder`, with `.id_map` from old ids to new.

        edit(tokenizer, add_words=["Kubernetes"], extend_by=500, texts=texts).encoder

    The changes are made in the order of the options. Extending learns from `texts` and moves no
    id. Shrinking counts tokens in `texts`, or else uses the counts that training recorded. An
    exception raised in `progress` cancels the edit.
    """
    if isinstance(add_words, str) or isinstance(add_reserved, str):
        raise SettingError("Words and special tokens must be lists.", "Give [word] for one.")
    request = EditRequest(
        list(remove),
        add_bytes,
        list(add_words),
        list(add_reserved),
        pad_token,
        shrink_to,
        extend_by,
    )
    return apply_edit(encoder, request, texts, progress)


def apply_edit(
    encoder: Encoder,
    request: EditRequest,
    texts: Iterable[str] | None,
    progress: Progress,
    editor: Editor | None = None,
) -> Edited:
    """Several edits of one tokenizer can share its `editor`, which is slow to make."""
    check_editable(encoder)
    request = _checked(request, encoder)
    shrink_to, extend_by, pad_token = request.shrink_to, request.extend_by, request.pad_token
    if extend_by and texts is None:
        raise SettingError("New tokens are learned from text.", "Give a corpus.")
    progress("Reading the vocabulary", 0.0)
    reserved = list(request.add_reserved)
    if pad_token is not None:
        reserved += [token for token in lacking_pad(encoder, pad_token) if token not in reserved]
    editor = (editor or editor_of(encoder)).changed(replace(request, add_reserved=reserved))
    corpus = None if texts is None else EditCorpus(encoder, texts)
    documents = corpus.texts if corpus else None
    # Shrinking reports progress up to this share, and extending from it.
    middle = 0.0
    if shrink_to:
        middle = 0.5 if extend_by else 1.0
        if shrink_to >= len(editor):
            notify(
                f"The vocabulary has only {len(editor):,} tokens, so shrinking removes none.",
                "nothing-to-shrink",
            )
        editor.check_size(shrink_to)
        editor = editor.shrinking(documents, within(progress, 0, middle)).at(shrink_to)
    if extend_by:
        size = len(editor)
        sizes = editor.extending(documents or [], extend_by, within(progress, middle, 1))
        editor = sizes.at(size + extend_by)
        if (added := len(editor) - size) < extend_by:
            notify(
                f"The corpus gave {added:,} useful new tokens, not {extend_by:,}. Add text to get "
                "more.",
                "extension-short",
            )
    progress("Building the tokenizer", 1.0)
    edited = editor.finished(request.settings)
    if corpus and request.learns:
        edited = corpus.recorded_in(edited)
    return Edited(padding_with(edited.encoder, pad_token), edited.id_map) if pad_token else edited


def _checked(request: EditRequest, encoder: Encoder) -> EditRequest:
    """The request with plain values that can be stored. Bad ones are refused."""

    def size(name: str, called: str) -> int | None:
        given = getattr(request, name)
        return None if given is None else whole_number(given, called, minimum=1)

    if not isinstance(request.add_bytes, bool):
        raise SettingError(f"add_bytes is {request.add_bytes!r:.40}.", "Give True or False.")
    if request.pad_token is not None:
        checked_text(request.pad_token, "The pad token")
    return replace(
        request,
        remove=sorted(set(checked_ids(request.remove, innermost(encoder).vocab_size))),
        add_words=[checked_text(word, "A word") for word in request.add_words],
        add_reserved=[checked_text(token, "A special token") for token in request.add_reserved],
        shrink_to=size("shrink_to", "The size"),
        extend_by=size("extend_by", "The number of new tokens"),
    )


@dataclass(frozen=True, eq=False)
class Plan:
    # The vocabulary sizes that it can reach. One of the two is the present size.
    smallest: int
    largest: int
    _at: Callable[[int], Edited]

    def at(self, size: int) -> Edited:
        """What `edit` gives for that size and the same corpus."""
        if not self.smallest <= whole_number(size, "The size", minimum=1) <= self.largest:
            raise SettingError(
                f"This corpus cannot give a vocabulary of {size:,} tokens.",
                f"Ask for {self.smallest:,} to {self.largest:,}.",
            )
        return self._at(int(size))


def plan_extension(
    encoder: Encoder, texts: Iterable[str], most: int, progress: Progress = ignore_progress
) -> Plan:
    """For up to `most` new tokens."""
    most = whole_number(most, "The number of new tokens", minimum=1)
    editor = editor_of(encoder).changed(NO_CHANGES)
    corpus = EditCorpus(encoder, texts)
    sizes = editor.extending(corpus.texts, most, progress)
    # Command tokens add to the size.
    present = len(editor) + (extra := encoder.vocab_size - innermost(encoder).vocab_size)

    def at(size: int) -> Edited:
        settings = {"extend_by": size - present} if size > present else {}
        return corpus.recorded_in(sizes.at(size - extra).finished(settings))

    return Plan(present, sizes.limit + extra, at)


def plan_shrinking(
    encoder: Encoder, texts: Iterable[str], progress: Progress = ignore_progress
) -> Plan:
    editor = editor_of(encoder).changed(NO_CHANGES)
    corpus = EditCorpus(encoder, texts)
    sizes = editor.shrinking(corpus.texts, progress)

    def at(size: int) -> Edited:
        return corpus.recorded_in(sizes.at(size).finished({"shrink_to": size}))

    return Plan(sizes.limit, len(editor), at)
