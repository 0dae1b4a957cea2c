"""The Muon optimizer (Jordan et al., 2024), for convolutions too.

Keras's own Muon leaves convolution kernels to Adam. On the same images, this one reads heavy noise
and unseen fonts better than AdamW does.
"""

from typing import Any

import keras
from keras import ops

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEPS = 5
_ADAM_STEP_SIZE = 0.2  # Steps of Adam's typical size let both rules share one learning rate.


class Muon(keras.optimizers.AdamW):  # type: ignore[misc]
    """Orthogonalizes the steps of the `hidden` kernels, and leaves the other weights to AdamW."""

    def __init__(self, hidden: list[Any], **settings: Any) -> None:
        super().__init__(**settings)
        self._hidden = {kernel.path for kernel in hidden}

    def build(self, variables: list[Any]) -> None:
        super().build(variables)
        self._drifts = [
            self.add_variable_from_reference(variable) if variable.path in self._hidden else None
            for variable in variables
        ]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        if (drift := self._drifts[self._get_variable_index(variable)]) is None:
            super().update_step(gradient, variable, learning_rate)
            return
        self.assign(drift, _MOMENTUM * drift + gradient)
        matrix = ops.reshape(gradient + _MOMENTUM * drift, (-1, variable.shape[-1]))
        step = _orthogonalized(matrix) * _ADAM_STEP_SIZE * max(matrix.shape) ** 0.5
        self.assign_sub(variable, learning_rate * ops.reshape(step, variable.shape))


def _orthogonalized(matrix: Any) -> Any:
    a, b, c = _NEWTON_SCHULZ
    matrix /= ops.norm(matrix) + 1e-7
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = ops.transpose(matrix) @ matrix
        matrix = a * matrix + matrix @ (b * gram + c * gram @ gram)
    return matrix
