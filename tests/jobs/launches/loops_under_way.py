import launches
from steps import show

import cuflame

q = launches.begin()


def loops():
    return q.instantiate(q.capture(lambda: q.add_loop(500, 200)))


def replay_into_a_block(ready):
    assert q.replay(ready) == q.replay(ready) == 0
    with cuflame.profile() as profile:
        assert q.replay(ready) == 0
    assert q.wait() == 0
    show(profile)


replay_into_a_block(loops())
with cuflame.profile():
    known = loops()
    q.replay(known)
replay_into_a_block(known)
