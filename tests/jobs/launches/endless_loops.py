import time

import launches
from given import replays, turns

q = launches.begin()
ready = q.instantiate(q.capture(lambda: (q.launch_plain(10), q.add_loop(turns, 0))))
start = time.monotonic_ns()
for _ in range(replays // 4):
    for _ in range(4):
        assert q.replay(ready) == 0
    assert q.wait() == 0
print(time.monotonic_ns() - start)
