import launches
from steps import show

import cuflame

q = launches.begin()
alone = q.instantiate(q.capture(lambda: q.add_loop(50, 200)))
among = q.instantiate(q.capture(lambda: (q.launch_plain(10), q.add_loop(50, 200), q.launch_other(10))))
child = q.capture(lambda: q.launch_plain(5000))
sound = q.instantiate(q.capture(lambda: (q.launch_other(5000), q.add_child(child))))
first = q.instantiate(q.capture(lambda: (q.add_loop(50, 200), q.launch_plain(10), q.launch_other(10))))
last = q.instantiate(q.capture(lambda: (q.launch_plain(10), q.add_loop(50, 200))))
for ready in alone, among, sound, alone, first, last:
    with cuflame.profile() as profile:
        for _ in range(10):
            q.replay(ready)
    show(profile)
