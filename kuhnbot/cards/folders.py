"""Folders of labelled cards, with files named like `K_39.png`."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from kuhnbot.cards.image_files import image_paths, rank_in_name, read_card_file
from kuhnbot.cards.render import Pixels
from kuhnbot.cards.samples import Labelled
from kuhnbot.game import RANKS
from kuhnbot.support.errors import InputError, KuhnbotError, reason
from kuhnbot.support.files import StrPath, replacing

_MARK = "kuhnbot-generated"


def _fingerprint(name: str, card: Pixels) -> str:
    """Covers the name and the pixels, so a copy that a user renamed or edited is the user's."""
    return sha256(name.encode() + card.tobytes()).hexdigest()[:16]


def _is_generated(path: Path) -> bool:
    try:
        with Image.open(path, formats=["PNG"]) as image:
            mark = image.info.get(_MARK)
        return mark is not None and mark == _fingerprint(path.name, read_card_file(path))
    except Exception:  # Whatever cannot be read is not ours to delete.
        return False


def write_folder(folder: StrPath, labelled: Labelled) -> None:
    """Replace the images that kuhnbot generated in `folder`, and touch no other file."""
    root = Path(folder)
    try:
        root.mkdir(parents=True, exist_ok=True)
        for path in filter(_is_generated, list(root.glob("*.png"))):
            path.unlink()
    except OSError as error:
        raise KuhnbotError(f"Cannot write to {root}: {reason(error)}.") from error
    taken = {path.name.lower() for path in root.iterdir()}
    number = 0
    for card, rank in zip(*labelled, strict=True):
        while (name := f"{RANKS[rank]}_{number}.png").lower() in taken:
            number += 1
        number += 1
        mark = PngInfo()
        mark.add_text(_MARK, _fingerprint(name, card))
        with replacing(root / name) as draft:
            Image.fromarray(card).save(draft, pnginfo=mark)


def read_folder(folder: StrPath, on_error: Callable[[InputError], None] | None = None) -> Labelled:
    """Every image in `folder`. A broken or unlabelled one is raised, or passed to `on_error`."""
    cards, ranks = [], []
    for path in image_paths(folder):
        try:
            rank, card = rank_in_name(path), read_card_file(path)
        except InputError as error:
            if on_error is None:
                raise
            on_error(error)
        else:
            cards.append(card)
            ranks.append(RANKS.index(rank))
    if not cards:
        raise InputError(f"{folder} holds no labelled images, named like K_39.png.")
    return Labelled(np.array(cards), np.array(ranks))


def split(labelled: Labelled, n_validation: int) -> tuple[Labelled, Labelled]:
    """Training and validation cards. The same cards always split in the same way."""
    count = len(labelled.ranks)
    if not 0 <= n_validation <= count:
        raise InputError(f"Cannot keep {n_validation} of {count} images for validation.")
    validation, training = np.split(np.random.default_rng(0).permutation(count), [n_validation])
    cards, ranks = labelled
    return (
        Labelled(cards[training], ranks[training]),
        Labelled(cards[validation], ranks[validation]),
    )
