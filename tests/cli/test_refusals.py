"""Absurd input is refused in a few short lines, with exit code 2."""

import json
from pathlib import Path

import pytest

from kuhnbot.support.files import MIB, read_bytes, read_text
from tests.helpers import THREE, TOKEN, field_path, write

POLICY = json.dumps(json.loads(field_path("random", THREE).read_text()))
DEEP = "[" * 2000 + "]" * 2000


def is_brief(ran, *words):
    return ran.fails_with(*words) and len(ran.err) < 600 and ran.err.count("\n") <= 3


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("0.5", DEEP, "nested more than 100 deep"),
        ("0.5", "[" * 500 + "]" * 500, "nested more than 100 deep"),
        ("0.5", str([[]] * 200_000), "more than 150,000 lists and objects"),
        ("0.5", "9" * 5000, "thousands of digits"),
        ("0.5", "9" * 4000, "must be a number"),
        ("0.5", str([0] * 10**5), "must be a number"),
        ('"version": 1', '"version": ' + "9" * 4000, "Upgrade"),
        ("open", "k" * 10**6, "unknown entry 'kkk"),
        ("open", "k" * 10**7, "the limit for such a file is 4 MiB"),
    ],
    ids=lambda text: text[:10],
)
def test_an_absurd_policy(kuhnbot, old, new, words):
    assert is_brief(kuhnbot("analyze", write("p.json", POLICY.replace(old, new, 1))), words)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("confidence:Q=1e999999999", "from 0 to 1"),
        ("confidence:Q=nan", "from 0 to 1"),
        ("confidence:Q=1/0", "from 0 to 1"),
        ("confidence:Q=" + "9" * 4000, "from 0 to 1"),
        ("confidence:" + "k" * 4000 + "=1", "no option"),
        ("adaptive:prior=~nobody-at-all/p.json", "Cannot read"),
        ("x" * 4000, "Unknown strategy"),
        ("x" * 4000 + ".json", "Cannot read"),
        ("x" * 10**5, "up to 4096 characters"),
        ("random --bank " + "9" * 5000, "--bank"),
    ],
    ids=lambda text: text[:20],
)
def test_an_absurd_argument(kuhnbot, name, words):
    assert is_brief(kuhnbot("analyze", name), words)


@pytest.mark.parametrize("line", [DEEP, "9" * 5000, "k" * 10**7], ids=["deep", "digits", "long"])
def test_an_absurd_last_line_of_a_reader(kuhnbot, line):
    assert is_brief(kuhnbot("evaluate --model", write("r.tflite", f"model\n{line}")), "is damaged")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("token_key.txt", "k" * 10**5, "64 KiB"),
        ("server_address.txt", "k" * 10**5, "64 KiB"),
        ("server_address.txt", "a" + " " * 60_000 + "b", "too long"),
    ],
    ids=["token", "address", "spaces"],
)
def test_an_absurd_token_or_address(kuhnbot, name, text, words):
    write("token_key.txt", TOKEN)
    write("server_address.txt", "127.0.0.1:9")
    write(name, text)
    assert is_brief(kuhnbot("play --global"), name, words)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_text_keeps_its_accents_however_it_is_saved(encoding):
    text = '{"name": "\u201cZo\u00eb\u201d \u20ac"}'
    Path("t.json").write_bytes(text.encode(encoding))
    assert read_text("t.json") == text


def test_a_file_that_is_not_unicode_is_refused_with_how_to_save_it(kuhnbot):
    Path("p.json").write_bytes('{"about": "Zo\u00eb"}'.encode("cp1252"))
    assert kuhnbot("analyze p.json").fails_with("p.json is not Unicode", "Save it as UTF-8")


def test_a_file_is_read_whole_without_asking_for_the_memory_of_its_limit():
    content = bytes(range(251)) * (3 * MIB // 251)
    Path("reader").write_bytes(content)
    assert read_bytes("reader", limit=2**60) == content
