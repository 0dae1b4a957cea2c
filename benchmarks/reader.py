"""Measure the card reader's accuracy, speed, start-up and training."""

import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path
from queue import SimpleQueue
from statistics import median
from string import ascii_uppercase, digits
from time import perf_counter
from uuid import uuid4

import grpc
import numpy as np
from PIL import Image

from benchmarks.common import (
    KUHNBOT,
    SIZES,
    Options,
    busy_cores,
    kuhnbot_json,
    peak_mib,
    run,
    seconds,
)
from kuhnbot.cli.display import plots
from kuhnbot.data_sets.features import features_of
from kuhnbot.data_sets.fonts import UNSEEN_FONTS, find_fonts
from kuhnbot.data_sets.samples import CardStyle
from kuhnbot.data_sets.training_mix import as_jpeg, rescaled
from kuhnbot.game import FULL_DECK, RANKS
from kuhnbot.model import CardReader, identify, load_model
from kuhnbot.model.evaluation import Examinee, accuracy_by_noise
from kuhnbot.model.reader import probabilities_of, read_card
from kuhnbot.model.scoring import score
from kuhnbot.protocol.wire import SERVICE
from tests.pictures import WITH_A_CARD, WITHOUT_A_CARD

IMAGES = 10_000
SETS = {
    "default": CardStyle((0.15, 0.15), 15),
    "mixed": CardStyle(),
    **{f"n{level}": CardStyle((level / 100, level / 100)) for level in (70, 80, 90, 95)},
    "unseen fonts": CardStyle(fonts=UNSEEN_FONTS),
}


def accuracy(options: Options) -> None:
    """Score the reader on each set of cards, and plot its accuracy against noise."""
    reader, rng = CardReader(options.reader, second_opinion=True), np.random.default_rng(20_000)
    alone = CardReader(options.reader, second_opinion=False)
    sets = {name: style.sample(IMAGES, rng) for name, style in SETS.items()}
    wear = {"JPEG 75": partial(as_jpeg, quality=75), "rescaled": partial(rescaled, rng=rng)}
    for name, damage in wear.items():
        sets[name] = sets["mixed"]._replace(
            cards=np.array([damage(c) for c in sets["mixed"].cards])
        )
    for name, labelled in sets.items():
        result = score(reader, labelled)
        figures = "{:.4f} ({:.4f} to {:.4f})".format(*result.accuracy)
        print(
            f"{name:13} {figures}, calibration error {result.calibration_error:.4f}, "
            f"network alone {score(alone, labelled).accuracy.value:.4f}"
        )
    examinees = Examinee("shipped", reader, FULL_DECK).with_network_alone()
    curves = accuracy_by_noise(examinees, 2000, CardStyle(), rng, lambda share, words: None)
    plots.accuracy_against_noise(options.plots / "accuracy.png", curves)


def fonts(options: Options) -> None:
    """Score the reader on the fonts in --fonts, and on other letters and digits in them."""
    families = (
        [family.fonts for family in find_fonts(options.fonts).families]
        if options.fonts
        else [UNSEEN_FONTS]
    )
    reader, rng = CardReader(options.reader, second_opinion=True), np.random.default_rng(20_000)
    glyphs = [glyph for glyph in ascii_uppercase + digits if glyph not in RANKS] * 16
    accuracies, identified, sure_shares = [], [], []
    for family in families:
        style = CardStyle(fonts=family)
        sample = style.sample(1000, rng)
        accuracies.append(score(reader, sample).accuracy.value)
        answers = [identify(Image.fromarray(card), reader) for card in sample.cards]
        identified.append(np.mean(np.array(answers) == np.array(RANKS)[sample.ranks]))
        others = np.array([style.draw(glyph, rng) for glyph in glyphs])
        sure_shares.append(np.mean(probabilities_of(others, reader).max(axis=1) > 0.9))
        print(f"{Path(family[0]).stem:40} {accuracies[-1]:.3f}, sure of {sure_shares[-1]:.3f}")
    print(
        f"Mean over {len(families)} families: accuracy {np.mean(accuracies):.4f}, "
        f"and {np.mean(identified):.4f} through identify, where 'no card' is wrong. "
        f"It is over 90% sure of a rank for {np.mean(sure_shares):.4f} of other glyphs."
    )


