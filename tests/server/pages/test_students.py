"""Each student has one token and one grade, however the roster is corrected."""

import json
import shutil
from collections import Counter
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path
from random import Random

import pytest

from kuhnbot import InputError
from kuhnbot.client.connection import Connection
from tests.helpers import DATA, write
from tests.served import Client, Visitor, eventually, hosting, in_the_background, together, words_on
from tests.server.pages.teaching import (
    CORRECTED,
    FIRST,
    LATE,
    enrol,
    fingerprint_on,
    grades,
    preview,
    token_rows,
    upload,
    workbook_rows,
)
from tests.server.rosters import tokens_of, workbook_of


def play_league(server, teacher, teams=None, **form):
    teams = teams or server.accounts.on_roster
    game = teacher.open_contest(seats=len(teams), **form)
    with ExitStack() as stack:
        links = [stack.enter_context(Connection(server.address, team.token)) for team in teams]
        together([Client(link, game) for link in links], "Close")
    return game


def test_a_roster_is_stored_only_when_what_was_shown_is_confirmed(server, teacher):
    assert "Name Email Group Student 1" in words_on(preview(teacher, FIRST, column=""))
    shown = fingerprint_on(preview(teacher, FIRST, column=0))
    assert "not what you were shown" in preview(teacher, FIRST, shown=shown, confirm="")
    shown = fingerprint_on(preview(teacher, FIRST))
    teacher.post("/teams", name="Added meanwhile")
    assert "not what you were shown" in preview(teacher, FIRST, shown=shown, confirm="")
    assert len(server.accounts.teams) == 1
    upload(teacher, FIRST)
    assert "Student" not in "".join(map(teacher.get, ("/", "/teams", "/teams/2")))
    assert "is empty" in preview(teacher, "")
    assert "at most 1 MiB" in preview(teacher, "x" * 3 * 2**20)


def test_a_corrected_name_is_the_same_team_with_its_token_and_results(server, teacher):
    upload(teacher, FIRST)
    game, tokens = play_league(server, teacher, title="One"), server.tokens
    before = grades(teacher, game)
    shown = words_on(upload(teacher, CORRECTED))
    assert "Green Kigns → Green Kings" in shown
    assert "s2@example.org: Red Queens → Blue Jacks" in shown
    assert (server.tokens, server.accounts.teams[2].name) == (tokens, "Green Kings")
    after = grades(teacher, game)
    assert [row["One: rating"] for row in after] == [row["One: rating"] for row in before]
    assert after[1]["One: team"] == "Red Queens"
    upload(teacher, CORRECTED, finished=game)
    assert grades(teacher, game)[1]["One: team"] == "Blue Jacks"


def test_the_right_file_undoes_a_wrong_one(server, teacher):
    upload(teacher, FIRST)
    before = token_rows(teacher)
    shown = words_on(upload(teacher, LATE))
    assert "Students who are gone (6) Student 1" in shown
    assert [row["Name"] for row in token_rows(teacher)] == ["Student 7"]
    game = teacher.open_contest()
    with (
        Connection(server.address, before[-1]["token"]) as link,
        pytest.raises(Exception, match="no longer lists"),
    ):
        Client(link, game).until("Close")
    upload(teacher, FIRST, column=0)
    upload(teacher, FIRST)
    assert token_rows(teacher) == before


def test_a_wrong_file_does_not_end_a_league_that_waits_for_a_team(server, teacher, join):
    upload(teacher, FIRST)
    game = teacher.open_contest(title="One")
    in_the_background([join(name, game) for name in ("Red Queens", "Blue Jacks")])
    league = server.lobby.organisers[game]
    eventually(lambda: league.can_start)
    teacher.post(f"/contests/{game}/start")
    eventually(lambda: league.scoreboard.matches and league.awaited)
    upload(teacher, LATE)
    upload(teacher, FIRST)
    join("Green Kigns", game).until("Close")
    assert [isinstance(row["One: rating"], str) for row in grades(teacher, game)] == [False] * 6


