"""Fit the network to stored images, mixed with a stream of fresh ones."""

from collections.abc import Callable, Iterator
from math import ceil

import keras
import numpy as np

from kuhnbot.data_sets.features import Floats, features_of
from kuhnbot.data_sets.samples import CardStyle, Labelled, training_mix
from kuhnbot.model.network import compiled
from kuhnbot.model.recipe import Recipe
from kuhnbot.support.errors import InputError

_PEAK_LEARNING_RATE = 8e-3
_WARM_UP_SHARE = 0.05
_WEIGHT_DECAY = 0.05
_SMALLEST_BATCH, _LARGEST_BATCH = 32, 256
_STEPS_WANTED = 1000


def fit(
    model: keras.Model,
    stored: Labelled,
    validation: Labelled,
    recipe: Recipe,
    rng: np.random.Generator,
    on_progress: Callable[[float, float], None] = lambda share, accuracy: None,
) -> list[dict[str, float]]:
    """Train the model in place, and return each epoch's loss and accuracy.

    After each batch, `on_progress` gets the share of the work that is done and the accuracy so far.
    """
    per_epoch = recipe.images_per_epoch(len(stored.ranks))
    if not per_epoch:
        raise InputError("No images are left to train on. Keep fewer for validation.")
    batch = np.clip(per_epoch * recipe.epochs // _STEPS_WANTED, _SMALLEST_BATCH, _LARGEST_BATCH)
    steps = ceil(per_epoch / batch)
    total = steps * recipe.epochs
    warm_up = ceil(_WARM_UP_SHARE * total)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, max(1, total - warm_up), warmup_target=_PEAK_LEARNING_RATE, warmup_steps=warm_up
    )
    optimizer = keras.optimizers.Muon(
        schedule,
        weight_decay=_WEIGHT_DECAY,
        adam_weight_decay=_WEIGHT_DECAY,
        exclude_layers=[f"{model.layers[-1].name}/"],  # Muon is for hidden layers.
    )
    compiled(model, optimizer)
    done = iter(range(1, total + 1))
    progress = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda _, logs: on_progress(next(done) / total, logs["accuracy"])
    )
    held_out = features_of(validation.cards), validation.one_hot
    history = model.fit(
        _batches(stored, per_epoch, steps, recipe, rng),
        steps_per_epoch=steps,
        epochs=recipe.epochs,
        validation_data=held_out if len(validation.ranks) else None,
        callbacks=[progress],
        shuffle=False,
        verbose=0,
    ).history
    compiled(model)  # The learning rate has fallen to zero, so more training needs a new optimizer.
    return [
        {name: values[epoch] for name, values in history.items()} for epoch in range(recipe.epochs)
    ]


def _batches(
    stored: Labelled, per_epoch: int, steps: int, recipe: Recipe, rng: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    """Yield batches without end. Each epoch shuffles the stored images in among fresh ones."""
    style, labels = CardStyle((0, recipe.noise), recipe.rotation), stored.one_hot
    while True:
        for places in np.array_split(rng.permutation(per_epoch), steps):
            # A place beyond the last stored image stands for a fresh image.
            old = places[places < len(labels)]
            cards, targets = training_mix(len(places) - len(old), style, recipe.fresh_noise, rng)
            features = features_of(np.concatenate([stored.cards[old], cards]))
            yield features, np.concatenate([labels[old], targets])
