"""Fit a network to stored images, mixed with a stream of fresh ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from math import ceil
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from kuhnbot.data_sets.drawing import Pixels
from kuhnbot.data_sets.features import Floats
from kuhnbot.data_sets.samples import Labelled
from kuhnbot.data_sets.training_mix import TrainingMix
from kuhnbot.model.inputs import Inputs
from kuhnbot.model.network import compile_again, default_optimizer, has_own_optimizer, labels_for
from kuhnbot.model.reader import features_for
from kuhnbot.model.recipe import Recipe
from kuhnbot.support.errors import InputError, KuhnbotError
from kuhnbot.support.extras import load_tensorflow

if TYPE_CHECKING:
    import keras

_PEAK_LEARNING_RATE = 8e-3
_WARM_UP_SHARE = 0.05
_WEIGHT_DECAY = 0.05
_SMALLEST_BATCH, _LARGEST_BATCH = 32, 256
_STEPS_WANTED = 1000
_BATCHES_FOR_STATISTICS = 8


OnBatch: TypeAlias = Callable[[float, float], None]
"""After each batch, it is told the share of the work that is done, and the accuracy so far."""


@dataclass(frozen=True)
class Fitted:
    """What a training leaves, besides the new weights. `RunRecord` explains the hashes."""

    history: list[dict[str, float]]
    """The loss and the accuracy in each epoch."""
    inputs_sha256: str
    images_sha256: str
    weights_sha256: str


def fit(
    model: keras.Model,
    inputs: Inputs,
    recipe: Recipe,
    rng: np.random.Generator,
    on_batch: OnBatch | None = None,
) -> Fitted:
    """Train the model in place. If a user has compiled it, its own loss and optimizer are used."""
    load_tensorflow()
    from keras.callbacks import LambdaCallback

    batches = _Batches(model, inputs.training, inputs.mix, recipe)
    statistics_rng, batch_rng = rng.spawn(2)
    typical = batches.typical_features(statistics_rng)
    total = batches.steps_per_epoch * recipe.epochs
    done = iter(range(1, total + 1))
    callback = LambdaCallback(
        on_train_batch_end=lambda _, logs: (
            on_batch and on_batch(next(done) / total, logs["accuracy"])
        ),
        on_test_begin=lambda _: _refresh_statistics(model, typical[:1]),
    )
    validation = inputs.validation
    held_out = features_for(model, validation.cards), labels_for(model, validation.one_hot, rng)
    keeps_its_optimizer = has_own_optimizer(model)
    compile_again(model, None if keeps_its_optimizer else _optimizer(model, total))
    try:
        history = model.fit(
            batches.stream(batch_rng),
            steps_per_epoch=batches.steps_per_epoch,
            epochs=recipe.epochs,
            validation_data=held_out if len(validation.ranks) else None,
            callbacks=[callback],
            shuffle=False,
            verbose=0,
        ).history
    except Exception:
        if batches.failure:
            raise batches.failure from None
        raise
    finally:
        if not keeps_its_optimizer:  # Its learning rate ends at zero, so it is of no more use.
            compile_again(model, default_optimizer())
    _refresh_statistics(model, typical)
    weights = model.get_weights()
    if not all(np.isfinite(array).all() for array in weights):
        raise KuhnbotError("The training failed: some weights became NaN or infinite.")
    weights_sha256 = sha256(b"".join(array.tobytes() for array in weights)).hexdigest()
    epochs = [{name: history[name][epoch] for name in history} for epoch in range(recipe.epochs)]
    return Fitted(epochs, inputs.sha256, batches.seen.hexdigest(), weights_sha256)


def _optimizer(model: keras.Model, steps: int) -> keras.Optimizer:
    from keras import optimizers

    warm_up = ceil(_WARM_UP_SHARE * steps)
    schedule = optimizers.schedules.CosineDecay(
        0.0, max(1, steps - warm_up), warmup_target=_PEAK_LEARNING_RATE, warmup_steps=warm_up
    )
    last = [layer for layer in _layers_in(model) if layer.trainable_weights][-1]
    return optimizers.Muon(
        schedule,
        weight_decay=_WEIGHT_DECAY,
        adam_weight_decay=_WEIGHT_DECAY,
        exclude_layers=[f"{last.name}/"],  # Muon is for hidden layers.
    )


def _refresh_statistics(model: keras.Model, batches: list[Floats]) -> None:
    """Measure each batch normalization's mean and variance again, with the weights of this moment.

    Keras keeps running averages, which lag behind the weights. After a short training, the saved
    network would then differ from the one that was trained.
    """
    from keras.layers import BatchNormalization

    layers = [layer for layer in _layers_in(model) if isinstance(layer, BatchNormalization)]
    momenta = [layer.momentum for layer in layers]
    for earlier_batches, features in enumerate(batches):
        for layer in layers:  # With this momentum, every batch so far counts equally.
            layer.momentum = earlier_batches / (earlier_batches + 1)
        model(features, training=True)
    for layer, momentum in zip(layers, momenta, strict=True):
        layer.momentum = momentum


def _layers_in(model: keras.Layer) -> Iterator[keras.Layer]:
    """Yield a model's layers, and those of any model inside it."""
    for layer in getattr(model, "layers", ()):
        yield layer
        yield from _layers_in(layer)


class _Batches:
    """The batches of one training. Each epoch shuffles the stored images in among fresh ones."""

    def __init__(
        self, model: keras.Model, stored: Labelled, mix: TrainingMix, recipe: Recipe
    ) -> None:
        self._model, self._mix, self._epochs = model, mix, recipe.epochs
        self._cards, self._labels = stored.cards, stored.one_hot
        self._per_epoch = recipe.images_per_epoch(len(stored.ranks))
        if not self._per_epoch:
            raise InputError("No images are left to train on. Keep fewer for validation.")
        wanted_size = self._per_epoch * recipe.epochs // _STEPS_WANTED
        size = np.clip(wanted_size, _SMALLEST_BATCH, _LARGEST_BATCH)
        self.steps_per_epoch = ceil(self._per_epoch / size)
        self.seen = sha256()
        self.failure: KuhnbotError | None = None
        """An error in a user's function. TensorFlow replaces it by one of its own."""

    def stream(self, rng: np.random.Generator) -> Iterator[tuple[Floats, Any]]:
        try:
            for _ in range(self._epochs):
                for places in np.array_split(
                    rng.permutation(self._per_epoch), self.steps_per_epoch
                ):
                    cards, targets = self._cards_at(places, rng)
                    self.seen.update(cards.tobytes() + targets.tobytes())
                    yield features_for(self._model, cards), labels_for(self._model, targets, rng)
        except KuhnbotError as error:
            self.failure = error
            raise

    def typical_features(self, rng: np.random.Generator) -> list[Floats]:
        """Return the features of a few large batches like those of the training."""
        places = rng.permutation(self._per_epoch)[: _BATCHES_FOR_STATISTICS * _LARGEST_BATCH]
        parts = np.array_split(places, ceil(len(places) / _LARGEST_BATCH))
        return [features_for(self._model, self._cards_at(part, rng)[0]) for part in parts]

    def _cards_at(self, places: np.ndarray, rng: np.random.Generator) -> tuple[Pixels, Floats]:
        # A place beyond the last stored image stands for a fresh image.
        stored = places[places < len(self._labels)]
        cards, targets = self._mix.sample(len(places) - len(stored), rng)
        return (
            np.concatenate([self._cards[stored], cards]),
            np.concatenate([self._labels[stored], targets]),
        )
