"""Build small Keras networks that look at every decision in Kuhn poker at once.

Kuhn poker has so few decisions that samples with the same input can be summed before training.
That gives the gradient of the whole batch, at the cost of a few dozen rows.
"""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from kuhnbot.learning.learner import State

_HIDDEN_UNITS = 64


class DecisionNetwork:
    """A network that always gets the same `inputs`, which have a row for each decision.

    Its outputs start at zero. `train(steps, *data)` lowers `loss(outputs, *data)`.
    """

    def __init__(
        self,
        inputs: NDArray[np.float32],
        outputs: int,
        loss: Callable[..., Any],
        learning_rate: float,
        rng: np.random.Generator,
    ) -> None:
        def hidden() -> Any:
            start = keras.initializers.HeNormal(seed=int(rng.integers(2**31)))
            return keras.layers.Dense(_HIDDEN_UNITS, activation="relu", kernel_initializer=start)

        last = keras.layers.Dense(outputs, kernel_initializer="zeros")
        model = keras.Sequential([keras.Input(inputs.shape[1:]), hidden(), hidden(), last])
        optimizer = keras.optimizers.Adam(learning_rate)
        weights = model.trainable_variables
        optimizer.build(weights)
        self.learning_rate = optimizer.learning_rate
        self.variables = [*weights, *optimizer.variables]

        def descend(done: Any, data: Any) -> list[Any]:
            with tf.GradientTape() as tape:
                value = loss(model(inputs), *data)
            optimizer.apply(tape.gradient(value, weights), weights)
            return [done + 1]

        def train(steps: Any, *data: Any) -> None:
            tf.while_loop(lambda done: done < steps, lambda done: descend(done, data), [0])

        self._train = tf.function(train, autograph=False)
        self._predict = tf.function(lambda: model(inputs), autograph=False)

    def predict(self) -> NDArray[np.float64]:
        """Return the outputs, with a row for each decision."""
        return np.asarray(self._predict(), np.float64)

    def train(self, steps: int, *data: NDArray[Any]) -> None:
        self._train(tf.constant(steps), *(tf.constant(array, tf.float32) for array in data))


def state_of(networks: Sequence[DecisionNetwork]) -> State:
    """Return the weights of the networks and the state of their optimizers, by name."""
    return {name: variable.numpy() for name, variable in _named_variables(networks).items()}


def restore(networks: Sequence[DecisionNetwork], state: State) -> None:
    """Put back what `state_of` returned."""
    for name, variable in _named_variables(networks).items():
        variable.assign(state[name])


def _named_variables(networks: Sequence[DecisionNetwork]) -> dict[str, Any]:
    return {
        f"network_{number}_{index}": variable
        for number, network in enumerate(networks)
        for index, variable in enumerate(network.variables)
    }
