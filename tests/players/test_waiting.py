from multiprocessing import Pipe

import pytest

from kuhnbot.bot_process.waiting import Waiter
from kuhnbot.players.child_process import ChildProcess


def test_a_message_is_noticed_and_left_to_be_read():
    ours, theirs = Pipe()
    waiter = Waiter(ours)
    assert not waiter.wait(0)
    theirs.send("move")
    assert waiter.stay_awake()
    assert waiter.wait(0)
    assert ours.recv() == "move"


def test_a_slow_bot_is_seldom_watched_for():
    ours, _theirs = Pipe()
    waiter, watched = Waiter(ours), set()
    for message in range(1000):
        waiter.wait = lambda seconds, message=message: watched.add(message)
        assert not waiter.stay_awake()
    assert 0 < len(watched) <= 10


class UnluckyWaiter(Waiter):
    """Each of its waits ends just before the message comes. Only a last look finds it."""

    def __init__(self, pipe):
        self.wait = lambda seconds: seconds == 0 and pipe.poll(0)

    def stay_awake(self):
        return False


def test_a_last_message_that_comes_just_after_a_wait_is_not_lost(monkeypatch):
    monkeypatch.setattr("kuhnbot.players.child_process.Waiter", UnluckyWaiter)
    child = ChildProcess("serve = lambda requests, replies: replies.send('last words')")
    assert child.end(seconds=60) == 0
    assert child.receive(1) == "last words"
    with pytest.raises((EOFError, OSError)):
        child.receive(1)