def test_a_change_during_a_league_holds_for_it(server, teacher, join):
    upload(teacher, FIRST)
    game = teacher.open_contest(seats=3, title="One")
    clients = [join(team.name, game) for team in server.accounts.teams]
    eventually(lambda: server.store.contests[game].entrants)
    later = CORRECTED.replace("Student 3", "Student Three") + LATE.partition("\n")[2]
    upload(teacher, later)
    together(clients, "Close")
    ratings = {name: row["rating"] for name, row in teacher.standings(f"/contests/{game}").items()}
    listed = [line.split(",") for line in later.splitlines()[1:]]
    rows = workbook_rows(teacher, game)
    assert sorted((r["Name"], r["Group"], r["rating"]) for r in rows) == sorted(
        (name, team, ratings[team]) for name, _, team in listed
    )


def test_a_student_who_is_listed_twice_is_named_and_gets_one_token(teacher):
    shown = words_on(upload(teacher, FIRST + "Student 1,S1@example.org,Blue Jacks\n"))
    assert "row 2 (Red Queens) and row 8 (Blue Jacks)" in shown
    assert [row["Group"] for row in token_rows(teacher) if "1" in row["Name"]] == ["Red Queens"]
    assert "row 8: there is nothing under" in preview(teacher, FIRST + "Student 7,,Red Queens\n")


def test_two_students_with_the_same_cells_in_other_columns_are_two(server, teacher):
    upload(teacher, "Name,Surname,Team choice\nLee,Kim,Team Red\nKim,Lee,Team Blue\n```\n", key="")
    assert len(server.store.class_list.students) == 2
    assert [row["Name"] for row in token_rows(teacher)] == ["Lee", "Kim"]


def test_a_student_is_still_known_when_the_column_gets_another_title(teacher):
    upload(teacher, FIRST)
    assert "Nothing differs" in preview(teacher, FIRST.replace("Email", "E-mail address"))


def test_one_sheet_has_a_grade_or_a_reason_for_every_student_and_contest(server, teacher):
    more = "".join(
        f"Student {n},s{n}@example.org,{team}\n"
        for n, team in ((7, ""), (8, "Absent"), (9, "Removed"))
    )
    upload(teacher, FIRST + more)
    red, blue, green, _, removed = server.accounts.teams
    first = play_league(server, teacher, [red, blue, green], title="One")
    second = play_league(server, teacher, [red, blue], title="Cup", kind="knock-out")
    teacher.post(f"/contests/{first}/teams/{green.id}/withdraw")
    teacher.post(f"/teams/{removed.id}/remove")
    server.store.contests[first].disabled_at_end.add(blue)
    rows = {row["Name"][-1]: row for row in grades(teacher, first, second)}
    figures = [rows[number]["One: rating"] for number in "135789"]
    rating = teacher.standings(f"/contests/{first}")[red.name]["rating"]
    assert figures == [rating, "disabled", "withdrawn", "no team", "never joined", "no team"]
    assert {rows["1"]["Cup: place"], rows["3"]["Cup: place"]} == {1, 2}
    in_workbook = {row["Name"][-1]: row["rating"] for row in workbook_rows(teacher, first)}
    assert in_workbook == {number: row["One: rating"] for number, row in rows.items()}
    assert "Download the grades" in teacher.get(f"/teacher/contests/{second}")
    assert "Download the grades" not in teacher.get(f"/contests/{second}")
    teacher.post(f"/contests/{second}/cancel")
    assert "Download the grades" not in teacher.get(f"/teacher/contests/{second}")
    assert "cancelled contest is in no grade" in teacher.get(
        f"/teacher/grades.xlsx?contest={second}"
    )
    teacher.get(f"/grades.xlsx?contest={first}")
    assert teacher.status == 403


def test_a_roster_of_teams_alone_gives_a_row_for_each_team(server, teacher):
    enrol(teacher, "ABC")
    rows = grades(teacher, play_league(server, teacher, server.accounts.teams[:2], title="One"))
    assert sorted(row["One: team"] for row in rows) == ["A", "B", "C"]
    assert [row["One: rating"] for row in rows] == [1, 0, "never joined"]


def test_a_workbooks_cells_keep_their_types(server, teacher):
    rows = [["Name", "Number", "Team"], ["Student 1", "1234502", "A"], ["Student 2", 7, "B"]]
    workbook_of(Class=rows).save(file := BytesIO())
    upload(teacher, file.getvalue())
    numbers = {row["Number"] for row in grades(teacher, play_league(server, teacher))}
    assert numbers == {"1234502", 7}


def with_roster(text):
    return hosting(0, "class.db", roster=write("teams.csv", text), web=True, bank=1)


