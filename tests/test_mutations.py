"""However a stored file or a name is changed, it works or is refused in one short line."""

import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.readers import READERS, read_or_refuse

WORD, INNERMOST = re.compile(rb'"[^"]*"|[\w.+-]+'), re.compile(rb"\[[^][]*\]|\{[^{}]*\}")
ODD_VALUES = [
    *b"null true [] {} [[]] [null] 0 -1 1.0 0.5 3 NaN -Infinity 1e308 1e999999999 1/0 ~x".split(),
    *(json.dumps(text).encode() for text in ("", "A", "\0", "\n", "\ud800", "x" * 20_000)),
    *(b"9" * digits for digits in (20, 400, 5000)),
    *(b"[" * depth + b"]" * depth for depth in (90, 900, 2000)),
]


@st.composite
def mutated(draw, samples):
    """Draw a sample, and replace one or two pieces of it with an odd value or with random bytes."""
    data = draw(st.sampled_from(samples))
    rng = draw(st.randoms(use_true_random=True))  # Hypothesis would favour the first few places.
    for _ in range(rng.choice([1, 1, 2])):
        start = rng.randrange(len(data) + 1)
        if rng.random() < 0.8 and (parts := [*WORD.finditer(data), *INNERMOST.finditer(data)]):
            (start, end), new = rng.choice(parts).span(), rng.choice(ODD_VALUES)
        else:
            end, new = start + rng.choice([0, 1, 10, len(data)]), rng.randbytes(rng.randrange(3))
        data = data[:start] + new + data[end:]
    return data


@pytest.mark.parametrize("kind", READERS)
def test_the_samples_are_read(kind):
    for sample in READERS[kind].samples:
        READERS[kind].read(sample)


@pytest.mark.slow
@pytest.mark.parametrize("kind", READERS)
@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_a_mutation_works_or_is_refused_briefly(kind, data):
    read_or_refuse(kind, data.draw(mutated(READERS[kind].samples)))
