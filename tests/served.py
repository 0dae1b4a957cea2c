"""A real server in this process, with clients and visitors for it."""

import asyncio
import html
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from unittest.mock import patch
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import grpc

from kuhnbot.client.connection import Connection
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.server.pages.site import serving_pages
from kuhnbot.server.server import Server, ServerFiles
from kuhnbot.server.settings import ContestPlan, ServerSettings
from tests.helpers import THREE


class Client:
    """Speaks the protocol by hand, as the course's stock client does."""

    def __init__(self, connection, game, deck=THREE.deck, connects=True):
        self._actions, self.received = SimpleQueue(), []
        self.call = connection.play(game, deck, iter(self._actions.get, None))
        if connects:
            self.send("CONNECT")

    def send(self, *actions):
        for action in actions:
            self._actions.put(action)

    def until(self, event):
        """Answer, by always betting or calling, up to the first `event`. That one is returned."""
        for message in self.call:
            self.received.append(message)
            name, offered = messages.Event.Name(message.event), message.available_actions
            assert not (message.game_result and offered), "The stock client would miss the result."
            if name == event:
                return message
            answers = {
                "GameStart": "ROUND",
                "RoundResult": "ROUND",
                "GameResult": "CONFIRM_END_GAME",
            }
            if offered or name in answers:
                self.send(answers.get(name) or min(offered))
        raise AssertionError(f"The stream ended without {event}: {self.events}")

    @property
    def events(self):
        return [messages.Event.Name(message.event) for message in self.received]

    @property
    def results(self):
        return [message.game_result for message in self.received if message.game_result]


def together(clients, event):
    with ThreadPoolExecutor(len(clients)) as pool:
        return list(pool.map(lambda client: client.until(event), clients))


def in_the_background(clients, event="Close"):
    """Let the clients answer until `event`, or until the test ends."""

    def attend(client):
        with suppress(grpc.RpcError, AssertionError):
            client.until(event)

    for client in clients:
        Thread(target=attend, args=[client], daemon=True).start()


async def move_the_clock(seconds):
    """On the server's loop, this is what the server sees after it has slept for so long."""
    loop = asyncio.get_running_loop()
    earlier_time = loop.time
    loop.time = lambda: earlier_time() + seconds
    await asyncio.sleep(0.01)


def words_on(page):
    visible = re.sub(r"<head>.*</head>|<[^>]*>", " ", page, flags=re.DOTALL)
    return " ".join(html.unescape(visible).split())


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found


class HostedServer(Server):
    @property
    def tokens(self):
        return [team.token for team in self.accounts.teams]


@contextmanager
def hosting(players=4, db=None, tokens=None, roster=None, web=False, receive=None, **settings):
    paths = (name and Path(name) for name in (db, tokens, roster))
    events, files = [], ServerFiles(*paths, settings.pop("team_column", None))
    with ExitStack() as stack:
        settings = ServerSettings(port=0, has_pages=web, **settings)
        server = HostedServer(settings, receive or events.append, players, files)
        connections = stack.enter_context(ExitStack())  # They outlast it, or they would forfeit.
        stack.enter_context(server)
        server.events = events
        server.players = [
            connections.enter_context(Connection(server.address, token)) for token in server.tokens
        ]
        if web:
            # A download gives up on the skills after a while. A busy machine must not fail a test.
            stack.enter_context(patch("kuhnbot.server.pages.downloads._SECONDS_FOR_SKILLS", 50))
            pages = serving_pages(server, 0, ContestPlan(None, THREE.deck))
            server.links = stack.enter_context(pages)
        yield server


def seated_pair(server):
    """Two clients in a private game, at their first deal, with the opener first."""
    game = server.players[0].create(THREE.deck)
    clients = [Client(player, game) for player in server.players[:2]]
    deals = together(clients, "CardDeal")
    return clients if deals[0].turn_order == 1 else clients[::-1]


class Visitor:
    """Fetches pages, and keeps its cookies. With the teacher's `link`, it can send forms."""

    def __init__(self, address, link=None):
        self._address = address
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        if link:
            page = self.get(link.removeprefix(address))
            self.secret = re.search(r'name="secret" value="(.*?)"', page)[1]

    def get(self, path, form=None):
        return self.download(path, form).decode("utf-8-sig")

    def download(self, path, form=None):
        body = None if form is None else urlencode(form).encode()
        try:
            response = self._opener.open(self._address + path, body, timeout=60)
        except HTTPError as error:
            response = error
        with response:
            self.status, self.url, self.headers = response.status, response.url, response.headers
            return response.read()

    def post(self, path, **form):
        return self.get(f"/teacher{path}", {"secret": self.secret, **form})

    def standings(self, folder=""):
        return {row["name"]: row for row in json.loads(self.get(f"{folder}/standings.json"))}

    def open_contest(self, **form):
        self.post("/contests", **{"kind": "league", "cards": 3, "matches": 1} | form)
        return self.url.rpartition("/")[2]
