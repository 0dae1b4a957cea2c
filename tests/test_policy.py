import json
from pathlib import Path

import pytest

from kuhnbot import InputError, Policy, Rules, solver
from tests.helpers import THREE, field_path, field_policy, write

TEXT = json.dumps(json.loads(field_path("random", THREE).read_text()))


def test_a_policy_survives_saving():
    policy = solver.match_equilibrium(THREE)
    policy.save("deep/nash.json", about="anything")
    assert Policy.load("deep/nash.json", THREE) == policy
    with pytest.raises(InputError, match=r"nash\.json: 'bank' is 5"):
        Policy.load("deep/nash.json", Rules(THREE.deck, 6))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_marks_line_ends_case_and_order_do_not_matter(encoding):
    content = json.loads(field_path("textbook", THREE).read_text().lower())
    text = json.dumps(content, indent=1, sort_keys=True).replace("\n", "\r\n")
    Path("p.json").write_bytes(text.encode(encoding))
    loaded = Policy.load("p.json")
    assert loaded == field_policy("textbook", THREE)
    assert solver.exploitability(THREE.deck, loaded.table) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"open": {"J": 0.5, "Q": 0.5, "K": 0.5}, ', "", "table has no entry 'open'"),
        ('"open"', '"opne"', "Did you mean 'open'"),
        ('"J": 0.5, ', "", "table.open has no entry 'J'"),
        ('"J": 0.5', '"J": 1.5', "table.open.J must be"),
        ('"J": 0.5', '"J": NaN', "table.open.J must be"),
        ('"J": 0.5', '"J": true', "table.open.J must be"),
        ('"J": 0.5', '"J": "0.5"', "table.open.J must be"),
        ('"J": 0.5', '"J": 0.5, "j": 1', "'j' is given twice"),
        ('"J": 0.5', '"J": 0.5, "A": 1', "unknown entry"),
        ('"J": 0.5', '"J": 0,5', "line 1"),
        ('"cards": 3', '"cards": 5', "'cards' must be 3 or 4"),
        ('"version": 1', '"version": 2', "version 2"),
        (
            '"version": 1',
            '"version": 1, "by_bank": {"10": {}}',
            "by_bank has an unknown entry '10'",
        ),
        ("kuhnbot-policy", "other", "not a policy file"),
    ],
)
def test_a_wrong_entry_is_named(old, new, words):
    with pytest.raises(InputError, match=rf"p\.json.*{words}"):
        Policy.load(write("p.json", TEXT.replace(old, new, 1)), THREE)


def test_the_wrong_deck_is_named(kuhnbot):
    ran = kuhnbot("analyze --cards 4", write("p.json", TEXT))
    assert ran.fails_with("p.json: 'cards' is 3", "--cards 3")


def test_numbers_as_other_programs_write_them_load():
    text = json.dumps(json.loads(field_path("top-card", THREE).read_text()) | {"bank": 5.0})
    text = text.replace(": 0.0", ": -1e-17").replace(": 1.0", ": 1.0000000000000002")
    text = text.replace('"version": 1', '"version": 1.0').replace('"cards": 3', '"cards": 3.0')
    assert "e-17" in text
    assert Policy.load(write("p.json", text)) == field_policy("top-card", THREE)


BETS = {"": (0.2, 0, 0.6), "p": (1 / 3, 0, 1), "b": (0, 1 / 3, 1), "pb": (0, 8 / 15, 1)}
OPEN_SPIEL = {f"{card}{moves}": bet for moves in BETS for card, bet in enumerate(BETS[moves])}


@pytest.mark.parametrize("entry", [lambda p: [1 - p, p], lambda p: [[1, p], [0, 1 - p]]])
def test_a_table_of_open_spiel_loads(kuhnbot, entry):
    write("p.json", json.dumps({state: entry(bet) for state, bet in OPEN_SPIEL.items()}))
    (figures,) = kuhnbot("analyze p.json --json").json
    assert figures["exploitability"] == pytest.approx(0, abs=1e-9)
    assert figures["worst_case_win_rate"] == pytest.approx(0.4608, abs=5e-5)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"1b": [0.5, 0.9]}, "'1b' must be .* add up to 1"), ({"3": [1, 0]}, "no entry '3p'")],
)
def test_a_wrong_table_of_open_spiel_is_named(change, words):
    table = {state: [1 - bet, bet] for state, bet in OPEN_SPIEL.items()}
    with pytest.raises(InputError, match=words):
        Policy.load(write("p.json", json.dumps(table | change)))
