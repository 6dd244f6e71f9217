"""Fitting some rows of the output matrix to hidden states, without running the model again."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from workbench.running.network import Ids

# An old token is displaced if the new ones take this share of its uses.
_DISPLACED = 0.3
_BATCH, _EPOCHS, _RATE = 512, 2, 0.004
# The states are so badly conditioned that plain Adam hardly moves. 0.5 would whiten them in full.
_WHITENING = 0.3
# How much the model's loss on its own language may rise, as a share of that loss.
_DRIFT = 0.003


class States(NamedTuple):
    """For each place in a text: all that the loss needs, if only the fitted rows change."""

    hidden: Tensor
    # The log-sum-exp of the frozen rows' logits.
    frozen: Tensor
    # The next token's place among the fitted rows. All frozen rows share the last place.
    targets: Tensor
    # The next token's share of the frozen rows' probability, as a logarithm. 0 if it is fitted.
    within: Tensor


class OutputRows:
    """The rows of the new tokens, and then those of the tokens that they displace."""

    def __init__(self, model: Any, corpus: Ids, pieces: Mapping[int, Ids], is_half: bool) -> None:
        head, uses, lost = model.get_output_embeddings(), Counter(corpus), Counter[int]()
        for token, parts in pieces.items():
            for part in parts:
                lost[part] += uses[token]
        displaced = [i for i, n in lost.items() if n > 2 and n >= _DISPLACED * (n + uses[i])]
        fitted, self._new = [*pieces, *displaced], len(pieces)
        self._matrix, device = head.weight, head.weight.device
        self._bias = torch.zeros(len(head.weight), device=device)
        if head.bias is not None:
            self._bias = head.bias.float()
        self.ids = torch.tensor(fitted, device=device)
        self.rows = self._first = head.weight[self.ids].float()
        self._places = torch.full((len(head.weight),), len(fitted), device=device)
        self._places[self.ids] = torch.arange(len(fitted), device=device)
        # A softmax over the tokens that the corpus uses has the same best rows, for far less work.
        self._used = torch.tensor(sorted(uses.keys() - set(fitted)), device=device).long()
        self._weight, self._is_half = 0.1, is_half

        self._cap = getattr(model.config.get_text_config(), "final_logit_softcapping", None)
        # Some models scale their logits, each by a setting with another name.
        plain: list[Tensor] = []
        with torch.no_grad(), head.register_forward_hook(lambda *call: plain.append(call[2])):
            with torch.autocast(device.type, torch.bfloat16, is_half):
                logits = model(self.ids[None, :2], use_cache=False).logits.float()
            if self._cap:
                logits = self._cap * (logits / self._cap).clamp(-0.999, 0.999).atanh()
            self._scale = (logits / plain[0][..., : logits.shape[-1]]).cpu().nanmedian().item()

    def _logits(self, products: Tensor, ids: Tensor) -> Tensor:
        logits = (products + self._bias[ids]) * self._scale
        return self._cap * (logits / self._cap).tanh() if self._cap else logits

    def states(self, hidden: Tensor, targets: Tensor, everything: bool = False) -> States:
        ids = (self._places == len(self.ids)).nonzero()[:, 0] if everything else self._used
        logits = self._logits(hidden @ self._matrix[ids].float().T, ids)
        frozen, places = logits.logsumexp(1), self._places[targets]
        own = self._logits((hidden * self._matrix[targets]).sum(1), targets)
        return States(hidden, frozen, places, (own - frozen) * (places == len(self.ids)))

    def _log_odds(self, products: Tensor, frozen: Tensor) -> Tensor:
        logits = self._logits(products, self.ids)
        return torch.cat([logits, frozen[:, None]], 1).log_softmax(1)

    def loss(self, states: States) -> Tensor:
        """The language model's own loss, in nats for each token."""
        odds = self._log_odds(states.hidden @ self.rows.T, states.frozen)
        return torch.nn.functional.nll_loss(odds, states.targets) - states.within.mean()

    def _as_before(self, states: States) -> Tensor:
        """What the model predicted before it had the new tokens, except where one comes next.

        A whole distribution at each place lets a little text hold many rows in place.
        """
        odds = self._log_odds(states.hidden @ self._first.T, states.frozen)
        odds[:, : self._new] = -math.inf
        actual = torch.nn.functional.one_hot(states.targets, odds.shape[1])
        return torch.where((states.targets < self._new)[:, None], actual, odds.softmax(1))

    def fit(self, corpus: Sequence[States], own: Sequence[States], is_last: bool) -> None:
        """A fifth of `own` is kept aside, and the rest counts for more if that fifth drifts."""
        text, replay = (States(*map(torch.cat, zip(*each, strict=True))) for each in (corpus, own))
        wanted, cut = self._as_before(replay), max(len(replay.targets) * 4 // 5, 1)
        check = States(*(each[cut:] for each in replay))

        def own_loss(rows: Tensor) -> float:
            odds = self._log_odds(check.hidden @ rows.T, check.frozen)
            return -float(((wanted[cut:] * odds).sum(1) + check.within).mean())

        for _ in range(3 if is_last else 1):
            self.rows = self._solved(text, States(*(each[:cut] for each in replay)), wanted)
            excess = (own_loss(self.rows) / own_loss(self._first) - 1) / _DRIFT
            if not excess > 1.2:
                break
            self._weight *= min(excess, 3)

    def _solved(self, text: States, replay: States, wanted: Tensor) -> Tensor:
        sample = torch.cat([text.hidden[:: max(len(text.hidden) // 20_000, 1)], replay.hidden])
        exact = sample.cpu().double()
        variances, axes = torch.linalg.eigh(exact.T @ exact / len(exact))
        variances = variances.clamp(min=0) + 1e-3 * variances.median().abs() + 1e-9
        basis = (axes * variances**-_WHITENING).float().to(sample.device)
        basis /= (sample @ basis).square().mean().sqrt() * abs(self._scale)
        # The direction along which every state has the same length acts as a bias.
        level = (axes @ (axes.T @ exact.mean(0) / variances)).float().to(sample.device)
        basis = torch.cat([basis, 10 * level[:, None] / self._scale], 1)

        change = torch.zeros(len(self.ids), basis.shape[1], device=basis.device, requires_grad=True)
        optimiser = torch.optim.Adam([change], betas=(0.9, 0.99), fused=basis.device.type != "mps")
        size = min(_BATCH, len(text.targets))
        steps = max(_EPOCHS * len(text.targets) // size, 50)
        rounds = -(-steps * size // len(text.targets))
        order = torch.cat([torch.randperm(len(text.targets)) for _ in range(rounds)])
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 10, 1) * (1 - step / steps)
            some = order[step * size : (step + 1) * size]
            others = torch.randint(len(replay.targets), (max(size // 4, 1),))
            hidden = torch.cat([text.hidden[some], replay.hidden[others]])
            frozen = torch.cat([text.frozen[some], replay.frozen[others]])
            whitened = hidden @ basis
            with torch.autocast(basis.device.type, torch.bfloat16, self._is_half):
                gained = whitened @ change.T
            odds = self._log_odds(hidden @ self._first.T + gained, frozen)
            loss = torch.nn.functional.nll_loss(odds[:size], text.targets[some])
            loss -= self._weight * (wanted[others] * odds[size:]).sum(1).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return self._first + change.detach() @ basis.T
