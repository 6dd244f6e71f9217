"""The verdict in one sentence, what it is based on, and the table of grades."""

from collections.abc import Sequence

from workbench.analysis.measuring.unseen import FEWEST_BYTES
from workbench.analysis.review.findings import Estimate, Finding, Fitness, percentage, some
from workbench.analysis.review.fitness import KINDS
from workbench.analysis.review.request import Thresholds
from workbench.report import Block, Cell, Table, Text
from workbench.wording import counted

_GRADES = {
    "unfit": Text("", "error", "Not fit"),
    "poor": Text("", "warning", "Poor"),
    "costly": Text("", "warning", "Costly"),
    "fit": Text("", "good", "Fit"),
    "unsure": Text("", "note", "Too little text"),
}


def verdict(findings: Sequence[Finding], parts: Sequence[Fitness]) -> str:
    """`parts` has the worst first, and the sentence is about the worst."""
    errors = [finding.check for finding in findings if finding.severity == "error"]
    warnings = [finding.check for finding in findings if finding.severity == "warning"]
    counts = [counted(len(warnings), "warning")] if warnings else []
    is_lossy = any(part.grade == "unfit" for part in parts)
    # The grade says more about heavy loss than the error does.
    if any(check != "lossy" or not is_lossy for check in errors):
        named = some(list(dict.fromkeys(errors)))
        answer = f"Not fit to train with until you fix {counted(len(errors), 'error')} ({named})."
    else:
        answer = _grade_sentence(parts)
        if errors:
            counts.insert(0, counted(len(errors), "error"))
    return f"{answer} {' and '.join(counts)}." if counts else answer


def _grade_sentence(parts: Sequence[Fitness]) -> str:
    if not parts:
        return "No errors in the vocabulary."
    worst = parts[0]
    if worst.grade == "unfit":
        unfit = [part for part in parts if part.grade == "unfit"]
        if worst.lost_layout:
            lost = f"the code's {worst.lost_layout}"
        else:
            lost = (
                f"{'up to ' if unfit[1:] else ''}{percentage(worst.lost.value)} of the characters"
            )
        return f"Not fit for {_names(unfit, parts)}: it loses {lost}."
    if worst.grade in ("poor", "costly"):
        costly = [part for part in parts if part.grade in ("poor", "costly")]
        cost = max(part.cost.value for part in costly)
        amount = f"{cost:.1f} times as many tokens as"
        if cost < 2:
            amount = f"{cost - 1:.0%} more tokens than"
        where = f" for {_names(costly, parts)}" if parts[1:] else ""
        return f"Needs {'up to ' if costly[1:] else ''}{amount} a good tokenizer{where}."
    if worst.grade == "fit":
        return f"Fit for {_names([part for part in parts if part.grade == 'fit'][::-1], parts)}."
    if any(map(_was_trained_on, parts)):
        return "No grade for this text, because the tokenizer was trained on it."
    return "Too little text to grade."


_BASELINE = (
    "“A good tokenizer” is an estimate of what the best of GPT-2, SmolLM2 and XLM-R would need."
)


def certainty(
    parts: Sequence[Fitness], size: int, skipped: Sequence[str], limits: Thresholds
) -> str:
    """What the verdict is based on, and what it does not cover. `size` is the vocabulary's."""
    graded = [part for part in parts if part.grade != "unsure"]
    trained = [part for part in parts if _was_trained_on(part)]
    small = [part for part in parts if part.grade == "unsure" and not part.on_training_text]
    sentences = []
    if not parts:
        sentences.append("Add a corpus to get a grade.")
    elif not graded:
        which = " that it was not trained on" if trained else ""
        each = " for each part" if parts[1:] else ""
        sentences.append(f"Add at least {FEWEST_BYTES} bytes of text{which}{each}.")
    else:
        sentences += _basis(graded)
        if any(part.grade in ("costly", "poor") for part in graded):
            sentences.append(_BASELINE)
        if trained:
            names = _names(trained, parts)
            sentences.append(f"No grade for {names}, which the tokenizer was trained on.")
            sentences.append("Add other such text, or hold out more in training.")
        if small:
            sentences.append(f"There is too little text to grade {_names(small, parts)}.")
    usable = [part for part in graded if part.grade in ("fit", "costly")]
    if losing := [part for part in usable if part.lost.value >= limits.noticed_loss > 0]:
        named = some([f"{percentage(part.lost.value)} of {part.text}" for part in losing])
        sentences.append(f"It loses {named}.")
    if size < limits.small_vocabulary and any(part.grade == "fit" for part in parts):
        sentences.append(f"A vocabulary of {size:,} tokens is too small for other kinds of text.")
    if close := [part for part in parts if _is_borderline(part, limits)]:
        sentences.append(f"More text could change the grade of {_names(close, parts)}.")
    if skipped:
        checks = counted(len(skipped), "check")
        sentences.append(
            f"{checks} could not run ({', '.join(map(repr, skipped))}). See “Skipped checks”."
        )
    return " ".join(sentences)


