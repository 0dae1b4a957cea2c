"""Each reader of outside input, with good samples, for the property test and the fuzzer.

A reader takes bytes, works in the current folder, and goes on to use what it read. It may raise
only InputError.
"""

import csv
import json
import zipfile
from collections.abc import Callable
from contextlib import closing
from io import BytesIO, StringIO
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kuhnbot import InputError, Policy, Rules, solver
from kuhnbot.cli.credentials import find_token, global_address
from kuhnbot.cli.display.hands_and_tables import describe_hand
from kuhnbot.cli.display.review_view import summary_as_json
from kuhnbot.client.log_reader import logged_matches
from kuhnbot.client.review import Review
from kuhnbot.learning.run import CHECKPOINT, LearningRun
from kuhnbot.learning.tabular import VARIANTS
from kuhnbot.model.model_file import read_model, sealed
from kuhnbot.server.settings import ServerSettings
from kuhnbot.server.storage.store import Store
from kuhnbot.server.teams.accounts import Accounts
from kuhnbot.server.teams.registrar import Registrar
from kuhnbot.server.teams.roster import choose_column, gather_teams
from kuhnbot.server.teams.sheet import read_sheet
from kuhnbot.server.teams.students import ClassList
from kuhnbot.server.teams.token_list import token_list
from kuhnbot.server.teams.tokens_file import read_tokens
from tests.helpers import DATA, THREE, TOKEN, field_path, strategy_factory

RELEASED = DATA / "version-1"
OPEN_SPIEL = {f"{card}{moves}": [0.25, 0.75] for card in "012" for moves in ("", "p", "b", "pb")}


class Reader(NamedTuple):
    read: Callable[[bytes], object]
    samples: list[bytes]


def saved(name, data):
    Path(name).write_bytes(data)
    return Path(name)


def read_policy(data):
    policy = Policy.load(saved("policy.json", data))
    assert np.isfinite(solver.exploitability(policy.deck, policy.table))
    json.dumps(policy.as_json(), allow_nan=False)


def read_log(data):
    review = Review()
    for match in logged_matches([saved("log.jsonl", data)], lambda warning: None):
        review.add(match)
        json.dumps([(describe_hand(record), record.as_json()) for record in match.hands])
    json.dumps(summary_as_json(review), allow_nan=False)


def short_log():
    header, *entries = (RELEASED / "log.jsonl").read_bytes().splitlines(keepends=True)
    return b"".join([header, *entries[3:5], entries[-1]])


def read_archive(data):
    def only_tabular(settings):
        if settings.method not in VARIANTS:
            raise InputError("The others load TensorFlow, and may start an opponent.")

    saved(CHECKPOINT, data)
    run = LearningRun.resume(Path(), check=only_tabular)
    with np.errstate(invalid="raise", divide="raise"):
        run.learner.step(run.done + 1, run._rng)
        assert np.isfinite(run.learner.score(run.learner.policy()))


def read_checkpoint(data):
    """The run's JSON and then its arrays, packed here so that the archive's checksums are right."""
    run, *arrays = data.split(b"\x93NUMPY")
    np.savez(packed := BytesIO(), run=run.decode(errors="replace"))
    with zipfile.ZipFile(packed, "a") as archive:
        for name, array in zip(("grid", "regrets", "plan_sums"), arrays, strict=False):
            archive.writestr(f"{name}.npy", b"\x93NUMPY" + array)
    read_archive(packed.getvalue())


def unpacked(path):
    with np.load(path) as archive:
        arrays = (archive.zip.read(f"{name}.npy") for name in ("grid", "regrets", "plan_sums"))
        return b"\n".join([str(archive["run"]).encode(), b"".join(arrays)])


def read_token(data):
    saved("token_key.txt", data)
    assert len(find_token(None)) == len(TOKEN)


def read_address(data):
    saved("server_address.txt", data)
    assert 0 < global_address().port < 2**16


def read_name(data):
    """Only built-in strategies and policy files: no Python file is run."""
    saved("p.json", field_path("random", THREE).read_bytes())
    strategy_factory(data.decode(errors="surrogateescape"), Rules(THREE.deck, 2))()


def read_tokens_file(data):
    accounts = Accounts()
    for token, name, _ in read_tokens(saved("tokens.json", data)):
        assert accounts.add(name, token) is accounts.find(token)
    token_list(accounts.teams, ClassList())


def read_roster(data):
    accounts, sheet = Accounts(), read_sheet("teams.csv", data)
    with closing(Store(None, print)) as store:
        registrar = Registrar(ServerSettings(), accounts, store, print)
        for _ in range(2):
            roster = gather_teams(sheet, choose_column(sheet, None, accounts.teams), accounts.teams)
            registrar.import_upload(differences := registrar.compare(roster, None), ())
    text = token_list(accounts.teams, store.class_list, sheet.delimiter).decode("utf-8-sig")
    _, *rows = csv.reader(StringIO(text, newline=""), delimiter=sheet.delimiter)
    assert len(rows) == sum(len(differences.members[team]) or 1 for team in roster.teams)
    assert {row[-1] for row in rows} == {team.token for team in accounts.teams}


def as_bytes(content):
    return json.dumps(content).encode()


TABULAR = RELEASED / "outcome-sampling" / CHECKPOINT
PAIRS = {state: list(enumerate(chances)) for state, chances in OPEN_SPIEL.items()}
NAMES = b"confidence:Q=0.3,J=1/9 hand-nash:alpha=1e-1 adaptive:risk=0,prior=p.json p.json"
ROSTER = 'Week 3,,\r\nGroup,Name,Members\r\n1,Zoë,"Lee, Kim"\r\n2,=1+1,\r\n'
READERS = {
    "policy": Reader(
        read_policy,
        [(RELEASED / "policy.json").read_bytes(), as_bytes(OPEN_SPIEL), as_bytes(PAIRS)],
    ),
    "log": Reader(read_log, [short_log(), short_log() * 2]),
    "checkpoint": Reader(read_checkpoint, [unpacked(TABULAR)]),
    "archive": Reader(read_archive, [TABULAR.read_bytes()]),
    "reader": Reader(lambda data: read_model(saved("r.tflite", data)), [sealed(b"a model")]),
    "token": Reader(read_token, [f'# mine\n"{TOKEN}"'.encode(e) for e in ("utf-8", "utf-16")]),
    "address": Reader(read_address, [b"http://poker.example:80/\r\n", b"[::1]:9"]),
    "tokens": Reader(read_tokens_file, [(RELEASED / "players.json").read_bytes()]),
    "roster": Reader(read_roster, [ROSTER.encode(), ROSTER.replace(",", ";").encode("utf-16")]),
    "name": Reader(read_name, NAMES.split()),
}


def read_or_refuse(kind, data):
    try:
        READERS[kind].read(data)
    except InputError as error:
        message = str(error)
    else:
        return
    assert len(message) <= 500, message
    assert "\n" not in message, message
