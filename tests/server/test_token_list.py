"""The list of tokens belongs to the teacher. kuhnbot only adds rows and updates tokens."""

import os
from pathlib import Path

import pytest

from kuhnbot import KuhnbotError
from kuhnbot.client.connection import Connection
from kuhnbot.server import controls
from tests.served import Client, Visitor, eventually
from tests.server.rosters import SERVE, listed_rows, save_roster, serving, tokens_of

LIST = Path("class-tokens.csv")
ROSTER = "Team,Student,Email\nRed,Student 1,s1@x\nRed,Student 2,s2@x\nBlue,Student 3,s3@x\n"


def first_tokens():
    with serving(ROSTER) as server:
        return server.accounts.tokens


def new_token_for_red(server):
    red = server.accounts.teams[0]
    server.run(controls.replace_token(server, red))
    return red.token


@pytest.mark.parametrize(
    ("header", "delimiter", "encoding", "end"),
    [
        ("Team,Student,Email,token,Mark", ",", "utf-8-sig", "\r\n"),
        ("Team,Student,Email,Token,Mark", ";", "cp1252", "\r\n"),
        ("Squad,Student,Email,Secret code,Mark", ",", "utf-8", "\n"),
        ("Week 3\n\nTeam,Student,Email, TOKEN ,Mark", "\t", "utf-16", "\r\n"),
    ],
)
def test_nothing_that_the_teacher_typed_changes(header, delimiter, encoding, end):
    red, blue = first_tokens()
    typed = (
        f'{header}\nBlue,"Student 3",s3@x,{blue},=1+1\n\n'
        f"Red,Stüdent 1,s1@x,{red},-0.5\nRed,Student 2,corrected@x,{red},007\n"
        f'Guest,,,none,"two\nlines",had {red}'
    )

    def as_saved(text):
        return text.replace(",", delimiter).replace("\n", end).encode(encoding)

    LIST.write_bytes(as_saved(typed))
    with serving(ROSTER) as server:
        assert LIST.read_bytes() == as_saved(typed)
        typed = typed.replace(f",{red},", f",{new_token_for_red(server)},")
        assert LIST.read_bytes() == as_saved(typed)
    with serving(f"{ROSTER}Zoë,=1+1,s4@x\n") as server:
        added = f"\nZoë,'=1+1,s4@x,{tokens_of(server)['Zoë']},\n"
    assert LIST.read_bytes() == as_saved(typed + added)


def test_a_new_member_gets_a_row_and_one_who_left_gets_a_warning():
    red, blue = first_tokens()
    before = listed_rows()
    moved = ROSTER.replace("Red,Student 2", "Blue,Student 2") + "Red,Student 4,s4@x\n"
    for warnings in (1, 0):
        with serving(moved) as server:
            added = [["Red", "Student 4", "s4@x", red], ["Blue", "Student 2", "s2@x", blue]]
            assert listed_rows() == before + added
        assert len(server.events) == warnings
        assert all("more rows than the roster for 'Red'" in news for news in server.events)


def test_a_row_that_the_teacher_typed_for_a_new_team_gets_its_token():
    first_tokens()
    LIST.write_bytes(LIST.read_bytes() + b"Pink,Student 4,,,-0.5\r\n")
    with serving(f"{ROSTER}Pink,Student 4,\n") as server:
        assert listed_rows()[3:] == [["Pink", "Student 4", "", tokens_of(server)["Pink"], "-0.5"]]


def test_a_new_database_replaces_the_dead_tokens_and_adds_no_rows():
    with serving(ROSTER, team_column="Student"):
        pass
    Path("class.db").unlink()
    red, blue = first_tokens()
    assert [row[-1] for row in listed_rows()] == [red, red, blue]


def test_a_new_token_reaches_the_list_without_a_roster():
    _, blue = first_tokens()
    with serving() as server:
        red = new_token_for_red(server)
        assert [row[-1] for row in listed_rows()] == [red, red, blue]
        LIST.unlink()
        new_token_for_red(server)
    assert not LIST.exists()


def test_a_new_token_works_while_excel_holds_the_list_which_then_catches_up(held_open):
    old, blue = first_tokens()
    held_open(LIST.name)
    with serving(ROSTER, web=True) as server:
        page = Visitor(server.links.public, server.links.teacher).post("/teams/1/token")
        red = server.accounts.teams[0].token
        assert "The new token works, and is saved. Cannot write class-tokens.csv" in page
        assert "could not be saved" not in page
        assert [row[-1] for row in listed_rows()] == [old, old, blue]
        with Connection(server.address, red) as connection:
            assert Client(connection, "bot").until("GameResult").game_result
            connection.rename("Sharks")
        with pytest.raises(KuhnbotError, match=r"(?i)token"):
            server.players[0].rename("Thieves")
        held_open(LIST.name, 0)
        eventually(lambda: "class-tokens.csv is up to date again." in server.events)
        assert [row[-1] for row in listed_rows()] == [red, red, blue]
    assert sum("out of date" in str(news) for news in server.events) == 1


def test_a_list_that_is_held_until_the_server_stops_catches_up_at_the_next_start(held_open):
    first_tokens()
    held_open(LIST.name)
    with_pink = f"{ROSTER}Pink,Student 4,s4@x\n"
    with serving(with_pink) as server, pytest.raises(KuhnbotError, match="out of date"):
        new_token_for_red(server)
    red, blue, pink = server.accounts.tokens
    held_open(LIST.name, 0)
    with serving(with_pink):
        assert [row[-1] for row in listed_rows()] == [red, red, blue, pink]


def test_what_the_teacher_saves_while_kuhnbot_waits_for_excel_is_kept(monkeypatch):
    first_tokens()
    replace = os.replace

    def save_and_close(draft, target):
        monkeypatch.setattr(os, "replace", replace)
        LIST.write_bytes(LIST.read_bytes() + b"Saved just now\r\n")
        raise PermissionError

    with serving(ROSTER) as server:
        monkeypatch.setattr(os, "replace", save_and_close)
        with pytest.raises(KuhnbotError, match="another program was saving it"):
            new_token_for_red(server)
        eventually(lambda: server.accounts.tokens[0] in listed_rows()[0])
    assert listed_rows()[-1] == ["Saved just now"]


@pytest.mark.parametrize(
    ("typed", "cause"), [(b'"never closed\r\n', "quotation mark"), (b"Caf\xe9\r\n", "CSV UTF-8")]
)
def test_a_list_that_cannot_take_a_row_is_left_alone_with_a_warning(typed, cause):
    first_tokens()
    saved = LIST.read_text("utf-8-sig").encode() + typed
    LIST.write_bytes(saved)
    with serving(f"{ROSTER}Тузы,Student 4,s4@x\n") as server:
        assert LIST.read_bytes() == saved
    assert cause in server.events[0]


def test_the_list_of_tokens_replaces_no_other_file(kuhnbot):
    LIST.write_text("my,marks\n")
    assert kuhnbot(SERVE, save_roster(ROSTER)).fails_with("in the way")
    assert LIST.read_text() == "my,marks\n"