def test_the_same_command_after_a_crash_keeps_the_corrections():
    with with_roster(FIRST) as server:
        upload(Visitor(server.links.public, server.links.teacher), CORRECTED)
        corrected = tokens_of(server)
    with with_roster(FIRST) as server:
        assert tokens_of(server) == corrected
    with (
        pytest.raises(InputError, match=r"Students who move.*upload it"),
        with_roster(FIRST + "Student 7,s7@example.org,Red Queens\n"),
    ):
        pass


@pytest.mark.parametrize(
    ("text", "cause"),
    [(LATE, "Students who are gone"), (FIRST + "Student 1,s1@example.org,Blue Jacks\n", "row 8")],
)
def test_a_roster_file_never_drops_a_student_or_chooses_between_two_teams(text, cause):
    with with_roster(FIRST) as server:
        tokens = server.tokens
    with pytest.raises(InputError, match=cause), with_roster(text):
        pass
    with with_roster(CORRECTED) as server:
        assert server.tokens == tokens


def test_a_class_that_a_release_imported_twice_keeps_its_grades_and_gets_one_token_each():
    shutil.copytree(DATA / "roster-twice", ".", dirs_exist_ok=True)
    recorded = json.loads(Path("recorded.json").read_text(encoding="utf-8"))
    with hosting(0, "class.db", web=True, bank=1) as server:
        teacher = Visitor(server.links.public, server.links.teacher)
        assert tokens_of(server) == recorded["tokens"]
        assert "has left one of these: 'Green Kings'." in server.events[0]
        rows = workbook_rows(teacher, recorded["finished"])
        assert {row["Email"]: [row["Group"], row["rating"]] for row in rows} == recorded["grades"]
        assert len(rows) == len([row for row in token_rows(teacher) if row["Email"]]) == 6
    with hosting(0, "class.db", roster="corrected.csv", web=True, bank=1) as server:
        teacher = Visitor(server.links.public, server.links.teacher)
        assert token_rows(teacher)[-1]["token"] == recorded["tokens"]["Green Kigns"]
        together([Client(player, recorded["halfway"]) for player in server.players[:3]], "Close")
        rows = grades(teacher, recorded["finished"], recorded["halfway"])
    assert [type(row["Week 2: rating"]) is not str for row in rows] == [True] * 6
    assert Path("class-version-2.db").exists()


def random_roster(rng):
    """A student may be missing, be listed twice, have no team, or have a misspelt name."""
    teams = rng.sample("ABCDE", 3)
    listed = [(0, teams[0]), (1, teams[1])]
    listed += [(number, rng.choice([*teams, ""])) for number in rng.choices(range(2, 8), k=6)]
    rows = [f"Student {n}{rng.choice(['', '', 'x'])},s{n}@example.org,{team}" for n, team in listed]
    return "\n".join(["Name,Email,Group", *rows])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_whatever_is_uploaded_each_student_has_one_team_and_one_row(seed):
    rng, graded, text = Random(seed), {}, None
    for _ in range(4):  # The server is restarted each time.
        with hosting(0, "class.db", web=True, bank=1) as server:
            teacher = Visitor(server.links.public, server.links.teacher)
            for _ in range(3):
                if text and rng.random() < 0.5:
                    before = token_rows(teacher)
                    upload(teacher, random_roster(rng))
                    upload(teacher, text)
                    assert token_rows(teacher) == before
                else:
                    upload(teacher, text := random_roster(rng))
                assert (
                    max(Counter(r["Email"] for r in token_rows(teacher) if r["Email"]).values())
                    == 1
                )
                if rng.random() < 0.5:
                    game = play_league(server, teacher, title=(title := f"League {len(graded)}"))
                    rows = grades(teacher, game)
                    graded[game] = (
                        title,
                        {r["Email"]: r[f"{title}: rating"] for r in rows if r["Email"]},
                    )
                if graded:
                    rows = [row for row in grades(teacher, *graded) if row["Email"]]
                    emails = {line.split(",")[1] for line in text.splitlines()[1:]}
                    emails.update(*(ratings for _, ratings in graded.values()))
                    assert sorted(row["Email"] for row in rows) == sorted(emails)
                    for title, ratings in graded.values():
                        for row in rows:
                            assert row[f"{title}: rating"] == ratings.get(row["Email"], "no team")
