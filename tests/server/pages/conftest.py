"""A server with a database and no teams yet. A module may define other ones."""

import pytest

from kuhnbot.client.connection import Connection
from tests.served import Client, Visitor, hosting


@pytest.fixture
def server():
    with hosting(0, "class.db", web=True, bank=1, move_timeout=60) as server:
        yield server


@pytest.fixture
def teacher(server):
    return Visitor(server.links.public, server.links.teacher)


@pytest.fixture
def join(server, request):
    def connect(name, game):
        (team,) = [team for team in server.accounts.teams if team.name == name]
        connection = Connection(server.address, team.token).__enter__()
        request.addfinalizer(connection.__exit__)
        return Client(connection, game)

    return connect