def _basis(graded: Sequence[Fitness]) -> list[str]:
    documents = sum(part.documents for part in graded)
    used = sum(
        part.documents if part.on_training_text else part.costed_documents for part in graded
    )
    distinct = sum(part.distinct_documents for part in graded)
    which = " that it was not trained on" if used < documents else ""
    sentences = [f"The grade is based on {counted(used, 'document')}{which}."]
    if distinct < 0.95 * documents:
        sentences.append(f"Only {distinct:,} of {documents:,} documents are distinct.")
    if all(part.cost.low is None for part in graded):
        sentences.append("That is too few for an interval.")
    return sentences


def grade_table(parts: Sequence[Fitness]) -> list[Block]:
    if not parts:
        return []
    header = ["Text", "Grade", "Documents", "Characters lost", "Tokens vs. a good tokenizer"]
    rows: list[list[Cell]] = []
    for part in parts:
        grade = Text("", "note", "No grade") if _was_trained_on(part) else _GRADES[part.grade]
        documents = f"{part.documents:,}"
        if not part.on_training_text and part.costed_documents < part.documents:
            documents = f"{part.costed_documents:,} of {documents}"
        rows.append([part.text, grade, documents, _loss(part), _cost(part)])
    blocks: list[Block] = [Table(header, rows, left=2)]
    if any("(" in f"{row[3]}{row[4]}" for row in rows):
        words = "The range in brackets is where the true figure probably lies (95% interval)."
        lossless = [part for part in parts if _loss(part) == "none" and not part.on_training_text]
        if bound := max((part.lost.high or 0 for part in lossless), default=0):
            share = f"{max(bound, 0.001):.1%}"
            words += (
                " “None” holds only for this sample, which could miss a loss that affects up to "
                f"{share} of documents."
            )
        blocks.append(Text(words, "quiet"))
    return blocks


def _loss(part: Fitness) -> str:
    value, low, high = part.lost
    if part.lost_layout:
        layout = f"the code's {part.lost_layout}"
        return f"{percentage(value)}, and {layout}" if value else layout
    if not value:
        return "none"
    if low is None or high is None or high < 0.001:
        return percentage(value)
    return f"{percentage(value)} ({low:.1%} to {high:.1%})"


def _cost(part: Fitness) -> str | None:
    # A tokenizer that drops text would look cheap.
    if part.grade in ("unfit", "unsure"):
        return None
    value, low, high = part.cost
    return f"{value:.2f}×" if low is None else f"{value:.2f}× ({low:.2f} to {high:.2f})"


def _was_trained_on(part: Fitness) -> bool:
    return part.grade == "unsure" and part.on_training_text


def _names(chosen: Sequence[Fitness], parts: Sequence[Fitness]) -> str:
    # Good results on English say nothing about other Latin-script text, hence "this".
    names = [f"this {part.text}" if part.text in KINDS else part.text for part in chosen]
    if len(names) == len(parts) > 3:
        return f"all {len(parts):,} parts of this corpus"
    if len(names) > 3:
        return some(names, 2)
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def _is_borderline(part: Fitness, limits: Thresholds) -> bool:
    def spans(estimate: Estimate, limit: float) -> bool:
        low, high = estimate.low, estimate.high
        return bool(estimate.value) and low is not None and high is not None and low < limit < high

    if part.lost_layout or part.grade == "unsure":
        return False
    costs = () if part.grade == "unfit" else (limits.high_cost, limits.poor_cost)
    return spans(part.lost, limits.lost_share) or any(spans(part.cost, each) for each in costs)
