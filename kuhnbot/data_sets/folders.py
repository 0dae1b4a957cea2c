"""Read and write folders of labelled cards, whose files are named like `K_39.png` or `K/39.png`."""

import warnings
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from kuhnbot.data_sets import drawing
from kuhnbot.data_sets.drawing import ANY_ANGLE, SIZE, WHITE, GenerateImage, Pixels
from kuhnbot.data_sets.features import Floats, features_of
from kuhnbot.data_sets.pictures.image_files import (
    card_pixels,
    image_paths,
    rank_in_name,
    read_picture,
)
from kuhnbot.data_sets.pictures.search import find_card
from kuhnbot.data_sets.samples import CardStyle, Labelled, draw_evenly
from kuhnbot.game import FULL_DECK, RANKS
from kuhnbot.support.errors import InputError, KuhnbotError, reason
from kuhnbot.support.files import StrPath, replacing

TRAINING_IMAGE_DIR = Path("data", "training_images")
TEST_IMAGE_DIR = Path("data", "test_images")

_MARK = "kuhnbot-generated"
_BLANK = np.full((SIZE, SIZE), WHITE, np.uint8)
# A folder named "k", "king" or "kings" holds kings, and so on.
_RANK_FOLDERS = {
    name: word[0].upper()
    for word in ("jack", "queen", "king", "ace")
    for name in (word[0], word, f"{word}s")
}


def generate_data_set(
    n_samples: int,
    data_dir: StrPath,
    *,
    max_noise: float = CardStyle.noise[1],
    rotation: float = ANY_ANGLE,
    rng: np.random.Generator | None = None,
    generate: GenerateImage | None = None,
) -> None:
    """Write cards named like `K_39.png`, in place of those that kuhnbot generated there before.

    `generate` is a function to call in place of `generate_noisy_image`.
    """
    if n_samples < 0:
        raise InputError(f"The number of images must be 0 or more, not {n_samples}.")
    rng = np.random.default_rng(rng)
    generate = generate or partial(drawing.generate_noisy_image, rotation=rotation, rng=rng)

    def draw(rank: str) -> Pixels:
        return card_pixels(generate(rank, rng.uniform(0, max_noise)))

    _write_folder(data_dir, draw_evenly(n_samples, FULL_DECK, draw, rng))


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


def _fingerprint(name: str, card: Pixels) -> str:
    """Hash the name and the pixels, so that a renamed or edited copy counts as the user's own."""
    return sha256(name.encode() + card.tobytes()).hexdigest()[:16]


def _is_generated(path: Path, picture: Image.Image | None = None) -> bool:
    """Say whether kuhnbot wrote this file. Pass its `picture` if you have already read it."""
    try:
        with Image.open(path, formats=["PNG"]) as image:
            mark = image.info.get(_MARK)
        if mark is None:
            return False
        return bool(mark == _fingerprint(path.name, card_pixels(picture or read_picture(path))))
    except Exception:  # Whatever cannot be read is not ours to delete.
        return False


def _write_folder(folder: StrPath, labelled: Labelled) -> None:
    """Replace the images that kuhnbot generated in `folder`, and touch no other file."""
    root = Path(folder)
    try:
        root.mkdir(parents=True, exist_ok=True)
        for path in list(root.glob("*.png")):
            if _is_generated(path):
                path.unlink()
    except OSError as error:
        raise KuhnbotError(f"Cannot write to {root}: {reason(error)}.") from error
    taken = {path.name.lower() for path in root.iterdir()}
    number = 0
    for card, rank in zip(*labelled, strict=True):
        while f"{RANKS[rank]}_{number}.png".lower() in taken:
            number += 1
        name = f"{RANKS[rank]}_{number}.png"
        number += 1
        mark = PngInfo()
        mark.add_text(_MARK, _fingerprint(name, card))
        with replacing(root / name) as draft:
            Image.fromarray(card).save(draft, pnginfo=mark)


def read_folder(
    folder: StrPath,
    on_error: Callable[[InputError], None] | None = None,
    *,
    blank_if_no_card: bool = False,
) -> Labelled:
    """Return the cards that `read_named_cards` reads, without their names."""
    return read_named_cards(folder, on_error, blank_if_no_card)[0]


def read_named_cards(
    folder: StrPath, on_error: Callable[[InputError], None] | None, blank_if_no_card: bool
) -> tuple[Labelled, list[str]]:
    """Read the card in every image in `folder` and below it. Also return the path of each.

    The error for a broken or unlabelled image is passed to `on_error`, or raised if there is no
    `on_error`. But an unlabelled image in a subfolder then gives only a warning, because that
    subfolder may not be meant to hold cards.

    If no card is found in an image, the whole image is used, since its label says that it is a
    card. With `blank_if_no_card`, a blank card is used instead.
    """
    root, cards, ranks, paths = Path(folder), [], [], []
    for path in image_paths(root):
        rank = None
        try:
            rank = _rank_of(path, root)
            picture = read_picture(path)
        except InputError as error:
            if on_error is not None:
                on_error(error)
            elif rank is None and path.parent != root:
                warnings.warn(f"{error} It is left out.", stacklevel=2)
            else:
                raise
            continue
        # A search could undo what a user's own `generate_noisy_image` did on purpose.
        card = card_pixels(picture) if _is_generated(path, picture) else find_card(picture)
        if card is None:
            card = _BLANK if blank_if_no_card else card_pixels(picture)
        paths.append(str(path))
        cards.append(card)
        ranks.append(RANKS.index(rank))
    if not cards:
        raise InputError(f"{folder} holds no labelled images, named like K_39.png or K/39.png.")
    return Labelled(np.array(cards), np.array(ranks)), paths


def _rank_of(path: Path, root: Path) -> str:
    """Take the rank from a folder between `root` and the image, or else from the image's name."""
    names = [name.lower() for name in path.parent.relative_to(root).parts]
    ranks = sorted({_RANK_FOLDERS[name] for name in names if name in _RANK_FOLDERS})
    if len(ranks) > 1:
        raise InputError(f"The folders of {path} name {' and '.join(ranks)}. Rename one of them.")
    return ranks[0] if ranks else rank_in_name(path)


def split(labelled: Labelled, n_validation: int) -> tuple[Labelled, Labelled]:
    """Split cards into training and validation cards. The same cards always split the same way."""
    count = len(labelled.ranks)
    if not 0 <= n_validation <= count:
        raise InputError(f"Cannot keep {n_validation} of {count} images for validation.")
    validation, training = np.split(np.random.default_rng(0).permutation(count), [n_validation])
    cards, ranks = labelled
    return (
        Labelled(cards[training], ranks[training]),
        Labelled(cards[validation], ranks[validation]),
    )
