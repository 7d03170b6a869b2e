"""The recurrent net: one step for each slot, three softmaxes a step, and each choice fed back in."""

import numpy as np
import torch
from torch import Tensor, nn

from augsearch.spaces.space import Space

_NEVER = -1e4  # a logit whose probability is 0, but which keeps entropies finite


class PolicyNetwork(nn.Module):
    def __init__(self, space: Space, prior: np.ndarray, cell: str, hidden: int, layers: int, alpha: float) -> None:
        super().__init__()
        slots, _, self.values = prior.shape
        names = [slot.name for slot in space.slots]
        self.kinds = torch.tensor(np.unique(names, return_inverse=True)[1])
        self.prior, self.alpha = torch.tensor(prior.clip(min=_NEVER), dtype=torch.float32), alpha
        kinds = len(set(names))
        self.rnn = (nn.GRU if cell == "gru" else nn.LSTM)(hidden, hidden, layers, batch_first=True)
        self.places = nn.Parameter(0.5 * torch.randn(slots, hidden))
        self.embeddings = nn.Parameter(0.3 * torch.randn(kinds, 3 * self.values, hidden))
        # Linear heads that start at zero, so the first round is drawn from the prior exactly.
        self.heads = nn.Parameter(torch.zeros(kinds, hidden, 3 * self.values))
        self.biases = nn.Parameter(torch.zeros(kinds, 3 * self.values))

    def _embed(self, choices: Tensor, slots: slice) -> Tensor:
        chosen = nn.functional.one_hot(choices, self.values).flatten(2).float()
        return torch.einsum("nsv,svh->nsh", chosen, self.embeddings[self.kinds[slots]])

    def _logits(self, states: Tensor, slots: slice) -> Tensor:
        kinds = self.kinds[slots]
        learnt = torch.einsum("nsh,shv->nsv", states, self.heads[kinds]) + self.biases[kinds]
        return self.alpha * learnt.unflatten(2, (3, self.values)) + self.prior[slots]

    @torch.no_grad()
    def sample(self, count: int, generator: np.random.Generator) -> Tensor:
        uniform = torch.from_numpy(generator.random((count, *self.prior.shape), np.float32))
        gumbel = -uniform.clamp_(min=1e-12).log_().neg_().log_()
        previous, memory, choices = torch.zeros(count, 1, self.places.shape[1]), None, []
        for slot in range(len(self.places)):
            here = slice(slot, slot + 1)
            states, memory = self.rnn(previous + self.places[here], memory)
            choices.append((self._logits(states, here) + gumbel[:, here]).argmax(-1))
            previous = self._embed(choices[-1], here)
        return torch.cat(choices, dim=1)

    def forward(self, choices: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probability of each choice made (n, slots, 3), and each policy's divergence from the prior.

        Under a uniform prior that is minus the entropy, plus a constant.
        """
        previous = nn.functional.pad(self._embed(choices[:, :-1], slice(-1)), (0, 0, 1, 0))
        states, _ = self.rnn(previous + self.places)
        log_probabilities = self._logits(states, slice(None)).log_softmax(-1)
        divergence = log_probabilities.exp() * (log_probabilities - self.prior.log_softmax(-1))
        return log_probabilities.gather(-1, choices[..., None])[..., 0], divergence.sum((1, 2, 3))
