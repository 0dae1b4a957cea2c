"""Tokens, addresses and game ids are read as people type and save them."""

from pathlib import Path

import pytest

from kuhnbot import InputError
from kuhnbot.cli.credentials import find_token, global_address
from kuhnbot.client.typed_settings import parse_address, parse_game
from tests.helpers import GAME_ID, TOKEN, write

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
HABITS = ["{}", "\r\n\r\n{}\r\n", '"{}"', "\u201c{}\u201d", "\u00a0 {}\t", "# mine\n{}\n"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("habit", HABITS)
def test_files_are_read_as_people_save_them(habit, encoding):
    Path("token_key.txt").write_bytes(habit.format(TOKEN.upper()).encode(encoding))
    Path("server_address.txt").write_bytes(habit.format("Poker.Example:7").encode(encoding))
    assert find_token(None) == TOKEN
    assert global_address() == ("poker.example", 7)


def test_the_token_comes_from_the_flag_then_the_environment_then_the_file(monkeypatch):
    assert find_token(None) is None
    write("token_key.txt", f"Test player token: {TOKEN}")
    assert find_token(None) == TOKEN
    monkeypatch.setenv("KUHNBOT_TOKEN", GAME_ID)
    assert find_token(None) == GAME_ID
    assert find_token(TOKEN.replace("-", "")) == TOKEN


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no token"),
        (TOKEN[:-1], "no token"),
        (TOKEN + "0", "no token"),
        (f"{TOKEN}\n{GAME_ID}", "2 different"),
    ],
)
def test_a_wrong_token_is_named_without_being_shown(text, words):
    write("token_key.txt", text)
    with pytest.raises(InputError, match=f"token_key.txt holds {words}") as raised:
        find_token(None)
    assert TOKEN[:8] not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("poker.example", "poker.example:50051"),
        ("http://poker.example:80/", "poker.example:80"),
        ("127.0.0.1 : 9", "127.0.0.1:9"),
        ("[::1]:9", "[::1]:9"),
        ("::1", "[::1]:50051"),
    ],
)
def test_an_address_is_read_as_people_type_it(text, address):
    assert str(parse_address(text, "--server")) == address


@pytest.mark.parametrize(
    "text", ["", "a:1\nb:1", "a:99999", "a:0", "a:port", "a b", "50051", "https://a", "a/b", TOKEN]
)
def test_a_wrong_address_is_named(text):
    with pytest.raises(InputError, match="--server"):
        parse_address(text, "--server")


def test_a_game_id_is_read_as_people_type_it():
    assert parse_game("BOT") == "bot"
    assert parse_game(f'id: "{GAME_ID.upper()}"') == GAME_ID
    with pytest.raises(InputError, match="Did you mean 'random'"):
        parse_game("randon")
