"""Turn image files, as people have them, into 32 x 32 grey pixels."""

import re
import warnings
from contextlib import suppress
from math import isqrt
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base

from kuhnbot.data_sets.drawing import LEAST_CONTRAST, SIZE, WHITE, Pixels
from kuhnbot.game import RANKS
from kuhnbot.support.errors import InputError, reason
from kuhnbot.support.files import StrPath, replacing

MAX_MEGAPIXELS = 50

# Pillow reads AVIF from version 11.3. It can open more formats, but some of those start a program.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "TIFF", "PPM", "AVIF")
_SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".pgm", ".ppm", ".avif"),
    # These cannot be read. They count as images all the same, so that each is named as skipped.
    *(".heic", ".heif", ".jxl", ".jp2", ".svg", ".psd", ".tga", ".ico", ".dng", ".raw"),
}
# A labelled name starts with a rank that no other letter follows, so "apple.png" is not an ace.
_LABEL = re.compile(rf"([{''.join(RANKS)}])(?![^\W\d_])", re.IGNORECASE)


def card_pixels(image: Image.Image) -> Pixels:
    """Turn any Pillow image into a grey card of 32 x 32 pixels on a white background."""
    if not isinstance(image, Image.Image):
        raise InputError(
            f"A card must be a Pillow image, and this is of the type {type(image).__name__}. "
            "Use Image.open for a file, or Image.fromarray for an array."
        )
    if image.size != (SIZE, SIZE):
        # Taking the nearest pixel undoes an enlargement. An average would mix noise with ink.
        image = image.resize((SIZE, SIZE), Image.Resampling.NEAREST)
    return in_grey(image)


def from_wire(image: bytes) -> Pixels:
    """Turn the bytes that a server sends, which are a square of any size, into a card."""
    side = isqrt(len(image))
    pixels = np.frombuffer(image, np.uint8).reshape(side, side)
    return pixels if side == SIZE else card_pixels(Image.fromarray(pixels))


def in_grey(image: Image.Image) -> Pixels:
    """Turn any Pillow image into 8-bit greys of the same size. Transparent parts become white."""
    if image.mode.startswith(("I", "F")):
        return _from_deep_grey(image)
    if image.mode == "LAB":  # Pillow cannot convert it.
        image = image.getchannel("L")
    if not image.has_transparency_data:
        return np.asarray(image.convert("L"))
    grey, alpha = image.convert("RGBA").convert("LA").split()
    on_white = np.asarray(Image.composite(grey, Image.new("L", image.size, WHITE), alpha))
    if on_white.min() > WHITE - LEAST_CONTRAST:
        # White ink on a transparent background shows only in the alpha channel.
        return np.asarray(ImageOps.invert(alpha))
    return on_white


def _from_deep_grey(image: Image.Image) -> Pixels:
    """Scale greys of more than 8 bits down to 8 bits. Pillow would cut off the high values."""
    values = np.nan_to_num(np.asarray(image, np.float64))
    transparent = values == image.info.get("transparency", np.nan)
    if values.max() > WHITE:
        values //= 2.0 ** (int(values.max()).bit_length() - 8)
    elif image.mode == "F" and values.max() <= 1:
        values *= WHITE
    return np.where(transparent, WHITE, values.round().clip(0, WHITE)).astype(np.uint8)


def read_picture(path: StrPath) -> Image.Image:
    """Read an image file in grey. Its format is taken from its content, whatever its name says."""
    too_large = InputError(f"{path} has more than {MAX_MEGAPIXELS} megapixels.")
    try:
        with warnings.catch_warnings(action="ignore"), _opened(path) as image:
            if image.width * image.height <= MAX_MEGAPIXELS * 1_000_000:
                return _upright(image)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is not an image in a known format. Save it as PNG.") from error
    except Exception as error:  # Pillow's decoders raise many kinds of error on damaged files.
        raise InputError(f"Cannot read {path}: {reason(error)}.") from error
    raise too_large


def save_without_generate(img: Image.Image, file_name: str, data_dir_feature: StrPath) -> None:
    """Save an image as it is. The course fixes this function's name.

    A file name without an image suffix gets `.png`.
    """
    path = Path(data_dir_feature, file_name)
    if path.suffix.lower() not in Image.registered_extensions():
        path = path.with_name(f"{path.name}.png")
    with replacing(path) as draft:
        img.save(draft)


def image_paths(folder: Path, outer_folders: tuple[Path, ...] = ()) -> list[Path]:
    """List a folder's images by name, and then those of each subfolder, at any depth.

    A file is an image by its name or by its content. Hidden files and folders are left out.
    """
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {reason(error)}.") from error
    files = filter(Path.is_file, entries)
    images = [path for path in files if path.suffix.lower() in _SUFFIXES or _holds_an_image(path)]
    outer_folders = (*outer_folders, folder.resolve())
    for inner in filter(Path.is_dir, entries):
        # A link back to a folder that we are in would be followed for ever.
        leads_back = any(outer.is_relative_to(inner.resolve()) for outer in outer_folders)
        if not leads_back:
            images += image_paths(inner, outer_folders)
    return images


def _opened(path: StrPath) -> Image.Image:
    Image.init()
    return Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN])


def _upright(image: Image.Image) -> Image.Image:
    """Return the image in grey, turned as its camera noted.

    Pillow fails on some cameras' other notes, so it is shown only that one.
    """
    grey = Image.fromarray(in_grey(image))
    with suppress(Exception):  # A picture viewer also ignores notes that it cannot read.
        grey.getexif()[Base.Orientation] = image.getexif()[Base.Orientation]
        ImageOps.exif_transpose(grey, in_place=True)
    return grey


def _holds_an_image(path: Path) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"), _opened(path):
            return True
    except Exception as error:  # A damaged or unreadable image is kept, to be reported by name.
        return not isinstance(error, UnidentifiedImageError)


def rank_in_name(path: Path) -> str:
    """Return the rank that a file's name starts with, such as K for `K_39.png`."""
    if label := _LABEL.match(path.name):
        return label[1].upper()
    raise InputError(f"The name of {path} gives no rank. Name it like K_39.png.")
