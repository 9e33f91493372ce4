import launches
from given import how

q = launches.begin()
ready = q.instantiate(q.capture(lambda: q.launch_parent(5000)))
q.launch_plain(50_000)
for _ in range(20):
    q.launch_parent(5000) if how == "kernel" else q.replay(ready)  # parent
assert q.wait() == 0
