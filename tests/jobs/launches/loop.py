import launches

q = launches.begin()


def step():
    q.launch_plain(100)
    q.add_loop(50, 200)  # loop
    q.launch_other(100)


ready = q.instantiate(q.capture(step))
for _ in range(10):
    q.replay(ready)  # first
    q.replay(ready)  # second
    q.replay(ready)  # third
assert q.wait() == 0
