"""Fitting 1,000 new tokens with the default settings, judged on text that the fit never saw."""

import random
import tempfile
from collections.abc import Iterator
from itertools import accumulate, takewhile
from pathlib import Path

import workbench as wb
from benchmarks.harness import Row, Setup, documents, timed
from workbench.running.model import open_model
from workbench.running.worker import has_torch
from workbench.text.samples import SAMPLES

SMOLLM2, GPT2 = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"
RUNS = [(SMOLLM2, "russian"), (SMOLLM2, "german"), (SMOLLM2, "hindi"), (GPT2, "german")]
ADDED = 1000
STEPS, STEP_TOKENS, RATE = 50, 256, 5e-5


def fitting(setup: Setup) -> Iterator[Row]:
    if not has_torch():
        yield Row("Fitting", "skipped: it needs the extra `torch`")
        return
    parallel = wb.read_table(SAMPLES["parallel"].source())
    for model, language in RUNS:
        texts, old = documents(setup.path(language)), wb.load(model)
        new = wb.edit(old, extend_by=ADDED, texts=texts).encoder
        sentences = parallel.text[parallel.language == language.capitalize()]
        scored = {
            "held-out files": _some(documents(setup.path(language, "test")), 20_000),
            "everyday sentences": [" ".join(sentences)],
            "English manuals": _some(documents(setup.path("docs", "test")), 8000),
        }
        title, test = f"{model.split('/')[1]}, {language}", scored["held-out files"]
        with tempfile.TemporaryDirectory() as scratch:
            folders = Path(scratch, "unfitted"), Path(scratch, "fitted")
            wb.adapt_model(model, new, folders[0])
            seconds, result = timed(lambda: wb.adapt_model(model, new, folders[1], texts=texts))  # noqa: B023
            saved = len(new.encode_batch(test).ids) / len(old.encode_batch(test).ids) - 1
            yield Row(f"{title}: time and tokens", f"{seconds:.0f} s, {saved:+.0%}")
            own = [each.own_bits_per_byte for each in result.measured.values()]
            yield _row(f"{title}, English samples", *own)
            bits = [
                {kind: wb.bits_per_byte(each, some) for kind, some in scored.items()}
                for each in (model, *folders)
            ]
            for kind in scored:
                yield _row(f"{title}, {kind}", *(each[kind] for each in bits))
            if (model, language) == RUNS[0]:
                tuned = [wb.bits_per_byte(_tuned(each, texts), test) for each in folders]
                yield _row(f"{title}, after {STEPS} steps", bits[0]["held-out files"], *tuned)


def _row(measure: str, original: float, unfitted: float, fitted: float) -> Row:
    peers = f"original {original:.3f}, unfitted {unfitted:.3f}"
    ratio = f"{fitted / original - 1:+.1%}"
    if "English" not in measure:
        ratio += f", {(unfitted - fitted) / (unfitted - original):.0%} of the gap closed"
    return Row(f"{measure}, bits per byte", f"{fitted:.3f}", peers, ratio)


def _some(texts: list[str], size: int) -> list[str]:
    texts = random.Random(0).sample(texts, len(texts))
    sizes = takewhile(size.__gt__, accumulate(len(text.encode()) for text in texts))
    return texts[: len(list(sizes))]


def _tuned(folder: Path, texts: list[str]) -> Path:
    """The folder after ordinary tuning of every weight, on the same batches each time."""
    import torch
    from transformers import AutoModelForCausalLM

    rows = open_model(folder).documents(random.Random(1).sample(texts, len(texts)))
    ids = torch.tensor([i for row in rows for i in row][: STEPS * STEP_TOKENS])
    model = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    )
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    for step, batch in enumerate(ids.view(STEPS, 1, STEP_TOKENS)):
        optimiser.param_groups[0]["lr"] = RATE * min((step + 1) / 5, 1) * (1 - step / STEPS)
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(batch, labels=batch).loss
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(folder)
    return folder
