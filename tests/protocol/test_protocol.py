"""Our messages are the course server's, byte for byte."""

from base64 import b64decode
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2, json_format
from grpc_tools import protoc

from kuhnbot.protocol import game_pb2 as messages
from tests.helpers import DATA
from tests.scripted import recording

REPLIES = {
    None: messages.PlayGameResponse,
    "Rename": messages.PlayerRenameResponse,
    "Create": messages.CreateGameResponse,
}


def test_messages_match_the_recordings_byte_for_byte():
    lines = [line for path in (DATA / "wire").iterdir() for line in recording(path.stem)]
    replies = [line for line in lines if "raw" in line and line.get("rpc") in REPLIES]
    assert len(replies) > 250
    for line in replies:
        kind, raw = REPLIES[line.get("rpc")], b64decode(line["raw"])
        built = json_format.ParseDict(line["recv"], kind())
        assert kind.FromString(raw) == built
        assert built.SerializeToString() == raw


@pytest.mark.parametrize(
    ("request_", "raw"),
    [
        (messages.PlayGameRequest(action="BET"), b"\n\x03BET"),
        (messages.PlayerRenameRequest(token="t", name="n"), b"\n\x01t\x12\x01n"),
        (messages.CreateGameRequest(token="t", game_type="3"), b"\n\x01t\x12\x013"),
    ],
)
def test_requests_use_the_courses_field_numbers(request_, raw):
    assert request_.SerializeToString() == raw


def test_the_generated_code_matches_the_proto_file():
    installed = Path(messages.__file__).parents[2]
    assert protoc.main(["protoc", f"-I{installed}", "-oout.pb", "kuhnbot/protocol/game.proto"]) == 0
    (source,) = descriptor_pb2.FileDescriptorSet.FromString(Path("out.pb").read_bytes()).file
    for kind in source.message_type:
        for field in kind.field:
            field.ClearField("json_name")
    assert source == descriptor_pb2.FileDescriptorProto.FromString(
        messages.DESCRIPTOR.serialized_pb
    )
