"""The three conditions under which a new reader goes into use."""

import numpy as np
import pytest

from kuhnbot.data_sets.samples import Labelled
from kuhnbot.model.exam import HEAVY_NOISE_PARTS, PARTS
from kuhnbot.model.scoring import score_ranks
from kuhnbot.model.verdict import Examined, ExamScores


def score_with(mistakes):
    jacks = Labelled(np.zeros((100, 32, 32), np.uint8), np.zeros(100, np.intp))
    answers = iter("Q" * mistakes + "J" * 100)
    return score_ranks(lambda pixels: next(answers), jacks)


def scores_with(alone, in_play):
    return ExamScores(
        {part: score_with(alone.get(part.key, 0)) for part in PARTS},
        {part: score_with(in_play.get(part.key, 0)) for part in HEAVY_NOISE_PARTS},
    )


@pytest.mark.parametrize(
    ("alone", "in_play", "words"),
    [
        ({"mixed": 5, "noise_0.9": 40, "unseen_fonts": 10}, {"noise_0.9": 5}, "will now use"),
        ({"local_server": 6}, {}, "its network is clearly worse on 'local server'"),
        ({"mixed": 6}, {}, "its network is clearly worse on 'noise 0 to 0.7'"),
        ({}, {"noise_0.9": 6}, "worse on 'noise 0.9' with the second opinion"),
        ({"unseen_fonts": 11}, {}, "under 90% of the unseen fonts"),
    ],
)
def test_the_verdict_names_what_failed(alone, in_play, words):
    examined = Examined(scores_with(alone, in_play), "shipped", scores_with({}, {}), 0, {})
    assert words in examined.verdict
    assert len(examined.failures) == (words != "will now use")
