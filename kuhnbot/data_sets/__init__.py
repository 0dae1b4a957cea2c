"""Generate, denoise and load card images."""

from pathlib import Path

import numpy as np
from PIL import Image

from kuhnbot.data_sets import folders
from kuhnbot.data_sets.drawing import WHITE, draw_card
from kuhnbot.data_sets.features import Floats, features_of
from kuhnbot.data_sets.folders import read_folder, split, write_folder
from kuhnbot.data_sets.pictures.image_files import card_pixels
from kuhnbot.data_sets.samples import CardStyle
from kuhnbot.support.errors import InputError
from kuhnbot.support.files import StrPath, replacing

TRAINING_IMAGE_DIR = folders.TRAINING_IMAGE_DIR
TEST_IMAGE_DIR = folders.TEST_IMAGE_DIR
FEATURE_IMAGE_DIR = Path("data", "feature_images")


def generate_noisy_image(
    rank: str,
    noise_level: float,
    *,
    rotation: float = CardStyle.rotation,
    rng: np.random.Generator | None = None,
) -> Image.Image:
    """Draw a card as the course server does, turned by up to `rotation` degrees."""
    return Image.fromarray(draw_card(rank, noise_level, rotation, np.random.default_rng(rng)))


def generate_data_set(
    n_samples: int,
    data_dir: StrPath,
    *,
    max_noise: float = CardStyle.noise[1],
    rotation: float = CardStyle.rotation,
    rng: np.random.Generator | None = None,
) -> None:
    """Write cards named like `K_39.png`, in place of those that kuhnbot generated there before."""
    if n_samples < 0:
        raise InputError(f"The number of images must be 0 or more, not {n_samples}.")
    style = CardStyle((0, max_noise), rotation)
    write_folder(data_dir, style.sample(n_samples, np.random.default_rng(rng)))


def extract_features(img: Image.Image, file_name: str | None = None) -> Floats:
    """Return the network's 32 x 32 x 4 input. The first channel is the denoised 0/1 mask.

    With a `file_name`, the mask is also saved as a picture in FEATURE_IMAGE_DIR.
    """
    features: Floats = features_of(card_pixels(img)[np.newaxis])[0]
    if file_name is not None:
        picture = Image.fromarray((WHITE * (1 - features[..., 0])).astype(np.uint8))
        save_without_generate(picture, file_name, FEATURE_IMAGE_DIR)
    return features


def load_data_set(
    data_dir: StrPath, n_validation: int = 0
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return training features and one-hot labels, then those of `n_validation` other images."""
    training, validation = split(read_folder(data_dir), n_validation)
    return (
        features_of(training.cards),
        training.one_hot,
        features_of(validation.cards),
        validation.one_hot,
    )


def save_without_generate(img: Image.Image, file_name: str, data_dir_feature: StrPath) -> None:
    """Save an image as it is. A name without an image suffix gets `.png`."""
    path = Path(data_dir_feature, file_name)
    if path.suffix.lower() not in Image.registered_extensions():
        path = path.with_name(f"{path.name}.png")
    with replacing(path) as draft:
        img.save(draft)