def pictures(options: Options) -> None:
    """Count how often the card is found in each kind of picture, or rightly said to be missing."""
    reader, rng = CardReader(options.reader, second_opinion=True), np.random.default_rng(20_000)
    for name, make in WITH_A_CARD.items():
        read = [(identify(make(rank, rng), reader), rank) for rank in RANKS * 25]
        right = sum(answer == rank for answer, rank in read)
        none = sum(answer is None for answer, _ in read)
        print(f"{name:15} {right} of {len(read)} right, {none} 'no card'")
    for name, make in WITHOUT_A_CARD.items():
        none = sum(identify(make(rng), reader) is None for _ in range(100))
        print(f"{name:15} {none} of 100 'no card'")


def speed(options: Options) -> None:
    """Time the reading of one card beside Keras's predict, on an idle machine and a busy one."""
    reader, network = CardReader("shipped"), load_model("shipped")
    hard = CardStyle((0.95, 0.95)).sample(1, np.random.default_rng(0)).cards[0]
    alone = CardReader("shipped", second_opinion=False)
    turns = [[seconds(partial(read_card, hard, r)) for r in (reader, alone)] for _ in range(500)]
    both, one = np.median(turns, axis=0)
    print(f"The hardest card: {both * 1e3:.2f} ms, {both / one:.1f} times the network alone")
    cards = SETS["default"].sample(100, np.random.default_rng(0)).cards
    images, features = cycle(map(Image.fromarray, cards)), features_of(cards[:1])
    for busy in (0, os.cpu_count() or 1):
        for size in SIZES:
            with busy_cores(busy):
                keras = seconds(lambda: network.predict(features, verbose=0), 5 * size)
                ours = seconds(lambda: reader.read(next(images)), 200 * size)
            print(
                f"{200 * size} cards, {busy} cores busy: {ours * 1e3:.2f} ms a card, "
                f"Keras predict {keras * 1e3:.0f} ms, ratio 1/{keras / ours:.0f}"
            )


def start_up(options: Options) -> None:
    """Time `kuhnbot play` until it opens its stream, and measure its memory."""
    opened: SimpleQueue[float] = SimpleQueue()

    def note_the_time(requests: object, context: object) -> Iterator[bytes]:
        opened.put(perf_counter())
        return iter(())

    play = grpc.stream_stream_rpc_method_handler(note_the_time)
    handler = grpc.method_handlers_generic_handler(SERVICE, {"Play": play})
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()

    def until_stream(strategy: str) -> float:
        started = perf_counter()
        flags = ["--server", address, "--token", str(uuid4()), "--strategy", strategy]
        subprocess.run([*KUHNBOT, "play", *flags], capture_output=True, check=False)
        return opened.get(timeout=1) - started

    tensorflow = seconds(partial(run, [sys.executable, "-c", "import tensorflow"]), 5)
    print(f"import tensorflow: {tensorflow:.2f} s")
    print(f"kuhnbot --help: {seconds(partial(run, [*KUHNBOT, '--help']), 9):.2f} s")
    for strategy in ("confidence", "match-nash", "adaptive"):
        ours = median(until_stream(strategy) for _ in range(5))
        peaks = (peak_mib(f"play --strategy {strategy} --games {games}") for games in SIZES)
        print(
            f"{strategy}: stream open after {ours:.2f} s, ratio {ours / tensorflow:.2f}; "
            "{:.0f} MiB for a practice match, {:.0f} for ten".format(*peaks)
        )
    server.stop(0)


def training(options: Options) -> None:
    """Train a reader with and without fresh images, and score each at heavy noise."""
    for flags in ("--fresh 0", ""):
        trained = kuhnbot_json(f"train --seed 1 {flags}")
        heavy = trained["exam"]["noise_0.9"]["accuracy"]
        print(
            f"train {flags}: {trained['seconds']:.0f} s, "
            f"test accuracy {trained['test_accuracy']:.4f}, n90 {heavy:.3f}"
        )
    Image.open(Path(trained["run"], "denoising.png")).save(options.plots / "denoising.png")
