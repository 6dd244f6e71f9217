"""Every step that a lesson can have, by its name."""

from workbench.lesson.steps import (
    basics,
    ending,
    growth,
    guess,
    languages,
    merges,
    model_input,
    never_trained,
)

STEPS = {
    step.slug: step
    for step in (
        *(basics.THREE_WAYS, basics.ROUND_TRIP, merges.STEP, guess.WORD, guess.STEP),
        *(basics.ESCAPES, growth.STEP, languages.STEP, model_input.BLIND_SPOTS),
        *(model_input.PADDING, model_input.CHAT, ending.STEP, never_trained.STEP),
    )
}
