"""A causal language model in torch: loading it, scoring ids and generating."""

import gc
import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
import torch
from numpy.typing import NDArray
from transformers import CONFIG_MAPPING, AutoModelForCausalLM, PretrainedConfig, logging

from workbench.errors import ModelError
from workbench.limits import shown_bytes
from workbench.origin import Progress
from workbench.running.model import CAUSAL_ONLY, Scores, Weights
from workbench.running.worker import SMALLER_MODEL

Ids = Sequence[int]
# A window's logits are held at once, which is 2 GB for 250,000 tokens.
_LONGEST_WINDOW = 2048
_BATCH_TOKENS = 512
# The share of free memory that the weights may take. The rest is for activations.
_ROOM = 0.7


class Network(NamedTuple):
    model: Any
    # How many tokens it reads at once.
    window: int


_loaded: dict[Weights, Network] = {}


def placement(progress: Progress, name: str, parameters: int) -> tuple[str, torch.dtype]:
    """The GPU before the processor, and full precision before half."""
    free = {"cpu": psutil.virtual_memory().available}
    if torch.cuda.is_available():
        free = {"cuda": torch.cuda.mem_get_info()[0]} | free
    elif torch.backends.mps.is_available():
        free = {"mps": free["cpu"]} | free
    for device, size in free.items():
        for dtype in (torch.float32, torch.bfloat16):
            if parameters * dtype.itemsize <= _ROOM * size:
                return device, dtype
    raise ModelError(
        f"{name!r} needs {shown_bytes(int(2 * parameters / _ROOM))} of memory to run, and "
        f"{shown_bytes(max(free.values()))} is free.",
        SMALLER_MODEL,
    )


def check_room(progress: Progress, name: str, parameters: int) -> None:
    placement(progress, name, parameters)


def load(progress: Progress, weights: Weights) -> Network:
    """A model of the caller's own, to change. It takes the place of any that was kept."""
    _loaded.clear()
    gc.collect()
    torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()
    logging.set_verbosity_error()
    config, _ = PretrainedConfig.get_config_dict(weights.folder)
    if "auto_map" in config and config.get("model_type") not in CONFIG_MAPPING:
        raise ModelError(
            f"{weights.name!r} needs code of its own, which the workbench never runs.",
            "Use a model of a kind that transformers has built in.",
        )
    device, dtype = placement(progress, weights.name, weights.parameters)
    model, loading = AutoModelForCausalLM.from_pretrained(
        Path(weights.folder),
        dtype=dtype,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    if missing := sorted(loading["missing_keys"]):
        raise ModelError(f"{weights.name!r} has no weights for {missing[0]!r}.", CAUSAL_ONLY)
    model = model.to(device).eval().requires_grad_(False)
    first, second = model(torch.tensor([[1, 2], [1, 3]], device=device), use_cache=False).logits
    earlier, later = (first - second).float().norm(dim=1)
    if earlier > 8 * torch.finfo(dtype).eps * first.float().norm() + 1e-4 * later:
        raise ModelError(f"{weights.name!r} reads ahead in the text.", CAUSAL_ONLY)
    context = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    return Network(model, min(context or _LONGEST_WINDOW, _LONGEST_WINDOW))


def _kept(progress: Progress, weights: Weights) -> Network:
    if weights not in _loaded:
        progress("Loading the model", None)
        _loaded[weights] = load(progress, weights)
    return _loaded[weights]


def batches(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """The indexes of rows of like length, so that little of a batch is padding."""
    order = sorted(range(len(lengths)), key=lambda row: -lengths[row])
    start = 0
    while start < len(order):
        yield order[start : (start := start + max(tokens // lengths[order[start]], 1))]


def padded(rows: Sequence[Ids], device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """The ids, and which are real. Padding comes last, so a causal model needs no mask."""
    width = max(map(len, rows))
    ids = torch.tensor([[*row, *[-1] * (width - len(row))] for row in rows], device=device)
    return ids.clamp(min=0), ids >= 0


def window_start(progress: Progress, weights: Weights, place: int) -> int:
    """Where the window starts in which `score` predicts the token at this place."""
    window = _kept(progress, weights).window
    return max(place - 1 - (window - window // 2), 0) // (window // 2) * (window // 2)


def score(progress: Progress, weights: Weights, rows: Sequence[Ids], top: int = 0) -> list[Scores]:
    """A long row is read in windows that overlap by half, and each token is scored once."""
    model, window = _kept(progress, weights)
    # On a GPU, an id with no row would leave the process unable to run anything more.
    largest = max((max(row, default=0) for row in rows), default=0)
    if largest >= (size := model.config.get_text_config().vocab_size):
        raise ModelError(
            f"The tokenizer of {weights.name!r} gave the id {largest:,}, and the model has only "
            f"{size:,} rows.",
            "Use the model's own tokenizer, or resize the model with `workbench adapt`.",
        )
    # Each window is a row's index, where it starts, and the first place that it scores.
    windows = [
        (index, start, start + window - window // 2 if start else 0)
        for index, row in enumerate(rows)
        for start in range(0, max(len(row) - (window - window // 2), 1), window // 2)
        if row
    ]
    results = [
        Scores(np.full(n, np.nan), np.zeros((n, top), np.int64), np.zeros((n, top)))
        for n in map(len, rows)
    ]
    parts = [rows[index][start : start + window] for index, start, _ in windows]
    total, done = sum(map(len, parts)), 0
    for batch in batches([len(part) for part in parts], _BATCH_TOKENS):
        ids, _ = padded([parts[each] for each in batch], model.device)
        for each, logits in zip(batch, model(ids, use_cache=False).logits, strict=True):
            index, start, first = windows[each]
            end = start + len(parts[each])
            logits = logits[first - start : end - start].float()
            normaliser = logits.logsumexp(1, keepdim=True)
            following = torch.tensor(rows[index][first + 1 : end + 1], dtype=torch.int64)
            chosen = logits.gather(1, following.to(logits.device)[:, None])
            nats = _array(normaliser[: len(chosen)] - chosen)[:, 0]
            results[index].bits[first + 1 : end + 1] = nats / math.log(2)
            values, likeliest = logits.topk(top)
            results[index].next_ids[first:end] = _array(likeliest)
            results[index].next_odds[first:end] = _array((values - normaliser).exp())
            done += end - start
        progress("Scoring the text", done / total)
    return results


def _array(tensor: torch.Tensor) -> NDArray[Any]:
    return np.asarray(tensor.cpu().numpy())


def generate(
    progress: Progress, weights: Weights, prompt: Ids, tokens: int, size: int
) -> tuple[list[int], float]:
    """The likeliest token each time, among the first `size`, and how many came in a second."""
    model, window = _kept(progress, weights)
    tokens = min(tokens, window // 2)
    ids = torch.tensor([prompt[tokens - window :]], device=model.device)
    times: list[float] = []

    def timed(_: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        scores[:, size:] = -math.inf
        scores[0, 0].item()  # A GPU finishes its work only when asked for a number.
        times.append(time.perf_counter())
        return scores

    written = model.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        do_sample=False,
        num_beams=1,
        repetition_penalty=1.0,
        min_new_tokens=tokens,
        max_new_tokens=tokens,
        logits_processor=[timed],
    )
    return written[0, ids.shape[1] :].tolist(), 1 / float(np.median(np.diff(times)))
