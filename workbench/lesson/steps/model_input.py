"""The steps about what a model is given: ids that hide their letters, batches, and chats."""

from collections import Counter
from collections.abc import Sequence

import regex

from workbench.errors import WorkbenchError, collect_notices, notify
from workbench.lesson.pictures import (
    note,
    prose,
    quoted,
    shortened,
    some_tiles,
    spelled,
    tile,
    token_tiles,
)
from workbench.lesson.step import Input, Setting, Shown, Step, one_line
from workbench.tokenizers.capabilities import chatting
from workbench.tokenizers.samples import CHAT_SAMPLE, sample_vocabulary
from workbench.tokens import Encoder, Piece
from workbench.wording import counted

_MOST_NUMBERS, _MOST_IDS = 3, 20
_NUMBER = regex.compile(r"\p{N}+(?:[.,]\p{N}+)*")


def letters_finding(text: str, pieces: Sequence[Piece]) -> str:
    letters = list(filter(str.isalpha, text))
    if not letters:
        return "There are no letters to count."
    [(letter, count)] = Counter(map(str.casefold, letters)).most_common(1)
    forms = list(dict.fromkeys(each for each in letters if each.casefold() == letter))
    alone = sum(p.kind == "text" and text[p.start : p.end].strip() in forms for p in pieces)
    return (
        f"You see {' or '.join(map(quoted, forms))} {counted(count, 'time')}. The model gets "
        f"{counted(len(pieces), 'id')}, and {alone or 'none'} {'is' if alone < 2 else 'are'} "
        "that letter by itself."
    )


def numbers_finding(text: str, pieces: Sequence[Piece]) -> str:
    told = []
    for number in list(_NUMBER.finditer(text))[:_MOST_NUMBERS]:
        start, end = number.span()
        own = [piece for piece in pieces if piece.start < end and piece.end > start]
        if len(own) == 1:
            told.append(f"{quoted(number[0])} is one token")
        elif not own or any(piece.kind != "text" for piece in own):
            told.append(f"{quoted(number[0])} takes {len(own)} tokens")
        else:
            cut = "|".join(text[max(piece.start, start) : min(piece.end, end)] for piece in own)
            told.append(f"{quoted(number[0])} is {quoted(cut)}")
    return f"{', '.join(told)}." if told else "There are no digits to add up."


def spaces_finding(text: str, pieces: Sequence[Piece]) -> str:
    blank = sum(text[piece.start : piece.end].isspace() for piece in pieces)
    return (
        f"Spaces and line ends alone take {blank or 'none'} of the {counted(len(pieces), 'token')}."
    )


def _blind_spots(setting: Setting, letters: str, numbers: str, code: str) -> Shown:
    encoder, panels, findings = setting.encoder, [], []
    for title, text, find in (
        ("Letters", one_line(letters), letters_finding),
        ("Numbers", one_line(numbers), numbers_finding),
        ("Code", code, spaces_finding),
    ):
        pieces = encoder.split(text)
        findings.append(find(encoder.prepare(text), pieces))
        drawn = token_tiles(encoder, pieces, _MOST_IDS)
        panels.append(f'<div class="wb-panel"><b>{title}</b>{drawn}{note(findings[-1])}</div>')
    return Shown(
        "An id says nothing of what is inside its token. The model sees only the small number "
        f"under each of {setting.name}'s tokens.",
        f'<div class="wb-columns">{"".join(panels)}</div>',
        f"It sees ids, not letters. {findings[0]} It has to memorize which letters or digits each "
        "id stands for.",
    )


BLIND_SPOTS = Step(
    "blind-spots",
    "Letters, numbers and code",
    "Space out the letters. Add 1 to a number. Indent the code further.",
    "Why might a model that writes fine essays miscount the letters in a word?",
    (
        Input("letters", "lesson_blind_letters_text", "A word to spell", "strawberry"),
        Input("numbers", "lesson_blind_numbers_text", "A sum", "1250 + 125 = 1375"),
        Input("code", "lesson_blind_code_text", "Some code", "if ready:\n    return total"),
    ),
    _blind_spots,
)


_MOST_ROWS = 8


