"""A real gRPC server on loopback that follows a script, and the course's recordings as scripts."""

import json
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import grpc

from kuhnbot.game import Move
from kuhnbot.protocol import game_pb2 as messages
from kuhnbot.protocol.wire import SERVICE
from tests.helpers import DATA, card

MOVES = set(Move)


def message(event, **fields):
    return messages.PlayGameResponse(event=event, **fields)


START, CLOSE = message("GameStart"), message("Close")
WIN = message("GameResult", game_result="WIN")
OPEN = message("NextAction", available_actions=["BET", "CHECK"])
FACING_BET = message("NextAction", available_actions=["FOLD", "CALL"], inf_set="BET")
WON_TWO = message("RoundResult", inf_set=".JK.BET.CALL", round_evaluation=2)


def deal(rank="K", seat=2, **fields):
    action = "WAIT" if seat == 2 else "AVAILABLE_ACTIONS"
    fields = {"card_rank": "?", "card_image": card(rank).tobytes(), **fields}
    return message("CardDeal", available_actions=[action], turn_order=seat, **fields)


def error(text):
    return message("Error", error=text)


HAND = [deal(), FACING_BET, WON_TWO]
MATCH = [START, *HAND * 3, WIN]


def fall_silent(context):
    """Send nothing until the call ends. Return False if the client waited for a whole minute."""
    ended = Event()
    return ended.wait(60) if context.add_callback(ended.set) else True


def abort(code, text):
    return lambda context: context.abort(code, text)


class Scripted:
    """Plays one script for each stream. Like the course's, it speaks only in answer to a request.

    A step is a message, or a function of the call's context.
    """

    def __init__(self, scripts):
        self._scripts = iter(scripts)
        self.metadata = []
        self.answers = []
        """Each request, after the choice of moves that it may answer."""

    def play(self, requests, context):
        self.metadata.append(dict(context.invocation_metadata()))
        owed, offer = True, ()
        for step in next(self._scripts):
            if callable(step):
                step(context)
                continue
            if owed:
                if (request := next(requests, None)) is None:
                    return
                self.answers.append((offer, request.action))
                offer = () if request.action in MOVES else offer
            yield step
            offer = step.available_actions if len(step.available_actions) == 2 else offer
            owed = step.event not in (messages.UpdateCoordinatorId, 99)

    @property
    def heard(self):
        return [action for _, action in self.answers]

    @property
    def moves(self):
        return [action for action in self.heard if action in MOVES]


@contextmanager
def scripted_server(*scripts, port=0):
    scripted = Scripted(scripts)
    play = grpc.stream_stream_rpc_method_handler(
        scripted.play,
        messages.PlayGameRequest.FromString,
        messages.PlayGameResponse.SerializeToString,
    )
    handler = grpc.method_handlers_generic_handler(SERVICE, {"Play": play})
    server = grpc.server(ThreadPoolExecutor(4), [handler])
    scripted.address = f"127.0.0.1:{server.add_insecure_port(f'127.0.0.1:{port}')}"
    server.start()
    try:
        yield scripted
    finally:
        server.stop(0).wait()


def recording(name):
    text = (DATA / "wire" / f"{name}.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]


def script_of(lines):
    script = [
        messages.PlayGameResponse.FromString(b64decode(line["raw"]))
        for line in lines
        if "raw" in line
    ]
    status = lines[-1]["status"]
    if status == "CANCELLED":
        script.append(fall_silent)
    elif status != "OK":
        script.append(abort(grpc.StatusCode[status], lines[-1]["details"]))
    return script
