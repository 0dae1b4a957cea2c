from multiprocessing import Pipe

from kuhnbot.players.host.waiting import Waiter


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
