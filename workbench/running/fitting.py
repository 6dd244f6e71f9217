"""Fitting the rows of new tokens, with the rest of the model frozen. It runs in the worker.

1. A new token's input row learns to leave the first layers as its pieces did, after Dobler et al.,
   "Token Distillation" (2025).
2. The model reads the corpus in rounds, and the input rows learn to predict it. The last hidden
   states are kept.
3. After each round, the output rows are fitted to all those states: a small convex problem.
   The old tokens that the new ones displace are fitted too, since they hold probability that is
   no longer theirs. Text in the model's own language holds them to what they predicted there.
"""

import math
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from workbench.errors import ModelError
from workbench.origin import Progress
from workbench.running.model import Weights
from workbench.running.network import Ids, batches, load, padded
from workbench.running.output_rows import OutputRows, States

_WINDOW, _BATCH_TOKENS = 160, 512
_DISTILLED_LAYERS = 6
# Adam's rates for the input rows, in standard deviations of the embeddings.
_DISTILLING_RATE, _READING_RATE = 0.15, 0.11
# The share of the time at which distilling ends, and then each round of reading.
_DISTILLED_BY, _ROUNDS = 0.12, (0.22, 0.4, 0.65, 0.92)
_MOST_PASSES = 2
# The most numbers of hidden states that are kept. The oldest make way.
_MOST_KEPT = 2**28


class FittedRows(NamedTuple):
    """The rows by id, and the names of their matrices, of which a tied model stores only one."""

    inputs: dict[int, NDArray[np.float32]]
    outputs: dict[int, NDArray[np.float32]]
    embedding: str
    head: str


class _ReachedError(Exception):
    """Ends a forward pass at the module whose input is wanted."""


