import launches
from steps import show

import cuflame

q = launches.begin()
with cuflame.profile() as outer:
    ready = q.instantiate(q.capture(lambda: q.add_loop(50, 1000)))
    for _ in range(4):
        q.replay(ready)
    with cuflame.profile() as inner:
        for _ in range(6):
            q.replay(ready)
show(inner)
show(outer)
between = q.instantiate(q.capture(lambda: q.add_loop(50, 1000)))
with cuflame.profile() as later:
    for _ in range(5):
        q.replay(between)
show(later)
