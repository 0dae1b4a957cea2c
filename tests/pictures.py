"""Pictures that people make to try the reader, for the tests and the benchmark."""

import io

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageOps

from kuhnbot.data_sets.drawing import add_noise, font
from kuhnbot.data_sets.fonts import UNSEEN_FONTS
from kuhnbot.data_sets.samples import CardStyle


def card(rank, rng):
    return Image.fromarray(CardStyle().draw(rank, rng))


def enlarged(rank, rng):
    side, is_smooth = int(rng.integers(32, 200)), rng.random() < 0.3
    how = Image.Resampling.BICUBIC if is_smooth else Image.Resampling.NEAREST
    return card(rank, rng).resize((side, side), how)


def pasted(image, colour, rng):
    page = Image.new("RGB", (400, 260), colour)
    page.paste(image, rng.integers(np.subtract(page.size, image.size)).tolist())
    return page


def screenshot(rank, rng):
    return pasted(enlarged(rank, rng), tuple(rng.integers(256, size=3).tolist()), rng)


def as_jpeg(image):
    image.save(file := io.BytesIO(), "JPEG")
    return Image.open(file)


def plotted(draw):
    figure = Figure(figsize=(3.2, 2.4))
    draw(figure.subplots())
    figure.savefig(file := io.BytesIO())
    return Image.open(file)


def figure(rank, rng):
    return plotted(lambda axes: axes.imshow(card(rank, rng), cmap=rng.choice(["gray", "viridis"])))


def typed(text, rng):
    paper, ink = rng.permutation(["white", rng.choice(["black", "navy", "red"])]).tolist()
    face = font(rng.choice(UNSEEN_FONTS), int(rng.integers(24, 140)))
    page = Image.new("RGB", (300, 200), paper)
    ImageDraw.Draw(page).text((150, 100), text, ink, face, anchor="mm")
    return page


def shape(rng):
    page = Image.new("L", (64, 64), "white")
    pen, box = ImageDraw.Draw(page), [*rng.integers(20, size=2), *rng.integers(32, 64, size=2)]
    draw = (pen.rectangle, pen.ellipse, pen.line)[rng.integers(3)]
    draw(list(map(int, box)), fill="black", width=int(rng.integers(1, 8)))
    return page


def specks(rng):
    return Image.fromarray(add_noise(np.full((32, 32), 255, np.uint8), rng.uniform(0, 0.7), rng))


WITH_A_CARD = {
    "white on black": lambda rank, rng: ImageOps.invert(card(rank, rng)),
    "screenshot": screenshot,
    "JPEG screenshot": lambda rank, rng: as_jpeg(screenshot(rank, rng)),
    "wide margin": lambda rank, rng: pasted(enlarged(rank, rng), "white", rng),
    "figure": figure,
    "typed letter": typed,
}
WITHOUT_A_CARD = {
    "shape": shape,
    "specks": specks,
    "plain noise": lambda rng: Image.fromarray(rng.integers(256, size=(32, 32), dtype=np.uint8)),
    "gradient": lambda rng: Image.linear_gradient("L").rotate(rng.uniform(0, 360)).resize((64, 64)),
    "line plot": lambda rng: plotted(lambda axes: axes.plot(rng.random(20))),
    "other letter": lambda rng: typed(rng.choice(list("BCDEFGHLMNOPRSTUVWXZ")), rng),
}
