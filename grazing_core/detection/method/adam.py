"""The steps of `torch.optim.Adam`. Making that class would spend seconds on importing a compiler."""

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    def __init__(
        self, weights: list[Tensor], learning_rate: float, beta2: float = 0.999, weight_decay: float = 0
    ) -> None:
        self._weights, self.learning_rate = weights, learning_rate
        self._beta2, self._weight_decay = beta2, weight_decay
        self._means, self._squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
        self._steps = [weight.new_zeros(()) for weight in weights]

    @torch.no_grad()
    def step(self) -> None:
        """Use the gradients, and clear them."""
        gradients = [weight.grad for weight in self._weights if weight.grad is not None]
        adam(
            self._weights,
            gradients,
            self._means,
            self._squares,
            [],
            self._steps,
            lr=self.learning_rate,
            beta1=0.9,
            beta2=self._beta2,
            eps=1e-8,
            weight_decay=self._weight_decay,
            fused=True,
            amsgrad=False,
            maximize=False,
        )
        for weight in self._weights:
            weight.grad = None
