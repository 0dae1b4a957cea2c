"""Build the five-layer Keras network."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kuhnbot.data_sets.drawing import SIZE
from kuhnbot.data_sets.features import FEATURE_SHAPE, Floats
from kuhnbot.game import RANKS
from kuhnbot.model.recipe import Recipe
from kuhnbot.support.extras import load_tensorflow

if TYPE_CHECKING:
    import keras

LOSS = "categorical_crossentropy"
_DEFAULT_OPTIMIZER = "kuhnbots_default"

# At heavy noise the rare pure black pixels say the most, and the mask and the greys the least.
_CHANNEL_WEIGHTS = [0.3, 0.3, 1.0, 3.0]
_KERNEL_SIZES = (5, 3, 3)
_DENSE_UNITS = 128


def build_model(
    width: int = Recipe.width, input_shape: tuple[int, ...] = FEATURE_SHAPE
) -> keras.Model:
    """Build three convolutions with max pooling and ReLU, a dense ReLU layer and a softmax.

    The first convolution has `width` filters. An input that is not shaped like an image, with rows,
    columns and perhaps channels, goes straight to the dense layer.
    """
    load_tensorflow()
    import keras
    from keras import layers

    def activation() -> list[keras.Layer]:
        return [layers.BatchNormalization(momentum=0.9), layers.ReLU()]

    stack = [keras.Input(input_shape)]
    if input_shape == (SIZE, SIZE, len(_CHANNEL_WEIGHTS)):
        stack.append(layers.Rescaling(_CHANNEL_WEIGHTS))
    if len(input_shape) == 2:
        stack.append(layers.Reshape((*input_shape, 1)))
    if len(input_shape) in (2, 3):
        for depth, size in enumerate(_KERNEL_SIZES):
            # A card's edge is only paper. Not padding it saves a third of the work, at no loss.
            padding = "valid" if input_shape[:2] == (SIZE, SIZE) and depth < 2 else "same"
            convolution = layers.Conv2D(width * 2**depth, size, padding=padding, use_bias=False)
            # Pooling comes first, which leaves a quarter of the values to normalize.
            stack += [convolution, layers.MaxPooling2D(2, padding="same"), *activation()]
    stack += [layers.Flatten(), layers.Dense(_DENSE_UNITS, use_bias=False), *activation()]
    stack.append(layers.Dense(len(RANKS), activation="softmax"))
    return compile_again(keras.Sequential(stack))


def default_optimizer() -> keras.Optimizer:
    """Make the optimizer of a network whose user has chosen none. `train_model` replaces it."""
    from keras.optimizers import Adam

    return Adam(name=_DEFAULT_OPTIMIZER)


def has_own_optimizer(model: keras.Model) -> bool:
    """Say whether a user has compiled the model, and so has chosen how it learns."""
    optimizer = getattr(model, "optimizer", None)
    return optimizer is not None and optimizer.name != _DEFAULT_OPTIMIZER


def compile_again(
    model: keras.Model, optimizer: keras.Optimizer | str | None = None
) -> keras.Model:
    """Compile the model in place, and return it. It keeps any loss and optimizer that it has."""
    model.compile(
        optimizer or getattr(model, "optimizer", None) or default_optimizer(),
        getattr(model, "loss", None) or LOSS,
        metrics=["accuracy"],
        jit_compile=False,  # XLA is slower here.
    )
    return model


def labels_for(model: keras.Model, targets: Floats, rng: np.random.Generator) -> NDArray[Any]:
    """Give the probabilities to learn in the form that the model's loss takes.

    A sparse loss takes one rank for each card. A card with no rank then gets one by chance.
    """
    loss = getattr(model, "loss", None)
    if "sparse" not in str(loss).lower():
        return targets
    return np.asarray((targets * rng.uniform(1, 2, targets.shape)).argmax(axis=1))
