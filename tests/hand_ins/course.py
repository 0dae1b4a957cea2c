"""A hand-in in the course's shape, with a small client, whose packages need no network."""

import os
import shutil
import site
import subprocess
from pathlib import Path
from zipfile import ZipFile

import kuhnbot
from tests.helpers import write

MAIN = """
    import argparse, os
    from agent import PokerAgent
    from client.controller import Controller

    parser = argparse.ArgumentParser()
    for flag in ("--token", "--play", "--cards"):
        parser.add_argument(flag)
    parser.add_argument("--local", action="store_true")
    args = parser.parse_args()
    address = "localhost:" + os.environ.get("TEST_PORT", "50051")
    Controller(args.token, address).play(args.play, args.cards, lambda: PokerAgent())
"""
# Like the course's client, it builds the agent while the clock runs, and never resets its bank.
CONTROLLER = """
    import queue
    import grpc
    from PIL import Image
    from client.state import ClientGameState
    from proto import game_pb2 as wire

    class Controller:
        def __init__(self, token, address):
            self.token, self.address = token, address

        def play(self, game, cards, build_agent):
            state, outbox = ClientGameState(game, self.token, 5), queue.SimpleQueue()
            outbox.put("CONNECT")
            requests = (wire.PlayGameRequest(action=word) for word in iter(outbox.get, None))
            metadata = ("token", self.token), ("coordinator_id", game), ("game_type", cards)
            with grpc.insecure_channel(self.address) as channel:
                stream = channel.stream_stream(
                    "/game.GameCoordinatorController/Play",
                    wire.PlayGameRequest.SerializeToString,
                    wire.PlayGameResponse.FromString,
                )
                for message in stream(requests, metadata=metadata):
                    if answer := self.answer(message, state, build_agent):
                        outbox.put(answer)

        def answer(self, message, state, build_agent):
            event = wire.PlayGameResponse.DESCRIPTOR.fields_by_name["event"].enum_type
            event = event.values_by_number[message.event].name
            offered = list(message.available_actions)
            round = state.rounds[-1] if state.rounds else None
            if event == "GameStart":
                self.agent = build_agent()
                self.agent.on_game_start()
            elif event == "CardDeal":
                round.set_turn_order(message.turn_order)
                round.set_card(message.card_rank)
                self.agent.on_image(Image.frombytes("L", (32, 32), message.card_image))
            elif event == "NextAction" and len(offered) == 2:
                round.set_moves_history(list(filter(None, message.inf_set.split("."))))
                round.set_available_actions(offered)
                return self.agent.make_action(state, round)
            elif event == "RoundResult":
                _, cards, *moves = message.inf_set.split(".")
                round.set_cards(cards)
                round.set_moves_history(moves)
                round.set_outcome(message.round_evaluation)
                state.update_bank(message.round_evaluation)
                self.agent.on_round_end(state, round)
            elif event == "GameResult":
                self.agent.on_game_end(state, message.game_result)
                return "CONFIRM_END_GAME"
            if event in ("GameStart", "RoundResult"):
                state.start_new_round()
                self.agent.on_new_round_request(state)
                return "ROUND"
            return offered[0] if offered else None
"""
AGENT = """
import os, time

class Usual:
    def on_game_start(self): pass
    def on_new_round_request(self, state): pass
    def on_image(self, image): pass
    def on_round_end(self, state, round): pass
    def on_game_end(self, state, result): pass
    def make_action(self, state, round): return min(round.get_available_actions())

class PokerAgent(Usual):
    pass
"""


def write_wheel(folder, name, version="1", files=(), needs=()):
    Path(folder).mkdir(parents=True, exist_ok=True)
    about = f"{name}-{version}.dist-info"
    metadata = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {n}" for n in needs)]
    contents = {
        **dict(files),
        f"{about}/METADATA": "\n".join(["Metadata-Version: 2.1", *metadata, ""]),
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/RECORD": "",
    }
    with ZipFile(Path(folder, f"{name}-{version}-py3-none-any.whl"), "w") as wheel:
        for path, text in contents.items():
            with wheel.open(path, "w") as file:  # This gives each wheel the same date.
                file.write(text.encode())


def write_hand_in(folder, agent=""):
    """`agent` is added to the end of a working agent.py."""
    folder, package = Path(folder), Path(kuhnbot.__file__).parent
    write(folder / "main.py", MAIN)
    write(folder / "agent.py", AGENT + agent)
    write(folder / "client/controller.py", CONTROLLER)
    write(folder / "test_bot.py", "def test_it(): assert 1")
    shutil.copy(package / "bot_process/state.py", folder / "client")
    write(folder / "proto/game_pb2.py", (package / "protocol/game_pb2.py").read_text())
    # This one package lends the environment those of the tests' own Python.
    lent = "\n".join([*site.getsitepackages(), str(package.parent)])
    write_wheel(folder / "wheels", "course", files={"course.pth": lent})
    write(folder / "requirements.txt", "--no-index\n--find-links wheels\ncourse\n")
    return folder


def commit(folder):
    author = {
        f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    for words in ("init -q", "add -A", "commit -qm work"):
        subprocess.run(["git", *words.split()], cwd=folder, env=os.environ | author, check=True)
