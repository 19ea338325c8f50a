"""Gated attention pooling, the usual network for slides, in PyTorch."""

import numpy as np
import torch
from torch import nn

UNITS, EPOCHS = 128, 20


class GatedAttention:
    """A linear classifier on the mean of the patches under softmax(w . tanh(Vx) sigmoid(Ux))."""

    def fit(self, bags: list[np.ndarray], y: np.ndarray) -> "GatedAttention":
        """Train with Adam, one slide a step."""
        torch.manual_seed(0)
        d = bags[0].shape[1]
        self.layers = nn.ModuleList([nn.Linear(d, 2 * UNITS), nn.Linear(UNITS, 1), nn.Linear(d, 1)])
        optimiser = torch.optim.Adam(self.layers.parameters(), lr=5e-4, fused=True)
        targets = torch.from_numpy(y).float()
        for _ in range(EPOCHS):
            for i in torch.randperm(len(y)):
                optimiser.zero_grad()
                logit = self._logit(bags[i])
                nn.functional.binary_cross_entropy_with_logits(logit, targets[i]).backward()
                optimiser.step()
        return self

    @torch.no_grad()
    def predict(self, bags: list[np.ndarray]) -> np.ndarray:
        """Return 0 or 1 for each bag."""
        return np.array([int(self._logit(bag) > 0) for bag in bags])

    def _logit(self, bag: np.ndarray) -> torch.Tensor:
        hidden, attention, classifier = self.layers
        patches = torch.from_numpy(bag)
        values, gates = hidden(patches).chunk(2, dim=1)
        weights = attention(values.tanh() * gates.sigmoid())[:, 0].softmax(0)
        return classifier(weights @ patches)[0]
