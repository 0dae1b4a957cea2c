"""Build the five-layer Keras network."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kuhnbot.data_sets.drawing import SIZE
from kuhnbot.data_sets.features import FEATURE_SHAPE
from kuhnbot.game import RANKS
from kuhnbot.model.recipe import Recipe
from kuhnbot.support.extras import load_tensorflow

if TYPE_CHECKING:
    import keras

LOSS = "categorical_crossentropy"

# At heavy noise the rare pure black pixels say the most, and the mask and the greys the least.
_CHANNEL_WEIGHTS = [0.3, 0.3, 1.0, 3.0]
_KERNEL_SIZES = (5, 3, 3)
_DENSE_UNITS = 256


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
            convolution = layers.Conv2D(width * 2**depth, size, padding="same", use_bias=False)
            # Pooling comes first, which leaves a quarter of the values to normalize.
            stack += [convolution, layers.MaxPooling2D(2, padding="same"), *activation()]
    stack += [layers.Flatten(), layers.Dense(_DENSE_UNITS, use_bias=False), *activation()]
    stack.append(layers.Dense(len(RANKS), activation="softmax"))
    return compiled(keras.Sequential(stack))


def compiled(model: keras.Model, optimizer: keras.Optimizer | str = "adam") -> keras.Model:
    """Compile the model in place, and return it."""
    model.compile(optimizer, LOSS, metrics=["accuracy"], jit_compile=False)  # XLA is slower here.
    return model