class _Body:
    """The model up to its output matrix, with a `change` to the input rows of the new tokens."""

    def __init__(self, model: Any, new: Sequence[int]) -> None:
        self.model, self.embedding = model, model.get_input_embeddings()
        self.head, table = model.get_output_embeddings(), self.embedding.weight
        self.new = torch.tensor(new, device=table.device)
        self.slots = torch.zeros(len(table), dtype=torch.int64, device=table.device)
        self.slots[self.new] = torch.arange(1, len(new) + 1, device=table.device)
        self.change = torch.zeros(len(new), table.shape[1], device=table.device, requires_grad=True)
        self.spread = table[:: max(len(table) // 4096, 1)].float().std().item()
        # Gemma's embedding multiplies its rows by a constant.
        gain = (self.embedding(self.new).float().norm() / table[self.new].float().norm()).item()

        def changed(_: object, arguments: tuple[Tensor], rows: Tensor) -> Tensor:
            change = torch.nn.functional.pad(self.change, (0, 0, 1, 0))[self.slots[arguments[0]]]
            return rows + (gain * self.spread * change).to(rows.dtype)

        self.embedding.register_forward_hook(changed)
        # On such short windows, the plain form is a third quicker on a processor.
        model.set_attn_implementation("eager")
        self.is_half = table.dtype == torch.bfloat16 or _is_half_quicker(table.device)
        for module in model.modules() if self.is_half else ():
            # States stay in full precision between the layers: GPT-2's would not survive rounding.
            if type(module).__name__ in ("Linear", "Conv1D") and module is not self.head:
                module.to(torch.bfloat16)

    def input_of(self, module: Any, ids: Tensor) -> Tensor:
        found = []

        def stop(_: object, arguments: tuple[Tensor, ...], named: dict[str, Tensor]) -> None:
            found.append(arguments[0] if arguments else named["hidden_states"])
            raise _ReachedError

        with (
            module.register_forward_pre_hook(stop, with_kwargs=True),
            torch.autocast(ids.device.type, torch.bfloat16, self.is_half),
            suppress(_ReachedError),
        ):
            self.model(ids, use_cache=False)
        return found[0].float()

    def read(self, rows: Sequence[Ids]) -> tuple[Tensor, Tensor]:
        """The last hidden state before each token, and that token."""
        ids, real = padded(rows, self.model.device)
        return self.input_of(self.head, ids[:, :-1])[real[:, 1:]], ids[:, 1:][real[:, 1:]]

    def distilling_loss(self, rows: Sequence[Ids], pieces: Mapping[int, Ids]) -> Tensor:
        layers = max(
            (each for each in self.model.modules() if isinstance(each, torch.nn.ModuleList)),
            key=lambda each: sum(weight.numel() for weight in each.parameters()),
        )
        layer = layers[_DISTILLED_LAYERS] if len(layers) > _DISTILLED_LAYERS else self.head
        spelled = [[pieces.get(i) or [i] for i in row] for row in rows]
        ends = [[end - 1 for end in accumulate(map(len, row))] for row in spelled]
        ids, real = padded(rows, self.model.device)
        old_ids, _ = padded([list(chain.from_iterable(row)) for row in spelled], ids.device)
        with torch.no_grad():
            wanted = self.input_of(layer, old_ids)
            wanted = wanted[torch.arange(len(rows))[:, None], padded(ends, ids.device)[0]][real]
        errors = (self.input_of(layer, ids)[real] - wanted).square().flatten(1).sum(1)
        return (errors / wanted.square().flatten(1).sum(1).clamp(min=1e-12)).mean()

    def rows(self) -> Tensor:
        return self.embedding.weight[self.new].float() + self.spread * self.change.detach()


def _is_half_quicker(device: torch.device) -> bool:
    """Without instructions for bfloat16, it is many times slower than float32."""

    def seconds(dtype: torch.dtype) -> float:
        matrix = torch.ones(512, 512, dtype=dtype, device=device)
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        return time.perf_counter() - start

    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    half, full = (min(seconds(each) for _ in range(9)) for each in (torch.bfloat16, torch.float32))
    return half < full


def _batched(
    documents: Sequence[Ids], start: int, window: int, pieces: Mapping[int, Ids]
) -> list[list[Ids]]:
    """Windows in a seeded order. Each keeps the `start` tokens, and fits as pieces too."""
    rows: list[Ids] = []
    for document in documents:
        row: list[int] = []
        spelled = math.inf
        for token in document[start:]:
            size = len(pieces.get(token) or [token])
            if spelled + size > window or len(row) >= _WINDOW:
                rows.append(row := list(document[:start]))
                spelled = start
            row.append(token)
            spelled += size
    found = [[rows[i] for i in batch] for batch in batches(list(map(len, rows)), _BATCH_TOKENS)]
    random.Random(0).shuffle(found)
    return found


def fit(
    progress: Progress,
    weights: Weights,
    corpus: Sequence[Ids],
    own: Sequence[Ids],
    start: int,
    pieces: Mapping[int, Ids],
    seconds: float,
) -> FittedRows:
    """`pieces` has the old tokens of each new one. Each document begins with `start` tokens."""
    model, window = load(progress, weights)
    if not isinstance(model.get_output_embeddings(), torch.nn.Linear):
        raise ModelError(f"{weights.name!r} has no plain output matrix to fit.", "Use another.")
    torch.manual_seed(0)
    began = time.monotonic()
    work, own_work = (_batched(each, start, window, pieces) for each in (corpus, own))
    body = _Body(model, list(pieces))
    every = [i for batch in work for row in batch for i in row]
    outputs = OutputRows(model, every, pieces, body.is_half)

    def steps(stage: str, until: float, tasks: Sequence[int]) -> Iterator[tuple[int, float]]:
        """Each task with the share that is done, until the tasks or that share of the time end."""
        first, allowed = time.monotonic(), began + until * seconds - time.monotonic()
        for count, task in enumerate(tasks):
            done = max(count / len(tasks), (time.monotonic() - first) / max(allowed, 1e-9))
            if count and done >= 1:
                return
            progress(stage, min((time.monotonic() - began) / seconds, 1))
            yield task, min(done, 1) if count else 0

    def learn(optimiser: Any, loss: Tensor, rate: float) -> None:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    optimiser = torch.optim.Adam([body.change], betas=(0.8, 0.99))
    for task, done in steps("Fitting the input rows", _DISTILLED_BY, range(len(work))[::-1]):
        learn(optimiser, body.distilling_loss(work[task], pieces), _DISTILLING_RATE * (1 - done))

    # Each place here gets odds for every fitted row, and a GPU reads more than its memory holds.
    widest = max(len(outputs.ids), body.head.in_features)
    own_work = own_work[: max(_MOST_KEPT // (_BATCH_TOKENS * widest), 1)]
    with torch.no_grad():
        replay = [
            outputs.states(*body.read(own_work[task]), everything=True)
            for task, _ in steps("Reading its own language", _ROUNDS[0], range(len(own_work)))
        ]
    optimiser = torch.optim.Adam([body.change], betas=(0.8, 0.99))
    kept: dict[int, States] = {}
    count = 0
    most_batches = _MOST_KEPT // (_BATCH_TOKENS * body.head.in_features)
    for before, until in zip((_DISTILLED_BY, *_ROUNDS), _ROUNDS, strict=False):
        last = max(round(_MOST_PASSES * len(work) * until / _ROUNDS[-1]), count + 1)
        for task, done in steps("Reading the corpus", until + 0.02, range(count, last)):
            # Until the output rows have been fitted once, they would mislead the input rows.
            with torch.set_grad_enabled(until > _ROUNDS[0]):
                states = outputs.states(*body.read(work[task % len(work)]))
                if until > _ROUNDS[0]:
                    left = 1 - (before + done * (until - before)) / _ROUNDS[-1]
                    learn(optimiser, outputs.loss(states), _READING_RATE * left / (1 - _ROUNDS[0]))
            kept[task % len(work) % most_batches] = States(*(each.detach() for each in states))
            count = task + 1
        progress("Fitting the output rows", min((time.monotonic() - began) / seconds, 1))
        outputs.fit(list(kept.values()), replay, is_last=until == _ROUNDS[-1])

    def by_id(ids: Tensor, rows: Tensor) -> dict[int, NDArray[np.float32]]:
        return dict(zip(ids.tolist(), rows.cpu().numpy(), strict=True))

    names = {module: f"{name}.weight" for name, module in model.named_modules()}
    rows = by_id(body.new, body.rows()), by_id(outputs.ids, outputs.rows)
    return FittedRows(*rows, names[body.embedding], names[body.head])
