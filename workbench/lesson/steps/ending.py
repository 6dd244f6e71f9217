"""A prompt that ends inside a token: its ids are not the start of the finished text's."""

import regex

from workbench.lesson.pictures import labelled, quoted, some_tiles, spelled, tile
from workbench.lesson.step import Input, Setting, Shown, Step, one_line
from workbench.tokenizers.endings import broken_ending

_MOST_TOKENS, _MOST_QUOTED = 14, 16


def _ending(setting: Setting, prompt: str, rest: str) -> Shown:
    prompt, rest, encoder = one_line(prompt), one_line(rest), setting.encoder
    typed, whole = encoder.encode(prompt), encoder.encode(prompt + rest)
    shared = next((at for at, id in enumerate(typed) if whole[at : at + 1] != [id]), len(typed))

    def row(title: str, said: str, ids: list[int], odd: str) -> str:
        drawn = [
            tile(spelled(encoder, id), "text" if at < shared else odd, id)
            for at, id in enumerate(ids)
        ]
        marked = [at >= shared - 1 for at in range(len(ids))]
        return labelled(title, said, some_tiles(drawn, _MOST_TOKENS, marked))

    picture = row("The prompt", "What the model is given.", typed, "unknown")
    picture += row("The finished text", "As it would have read it in training.", whole, "other")
    answer = (
        f"Not here: under {setting.name}, the prompt's ids are the start of the finished text's. "
        "It goes wrong when a prompt stops inside a token."
    )
    sound = ""
    if shared < len(typed):
        ending = broken_ending(encoder, prompt)
        before = encoder.prepare(prompt)[: encoder.split(prompt)[shared].start]
        sound = ending.repaired if ending else before.rstrip(" ")
        has = quoted(spelled(encoder, whole[shared])) if whole[shared:] else "nothing"
        # Thai and Chinese have no spaces, and a long quotation would lose its end.
        last = "".join(regex.findall(r"\X", "".join(sound.split()[-1:]))[-_MOST_QUOTED:])
        repair = f"End the prompt after {quoted(last)}" if last else ""
        answer = (
            f"Yes. The prompt has {quoted(spelled(encoder, typed[shared]))} where the finished "
            f"text has {has}. A model can only add tokens, so it must go on by a split that it "
            f"has seldom seen. {repair or 'Give it a whole word'}, and let it write the rest."
        )
    return Shown(
        "A model goes on from a prompt's last token, not from its last letter. So a prompt "
        "should end where a token of the finished text would end.",
        picture + setting.odds([prompt, sound] if sound else [prompt]),
        answer,
    )


STEP = Step(
    "ending",
    "A prompt that ends inside a token",
    "Move the last space to the second box. Then try “It was a beautif” and “ul day”.",
    "The prompt is the start of the finished text. Can it still lead the model astray?",
    (
        Input("prompt", "lesson_ending_text", "The prompt", "The capital of France is "),
        Input("rest", "lesson_ending_rest_text", "What should follow", "Paris"),
    ),
    _ending,
)
