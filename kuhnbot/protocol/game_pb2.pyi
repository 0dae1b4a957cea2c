from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Event(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    Nothing: _ClassVar[Event]
    CardDeal: _ClassVar[Event]
    NextAction: _ClassVar[Event]
    GameStart: _ClassVar[Event]
    RoundResult: _ClassVar[Event]
    GameResult: _ClassVar[Event]
    Close: _ClassVar[Event]
    UpdateCoordinatorId: _ClassVar[Event]
    InvalidAction: _ClassVar[Event]
    OpponentInvalidAction: _ClassVar[Event]
    OpponentDisconnected: _ClassVar[Event]
    Error: _ClassVar[Event]
Nothing: Event
CardDeal: Event
NextAction: Event
GameStart: Event
RoundResult: Event
GameResult: Event
Close: Event
UpdateCoordinatorId: Event
InvalidAction: Event
OpponentInvalidAction: Event
OpponentDisconnected: Event
Error: Event

class PlayerRenameRequest(_message.Message):
    __slots__ = ("token", "name")
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    token: str
    name: str
    def __init__(self, token: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class PlayerRenameResponse(_message.Message):
    __slots__ = ("response",)
    RESPONSE_FIELD_NUMBER: _ClassVar[int]
    response: str
    def __init__(self, response: _Optional[str] = ...) -> None: ...

class CreateGameRequest(_message.Message):
    __slots__ = ("token", "game_type")
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    GAME_TYPE_FIELD_NUMBER: _ClassVar[int]
    token: str
    game_type: str
    def __init__(self, token: _Optional[str] = ..., game_type: _Optional[str] = ...) -> None: ...

class CreateGameResponse(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class PlayGameRequest(_message.Message):
    __slots__ = ("action",)
    ACTION_FIELD_NUMBER: _ClassVar[int]
    action: str
    def __init__(self, action: _Optional[str] = ...) -> None: ...

class PlayGameResponse(_message.Message):
    __slots__ = ("event", "available_actions", "turn_order", "card_rank", "card_image", "inf_set", "round_evaluation", "game_result", "coordinator_id", "error")
    EVENT_FIELD_NUMBER: _ClassVar[int]
    AVAILABLE_ACTIONS_FIELD_NUMBER: _ClassVar[int]
    TURN_ORDER_FIELD_NUMBER: _ClassVar[int]
    CARD_RANK_FIELD_NUMBER: _ClassVar[int]
    CARD_IMAGE_FIELD_NUMBER: _ClassVar[int]
    INF_SET_FIELD_NUMBER: _ClassVar[int]
    ROUND_EVALUATION_FIELD_NUMBER: _ClassVar[int]
    GAME_RESULT_FIELD_NUMBER: _ClassVar[int]
    COORDINATOR_ID_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    event: Event
    available_actions: _containers.RepeatedScalarFieldContainer[str]
    turn_order: int
    card_rank: str
    card_image: bytes
    inf_set: str
    round_evaluation: int
    game_result: str
    coordinator_id: str
    error: str
    def __init__(self, event: _Optional[_Union[Event, str]] = ..., available_actions: _Optional[_Iterable[str]] = ..., turn_order: _Optional[int] = ..., card_rank: _Optional[str] = ..., card_image: _Optional[bytes] = ..., inf_set: _Optional[str] = ..., round_evaluation: _Optional[int] = ..., game_result: _Optional[str] = ..., coordinator_id: _Optional[str] = ..., error: _Optional[str] = ...) -> None: ...