def _padding(setting: Setting, texts: str, limit: int) -> Shown:
    from workbench.batches.arrays import batch_arrays

    encoder, lines = setting.encoder, [line for line in texts.split("\n") if line.strip()]
    if lines[_MOST_ROWS:]:
        notify(f"Only the first {_MOST_ROWS} of {len(lines)} lines are shown.", "too-many-lines")
        del lines[_MOST_ROWS:]
    # The lesson reports truncation and a missing pad token in its own words.
    with collect_notices():
        whole, batch = (
            batch_arrays(encoder, lines, max_length=n, allow_loss=True) for n in (10_000, limit)
        )
    mask = batch["attention_mask"]
    cut, filler = int(whole["attention_mask"].sum() - mask.sum()), int(mask.size - mask.sum())
    rows, names = [], ("input_ids", "attention_mask", "special_tokens_mask")
    for row in zip(*(batch[name].tolist() for name in names), strict=True):
        cells = (
            f'<td class="{("wb-added" if added else "") if read else "wb-filler"}">'
            f"{prose(shortened(spelled(encoder, id), 14))}<small>{id} · <b>{read}</b></small></td>"
            for id, read, added in zip(*row, strict=True)
        )
        rows.append(f"<tr>{''.join(cells)}</tr>")
    said = "Under each token are its id and its mask: 1 says “read this”, and 0 says “skip it”."
    if (batch["special_tokens_mask"] * mask).any():
        said += f" {setting.name} adds the orange tokens to every text."
    if filler and encoder.specials.pad is None:
        said += " It has no pad token, so another stands in."
    answer = "From the mask, which would have a 0 at each padded place. Here no row needs any."
    if filler:
        answer = (
            f"From the mask, which has a 0 at each padded place: {filler} here. The model still "
            "spends compute on padding, so batch texts of similar length."
        )
    return Shown(
        "A model takes many texts at once, as one rectangle of ids: a batch. Short rows are "
        "filled out with a blank token, called padding, and rows that are too long are truncated.",
        f'<div class="wb-grid" tabindex="0"><table>{"".join(rows)}</table></div>{note(said)}'
        f"<div><b>{filler} of {mask.size}</b> places are padding. "
        f"The limit cuts off <b>{counted(cut, 'token')}</b>.</div>",
        answer,
    )


PADDING = Step(
    "padding",
    "From rows to a batch",
    "Lower the limit. What is saved, and what is lost? Then make the lines equally long.",
    "Padding is an id like any other. How does the model know to ignore it?",
    (
        Input(
            *("texts", "lesson_padding_text", "Your texts"),
            "Thank you\nThe train was late\nWe walked to the river and sat in the sun\nNo",
            lines=True,
        ),
        Input(
            *("limit", "lesson_padding_limit", "Most tokens in a row", 16),
            options=range(2, 17),
            few=(4, 8, 16),
        ),
    ),
    _padding,
)


SYSTEM = "Be brief."
_LEARN_FROM = {"assistant": "The reply", "all": "Everything"}
_MOST_CHAT_IDS = 54


def marked_chat(encoder: Encoder, asked: str, reply: str) -> list[tuple[Piece, bool]]:
    """Each token, and whether it is in the reply. Some templates refuse a system message."""
    from workbench.batches.replies import mark_conversation

    turns = {"system": SYSTEM, "user": asked, "assistant": reply}
    messages = [{"role": role, "content": content} for role, content in turns.items()]
    try:
        chat = mark_conversation(encoder, messages)
    except WorkbenchError:
        chat = mark_conversation(encoder, messages[1:])
    return list(zip(chat.pieces, chat.learned, strict=True))


def _chat(setting: Setting, asked: str, reply: str, learn_from: str) -> Shown:
    encoder, whose = setting.encoder, f"This is {setting.name}'s template."
    if not chatting(encoder):
        encoder = sample_vocabulary(CHAT_SAMPLE)
        whose = f"{setting.name} has no chat template, so this is a small sample with ChatML."
    chat = marked_chat(encoder, one_line(asked), one_line(reply))
    replied = [piece for piece, in_reply in chat if in_reply]
    learned = [in_reply or learn_from == "all" for _, in_reply in chat]
    drawn = [
        tile(spelled(encoder, piece.id), "other" if counts else "read", piece.id)
        for (piece, _), counts in zip(chat, learned, strict=True)
    ]
    ends = [quoted(piece.token) for piece in replied[-2:] if piece.id in encoder.specials.ids]
    stop = f", and the {ends[-1]} that teaches it to stop" if ends else ""
    answer = (
        f"Only the reply{stop}: {len(replied)} of the {len(chat)} tokens. The other "
        f"{len(chat) - len(replied)} are read, but a loss mask keeps them out of the score, so it "
        "learns to answer and not to ask."
    )
    if learn_from == "all":
        answer = (
            f"With “Everything”, all {len(chat)} tokens, so it also learns to write the user's "
            f"side. It is more common to keep only the {len(replied)} of the reply."
        )
    said = (
        f"The model sees {counted(len(chat), 'id')}, and learns from the {sum(learned)} in green."
    )
    return Shown(
        "A chat is one long text. A template marks whose turn it is, and can hold a system "
        f"message that the user never sees. {whose}",
        some_tiles(drawn, _MOST_CHAT_IDS, [in_reply for _, in_reply in chat]) + note(said),
        answer,
    )


CHAT = Step(
    "chat",
    "What a chat model sees",
    "Change both turns. Find where the question ends and the reply begins.",
    "In training it guesses each next token. Which guesses does it learn from?",
    (
        Input("asked", "lesson_chat_asked_text", "The user asks", "Why does bread go stale?"),
        Input(
            "reply",
            "lesson_chat_reply_text",
            "The assistant replies",
            "Its starch sets firm again.",
        ),
        Input(
            *("learn_from", "lesson_chat_learn_from", "Learn from", "assistant"),
            options=tuple(_LEARN_FROM),
            labels=_LEARN_FROM,
            few=tuple(_LEARN_FROM),
        ),
    ),
    _chat,
)
